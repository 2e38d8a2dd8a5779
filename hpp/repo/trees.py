"""Git's trees: making them from a list of paths, and finding where two differ."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hpp.errors import Refusal, refuse
from hpp.repo import object_files
from hpp.repo.locate import Worktree
from hpp.repo.private import Scratch

# A tree's rows by name: the mode, and the id in bytes.
_Rows = dict[bytes, tuple[bytes, bytes]]
GITLINK = "160000"
_FOLDER = b"40000"


class Entry(NamedTuple):
    """One changed path. A side on which it does not exist has a mode and a blob of zeros."""

    path: str
    old_mode: str
    old_blob: str
    new_mode: str
    new_blob: str


def write(scratch: Scratch, algorithm: str, entries: Mapping[bytes, bytes]) -> str:
    """`entries` has "mode id" for each path. Where a path is a folder too, the folder stands."""
    folders: dict[bytes, dict[bytes, bytes]] = {b"": {}}

    def enter(folder: bytes) -> dict[bytes, bytes]:
        parent = b""
        for name in folder.split(b"/") if folder else ():
            inner = b"%s/%s" % (parent, name) if parent else name
            if inner not in folders:
                folders[parent].pop(name, None)
                folders[parent][name], folders[inner] = b"", {}
            parent = inner
        return folders[folder]

    # Git orders a folder as if its name ended in a slash, which is how whole paths sort.
    for path in sorted(entries):
        folder, _, name = path.rpartition(b"/")
        (folders.get(folder) or enter(folder))[name] = entries[path]
    for folder, rows in reversed(folders.items()):
        content = b"".join([_row(name, *entry.split()) for name, entry in rows.items()])
        id = object_files.write(scratch, algorithm, b"tree", content)
        if folder:
            parent, _, name = folder.rpartition(b"/")
            folders[parent][name] = b"%s %s" % (_FOLDER, id)
    return id.decode()


def _row(name: bytes, mode: bytes, id: bytes) -> bytes:
    return b"%s %s\0%s" % (mode, name, bytes.fromhex(id.decode()))


def peeled(worktree: Worktree, ids: Iterable[str]) -> list[str]:
    """The tree that each tree, commit or tag stands for. An empty id stays empty."""
    wanted = list(ids)
    found = object_files.read(worktree, filter(None, wanted))
    for at, id in enumerate(wanted):
        kind, content = found.get(id, (b"", b""))
        if kind in (b"commit", b"tag") and (
            inner := re.match(rb"\w+ ([0-9a-f]{40,64})\n", content)
        ):
            named = inner[1].decode()
            wanted[at] = named if kind == b"commit" else peeled(worktree, [named])[0]
        elif id and kind != b"tree":
            raise _no_tree(id)
    return wanted


def blob_at(worktree: Worktree, tree: str, path: str) -> str:
    """Empty if there is no file or symlink at that path."""
    file = None
    for name in os.fsencode(path).split(b"/"):
        tree, file = _meaning(_rows(worktree, {tree})[tree].get(name) if tree else None)
    return file[1] if file and file[0] != GITLINK else ""


def differences(worktree: Worktree, old: str, new: str) -> list[Entry]:
    """Between two trees, in the order of their paths. Each level of folders is read at once."""
    absent = "000000", "0" * len(old or new)
    found, level = [], [(b"", old, new)]
    while level:
        rows = _rows(worktree, {id for _, *ids in level for id in ids if id})
        pairs, level = level, []
        for folder, *ids in pairs:
            before, after = (rows.get(id, {}) for id in ids)
            for name in {name for name, _ in before.items() ^ after.items()}:
                old_tree, old_file = _meaning(before.get(name))
                new_tree, new_file = _meaning(after.get(name))
                if old_tree != new_tree:
                    level.append((folder + name + b"/", old_tree, new_tree))
                if old_file != new_file:
                    found.append((folder + name, *(old_file or absent), *(new_file or absent)))
    return [Entry(os.fsdecode(path), *rest) for path, *rest in sorted(found)]


def _meaning(row: tuple[bytes, bytes] | None) -> tuple[str, tuple[str, str] | None]:
    """A folder's id, or else a mode and an id. Git reads an unusual mode as the nearest it has."""
    if not row:
        return "", None
    bits, id = int(row[0], 8), row[1].hex()
    if stat.S_ISDIR(bits):
        return id, None
    if stat.S_ISREG(bits):
        return "", ("100755" if bits & stat.S_IXUSR else "100644", id)
    return "", ("120000" if stat.S_ISLNK(bits) else GITLINK, id)


def _rows(worktree: Worktree, ids: set[str]) -> dict[str, _Rows]:
    found, parsed = object_files.read(worktree, ids), {}
    for id in ids:
        kind, content = found.get(id, (b"", b""))
        row = rb"(?s)([01]?[0-7]{1,5}) ([^\0/]+)\0(.{%d})" % (len(id) // 2)
        rows = parsed[id] = {name: (mode, raw) for mode, name, raw in re.findall(row, content)}
        # A row that was passed over, or a name that is there twice, would hide a file.
        size = sum(len(mode) + len(name) + len(raw) + 2 for name, (mode, raw) in rows.items())
        if kind != b"tree" or size != len(content):
            raise _no_tree(id)
    return parsed


def _no_tree(id: str) -> Refusal:
    return refuse("git-failed", f"git has no sound tree for {id}", "git fsck")
