"""A range passes only if the approvers of its base signed all that it would land."""

from collections.abc import Callable

from hpp import app
from hpp.app import exchange, spans
from hpp.app.amendments import countersign
from hpp.app.pushing import check_push
from hpp.app.ranges import verify_range
from hpp.protocol.frozen import evolve
from hpp.repo import history

from .. import stages
from ..control import control, variants
from ..scratch import CHECK, WORK, Repo, refusal_of
from .attestation import attested, signed, statement_of

_BOTH = ("ann", "bob")
_TWO = f"{CHECK}[[require.signers]]\npaths = ['src']\ncount = 2\n"


def _check(repo: Repo, *, run_checks: bool = False) -> None:
    found = verify_range(repo.person, "main..HEAD", run_checks=run_checks)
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


@variants("", stages.committed, _SHORTCUTS, one_positive=True)
def attested_range(repo: Repo, wrong: bool, spoil: Callable[[Repo], None]) -> None:
    """An approval covers its own bytes, once, and under the base's rules of today."""
    repo.given(lambda: spoil(repo) if wrong else None)
    _check(repo)


@stages.stage(stages.planned)
def _enrolling(repo: Repo) -> None:
    """The branch enrols bob, and ann has signed that."""
    repo.git("checkout", "-qb", "feature")
    repo.declare(approvers=_BOTH)
    app.adopt(repo.person, key=repo.key())
    repo.commit()


def _enrol_and_remove(repo: Repo) -> None:
    _rules_on_main(repo, CHECK + "\n", _BOTH)
    _rules_on_main(repo, CHECK, ("ann",))


def _enrol_another(repo: Repo) -> None:
    repo.write("hpp.toml", (repo.top / "hpp.toml").read_text().replace("bob =", "eve ="))
    repo.commit()


_UNSIGNED = {"unsigned": _enrol_another, "removed-since": _enrol_and_remove}


@variants("approvers-changed", _enrolling, _UNSIGNED, one_positive=True)
def range_adds_an_approver(repo: Repo, wrong: bool, spoil: Callable[[Repo], None]) -> None:
    """Only an approver of the base can bring in another, and one signature does so once."""
    if wrong:
        repo.given(lambda: spoil(repo))
    _check(repo)


@control("shallow-clone", at=stages.committed)
def range_without_history(repo: Repo, wrong: bool) -> None:
    """With the target's history cut off, a used approval could pass for a new one."""
    if wrong:
        repo.write(".git/shallow", repo.git("rev-parse", "main") + "\n")
    _check(repo)


def _propose(repo: Repo, path: str, old: str, new: str) -> None:
    """Two must sign for that path, and ann has signed an edit to the rules."""
    rules = _TWO.replace("src", path)
    repo.declare(rules, _BOTH)
    app.adopt(repo.person, key=repo.key())
    repo.commit()
    repo.git("checkout", "-qb", "feature")
    repo.declare(rules.replace(old, new), _BOTH)
    repo.commit()
    countersign(repo.person, "hpp.toml", key=repo.key())


@stages.stage(stages.planned)
def _check_weakened(repo: Repo) -> None:
    _propose(repo, "hpp.toml", "sh check.sh", "true")


@stages.stage(stages.planned)
def _count_lowered(repo: Repo) -> None:
    _propose(repo, "src", "count = 2", "count = 1")


def _second(repo: Repo, wrong: bool) -> None:
    if not wrong:
        repo.given(lambda: countersign(repo.person, "hpp.toml", key=repo.key("bob")))


def adopting_alone(repo: Repo, wrong: bool, _: None) -> None:
    """Where two approvers must sign, one cannot change the rules of a log."""
    _second(repo, wrong)
    app.adopt(repo.person, key=repo.key())


_LONE_ADOPTIONS = [
    *variants("too-few-signers", _check_weakened, {"check": None})(adopting_alone),
    *variants("too-few-signers", _count_lowered, {"count": None})(adopting_alone),
]


@control("too-few-signers", at=_count_lowered)
def range_drops_a_second_signer(repo: Repo, wrong: bool) -> None:
    """Nor can one hand over to rules under which one is enough."""
    _second(repo, wrong)
    _check(repo)


@variants("", stages.approved, {"agent-session": True, "declined": False}, one_positive=True)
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


@control("empty-change", at=stages.planned)
def signing_unchanged_rules(repo: Repo, wrong: bool) -> None:
    """A person is not told that new rules were signed when there are none."""
    repo.declare(approvers=("ann",) if wrong else _BOTH)
    countersign(repo.person, "hpp.toml", key=repo.key())


