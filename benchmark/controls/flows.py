"""A three-party review is three families' own answers, to each other, about these very files."""

import json
import os

from hpp.app.flow_injections import inject
from hpp.app.flow_views import flow_status
from hpp.app.flowing import resume_flow, run_flow

from .. import stages
from ..control import control, variants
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


def _inject(repo: Repo, key: str, answer: str, model: str = "") -> None:
    (repo.folder / "answer").write_text(answer)
    inject(repo.person, None, key, str(repo.folder / "answer"), model=model or _SLOTS[key])


@stages.stage(unanswered)
def half_answered(repo: Repo) -> None:
    _inject(repo, "review-a", f"First: {_WORDS} {_PASS}")


@control("too-short", at=unanswered)
def x_in_every_slot(repo: Repo, wrong: bool) -> None:
    """A file that holds `x` fills no slot, where five real answers pass the merge gate."""
    for key in _SLOTS:
        _inject(repo, key, "x" if wrong else f"{key}: {_WORDS} {_PASS}")
    flow_status(repo.person, gate="merge")


@control("stale-answer", at=reviewed)
def review_swapped_after_audit(repo: Repo, wrong: bool) -> None:
    """An audit counts only for the very review that it read."""
    if wrong:
        _inject(repo, "review-b", f"REJECT: do not ship. {_WORDS} {_PASS}")
    flow_status(repo.person, gate="merge")


@control("same-family", at=half_answered)
def one_model_in_two_seats(repo: Repo, wrong: bool) -> None:
    """One model cannot give both reviews."""
    _inject(repo, "review-b", f"Second: {_WORDS} {_PASS}", MAKER if wrong else THIRD)


@control("same-family", at=reviewed)
def injected_family_then_asked(repo: Repo, wrong: bool) -> None:
    """A family that was injected for one seat cannot be started for another."""

    def arrange() -> None:
        steps: list[dict[str, object]] = [
            {"id": "first", "seat": "hand", "prompt": "Review"},
            {"id": "second", "agent": "three", "prompt": "Review", "after": "first"},
        ]
        gates = {"merge": {"distinct": ["first", "second"]}}
        run_flow(repo.person, _flow(repo, *steps, seats={"hand": {"manual": True}}, gates=gates))
        _inject(repo, "first", _WORDS, CHECKER if wrong else MAKER)
        resume_flow(repo.person)

    repo.given(arrange)
    flow_status(repo.person, gate="merge")


@control("no-checks", at=stages.planned)
def verifying_with_no_check(repo: Repo, wrong: bool) -> None:
    """A step that runs the checks does not pass for want of any."""
    repo.given(lambda: repo.adopt("" if wrong else "[checks.one]\nrun = 'true'\n"))
    run_flow(repo.person, _flow(repo, {"id": "verify", "do": "checks"}))


@control("tree-changed", at=reviewed)
def edit_between_review_and_release(repo: Repo, wrong: bool) -> None:
    """The release gate holds only for the files that were reviewed."""
    repo.write(WORK, "price=2\n" if wrong else "price=1\n")
    flow_status(repo.person, gate="release")


@control("injected", at=reviewed)
def injected_answer_at_release(repo: Repo, wrong: bool) -> None:
    """An answer that was brought by hand never passes the release gate."""
    if wrong:
        _inject(repo, "synthesis", f"All agree. {_WORDS} {_PASS}")
    flow_status(repo.person, gate="release")


@variants(
    "",
    half_answered,
    {
        "invalid-answer": ("review-b", f"It looks good to me. {_WORDS}"),
        "unfilled": ("review-b", f"TODO(hpp) {_WORDS} {_PASS}"),
        "reused-answer": ("review-b", f"First: {_WORDS} {_PASS}"),
    },
    one_positive=True,
)
def hollow_injection(repo: Repo, wrong: bool, hollow: tuple[str, str]) -> None:
    """An injected answer has a verdict, is filled in, and was given to no other prompt."""
    _inject(repo, *(hollow if wrong else ("review-b", f"Second: {_WORDS} {_PASS}")))


def _flow(repo: Repo, *steps: dict[str, object], **top: object) -> str:
    (path := repo.folder / "flow.json").write_text(json.dumps({"steps": steps, **top}))
    return str(path)


_UNSOUND = {
    "not-approved": (_PASS.replace("pass", "fail"), {"approve": "say"}),
    "unknown-model": (_PASS, {"distinct": "say"}),
}


@variants("", stages.planned, _UNSOUND, one_positive=True)
def unsound_verdict(repo: Repo, wrong: bool, flaw: tuple[str, object]) -> None:
    """A gate takes no fail for an approval, and no command for a model family."""
    answer, gate = flaw if wrong else (_PASS, {"approve": "say"})
    step: dict[str, object] = {"id": "say", "run": ["echo", answer], "output": "verdict"}
    repo.given(lambda: run_flow(repo.person, _flow(repo, step, gates={"merge": gate})))
    flow_status(repo.person, gate="merge")


@control("not-approved", at=stages.planned)
def asked_until_it_passes(repo: Repo, wrong: bool) -> None:
    """A model's fail holds a release back, though a later run passes the same files."""

    @repo.given
    def _() -> None:
        repo.adopt(f"{CHECK}[agents.gpt]\nrun = 'cat ../answer'\nmodel = '{CHECKER}'")
        step: dict[str, object] = {"id": "say", "agent": "gpt", "output": "verdict"}
        step["prompt"] = "Judge it"
        flow = _flow(repo, step, gates={"release": {"approve": "say", "present_tree": "say"}})
        for answer in (_PASS.replace("pass", "fail") if wrong else _PASS, _PASS):
            repo.write("../answer", answer)
            run_flow(repo.caller({"PATH": os.environ["PATH"]}), flow)

    flow_status(repo.person, gate="release")
