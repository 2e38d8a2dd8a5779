"""The log: damage is an error that names the line, and what an editor does to a file is not."""

import tempfile
from collections.abc import Callable, Iterable

from hpp import app
from hpp.app.planning import import_work
from hpp.errors import Refusal
from hpp.repo.snapshot import snapshot
from hpp.store import locks
from hpp.store.chain import Position

from .. import stages
from ..control import control, variants
from ..scratch import Repo, expect, little_room

Edit = Callable[[list[bytes]], list[bytes]]

_DAMAGE: dict[str, Edit] = {
    "last-line-edited": lambda lines: [*lines[:-1], lines[-1].replace(b"Show", b"Hide")],
    "line-edited": lambda lines: [line.replace(b"Raise", b"Lower") for line in lines],
    "tail-cut-off": lambda lines: lines[:-1],
    "line-removed": lambda lines: [*lines[:-2], lines[-1]],
    "lines-swapped": lambda lines: [*lines[:-3], lines[-2], lines[-3], lines[-1]],
}


@variants("log-damaged", stages.planned, _DAMAGE, one_positive=True)
def damaged_log(repo: Repo, wrong: bool, damage: Edit) -> None:
    """Any read refuses a damaged log; one saved with a BOM, CRLF and blank lines reads the same."""
    before = app.list_events(repo.person)
    lines = repo.log.read_bytes().splitlines()
    repo.settle()
    resaved = b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines)
    repo.log.write_bytes(b"\n".join([*damage(lines), b""]) if wrong else resaved)
    after = app.list_events(repo.person)
    expect(wrong or after == before, "the events are the same")


@control("log-damaged", at=stages.planned)
def torn_write(repo: Repo, wrong: bool) -> None:
    """Half a record that nobody was told of is set aside; half of an acknowledged one is damage."""
    head = (repo.store / "head.json").read_bytes()
    seq = app.append_note(repo.person, "Cut short")["seq"]
    repo.log.write_bytes(repo.log.read_bytes()[:-40])
    if not wrong:
        (repo.store / "head.json").write_bytes(head)
    app.append_note(repo.person, "Next")
    kinds = [each["type"] for each in app.list_events(repo.person, after=seq - 1)]
    expect(wrong or kinds == ["bytes_set_aside", "note"], "the torn bytes are kept and logged")


@control("store-unwritable", at=stages.planned)
def full_disk(repo: Repo, wrong: bool) -> None:
    """A write that finds no room is refused, and leaves a log that the next command can use."""
    before = app.verify_log(repo.person)
    try:
        with little_room():
            app.append_note(repo.person, "word " * (50_000 if wrong else 10))
    except Refusal:
        expect(app.verify_log(repo.person) == before, "the log is as it was")
        raise


@control("log-too-new", at=stages.planned)
def newer_format(repo: Repo, wrong: bool) -> None:
    """A log in a newer format is not misread."""
    repo.log.write_bytes(repo.log.read_bytes().replace(b'"v":1,', b'"v":%d,' % (1 + wrong)))
    app.verify_log(repo.person)


@control("item-exists", at=stages.lane_started)
def one_log(repo: Repo, wrong: bool) -> None:
    """A subfolder of another worktree has the same log, even after `git clean -fdx`."""
    repo.git("clean", "-qfdx")
    app.add_work(repo.at("repo-lanes/A/src").person, "B" if wrong else "D", "Another")


@control("store-unwritable")
def nowhere_to_write(repo: Repo, wrong: bool) -> None:
    """A temporary folder stands in for a store that cannot be written, or else hpp refuses."""
    repo.write(".git/hpp", "A file in its place stops even root")
    before, tempfile.tempdir = tempfile.tempdir, str(repo.folder / ("gone" if wrong else ""))
    try:
        expect(snapshot(repo.person.here).tree == repo.git("write-tree"), "the tree is right")
    finally:
        tempfile.tempdir = before


@control("unknown-item", at=stages.planned)
def log_put_back(repo: Repo, wrong: bool) -> None:
    """A log that is restored from a backup is read anew: the index keeps nothing of the other."""
    saved = {file: file.read_bytes() for file in (repo.log, repo.store / "head.json")}
    app.add_work(repo.person, "D", "Another")
    for file, content in saved.items() if wrong else ():
        file.write_bytes(content)
    app.item_status(repo.person, "D")


@control("unknown-item", at=stages.planned)
def half_a_command(repo: Repo, wrong: bool) -> None:
    """Of a command that was cut short between its lines, none counts."""
    head = (repo.store / "head.json").read_bytes()
    import_work(repo.person, repo.write("../spec.json", '[{"id": "D"}, {"id": "E"}]'))
    (repo.store / "head.json").write_bytes(head)
    lines = repo.log.read_bytes().splitlines(keepends=True)
    repo.log.write_bytes(b"".join(lines[:-1] if wrong else lines))
    app.item_status(repo.person, "D")


@control("log-damaged", at=stages.planned)
def repair_holds_writers_off(repo: Repo, wrong: bool) -> None:
    """A damaged log is read again only after a repair, during which nobody else can write."""
    repo.log.write_bytes(repo.log.read_bytes().replace(b"Show", b"Hide"))
    log = repo.person.log
    append = log.chain.append

    def alone(start: Position, lines: Iterable[bytes]) -> int:
        expect(locks.is_held(str(repo.store / "lock")), "a writer would wait")
        return append(start, lines)

    log.chain.append = alone  # type: ignore[method-assign,assignment]
    if not wrong:
        log.repair()
    app.verify_log(repo.person)
