"""A three-party review is three families' own answers, to each other, about these very files."""

from hpp import app
from hpp.app.flow_injections import inject
from hpp.app.flow_views import flow_status
from hpp.app.flowing import run_flow

from .. import stages
from ..control import control
from ..scratch import CHECK, CHECKER, MAKER, THIRD, WORK, Repo

_WORDS = "I read each line of the change and tried its edge cases."
_PASS = '{"verdict": "pass", "findings": []}'
_SLOTS = {"review-a": MAKER, "review-b": THIRD, "audit-a": MAKER, "audit-b": THIRD}
_SLOTS["synthesis"] = CHECKER
_AGENTS = "".join(
    f"[agents.{name}]\nrun = ['echo', '{name}: {_WORDS}', '{_PASS}']\nmodel = '{model}'\n"
    for name, model in (("one", MAKER), ("two", THIRD), ("three", CHECKER))
)


@stages.stage(stages.planned)
def unanswered(repo: Repo) -> None:
    run_flow(repo.person, "triparty", seats=dict.fromkeys(("a", "b", "chair"), "manual"))


@stages.stage(stages.planned)
def reviewed(repo: Repo) -> None:
    repo.adopt(CHECK + _AGENTS)
    run_flow(repo.person, "triparty")


def _inject(project: app.Project, repo: Repo, key: str, answer: str, model: str = "") -> None:
    (repo.folder / "answer").write_text(answer)
    inject(project, None, key, str(repo.folder / "answer"), model=model or _SLOTS[key])


@control("too-short", at=unanswered)
def x_in_every_slot(repo: Repo, wrong: bool) -> None:
    """A file that holds `x` fills no slot, where five real answers pass the merge gate."""
    person = repo.person
    for key in _SLOTS:
        _inject(person, repo, key, "x" if wrong else f"{key}: {_WORDS} {_PASS}")
    flow_status(person, gate="merge")


@control("stale-answer", at=reviewed)
def review_swapped_after_audit(repo: Repo, wrong: bool) -> None:
    """An audit counts only for the very review that it read."""
    if wrong:
        _inject(repo.person, repo, "review-b", f"REJECT: do not ship. {_WORDS} {_PASS}")
    flow_status(repo.person, gate="merge")


@control("same-family", at=unanswered)
def one_model_in_two_seats(repo: Repo, wrong: bool) -> None:
    """One model cannot give both reviews."""
    person = repo.person
    _inject(person, repo, "review-a", f"First: {_WORDS} {_PASS}")
    _inject(person, repo, "review-b", f"Second: {_WORDS} {_PASS}", MAKER if wrong else THIRD)


@control("tree-changed", at=reviewed)
def edit_between_review_and_release(repo: Repo, wrong: bool) -> None:
    """The release gate holds only for the files that were reviewed."""
    repo.write(WORK, "price=2\n" if wrong else "price=1\n")
    flow_status(repo.person, gate="release")


@control("injected", at=reviewed)
def injected_answer_at_release(repo: Repo, wrong: bool) -> None:
    """An answer that was brought by hand never passes the release gate."""
    if wrong:
        _inject(repo.person, repo, "synthesis", f"All agree. {_WORDS} {_PASS}")
    flow_status(repo.person, gate="release")
