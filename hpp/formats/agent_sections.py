"""`[agents.NAME]` and `[run]` in hpp.toml."""

from typing import Any, cast, get_args

from hpp.errors import Refusal
from hpp.formats.table import Table
from hpp.protocol import canonical
from hpp.protocol.agents import Agent, Limits, Permissions, Role, Transport
from hpp.protocol.families import HUMAN, known_family
from hpp.protocol.manifest import HOSTS
from hpp.protocol.work import TIERS, checked_name

_AGENT_KEYS = tuple(name for name in Agent.__struct_fields__ if name != "name")


def read_agents(top: Table) -> Any:
    """A list, because the order of declaration breaks ties."""
    tables = (
        (name, Table(value, _AGENT_KEYS, top.source, f"agents.{name}"))
        for name, value in top.named("agents")
    )
    return canonical.plain([_agent(name, table) for name, table in tables])


def read_run(top: Table) -> Any:
    table, usual = top.table("run", Limits.__struct_fields__), Limits()
    limits = Limits(
        table.whole("jobs", usual.jobs),
        table.choice("policy", TIERS, usual.policy),
        table.whole("rounds", usual.rounds),
        table.number("minutes", usual.minutes),
        table.whole("tokens", usual.tokens),
        table.whole("depth", usual.depth),
        table.texts("folders"),
    )
    return canonical.plain(limits)


def _agent(name: str, table: Table) -> Agent:
    try:
        checked_name(name, "an agent's name")
    except Refusal as refusal:
        raise table.error("", str(refusal)) from refusal
    if name in ("auto", "council"):
        raise table.error("", f"`--agent {name}` has a meaning already: choose another name")
    transport = table.choice("transport", get_args(Transport), "command")
    usual = Agent(name, cast(Transport, transport), "")
    run = table.command("run")
    if not run and transport in ("command", "acp"):
        raise table.error("run", f"the transport {transport} needs a command")
    # A host's family as the model means whichever model that host uses by default.
    model = table.text("model", HOSTS[transport]["family"] if transport in HOSTS else None)
    roles = [table.one_of(each, "roles", get_args(Role)) for each in table.texts("roles")]
    return Agent(
        name,
        usual.transport,
        model,
        run,
        _family(table, model),
        table.choice("tier", TIERS, usual.tier),
        table.texts("capabilities"),
        cast("tuple[Role, ...]", tuple(roles)) or usual.roles,
        table.number("timeout", usual.timeout),
        table.whole("max_context", usual.max_context),
        table.text("mode", ""),
        cast(Permissions, table.choice("permissions", get_args(Permissions), usual.permissions)),
        table.flag("scripted"),
    )


def _family(table: Table, model: str) -> str:
    declared, known = table.text("family", "").casefold(), known_family(model)
    declared = known_family(declared) or declared
    if HUMAN in (declared, known):
        raise table.error("model", "an agent cannot be a human")
    if known and declared not in ("", known):
        raise table.error("family", f"{model} is of the family {known}, not {declared}")
    return "" if known else declared
