"""Driving one item with agents: maker, checks, checker, and findings back to the maker.

Each step is decided from the log and the files alone, so a run that was killed simply goes on.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal

from hpp.app import checking, liveness, roster, starting
from hpp.app.assessor import Assessor
from hpp.app.evidence import run_evidence
from hpp.app.project import Project
from hpp.app.prompts import maker_prompt
from hpp.app.turns import Question, take_turn
from hpp.errors import Refusal, Unmet, refuse, require
from hpp.instruments.context import Block
from hpp.protocol import events, gates
from hpp.protocol.agents import Agent, Limits, agents_in
from hpp.protocol.config import Config
from hpp.protocol.frozen import Struct, field
from hpp.protocol.ledger import item_named
from hpp.protocol.manifest import reaches
from hpp.protocol.records import STARTED, Item, clone_of
from hpp.protocol.routing import Need
from hpp.protocol.standing import Standing, under_way
from hpp.protocol.turns import Turn, trouble_with
from hpp.repo import checkouts, objects
from hpp.store import locks
from hpp.store.races import decides

# Unmet requirements that a run of the checks may settle, and that no maker can.
_NEEDS_CHECKS = {"no-evidence", "checks-changed", "ignore-rules-changed", "check-interrupted"}
_NEEDS_CHECKS |= {"not-measured"}
_OUTPUT_SHOWN = 12_000

_Step = Literal["start", "make", "evidence", "check"]


class Budget(Struct):
    """What a whole run may spend, shared by the threads that drive items."""

    limits: Limits
    stop: threading.Event
    # What starts this very run again.
    command: str
    tokens: int = 0
    began: float = field(default_factory=time.monotonic)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    # For each agent, its latest turns in a row that did not reach a model.
    _unreached: dict[str, list[Turn]] = field(default_factory=dict)

    def spend(self, turns: Sequence[Turn]) -> None:
        with self._lock:
            for turn in turns:
                self.tokens += turn.input_tokens + turn.output_tokens
                before = self._unreached.pop(turn.actor.agent, [])
                if turn.outcome in ("login-needed", "missing"):
                    self._unreached[turn.actor.agent] = [*before, turn]

    def require_reachable(self, agent: Agent) -> None:
        """Once might be the item's doing. Twice, and the other items need not find out again."""
        if len(turns := self._unreached.get(agent.name, [])) > 1:
            raise Stopped(trouble_with(turns[-1]))

    def out_of_time(self) -> bool:
        return 0 < self.limits.minutes * 60 <= time.monotonic() - self.began

    def exhausted(self) -> str | None:
        if self.out_of_time():
            return f"the limit of {self.limits.minutes:g} minutes was reached"
        if 0 < self.limits.tokens <= self.tokens:
            return f"the limit of {self.limits.tokens} tokens was reached"
        return "the run was interrupted" if self.stop.is_set() else None


class Stopped(Exception):
    """The run is over. The item is not at fault, and goes on in the next one."""


def maker_for(config: Config, item: Item, policy: str, name: str | None, checker: str) -> Agent:
    """A maker that leaves a checker of another family, so that no work is paid for in vain."""
    spec, made_by = item.spec, tuple(maker.family for maker in item.makers)
    makers = [roster.usable(config, name)] if name else roster.startable(config)
    if item.holder and not name:
        makers = [each for each in agents_in(config) if each.name == item.holder.agent] or makers
    anyone = checker == checking.AUTO or checking.council_in(checker) is not None
    checkers = None if anyone else [roster.usable(config, checker)]
    wording = " ".join([spec.title, *(each.text for each in spec.acceptance)])
    while True:
        maker = roster.pick(
            config, Need("maker", tier=spec.tier, wording=wording), policy, makers
        ).agent
        need = Need("checker", tier=spec.tier, other_than=(*made_by, maker.family_in(config)))
        try:
            roster.pick(config, need, policy, checkers)
        except Refusal as refusal:
            makers = [each for each in makers if each != maker]
            if refusal.codes != ["no-agent"] or not any("maker" in each.roles for each in makers):
                raise
        else:
            return maker


