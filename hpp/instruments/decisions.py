"""What advice does to a declared decision, and how good a decider's advice is."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hpp import text
from hpp.errors import refuse
from hpp.formats import decision_file
from hpp.formats.decision_file import FAILURE, RAISE_ONLY, Advice, Case, Question, Record, Suite
from hpp.instruments import evals, scoring
from hpp.protocol import canonical
from hpp.secrets import scrub

_HELP = "hpp decide eval --help"


class Thresholds(NamedTuple):
    min_selective_accuracy: float = 0.9
    min_coverage: float = 0
    max_confident_errors: int = 0
    max_failures: int = 0


USUAL_THRESHOLDS = Thresholds()


def effective(record: Record) -> str | None:
    """The declared value, or a higher one that raise-only advice names. Advice alone is none."""
    declared, advised = record.declared, record.advice.value
    if declared is None or advised is None or record.direction != RAISE_ONLY:
        return declared
    return max(declared, advised, key=record.question.ladder.index)


def evaluate(
    suite: Suite, command: Sequence[str], timeout: float, limits: Thresholds
) -> scoring.Scored:
    """With no command, the records that the suite holds are scored."""
    if not command and (bare := [case.id for case in suite.cases if case.record is None]):
        message = f"no record is given for {text.listed(bare)}: give --decider-command"
        raise refuse("no-command", message, _HELP)

    def read(value: object, source: str) -> Record | Advice:
        return decision_file.answer(value, suite.question, source)

    def trial(case: Case) -> evals.Outcome:
        request = {"question": suite.asked, "state": case.state}
        answer = scoring.asked(command, request, timeout, read) if command else case.record
        assert answer
        advice = _about(answer, suite.question, case) if isinstance(answer, Record) else answer
        return _judged(advice, case)

    cases = scoring.results((case.id for case in suite.cases), evals.repeat(suite.cases, trial))
    metrics = _metrics(scoring.measured(cases), suite.confidence_floor)
    shortfalls = _shortfalls(metrics, limits)
    return scoring.scored(suite, cases, metrics, shortfalls, limits.max_failures, _HELP)


def _about(record: Record, question: Question, case: Case) -> Advice:
    """The record's advice, if it answers this question about this state."""
    if (record.question.id, set(record.question.options)) != (question.id, set(question.options)):
        raise evals.InstrumentFailure("the record answers another question")
    compact = json.dumps(case.state, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    spellings = [case.state] if isinstance(case.state, str) else []
    spellings += [compact, canonical.encode(case.state).decode()]
    digests = (canonical.sha256(each.encode(errors="surrogatepass")) for each in spellings)
    if record.state_sha256 not in digests:
        raise evals.InstrumentFailure("the record's state_sha256 is not that of this state")
    return record.advice


def _judged(advice: Advice, case: Case) -> evals.Outcome:
    if advice.status == FAILURE:
        raise evals.InstrumentFailure(scrub(advice.error) or "the decider reported a failure")
    right = advice.value == case.expected
    row = {"value": advice.value, "confidence": advice.confidence, "correct": right}
    said = f"answered {advice.value}" if advice.value else "abstained"
    detail = "" if right else f"{said}, expected {case.expected or 'an abstention'}"
    return evals.Outcome("pass" if right else "fail", detail, row)


def _metrics(rows: list[dict[str, Any]], floor: float) -> dict[str, Any]:
    answered = [row for row in rows if row["value"] is not None]

    def at_least(confidence: float) -> list[dict[str, Any]]:
        return [row for row in answered if (row["confidence"] or 0) >= confidence]

    def shares(kept: list[dict[str, Any]]) -> dict[str, float | None]:
        right = sum(row["correct"] for row in kept)
        return {
            "coverage": len(kept) / len(rows) if rows else None,
            "selective_accuracy": right / len(kept) if kept else None,
        }

    return {
        **shares(answered),
        "abstentions": len(rows) - len(answered),
        "confidence_floor": floor,
        "confident_errors": sum(not row["correct"] for row in at_least(floor)),
        "curve": [{"confidence": step / 10, **shares(at_least(step / 10))} for step in range(11)],
    }


def _shortfalls(metrics: dict[str, Any], limits: Thresholds) -> Iterator[tuple[str, str]]:
    accuracy, coverage = metrics["selective_accuracy"], metrics["coverage"] or 0
    if accuracy is None:
        yield "nothing-decided", "the decider abstained on every case"
    elif accuracy < (least := limits.min_selective_accuracy):
        yield "low-accuracy", f"selective accuracy is {accuracy:g}, below {least:g}"
    if coverage < limits.min_coverage:
        yield "low-coverage", f"coverage is {coverage:g}, below {limits.min_coverage:g}"
    if (errors := metrics["confident_errors"]) > (most := limits.max_confident_errors):
        floor = metrics["confidence_floor"]
        yield (
            "confident-errors",
            f"{errors} wrong with confidence {floor:g} or more, and {most} may",
        )
