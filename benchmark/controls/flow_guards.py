"""Who may sit in a flow, what its gates see, and that nothing which leaves it can be edited."""

import json
import threading
from collections.abc import Callable
from pathlib import Path

from hpp.app import (
    councils,
    flow_catalog,
    flow_injections,
    flow_kits,
    flow_runs,
    flow_views,
    shipped_flows,
)
from hpp.app.flowing import resume_flow, run_flow
from hpp.formats import parcel

from .. import stages
from ..control import control, variants
from ..scratch import CHECK, CHECKER, MAKER, OTHER_SESSION, THIRD, Repo
from .flows import reviewed, unanswered

_WORDS = "Totals round correctly, empty carts cost nothing, and negative prices raise errors."
_ANSWER = _WORDS + ' {"verdict": "pass"}'


def _flow(repo: Repo, *steps: object, **top: object) -> str:
    return repo.write("../flow.json", json.dumps({"steps": steps, **top}))


def _bring(repo: Repo, key: str, model: str = MAKER, lane: str = "") -> None:
    answer = flow_injections.Brought(key, f"{key}: {_ANSWER}", "a chat", model)
    flow_injections.bring(repo.person, None, [answer], lane)


_TWO_STEPS = {"id": "one", "prompt": "Review it"}, {"id": "two", "prompt": "{{steps.one.answer}}"}
_DEMANDS: dict[str, tuple[object, object]] = {
    "not-blind": ({"blind": ["one"]}, {"blind": ["two"]}),
    "unbound-audit": ({"audits": {"two": "one"}}, {"audits": {"one": "two"}}),
}


@stages.stage(stages.planned)
def _answered(repo: Repo) -> None:
    gates = {
        f"{code}-{wrong}": gate for code in _DEMANDS for wrong, gate in enumerate(_DEMANDS[code])
    }
    steps = ({**step, "seat": "a"} for step in _TWO_STEPS)
    run_flow(repo.person, _flow(repo, *steps, seats={"a": {}}, gates=gates), seats={"a": "manual"})
    _bring(repo, "one")
    _bring(repo, "two")


@variants("", _answered, {code: code for code in _DEMANDS})
def what_a_seat_read(repo: Repo, wrong: bool, code: str) -> None:
    """A blind step was shown no answer, and an audit was shown the one that it audits."""
    flow_views.flow_status(repo.person, gate=f"{code}-{wrong:d}")


@control("blocked", at=_answered)
def blocked_run(repo: Repo, wrong: bool) -> None:
    """No gate holds while the other side says that it is blocked."""
    flow_injections.block(repo.person, None, "No access" * wrong)
    flow_views.flow_status(repo.person, gate="not-blind-0")


@control("held", at=unanswered)
def audit_before_the_review(repo: Repo, wrong: bool) -> None:
    """A step takes no answer before those that it has to read."""
    _bring(repo, "audit-a" if wrong else "review-a")


@control("other-writer", at=unanswered)
def two_lanes_answer(repo: Repo, wrong: bool) -> None:
    """One lane at a time brings a run its answers."""
    repo.given(lambda: _bring(repo, "review-a", lane="one"))
    _bring(repo, "review-b", THIRD, "two" if wrong else "one")


@control("already-running", at=unanswered)
def archiving_a_live_run(repo: Repo, wrong: bool) -> None:
    """A run is not put away while a process works on it."""
    name = flow_views.flow_status(repo.person)["id"]
    with flow_runs.sole_writer(repo.person, name if wrong else "another"):
        flow_views.archive_runs(repo.person, [name])


@stages.stage(stages.lane_started)
def _in_a_lane(repo: Repo) -> None:
    step = {**_TWO_STEPS[0], "seat": "a"}
    run_flow(repo.lane().person, _flow(repo, step, seats={"a": {}}), seats={"a": "manual"})


@control("worktree-gone", at=_in_a_lane)
def resuming_without_its_files(repo: Repo, wrong: bool) -> None:
    """A run goes on in its own worktree, never in the caller's."""
    if wrong:
        repo.lane().top.rename(repo.folder / "moved")
    resume_flow(repo.person)


