import json
import os
import signal
import subprocess
import sys

import pytest

from tests.shop import Shop, wait_for

REQUIRED = '[require]\nevidence = ["mutation"]\n'
PRICE = "def free(total):\n    return total > 50\n"
STRONG = "from shop.price import free\nassert free(60) and not free(10)\n"
WEAK = "from shop.price import free\nfree(60)\n"
FLIP = {"id": "flip", "file": "shop/price.py", "find": ">", "replace": "<"}


def started(tmp_path, test=STRONG, *, config=REQUIRED, check="python -m test_it", files=None):
    shop = Shop.create(tmp_path, config=config, check=check, files=files).start()
    shop.write("shop/price.py", PRICE)
    shop.write("test_it.py", test)
    return shop


def mutate(shop, *args):
    result = shop.hpp("evidence", "mutate", *args, "--json")
    return result.code, result.json["verdict"]


def chosen(shop, *mutants):
    path = shop.top.parent / "chosen.json"
    path.write_text(json.dumps({"schema": "hpp.mutants/v1", "mutants": mutants}))
    return "--mutants", path


def test_one_command_reaches_evidenced_only_with_tests_that_notice(tmp_path):
    shop = started(tmp_path, WEAK)
    assert shop.fails("evidence", "run") == ["weak-tests"]
    assert "shop/price.py:2" in shop.status()["why"]
    assert mutate(shop) == (1, "blind-spots")
    shop.write("test_it.py", STRONG)
    assert shop.ok("evidence", "run")["state"] == "evidenced"
    assert [each["type"] for each in shop.events()[-2:]] == ["measured", "evidence_recorded"]
    shop.ok("evidence", "run")
    assert [each["type"] for each in shop.events()[-2:]] == ["effort_begun", "evidence_recorded"]
    shop.write("shop/price.py", PRICE + "# more\n")
    assert "not-measured" in [each["code"] for each in shop.status()["unmet"]]


def test_no_mutant_is_tried_while_the_checks_fail(tmp_path):
    shop = started(tmp_path, "assert False\n")
    assert shop.fails("evidence", "run") == ["check-failed", "not-measured"]
    assert mutate(shop) == (2, "no-control")


def test_only_changed_lines_count_and_a_change_with_none_passes(tmp_path):
    old = "".join(f"def old_{n}(x):\n    return x > {n}\n" for n in range(9))
    shop = Shop.create(tmp_path, config=REQUIRED, files={"shop/old.py": old}).start()
    shop.write("README.md", "More words\n")
    shop.write("tests/test_new.py", "assert 1 < 2\n")
    shop.git("mv", "shop/old.py", "shop/môved.py")
    assert shop.ok("evidence", "run")["state"] == "evidenced"
    assert mutate(shop) == (0, "no-mutants")
    shop.edit("x > 4", "x >= 4", "shop/môved.py")
    result = shop.hpp("evidence", "mutate", "--json").json
    assert [each["id"] for each in result["mutants"]] == ["shop/môved.py:10:13"]
    assert "no check loads shop/môved.py" in result["notes"][0]


def test_chosen_mutants_meet_no_requirement(tmp_path):
    shop = started(tmp_path, WEAK)
    shop.fails("evidence", "run")
    before = shop.log.read_bytes()
    easy = FLIP | {"find": "free", "replace": "gone"}
    assert mutate(shop, "A", *chosen(shop, easy)) == (0, "sensitive")
    assert mutate(shop, "--generate", "shop/price.py") == (1, "blind-spots")
    assert mutate(shop, *chosen(shop)) == (1, "no-mutants")
    assert shop.refused("evidence", "mutate", "--generate", "nowhere.py") == ["bad-file"]
    assert shop.log.read_bytes() == before
    assert shop.state() == "active"


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"replace": "> >"}, "does not compile"),
        ({"find": "absent"}, "not there"),
        ({"find": "total"}, "2 times"),
        ({"replace": ">"}, "changes nothing"),
        ({"file": "absent.py"}, "No such file"),
        ({"file": "outside.py"}, "link out of the repository"),
        ({"file": "lib.sh", "find": "then", "replace": "than"}, "does not build"),
    ],
)
def test_a_mutant_that_does_not_apply_or_compile_is_not_killed(tmp_path, change, why):
    shop = started(tmp_path, check="sh lib.sh", files={"lib.sh": "if true; then true; fi\n"})
    (tmp_path / "outside.py").write_text(PRICE)
    (shop.top / "outside.py").symlink_to("../outside.py")
    result = shop.hpp("evidence", "mutate", *chosen(shop, FLIP | change), "--json")
    assert (result.code, result.json["verdict"]) == (1, "incomplete")
    assert why in result.json["summary"]
    assert (tmp_path / "outside.py").read_text() == PRICE


