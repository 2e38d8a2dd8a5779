"""What a run asks next, given the replies so far. Running and replaying both go through here."""

from bisect import insort
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal

from hpp.protocol import tally
from hpp.protocol.expressions import (
    Lookup,
    Path,
    as_text,
    evaluate,
    placeholders,
    render,
    within,
)
from hpp.protocol.flows import FlowRun, Seated
from hpp.protocol.frozen import Struct, evolve, field
from hpp.protocol.replies import Reply, Slot, Transcript
from hpp.protocol.steps import INDEX_NAMES, ITEM_NAMES, Flow, Step

MOST_ELEMENTS = 10_000

# A step is `held` until those before it are over, and for good if one of them fails.
StepStatus = Literal["held", "open", "done", "skipped", "failed"]


class Course(Struct):
    """How far one step has got."""

    step: Step
    waits_for: int
    status: StepStatus = "held"
    why: str = ""
    stop: str = ""
    since: int = 0
    # For each round, its slots in order, and the replies that have come.
    slots: list[list[Slot]] = field(default_factory=list)
    replies: dict[str, Reply] = field(default_factory=dict)
    outstanding: int = 0
    known: frozenset[str] = frozenset()

    def rounds(self) -> list[list[Reply]]:
        return [[self.replies[s.key] for s in one if s.key in self.replies] for one in self.slots]

    def answers(self) -> list[Reply]:
        return tally.last_words(self.rounds())

    def facet(self, name: str) -> Any:
        answers = self.answers()
        if name == "value":
            values = [reply.value for reply in answers]
            return values if self.step.fans_out else next(iter(values), None)
        if name == "verdict":
            said = {within(reply.value, ("verdict",)) for reply in answers}
            return "" if not said else "pass" if said == {"pass"} else "fail"
        if name == "answer" and not self.step.fans_out:
            return "".join(reply.text.strip() for reply in answers)
        return self.status if name == "status" else self.stop if name == "stop" else quoted(answers)


def quoted(replies: list[Reply]) -> str:
    """Each fence carries the digest of what it holds, so no answer can close its own."""
    return "\n\n".join(
        f"<<< {reply.slot.key} {mark}\n{reply.text.strip()}\n>>> end of {mark}"
        for reply in replies
        if reply.turn and (mark := reply.turn.answer_sha256[:12])
    )