@stages.stage(unanswered)
def _with_kit(repo: Repo) -> None:
    flow_kits.make_kit(repo.person, output=str(repo.folder / "kit"))
    flow_kits.fill_kit(repo.person, str(repo.folder / "kit"), "review-a", _ANSWER, model=MAKER)
    repo.write("../private", _ANSWER)


def _link_out(kit: Path) -> None:
    (kit / "answers/review-a.md").unlink()
    (kit / "answers/review-a.md").symlink_to(kit.parent / "private")


def _redate(kit: Path) -> None:
    bundle = json.loads((kit / "bundle.json").read_text())
    (kit / "bundle.json").write_text(json.dumps(bundle | {"began": "2001-01-01T00:00:00Z"}))


@variants("", _with_kit, {"outside-kit": _link_out, "other-run": _redate}, one_positive=True)
def returned_kit(repo: Repo, wrong: bool, spoil: Callable[[Path], None]) -> None:
    """A kit that comes back is of this very run, and makes hpp read no file outside it."""
    if wrong:
        spoil(repo.folder / "kit")
    flow_kits.import_kit(repo.person, str(repo.folder / "kit"), check=True)


_TAMPERINGS: dict[str, Callable[[Path], object]] = {
    "edited": lambda out: (out / "report.md").write_text("Ship it"),
    "added": lambda out: (out / "more.md").write_text(""),
    "manifest": lambda out: (out / parcel.MANIFEST).write_bytes(
        (out / parcel.MANIFEST).read_bytes() + b" "
    ),
}


@variants("export-changed", stages.nothing, _TAMPERINGS)
def exported_run(repo: Repo, wrong: bool, tamper: Callable[[Path], object]) -> None:
    """An export verifies only with exactly the files that were written."""
    digest = parcel.write({"report.md": b"Do not ship"}, str(repo.top), {})
    if wrong:
        tamper(repo.top)
    parcel.verify(str(repo.top), digest)


@control("flow-not-shipped", at=stages.planned)
def own_flow_from_a_tool(repo: Repo, wrong: bool) -> None:
    """A flow can hold commands, so a tool call runs only those that ship with hpp."""
    flow = _flow(repo, {"id": "one", "run": "sh -c :"}) if wrong else "claw"
    inputs = {} if wrong else {"task": "Write the notes"}
    shipped_flows.run_shipped(repo.person, flow, inputs, lambda *_: None, threading.Event())


@control("same-family", at=reviewed)
def one_family_seated_twice(repo: Repo, wrong: bool) -> None:
    """Two seats that must differ are not filled from one family."""
    seats = {"a": "one", "b": "one" if wrong else "manual", "chair": "manual"}
    (once_seated := threading.Event()).set()
    run_flow(repo.person, "triparty", seats=seats, cancel=once_seated)


_COUNCILLOR = """
case $(cat) in
*'You are the judge'*) echo '{"choice": "redis", "rationale": "simpler", "steelman": "slower",
  "would_change_if": "load", "plan": [{"id": "Q", "title": "Queue", "acceptance": ["it does"]}]}';;
*) echo "As $HPP_TURN sees it, after reading every file that bears on the question:"
  echo '{"position": "'$1'", "claims": [{"kind": "fact", "text": "so", "refs": ["'$2'"]}]}';;
esac
"""
_VOTES = {MAKER: "redis check.sh", THIRD: "kafka hpp.toml", CHECKER: "redis .gitignore"}


def _hold(repo: Repo, seats: dict[str, str]) -> None:
    question = {"question": "Which queue?"}
    run_flow(repo.person, "council", question, panel="balanced", seats=seats, rounds=1)


@stages.stage(stages.planned)
def _split(repo: Repo) -> None:
    """A council of scripted agents has sat, and two positions cite evidence."""
    repo.write("../councillor.sh", _COUNCILLOR)
    agents = (
        f"[agents.a{n}]\nrun = 'sh ../councillor.sh {vote}'\nmodel = '{model}'\nscripted = true\n"
        for n, (model, vote) in enumerate(_VOTES.items())
    )
    repo.adopt(CHECK + "".join(agents))
    _hold(repo, {})