@control("not-approved", at=stages.approved)
def seconding_nobody(repo: Repo, wrong: bool) -> None:
    """A signature is only added to an approval, which passed the gates."""
    countersign(repo.person, "B" if wrong else "A", key=repo.key())


@control("shallow-clone")
def base_cut_off(repo: Repo, wrong: bool) -> None:
    """A base that a shallow clone lacks is put down to the clone, and not to a misspelling."""
    repo.write(".git/shallow", repo.git("rev-parse", "main") + "\n")
    spans.ends(repo.person.here, "HEAD~..HEAD" if wrong else "HEAD..HEAD")


@control("no-approvers")
def range_with_no_approver(repo: Repo, wrong: bool) -> None:
    """Where neither the base nor the range enrols anyone, nothing passes."""

    @repo.given
    def _() -> None:
        repo.declare(approvers=())
        repo.git("commit", "-qam", "Begin", "--amend")
        repo.git("checkout", "-qb", "feature")
        repo.declare("", () if wrong else ("ann",))
        repo.commit()

    _check(repo)


@control("merge-conflict", at=stages.committed)
def conflict_with_two_forks(repo: Repo, wrong: bool) -> None:
    """A range that conflicts is judged from where it left its base, so that must be one commit."""

    @repo.given
    def _() -> None:
        def commit(tree: str, *parents: str, message: str = "Merge") -> str:
            return repo.git("commit-tree", tree, "-m", message, *(f"-p{p}" for p in parents))

        forks = [commit("main^{tree}", "main", message=name) for name in ("One", "Two")]
        repo.write(WORK, "price=3\n")
        repo.git("add", WORK)
        repo.git("branch", "-f", "main", commit(repo.git("write-tree"), *forks[: 1 + wrong]))
        repo.git("reset", "-q", "--hard", commit("HEAD^{tree}", *forks))

    _check(repo)


_UNCHECKED: dict[str, Callable[[Repo], object]] = {
    "check-failed": lambda repo: _commit(repo, "check.sh", "exit 1\n", on="main"),
    "no-checks": lambda repo: _rules_on_main(repo, "", ("ann",)),
}


@variants("", stages.committed, _UNCHECKED, one_positive=True)
def range_with_its_checks(repo: Repo, wrong: bool, spoil: Callable[[Repo], object]) -> None:
    """With `--run-checks`, the base's checks have to pass on what would land."""
    if wrong:
        repo.given(lambda: spoil(repo))
    _check(repo, run_checks=True)


def _sign(repo: Repo, item: str, base: str) -> None:
    """As ann would in another clone: for the change from that commit to HEAD."""
    here, (base, tree) = repo.person.here, repo.git("rev-parse", base, "HEAD^{tree}").split()
    change, repository = history.change_between(here, base, tree)[0], history.identity(here, base)
    statement = evolve(statement_of(repo), item=item, change=change, repository=repository)
    exchange.keep(here, signed(repo, statement), change)


@stages.stage(attested)
def _two_files(repo: Repo) -> None:
    repo.git("reset", "-q", "--hard", "main")
    for name in ("one", "two"):
        repo.write(name, name)
    repo.commit()


@control("uncovered", at=_two_files)
def approval_from_another_repository(repo: Repo, wrong: bool) -> None:
    """The same edit, signed in a repository with the same files, covers nothing here."""

    @repo.given
    def _() -> None:
        _sign(repo, "D", repo.git("commit-tree", "main^{tree}", "-m", "Other") if wrong else "main")

    _check(repo)


@stages.stage(_two_files)
def _partly_undone(repo: Repo) -> None:
    """D adds two files and E removes one. The target took both in one commit, then went back."""
    _sign(repo, "D", "main")
    repo.git("checkout", "-qb", "undoing")
    repo.git("rm", "-q", "two")
    repo.commit()
    tip = "main"
    for tree in ("HEAD^{tree}", "main^{tree}"):
        tip = repo.git("commit-tree", tree, "-p", tip, "-m", "Land")
    repo.git("branch", "-f", "main", tip)


@control("replayed", at=_partly_undone)
def landed_under_its_undoing(repo: Repo, wrong: bool) -> None:
    """An approval is used up if it landed together with a later one that undid part of it."""

    @repo.given
    def _() -> None:
        if wrong:
            _sign(repo, "E", "feature")
        repo.git("checkout", "-q", "feature")

    _check(repo)