def test_an_item_cannot_swap_a_declared_mutant_for_an_easy_one(tmp_path):
    config, files = f'{REQUIRED}mutants = "m.json"\n', {"m.json": json.dumps([FLIP])}
    shop = started(tmp_path, WEAK, config=config, files=files)
    shop.write("m.json", json.dumps([FLIP | {"find": "free", "replace": "gone"}]))
    assert shop.fails("evidence", "run") == ["weak-tests"]
    (shop.top / "m.json").unlink()
    assert shop.fails("evidence", "run") == ["not-measured"]
    assert shop.refused("evidence", "mutate") == ["bad-file"]
    shop.write("m.json", files["m.json"])
    shop.write("test_it.py", STRONG)
    assert shop.ok("evidence", "run")["state"] == "evidenced"


@pytest.mark.parametrize("hook", [False, True])
def test_the_copy_is_imported_despite_an_editable_install(tmp_path, hook):
    files = {".gitignore": ".venv\n", "src/lib/__init__.py": ""}
    shop = Shop.create(tmp_path, check=".venv/bin/python test_it.py", files=files).start()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.top / ".venv"], check=True)
    site, source = next(shop.top.glob(".venv/lib/*/site-packages")), str(shop.top / "src")
    (site / "dependency.py").write_text("")
    (site / "finder.py").write_text(
        "import sys, importlib.machinery as m\nclass F:\n  def find_spec(name, *_):\n"
        f"    return m.PathFinder.find_spec(name, [{source!r}])\nsys.meta_path.append(F)\n"
    )
    (site / "lib.pth").write_text("import finder\n" if hook else f"{source}\n")
    shop.write("src/lib/price.py", PRICE)
    shop.write("test_it.py", "import dependency\n" + STRONG.replace("shop.", "lib."))
    assert mutate(shop) == (0, "sensitive")


def test_no_run_touches_the_users_files_or_sees_what_an_earlier_one_left(tmp_path):
    script = (
        "git rev-parse HEAD && test ! -e junk && test -e README.md && test -e build/out || exit 1\n"
        "mkdir junk; rm README.md; cp shop/price.py build/out; cp shop/price.py link\n"
    )
    files = {"t.sh": script, ".gitignore": "build\nlink\n", "build/out": "built"}
    shop = started(tmp_path, check="sh t.sh", files=files)
    (shop.top / "link").symlink_to(shop.top / "build/out")
    result = shop.hpp("evidence", "mutate", *chosen(shop, FLIP, FLIP | {"id": "2"}), "--json")
    assert result.json["counts"] == {"survived": 2}
    assert (shop.read("build/out"), shop.read("shop/price.py")) == ("built", PRICE)
    assert (shop.top / "README.md").exists()


def test_a_linter_kills_no_mutant(tmp_path):
    lint = "[checks.lint]\nrun = \"grep -q 'total > 50' shop/price.py\"\n"
    assert mutate(started(tmp_path, WEAK, config=lint)) == (1, "blind-spots")


@pytest.mark.parametrize(
    ("script", "verdict"),
    [("{lint} && {tests}", "incomplete"), ("{tests} && {lint}", "blind-spots")],
)
def test_nor_does_a_linter_inside_a_check_that_reports_its_tests(tmp_path, script, verdict):
    tests = "echo '<testsuite><testcase name=\"t\"/></testsuite>' > r.xml"
    files = {"all.sh": script.format(lint="grep 'total > 50' shop/price.py", tests=tests)}
    both = '[checks.all]\nrun = "sh all.sh"\njunit = "r.xml"\n'
    assert mutate(started(tmp_path, WEAK, config=both, files=files)) == (1, verdict)


def test_an_endless_loop_is_noticed(tmp_path):
    slow = '[checks.loop]\nrun = "sh loop.sh"\ntimeout = 2\n'
    shop = started(tmp_path, config=slow, files={"loop.sh": "while false; do sleep 9; done\n"})
    endless = {"file": "loop.sh", "find": "false", "replace": "true"}
    assert mutate(shop, *chosen(shop, endless)) == (0, "sensitive")


def test_a_signal_during_the_mutants_kills_none_and_leaves_no_copy(tmp_path):
    flag, temporary = tmp_path / "flag", tmp_path / "tmp"
    temporary.mkdir()
    script = f"grep -q 'total > 50' shop/price.py || {{ touch {flag}; sleep 60; }}\n"
    shop = started(tmp_path, check="sh t.sh", files={"t.sh": script})
    running = shop.spawn("evidence", "run", env={"TMPDIR": str(temporary)})
    wait_for(flag.exists)
    running.send_signal(signal.SIGTERM)
    running.communicate()
    assert [each["code"] for each in shop.status()["unmet"]] == ["not-measured"]
    assert os.listdir(temporary) == []


def test_a_pinned_item_is_measured_on_its_commit(tmp_path):
    shop = started(tmp_path, config="")
    shop.advance("evidenced").commit()
    shop.start("B").write("test_it.py", WEAK)
    assert mutate(shop, "A") == (0, "sensitive")