@control("too-few-families", at=_split)
def council_of_one_family(repo: Repo, wrong: bool) -> None:
    """A council needs two families."""
    seats = dict.fromkeys(("neutral", "neutral-2", "neutral-3"), "a0" if wrong else "manual")
    _hold(repo, seats)


@control("seal-broken", at=_split)
def dissent_removed(repo: Repo, wrong: bool) -> None:
    """A council's record verifies only as the log gives it, dissent and all."""
    record = councils.council_record(repo.person)
    if wrong:
        record["dissent"] = []
    councils.verify_record(repo.person, repo.write("../record.json", json.dumps(record)))


@variants("", _split, {"grounded-split": False, "agent-session": True}, one_positive=True)
def settling_a_split(repo: Repo, wrong: bool, by_an_agent: bool) -> None:
    """Only a person, in so many words, backs the judge against dissent that cites evidence."""
    caller = repo.caller(OTHER_SESSION if wrong and by_an_agent else {})
    councils.agreed_plan(caller, despite_split=by_an_agent or not wrong)


@control("scripted", at=_split)
def scripted_release(repo: Repo, wrong: bool) -> None:
    """A script that stands in for a model passes no release gate."""
    step = {**_TWO_STEPS[0], "seat": "a"}
    flow = _flow(repo, step, seats={"a": {}}, gates={"merge": {}, "release": {}})
    repo.given(lambda: run_flow(repo.person, flow, seats={"a": "a0"}))
    flow_views.flow_status(repo.person, gate="release" if wrong else "merge")


@control("flow-not-shipped", at=_in_a_lane)
def resuming_own_flow_from_a_tool(repo: Repo, wrong: bool) -> None:
    """A tool call resumes only a run of a flow that ships with hpp."""
    if not wrong:
        repo.given(lambda: run_flow(repo.person, "claw", {"task": "Write the notes"}))
    shipped_flows.resume_shipped(repo.person, None, None, lambda *_: None, threading.Event())


_NESTED = {"too-deep": {"HPP_DEPTH": "2"}, "read-only-caller": {"HPP_ROLE": "checker"}}


@variants("", stages.planned, _NESTED, one_positive=True)
def flow_from_inside_a_turn(repo: Repo, wrong: bool, inside: dict[str, str]) -> None:
    """No flow runs past the depth cap, and none that edits for a turn that may only read."""
    flow = _flow(repo, {"id": "one", "run": "sh -c :", "edits": True})
    run_flow(repo.caller(inside if wrong else {}), flow)


@control("unknown-model", at=unanswered)
def answer_of_no_model(repo: Repo, wrong: bool) -> None:
    """An answer that is brought by hand has to name its model."""
    _bring(repo, "review-a", "" if wrong else MAKER)


@control("already-running", at=unanswered)
def answering_a_live_run(repo: Repo, wrong: bool) -> None:
    """One process at a time writes a run."""
    name = flow_views.flow_status(repo.person)["id"]
    with flow_runs.sole_writer(repo.person, name if wrong else "another"):
        _bring(repo, "review-a")


@control("unknown-model", at=stages.planned)
def quorum_of_no_models(repo: Repo, wrong: bool) -> None:
    """Where a step counts families, an answer has to name its model though no gate asks."""
    flow = _flow(repo, {**_TWO_STEPS[0], "seat": "a", "families": 1}, seats={"a": {}})
    repo.given(lambda: run_flow(repo.person, flow, seats={"a": "manual"}))
    _bring(repo, "one", "" if wrong else MAKER)


@control("held", at=_answered)
def step_behind_an_open_one(repo: Repo, wrong: bool) -> None:
    """A gate names the steps that were not reached, beside the one that holds them up."""
    if wrong:
        repo.given(lambda: run_flow(repo.person, f"{repo.folder}/flow.json", seats={"a": "manual"}))
    flow_views.flow_status(repo.person, gate="not-blind-0")


@control("missing-input", at=stages.bare)
def flow_without_its_input(repo: Repo, wrong: bool) -> None:
    """No seat is asked a question that has a hole in it."""
    flow = flow_catalog.load(repo.person, "fan-out").flow
    flow_catalog.inputs_for(flow, {"question": "" if wrong else "Shall we?"}, "")
