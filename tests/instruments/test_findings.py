import hashlib
import json

import pytest

LOW = {"code": "GAP", "severity": "low", "file": "a.py", "line": 3, "claim": "untested"}
HIGH = {**LOW, "line": 4, "severity": "high", "evidence": ["a.py:4"], "fix": "test it"}
SUBJECT = hashlib.sha256(b"the diff").hexdigest()


def report(*findings, **more):
    top = {"schema": "hpp.findings/v1", "lens": "verification-gap", "subject_sha256": SUBJECT}
    return {**top, "inspected": ["a.py"], "findings": list(findings), **more}


@pytest.mark.parametrize(
    ("document", "verdict", "code"),
    [
        (report(), "pass", 0),
        (report(LOW), "warn", 1),
        (report(LOW, HIGH, verdict="pass"), "fail", 1),
        (report(verdict="fail"), "fail", 1),
    ],
)
def test_the_verdict_is_the_worst_that_any_file_implies(desk, document, verdict, code):
    files = desk.save("clean.json", report()), desk.save("f.json", document)
    result = desk.hpp("findings", "check", *files, "--json")
    assert (result.json["verdict"], result.code) == (verdict, code)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (report(inspected=[]), "inspected"),
        (report(findings=None), "write []"),
        (report(subject_sha256="abc"), "64 hexadecimal"),
        (report(LOW, {**LOW, "claim": "again"}), "repeats finding 1"),
        (report({**LOW, "severty": "low"}), "did you mean severity"),
        (report({**LOW, "line": 1.5}), "whole number"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(desk, document, cause):
    assert cause in desk.complaint("findings", "check", desk.save("f.json", document))


def test_the_subject_is_a_file_or_its_digest(desk):
    check = "findings", "check", desk.save("f.json", report()), "--subject"
    desk.ok(*check, desk.save("x.diff", "the diff"))
    desk.ok(*check, SUBJECT.upper())
    assert SUBJECT in desk.complaint(*check, desk.save("x.diff", "another diff"))
    assert "cannot be read" in desk.complaint(*check, "gone.diff")
    assert "empty" in desk.complaint(*check, "")


def test_one_file_serves_check_and_review_until_the_item_changes(shop):
    shop.start().advance("evidenced")
    shop.write("../f.json", json.dumps(report(HIGH, subject_sha256=shop.status()["change"])))
    check = "findings", "check", "../f.json", "--item", "A"
    assert shop.hpp(*check).code == 1
    assert shop.judge("pass", "A", "--findings", "../f.json")["verdict"] == "fail"
    shop.write("shop/a.py", "a = 2\n")
    assert shop.refused(*check) == ["wrong-subject"]
