"""Who sits in each seat of a run. The agents are settled before any of them is asked."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

from hpp import text
from hpp.agents import identity, transports
from hpp.agents.launch import PROGRAMS
from hpp.app import roster
from hpp.app.project import Project
from hpp.errors import Unmet, refuse, require
from hpp.formats import documents
from hpp.protocol import canonical
from hpp.protocol.agents import Agent, agents_in
from hpp.protocol.config import Config
from hpp.protocol.flows import Seated
from hpp.protocol.frozen import evolve
from hpp.protocol.manifest import HOSTS
from hpp.protocol.routing import Need
from hpp.protocol.steps import PANEL, Flow, Panel, Seat
from hpp.secrets import scrub

BY_HAND = "manual"
MOST_SEATS = 50

_AGENTS = "hpp agent list"


def panel_of(flow: Flow, name: str, roles: Sequence[str]) -> Panel:
    """The roles that were asked for, else the preset of that name, else the flow's own."""
    if not any(PANEL in step.seats for step in flow.steps):
        if name or roles:
            raise refuse("usage", f"{flow.name} has no panel", "hpp flow list")
        return Panel(())
    if roles:
        return Panel(tuple(roles))
    wanted = name or flow.panel
    if found := flow.panels.get(wanted) or flow.panels.get(wanted.casefold().replace("_", "-")):
        return found
    hint = text.suggestion(wanted, list(flow.panels))
    raise refuse("unknown-panel", f"there is no panel {wanted!r}{hint}", "hpp deliberate panels")


def panel_seats(flow: Flow, panel: Panel, inputs: Mapping[str, Any], size: int) -> list[Seat]:
    """`size` repeats the roles until there are that many seats."""
    briefs = [_role(flow, role) for role in panel.roles]
    if panel.per_option:
        if len(options := inputs.get("options") or ()) < 2:
            message = "this panel has a seat for each option: give two or more with --option"
            raise refuse("missing-input", message, "hpp deliberate run --help")
        role, brief = _role(flow, panel.per_option)
        briefs[:0] = [(role, f"{brief}\nYour option: {option}") for option in options]
    if (size or len(briefs)) > MOST_SEATS:
        raise refuse("usage", f"a panel has at most {MOST_SEATS} seats", "hpp deliberate panels")
    seats, taken = [], Counter(seat.name for seat in flow.seats)
    for role, brief in islice(cycle(briefs), size or len(briefs)):
        taken[role] += 1
        name = role if taken[role] == 1 else f"{role}-{taken[role]}"
        seats.append(Seat(name, role=role, brief=brief, on_panel=True))
    return seats


def _role(flow: Flow, role: str) -> tuple[str, str]:
    """One of the flow's roles, or a file that describes another."""
    if role.casefold() in flow.roles:
        return role.casefold(), flow.roles[role.casefold()]
    if os.path.isfile(role):
        stem = os.path.splitext(os.path.basename(role))[0]
        return re.sub(r"\W+", "-", stem)[:40], scrub(documents.read_text(role).strip())
    message = f"{role!r} is no role and no file{text.suggestion(role, list(flow.roles))}"
    raise refuse("unknown-role", message, "hpp deliberate panels")


