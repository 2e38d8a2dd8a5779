"""A range passes only if the approvers of its base signed all that it would land."""

from collections.abc import Callable

from hpp import app
from hpp.app.amendments import countersign
from hpp.app.pushing import check_push
from hpp.app.ranges import verify_range

from .. import stages
from ..control import control, variants
from ..scratch import CHECK, WORK, Repo, refusal_of

_BOTH = ("ann", "bob")
_TWO = f"{CHECK}[[require.signers]]\npaths = ['src']\ncount = 2\n"


def _check(repo: Repo) -> None:
    found = verify_range(repo.person, "main..HEAD")
    if not found["valid"]:
        raise refusal_of(found["unmet"])


def _commit(repo: Repo, path: str, *versions: str, on: str = "feature") -> None:
    repo.git("checkout", "-q", on)
    for content in versions:
        repo.write(path, content)
        # With the usual message, this could be the very commit that the other branch has.
        repo.git("commit", "-qam", f"Edit on {on}")
    repo.git("checkout", "-q", "feature")


def _rules_on_main(repo: Repo, rules: str, approvers: tuple[str, ...]) -> None:
    repo.git("checkout", "-q", "main")
    repo.declare(rules, approvers)
    repo.commit()
    repo.git("checkout", "-q", "feature")


def _enrol(repo: Repo, *, signed: bool) -> None:
    repo.declare(approvers=_BOTH)
    if signed:
        app.adopt(repo.person, key=repo.key())
    repo.commit()


def _bring_back(repo: Repo) -> None:
    _commit(repo, ".gitignore", "*.xml\n", on="main")
    _commit(repo, ".gitignore", "*.xml\n", "report.xml\n")


_SHORTCUTS: dict[str, Callable[[Repo], None]] = {
    "uncovered": lambda repo: _commit(repo, WORK, "price=2\n\n"),
    "replayed": lambda repo: _commit(repo, WORK, "price=2\n", "price=1\n", on="main"),
    "rebase-differs": _bring_back,
    "too-few-signers": lambda repo: _rules_on_main(repo, _TWO, _BOTH),
    "origin-not-run": lambda repo: _rules_on_main(
        repo, f"{CHECK}[require]\norigin='run'", ("ann",)
    ),
}


@variants("", stages.committed, _SHORTCUTS)
def attested_range(repo: Repo, wrong: bool, spoil: Callable[[Repo], None]) -> None:
    """An approval covers its own bytes, once, and under the base's rules of today."""
    repo.given(lambda: spoil(repo) if wrong else None)
    _check(repo)


@control("approvers-changed", at=stages.committed)
def range_adds_an_approver(repo: Repo, wrong: bool) -> None:
    """Only an approver of the base can bring in another."""
    repo.given(lambda: _enrol(repo, signed=not wrong))
    _check(repo)


@control("shallow-clone", at=stages.committed)
def range_without_history(repo: Repo, wrong: bool) -> None:
    """With the target's history cut off, a used approval could pass for a new one."""
    if wrong:
        repo.write(".git/shallow", repo.git("rev-parse", "main") + "\n")
    _check(repo)


def _two_must_sign(repo: Repo, path: str) -> None:
    rules = _TWO.replace("src", path)
    repo.adopt(rules, _BOTH)
    repo.declare(rules, _BOTH)
    repo.commit()
    repo.git("checkout", "-qb", "feature")


def _propose(repo: Repo, path: str, old: str, new: str, *signers: str) -> None:
    _two_must_sign(repo, path)
    repo.write("hpp.toml", (repo.top / "hpp.toml").read_text().replace(old, new))
    repo.commit()
    for name in signers:
        countersign(repo.person, "hpp.toml", key=repo.key(name))


_WEAKER = {"check": ("hpp.toml", "sh check.sh", "true"), "count": ("src", "count = 2", "count = 1")}


@variants("too-few-signers", stages.planned, _WEAKER)
def adopting_alone(repo: Repo, wrong: bool, edit: tuple[str, str, str]) -> None:
    """Where two approvers must sign, one cannot change the rules of a log."""
    repo.given(lambda: _propose(repo, *edit, "ann" if wrong else "bob"))
    app.adopt(repo.person, key=repo.key())


@control("too-few-signers", at=stages.planned)
def range_drops_a_second_signer(repo: Repo, wrong: bool) -> None:
    """Nor can one hand over to rules under which one is enough."""
    repo.given(lambda: _propose(repo, *_WEAKER["count"], "ann", "ann" if wrong else "bob"))
    _check(repo)


@variants("", stages.approved, {"agent-session": True, "declined": False})
def adding_a_signature(repo: Repo, wrong: bool, by_agent: bool) -> None:
    """Only a person who agrees adds a signature."""
    signer = repo.maker if wrong and by_agent else repo.person
    countersign(signer, "A", key=repo.key(), confirm=lambda _: by_agent or not wrong)


# Where git says that the remote's target is, and where it is to go.
_PUSHES = {"target-deleted": ("main", ""), "target-rewritten": ("HEAD", "main")}


@variants("", stages.committed, _PUSHES)
def push_to_the_target(repo: Repo, wrong: bool, ends: tuple[str, str]) -> None:
    """The pre-push check lets any other branch go backwards, and never the target."""
    old, new = (repo.git("rev-parse", each) if each else "0" * 40 for each in ends)
    check_push(f"HEAD {new} refs/heads/{'main' if wrong else 'other'} {old}", ".", str(repo.top))
