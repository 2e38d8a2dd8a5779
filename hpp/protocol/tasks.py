"""The queue of tasks for agents. Where a task stands is derived from its turn and its lease.

A team's log carries no prompt, so each clone has a queue of its own.
"""

from typing import Literal

from hpp.protocol import canonical
from hpp.protocol.events import Entry, SideEvent
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Record
from hpp.protocol.turns import Turn, trouble_with

State = Literal["queued", "running", "awaiting-person", "done", "failed", "cancelled"]

FINAL = ("done", "failed", "cancelled")
OPEN = "open"
# A task that takes its worker down with it must not hold the queue up for ever.
MOST_DEATHS = 3


class Task(Record):
    number: int
    agent: str
    prompt_sha256: str
    prompt_blob: str
    folder: str
    read_only: bool = False
    # The turn that dispatched it, how deep that was, and what it and the turns above it belong to.
    parent: str = ""
    depth: int = 0
    above: tuple[str, ...] = ()
    rationale: tuple[str, ...] = ()
    time: str = ""
    ended: State | None = None
    detail: str = ""

    @property
    def key(self) -> str:
        return f"task-{self.number}"

    @property
    def group(self) -> str:
        return self.ended or OPEN

    @property
    def place(self) -> int:
        return self.number

    @property
    def owner(self) -> str:
        return f"task {self.key}"

    @property
    def errand(self) -> str:
        """The same for two tasks that ask the same of the same agent in the same place."""
        return canonical.digest([self.agent, self.prompt_sha256, self.folder, self.read_only])


class NewestTask(Record):
    """The newest task with one errand, or from one sender."""

    of: str
    task: str

    @property
    def key(self) -> str:
        return self.of


class TaskQueued(SideEvent):
    task: Task

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        if entry.clone:
            return
        task = self.task
        ledger.put(evolve(task, time=entry.time))
        for of in (task.errand, sent_by(task.parent), sent_by(task.parent, task.agent)):
            ledger.put(NewestTask(of, task.key))


class TaskEnded(SideEvent):
    task: str
    how: State
    detail: str = ""

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        if not entry.clone and (task := ledger.get(Task, self.task)) and not task.ended:
            ledger.put(evolve(task, ended=self.how, detail=self.detail))


def sent_by(turn: str, agent: str = "") -> str:
    return f"from {turn} to {agent}"


def newest(ledger: Ledger, of: str) -> Task | None:
    found = ledger.get(NewestTask, of)
    return ledger.get(Task, found.task) if found else None


def standing(task: Task, turns: list[Turn], held: bool) -> tuple[State, str]:
    """Its state, and why. `held`: a live worker has its lease."""
    last = turns[-1] if turns else None
    if task.ended:
        return task.ended, task.detail
    if held:
        return "running", ""
    if not last:
        return "queued", ""
    if last.outcome == "answered":
        return "done", ""
    if last.outcome == "awaiting-person":
        return "awaiting-person", last.detail
    if last.outcome not in ("begun", "interrupted"):
        return "failed", trouble_with(last)
    if sum(each.outcome == "begun" for each in turns) >= MOST_DEATHS:
        return "failed", f"{MOST_DEATHS} workers died while they had it"
    return "queued", "its worker died" if last.outcome == "begun" else "its worker was stopped"
