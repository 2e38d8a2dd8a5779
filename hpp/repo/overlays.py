"""Many diffs and merges of trees that exist only for one command.

All run in a vault, so no setting, attribute, graft or replacement in the repository has a say.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from hpp.protocol.covering import Edits, Files, Sides
from hpp.repo.git import Call, quoted, records
from hpp.repo.vault import Vault

_TOP = ("-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
_RAW = ("-r", *_TOP)
_HEADING_OR_EDIT = re.compile(rb"([0-9a-f ]{40,})|:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")
_MOST_PATHS_ASKED = 200
_FILES_A_FOLDER = 100
_QUICK = ("-c", "core.fsync=none", "-c", "core.compression=0")


class Overlay(NamedTuple):
    """A tree with some of its files replaced."""

    tree: str
    files: Files


class Touch(NamedTuple):
    """A commit, and what it changed in its first parent."""

    commit: str
    parent: str
    edits: Edits


class Overlays:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self._own = {"GIT_OBJECT_DIRECTORY": f"{vault.folder}/objects"}
        os.mkdir(self._own["GIT_OBJECT_DIRECTORY"])
        self._merged: dict[object, tuple[Files, list[str] | None]] = {}
        self._adds: dict[Sides, bool | None] = {}
        self.empty = self._text("hash-object", "-w", "-t", "tree", "--stdin")

    def listing(self, tree: str) -> Files:
        rows = (
            each.partition(b"\t") for each in records(self._git("ls-tree", "-rz", tree).output())
        )
        return {os.fsdecode(path): " ".join(entry.decode().split()[::2]) for entry, _, path in rows}

    def diffs(self, pairs: Sequence[tuple[str, str]], *, deep: bool = True) -> list[Edits]:
        """What changed within each pair of trees. Unless `deep`, a folder is one path, with a /."""
        asked = "".join(f"{old} {new}\n" for old, new in pairs).encode()
        output = self._git("diff-tree", "--stdin", *(_RAW if deep else _TOP), input=asked).output()
        return [edits for _, edits in _sections(output)]

    def among(self, pairs: Sequence[tuple[str, str]], paths: Collection[str]) -> list[Files]:
        """Which of these paths each pair of trees changes, and into what.

        It opens only the folders on the way to them: a stranger's tree may unfold without end.
        """
        folders = {path[: slash.end()] for path in paths for slash in re.finditer("/", path)}
        found: list[Files] = [{} for _ in pairs]
        level = [(files, "", pair) for files, pair in zip(found, pairs, strict=True)]
        while level:
            distinct = list({pair for _, _, pair in level})
            diffs = dict(zip(distinct, self.diffs(distinct, deep=False), strict=True))
            opened, level = level, []
            for files, folder, pair in opened:
                for name, sides in diffs[pair].items():
                    if (path := folder + name) in folders:
                        old, new = (side.partition(" ")[2] or self.empty for side in sides)
                        level.append((files, path, (old, new)))
                    elif path in paths:
                        files[path] = sides[1]
        return found

    def bases(self, changes: Collection[tuple[str, str]]) -> dict[tuple[str, str], tuple[str, int]]:
        """For each base commit and tree that git has both of, the base's tree and time."""
        types = self.vault.types({each for change in changes for each in change if each})
        known = self.trees_and_times({base for base, _ in changes if types.get(base) == "commit"})
        known[""] = self.empty, 0
        return {(b, tree): known[b] for b, tree in changes if b in known and types[tree] == "tree"}

    def trees_and_times(self, commits: Iterable[str]) -> dict[str, tuple[str, int]]:
        asked = "".join(f"{each}\n" for each in commits).encode()
        form = ("--no-walk", "--stdin", "--no-commit-header", "--format=%H %T %ct")
        rows = map(str.split, self._text("rev-list", *form, input=asked).splitlines())
        return {row[0]: (row[1], int(row[2]) if row[2:] else 0) for row in rows}

    def line(self, tip: str, most: int) -> list[tuple[str, str]]:
        """The commits and trees of the first parents, newest first."""
        form = ("--first-parent", f"--max-count={most}", "--no-commit-header", "--format=%H %T")
        words = self._text("rev-list", *form, tip, "--").split()
        return list(zip(words[::2], words[1::2], strict=True))

    def touches(self, tip: str, without: str, paths: Sequence[str] = ()) -> list[Touch]:
        """The commits on every line of history that changed these paths, or any; oldest first."""
        form = ("--full-history", "--diff-merges=first-parent", "--reverse", "--format=%H %P")
        limit = paths if len(paths) <= _MOST_PATHS_ASKED else ()
        span = (tip, f"^{without}") if without else (tip,)
        output = self._git("log", *form, *_RAW, *span, "--", *limit).output()
        return [Touch(ids[0], "".join(ids[1:2]), edits) for ids, edits in _sections(output)]

    def to_rebase(self, tip: str, onto: str) -> list[tuple[str, str, bool]]:
        """The commits that a rebase replays, their parents, and whether `onto` has their like."""
        form = ("--no-merges", "--topo-order", "--reverse", "--right-only", "--cherry-mark")
        lines = self._text("rev-list", *form, "--parents", f"{onto}...{tip}", "--").splitlines()
        return [(*line[1:].partition(" ")[::2], line[0] == "=") for line in lines]

    def differences(self, overlay: Overlay, tree: str) -> list[str]:
        """Git itself compares, so that a tree which lists a name twice hides nothing."""
        self._commit(ours=overlay)
        return sorted(self._changed("refs/heads/ours", tree))

    def merge(
        self, base: Overlay, ours: Overlay, theirs: Overlay
    ) -> tuple[Files, list[str] | None]:
        """What merging changes in ours, and the conflicting paths: None if it is clean."""
        key = tuple((each.tree, frozenset(each.files.items())) for each in (base, ours, theirs))
        if key not in self._merged:
            self._commit(base=base, ours=ours, theirs=theirs)
            form = ("--write-tree", "-z", "--name-only", "--no-messages")
            call = self._git("merge-tree", *form, "refs/heads/ours", "refs/heads/theirs").wait()
            tree, *paths = map(os.fsdecode, records(call.output((0, 1) if call.stdout else (0,))))
            changed = self._changed("refs/heads/ours", tree)
            self._merged[key] = changed, paths if call.code else None
        return self._merged[key]

    def carried(self, base_tree: str, onto: Overlay, tree: str) -> Files | None:
        changed, conflicts = self.merge(Overlay(base_tree, {}), onto, Overlay(tree, {}))
        return changed if conflicts is None else None

    def adds(self, triples: Iterable[Sides]) -> dict[Sides, bool | None]:
        """Whether merging changes our file, or None on a conflict. One merge answers for all.

        It leaves out every triple that is not of three plain files.
        """
        asked = [sides for sides in set(triples) if all(each[:3] == "100" for each in sides)]
        plain = [sides for sides in asked if sides not in self._adds]
        names = [f"{number // _FILES_A_FOLDER}/{number}" for number in range(len(plain))]
        trees = (dict(zip(names, column, strict=True)) for column in zip(*plain, strict=True))
        changed, clashes = (
            self.merge(*(Overlay(self.empty, t) for t in trees)) if plain else ({}, [])
        )
        failed = set(clashes or ())
        answers = (None if name in failed else name in changed for name in names)
        self._adds.update(zip(plain, answers, strict=True))
        return {sides: self._adds[sides] for sides in asked}

    def _changed(self, old: str, new: str) -> Files:
        output = self._git("diff-tree", *_RAW, old, new, "--").output()
        return {path: new for _, edits in _sections(output) for path, (_, new) in edits.items()}

    def _commit(self, **overlays: Overlay) -> None:
        """A branch of each name, where the first is the parent of the others."""
        script = []
        for number, (name, (tree, files)) in enumerate(overlays.items(), 1):
            heading = f"commit refs/heads/{name}\nmark :{number}\ncommitter <> 0 +0000\ndata 0\n"
            parent = "from :1\n" if number > 1 else ""
            script.append(f'{heading}{parent}M 040000 {tree} ""\n'.encode())
            # Deletions first: a file may take the place of a folder.
            for path, side in sorted(files.items(), key=lambda pair: bool(pair[1])):
                verb = f"M {side}" if side else "D"
                script.append(b"%b %b\n" % (verb.encode(), quoted(os.fsencode(path))))
        self._git("fast-import", "--quiet", "--force", input=b"".join(script)).output()

    def _git(self, *args: str, input: bytes = b"") -> Call:
        return self.vault.start(*_QUICK, *args, input=input, env=self._own)

    def _text(self, *args: str, input: bytes = b"") -> str:
        return self._git(*args, input=input).output().decode().strip()


def _sections(output: bytes) -> Iterator[tuple[list[str], Edits]]:
    """Raw diffs, each under a heading of object ids or, for a single diff, under none."""
    sections: list[tuple[list[str], Edits]] = []
    for heading, old_mode, new_mode, old, new, path in _HEADING_OR_EDIT.findall(output):
        if heading or not sections:
            sections.append((heading.decode().split(), {}))
        if not heading:
            name = os.fsdecode(path) + "/" * (b"040000" in (old_mode, new_mode))
            sections[-1][1][name] = _side(old_mode, old), _side(new_mode, new)
    return iter(sections)


def _side(mode: bytes, id: bytes) -> str:
    return f"{mode.decode()} {id.decode()}" if int(mode) else ""
