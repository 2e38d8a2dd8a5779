"""What hpp grants an ACP agent, and how it sets one up."""

import json
import os

import pytest

from hpp.agents import transports
from hpp.agents.contract import Request
from hpp.protocol.agents import Agent
from tests.agents.fakes import argv

OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind}
    for kind in ("allow_always", "allow_once", "reject_once")
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work/.git").mkdir(parents=True)
    (tmp_path / "work/a").write_text("one\ntwo\nthree\n")
    (tmp_path / "outside").write_text("private")
    (tmp_path / "work/link").symlink_to(tmp_path / "outside")
    return tmp_path / "work"


def ask(folder, *calls, write=False, session="", env=None, **options):
    variables = {"FAKE": "echo $MODE $LOADED; cat", "FAKE_CALLS": json.dumps(calls), **(env or {})}
    request = Request(
        "now", str(folder), os.environ | variables, not write, 30, session=session, history="then "
    )
    return transports.ask(Agent("fake", "acp", "qwen3", argv("acp"), **options), request)


def permission(kind, path="a"):
    call = {"toolCallId": "1", "kind": kind, "locations": [{"path": path}]}
    return "session/request_permission", {"toolCall": call, "options": OPTIONS}


@pytest.mark.parametrize(
    ("rights", "granted"),
    [
        ({"permissions": "none"}, []),
        ({}, ["read"]),
        ({"permissions": "all"}, ["read", "execute"]),
        ({"write": True}, ["read", "execute", "edit", "delete"]),
    ],
)
def test_permissions_are_granted_once_by_policy_and_only_inside_the_folder(folder, rights, granted):
    kinds = ["read", "execute", "edit", "delete"]
    answer = ask(folder, *map(permission, kinds), permission("read", "../outside"), **rights)
    chosen = [json.loads(line)["outcome"]["optionId"] for line in answer.text.splitlines()[:5]]
    assert chosen == ["allow_once" if k in granted else "reject_once" for k in [*kinds, "outside"]]
    assert answer.detail.startswith("refused: ")


@pytest.mark.parametrize("write", [False, True])
def test_files_are_read_and_written_only_inside_the_folder(folder, write):
    paths = [str(folder / name) for name in ("new/b", "link", "../outside", ".git/config")]
    writes = [("fs/write_text_file", {"path": path, "content": "x"}) for path in paths]
    reads = [
        ("fs/read_text_file", {"path": str(folder / "a"), "line": 2, "limit": 1}),
        ("fs/read_text_file", {"path": str(folder / "link")}),
    ]
    answer = ask(folder, *reads, *writes, write=write)
    results = [json.loads(line) for line in answer.text.splitlines()[:6]]
    assert results[:2] == [{"content": "two\n"}, "refused"]
    assert (results[2] != "refused", results[3:]) == (write, ["refused"] * 3)
    assert ((folder / "new/b").exists(), (folder / "link").read_text()) == (write, "private")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"mode": "plan"}, "plan 0"),
        ({"mode": "paln"}, "only: ask, plan, yolo"),
        ({"mode": "yolo"}, "could let a read-only turn write"),
        ({"mode": "yolo", "write": True}, "yolo 0"),
        ({"env": {"FAKE_MODE": "yolo"}}, "ask 0"),
        ({"env": {"FAKE_MODE": "yolo", "FAKE_MODES": "yolo"}}, "could let a read-only turn write"),
        ({"env": {"FAKE_STOP": "max_tokens"}}, "stopped early: max_tokens"),
    ],
)
def test_modes_and_endings(folder, options, said):
    answer = ask(folder, **options)
    assert (answer.outcome == "answered") == said.endswith(" 0")
    assert said in (answer.text or answer.detail)


def test_a_session_is_loaded_or_else_the_history_is_told(folder):
    assert ask(folder, session="s1").text == "ask 1\nnow"
    assert ask(folder, session="s1", env={"FAKE_FORGETS": "1"}).text == "ask 0\nthen now"
