import json
import os

import pytest

from tests.shop import Shop

REQUIRED = '[require]\nevidence = ["coverage"]\n'
TESTS = '''
import pytest

class TestCart:
    @pytest.mark.parametrize("n", ["a.b", "c::d"])
    def test_adds(self, n):
        """[spec: A/1]"""

# [spec: A/2]
@pytest.mark.skip
def test_empties():
    pass
'''


def report(*cases):
    rows = (f'<testcase classname="{c}" name="{n}">{body}</testcase>' for c, n, body in cases)
    return f"<testsuite>{''.join(rows)}</testsuite>"


def reporting(tmp_path, *spec, config=REQUIRED):
    """A project whose test runner is `cp`."""
    config += '[checks.unit]\nrun = "cp cases.xml out.xml"\njunit = "out.xml"\n'
    shop = Shop.create(tmp_path, config=config, files={".gitignore": "out.xml\n"})
    return shop.start("A", *spec)


def test_a_skipped_test_covers_nothing(tmp_path):
    check = "python -m pytest -q -p no:cacheprovider --disable-plugin-autoload"
    shop = Shop.create(tmp_path, config=REQUIRED, check=check)
    shop.start("A", "--accept", "adds", "--accept", "empties").write("tests/test_cart.py", TESTS)
    assert shop.refused("work", "coverage") == ["no-evidence"]
    assert shop.fails("evidence", "run") == ["weak-tests"]
    result = shop.hpp("work", "coverage", "--item", "A", "--json")
    assert (result.code, result.json["executed"]) == (1, ["A/1"])
    assert result.json["cited_not_run"] == ["A/2"]
    shop.edit("@pytest.mark.skip\n", "", "tests/test_cart.py")
    assert shop.ok("evidence", "run")["state"] == "evidenced"
    assert shop.events()[-1]["type"] == "evidence_recorded"
    shop.ok("work", "edit", "A", "--accept", "adds", "--accept", "empties", "--accept", "more")
    assert shop.status()["next"] == "hpp work coverage --item A"
    assert shop.hpp("work", "coverage", "--json").json["orphans"] == ["A/3"]


@pytest.mark.parametrize(
    ("name", "held"),
    [
        ("adds [spec: A/1]", True),
        ("TestCart/adds_[spec:_A/1]", True),
        ("adds [Spec:B/7, A/1]", True),
        ("adds [spec: AA/1]", False),
        ("adds [spec: A/1, 2]", False),
        ("adds", False),
    ],
)
def test_any_runner_can_cite_in_a_name(tmp_path, name, held):
    shop = reporting(tmp_path, "--accept", "adds")
    shop.write("cases.xml", report(("cart", name, "")))
    assert shop.hpp("evidence", "run", "--json").json["passed"] is held


def test_a_namesake_in_another_folder_does_not_stand_in(tmp_path):
    shop = reporting(tmp_path, "--accept", "adds")
    shop.write("cases.xml", report(("tests.test_cart", "test_adds", "")))
    shop.write("api/tests/test_cart.py", "def test_adds():\n    pass  # [spec: A/1]\n")
    shop.ok("evidence", "run")
    shop.write("tests/test_cart.py", "def test_adds():\n    '''Text, [spec: B/1].'''\n")
    assert shop.fails("evidence", "run") == ["weak-tests"]


def test_an_item_with_no_criterion_does_not_pass_by_default(tmp_path):
    shop = reporting(tmp_path)
    shop.write("cases.xml", report(("cart", "adds", "")))
    assert shop.fails("evidence", "run") == ["weak-tests"]


def test_a_check_with_no_report_is_named_as_the_cause(tmp_path):
    shop = Shop.create(tmp_path, config=REQUIRED).start("A", "--accept", "adds")
    shop.write("test_cart.py", TESTS)
    assert "set `junit`" in shop.hpp("evidence", "run", "--json").json["why"]


def test_a_spec_file_against_sources_and_reports(shop):
    criteria = [{"id": "adds", "text": "It adds"}, "It empties"]
    shop.write("spec.json", json.dumps({"work": [{"id": "A", "acceptance": criteria}]}))
    shop.write("tests/test_cart.py", TESTS.replace("A/1", "A/adds"))
    asked = ("work", "coverage", "spec.json", "--tests", "tests")
    assert shop.ok(*asked)["covered"] == ["A/adds", "A/2"]

    def with_report(second):
        adds = ("tests.test_cart.TestCart", "test_adds[1]", "")
        shop.write("r.xml", report(adds, ("tests.test_cart", "test_empties", second)))
        return shop.hpp(*asked, "--junit", "r.xml", "--json")

    assert with_report("").code == 0
    failed = with_report("<failure/>")
    assert (failed.code, failed.json["failed"]) == (1, ["A/2"])
    os.utime(shop.top / "tests/test_cart.py", (2**32, 2**32))
    stale = with_report("")
    assert (stale.code, stale.json["stale_sources"]) == (1, ["tests/test_cart.py"])
    assert shop.refused(*asked, "--junit", "spec.json") == ["bad-file"]
    assert shop.refused(*asked, "absent") == ["bad-file"]
    assert shop.refused("work", "coverage", "A") == ["usage"]
