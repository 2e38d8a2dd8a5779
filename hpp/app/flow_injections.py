"""Answers that were collected by hand. Each is tried against the run before any is logged."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence

from hpp import text
from hpp.app import flow_runs, flow_views
from hpp.app.flow_runs import Replay
from hpp.app.flow_views import Run
from hpp.app.project import Project
from hpp.app.turns import keep_text
from hpp.errors import Unmet, refuse, require
from hpp.formats import documents, step_answers
from hpp.formats.kit_file import UNFILLED
from hpp.protocol import canonical, flow_gates
from hpp.protocol.actors import Actor
from hpp.protocol.flows import FlowBlocked, FlowClaimed, FlowRun
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.replies import Reply, Slot
from hpp.protocol.turns import Turn, TurnEnded
from hpp.repo import objects
from hpp.repo.snapshot import snapshot
from hpp.secrets import scrub
from hpp.store.races import decides

MOST_BYTES = 5 << 20


class Brought(Frozen):
    """An answer for the slot `key`. `prompt_sha256` is of the prompt handed out, if any."""

    key: str
    text: str
    origin: str
    model: str = ""
    prompt_sha256: str = ""


def inject(
    project: Project,
    run: str | None,
    key: str,
    path: str,
    *,
    model: str = "",
    source: str = "",
    verdict: str = "",
    lane: str = "",
) -> Run:
    """The file's text becomes the slot's answer, of origin `injected`. `-` is standard input."""
    content = documents.read_text(path)
    where = "standard input" if path == "-" else os.path.abspath(path)
    origin = "; ".join(filter(None, [source, where]))
    found = bring(project, run, [Brought(key, with_verdict(content, verdict), origin, model)], lane)
    name, resume = found["id"], f"hpp flow resume {found['id']}"
    if found["stale"] and found["next"] == resume and _is_new_file(project, found["tree"], where):
        # Resuming with it in place would count it as a change, and void the answer in it.
        aside = f"{project.here.store}/{name}.{key}.{os.urandom(4).hex()}.txt"
        found["next"] = f"{shlex.join(['mv', where, aside])} && {resume}"
    return found


def _is_new_file(project: Project, tree: str, path: str) -> bool:
    inner = os.path.relpath(os.path.realpath(path), project.here.top)
    changes = objects.changes(project.here, tree, snapshot(project.here).tree)
    return any(each.path == inner and not each.old_blob.strip("0") for each in changes)


def with_verdict(content: str, verdict: str) -> str:
    """For an answer that gave its verdict in words. It cannot overrule one that it ends in."""
    if not verdict:
        return content
    try:
        said = step_answers.verdict_of(content)["verdict"]
    except ValueError:
        return f"{content.rstrip()}\n\n{json.dumps({'verdict': verdict, 'findings': []})}\n"
    if said != verdict:
        message = f"the answer's own verdict is {said}, and --verdict says {verdict}"
        raise refuse("bad-verdict", message, "hpp flow inject --help")
    return content


def bring(
    project: Project,
    run: str | None,
    answers: Sequence[Brought],
    lane: str = "",
    *,
    blocked: str | None = None,
    check: bool = False,
) -> Run:
    """All or none. With `check`, returns where the run would stand, and logs nothing."""
    with project.log.read(fresh=True) as ledger:
        name = flow_runs.run_named(ledger, run).id
    with flow_runs.sole_writer(project, name):
        trial = _Trial(project, flow_runs.replayed(project, name))
        claim = claim_of(project, trial.replay.run, lane)
        for each in answers:
            trial.add(each)
        if blocked is not None and (blocked or trial.turns):
            trial.replay.schedule.run = evolve(trial.replay.run, blocked=scrub(blocked))
        if not check:
            trial.log(claim)
            trial.replay = flow_views.rest(project, name)
    return flow_views.view(project, trial.replay)


def block(project: Project, run: str | None, reason: str, lane: str = "") -> Run:
    """Say why the other side cannot go on. With no reason, it can again."""
    with project.log.read() as ledger:
        found = flow_runs.run_named(ledger, run)
    claim_of(project, found, lane)
    project.log.record(FlowBlocked(found.id, scrub(reason.strip())), actor=project.anonymous())
    if flow_runs.is_running(project, found.id):
        return flow_views.flow_status(project, found.id)
    return flow_views.view(project, flow_views.rest(project, found.id))


def claim_of(
    project: Project, run: FlowRun, lane: str, take_over: bool = False
) -> FlowClaimed | None:
    """The event that makes the caller's lane the run's writer, if one is needed."""
    if run.item:
        message = f"{run.id} is the checker of {run.item}, and takes no answer by hand"
        raise refuse("wrong-command", message, f"hpp review {run.item}")
    name = project.lane_named(lane)
    if run.writer not in ("", name) and not take_over:
        own = ["--lane", name] if name else []
        fix = shlex.join(["hpp", "flow", "kit", run.id, "--take-over", *own])
        raise refuse("other-writer", f"the lane {run.writer} is the one writer of {run.id}", fix)
    return None if name == run.writer else FlowClaimed(run.id, name)


class _Trial:
    """A run with turns that are not in the log yet."""

    def __init__(self, project: Project, replay: Replay) -> None:
        self._project, self._config = project, flow_runs.config_of(project)
        self.replay, self._was_blocked = replay, replay.run.blocked
        self.turns: list[tuple[Turn, str, str]] = []
        self._kit = f"hpp flow kit {replay.run.id}"

    def add(self, brought: Brought) -> None:
        reply = self._reply_named(brought.key)
        slot, digest = reply.slot, canonical.sha256(brought.text.encode())
        if reply.status == "done" and reply.turn and reply.turn.answer_sha256 == digest:
            return
        require(self._faults(slot, brought, digest))
        before, old = self._shared_families(), self.replay
        turn = self._turn(slot, brought, digest)
        self.turns.append((turn, slot.prompt, brought.text))
        unlogged = {each.id: scrub(answer) for each, _, answer in self.turns}
        turns = [*old.transcript.turns, turn]
        self.replay = flow_runs.replay_of(
            self._project, old.flow, old.run, old.schedule.inputs, turns, unlogged
        )
        new = (each for each in self._shared_families() if each not in before)
        require(each._replace(fix="hpp flow inject --help") for each in new)

    @decides
    def log(self, claim: FlowClaimed | None) -> None:
        project, run = self._project, self.replay.run
        ended = [
            evolve(
                turn,
                prompt_blob=keep_text(project, prompt)[1],
                answer_blob=keep_text(project, answer)[1],
            )
            for turn, prompt, answer in self.turns
        ]
        with project.log.write() as writer:
            if claim:
                writer.add(claim, actor=project.anonymous())
            for turn in ended:
                writer.add(TurnEnded(turn), actor=turn.actor)
            if run.blocked != self._was_blocked:
                writer.add(FlowBlocked(run.id, run.blocked), actor=project.anonymous())

    def _reply_named(self, key: str) -> Reply:
        schedule = self.replay.schedule
        replies = {each.slot.key: each for each in schedule.replies() if each.slot.seated}
        if key in replies:
            return replies[key]
        status = f"hpp flow status {self.replay.run.id}"
        if (course := schedule.courses.get(key)) and course.status == "held":
            waits = [name for name in course.step.after if schedule.courses[name].status != "done"]
            message = f"{key} cannot be answered before {text.listed(waits)}"
            raise refuse("held", message, status)
        message = f"no seat is asked {key!r}. These are: {text.listed(list(replies)) or 'none'}"
        raise refuse("unknown-step", message, status)

    def _faults(self, slot: Slot, brought: Brought, digest: str) -> Iterator[Unmet]:
        def fault(code: str, why: str) -> Unmet:
            return Unmet(code, f"the answer to {slot.key} {why}", self._kit)

        if len(brought.text.encode()) > MOST_BYTES:
            yield fault("too-large", f"is larger than the limit of {MOST_BYTES >> 20} MiB")
            return
        if brought.prompt_sha256 not in ("", slot.prompt_sha256):
            yield fault("stale-answer", "is to a prompt that has changed since the kit was made")
        if UNFILLED in brought.text:
            yield fault("unfilled", f"still has the mark {UNFILLED}")
        elif (size := step_answers.own_words(slot, brought.text)) < (least := slot.step.least or 1):
            yield fault("too-short", f"has {size} characters of its own, and needs {least}")
        else:
            try:
                step_answers.read(self.replay.flow, slot, scrub(brought.text))
            except ValueError as error:
                hint = ": add --verdict pass or fail" if slot.step.output == "verdict" else ""
                yield fault("invalid-answer", f"will not do: {error}{hint}")
        earlier = (t for t in self.replay.transcript.turns if t.answer_sha256 == digest)
        asked = {(turn.step, turn.prompt_sha256) for turn in earlier}
        if slot.step.least and asked and (slot.label, slot.prompt_sha256) not in asked:
            yield fault("reused-answer", "was already given to another prompt of this run")

    def _turn(self, slot: Slot, brought: Brought, digest: str) -> Turn:
        """It is bound to the files that the prompt was made from, whatever they are by now."""
        old, tree = self.replay, self.replay.transcript.tree
        return Turn(
            os.urandom(8).hex(),
            old.run.owner,
            slot.label,
            self._author(slot, brought.model),
            slot.step.role,
            "injected",
            slot.prompt_sha256,
            "",
            tree,
            slot.saw,
            outcome="answered",
            answer_sha256=digest,
            tree_after=flow_runs.present_tree(self._project, old) if slot.step.edits else tree,
            worktree=old.run.worktree,
            provenance=scrub(brought.origin),
            seq=max(old.run.sitting, *(turn.seq for turn in old.transcript.turns), 0) + 1,
        )

    def _author(self, slot: Slot, model: str) -> Actor:
        assert slot.seated
        seated, sessions, step = slot.seated, self._project.sessions, slot.step
        if model.strip():
            return Actor("", *self._project.model_named(model, self._config), sessions)
        if seated.manual and seated.agent:
            return Actor("", seated.model, seated.family, sessions, seated.agent)
        if step.families or any(step.id in gate.distinct for gate in self.replay.flow.gates):
            message = f"name the model that answered {slot.key}, with --model"
            raise refuse("unknown-model", message, "hpp flow inject --help")
        return Actor(sessions=sessions)

    def _shared_families(self) -> list[Unmet]:
        schedule = self.replay.schedule
        return [
            u for gate in schedule.flow.gates for u in flow_gates.shared_families(gate, schedule)
        ]
