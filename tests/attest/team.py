"""A bare remote and its clones."""

import itertools
import shlex

from hpp import app
from hpp.app import exchange
from hpp.attest import envelope, keys
from hpp.protocol.actors import Actor
from hpp.protocol.statement import Approved, payload_of
from hpp.repo import history
from tests.shop import Shop

RANGE = ("attest", "verify", "--range")


class Team:
    """`home` is the first clone, whose approver is `me`. `others` are approvers too."""

    def __init__(self, folder, *others, rules="", **shop):
        self.folder, self._numbers = folder, itertools.count()
        enrolled = "".join(self.line(name) for name in others)
        self.home = Shop.create(folder, config=enrolled + rules, **shop)
        self.remote = folder / "remote.git"
        self.home.git("init", "-q", "--bare", "--template=", str(self.remote))
        self.home.git("remote", "add", "origin", str(self.remote))
        self.home.git("push", "-qu", "origin", "main")

    def key(self, name):
        path = self.folder / ("key" if name == "me" else f"{name}.key")
        if not path.exists():
            keys.create(path, "")
        return path

    def public(self, name):
        return keys.read_public(f"{self.key(name)}.pub")

    def line(self, name):
        return f'{name} = "{self.public(name)}"\n'

    def clone(self, *options, key="me"):
        top = self.folder / f"clone{next(self._numbers)}"
        self.home.git("clone", "-q", "--template=", *options, f"file://{self.remote}", str(top))
        return Shop(top, self.key(key))

    def ci(self, *options, shop=None, base="origin/main"):
        """Push the branch and the attestations, and judge them as a CI job does."""
        shop = shop or self.home
        shop.git("push", "-qf", "origin", "HEAD:refs/heads/pr")
        shop.ok("attest", "push")
        self.fresh = self.clone()
        self.fresh.ok("attest", "fetch")
        return judged(self.fresh, f"{base}..origin/pr", *options)

    def sign(self, item="A", base="HEAD~", rev="HEAD", *, key="me", shop=None, origin="session"):
        """What `hpp approve` signs, without the way there."""
        shop = shop or self.home
        base, tree = shop.git("rev-parse", base, f"{rev}^{{tree}}").split()
        with app.Project(shop.top) as project:
            change = history.change_between(project.here, base, tree)[0]
            repository = history.identity(project.here, base)
            time = f"2030-01-01T00:00:00.{next(self._numbers):03}Z"
            said = Approved(
                item,
                f"Do {item}",
                "",
                change,
                repository,
                (),
                Actor(),
                origin,
                "",
                {},
                "",
                "",
                time,
            )
            sealed = envelope.seal(payload_of(said), keys.load(self.key(key), None))
            exchange.keep(project.here, sealed, change)

    def signed(self, item, edits, **how):
        commit = changed(self.home, edits, item)
        self.sign(item, **how)
        return commit

    def land(self, edits=None, *, squash=None):
        """Move the remote's main by a commit, and come back to the branch."""
        self.home.git("switch", "-q", "main")
        if squash:
            self.home.git("merge", "-q", "--squash", squash)
        commit = changed(self.home, edits or {}, "Land")
        self.home.git("push", "-q", "origin", "main")
        self.home.git("switch", "-q", "-")
        return commit

    def branch(self, name="work", start="main"):
        self.home.git("switch", "-qC", name, start)
        return self.home


def changed(shop, edits, message="Work"):
    """Commit edits: a line number's new value in the cart, or a path's content (None removes)."""
    for where, new in edits.items():
        if isinstance(where, int):
            lines = shop.read("shop/cart.py").splitlines(keepends=True)
            lines[where - 1] = f"line_{where} = {new}\n"
            shop.write("shop/cart.py", "".join(lines))
        elif new is None:
            (shop.top / where).unlink()
        else:
            shop.write(where, new)
    return shop.commit(message)


class Judged(dict):
    @property
    def codes(self):
        return [each["code"] for each in self["unmet"]]

    @property
    def passed(self):
        """The items of a range that is valid."""
        assert self["valid"], self["unmet"]
        return sorted(each["id"] for each in self["items"])


def judged(shop, span="main..HEAD", *options):
    result = shop.hpp(*RANGE, span, *options, "--json")
    assert result.code == (0 if result.json.get("valid") else 2), result
    return Judged(result.json)


def follow_signing(shop, command, key):
    return shop.ok(*shlex.split(command)[1:], "--key", key, "--yes")