class Driver(Struct):
    project: Project
    name: str
    maker: Agent
    checker: str
    budget: Budget
    tell: Callable[[str], None]
    # Finished items to build on besides the dependencies, because their scopes meet this one's.
    above: Sequence[str] = ()

    def drive(self) -> None:
        """Returns once the item is checked and committed. A refusal parks it."""
        try:
            with locks.exclusive(liveness.drive_lock(self.project, self.name), patience=0.3):
                self._drive_or_park()
        except BlockingIOError:
            message = f"another `hpp run` is driving {self.name}"
            raise refuse("already-running", message, f"hpp status {self.name}") from None

    def _drive_or_park(self) -> None:
        try:
            self.budget.require_reachable(self.maker)
            self._claim()
            last: _Step | None = "start"
            while last:
                last = self._step(last)
        except Refusal as refusal:
            self._park(str(refusal))
            raise

    @decides
    def _park(self, why: str) -> None:
        with self.project.log.write() as writer:
            item = item_named(writer.ledger, self.name)
            driven_here = item.holder and item.holder.agent and not clone_of(item.worktree)
            if item.group == STARTED and driven_here:
                writer.add(events.WorkParked(why), self.name, self.project.anonymous())

    def _claim(self) -> None:
        started = starting.start_for(
            self.project, self.name, self.maker, self.above, self.budget.command
        )
        if failure := started["setup_failed"]:
            raise refuse("setup-failed", failure, started["next"])

    def _step(self, last: _Step) -> _Step | None:
        """Do the next thing, and say which it was. None when nothing is left to do."""
        assessor = Assessor(self.project)
        with self.project.log.read() as ledger:
            standing = assessor.standing(ledger, item_named(ledger, self.name))
            made = [t for t in ledger.scan(Turn, f"item {self.name}") if t.role == "maker"]
        facts, codes = standing.facts, {each.code for each in standing.unmet}
        if facts.item.verified:
            return None
        require(under_way(facts.item))
        if not facts.bytes:
            require(standing.unmet)
        if reaches(standing.state, "checked"):
            self._commit(assessor, standing)
            return None
        if why := self.budget.exhausted():
            raise Stopped(why)
        finished = bool(made) and made[-1].outcome == "answered"
        # What kept the checks from running may have been mended since the last run.
        rerun = codes & _NEEDS_CHECKS or (last == "start" and "check-could-not-run" in codes)
        if standing.state == "evidenced" and "fail-stands" not in codes:
            require(standing.unmet if last == "check" else ())
            self._check(standing)
            return "check"
        if finished and rerun and "empty-change" not in codes:
            require(standing.unmet if last == "evidence" else ())
            self._run_checks(standing)
            return "evidence"
        if "check-could-not-run" in codes and not self._timed_out(standing):
            require(standing.unmet)
        self._make(assessor, standing, made)
        return "make"

    def _run_checks(self, standing: Standing) -> None:
        self.tell("running the checks")
        lane, stop = self._lane(standing), self.budget.stop
        ran = run_evidence(self.project, self.name, lane=lane, cancel=stop)
        # Going on would make what the checks wrote a part of the maker's change.
        require(Unmet(**each) for each in ran["unmet"] if each["code"] == "run-changed-tree")

    @staticmethod
    def _timed_out(standing: Standing) -> bool:
        """A missing program is not the maker's to mend, but an endless loop may be."""
        evidence = standing.facts.evidence
        outcomes = {result.outcome for result in evidence.run.results} if evidence else set()
        return "timeout" in outcomes and "could-not-start" not in outcomes

    @staticmethod
    def _lane(standing: Standing) -> str:
        holder = standing.facts.item.holder
        return holder.lane if holder else ""

    def _make(self, assessor: Assessor, standing: Standing, made: list[Turn]) -> None:
        facts, item = standing.facts, standing.facts.item
        done = [t for t in made if t.seq > item.parked_at and t.outcome == "answered"]
        if len(done) >= self.budget.limits.rounds:
            message = f"not done after {len(done)} rounds: {standing.unmet[0].message}"
            raise refuse("out-of-rounds", message, f"hpp status {item.id}")
        self.tell(f"{self.maker.name} is making it, round {len(done) + 1}")
        feedback = self._feedback(standing) if made else []
        prompt = maker_prompt(item.spec, facts.config, feedback, self.maker.max_context)
        worktree = assessor.worktree(item.worktree)
        assert worktree
        step, owner = f"make {len(done) + 1}", f"item {item.id}"
        question = Question(prompt, "maker", owner, step, worktree, self._lane(standing), item.id)
        turn = take_turn(self.project, facts.config, self.maker, question, cancel=self.budget.stop)
        self.budget.spend([turn])
        if turn.outcome != "answered":
            raise self._trouble("maker-failed", trouble_with(turn))

    def _feedback(self, standing: Standing) -> list[Block]:
        facts = standing.facts
        reasons = [each.message for each in standing.unmet if each.code not in _NEEDS_CHECKS]
        fails = gates.standing_fails(facts) or [v for v in facts.item.verdicts[-1:] if not v.passed]
        remarks = [remark for fail in fails for remark in fail.review.remarks]
        blocks = [
            Block("why the work is not done", 3, "\n".join(reasons)),
            Block("findings of the checker", 2, "\n".join(remarks)),
        ]
        for result in facts.evidence.run.results if facts.evidence else ():
            if result.outcome != "passed" and result.output_blob:
                output = self.project.log.blobs.shown(result.output_blob)[-_OUTPUT_SHOWN:]
                name = f"end of the output of {result.name}"
                blocks.append(Block(name, 1, output.decode(errors="replace")))
        return blocks

    def _check(self, standing: Standing) -> None:
        name = self.checker
        if checking.council_in(name) is None:
            agent = checking.checker_for(standing.facts, name, self.budget.limits.policy)
            self.budget.require_reachable(agent)
            name = agent.name
        self.tell(f"{name} is checking it")
        result = checking.review_with_agent(
            self.project, self.name, name, reuse=True, cancel=self.budget.stop
        )
        with self.project.log.read() as ledger:
            turns = [turn for each in result["turns"] if (turn := ledger.get(Turn, each))]
        self.budget.spend(turns)
        if result["trouble"]:
            raise self._trouble("checker-failed", result["trouble"])
        if result["verdict"] == "fail":
            self.tell(f"{name} failed it")

    def _trouble(self, code: str, message: str) -> Exception:
        if self.budget.stop.is_set():
            return Stopped(self.budget.exhausted())
        return refuse(code, message, "hpp agent probe")

    def _commit(self, assessor: Assessor, standing: Standing) -> None:
        """With plumbing, so that the commit is exactly the checked tree whatever git hooks do."""
        item, now = standing.facts.item, standing.facts.bytes
        if now and not now.commit and (worktree := assessor.worktree(item.worktree)):
            head = assessor.head(worktree)
            objects.keep(worktree, head, now.change.tree)
            message = gates.commit_message(item)
            checkouts.advance(worktree, objects.commit(worktree, now.change.tree, [head], message))
