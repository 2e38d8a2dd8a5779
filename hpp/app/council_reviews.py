"""A council as an item's checker. No seat is of a maker's family, and one fail is a fail."""

import threading
from collections.abc import Sequence

from hpp.app import flow_catalog, workspaces
from hpp.app.assessor import Assessor
from hpp.app.checking import AgentJudged, record_run_verdict, voided
from hpp.app.dossier import dossier
from hpp.app.flow_runs import Replay
from hpp.app.flow_seating import panel_of, panel_seats
from hpp.app.flowing import Sitting, sit
from hpp.app.project import Project
from hpp.app.prompts import review_prompts
from hpp.app.reviews import Judged, defer_review
from hpp.errors import require
from hpp.protocol import canonical, flow_gates, gates
from hpp.protocol.actors import Actor
from hpp.protocol.agents import agents_in
from hpp.protocol.flows import FlowRun
from hpp.protocol.frozen import evolve
from hpp.protocol.gates import Facts
from hpp.protocol.replies import Reply
from hpp.protocol.standing import unmet_up_to
from hpp.protocol.work import Finding

NAME = "council"

# Room in each prompt for a seat's role and the closing words.
_FRAME = 2000


def review_with_council(
    project: Project,
    item: str | None = None,
    panel: str = "",
    *,
    reuse: bool = False,
    cancel: threading.Event | None = None,
) -> AgentJudged:
    """Without a quorum of two families, and with no fail, the review is deferred."""
    assessor, loaded = Assessor(project), flow_catalog.load(project, "council-review")
    seats = panel_seats(loaded.flow, panel_of(loaded.flow, panel, ()), {}, 0)
    with project.log.read(fresh=True) as ledger:
        facts = assessor.facts(ledger, project.item(ledger, item))
        require(unmet_up_to(facts, "evidenced"))
        lacks = gates.independence(Actor(NAME, family=NAME), gates.makers_of(facts), facts.item.id)
        require(lacks)
        sizes = [each.max_context for each in agents_in(facts.config) if "checker" in each.roles]
        room = min(sizes, default=100_000) - _FRAME
        prompts = review_prompts(dossier(assessor, ledger, facts, with_diff=True), room)
        name = facts.item.id
        known = {run.inputs_blob: run for run in ledger.scan(FlowRun) if reuse and run.item == name}
    makers, parts = [maker.family for maker in gates.makers_of(facts)], []
    with workspaces.files_of(assessor, facts) as worktree:
        for inputs in ({"material": prompt} for prompt in prompts):
            sitting = Sitting(loaded, inputs, seats, worktree, {}, item=name, other_than=makers)
            earlier = known.get(canonical.digest(inputs))
            parts.append(sit(project, evolve(sitting, earlier=earlier), cancel=cancel))
            _note_meddling(project, name, parts[-1])
    result, trouble = _recorded(project, facts, parts)
    turns = [turn.id for part in parts for turn in part.transcript.turns]
    return {**result, "agent": NAME, "trouble": trouble, "turns": turns}


def _note_meddling(project: Project, item: str, part: Replay) -> None:
    """Seats work side by side, so each that saw the files change may be the one that did it."""
    for turn in (each.turn for each in part.schedule.replies() if each.turn):
        if turn.outcome == "changed-files":
            project.log.record(voided(project, turn), item, turn.actor)


def _recorded(project: Project, facts: Facts, parts: list[Replay]) -> tuple[Judged, str | None]:
    """Each seat's verdict goes in under its own model, so the family rule holds for each."""
    assert facts.bytes
    by_seat: dict[str, list[Reply]] = {}
    lacking = [each.message for part in parts for each in flow_gates.incomplete(part.schedule)]
    for part in parts:
        for reply in part.schedule.courses[part.flow.votes].answers():
            if reply.turn and reply.slot.seated and reply.turn.tree == facts.bytes.change.tree:
                by_seat.setdefault(reply.slot.seated.seat.name, []).append(reply)
    fails = {seat: own for seat, own in by_seat.items() if _verdict(own) == "fail"}
    passes = {seat: own for seat, own in by_seat.items() if len(own) == len(parts)}
    if not fails and (lacking or not passes):
        trouble = "; ".join(lacking) or "no seat judged all of the change as it is"
        return defer_review(project, facts.item.id, lane=NAME, note=trouble), trouble
    runs, results = ", ".join(part.run.id for part in parts), []
    for seat, own in (fails or passes).items():
        assert own[-1].turn
        actor = evolve(own[-1].turn.actor, lane=f"{NAME}-{seat}")
        rows = [row for reply in own for row in reply.value["findings"]]
        findings = [canonical.structure(row, Finding) for row in rows]
        # A fail with no findings would leave the maker nothing to go on.
        note = f"{seat} in {runs}" + (f": {own[-1].text[-2000:]}" if fails and not rows else "")
        results.append(record_run_verdict(project, facts, actor, _verdict(own), findings, note))
    return results[-1], None


def _verdict(replies: Sequence[Reply]) -> str:
    return "pass" if all(reply.value["verdict"] == "pass" for reply in replies) else "fail"
