import argparse
import json
from pathlib import Path

import pytest

from hpp.errors import Refusal
from hpp.evidence.generator import generate
from hpp.formats import mutants_file
from hpp.protocol.mutants import Mutant


def mutated(source):
    content = source.encode()
    return [each.applied_to(content)[0].decode() for each in generate("a.py", content)[0]]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a < b <= c", ["a >= b <= c", "a < b > c"]),
        ("'é<' is  not b", ["'é<' is b"]),
        ("(a  # this or that\r\n or b)", ["(a  # this or that\r\n and b)"]),
        ("\ufeffa += True", ["\ufeffa -= True", "\ufeffa += False"]),
        ("if a: pass", ["if not (a): pass"]),
        ("def f(): return g()", ["def f(): return None"]),
        ("def f(): return[1]", ["def f(): return None"]),
        ("def f(a: L[True]) -> L[1 + 1]: return None", []),
        ("if __name__ == '__main__': run(True)", []),
        ("a = True  # pragma: no mutate", []),
        ("'a < b and True'", []),
    ],
)
def test_what_is_mutated(source, expected):
    assert mutated(source) == expected


def test_every_mutant_of_real_code_applies_at_its_line():
    content = Path(argparse.__file__).read_bytes()
    mutants = generate("argparse.py", content)[0][::25]
    assert len(mutants) > 10
    for mutant in mutants:
        faulty, line = mutant.applied_to(content)
        compile(faulty, "", "exec")
        assert line == mutant.line


@pytest.mark.parametrize(
    "place", [{"occurrence": 3}, {"line": 2, "column": 2}, {"line": 2, "column": 3}]
)
def test_ways_to_name_a_place(place):
    assert Mutant("", "", "x", "y", **place).applied_to(b"x\r\nx x\r\n") == (b"x\r\nx y\r\n", 2)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"file": "../a.py"}, "not a path"),
        ({"file": "/a.py"}, "not a path"),
        ({"find": ""}, "empty"),
        ({"replace": None}, "missing"),
        ({"occurrence": 0}, "from 1 up"),
        ({"column": 1}, "needs a `line`"),
        ({"fnid": "x"}, "did you mean find"),
        ({"id": "1"}, "used twice"),
    ],
)
def test_a_bad_mutants_file_names_the_cause(change, why):
    good = {"file": "a.py", "find": " x", "replace": ""}
    assert mutants_file.parse(json.dumps([good]).encode(), "m") == [Mutant("1", "a.py", " x", "")]
    with pytest.raises(Refusal, match=why):
        mutants_file.parse(json.dumps([good, good | change]).encode(), "m")
