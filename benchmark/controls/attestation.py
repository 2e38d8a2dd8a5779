"""An attestation holds for the signed bytes, by an enrolled key, and for nothing else."""

import base64
import json
import os
import sys
from collections.abc import Callable

from hpp import app
from hpp.attest import envelope, keys
from hpp.protocol.frozen import evolve
from hpp.protocol.statement import Approved, Envelope, payload_of, predicate_in

from .. import stages
from ..control import control, flagged, variants
from ..scratch import CHECK, WORK, Repo

_FILE = "../attestation.json"
# macOS has no file names that are not Unicode.
_ODD_NAME = "src/caf\xe9" if sys.platform == "darwin" else os.fsdecode(b"src/caf\xe9")


@stages.stage(stages.committed)
def attested(repo: Repo) -> None:
    app.create_attestation(repo.person, "A", str(repo.top / _FILE))


def _verify(repo: Repo, rev: str | None = None) -> None:
    app.verify_attestation(repo.person, str(repo.top / _FILE), rev=rev)


@control("stale", at=attested)
def evidence_attestation(repo: Repo, wrong: bool) -> None:
    """It holds in any worktree with the signed bytes, and not after an edit."""
    repo.git("worktree", "add", "-q", "--detach", "../second")
    repo.at("second").write(WORK, "price=3\n" if wrong else "price=2\n")
    _verify(repo.at("second"))


def _hide_an_edit(repo: Repo) -> None:
    before = (repo.top / WORK).stat()
    repo.git("update-index", "--assume-unchanged", WORK)
    os.utime(repo.write(WORK, "price=3\n"), ns=(before.st_atime_ns, before.st_mtime_ns))


def _hide_a_file(repo: Repo) -> None:
    repo.write(".git/info/exclude", "hidden.sh\n")
    repo.write("src/hidden.sh", "exit 0\n")


_CHANGES: dict[str, Callable[[Repo], object]] = {
    "chmod": lambda repo: (repo.top / WORK).chmod(0o755),
    "deletion": lambda repo: (repo.top / WORK).unlink(),
    "odd-file-name": lambda repo: repo.write(_ODD_NAME, ""),
    "info-exclude": _hide_a_file,
    "hidden-edit": _hide_an_edit,
}


@variants("stale", attested, _CHANGES, one_positive=True)
def quiet_change(repo: Repo, wrong: bool, change: Callable[[Repo], object]) -> None:
    """Changes that `git status` can miss count too."""
    if wrong:
        change(repo)
    _verify(repo)


@stages.stage(stages.started)
def with_submodule(repo: Repo) -> None:
    inner = repo.at("repo/src/inner")
    inner.write("part", "1\n")
    inner.git("init", "-q", "--template=")
    inner.commit()
    repo.commit()
    repo.run_checks()
    repo.approve(review=True)
    app.create_attestation(repo.person, "A", str(repo.top / _FILE))


@control("stale", at=with_submodule)
def dirty_submodule(repo: Repo, wrong: bool) -> None:
    """An edit inside a submodule is an edit."""
    repo.write("src/inner/part", "2\n" if wrong else "1\n")
    _verify(repo)


@control("bad-signature", at=attested)
def edited_attestation(repo: Repo, wrong: bool) -> None:
    """No word of what was signed can be edited."""
    sealed = json.loads((repo.top / _FILE).read_text())
    payload = base64.b64decode(sealed["payload"]).replace(b"Raise", b"Lower" if wrong else b"Raise")
    repo.write(_FILE, json.dumps({**sealed, "payload": base64.b64encode(payload).decode()}))
    _verify(repo, "HEAD")


def statement_of(repo: Repo) -> Approved:
    payload = base64.b64decode(json.loads((repo.top / _FILE).read_text())["payload"])
    return predicate_in(payload, Approved)


def signed(repo: Repo, statement: Approved, key: str = "ann") -> Envelope:
    return envelope.seal(payload_of(statement), keys.load(repo.key(key), None))


def _sign_again(repo: Repo, key: str, old: bytes = b"", new: bytes = b"") -> None:
    payload = base64.b64decode(json.loads((repo.top / _FILE).read_text())["payload"])
    sealed = envelope.seal(payload.replace(old, new), keys.load(repo.key(key), None))
    repo.write(_FILE, json.dumps(sealed))


@control("bad-signature", at=attested)
def strangers_attestation(repo: Repo, wrong: bool) -> None:
    """A good signature by a key that is not enrolled counts for nothing."""
    _sign_again(repo, "bob" if wrong else "ann")
    _verify(repo, "HEAD")


@control("bad-attestation", at=attested)
def another_statement(repo: Repo, wrong: bool) -> None:
    """Something else that an approver signed is no approval."""
    _sign_again(repo, "ann", b"hpp:approval", b"hpp:adoption" if wrong else b"hpp:approval")
    _verify(repo, "HEAD")


@control("bad-attestation", at=attested)
def unsigned_attestation(repo: Repo, wrong: bool) -> None:
    """There is no unsigned form."""
    sealed = json.loads((repo.top / _FILE).read_text())
    if wrong:
        del sealed["signatures"]
    repo.write(_FILE, json.dumps(sealed))
    _verify(repo, "HEAD")


@control("other-repository", at=attested)
def replay_elsewhere(repo: Repo, wrong: bool) -> None:
    """It holds in a clone with no log, and not in another repository with the same files."""
    other = repo.at("other")
    if wrong:
        repo.git("checkout-index", "--all", "--prefix=../other/")
        other.git("init", "-q", "--template=", "--initial-branch=main")
        other.commit()
    else:
        repo.git("clone", "-q", "--template=", ".", "../other")
    _verify(other, "HEAD")


