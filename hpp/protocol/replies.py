"""One question that a run puts, and which recorded turn, if any, answers it."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from hpp.errors import Refusal
from hpp.protocol import canonical
from hpp.protocol.flows import FlowRun, Seated
from hpp.protocol.frozen import Frozen
from hpp.protocol.steps import Step
from hpp.protocol.turns import Turn

# `waiting` is for a person to bring the answer, and `missing` has nobody in the seat.
Status = Literal["done", "failed", "missing", "waiting", "pending"]


class Slot(Frozen):
    """A step for one seat, one element of its `for_each`, and one round."""

    key: str
    step: Step
    seated: Seated | None
    prompt: str
    # The digests of the agents' answers that the prompt draws on.
    saw: tuple[str, ...] = ()
    round: int = 1
    options: tuple[str, ...] = ()
    # The event of the last turn before it that could edit files. No older answer can be its own.
    since: int = 0

    @property
    def label(self) -> str:
        return f"{self.key}#{self.step.mark}"

    @property
    def prompt_sha256(self) -> str:
        return canonical.sha256(self.prompt.encode(errors="backslashreplace"))

    def __str__(self) -> str:
        return f"{self.key} ({self.seated})" if self.seated else self.key


class Reply(Frozen):
    slot: Slot
    status: Status
    turn: Turn | None = None
    text: str = ""
    # The answer as its step's `output` reads it.
    value: Any = None
    code: str = ""
    why: str = ""

    @property
    def sources(self) -> tuple[str, ...]:
        """A command has no opinion of its own, but passes on those that it was given."""
        return (self.turn.answer_sha256,) if self.turn and self.slot.seated else self.slot.saw


class Transcript:
    """A run's turns. `text_of` raises Refusal for a damaged answer, `read` ValueError."""

    def __init__(
        self,
        run: FlowRun,
        turns: Iterable[Turn],
        text_of: Callable[[Turn], str],
        read: Callable[[Slot, str], Any],
    ) -> None:
        self.turns = list(turns)
        self._text_of, self._read = text_of, read
        self._by_key: dict[str, list[Turn]] = {}
        for turn in self.turns:
            self._by_key.setdefault(key_of(turn), []).append(turn)
        self.tree, self._trees = _lineage(run, self.turns)

    def reply_to(self, slot: Slot) -> Reply:
        """The newest answer to this very prompt, by this seat, on the files that the run has."""
        earlier = self._by_key.get(slot.key, [])
        fitting = [turn for turn in earlier if self._fits(slot, turn)]
        if answers := [turn for turn in fitting if turn.outcome == "answered"]:
            return self.reply_from(slot, answers[-1], unusable="pending")
        seated = slot.seated
        if fitting and not (seated and (seated.manual or not seated.agent)):
            return self.reply_from(slot, fitting[-1])
        code, why = "not-asked", "has not been asked yet"
        status: Status = "pending"
        if seated and seated.manual:
            status, code, why = "waiting", "awaiting-answer", "waits for an answer by hand"
        elif seated and not seated.agent:
            status, code, why = "missing", "missing-party", f"has no agent: {seated.why_empty}"
        if old := next((turn for turn in reversed(earlier) if turn.outcome == "answered"), None):
            code, why = "stale-answer", f"was answered, but {self._difference(slot, old)}"
        return Reply(slot, status, code=code, why=why)

    def reply_from(self, slot: Slot, turn: Turn, unusable: Status = "failed") -> Reply:
        if turn.outcome in ("begun", "interrupted"):
            return Reply(slot, "pending", turn, code="unfinished", why="has not finished")
        if turn.outcome != "answered":
            why = f"{turn.outcome.replace('-', ' ')}: {turn.detail}".rstrip(": ")
            if turn.outcome == "changed-files":
                why += ". `git status` shows them. A step that may write needs `edits: true`"
            return Reply(slot, "failed", turn, code="step-failed", why=why)
        try:
            text = self._text_of(turn)
            note = turn.detail if slot.step.do else ""
            return Reply(slot, "done", turn, text, self._read(slot, text), why=note)
        except Refusal as refusal:
            return Reply(slot, unusable, turn, code="answer-damaged", why=str(refusal))
        except ValueError as error:
            return Reply(slot, unusable, turn, code="invalid-answer", why=str(error))

    def _fits(self, slot: Slot, turn: Turn) -> bool:
        sitter = (slot.seated.agent, slot.seated.model) if slot.seated else ("", "")
        return (
            (turn.step, turn.prompt_sha256) == (slot.label, slot.prompt_sha256)
            and (turn.origin == "injected" or (turn.actor.agent, turn.actor.model) == sitter)
            and turn.seq > slot.since
            and turn.tree in self._trees
            and (turn.outcome != "answered" or (turn.tree_after or turn.tree) in self._trees)
        )

    def _difference(self, slot: Slot, turn: Turn) -> str:
        if turn.tree not in self._trees or turn.seq <= slot.since:
            return "the files have changed since"
        if set(turn.saw) != set(slot.saw):
            return "an answer that it read has been replaced since"
        return "its step, its inputs or its agent have changed since"


def key_of(turn: Turn) -> str:
    return turn.step.partition("#")[0]


def _lineage(run: FlowRun, turns: list[Turn]) -> tuple[str, set[str]]:
    """The run's files now, and with them those that its own edits alone led there from."""
    edits = [turn for turn in turns if turn.role == "maker" and turn.tree_after]
    tip = run.tree
    for turn in edits:
        if turn.seq > run.sitting and turn.tree == tip:
            tip = turn.tree_after
    trees, tree = {tip}, tip
    for turn in reversed(edits):
        if turn.tree_after == tree:
            trees.add(tree := turn.tree)
    return tip, trees
