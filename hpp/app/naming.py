"""The names that a shell can complete."""

from hpp.app.project import Project
from hpp.protocol.agents import agents_in
from hpp.protocol.ledger import config_in
from hpp.protocol.records import Item, Lane


def names_starting(project: Project, kind: str, prefix: str = "") -> list[str]:
    """Of an `item`, a `lane` or an `agent`. Only the first few hundred, however many there are."""
    with project.log.read() as ledger:
        if kind == "agent":
            names = [agent.name for agent in agents_in(config_in(ledger))]
        else:
            names = ledger.keys_near(Item if kind == "item" else Lane, prefix)
    return sorted(name for name in names if name.startswith(prefix))
