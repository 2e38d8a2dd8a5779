"""The log file and its head record: where the whole commands end, and whether the chain holds."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from hpp.activity import doing, share
from hpp.errors import Refusal, Unmet, refuse
from hpp.store import files

VERSION = 1

# Keys are sorted, so the link, the version and the mark sit at the end of a line. The chain is
# checked there without parsing the JSON, which is most of the cost of reading a line.
_MARKED = b',"v":%d,"whole":true}' % VERSION
_UNMARKED = b',"v":%d,"whole":false}' % VERSION
_LINK = b',"prev_sha256":"%b","seq":%d,"time":"'
_NOTHING = sha256(b"").hexdigest()
_PADDING = b"\xef\xbb\xbf \t\r\n"
_HEAD_BYTES = 128
_PIECE_BYTES = 1 << 20


class Position(NamedTuple):
    """Just after an event: its number, the digest of its line, and the offset of the next."""

    seq: int = 0
    sha256: str = _NOTHING
    offset: int = 0


class Damage(Refusal):
    """`intact` is the end of the last whole command that nothing casts doubt on."""

    def __init__(self, path: str, line: int, why: str, intact: Position) -> None:
        super().__init__(Unmet("log-damaged", f"{path}, line {line}: {why}", "hpp event repair"))
        self.intact = intact


def mark(line: bytes) -> bytes:
    """The line as the last of its command."""
    return line if is_marked(line) else line.removesuffix(_UNMARKED) + _MARKED


def follows(line: bytes, after: Position) -> bool:
    linked = _LINK % (after.sha256.encode(), after.seq + 1) in line[-220:]
    return linked and line.endswith((_MARKED, _UNMARKED)) and line == line.strip(_PADDING)


def is_marked(line: bytes) -> bool:
    return line.endswith(_MARKED)


class Chain:
    def __init__(self, store: str) -> None:
        self.store = store
        self.path = f"{store}/events.jsonl"
        self._head_path = f"{store}/head.json"

    def lines(self, start: int = 0) -> Iterator[tuple[int, bytes]]:
        """Each line with the offset after it, free of what an editor may have added around it."""
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(start)
            for raw in file:
                start += len(raw)
                yield start, raw.strip(_PADDING)

    def lines_at(self, offsets: Iterable[int]) -> Iterator[bytes]:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            for offset in offsets:
                file.seek(offset)
                yield file.readline().strip(_PADDING)

    def verify(self, known: Position | None = None) -> tuple[Position, bool]:
        """The end of the last whole command, and whether `known` is on the way to it."""
        head_seq, head_sha256 = self._head()
        known = known or Position()
        seq, previous, _ = whole = earlier = start = Position()
        passed = known == start
        number = last_number = 0
        lines, size = self.lines(), os.path.getsize(self.path) if os.path.exists(self.path) else 0
        with doing("checking the log", lambda: share(whole[2], size)):
            for offset, line in lines:
                number += 1
                if not line:
                    continue
                marked = line.endswith(_MARKED)
                linked = _LINK % (previous.encode(), seq + 1) in line[-220:]
                if not linked or not (marked or line.endswith(_UNMARKED)):
                    fields = _fields(line)
                    if whole[0] >= head_seq and not _any_marked(fields, lines):
                        break
                    before = Position(*(earlier if whole[0] == seq else whole))
                    raise self._explain(
                        fields, seq, (last_number, number), before, Position(*whole)
                    )
                seq, previous, last_number = seq + 1, sha256(line).hexdigest(), number
                if seq == head_seq and previous != head_sha256:
                    raise Damage(self.path, number, "this line was edited", Position(*whole))
                if marked:
                    earlier, whole = whole, (seq, previous, offset)  # type: ignore[assignment]
                    passed = passed or whole == known
        if whole[0] < head_seq:
            why = f"the log ends here, but {head_seq} events were written: its tail was cut off"
            raise Damage(self.path, last_number + 1, why, Position(*whole))
        return Position(*whole), passed

    def _explain(
        self,
        fields: dict[str, object],
        seq: int,
        numbers: tuple[int, int],
        before: Position,
        whole: Position,
    ) -> Refusal:
        last, number = numbers
        version = fields.get("v")
        if isinstance(version, int) and version > VERSION:
            message = (
                f"{self.path}, line {number}: format {version} needs a newer hpp than this one"
            )
            return refuse("log-too-new", message, "hpp --version")
        if "seq" not in fields:
            return Damage(self.path, number, "this line is not a whole event", whole)
        if fields["seq"] != seq + 1:
            why = f"event {seq + 1} belongs here, not {fields['seq']}: a line is missing or moved"
            return Damage(self.path, number, why, whole)
        if not seq or fields.get("prev_sha256") == self._digest_of(last):
            return Damage(self.path, number, "this line was edited", whole)
        why = f"this line was edited, or else the link to it in line {number}"
        return Damage(self.path, last, why, before)

    def _digest_of(self, number: int) -> str:
        line = next(line for at, (_, line) in enumerate(self.lines(), 1) if at == number)
        return sha256(line).hexdigest()

    def line_number(self, offset: int) -> int:
        """The number of the line that ends at `offset`."""
        return next(at for at, (end, _) in enumerate(self.lines(), 1) if end >= offset)

    def tail(self, position: Position) -> Iterator[bytes]:
        """In pieces: after a damaged line, it may be nearly the whole log."""
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(position.offset)
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    def append(self, position: Position, lines: Iterable[bytes]) -> int:
        """Write durably at `position`, in place of any tail. Returns where the lines begin."""
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        with open(descriptor, "r+b", buffering=0) as file:
            start = position.offset
            open_ended = start > 0 and os.pread(descriptor, 1, start - 1) != b"\n"
            content = memoryview(b"\n" * open_ended + b"\n".join(lines) + b"\n")
            has_tail = file.seek(0, os.SEEK_END) != start
            file.seek(start)
            try:
                while content:
                    content = content[file.write(content) :]
                # Cut last, so that a crash cannot remove a tail without the record of it.
                if has_tail:
                    file.truncate()
                files.sync(descriptor)
                if not start:
                    files.sync_folder(self.store)
                    files.sync_folder(os.path.dirname(self.store))
            except OSError:
                file.truncate(start)
                raise
        return start + open_ended

    def cut(self, position: Position) -> None:
        """Only for a team's log, whose events are all on the remote too."""
        self.set_head(position)
        with suppress(FileNotFoundError):
            os.truncate(self.path, position.offset)

    def set_head(self, position: Position) -> None:
        """One write of a fixed size. It need not be durable: a log ahead of its head is valid."""
        record = (
            f'{{"seq":{position.seq},"sha256":"{position.sha256}"}}'.ljust(_HEAD_BYTES - 1) + "\n"
        )
        descriptor = os.open(self._head_path, os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            size = os.write(descriptor, record.encode())
            if os.fstat(descriptor).st_size > len(record):
                os.ftruncate(descriptor, size)
        finally:
            os.close(descriptor)

    def _head(self) -> tuple[int, str]:
        try:
            with open(self._head_path, "rb") as file:
                record = json.loads(file.read(_HEAD_BYTES))
            return int(record["seq"]), str(record["sha256"])
        except (FileNotFoundError, ValueError, KeyError, TypeError, OverflowError):
            return 0, ""


def _fields(line: bytes) -> dict[str, object]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _any_marked(first: dict[str, object], rest: Iterator[tuple[int, bytes]]) -> bool:
    return first.get("whole") is True or any(_fields(line).get("whole") is True for _, line in rest)