@control("no-evidence", at=stages.approved)
def attesting_stale_work(repo: Repo, wrong: bool) -> None:
    """No attestation is written out for bytes whose gates no longer hold."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    app.create_attestation(repo.person, "A", str(repo.top / _FILE))


@control("output-in-tree", at=stages.approved)
def attesting_into_the_tree(repo: Repo, wrong: bool) -> None:
    """hpp's own output never undoes an approval."""
    app.create_attestation(repo.person, "A", str(repo.top / ("signed.json" if wrong else _FILE)))


@stages.stage(stages.bare)
def _unborn(repo: Repo) -> None:
    repo.git("update-ref", "-d", "HEAD")
    app.init(repo.person, apply=True, try_checks=False)
    app.add_work(repo.person, "A", "Begin")
    repo.start("A")
    repo.run_checks()
    repo.approve(review=True)
    app.create_attestation(repo.person, "A", str(repo.top / _FILE))


@control("stale", at=_unborn)
def before_the_first_commit(repo: Repo, wrong: bool) -> None:
    """A repository with no commit yet can be attested like any other."""
    repo.write(WORK, "price=2\n" if wrong else "price=1\n")
    _verify(repo)


def _two_for(paths: str) -> str:
    return f"{CHECK}[[require.signers]]\npaths = '{paths}'\ncount = 2\n"


@stages.stage(attested)
def _two_signers_needed(repo: Repo) -> None:
    """For `docs` only. `other` is a clone with these rules, and without the signed commit."""
    repo.git("checkout", "-q", "main")
    repo.declare(_two_for("docs"), ("ann", "bob"))
    repo.commit()
    repo.git("clone", "-q", "--template=", "--no-local", "--single-branch", ".", "../other")


@control("too-few-signers", at=attested)
def attestation_short_of_signers(repo: Repo, wrong: bool) -> None:
    """One signature does not attest a path for which the rules demand two."""
    repo.given(lambda: repo.adopt(_two_for("src" if wrong else "docs"), ("ann", "bob")))
    _verify(repo, "HEAD")


@control("not-fetched", at=_two_signers_needed)
def attestation_without_its_commits(repo: Repo, wrong: bool) -> None:
    """Where the paths decide who must sign, paths that cannot be seen are not taken as none."""
    other = repo.at("other")
    if not wrong:
        other.git("fetch", "-q", "../repo", "feature")
    _verify(other, "HEAD" if wrong else "FETCH_HEAD")


@control("too-few-signers", at=attested)
def second_signature_on_other_bytes(repo: Repo, wrong: bool) -> None:
    """Two signatures count as two only if they are for the same change."""
    repo.given(lambda: repo.adopt(_two_for("src"), ("ann", "bob")))
    first = statement_of(repo)
    tree = repo.git("rev-parse", "main^{tree}" if wrong else "HEAD^{tree}")
    second = signed(repo, evolve(first, change=evolve(first.change, tree=tree)), "bob")
    repo.write(_FILE, (repo.top / _FILE).read_text() + json.dumps(second))
    _verify(repo, "HEAD")


@control("stale", at=attested)
def attestation_over_a_signed_file(repo: Repo, wrong: bool) -> None:
    """Its own file may lie in the worktree, but not in the place of one that was signed."""
    path = repo.write("check.sh" if wrong else "signed.json", (repo.top / _FILE).read_text())
    app.verify_attestation(repo.person, path)


@stages.stage(attested)
def _revoked(repo: Repo) -> None:
    repo.verify()
    repo.adopt(approvers=("bob",))


@control("bad-signature", at=_revoked)
def former_approver_signs_anew(repo: Repo, wrong: bool) -> None:
    """A key that was removed counts for what the log took from it, and for nothing new."""
    if wrong:
        _sign_again(repo, "ann", b"Raise", b"Lower")
    _verify(repo)


@control("bad-signature", at=_revoked)
def former_approver_and_the_target(repo: Repo, wrong: bool) -> None:
    """Or for a tree that the target took in while the key was enrolled there."""
    _sign_again(repo, "ann", b"Raise", b"Lower")
    tree = "main^{tree}" if wrong else "HEAD^{tree}"
    repo.git("branch", "-f", "main", repo.git("commit-tree", tree, "-p", "main", "-m", "Land"))
    _verify(repo, "HEAD")


def _approve_again(repo: Repo, differs: str) -> None:
    """`bob` signs, then `ann` signs anew, and the item is verified on her signature."""
    repo.adopt(approvers=("ann", "bob"))
    repo.approve(key="bob")
    if differs == "bytes":
        repo.write(WORK, "price=3\n")
        repo.commit()
        repo.run_checks()
    elif differs == "spec":
        app.edit_work(repo.person, "A", title="Raise it further")
    repo.approve(review=True)
    repo.verify()


@variants("left-out", stages.committed, {"bytes": "bytes", "spec": "spec"}, one_positive=True)
def earlier_signature(repo: Repo, wrong: bool, differs: str) -> None:
    """A verified item's attestation has no signature that was given for something else."""
    repo.given(lambda: _approve_again(repo, differs if wrong else ""))
    app.create_attestation(repo.person, "A", str(repo.top / _FILE))
    flagged(["left-out"] * ((repo.top / _FILE).read_text().count('"payload"') < 2))
