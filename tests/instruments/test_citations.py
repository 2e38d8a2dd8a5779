import pytest

from hpp.instruments import citations


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("It rose 5% [ID:a].", []),
        ("It rose 5%. [ID:a] It is good.", []),
        ("It is good. [ID:a] It rose 5%.", [("UNCITED_CLAIM", 1)]),
        ("It rose 2.5% in the U.S. last\r\nyear [id: a].", []),
        ("It is good [ID:a]\r\n\r\nIt rose 5%", [("UNCITED_CLAIM", 3)]),
        ("- it rose 5%\n- it is good [ID:a]", [("UNCITED_CLAIM", 1)]),
        ("# Part 2\n1. Use sha256, UTF-8 and v1.2, `x = 1`, https://example.com/3.", []),
        ("# Good [ID:a]\nIt rose 5%", [("UNCITED_CLAIM", 2)]),
        ("```\nx = 1 [ID:nope]\n```\nIt has 3.", [("UNCITED_CLAIM", 4)]),
        ("增长5%。很好[ID:a]。", [("UNCITED_CLAIM", 1)]),
        ("Good [ID:c].", [("UNKNOWN_ID", 1)]),
        ("Good [ID: ].", [("EMPTY_MARKER", 1)]),
        ("Good [ID:1-3].", [("RANGE", 1)]),
        ("Good [ID:2020-21].", []),
        ("Good [ID:a, b].", [("RANGE", 1)]),
        ("Good [ID:a]-[ID:b].", [("RANGE", 1)]),
        ("Good [ID:a][ID:b]. Fine [ID:a].", []),
        ("Good [ID:a][ID:b] and fine [ID:a].", [("TOO_MANY", 1)]),
    ],
)
def test_problems_and_their_lines(text, problems):
    found = citations.check(text, ["a", "b", "2020-21"], citations.MARKER, 2)
    assert [(each["code"], each["line"]) for each in found["problems"]] == problems


def test_exit_codes_and_a_marker_of_ones_own(desk):
    desk.save("s.json", [{"id": 1, "text": "Sales rose."}])

    def run(text, *more):
        return desk.hpp(
            "cite", "check", "--text", desk.save("t.md", text), "--context", "s.json", *more
        )

    assert [run(text).code for text in ("Up 5% [ID:1].", "Up 5%.", "Up [ID:2].", "")] == [
        0,
        1,
        2,
        2,
    ]
    assert "t.md:1: UNKNOWN_ID" in run("Up [ID:2].").out
    assert run("Up 5% [1].", "--marker", r"\[(\d+)\]").code == 0
    assert "one group" in run("Up 5% [1].", "--marker", r"\[\d+\]").err
