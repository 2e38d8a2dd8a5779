"""Saying which agent a task would go to, and why. Nothing is started or recorded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hpp.errors import refuse
from hpp.formats import route_files
from hpp.protocol.families import known_family
from hpp.protocol.frozen import evolve
from hpp.protocol.routing import LEVELS, Choice, Need, choose
from hpp.protocol.work import TIERS

if TYPE_CHECKING:
    from hpp.app.project import Project


def route(
    project: "Project | None",
    task: str = "",
    *,
    role: str = "",
    capabilities: Sequence[str] = (),
    risk: str = "low",
    complexity: str = "low",
    context: int = 0,
    other_than: Sequence[str] = (),
    policy: str | None = None,
    request: str = "",
    advice: str = "",
    providers: str = "",
) -> dict[str, Any]:
    """`request`, `advice` and `providers` are files. With providers, no project is needed.

    Where two sources give a risk, a complexity or a context, the higher one counts.
    """
    if risk not in LEVELS or complexity not in LEVELS or policy not in (None, *TIERS):
        message = f"a level is one of {', '.join(LEVELS)}, and a policy one of {', '.join(TIERS)}"
        raise refuse("usage", message, "hpp route --help")
    stage, asked = route_files.load_request(request) if request else ("", Need())
    advised = route_files.load_advised_risk(advice) if advice else LEVELS[0]
    need = Need(
        role,
        (*capabilities, *asked.capabilities),
        risk=max(risk, asked.risk, advised, key=LEVELS.index),
        complexity=max(complexity, asked.complexity, key=LEVELS.index),
        context=max(context, asked.context),
        other_than=tuple(map(_family, other_than)),
        wording=task,
    )
    if providers:
        offered = route_files.load_providers(providers)
        need = evolve(need, capabilities=(*need.capabilities, *filter(None, [stage])))
        families = {each.name: _family(each.model) for each in offered}
        return _shown(choose(offered, families, need, policy or TIERS[0]), need)
    from hpp.app import roster, rules

    assert project
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
    need = evolve(need, wording=f"{task} {stage}")
    choice = roster.pick(config, need, policy)
    family = choice.agent.family_in(config)
    return {**_shown(choice, need), "model": choice.agent.model, "family": family}


def _family(name: str) -> str:
    return known_family(name) or name.casefold()


def _shown(choice: Choice, need: Need) -> dict[str, Any]:
    return {
        "agent": choice.agent.name,
        "risk": need.risk,
        "requested_tier": choice.requested_tier,
        "selection": {"provider": choice.agent.name, "tier": choice.agent.tier},
        "fallback": choice.fallback,
        "eligible_providers": list(choice.eligible),
        "rationale": list(dict.fromkeys(choice.rationale)),
    }
