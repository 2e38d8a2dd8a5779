"""Driving a whole spec with agents, as far as the human gate."""

import os
import re
import shlex
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypedDict

from hpp.app import planning, rules
from hpp.app.assessor import Assessor
from hpp.app.checking import AUTO
from hpp.app.driving import Budget, Driver, Stopped, maker_for
from hpp.app.project import Project
from hpp.app.turns import depth_of, require_depth, require_writer
from hpp.errors import Refusal, refuse, require
from hpp.evidence.process import cancel_on_signals
from hpp.protocol import gates, scope
from hpp.protocol.agents import Agent, limits_in
from hpp.protocol.canonical import digest
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, successor
from hpp.protocol.manifest import reaches
from hpp.protocol.records import Item, clone_of
from hpp.protocol.work import Spec
from hpp.secrets import scrub

Progress = Callable[[str, str], None]

_LONGEST_TITLE = 72


class Outcome(TypedDict):
    id: str
    # checked, parked (it failed), blocked (by another item) or stopped (the run ended first).
    outcome: str
    state: str
    why: str


class Summary(TypedDict):
    complete: bool
    items: list[Outcome]
    tokens: int
    next: str


def run(
    project: Project,
    work: str | None = None,
    *,
    jobs: int | None = None,
    maker: str | None = None,
    checker: str = AUTO,
    policy: str | None = None,
    rounds: int | None = None,
    minutes: float | None = None,
    tokens: int | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Summary:
    """`work` is a spec file, an item's id or a task in words; with none, every open item.

    What is not given comes from `[run]`. `complete`: every item is checked or beyond.
    """
    with project.log.read(fresh=True) as ledger:
        config, known = rules.in_force(project, ledger), work and ledger.get(Item, work)
    require(gates.checks_declared(config))
    require_depth(config, depth_of(project))
    require_writer(project)
    given = {"jobs": jobs, "policy": policy, "rounds": rounds, "minutes": minutes, "tokens": tokens}
    limits = evolve(limits_in(config), **{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]
    if work and not known:
        # Before the work is added, so that a refusal for want of agents adds none.
        maker_for(config, Item(Spec("", ""), 0), limits.policy, maker, checker)
    names = [work] if work and known else _added(project, work)
    with project.log.read() as ledger:
        schedule = _Schedule(project, ledger, names)
    makers = {
        name: maker_for(config, item, limits.policy, maker, checker)
        for name, item in schedule.open.items()
    }
    with cancel_on_signals(cancel or threading.Event()) as stop:
        options = {**given, "maker": maker, "checker": None if checker == AUTO else checker}
        budget = Budget(limits, stop, _command(work, names, options))
        _drive_all(project, schedule, makers, checker, budget, progress or (lambda *_: None))
    return _summary(project, schedule, budget)


def _command(work: str | None, names: list[str] | None, options: Mapping[str, object]) -> str:
    """The same run, from any folder. A task in words is an item by now."""
    file = work and names != [work] and os.path.isfile(work)
    what = [os.path.abspath(work)] if work and file else names or []
    flags = (f"--{name}={value}" for name, value in options.items() if value is not None)
    return shlex.join(["hpp", "run", *what, *flags])


def _added(project: Project, work: str | None) -> list[str] | None:
    if work is None:
        return None
    if not os.path.exists(work) and len(work.split()) < 2:
        message = f"{work!r} is no file and no item, and a task needs more than one word"
        raise refuse("bad-file", message, "hpp run --help")
    if os.path.exists(work) or re.fullmatch(r"\S*/.*\.(json|toml|ya?ml|md)", work):
        return planning.import_work(project, work)["items"]
    # The same words make the same id, so that running them again resumes.
    words = " ".join(scrub(work).split())
    name = "-".join([*re.findall(r"[a-z0-9]+", words.casefold())[:4], ""])[:30] + digest(words)[:6]
    with project.log.read() as ledger:
        known = ledger.get(Item, name)
    if not known:
        long = len(words) > _LONGEST_TITLE
        title = f"{words[: _LONGEST_TITLE - 3]}..." if long else words
        planning.add_work(project, name, title, accept=[work] * long)
    return [name]


class _Schedule:
    """Which items may be driven now. Only the main thread uses it."""

    def __init__(self, project: Project, ledger: Ledger, names: list[str] | None) -> None:
        self.open: dict[str, Item] = {}
        self.outcomes: dict[str, tuple[str, str]] = {}
        self._waiting: dict[str, set[str]] = {}
        self._dependants: dict[str, list[str]] = {}
        self._running: dict[str, Item] = {}
        self._last_in_scope: dict[str, str] = {}
        self._gather(project, ledger, names)
        self._ready = deque(name for name in self.open if not self._waiting[name])

    def _gather(self, project: Project, ledger: Ledger, names: list[str] | None) -> None:
        assessor, seen = Assessor(project), set()
        everything = (i.id for i in ledger.scan(Item) if not i.ended and not i.verified)
        pending = deque(everything if names is None else names)
        while pending:
            item = successor(ledger, pending.popleft())
            if item.id in seen:
                continue
            seen.add(item.id)
            standing = assessor.standing(ledger, item)
            now, holder = standing.facts.bytes, item.holder
            ours = bool(holder and holder.agent) and not clone_of(item.worktree)
            if reaches(standing.state, "checked") and (not now or now.commit or not ours):
                self._done(item)
            elif item.ended:
                self.outcomes[item.id] = "blocked", f"it is {item.ended}"
            elif holder and not ours:
                self.outcomes[item.id] = "blocked", f"the lane {holder} has it"
            else:
                self.open[item.id] = item
                pending += item.spec.depends_on
        for name, item in self.open.items():
            needs = {successor(ledger, need).id for need in item.spec.depends_on}
            self._waiting[name] = {n for n in needs if self.outcomes.get(n, [""])[0] != "checked"}
            for need in self._waiting[name]:
                self._dependants.setdefault(need, []).append(name)

    def take(self) -> tuple[Item, list[str]] | None:
        """An item whose scope no running one meets, and the finished items that it meets."""
        busy = [glob for item in self._running.values() for glob in item.spec.scope]
        free = (n for n in self._ready if not scope.overlap(self.open[n].spec.scope, busy))
        if (name := next(free, None)) is None:
            return None
        self._ready.remove(name)
        item = self._running[name] = self.open[name]
        finished = self._last_in_scope.items()
        return item, [other for glob, other in finished if scope.overlap(item.spec.scope, [glob])]

    def finish(self, name: str, outcome: str, why: str) -> None:
        item = self._running.pop(name)
        if outcome != "checked":
            self.outcomes[name] = outcome, why
            return
        self._done(item)
        for dependant in self._dependants.get(name, ()):
            self._waiting[dependant].remove(name)
            if not self._waiting[dependant]:
                self._ready.append(dependant)

    def outcome_of(self, name: str, stopped: str | None) -> tuple[str, str]:
        if name in self.outcomes:
            return self.outcomes[name]
        if self._waiting[name]:
            return "blocked", f"it waits for {', '.join(sorted(self._waiting[name]))}"
        return "stopped", stopped or ""

    def _done(self, item: Item) -> None:
        self.outcomes[item.id] = "checked", ""
        if not item.verified:
            self._last_in_scope |= dict.fromkeys(item.spec.scope, item.id)


def _drive_all(
    project: Project,
    schedule: _Schedule,
    makers: dict[str, Agent],
    checker: str,
    budget: Budget,
    progress: Progress,
) -> None:
    def drive(name: str, above: list[str]) -> tuple[str, str]:
        try:
            with Project(project.here.top, project.environment) as own:
                tell = lambda words: progress(name, words)  # noqa: E731
                Driver(own, name, makers[name], checker, budget, tell, above).drive()
        except Stopped as stopped:
            return "stopped", str(stopped)
        except Refusal as refusal:
            return "parked", str(refusal)
        except BaseException:
            budget.stop.set()
            raise
        return "checked", ""

    running: dict[Future[tuple[str, str]], str] = {}
    with ThreadPoolExecutor(budget.limits.jobs) as pool:
        while True:
            while len(running) < budget.limits.jobs and not budget.exhausted():
                if not (taken := schedule.take()):
                    break
                running[pool.submit(drive, taken[0].id, taken[1])] = taken[0].id
            if not running:
                return
            for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                name, (outcome, why) = running.pop(future), future.result()
                schedule.finish(name, outcome, why)
                progress(name, f"{outcome}: {why}" if why else outcome)
            if budget.out_of_time():
                budget.stop.set()


def _summary(project: Project, schedule: _Schedule, budget: Budget) -> Summary:
    assessor, items = Assessor(project), list[Outcome]()
    with project.log.read() as ledger:
        named = [successor(ledger, name) for name in {*schedule.outcomes, *schedule.open}]
        for item in sorted(named, key=lambda each: each.number):
            state = assessor.standing(ledger, item).state
            outcome, why = schedule.outcome_of(item.id, budget.exhausted())
            if outcome == "checked" and not reaches(state, "checked"):
                outcome, why = "parked", "it changed after it was checked"
            items.append({"id": item.id, "outcome": outcome, "state": state, "why": why})
    states = {each["state"] for each in items}
    unfinished = [each for each in items if each["outcome"] != "checked"]
    if "checked" in states:
        command = "hpp approve"
    elif unfinished:
        stopped = any(each["outcome"] == "stopped" for each in unfinished)
        command = budget.command if stopped else f"hpp status {unfinished[0]['id']}"
    else:
        command = "hpp lane merge --all" if "approved" in states else "hpp status"
    return {"complete": not unfinished, "items": items, "tokens": budget.tokens, "next": command}
