"""The requirements that a flow's gates are made of.

A family is declared and cannot be proved. A gate shows who was asked what about which files, and
nothing about how good the answers are.
"""

from collections.abc import Iterable, Iterator, Sequence

from hpp import text
from hpp.errors import Unmet
from hpp.protocol.replies import Reply, Transcript, key_of
from hpp.protocol.schedule import Course, Schedule
from hpp.protocol.steps import RELEASE, Gate
from hpp.protocol.turns import Turn

NOT_APPROVED = "not-approved"


def unmet(gate: Gate, schedule: Schedule, tree: str, earlier: Sequence[Reply] = ()) -> list[Unmet]:
    """`tree` is that of the run's worktree as it is now. `earlier` is what `replaced` gives."""
    found = [
        *incomplete(schedule),
        *shared_families(gate, schedule),
        *_not_blind(gate, schedule),
        *_unbound_audits(gate, schedule),
        *_not_run(gate, schedule),
        *_other_files(gate, schedule, tree),
        *_objections(gate, schedule),
        *_standing_fails(gate, schedule, earlier),
    ]
    return list(dict.fromkeys(found))


def incomplete(schedule: Schedule) -> Iterator[Unmet]:
    """Causes first: the steps that are held only because of them come last, as one."""
    resume = f"hpp flow resume {schedule.run.id}"
    if reason := schedule.run.blocked:
        yield Unmet("blocked", f"it is blocked: {reason}", f"hpp flow unblock {schedule.run.id}")
    for course in schedule.courses.values():
        if course.status in ("open", "failed"):
            for reply in (each for one in course.rounds() for each in one):
                if reply.status != "done" and reply.slot.key not in schedule.spared:
                    yield Unmet(reply.code, f"{reply.slot}: {reply.why}", _mend(schedule, reply))
        if course.why:
            code = "no-quorum" if course.stop else "step-failed"
            yield Unmet(code, f"{course.step.id}: {course.why}", resume)
    if held := [name for name, course in schedule.courses.items() if course.status == "held"]:
        yield Unmet("held", f"not reached: {text.listed(held)}", resume)


def _mend(schedule: Schedule, reply: Reply) -> str:
    by_hand = reply.status in ("waiting", "missing")
    return f"hpp flow {'kit' if by_hand else 'resume'} {schedule.run.id}"


def _answered(schedule: Schedule, steps: tuple[str, ...]) -> Iterator[tuple[Reply, Turn]]:
    for name in steps:
        for replies in schedule.courses[name].rounds():
            yield from ((r, r.turn) for r in replies if r.turn and r.status == "done")


def _redo(schedule: Schedule, reply: Reply) -> str:
    return f"hpp flow resume {schedule.run.id} --redo {reply.slot.step.id}"


def shared_families(gate: Gate, schedule: Schedule) -> Iterator[Unmet]:
    seats: dict[str, str] = {}
    for reply, turn in _answered(schedule, gate.distinct):
        seat, family = reply.slot.seated.seat.name if reply.slot.seated else "", turn.actor.family
        if not family:
            message = f"{reply.slot.key} was answered by a model of no known family"
            yield Unmet("unknown-model", message, _redo(schedule, reply))
        elif (other := seats.setdefault(family, seat)) != seat:
            message = f"the family {family} answered for both the seats {other} and {seat}"
            yield Unmet("same-family", message, _redo(schedule, reply))


def _not_blind(gate: Gate, schedule: Schedule) -> Iterator[Unmet]:
    for reply, turn in _answered(schedule, gate.blind):
        if reply.slot.round == 1 and turn.saw:
            message = f"{reply.slot.key} was shown another agent's answer"
            yield Unmet("not-blind", message, _redo(schedule, reply))


def _unbound_audits(gate: Gate, schedule: Schedule) -> Iterator[Unmet]:
    for audit, review in gate.audits.items():
        present = {digest for each in schedule.courses[review].answers() for digest in each.sources}
        for reply, turn in _answered(schedule, (audit,)):
            if not present or not present <= set(turn.saw):
                message = f"{reply.slot.key} did not read the answer that {review} has"
                yield Unmet("unbound-audit", message, _redo(schedule, reply))


def _not_run(gate: Gate, schedule: Schedule) -> Iterator[Unmet]:
    """Whatever its file says, a gate of the name `release` takes only what hpp got from a model."""
    steps = tuple(schedule.courses) if gate.origin_run or gate.name == RELEASE else ()
    for reply, turn in _answered(schedule, steps):
        if turn.origin != "run":
            yield Unmet(
                "injected", f"{reply.slot.key} was answered by hand", _redo(schedule, reply)
            )
        if turn.actor.scripted:
            message = f"{reply.slot.key} was answered by the scripted agent {turn.actor.agent}"
            yield Unmet("scripted", message, "hpp agent list")


def _other_files(gate: Gate, schedule: Schedule, tree: str) -> Iterator[Unmet]:
    answers = _answered(schedule, gate.present_tree)
    if old := [each.slot.key for each, turn in answers if (turn.tree_after or turn.tree) != tree]:
        message = f"the files have changed since {text.listed(old)}"
        yield Unmet("tree-changed", message, f"hpp flow resume {schedule.run.id}")


def _objections(gate: Gate, schedule: Schedule) -> Iterator[Unmet]:
    """A step that was skipped approves of nothing."""
    show = f"hpp flow status {schedule.run.id} --answers"
    for course in (schedule.courses[name] for name in gate.approve):
        if _is_over(course) and not course.answers():
            yield Unmet(NOT_APPROVED, f"{course.step.id} gave no verdict", show)
        for reply in course.answers():
            if reply.value["verdict"] != "pass":
                yield Unmet(NOT_APPROVED, f"the verdict of {reply.slot} is fail", show)


def replaced(schedule: Schedule, transcript: Transcript, alike: Iterable[Turn]) -> Iterator[Reply]:
    """Of the turns with this run's definition and inputs, models' other answers on its files."""
    present = {reply.slot.key: reply for reply in schedule.replies()}
    for turn in alike:
        reply = present.get(key_of(turn))
        by_model = turn.actor.agent and turn.shown_origin == "run"
        if reply and by_model and turn.tree == transcript.tree and turn != reply.turn:
            yield transcript.reply_from(reply.slot, turn)


def _standing_fails(gate: Gate, schedule: Schedule, earlier: Sequence[Reply]) -> Iterator[Unmet]:
    """Asking until the answer is a pass earns no release. A fail that still stands says enough."""
    if gate.name != RELEASE or any(_objections(gate, schedule)):
        return
    for reply in earlier:
        step, turn = reply.slot.step, reply.turn
        on_the_files = step.id in gate.approve and step.id in gate.present_tree and not step.revise
        if on_the_files and turn and reply.status == "done" and reply.value["verdict"] != "pass":
            run = turn.owner.removeprefix("flow ")
            message = (
                f"{reply.slot.key} ({turn.actor.model}) failed these very files in {run}:"
                " that stands until the files or the inputs differ"
            )
            yield Unmet(NOT_APPROVED, message, f"hpp flow export {run}")


def _is_over(course: Course) -> bool:
    return course.status in ("done", "skipped")
