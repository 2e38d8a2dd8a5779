"""Every parser of ours, given a good input that was mangled, gives a value or its own refusal."""

import json
import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpp import secrets
from hpp.attest import envelope
from hpp.errors import Refusal
from hpp.evidence import junit
from hpp.formats import answers, config_file, documents, findings_file, spec_file, times
from hpp.formats.table import split_command
from hpp.protocol import expressions, openssh, scope, statement
from tests.store.keepsake import WRITTEN
from tests.store.rig import Store

OLD = min(each for each in WRITTEN.iterdir() if each.is_dir())
LINES = (OLD / "store/events.jsonl").read_bytes().splitlines(keepends=True)
ENVELOPE = json.loads((OLD / "attestation.json").read_text())
APPROVERS = json.loads(LINES[0])["data"]["config"]["approvers"]
KEY = APPROVERS["me"]
SPEC = {"work": [{"id": "a", "title": "A", "acceptance": ["x"], "scope": ["a/**"], "tier": ""}]}
FINDING = {"claim": "x", "severity": "low", "file": "a.py", "line": 3}
RULES = (
    f'[checks.t]\nrun = "a \'b c\'"\ntimeout = 5\n[approvers]\nme = "{KEY}"\n[lanes]\ncopy=["x"]'
)
ODD = [*"\0\r\n\t \"'\\`{}[]()<>*?!&|#:,.=-/%$\xe9\ufeff\u2028\xb2", "**", "1e999", "9" * 5000]
ODD += ["[" * 2000, "null", "true", "<!--", "```", "&a ", "*a", "!!binary ", "<<: ", "\\ud800"]

