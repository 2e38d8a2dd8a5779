"""A suite for `hpp eval run`, in JSON, TOML or YAML."""

import os
from typing import NamedTuple

from hpp.formats import documents, fields
from hpp.formats.table import Table
from hpp.protocol import canonical

MOST_CASES = 100_000

_TOP_KEYS = ("cases", "name", "version", "schema", "description")
_CASE_KEYS = ("id", "runner", "command", "timeout", "outcomes", "control", "description")
_KEY_OF_RUNNER = {"command": "command", "replay": "outcomes", "hpp-control": "control"}
_PASSED = {"true": True, "pass": True, "1": True, "false": False, "fail": False, "0": False}
_TIMEOUT = 600


class Case(NamedTuple):
    """Of `command`, `outcomes` and `control`, exactly one is not empty."""

    id: str
    runner: str
    timeout: float
    command: tuple[str, ...]
    outcomes: tuple[bool, ...]
    control: str


class Suite(NamedTuple):
    name: str
    # Of the cases as they were read, so how the file was saved does not change it.
    sha256: str
    cases: list[Case]


def load(path: str) -> Suite:
    top = Table(documents.load(path), _TOP_KEYS, path)
    rows = top.items("cases")
    if not rows:
        raise top.error("cases", "this is missing or empty")
    if len(rows) > MOST_CASES:
        raise top.error("cases", f"there are more than the limit of {MOST_CASES:,}")
    cases = [_case(table) for table in fields.numbered(rows, "case", _CASE_KEYS, path)]
    digest = canonical.digest([case._asdict() for case in cases])
    return Suite(top.text("name", os.path.basename(path)), digest, cases)


def _case(table: Table) -> Case:
    name = table.text("id")
    given = [runner for runner, key in _KEY_OF_RUNNER.items() if table.raw(key)]
    runner = table.choice("runner", tuple(_KEY_OF_RUNNER), given[0] if given else None)
    if stray := next((each for each in given if each != runner), None):
        raise table.error(_KEY_OF_RUNNER[stray], f"the runner {runner} does not use this")
    case = Case(
        name,
        runner,
        float(table.number("timeout", _TIMEOUT)),
        table.command("command"),
        tuple(
            _PASSED[table.one_of(str(each).strip(), "outcomes", tuple(_PASSED))]
            for each in table.items("outcomes")
        ),
        table.text("control", name if runner == "hpp-control" else ""),
    )
    if not (case.command or case.outcomes or case.control):
        raise table.error(_KEY_OF_RUNNER[runner], "this is missing or empty")
    return case
