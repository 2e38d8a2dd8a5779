"""A folder's files as they would be after an install, and writing all of that or none."""

import copy
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from shlex import quote
from typing import Literal, TypedDict

from hpp.errors import refuse
from hpp.formats import documents
from hpp.install import record, slots
from hpp.install.record import Filled
from hpp.install.slots import Piece, Slot


class Edit(TypedDict):
    path: str
    action: Literal["create", "update", "remove"]


class Draft:
    """Paths are relative to `top`. Text is bytes that need not be UTF-8; None is no file."""

    def __init__(self, top: str, record_file: str = record.FILE) -> None:
        self.top, self.skipped = os.path.realpath(top), list[Slot]()
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}
        self._modes: dict[str, int] = {}
        self._record_file = self.real(record_file)
        self.record = record.parse(self.text(record_file), f"{top}/{record_file}")
        self._first = copy.deepcopy(self.record)

    def real(self, path: str) -> str:
        """Links are followed, as from CLAUDE.md to AGENTS.md, but never out of the folder."""
        target = os.path.realpath(os.path.join(self.top, path))
        inside = os.path.relpath(target, self.top)
        if {"..", ".git"} & set(inside.lower().split("/")):
            message = f"{path} leads to {target}, and hpp writes only the files of {self.top}"
            raise refuse("outside-repository", message, f"ls -l {quote(f'{self.top}/{path}')}")
        return inside

    def text(self, path: str) -> str | None:
        if (path := self.real(path)) not in self._after:
            self._before[path] = self._after[path] = self._on_disk(path)
        return self._after[path]

    def _on_disk(self, path: str) -> str | None:
        full = f"{self.top}/{path}"
        try:
            status = os.stat(full)
            if not stat.S_ISREG(status.st_mode) or status.st_size > documents.MOST_BYTES:
                raise documents.bad_file(full, "it must be a plain file of 64 MiB at most")
            self._modes[path] = stat.S_IMODE(status.st_mode)
            with open(full, "rb") as file:
                return file.read().decode(errors="surrogateescape")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise documents.bad_file(full, str(error.strerror)) from error

    def _at(self, slot: Slot) -> Slot:
        return slot._replace(path=self.real(slot.path))

    def found(self, slot: Slot) -> str | None:
        """The digest of what is in a slot."""
        content = slots.read(self.text(slot.path), slot)
        return None if content is None else slots.digest(slot, content)

    def settle(self, host: str, pieces: Iterable[Piece]) -> None:
        """Make these the host's pieces. What a user has edited, or had there, is skipped."""
        wanted = {self._at(piece.slot): piece for piece in pieces}
        for filled in self.record.filled[::-1]:
            if host in filled.hosts and filled.slot not in wanted:
                filled.hosts.remove(host)
                if not filled.hosts:
                    self.record.filled.remove(filled)
                    self._empty(filled)
        for slot, piece in wanted.items():
            self._fill(host, piece._replace(slot=slot))

    def _fill(self, host: str, piece: Piece) -> None:
        slot, path = piece.slot, piece.slot.path
        filled = next((each for each in self.record.filled if each.slot == slot), None)
        found, wanted = self.found(slot), slots.digest(slot, piece.content)
        if found not in (None, wanted, filled and filled.digest):
            self.skipped.append(slot)
            return
        if found != wanted:
            self._note_making(path, piece.executable)
            self._after[path] = slots.put(self.text(path), piece, self._undo(path))
        if not filled:
            self.record.filled.append(filled := Filled(*slot, wanted, []))
        filled.digest, filled.hosts = wanted, sorted({*filled.hosts, host})

    def _note_making(self, path: str, executable: bool = False) -> None:
        if self.text(path) is None:
            self._modes.setdefault(path, 0o755 if executable else 0o644)
            while path and not os.path.lexists(f"{self.top}/{path}"):
                self.record.made = sorted({*self.record.made, path})
                path = os.path.dirname(path)

    def _undo(self, path: str) -> dict[str, str]:
        return self.record.undo.setdefault(path, {})

    def _empty(self, filled: Filled) -> None:
        found, path = self.found(filled.slot), self.real(filled.path)
        if found == filled.digest:
            rest = slots.cut(self.text(path) or "", filled.slot, self._undo(path))
            self._after[path] = None if not rest and path in self.record.made else rest
        elif found:
            self.skipped.append(filled.slot)

    def edits(self) -> list[Edit]:
        self._close_record()
        return [
            {
                "path": p,
                "action": "create" if old is None else "remove" if new is None else "update",
            }
            for p, old, new in self._changes()
        ]

    def _changes(self) -> Iterator[tuple[str, str | None, str | None]]:
        """The record comes last: pieces that it does not name yet are taken over by a rerun."""
        for path in sorted(self._after, key=lambda path: (path == self._record_file, path)):
            if self._after[path] != self._before[path]:
                yield path, self._before[path], self._after[path]

    def _close_record(self) -> None:
        now = self.record
        self._note_making(self._record_file)
        paths = {self._record_file, *(each.path for each in now.filled)} if now.hosts else set()
        now.undo = {path: undo for path, undo in now.undo.items() if undo and path in paths}
        now.made = [m for m in now.made if any(f"{path}/".startswith(f"{m}/") for path in paths)]
        if now != self._first:
            self._after[self._record_file] = record.render(now)

    def write(self) -> None:
        self._close_record()
        done: list[tuple[str, str | None]] = []
        try:
            for path, old, new in self._changes():
                self._store(path, new)
                done.append((path, old))
        except BaseException as error:
            for written, old in done:
                self._store(written, old)
            self._prune(self.record.made)
            if not isinstance(error, OSError):
                raise
            message = f"cannot write {path}: {error.strerror}. Every file is as it was"
            raise refuse("cannot-write", message, f"ls -la {quote(self.top)}") from error
        self._prune(self._first.made)

    def _prune(self, made: list[str]) -> None:
        for path in sorted(made, reverse=True):
            with suppress(OSError):
                os.rmdir(f"{self.top}/{self.real(path)}")

    def _store(self, path: str, text: str | None) -> None:
        import tempfile

        full = f"{self.top}/{path}"
        if text is None:
            return os.unlink(full)
        os.makedirs(os.path.dirname(full), exist_ok=True)
        # Settings can hold keys, so the new file is never more open than the old one.
        descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(full), prefix=".hpp-")
        try:
            with open(descriptor, "wb") as file:
                file.write(text.encode(errors="surrogateescape"))
            os.chmod(temporary, self._modes[path])
            os.replace(temporary, full)
        except BaseException:
            os.unlink(temporary)
            raise
