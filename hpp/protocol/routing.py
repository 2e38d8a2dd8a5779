"""Choosing an agent: for a task, as a checker, or for a seat. No model has a say."""

import re
from collections.abc import Mapping, Sequence

from hpp.errors import refuse
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import Frozen
from hpp.protocol.work import TIERS

LEVELS = ("low", "medium", "high")

# The sizes of context past which a task needs the second and the third tier.
_CONTEXT_STEPS = (8_000, 16_000)


class Need(Frozen):
    role: str = ""
    capabilities: tuple[str, ...] = ()
    tier: str = ""
    risk: str = "low"
    complexity: str = "low"
    context: int = 0
    other_than: tuple[str, ...] = ()
    # The task's own words. They break ties among agents that may do it, and nothing else.
    wording: str = ""


class Choice(Frozen):
    agent: Agent
    requested_tier: str
    eligible: tuple[str, ...]
    rationale: tuple[str, ...]

    @property
    def fallback(self) -> bool:
        return self.agent.tier != self.requested_tier


def choose(
    agents: Sequence[Agent], families: Mapping[str, str], need: Need, policy: str = "economy"
) -> Choice:
    """The cheapest agent at or above the tier that the need and the policy call for."""
    floor, why = _floor(need, policy)
    objections = [(agent, _objection(agent, families[agent.name], need, floor)) for agent in agents]
    able = [agent for agent, objection in objections if not objection]
    passed_over = [f"{agent.name} {objection}" for agent, objection in objections if objection]
    if not able:
        wanted = f"no declared agent can be the {need.role}" if need.role else "no agent fits"
        message = f"{wanted}: {'; '.join(passed_over) or 'the adopted hpp.toml has none'}"
        raise refuse("no-agent", message, "hpp agent list")
    words = set(re.findall(r"@?\w[\w-]*", need.wording.casefold()))

    def rank(agent: Agent) -> tuple[bool, int, int]:
        suited = len(words.intersection(each.casefold() for each in agent.capabilities))
        return f"@{agent.name.casefold()}" not in words, -suited, TIERS.index(agent.tier)

    best = min(able, key=rank)
    by_wording = rank(best)[:2] != (True, 0)
    reason = (
        "the task's wording points to it" if by_wording else "it is the first of the lowest tier"
    )
    rationale = (why, *passed_over, f"{best.name} ({best.tier}) fits, and {reason}")
    return Choice(best, TIERS[floor], tuple(dict.fromkeys(each.name for each in able)), rationale)


def _floor(need: Need, policy: str) -> tuple[int, str]:
    floors = {
        f"the policy {policy}": TIERS.index(policy),
        f"{need.risk} risk": LEVELS.index(need.risk),
        f"{need.complexity} complexity": LEVELS.index(need.complexity),
        f"a context of {need.context}": sum(need.context > step for step in _CONTEXT_STEPS),
        "the item's tier": TIERS.index(need.tier or TIERS[0]),
    }
    cause = max(floors, key=floors.__getitem__)
    return floors[cause], f"{cause} calls for {TIERS[floors[cause]]} or above"


def _objection(agent: Agent, family: str, need: Need, floor: int) -> str:
    has = {each.casefold() for each in agent.capabilities}
    if need.role and need.role not in agent.roles:
        return f"is no {need.role}"
    if family in need.other_than:
        return f"is of the family {family}"
    if lacking := [each for each in need.capabilities if each.casefold() not in has]:
        return f"lacks {', '.join(lacking)}"
    if need.context > agent.max_context:
        return f"takes a context of at most {agent.max_context}"
    return f"is only {agent.tier}" if TIERS.index(agent.tier) < floor else ""
