import json
import math
import random
import subprocess
import sys

import pytest

from hpp.instruments.retrieval import measure
from tests.shop import Shop

FOUND = {"id": "found", "query": "cart", "relevant": ["a"], "results": ["x", "a"]}
MISSED = {"id": "missed \x1b<&>", "query": "tax", "relevant": ["b"], "results": ["x"]}


def suite(*cases):
    return {"schema": "hpp.retrieval-suite/v1", "version": 1, "k": 2, "cases": list(cases)}


def test_the_measures_of_a_worked_example():
    ndcg = (1 / math.log2(3) + 1 / math.log2(5)) / (1 + 1 / math.log2(3) + 1 / 2)
    assert measure(["x", "a", "a", "b", "y", "c"], {"a": 1, "b": 1, "c": 1}, 5) == pytest.approx(
        {"hit": 1, "recall": 2 / 3, "precision": 2 / 5, "mrr": 1 / 2, "ndcg": ndcg}
    )
    assert set(measure([], {"a": 1}, 5).values()) == {0}


def test_the_gate_is_mean_recall_at_k(desk):
    run = "retrieval", "eval", desk.save("s.json", suite(FOUND, MISSED))
    assert desk.ok(*run, "--min-recall", 0.5)["metrics"]["mrr"] == 0.25
    assert desk.fails(*run) == ["low-recall"]
    assert desk.fails(*run, "--min-recall", 0.5, "-k", 1) == ["low-recall"]
    assert "\x1b" not in desk.hpp(*run).out


@pytest.mark.parametrize("trouble", ["exit 3", "echo sorry", "echo '{}'"])
def test_a_retriever_that_breaks_is_counted_apart(desk, trouble):
    answer = json.dumps({"results": [{"id": "a", "score": 0.9}], "ms": 3})
    desk.save("r.sh", f"""if grep -q '"cart", "k": 2'; then echo '{answer}'; else {trouble}; fi""")
    run = "retrieval", "eval", desk.save("s.json", suite(FOUND, MISSED)), "--retriever-command"
    assert desk.fails(*run, "sh r.sh") == ["instrument-failures"]
    result = desk.ok(*run, '["sh", "r.sh"]', "--max-failures", 1)
    assert (result["metrics"]["mrr"], result["instrument_failures"]) == (1, 1)


def test_measuring_nothing_never_passes(desk):
    run = "retrieval", "eval", desk.save("s.json", suite(FOUND)), "--retriever-command", "sleep 9"
    lenient = "--timeout", 0.05, "--max-failures", 9, "--min-recall", 0
    assert desk.fails(*run, *lenient) == ["nothing-measured"]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (suite(), "cases: this is missing"),
        (suite(FOUND, FOUND), "used twice"),
        (suite({**FOUND, "relevant": []}), "at least one document"),
        (suite({**FOUND, "results": None}), "--retriever-command"),
    ],
)
def test_a_bad_suite_is_refused(desk, document, cause):
    assert cause in desk.complaint("retrieval", "eval", desk.save("s.json", document))


def test_it_works_as_a_declared_check_whose_cases_are_counted(tmp_path):
    run = f"{sys.executable} -m hpp retrieval eval s.json --min-recall 0.5 --junit out/r.xml"
    config = f'[checks.search]\nrun = "{run}"\njunit = "out/r.xml"\n'
    shop = Shop.create(tmp_path, config=config, files={".gitignore": "out\n"})
    shop.start()

    def counts():
        checks = shop.ok("evidence", "show")["checks"]
        return next(each["tests"] for each in checks if each["name"] == "search")

    shop.write("s.json", json.dumps(suite(FOUND, MISSED)))
    assert shop.ok("evidence", "run")["state"] == "evidenced"
    assert counts() == {"passed": 1, "failed": 0, "skipped": 1}
    shop.write("s.json", json.dumps(suite(FOUND, MISSED, {**MISSED, "id": "too"})))
    assert shop.fails("evidence", "run") == ["check-failed"]
    assert counts() == {"passed": 1, "failed": 2, "skipped": 0}


ORACLE = """
import json, sys, pytrec_eval
suite = json.load(sys.stdin)
k, cases = suite["k"], suite["cases"]
names = {"hit": f"success_{k}", "recall": f"recall_{k}", "precision": f"P_{k}",
         "ndcg": f"ndcg_cut_{k}", "mrr": "recip_rank"}
judge = pytrec_eval.RelevanceEvaluator({c["id"]: c["relevant"] for c in cases}, set(names.values()))
def scores(depth):
    return judge.evaluate(
        {c["id"]: {d: -float(n) for n, d in enumerate(c["results"][:depth])} for c in cases})
# trec_eval cuts every measure at k by itself, except the reciprocal rank.
whole, cut = scores(None), scores(k)
json.dump({q: {ours: (cut if ours == "mrr" else whole)[q][theirs] for ours, theirs in names.items()}
           for q in whole}, sys.stdout)
"""


@pytest.mark.slow
def test_the_measures_agree_with_trec_eval(desk, outer_environment):
    subprocess.run([sys.executable, "-m", "venv", desk.top / "env"], check=True)
    python = desk.top / "env/bin/python"
    install = [python, "-m", "pip", "install", "--quiet", "pytrec_eval-terrier"]
    subprocess.run(install, env=outer_environment, check=True)
    chance, documents = random.Random(1), [f"d{number}" for number in range(30)]
    for k in (1, 2, 3, 5, 10, 50):
        cases = [
            {
                "id": f"q{number}",
                "query": "q",
                "relevant": {
                    name: chance.randint(1, 4 if number % 2 else 1)
                    for name in chance.sample(documents, chance.randint(1, 12))
                },
                "results": chance.sample(documents, chance.randint(1, 30)),
            }
            for number in range(500)
        ]
        written = json.dumps({"k": k, "cases": cases})
        ours = desk.ok("retrieval", "eval", desk.save("s.json", written), "--min-recall", 0)
        theirs = json.loads(subprocess.check_output([python, "-c", ORACLE], input=written.encode()))
        assert len(ours["cases"]) == len(theirs) == 500
        for case in ours["cases"]:
            assert case["measured"] == pytest.approx(theirs[case["id"]], abs=1e-9)
        for name in theirs["q0"]:
            mean = sum(row[name] for row in theirs.values()) / 500
            assert ours["metrics"][name] == pytest.approx(mean, abs=1e-9)
