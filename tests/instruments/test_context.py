import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpp.errors import Refusal
from hpp.instruments.context import Block, compile_blocks

KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def sources(entries):
    return [each["source"] for each in entries]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(-2, 2), st.text("ab\n", max_size=6))), st.integers(0, 30))
def test_blocks_go_in_whole_and_in_order_within_the_budget(rows, budget):
    blocks = {str(n): Block(str(n), *row) for n, row in enumerate(rows)}
    result = compile_blocks(blocks.values(), budget)
    kept = [blocks[name] for name in sources(result["included"])]
    assert result["text"] == "\n\n".join(each.content for each in kept if each.content)
    assert len(result["text"]) == result["used"] <= budget
    assert kept == sorted(kept, key=lambda each: (-each.priority, int(each.source)))
    assert sorted(sources(result["included"] + result["omitted"])) == sorted(blocks)
    assert all(result["used"] + 2 + each["chars"] > budget for each in result["omitted"])


def test_a_secret_refuses_even_a_block_that_would_not_fit():
    assert compile_blocks([Block("env", 1, "no key")], 0)["omitted"]
    with pytest.raises(Refusal, match=r"'env' holds a secret \(github-token\)") as caught:
        compile_blocks([Block("env", 1, f"use {KEY}")], 0)
    assert KEY not in str(caught.value)


def test_a_file_is_compiled_and_what_was_left_out_is_said(desk):
    rows = [("small", 1, " é "), ("large", 5, "x" * 50), ("first", 9, "rules\x1b[2J")]
    desk.save("c.json", [{"source": s, "priority": p, "content": c} for s, p, c in rows])
    result = desk.ok("context", "compile", "c.json", "--budget", 20)
    assert result["text"] == "rules\x1b[2J\n\n é "
    assert result["included"][1]["sha256"] == hashlib.sha256(" é ".encode()).hexdigest()
    shown = desk.hpp("context", "compile", "c.json", "--budget", 20)
    assert "\x1b" not in shown.out
    assert "large (50)" in shown.err
    drawn = desk.ok("map", "context", "c.json", "--budget", 20)
    assert [node.get("state") for node in drawn["nodes"][1:]] == ["included"] * 2 + ["omitted"]


def test_an_items_context_has_its_spec_findings_failure_and_scrubbed_diff(shop):
    shop.start("A", "--accept", "totals add up")
    shop.write("shop/new file.py", f"BROKEN = 1\nkey = '{KEY}'\n")
    shop.fails("evidence", "run")
    shop.judge("fail", "A", "--note", "off by one")
    result = shop.ok("context", "compile")
    names = ["spec", "state", "finding/1", "check/tests", "summary", "diff/shop/new file.py"]
    assert sources(result["included"]) == names
    assert all(part in result["text"] for part in ("totals add up", "off by one", "+BROKEN"))
    assert KEY not in result["text"]
    assert sources(shop.ok("context", "compile", "--budget", 40)["included"]) == ["spec"]

    shop.write("../answer.md", "It has 1 fault [ID:finding/1].")
    assert shop.ok("cite", "check", "--text", "../answer.md")["cited"] == ["finding/1"]