class Seating:
    """`agents` has the agent of each seat that has one. None is of a family in `other_than`."""

    def __init__(
        self, project: Project, config: Config, flow: Flow, other_than: Sequence[str] = ()
    ) -> None:
        self._project, self._config, self._flow = project, config, flow
        self._other_than = tuple(other_than)
        self._declared = agents_in(config)
        self._seated: dict[str, Seated] = {}
        self.agents: dict[str, Agent] = {}

    def fill(
        self, seats: Sequence[Seat], wishes: Mapping[str, str], earlier: Sequence[Seated] = ()
    ) -> tuple[Seated, ...]:
        """Seats with a name in them come first, so that open ones can go round their families."""
        names = [seat.name for seat in seats]
        for name in wishes.keys() - names:
            message = f"there is no seat {name!r}. The seats: {text.listed(names) or 'none'}"
            raise refuse("unknown-seat", message, "hpp flow run --help")
        before, pool = {each.seat.name: each for each in earlier}, self._pool()
        for seat in (each for each in seats if self._flow.steps_of(each)):
            old = before.get(seat.name)
            by_hand = seat.manual or (old and old.manual and not old.agent)
            if wish := wishes.get(seat.name) or seat.agent:
                self._seat(seat, None if wish == BY_HAND else self._named(seat, wish))
            elif by_hand or seat.provider:
                self._seat(seat, None if by_hand else self._provided(seat))
            elif kept := next((each for each in pool if old and each.name == old.agent), None):
                self._seat(seat, kept)
        for preferred in (True, False):
            for seat in seats:
                if seat.name not in self._seated and self._flow.steps_of(seat):
                    self._choose(seat, pool, preferred)
        require(self._unmet())
        return tuple(self._seated[name] for name in names if name in self._seated)

    def _pool(self) -> list[Agent]:
        """A project that declares no agent has the CLIs on PATH."""
        found = {} if self._declared else roster.proposed_agents(self._project.environment)
        return self._declared or [
            canonical.structure({"name": name, **row}, Agent) for name, row in found.items()
        ]

    def _named(self, seat: Seat, name: str) -> Agent:
        host = next((host for host, program in PROGRAMS.items() if name in (host, program)), "")
        if host and all(agent.name != name for agent in self._declared):
            return self._provided(evolve(seat, provider=host))
        return roster.usable(self._config, name)

    def _provided(self, seat: Seat) -> Agent:
        hosted = (each for each in self._declared if each.transport == seat.provider)
        usual = {"name": PROGRAMS[seat.provider], "model": HOSTS[seat.provider]["family"]}
        return next(
            (each for each in hosted if self._may(each, seat)), None
        ) or canonical.structure({**usual, "transport": seat.provider}, Agent)

    def _may(self, agent: Agent, seat: Seat) -> bool:
        """Whoever may check may also advise."""
        roles = {*agent.roles, *(["adviser"] if "checker" in agent.roles else [])}
        return all(step.role in roles for step in self._flow.steps_of(seat))

    def _seat(self, seat: Seat, agent: Agent | None) -> None:
        if not agent:
            self._seated[seat.name] = Seated(seat, manual=True)
            return
        if not self._may(agent, seat):
            message = f"{agent.name} is only {', '.join(agent.roles)}: not for the seat {seat.name}"
            raise refuse("wrong-role", message, _AGENTS)
        agent = self.agents[seat.name] = evolve(agent, model=seat.model or agent.model)
        family, manual = agent.family_in(self._config), agent.transport == BY_HAND
        self._seated[seat.name] = Seated(seat, agent.name, agent.model, family, manual)

    def _rivals(self, seat: Seat) -> list[Seated]:
        """The filled seats whose family a gate keeps this one from sharing."""
        by_id = self._flow.by_id
        groups = ([by_id[name] for name in gate.distinct] for gate in self._flow.gates)
        steps = [step for group in groups if any(s.asks(seat) for s in group) for step in group]
        others = (each for each in self._seated.values() if each.family and each.seat != seat)
        return [each for each in others if any(step.asks(each.seat) for step in steps)]

    def _choose(self, seat: Seat, pool: list[Agent], preferred: bool) -> None:
        barred = {*self._other_than, *(each.family for each in self._rivals(seat))}
        able = [
            agent
            for agent in pool
            if self._may(agent, seat) and agent.family_in(self._config) not in barred
            if not preferred or agent.family_in(self._config) == seat.prefer
        ]
        if not able and not preferred:
            unlike = f" of a family other than {', '.join(sorted(barred))}" if barred else ""
            self._seated[seat.name] = Seated(seat, why_empty=f"none is declared{unlike}")
        elif able:
            ranks = [self._rank(agent) for agent in able]
            best = [agent for agent, rank in zip(able, ranks, strict=True) if rank == min(ranks)]
            if self._declared:
                best = [roster.pick(self._config, Need(), "economy", best).agent]
            self._seat(seat, best[0])

    def _rank(self, agent: Agent) -> tuple[bool, bool, int, int]:
        """One that can be started, of the family that has the fewest seats so far."""
        seated, family = self._seated.values(), agent.family_in(self._config)
        there = identity.path_of(agent, self._project.here.top, self._project.environment)
        return (
            not there or bool(transports.lacking(agent)),
            agent.scripted,
            sum(each.family == family for each in seated),
            sum(each.agent == agent.name for each in seated),
        )

    def _unmet(self) -> Iterator[Unmet]:
        for one in (each for each in self._seated.values() if each.family):
            for other in self._rivals(one.seat):
                if other.family == one.family and one.seat.name < other.seat.name:
                    both = f"{one.seat.name} ({one.model}) and {other.seat.name} ({other.model})"
                    message = f"the seats {both} are both of the family {one.family}"
                    yield Unmet("same-family", message, _AGENTS)
        for step in (each for each in self._flow.steps if each.families):
            seated = [each for each in self._seated.values() if step.asks(each.seat)]
            families = {each.family for each in seated if each.family}
            by_hand = sum(each.manual and not each.family for each in seated)
            if len(families) + by_hand < step.families:
                unlike = " besides the makers'" if self._other_than else ""
                message = (
                    f"{step.id} needs agents of {step.families} model families{unlike}, and has"
                    f" {', '.join(sorted(families)) or 'none'}"
                )
                yield Unmet("too-few-families", message, _AGENTS)
