import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpp.errors import Refusal
from hpp.install import json_text, slots
from hpp.install.slots import Piece, Slot

GROUP = {"hooks": [{"type": "command", "command": "hpp hook codex"}]}
PIECES = [
    Piece(Slot("f", "hook", "hooks/Stop"), json.dumps(GROUP)),
    Piece(Slot("f", "hook", "hooks/PreToolUse"), json.dumps(GROUP)),
    Piece(Slot("f", "setting", "mcpServers/hpp"), '{"command": "hpp"}'),
    Piece(Slot("f", "setting", "statusLine"), '{"type": "command"}'),
]

words = st.text('a"\\/*,:{}[] é\u2028', max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
events = st.dictionaries(st.sampled_from(["Stop", "Other"]), st.lists(values, max_size=2))
settings = st.fixed_dictionaries(
    {}, optional={"hooks": events, "x": values, "mcpServers": st.dictionaries(words, values)}
)


def there_and_back(text, pieces, order):
    undo, wired = {}, text
    for piece in pieces:
        wired = slots.put(wired, piece, undo)
    rest = wired
    for piece in order:
        assert slots.digest(piece.slot, slots.read(rest, piece.slot)) == slots.digest(*piece[:2])
        rest = slots.cut(rest, piece.slot, undo)
    assert (rest, undo) == (text, {})
    return wired


@given(
    settings,
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff", "// mine\n"]),
    st.permutations(PIECES),
)
def test_json_comes_back_byte_for_byte_in_any_order(value, indent, newline, start, order):
    text = (start + json.dumps(value, indent=indent, ensure_ascii=False)).replace("\n", newline)
    wired = json_text.value(there_and_back(text, PIECES, order), "f")
    assert wired["hooks"]["Stop"] == [*value.get("hooks", {}).get("Stop", []), GROUP]
    assert wired.get("x") == value.get("x")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "{ }",
        "{\n}\n",
        "{ // nothing\n}",
        '{"a": 1 // why, then\n}',
        '{"hooks": {"Stop": [/* none, yet */]} /* , */}',
    ],
)
def test_empty_containers_and_comments_come_back(text):
    there_and_back(text, PIECES, PIECES)


def test_a_comment_that_a_user_adds_beside_an_entry_stays():
    undo = {}
    text = slots.put('{\n  "a": 1\n}', PIECES[3], undo).replace("1,", "1, // one, two")
    rest = slots.cut(text.replace("  }\n}", '  }, "b": 2}'), PIECES[3].slot, undo)
    assert json_text.value(rest, "f") == {"a": 1, "b": 2}
    assert "// one, two" in rest


@given(st.text("a \n", max_size=6), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_blocks_come_back_byte_for_byte(text, newline, backwards):
    pieces = [Piece(Slot("f", "block", name), f"{name}\n") for name in ("one", "two")]
    there_and_back(text.replace("\n", newline), pieces, pieces[::-1] if backwards else pieces)


def test_text_below_a_block_does_not_join_the_line_above():
    piece, undo = Piece(Slot("f", "block", "one"), "ours\n"), {}
    assert slots.cut(slots.put("above", piece, undo) + "below", piece.slot, undo) == "above\nbelow"


@pytest.mark.parametrize(
    "text", ["[]", '{"hooks": null}', '{"hooks": {"Stop": {}}}', "{,}", "{} {}"]
)
def test_settings_of_another_shape_are_refused(text):
    with pytest.raises(Refusal) as refusal:
        slots.put(text, PIECES[0], {})
    assert refusal.value.codes == ["bad-file"]
