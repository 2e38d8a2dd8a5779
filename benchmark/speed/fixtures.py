"""Repositories and logs of a given size, for hpp and for the reference."""

import hashlib
import itertools
import json
import random
import subprocess
from pathlib import Path

from hpp import app
from hpp.attest import envelope, keys
from hpp.protocol import events
from hpp.protocol.actors import Actor
from hpp.protocol.runs import CheckResult, Tests
from hpp.protocol.statement import Approved, payload_of
from hpp.protocol.work import Change, Criterion, Review, Run, Spec

from .bench import Bench

_EVENTS_AN_ITEM = 10
_ITEMS_A_WRITE = 500
_REFERENCE_LOOP = ("evidence_recorded", "check_passed", "human_approved", "verified", "reopened")


def git(top: Path, *args: str) -> None:
    subprocess.run(["git", *args], cwd=top, check=True, capture_output=True)


def commit(top: Path) -> None:
    git(top, "add", "-A")
    git(top, "commit", "-qm", "Work", "--allow-empty")


def key_of(bench: Bench) -> Path:
    path = bench.folder / ".config/hpp/keys/approver"
    if not path.exists():
        keys.create(path, "")
    return path


def repository(bench: Bench, name: str, files: int = 30, config: str = "") -> Path:
    """Set up for hpp, with a check that does nothing. Files average 5 KB, 50 to a folder."""
    top, sizes = bench.folder / name, random.Random(files)
    top.mkdir()
    for number in range(files):
        path = top / f"src/part{number // 1000}/unit{number // 50}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * sizes.randint(1, 700))
    public = keys.read_public(f"{key_of(bench)}.pub")
    rules = f'[checks.tests]\nrun = "true"\ntimeout = 600\n[approvers]\nme = "{public}"\n{config}'
    (top / "hpp.toml").write_text(rules)
    (top / ".gitignore").write_text(".hpp/\nhpp.manifest.json\nnode_modules/\n")
    git(top, "init", "-q")
    commit(top)
    with app.Project(top) as project:
        app.init(project, apply=True, try_checks=False)
    return top


def approved_item(bench: Bench, top: Path, name: str = "now") -> None:
    with app.Project(top) as project:
        app.add_work(project, name, "The work in hand")
        app.start(project, name, model="opus")
        (top / f"{name}.py").write_text("new = 1\n")
        app.run_evidence(project, name)
        app.review(project, name, "pass", model="gpt-5")
        app.approve(project, [name], key=str(key_of(bench)))


def history(bench: Bench, top: Path, count: int) -> None:
    """Add `count` events: items that went all the way, signatures included, on made-up trees."""
    key = keys.load(key_of(bench), None)
    maker, checker = Actor("one", "opus", "claude"), Actor("two", "gpt-5", "gpt")
    numbers = iter(range(count // _EVENTS_AN_ITEM))
    with app.Project(top) as project:
        while batch := list(itertools.islice(numbers, _ITEMS_A_WRITE)):
            with project.log.write() as writer:
                for number in batch:
                    name, mark = f"old{number}", hashlib.sha256(b"%d" % number).hexdigest()
                    spec = Spec(name, f"Earlier work, number {number}", (Criterion("it works"),))
                    change = Change(mark[:40], mark[20:60], mark)
                    result = CheckResult(
                        "tests", ("true",), "passed", "", 0, 1.0, 9, mark, "", Tests(9)
                    )
                    run = Run(change, mark, mark, (result,), change.tree)
                    signed = Approved(
                        name, spec.title, spec.digest, change, mark, (maker,), checker, "session",
                        mark, {"tests": mark}, mark, mark, "2030-01-01T00:00:00.000Z",
                    )  # fmt: skip
                    writer.add(events.WorkAdded(spec), name)
                    writer.add(events.WorkStarted("", change.base, change.base), name, maker)
                    writer.add(events.Note("half way"), name, maker)
                    writer.add(events.EffortBegun("evidence", change), name, maker)
                    writer.add(events.EvidenceRecorded(run), name, maker)
                    writer.add(events.ReviewOpened(change, spec.digest), name, checker)
                    review = Review(change, spec.digest, "session", True)
                    writer.add(events.CheckPassed(review), name, checker)
                    sealed = envelope.seal(payload_of(signed), key)
                    approval = writer.add(events.HumanApproved(sealed), name).seq
                    writer.add(events.Verified(mark[:40], change, approval), name)
                    writer.add(events.Merged(mark[:40], change.tree), name)


def reference_log(bench: Bench, top: Path, count: int) -> Path:
    """Its own manifest allows five events in all, so this one gets an edge back to `active`."""
    packaged = next(bench.reference.parents[1].glob("lib/*/site-packages/**/hpp.manifest.json"))
    manifest = json.loads(packaged.read_text())
    edge = {"from": "verified", "event": "reopened", "to": "active", "gate": "scope"}
    manifest["loop"]["transitions"].append(edge)
    (top / "hpp.manifest.json").write_text(json.dumps(manifest))
    kinds = itertools.chain(["work_started"], itertools.cycle(_REFERENCE_LOOP))
    path, line = top / ".hpp/events.jsonl", b""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        for seq, kind in zip(range(1, count + 1), kinds, strict=False):
            link = hashlib.sha256(line).hexdigest()
            event = {
                "data": {},
                "id": f"event:{seq}",
                "prev_sha256": link,
                "seq": seq,
                "type": kind,
            }
            line = json.dumps(event, separators=(",", ":")).encode()
            file.write(line + b"\n")
    return path


def spec(path: Path, count: int, *, chain: bool = False) -> Path:
    """A chain, or items that each depend on up to three earlier ones."""
    picks = random.Random(count)
    rows = [
        {
            "id": f"w{number}",
            "title": f"Work, number {number}",
            "acceptance": ["it works"],
            "tier": "economy",
            "depends_on": [
                f"w{each}"
                for each in (
                    [number - 1][:number] if chain else picks.sample(range(number), number % 4)
                )
            ],
        }
        for number in range(count)
    ]
    path.write_text(json.dumps({"work": rows}))
    return path
