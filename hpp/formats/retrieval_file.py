"""A retrieval suite: queries, and the documents that should be found for each."""

from typing import NamedTuple

from hpp.formats import documents, fields
from hpp.formats.table import Table, folded

USUAL_K = 10

_TOP_KEYS = ("cases", "k", "schema", "version", "name", "description")
_CASE_KEYS = ("id", "query", "relevant", "results")


class Case(NamedTuple):
    id: str
    query: str
    # The grade of each relevant document, which is 1 unless the suite says.
    relevant: dict[str, float]
    results: list[str] | None


class Suite(NamedTuple):
    k: int
    cases: list[Case]


def load(path: str) -> Suite:
    top = Table(documents.load(path), _TOP_KEYS, path)
    cases = [_case(row) for row in fields.numbered(top.items("cases"), "case", _CASE_KEYS, path)]
    if not cases:
        raise top.error("cases", "this is missing or empty")
    return Suite(top.whole("k", USUAL_K), cases)


def _case(row: Table) -> Case:
    grades: dict[str, float]
    if isinstance(row.raw("relevant"), dict):
        grades = {
            name.strip(): fields.as_amount(row, grade, "relevant", 0, 1000)
            for name, grade in row.named("relevant")
        }
    else:
        grades = dict.fromkeys(row.texts("relevant"), 1)
    if not (relevant := {name: grade for name, grade in grades.items() if grade}):
        raise row.error("relevant", "name at least one document that should be found")
    results = None if row.raw("results") is None else _ids(row)
    return Case(row.text("id"), row.text("query"), relevant, results)


def ranking(answer: object, source: str) -> list[str]:
    """The ids in a retriever's answer: a list, or a table with the list under `results`."""
    results = _entry(answer, "results")
    table = Table({"results": results}, ("results",), source)
    if not isinstance(results, list):
        raise table.error("", 'expected a list of ids, or {"results": [...]}')
    return _ids(table)


def _ids(table: Table) -> list[str]:
    return [table.as_text(_entry(each, "id"), "results") for each in table.items("results")]


def _entry(value: object, key: str) -> object:
    """A retriever may say more than is asked for, such as scores, text and timings."""
    if not isinstance(value, dict):
        return value
    return next((each for name, each in value.items() if folded(name) == key), value)
