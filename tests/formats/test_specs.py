"""Spec files, through `hpp work import` and `hpp work waves`."""

import json

import pytest

from hpp.errors import Refusal
from hpp.formats import config_file, spec_file
from hpp.protocol import graph

SPECS = {
    "spec.json": """{"work": [
        {"id": "1.10", "title": "Café menu", "acceptance": ["it lists", "no"],
         "scope": ["shop/**"]},
        {"id": "pay", "title": "Pay", "depends_on": ["1.10"], "tier": "frontier"}]}""",
    "spec.toml": """[[work]]\nid = "1.10"\ntitle = "Café menu"\nacceptance = ["it lists", "no"]
scope = "shop/**"\n[[work]]\nID = "pay"\nTitle = "Pay"\ndepends-on = "1.10"\ntier = "Frontier"\n""",
    "spec.YML": """work:\n- id: 1.10\n  title: Café menu\n  acceptance: [it lists, no]
  scope: shop/**\n  after:\n- {id: pay, title: Pay, after: [1.10], tier: frontier}\n""",
    "spec.md": """# Plan\n\n- [x] done: Already there\n- [ ] **1.10**: Café
  menu\n  - it lists\n  - [ ] no
  - Scope: `shop/**`\n```\n- [ ] not: An item\n```\n<!-- - [ ] nor: This -->\n1. [ ] pay: Pay
\t* Depends on: 1.10, done\n\t* tier: frontier\n\nNotes\n\n  - just a remark\n""",
}


def load(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return spec_file.load(str(tmp_path / name))


@pytest.mark.parametrize("name", SPECS)
def test_every_syntax_reads_the_same_however_it_was_saved(tmp_path, name):
    expected = load(tmp_path, "spec.json", SPECS["spec.json"])
    assert [spec.id for spec in expected] == ["1.10", "pay"]
    saved = "\ufeff\r\n" + SPECS[name].replace("\n", "\r\n") + "\r\n\r\n"
    assert load(tmp_path, name, SPECS[name]) == load(tmp_path, name, saved) == expected


def test_a_house_party_protocol_spec_reads_as_it_is(tmp_path):
    row = {"id": "a", "depends_on": [], "acceptance": [{"id": "c1", "text": "works"}], "gate": []}
    document = {"done_gate": ["clean_worktree"], "work": [{**row, "tier": "economy"}]}
    (spec,) = load(tmp_path, "spec.json", json.dumps(document))
    assert (spec.title, spec.acceptance[0].id) == ("a", "c1")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "s.json",
            '{"work": [{"id": "a", "titel": "x"}]}',
            "work item 1: unknown key 'titel' .*title",
        ),
        ("s.json", '[{"id": "a"}, {"id": "a"}]', "work item 2: the id a is used twice"),
        ("s.json", '[{"id": "a", "id": "b"}]', "'id' is given twice"),
        ("s.json", '[{"id": "a b"}]', "cannot be an item's id"),
        ("s.json", '[{"id": "a",\n}]', "line [12]"),
        ("s.json", b'[{"id":\n"caf\xe9"}]', "line 2 is not UTF-8"),
        ("s.json", "[" * 101 + "]" * 101, "limit of 100"),
        ("s.yaml", "- " * 100_000, "limit of 100"),
        ("s.yaml", "- id: a\n  id: b", "line 2: 'id' is given twice"),
        ("s.yaml", "&loop [*loop]", "not valid YAML"),
        ("s.md", "Only prose", "lists no work"),
    ],
    ids=range(11),
)
def test_a_bad_spec_names_its_cause(tmp_path, name, content, cause):
    with pytest.raises(Refusal, match=f"{name}: .*{cause}"):
        load(tmp_path, name, content)


def test_importing_again_voids_only_the_verdicts_of_changed_items(shop, tmp_path):
    def imported(title):
        rows = [{"id": "B", "title": title, "depends_on": ["A"]}, {"id": "A", "title": "a"}]
        (tmp_path / "spec.json").write_text(json.dumps({"work": rows}))
        return shop.ok("work", "import", tmp_path / "spec.json")

    assert imported("b")["added"] == ["A", "B"]
    for name in "AB":
        shop.ok("start", name, "--model", "opus")
        shop.advance("checked", name).commit()
    assert imported("b")["unchanged"] == 2
    assert imported("another b")["changed"] == ["B"]
    assert (shop.state("A"), shop.state("B")) == ("checked", "evidenced")


def test_a_cycle_is_shown_and_nothing_is_imported(shop, tmp_path):
    shop.ok("work", "add", "a", "--title", "a")
    shop.ok("work", "add", "b", "--title", "b", "--after", "a")
    (tmp_path / "s.yaml").write_text("- {id: c, after: b}\n- {id: a, after: c}\n")
    assert shop.refused("work", "import", tmp_path / "s.yaml") == ["cycle"]
    assert "c -> b -> a -> c" in shop.hpp("work", "import", tmp_path / "s.yaml").err
    assert shop.refused("work", "edit", "a", "--after", "b") == ["cycle"]
    assert shop.refused("work", "add", "d", "--title", "d", "--after", "e") == [
        "unknown-dependency"
    ]
    assert [wave["work"] for wave in shop.ok("work", "waves")["waves"]] == [["a"], ["b"]]


def test_a_chain_of_any_depth():
    chain = {str(number): [str(number + 1)] for number in range(20_000)}
    assert graph.waves(chain)[0] == ["19999"]
    with pytest.raises(Refusal, match=r"0 -> 1 -> .* more\) -> .* -> 0"):
        graph.waves({**chain, "20000": ["0"]})


def test_rules_read_the_same_in_any_letter_case():
    clean = '[checks.tests]\nrun = ["env", "CI=1", "pytest", "-k", "a|b"]\ntimeout = 5\n'
    typed = "[Checks.tests]\r\nRun = \"CI=1 pytest -k 'a|b'\"\r\nTIMEOUT = '5'\r\n"
    assert config_file.parse(typed) == config_file.parse(clean)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[checks.t]\nrun = "true && pytest"', "checks.t.run: '&' needs a shell.*sh -c"),
        ('[checks.t]\nrun = "x"\ntimout = 1', "did you mean timeout"),
        ('[checks.t]\nrun = "x"\ntimeout = -1', "above 0"),
        ('[approvers]\nme = "ssh-rsa AAAA"', "approvers.me: .*Ed25519"),
        ('target = "--force"', "name of a branch"),
        ("[gates]\nhuman = false", "unknown key 'gates'"),
    ],
)
def test_bad_rules_name_their_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        config_file.parse(content)


def test_no_break_spaces_and_split_accents_lose_nothing(shop, tmp_path):
    def waves(content):
        (tmp_path / "s.md").write_text(content)
        return shop.hpp("work", "waves", tmp_path / "s.md")

    clean = "- [ ] Caf\u00e9 menu\n- [ ] pay: Take payment\n"
    pasted = clean.replace("[ ]", "[\u00a0]", 1).replace("\u00e9", "e\u0301")
    assert waves(pasted).out == waves(clean).out == "wave 1: caf\u00e9-menu, pay\n"
    assert "line 1: write [ ] or [x]" in waves(clean.replace("[ ]", "[~]", 1)).err
    check = config_file.parse("checks.t.run = \"pytest\u00a0-k 'a\u00a0b'\"").checks["t"]
    assert check.run == ("pytest", "-k", "a\u00a0b")