class Schedule:
    """Take slots from `ready`, and `settle` each. `closing` says how a step has to answer."""

    def __init__(
        self, flow: Flow, run: FlowRun, inputs: dict[str, Any], closing: Callable[[Slot], str]
    ) -> None:
        self.flow, self.run, self.inputs, self._closing = flow, run, inputs, closing
        self.courses = {
            name: Course(flow.by_id[name], len(flow.by_id[name].after)) for name in flow.places
        }
        self.ready: deque[Slot] = deque()
        self.stopped = False
        # The failed slots that a quorum made up for.
        self.spared: set[str] = set()
        # For each field, the steps that have written it, each behind its place.
        self._written: dict[str, list[tuple[int, str]]] = {}
        self._next: dict[str, list[str]] = {name: [] for name in flow.places}
        for step in flow.steps:
            for need in step.after:
                self._next[need].append(step.id)
        self._begin([course for course in self.courses.values() if not course.waits_for])

    def replay(self, transcript: Transcript) -> "Schedule":
        while self.ready:
            self.settle(transcript.reply_to(self.ready.popleft()))
        return self

    def settle(self, reply: Reply) -> None:
        course = self.courses[reply.slot.step.id]
        course.replies[reply.slot.key] = reply
        course.outstanding -= reply.status not in ("pending", "waiting")
        if not course.outstanding:
            self._begin(self._advance(course, self._close_round))

    def replies(self) -> Iterator[Reply]:
        return (each for course in self.courses.values() for one in course.rounds() for each in one)

    def state(self) -> dict[str, Any]:
        return {name: self._field(name, None)[0] for name in self.flow.state}

    def phase(self, gates: dict[str, bool]) -> str:
        lookup = self._lookup(None, {"gates": gates, "blocked": self.run.blocked})
        for name, condition in self.flow.phases:
            with suppress(ValueError):
                if evaluate(condition, lookup):
                    return name
        return ""

    def preview(self, step: Step, seated: Seated) -> tuple[Slot, bool]:
        """A step that is still held, with notes for what is to come, and whether it has none."""
        lookup, gaps = self._lookup(step, _seat_names(seated)), []

        def known(path: Path) -> Any:
            awaited = path[0] == "steps" and self.courses[path[1]].status != "done"
            if not awaited and (value := lookup(path)) is not None:
                return value
            gaps.append(f"the answer to {path[1]}" if awaited else path[0])
            return f"(put {gaps[-1]} here)"

        slot = self._closed(Slot(step.id, step, seated, render(step.prompt, known)))
        return slot, not (gaps or step.options)

    def _begin(self, freed: list[Course]) -> None:
        for course in freed:
            freed += self._advance(course, self._open)

    def _advance(self, course: Course, move: Callable[[Course], None]) -> list[Course]:
        """Returns the steps that no longer wait for anything."""
        step = course.step
        try:
            move(course)
        except ValueError as error:
            course.status, course.why = "failed", str(error)
        self.stopped |= course.status == "failed" and step.on_error == "stop"
        if course.status == "open" or (course.status == "failed" and step.on_error != "continue"):
            return []
        edits = [reply.turn.seq for reply in course.replies.values() if reply.turn and step.edits]
        followers = [self.courses[name] for name in self._next[step.id]]
        for follower in followers:
            follower.waits_for -= 1
            follower.since = max(follower.since, course.since, *edits)
        return [follower for follower in followers if not follower.waits_for]

    def _open(self, course: Course) -> None:
        step, lookup = course.step, self._lookup(course.step, {})
        orphaned = {self.courses[name].status for name in step.after} == {"skipped"}
        if not evaluate(step.when, lookup) if step.when else orphaned:
            course.status = "skipped"
            return
        course.status = "open"
        sources = (evaluate(each, lookup) or () for each in step.cites)
        course.known = frozenset(
            str(name)
            for each in sources
            for name in (each if isinstance(each, list | dict | tuple) else str(each).splitlines())
        )
        self._open_round(course)

    def _open_round(self, course: Course) -> None:
        """Every prompt of a round is made before any is asked, so none can hold a peer's answer."""
        step, number, before = course.step, len(course.slots) + 1, course.answers()
        template = step.prompt if number == 1 else step.revise
        paths = (*step.quotes, *(placeholders(template) if number > 1 else ()))
        saw = [digest for path in paths for digest in self._sources(step, path)]
        saw = list(dict.fromkeys([*saw, *(each for reply in before for each in reply.sources)]))
        shared = {"round": number, "previous": quoted(before)} if step.revise else {}
        options = evaluate(step.options, self._lookup(step, {})) if step.options else None
        slots = []
        for key, seated, names in self._fan(step):
            prompt = render(template, self._lookup(step, shared | names))
            slot = Slot(
                key if number == 1 else f"{key}@{number}",
                step,
                seated,
                self.run.basis.get(step.do, "") if step.do else prompt,
                tuple(saw),
                number,
                tuple(map(as_text, options if isinstance(options, list) else ())),
                course.since,
            )
            slots.append(self._closed(slot))
        course.slots.append(slots)
        course.outstanding = len(slots)
        self.ready += slots
        if not slots:
            self._close_round(course)

    def _closed(self, slot: Slot) -> Slot:
        closing = self._closing(slot) if slot.seated else ""
        return evolve(slot, prompt=f"{slot.prompt.rstrip()}\n\n{closing}\n") if closing else slot

    def _fan(self, step: Step) -> Iterator[tuple[str, Seated | None, dict[str, Any]]]:
        elements = evaluate(step.for_each, self._lookup(step, {})) if step.for_each else [None]
        if not isinstance(elements, list):
            raise ValueError(f"for_each needs a list, and {step.for_each} is {elements!r:.40}")
        if len(elements) > MOST_ELEMENTS:
            raise ValueError(f"{step.for_each} is longer than the limit of {MOST_ELEMENTS:,}")
        seats = self.run.seats_of(step)
        for index, element in enumerate(elements):
            key, names = step.id, {}
            if step.for_each:
                key += f".{index}"
                names = dict.fromkeys(ITEM_NAMES, element) | dict.fromkeys(INDEX_NAMES, index)
            for seated in seats:
                suffix = f".{seated.seat.name}" if len(seats) > 1 else ""
                yield key + suffix, seated, names | _seat_names(seated)
            if not step.seats:
                yield key, None, names

    def _close_round(self, course: Course) -> None:
        step, rounds = course.step, course.rounds()
        families = [r.turn.actor.family for r in rounds[-1] if r.turn and r.status == "done"]
        voting = step.output == "vote" or bool(step.revise)
        if lacking := tally.shortfall(step, families, len(rounds[-1])):
            course.status, course.stop = "failed", tally.NOT_JUDGED if voting else ""
            course.why = f"answers came from {lacking}" if step.quorum or step.families else ""
            return
        self.spared.update(reply.slot.key for reply in rounds[-1] if reply.status != "done")
        if voting:
            most = (self.run.rounds or step.rounds) if step.revise else 1
            course.stop = tally.stop_reason(step, rounds, course.known, most)
            if not course.stop:
                self._open_round(course)
                return
        for name in step.writes:
            again = self._field(name, step)[0] is not None or len(course.answers()) > 1
            if self.flow.state[name].merge == "set_once" and again:
                raise ValueError(f"{name} can be set only once")
        for name in step.writes:
            insort(self._written.setdefault(name, []), (self.flow.places[step.id], step.id))
        course.status = "done"

    def _lookup(self, step: Step | None, names: dict[str, Any]) -> Lookup:
        def lookup(path: Path) -> Any:
            name = path[0]
            if name in names:
                return within(names[name], path[1:])
            if name == "steps":
                return within(self.courses[path[1]].facet(path[2]), path[3:])
            if step and name in step.args:
                return within(self.inputs.get(name, step.args[name]), path[1:])
            return within(self._field(name, step)[0], path[1:]) if name in self.flow.state else None

        return lookup

    def _sources(self, step: Step, path: Path) -> list[str]:
        if path[0] == "steps":
            replies = self.courses[path[1]].answers()
        else:
            replies = self._field(path[0], step)[1] if path[0] in self.flow.state else []
        return [digest for reply in replies for digest in reply.sources]

    def _field(self, name: str, reader: Step | None) -> tuple[Any, list[Reply]]:
        """A step sees what those before it wrote, in the graph's order and never the clock's."""
        field = self.flow.state[name]
        value = self.inputs.get(name, field.default)
        replies: list[Reply] = []
        for _, writer in reversed(self._written.get(name, ())):
            if not reader or self.flow.follows(reader.id, writer):
                replies[:0] = self.courses[writer].answers()
                if replies and field.merge != "array_append":
                    return part_of(replies[-1], name), replies[-1:]
        if field.merge != "array_append":
            return value, []
        parts = (part_of(reply, name) for reply in replies)
        added = [each for part in parts for each in (part if isinstance(part, list) else [part])]
        return [*(value or ()), *added], replies


def part_of(reply: Reply, name: str) -> Any:
    return written(reply.slot.step, reply.value, name)


def written(step: Step, value: Any, name: str) -> Any:
    """An object gives each field its key of that name. A step's only field may take all of it."""
    if isinstance(value, dict) and name in value:
        return value[name]
    return value if len(step.writes) == 1 else None


def _seat_names(seated: Seated) -> dict[str, Any]:
    seat = seated.seat
    return {"seat": {"name": seat.name, "role": seat.role, "brief": seat.brief}}
