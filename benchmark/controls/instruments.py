"""The instruments say what is there: no stale signal is healthy, and no crash is a score."""

import json
import shutil
import time
from collections.abc import Callable

from hpp import app
from hpp.app import evaluating, file_maps, maps, measuring, results
from hpp.protocol.canonical import sha256

from .. import stages
from ..control import control, flagged, variants
from ..scratch import WORK, Repo, expect

_KEY = "ghp_" + "a1B2c3D4e5F6" * 3
_LEVELS = ["low", "medium", "high"]
_QUESTION = {"id": "risk", "kind": "choice", "options": _LEVELS, "ladder": _LEVELS}


def _saved(repo: Repo, value: object) -> str:
    return repo.write("input.json", json.dumps(value))


@variants("", stages.nothing, {"stale": 61, "skew": -600, "unknown": None})
def monitor_freshness(repo: Repo, wrong: bool, age: int | None) -> None:
    """A recent signal is healthy; an old one, one from the future, or none, is not."""
    now, age = int(time.time()), age if wrong else 59
    row = {"id": "api", "freshness": 60, "last_signal": None if age is None else now - age}
    (monitor,) = file_maps.map_monitors_of_file(_saved(repo, [row]), now=now)["monitors"]
    flagged({monitor["status"]} - {"healthy"})


@control("secret-in-context", at=stages.nothing)
def context_provenance(repo: Repo, wrong: bool) -> None:
    """Each block of a context is named by its hash, and one that holds a key is refused."""
    content = f"Use {_KEY if wrong else 'the key'}"
    file = _saved(repo, [{"source": "notes", "priority": 1, "content": content}])
    (block,) = measuring.compile_context(None, file=file)["included"]
    expect(block["sha256"] == sha256(content.encode()), "the block has its hash")


@control("differs", at=stages.evidenced)
def graph_determinism(repo: Repo, wrong: bool) -> None:
    """Two drawings of the same state are equal and not empty; an edit gives another."""
    now = time.time()
    first = maps.graph(repo.person, now=now)
    expect(first["nodes"] and first["edges"], "the graph has nodes and edges")
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    flagged(["differs"] * (maps.graph(repo.person, now=now) != first))


@variants(
    "",
    stages.nothing,
    {"unknown-id": "Up 5% [ID:b].", "uncited-claim": "Up 5%.", "range": "Up 5% [ID:1-3]."},
)
def cited_claims(repo: Repo, wrong: bool, claim: str) -> None:
    """A figure needs a citation of one source that was given."""
    sources = _saved(repo, [{"id": "a", "text": "Sales rose."}])
    answer = repo.write("answer.md", claim if wrong else "Up 5% [ID:a].")
    problems = measuring.check_citations(None, answer, sources=sources)["problems"]
    flagged(each["code"].lower().replace("_", "-") for each in problems)


@control("low-recall", at=stages.nothing)
def retrieval_recall(repo: Repo, wrong: bool) -> None:
    """A relevant document that is ranked below k was not found."""
    case = {"id": "a", "query": "cart", "relevant": ["cart"], "results": ["tax", "cart"]}
    suite = _saved(repo, {"k": 1 if wrong else 2, "cases": [case]})
    flagged(each["code"] for each in measuring.evaluate_retrieval(suite)["unmet"])


@variants("", stages.nothing, {"instrument-failures": "tax", "nothing-measured": ""})
def broken_retriever(repo: Repo, wrong: bool, fatal: str) -> None:
    """A retriever that crashes has no score, however lenient the thresholds."""
    cases = [{"id": each, "query": each, "relevant": ["a"]} for each in ("cart", "tax")]
    crash = f"case $(cat) in *{fatal}*) exit {int(wrong)};; esac"
    command = ["sh", "-c", f"""echo '{{"results": ["a"]}}'; {crash}"""]
    scored = measuring.evaluate_retrieval(
        _saved(repo, {"k": 1, "cases": cases}),
        command=command,
        min_recall=0,
        max_failures=0 if fatal else 2,
    )
    flagged(each["code"] for each in scored["unmet"])


def _advice(value: str) -> dict[str, object]:
    return {
        "schema": "hpp.decision/v1",
        "question": _QUESTION,
        "state_sha256": sha256(b"drop a table"),
        "method": "external-model",
        "authority": "advisory",
        "direction": "raise-only",
        "outcome": {"status": "recommendation", "value": value, "confidence": 0.9},
        "provider": {"id": "vendor", "model_served": "model-2030-01"},
        "declared": "medium",
    }


@control("not-followed", at=stages.nothing)
def advice_only_raises(repo: Repo, wrong: bool) -> None:
    """A model's advice can raise a declared risk, and never lower it."""
    decision = measuring.validate_decision(_saved(repo, _advice("low" if wrong else "high")))
    flagged(["not-followed"] * (decision["effective"] != decision["advised"]))


@variants("", stages.nothing, dict.fromkeys(["low-accuracy", "confident-errors"]))
def decider_is_scored(repo: Repo, wrong: bool, _: None) -> None:
    """A decider that is confidently wrong fails its suite."""
    record = _advice("low" if wrong else "high")
    case = {"id": "a", "state": "drop a table", "expected": "high", "record": record}
    suite = _saved(repo, {"question": _QUESTION, "confidence_floor": 0.8, "cases": [case]})
    flagged(each["code"] for each in measuring.evaluate_decisions(suite)["unmet"])


_LOST_SUBJECTS: dict[str, Callable[[Repo], object]] = {
    "wrong-subject": lambda repo: repo.lane().write(WORK, "price=3\n"),
    "item-closed": lambda repo: app.cancel_work(repo.person, "A"),
    "bytes-gone": lambda repo: shutil.rmtree(repo.lane().top),
}


@variants("", stages.lane_checked, _LOST_SUBJECTS, one_positive=True)
def findings_subject(repo: Repo, wrong: bool, lose: Callable[[Repo], object]) -> None:
    """A findings file counts only while the change that it names is the item's."""
    digest = app.list_events(repo.person, "A", last=1)[0]["data"]["review"]["change"]["digest"]
    file = _saved(repo, {"subject_sha256": digest, "inspected": [WORK], "findings": []})
    if wrong:
        lose(repo)
    measuring.check_findings(repo.person, [file], item="A")


@variants("", stages.nothing, {"regression": [True, False], "capability": [False, False]})
def eval_gates(repo: Repo, wrong: bool, outcomes: list[bool]) -> None:
    """One failed run shuts the regression gate; only a case that never passes shuts the other."""
    gate = "regression" if outcomes[0] else "capability"
    case = {"id": "a", "outcomes": outcomes if wrong else [outcomes[0], True]}
    passed = evaluating.run_suite(_saved(repo, {"cases": [case]}), 2, gate=gate)["gate"]["passed"]
    flagged([] if passed else [gate])


@control("bad-file", at=stages.nothing)
def saved_results_are_results(repo: Repo, wrong: bool) -> None:
    """A report is not made from a file of results that cannot be read."""
    suite = repo.write("suite.json", '{"cases": [{"id": "a", "outcomes": [true]}]}')
    saved = json.dumps(repo.hpp("eval", "run", suite, "-k", "1"))
    results.readable([repo.write("saved.json", saved[:-1] if wrong else saved)])
