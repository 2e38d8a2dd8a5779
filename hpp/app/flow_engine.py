"""Asking what a schedule has ready, several slots at once, until it has nothing more."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

from hpp import text
from hpp.agents.contract import Answer, Request
from hpp.app import roster
from hpp.app.flow_runs import Replay
from hpp.app.flow_work import Builtins, run_command
from hpp.app.project import Project
from hpp.app.turns import Question, own_turn, take_turn
from hpp.evidence.standby import Standby
from hpp.formats import step_answers
from hpp.protocol.actors import Actor
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.replies import Reply, Slot
from hpp.protocol.schedule import Schedule
from hpp.protocol.steps import Flow, Step
from hpp.protocol.turns import Turn

Progress = Callable[[str, str], None]

# The first word of the last thing that `Progress` is told of a slot.
ENDINGS = ("done", "reused", "failed", "missing", "waiting", "pending")

_COMMAND_SECONDS = 600
_WORTH_ANOTHER_TRY = ("failed", "timeout", "invalid-answer")


class Asker(Frozen):
    """Takes one slot's turn, in any thread."""

    builtins: Builtins
    # As its file has it, with any secrets that its commands need.
    written: Flow
    owner: str
    progress: Progress
    cancel: threading.Event
    standby: Standby

    def ask(self, slot: Slot, tree: str) -> Turn:
        step = self.written.by_id[slot.step.id]
        with Project(self.builtins.worktree.top, self.builtins.environment) as project:
            self.progress(slot.key, f"asking {slot.seated.agent}" if slot.seated else "running")
            turn = self._once(project, slot, step, tree)
            for attempt in range(step.retries):
                if turn.outcome not in _WORTH_ANOTHER_TRY:
                    break
                self.progress(slot.key, f"trying again after {turn.outcome.replace('-', ' ')}")
                if self.cancel.wait(step.backoff * 2**attempt):
                    break
                turn = self._once(project, slot, step, turn.tree_after)
        return turn

    def _once(self, project: Project, slot: Slot, step: Step, tree: str) -> Turn:
        worktree, config = self.builtins.worktree, self.builtins.config
        question = Question(
            slot.prompt,
            step.role,
            self.owner,
            slot.label,
            worktree,
            item=_item_edited(project) if step.edits and slot.seated else "",
            folder=os.path.join(worktree.top, step.folder) if step.folder else "",
            saw=slot.saw,
            check=partial(step_answers.read, self.written, slot),
            tree=tree,
            bound=self.written.bound,
        )
        if not slot.seated:
            return own_turn(
                project, Actor(), question, partial(self._work, project, slot, question)
            )
        agent = roster.with_flags(self.builtins.agents[slot.seated.seat.name], step.extra_args)
        if (size := len(slot.prompt)) > agent.max_context:
            why = (
                f"the prompt has {size:,} characters, and its max_context is {agent.max_context:,}"
            )
            too_long = Answer("failed", detail=why)
            return own_turn(project, agent.actor(config, ""), question, lambda _: too_long)
        agent = evolve(agent, timeout=step.timeout or agent.timeout)
        return take_turn(project, config, agent, question, cancel=self.cancel)

    def _work(
        self, project: Project, slot: Slot, question: Question, environment: Mapping[str, str]
    ) -> Answer:
        if (step := self.written.by_id[slot.step.id]).do:
            return self.builtins.do(project, slot, question.tree, self.cancel)
        folder, seconds = question.folder or question.worktree.top, step.timeout or _COMMAND_SECONDS
        request = Request(question.prompt, folder, environment, False, seconds, cancel=self.cancel)
        return run_command(step.run, request, self.standby)


def _item_edited(project: Project) -> str:
    """An agent that edits an item's worktree is one of its makers, and so cannot check it."""
    from hpp.app.delegation import item_at

    return item_at(project, project.here)


class Engine:
    """Only the calling thread touches the schedule. `redo` names steps to ask even if answered."""

    def __init__(self, earlier: Replay, asker: Asker, jobs: int, redo: Collection[str]) -> None:
        old = earlier.schedule
        self._schedule = Schedule(old.flow, old.run, old.inputs, step_answers.closing)
        self._transcript, self._tree = earlier.transcript, earlier.transcript.tree
        # Asking a seat that a quorum has made up for would undo every round since.
        self._spared = old.spared
        self._asker, self._jobs, self._redo = asker, jobs, redo
        self._queued: dict[str, deque[Slot]] = {}
        self._running: dict[Future[Turn], Slot] = {}
        self._busy: Counter[str] = Counter()
        self._ended: SimpleQueue[Future[Turn]] = SimpleQueue()
        self._halted = False

    def drive(self) -> None:
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                while self._launch(pool):
                    self._finish(self._ended.get())
            except BaseException:
                self._asker.cancel.set()
                raise

    def _launch(self, pool: ThreadPoolExecutor) -> bool:
        """Whether anything is running now."""
        while self._schedule.ready:
            self._sort(self._schedule.ready.popleft())
        while slot := self._next():
            future = pool.submit(self._asker.ask, slot, self._tree)
            self._running[future] = slot
            self._busy[slot.step.id] += 1
            future.add_done_callback(self._ended.put)
        return bool(self._running)

    def _sort(self, slot: Slot) -> None:
        reply = self._transcript.reply_to(slot)
        settled = reply.status == "done" or (reply.status == "failed" and slot.key in self._spared)
        startable = not slot.seated or (slot.seated.agent and not slot.seated.manual)
        if startable and (not settled or slot.step.id in self._redo):
            self._queued.setdefault(slot.step.id, deque()).append(slot)
        else:
            self._settle(reply, "reused")

    def _next(self) -> Slot | None:
        """A step that edits files runs alone: beside it, no other turn could be bound to a tree."""
        over = self._halted or self._schedule.stopped or self._asker.cancel.is_set()
        running = self._running.values()
        if over or len(running) >= self._jobs or any(slot.step.edits for slot in running):
            return None
        for name, slots in self._queued.items():
            step = slots[0].step
            if not (step.edits and running) and self._busy[name] < (step.jobs or self._jobs):
                return (self._queued.pop(name) if len(slots) == 1 else slots).popleft()
        return None

    def _finish(self, future: Future[Turn]) -> None:
        slot, turn = self._running.pop(future), future.result()
        self._busy[slot.step.id] -= 1
        self._tree = turn.tree_after if slot.step.edits else self._tree
        # Every later turn would be paid for, and then be void for the same reason.
        self._halted |= turn.outcome == "changed-files"
        self._settle(self._transcript.reply_from(slot, turn), f"done in {turn.seconds:.1f} s")

    def _settle(self, reply: Reply, good: str) -> None:
        words = good if reply.status == "done" else reply.status
        words += f": {reply.why:.200}" if reply.why else ""
        self._asker.progress(reply.slot.key, text.line(words))
        self._schedule.settle(reply)