values = st.recursive(
    st.sampled_from([None, True, 0, -1, 2**70, 1.5, 1e308, "", "a", "cart", "\0", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["", "id", "tree"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@st.composite
def mangled(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 1, 3, 20]))
        text = text[:start] + draw(st.sampled_from(["", *ODD]) | st.text(max_size=3)) + text[end:]
    return text


@st.composite
def reshaped(draw, value):
    """The value with one part, at any depth, replaced or left out."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 5:
        return draw(values)
    copy = value.copy()
    place = draw(st.sampled_from(list(copy if isinstance(copy, dict) else range(len(copy)))))
    copy[place] = draw(reshaped(copy[place]))
    if copy[place] is None and draw(st.booleans()):
        del copy[place]
    return copy


def spec_in(suffix):
    def load(text, folder):
        (folder / f"spec.{suffix}").write_text(text)
        return spec_file.load(str(folder / f"spec.{suffix}"))

    return load


def glob(text, _):
    normal = scope.normal(text)
    scope.outside([normal], ["shop/a.py", "b"])
    assert bool(scope.overlap([normal], ["shop/*.py"])) == bool(
        scope.overlap(["shop/*.py"], [normal])
    )
    return normal


def public_key(text, _):
    raw = openssh.raw_public(text)
    assert (len(raw), openssh.raw_public(openssh.public_line(raw))) == (32, raw)
    return raw


def plain(parse, *more):
    return lambda text, _: parse(text, *more)


TEXTS = {
    "checklist": (
        spec_in("md"),
        "- [ ] a: A\n  - scope: {x,y}/**\n- [ ] B\n  - after: a\n",
        Refusal,
    ),
    "json": (spec_in("json"), json.dumps(SPEC), Refusal),
    "yaml": (spec_in("yaml"), "work:\n- id: a\n  title: A\n  scope: [a, 'b']\n", Refusal),
    "toml": (spec_in("toml"), '[[work]]\nid = "a"\ntitle = "A"\nscope = ["a"]\n', Refusal),
    "config": (plain(config_file.parse), RULES, Refusal),
    "document": (plain(documents.parse, "yaml", "x"), "a: &b [2001-01-01, 0x1]\nc: *b\n", Refusal),
    "glob": (glob, "shop/{a,b[0-9]}/**/*.p?", Refusal),
    "openssh": (public_key, f"{KEY} comment", ValueError),
    "answer": (
        plain(answers.verdict_in),
        f"Fine.\n```json\n{json.dumps({'verdict': 'pass', 'findings': [FINDING]})}\n```",
        ValueError,
    ),
    "command": (plain(split_command), "pytest -k 'a and b' \"x y\"", ValueError),
    "time": (plain(times.seconds), "2030-01-02 03:04:05 +01:00", ValueError),
    "condition": (
        plain(expressions.evaluate, lambda path: len(path)),
        "!($.a.b[0] >= 9) && (x == 'y' || true)",
        ValueError,
    ),
    "template": (plain(expressions.render, str), "a {{ b.c }} \\{{d}}", ValueError),
    "junit": (
        lambda text, _: junit.parse(text.encode()),
        '<?xml version="1.0" encoding="utf-8"?><testsuite><testcase name="a"><failure/></testcase>'
        "</testsuite>",
        ValueError,
    ),
    "secrets": (plain(secrets.scrub), 'url = "https://me:hunter2hunter2@host/x"', ()),
}


@pytest.mark.parametrize("name", TEXTS)
def test_mangled_text(name, tmp_path):
    parse, good, refusal = TEXTS[name]
    assert parse(good, tmp_path)

    @settings(max_examples=80)
    @given(mangled(good))
    def survives(text):
        with suppress(refusal):
            parse(text, tmp_path)

    survives()


@given(reshaped(SPEC), reshaped({"verdict": "fail", "findings": [FINDING]}))
def test_reshaped_files(tmp_path, spec, review):
    with suppress(Refusal):
        assert all(each.digest for each in spec_in("json")(json.dumps(spec), tmp_path))
    with suppress(Refusal):
        assert all(map(str, findings_file.read(review, "x")[1]))
    with suppress(ValueError):
        assert answers.verdict_in(json.dumps(review))[0] == "fail"


@given(reshaped(ENVELOPE), mangled(ENVELOPE["payload"]))
def test_an_envelope_gives_what_was_signed_or_nothing(changed, payload):
    signed = envelope.unseal(ENVELOPE, APPROVERS)
    for each in (changed, ENVELOPE | {"payload": payload}):
        with suppress(Refusal):
            assert envelope.unseal(each, APPROVERS) == signed


@given(st.data())
def test_reshaped_statements(data):
    said = json.loads(envelope.unseal(ENVELOPE, APPROVERS)[1])
    with suppress(Refusal):
        found = statement.predicate_in(json.dumps(data.draw(reshaped(said))), statement.Approved)
        assert found.change.digest == said["predicate"]["change"]["digest"]


def store_of(folder, content):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "events.jsonl").write_bytes(content)
    return Store(folder)


@settings(max_examples=60)
@given(st.integers(0, 5), st.data())
def test_a_mangled_line_is_named_or_changes_nothing(tmp_path, number, data):
    line = data.draw(mangled(LINES[number].decode())).encode()
    store = store_of(tmp_path / "store", b"".join([*LINES[:number], line, *LINES[number + 1 : 12]]))
    with store.open() as log:
        try:
            log.verify()
        except Refusal as refusal:
            codes = refusal.codes
        else:
            codes = []
            assert line.strip(b"\xef\xbb\xbf \t\r\n") == LINES[number].strip()
    assert codes in ([], ["log-damaged"], ["log-too-new"])


@settings(max_examples=100)
@given(st.integers(1, len(LINES) - 1), st.data())
def test_a_well_chained_line_of_any_shape_is_read_or_named(tmp_path, number, data):
    fields = json.loads(LINES[number])
    name = data.draw(st.sampled_from(["data", "data", "data", "actor", "item", "time", "type"]))
    store = store_of(tmp_path / "store", b"".join(LINES[:number]))
    store.forge(**fields | {name: data.draw(reshaped(fields[name])), "whole": True})
    with store.open() as log:
        try:
            with log.read() as ledger:
                said = f"{ledger.position.seq}"
        except Refusal as refusal:
            said = f"{refusal.codes} {refusal}"
    assert said == f"{number + 1}" or ("log-damaged" in said and f"line {number + 1}:" in said)
