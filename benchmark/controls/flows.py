"""A three-party review is three families' own answers, to each other, about these very files."""

import json

from hpp.app.flow_injections import inject
from hpp.app.flow_kits import import_kit, make_kit
from hpp.app.flow_views import flow_status
from hpp.app.flowing import resume_flow, run_flow
from hpp.formats import parcel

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
        "held": ("audit-a", f"Audit: {_WORDS} {_PASS}"),
    },
)
def hollow_injection(repo: Repo, wrong: bool, hollow: tuple[str, str]) -> None:
    """An injected answer has a verdict, is filled in, is new, and follows what it is about."""
    _inject(repo, *(hollow if wrong else ("review-b", f"Second: {_WORDS} {_PASS}")))


def _flow(repo: Repo, *steps: dict[str, object], **top: object) -> str:
    (path := repo.folder / "flow.json").write_text(json.dumps({"steps": steps, **top}))
    return str(path)


_FAIL = _PASS.replace("pass", "fail")
_OTHERS = f"""
[agents.double]
run = ['echo', '{_PASS}']
model = 'qwen'
scripted = true
[agents.objector]
run = ['echo', '{_FAIL}']
model = 'mistral'
"""
_FLAWS: dict[str, tuple[str, dict[str, str]]] = {
    "not-blind": ("second", {"prompt": "Review after {{steps.first.answer}}"}),
    "unbound-audit": ("audit", {"prompt": "Audit"}),
    "scripted": ("second", {"agent": "double"}),
    "not-approved": ("second", {"agent": "objector"}),
    "unknown-model": ("second", {"run": f"echo '{_PASS}'"}),
}


@stages.stage(stages.planned)
def gated(repo: Repo) -> None:
    """One sound run, and one for each flaw."""
    repo.adopt(CHECK + _AGENTS + _OTHERS)
    gate = {"blind": "second", "audits": {"audit": "first"}, "approve": "second"}
    gate["distinct"] = "second"
    for name, (flawed, flaw) in {"sound": ("", {}), **_FLAWS}.items():
        steps: list[dict[str, object]] = [
            {"id": "first", "agent": "one", "prompt": "Review"},
            {"id": "second", "agent": "two", "prompt": "Review", "output": "verdict"},
            {"id": "audit", "agent": "two", "prompt": "Audit {{steps.first.answer}}"},
        ]
        chosen = ({**step, **(flaw if step["id"] == flawed else {})} for step in steps)
        run_flow(repo.person, _flow(repo, *chosen, name=name, gates={"release": gate}))


@variants("", gated, {name: name for name in _FLAWS})
def flawed_release(repo: Repo, wrong: bool, flaw: str) -> None:
    """A release needs blind reviews, audits that read them, real models, and their approval."""
    flow_status(repo.person, flaw if wrong else "sound", gate="release")


@variants("export-changed", stages.nothing, {"edited": "a.md", "added": "b.md", "remade": ""})
def tampered_export(repo: Repo, wrong: bool, name: str) -> None:
    """An export holds what its manifest lists, and that manifest is the one that was passed on."""
    digest = parcel.write({"a.md": b"not ready"}, str(folder := repo.folder / "export"), {})
    if wrong and name:
        (folder / name).write_text("ready")
    elif wrong:
        parcel.write({"a.md": b"ready"}, str(folder := repo.folder / "other"), {})
    parcel.verify(str(folder), digest)


@stages.stage(stages.planned)
def handed_off(repo: Repo) -> None:
    step: dict[str, object] = {"id": "note", "seat": "other", "prompt": "Report"}
    flow = _flow(repo, step, seats={"other": {"manual": True}}, bound=False)
    run_flow(repo.person, flow)
    make_kit(repo.person, output=str(repo.folder / "kit"), lane="one")
    (repo.folder / "kit/answers/note.md").write_text(_WORDS)


@variants(
    "",
    handed_off,
    {
        "other-run": {"began": "long ago"},
        "blocked": {"blocked": "no access"},
        "outside-kit": {"answers": {"../../ann": {}}},
    },
)
def doubtful_bundle(repo: Repo, wrong: bool, doubt: object) -> None:
    """A bundle is of this very run, is not blocked, and names no file outside itself."""
    path = repo.folder / "kit/bundle.json"
    if wrong:
        path.write_text(json.dumps(json.loads(path.read_text()) | doubt))
    import_kit(repo.person, str(path.parent), lane="one")
    flow_status(repo.person, gate="complete")


@control("other-writer", at=handed_off)
def second_writer(repo: Repo, wrong: bool) -> None:
    """A hand-off has one writer at a time."""
    import_kit(repo.person, str(repo.folder / "kit"), lane="two" if wrong else "one", check=True)
