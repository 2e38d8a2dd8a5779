"""An advisory decision (`hpp.decision/v1`), and a suite of cases to score a decider on."""

import math
import re
from typing import Any, NamedTuple

from hpp import text
from hpp.formats import documents, fields
from hpp.formats.table import Table, folded

SCHEMA = "hpp.decision/v1"
RECOMMENDATION, ABSTENTION, FAILURE = "recommendation", "abstention", "instrument-failure"
RAISE_ONLY = "raise-only"
USUAL_FLOOR = 0.8

_DIRECTIONS = (RAISE_ONLY, "informational")
_MODEL_METHODS = ("local-model", "external-model")
_METHODS = ("regex", "lexical", "human", "replay", "panel", *_MODEL_METHODS)
_RECORD_KEYS = """
    schema question state_sha256 method authority direction outcome provider raw_response_sha256
    declared usage
"""
_QUESTION_KEYS = ("id", "kind", "options", "ladder", "instructions", "criteria")
_OUTCOME_KEYS = ("status", "value", "confidence", "probabilities", "error")
_SUITE_KEYS = ("question", "cases", "confidence_floor", "schema", "version", "name", "description")
_CASE_KEYS = ("id", "state", "expected", "record")
_ALIAS = r"(?i)(?:^|[-_:@/ ])(?:latest|auto|default)$"


class Question(NamedTuple):
    id: str
    options: tuple[str, ...]
    # The options from the lowest to the highest, if they have an order.
    ladder: tuple[str, ...]


class Advice(NamedTuple):
    status: str
    value: str | None
    confidence: float | None
    error: str


class Record(NamedTuple):
    question: Question
    state_sha256: str
    method: str
    direction: str
    advice: Advice
    declared: str | None


class Case(NamedTuple):
    id: str
    state: Any
    # None where the right answer is to abstain.
    expected: str | None
    record: Record | None


class Suite(NamedTuple):
    question: Question
    # The question as the decider is given it, with its instructions and criteria.
    asked: dict[str, Any]
    confidence_floor: float
    cases: list[Case]


def load(path: str) -> Record:
    return _record(documents.load(path), path)


def load_suite(path: str) -> Suite:
    top = Table(documents.load(path), _SUITE_KEYS, path)
    asked = top.table("question", _QUESTION_KEYS)
    question, values = _question(asked), top.items("cases")
    rows = fields.numbered(values, "case", _CASE_KEYS, path)
    if not (cases := [_case(*each, question) for each in zip(rows, values, strict=True)]):
        raise top.error("cases", "this is missing or empty")
    floor = fields.amount(top, "confidence_floor", 0, 1)
    words = {key: asked.raw(key) for key in _QUESTION_KEYS if fields.given(asked, key)}
    return Suite(question, words, USUAL_FLOOR if floor is None else floor, cases)


def answer(value: object, question: Question, source: str) -> Record | Advice:
    """What a decider printed: a whole record, or only its outcome."""
    if isinstance(value, dict) and "outcome" in map(folded, value):
        return _record(value, source)
    return _advice(Table(value, _OUTCOME_KEYS, source), question)


def _case(row: Table, written: dict[str, Any], question: Question) -> Case:
    if row.raw("state") is None:
        raise row.error("state", "this is missing")
    if "expected" not in map(folded, written):
        raise row.error("expected", "give an option, or null where the decider should abstain")
    record = row.raw("record")
    replay = None if record is None else _record(record, row.source, row.place_of("record"))
    return Case(row.text("id"), row.raw("state"), _option(row, "expected", question), replay)


def _record(value: object, source: str, place: str = "") -> Record:
    top = Table(value, _RECORD_KEYS.split(), source, place)
    top.choice("schema", (SCHEMA,), SCHEMA)
    top.choice("authority", ("advisory",), "advisory")
    fields.sha256(top, "raw_response_sha256", "")
    question = _question(top.table("question", _QUESTION_KEYS))
    method, direction = top.choice("method", _METHODS), top.choice("direction", _DIRECTIONS)
    if direction == RAISE_ONLY and not question.ladder:
        raise top.error("question.ladder", "raise-only advice needs the options in rising order")
    advice = _advice(top.table("outcome", _OUTCOME_KEYS), question)
    provider = top.table("provider", ("id", "model_served"))
    from_model = method in _MODEL_METHODS and advice.status != FAILURE
    model = provider.text("model_served", None if from_model else "")
    if re.search(_ALIAS, model):
        raise provider.error("model_served", f"{model!r} is an alias: name the model that answered")
    state, declared = fields.sha256(top, "state_sha256"), _option(top, "declared", question)
    return Record(question, state, method, direction, advice, declared)


def _question(table: Table) -> Question:
    table.choice("kind", ("choice",), "choice")
    options = table.texts("options")
    if len(options) < 2 or len(set(options)) < len(options):
        raise table.error("options", "give at least two, each once")
    if isinstance(table.raw("ladder"), list):
        ladder = table.texts("ladder")
    else:
        ladder = options if table.flag("ladder") else ()
    if ladder and sorted(ladder) != sorted(options):
        raise table.error("ladder", "list every option once, from the lowest to the highest")
    return Question(table.text("id"), options, ladder)


def _advice(table: Table, question: Question) -> Advice:
    value = _option(table, "value", question)
    statuses = RECOMMENDATION, ABSTENTION, FAILURE
    status = table.choice("status", statuses, RECOMMENDATION if value else None)
    if (status == RECOMMENDATION) != (value is not None):
        raise table.error("value", "a recommendation has a value, and no other outcome has one")
    shares = [
        fields.as_amount(table, share, "probabilities", 0, 1)
        for name, share in table.named("probabilities")
        if _known(table, name, "probabilities", question)
    ]
    # Providers round each share.
    if math.fsum(shares) > 1 + 0.01 * len(shares):
        raise table.error("probabilities", f"they add up to {math.fsum(shares):g}")
    confidence = fields.amount(table, "confidence", 0, 1)
    return Advice(status, value, confidence, str(table.raw("error") or ""))


def _option(table: Table, key: str, question: Question) -> str | None:
    return _known(table, word, key, question) if (word := table.text(key, "")) else None


def _known(table: Table, word: str, key: str, question: Question) -> str:
    options = question.options
    alike = [each for each in options if each.casefold() == word.casefold()]
    if word in options or len(alike) == 1:
        return word if word in options else alike[0]
    hint = text.suggestion(word, options)
    raise table.error(key, f"{word!r:.60} is not one of {text.listed(options)}{hint}")
