"""A spec: a list of work items in JSON, TOML, YAML or a Markdown checklist."""

from typing import Any

from hpp.errors import Refusal
from hpp.formats import checklist, documents
from hpp.formats.table import Table
from hpp.protocol.work import TIERS, Criterion, Spec, spec_of

MOST_ITEMS = 200_000

# House Party Protocol's specs name gates. They are read and have no effect: no file changes a gate.
_TOP_KEYS = ("work", "done_gate", "schema", "name", "title", "description", "version")
_ITEM_KEYS = ("id", "title", "depends_on", "acceptance", "scope", "tier", "gate")
_ALIASES = {"after": "depends_on", "dependson": "depends_on", "accept": "acceptance"}


def load(path: str) -> list[Spec]:
    text, syntax = documents.read_text(path), documents.syntax_of(path)
    if syntax == "markdown":
        places, rows = checklist.parse(text, path)
    else:
        value = documents.parse(text, syntax, path)
        rows = value if isinstance(value, list) else Table(value, _TOP_KEYS, path).items("work")
        places = [f"work item {number}" for number in range(1, len(rows) + 1)]
    if not rows:
        raise documents.bad_file(path, "it lists no work")
    if len(rows) > MOST_ITEMS:
        raise documents.bad_file(path, f"it has more than the limit of {MOST_ITEMS:,} items")
    specs: dict[str, Spec] = {}
    for place, row in zip(places, rows, strict=True):
        table = Table(row, _ITEM_KEYS, path, place, _ALIASES)
        spec = _spec(table)
        if specs.setdefault(spec.id, spec) is not spec:
            raise table.error("", f"the id {spec.id} is used twice")
    return list(specs.values())


def _spec(table: Table) -> Spec:
    name = table.text("id")
    criteria = [_criterion(table, each) for each in table.items("acceptance")]
    title, scope, needs = table.text("title", name), table.texts("scope"), table.texts("depends_on")
    tier = table.choice("tier", TIERS, "")
    try:
        return spec_of(name, title, criteria, scope, needs, tier)
    except Refusal as refusal:
        raise table.error("", str(refusal)) from refusal


def _criterion(item: Table, value: Any) -> Criterion:
    if not isinstance(value, dict):
        return Criterion(item.as_text(value, "acceptance"))
    table = Table(value, ("id", "text"), item.source, item.place_of("acceptance"))
    return Criterion(table.text("text"), table.text("id", ""))
