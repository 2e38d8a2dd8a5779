"""What `hpp route` reads: a request, a list of providers, and advice on the risk."""

from hpp.formats import decision_file, documents, fields
from hpp.formats.table import Table
from hpp.protocol.agents import Agent
from hpp.protocol.routing import LEVELS, Need
from hpp.protocol.work import TIERS


def load_request(path: str) -> tuple[str, Need]:
    """The stage, and all else that is asked for."""
    known = ("stage", "risk", "complexity", "context", "capabilities")
    table = Table(documents.load(path), known, path)
    return table.text("stage", ""), Need(
        capabilities=table.texts("capabilities"),
        risk=table.choice("risk", LEVELS),
        complexity=table.choice("complexity", LEVELS, "low"),
        context=int(fields.amount(table, "context") or 0),
    )


def load_providers(path: str) -> list[Agent]:
    """One agent for each tier of each provider. Its stages are its capabilities."""
    found = []
    for row in fields.rows(path, "providers", ("id", "tiers", "stages", "max_context", "family")):
        if not (tiers := row.texts("tiers")):
            raise row.error("tiers", "this is missing or empty")
        most = fields.amount(row, "max_context")
        found += [
            Agent(
                row.text("id"),
                "manual",
                row.text("family", row.text("id")),
                tier=row.one_of(tier, "tiers", TIERS),
                capabilities=row.texts("stages"),
                max_context=10**9 if most is None else int(most),
            )
            for tier in tiers
        ]
    return found


def load_advised_risk(path: str) -> str:
    """From a council's result or an advisory decision. A council that stays split means high."""
    value = documents.load(path)
    if isinstance(value, dict) and "seal" in value:
        advised = "high" if value.get("escalate") else str(value.get("choice")).casefold()
    else:
        advised = (decision_file.load(path).advice.value or LEVELS[0]).casefold()
    if advised not in LEVELS:
        raise documents.bad_file(path, f"it advises {advised!r}, not one of {', '.join(LEVELS)}")
    return advised
