"""Scoring a retriever. Each measure is trec_eval's, on the first k results."""

import math
from collections.abc import Iterable, Mapping, Sequence

from hpp import text
from hpp.errors import refuse
from hpp.formats import retrieval_file
from hpp.formats.retrieval_file import Case, Suite
from hpp.instruments import evals, scoring

MEASURES = ("hit", "recall", "precision", "mrr", "ndcg")
_HELP = "hpp retrieval eval --help"


def measure(ranking: Sequence[str], relevant: Mapping[str, float], k: int) -> dict[str, float]:
    """A document that comes again takes up a rank and earns nothing."""
    ranks: dict[str, int] = {}
    for rank, name in enumerate(ranking[:k], 1):
        if name in relevant:
            ranks.setdefault(name, rank)
    ideal = enumerate(sorted(relevant.values(), reverse=True)[:k], 1)
    return {
        "hit": float(bool(ranks)),
        "recall": len(ranks) / len(relevant),
        "precision": len(ranks) / k,
        "mrr": 1 / min(ranks.values()) if ranks else 0.0,
        "ndcg": _gain((rank, relevant[name]) for name, rank in ranks.items()) / _gain(ideal),
    }


def _gain(graded: Iterable[tuple[int, float]]) -> float:
    return math.fsum(grade / math.log2(rank + 1) for rank, grade in graded)


def evaluate(
    suite: Suite, command: Sequence[str], timeout: float, min_recall: float, max_failures: int
) -> scoring.Scored:
    """With no command, the results that the suite holds are scored."""
    if not command and (bare := [case.id for case in suite.cases if case.results is None]):
        message = f"no results are recorded for {text.listed(bare)}: give --retriever-command"
        raise refuse("no-command", message, _HELP)

    def trial(case: Case) -> evals.Outcome:
        ranking = case.results or []
        if command:
            request = {"query": case.query, "k": suite.k}
            ranking = scoring.asked(command, request, timeout, retrieval_file.ranking)
        scores = measure(ranking, case.relevant, suite.k)
        missed = sorted(set(case.relevant).difference(ranking[: suite.k]))
        detail = f"missed {text.listed(missed, 5)}" if missed else ""
        return evals.Outcome("pass" if scores["recall"] >= min_recall else "fail", detail, scores)

    cases = scoring.results((case.id for case in suite.cases), evals.repeat(suite.cases, trial))
    rows = scoring.measured(cases)
    # Rounded, or a mean that is exactly the threshold could come out a hair below it.
    means = {
        name: round(math.fsum(row[name] for row in rows) / len(rows), 12) if rows else None
        for name in MEASURES
    }
    recall = means["recall"] or 0
    low = "low-recall", f"recall at {suite.k} is {recall:g}, below {min_recall:g}"
    shortfalls = [low] if recall < round(min_recall, 12) else []
    return scoring.scored(suite, cases, {"k": suite.k, **means}, shortfalls, max_failures, _HELP)
