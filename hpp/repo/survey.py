"""Everything that decides a snapshot, gathered without reading a source file or writing at all."""

import os
import stat
import time

from hpp.repo import refs, settings
from hpp.repo.git import Call, records, start
from hpp.repo.locate import Worktree, worktree_at

# Mode, size, inode, mtime and ctime, the times in nanoseconds.
Stamp = tuple[int, int, int, int, int]

NO_INDEX = {"GIT_INDEX_FILE": ""}
# Each of these, left to the user's config, can hide an edit or disturb the user's own index.
_PINNED = (
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.protectHFS=false",
    "core.protectNTFS=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
)
_OPTIONS = tuple(word for setting in _PINNED for word in ("-c", setting))
_LIST, _TRACKED, _UNTRACKED = (
    ("ls-files", "-z", "-t"),
    "--stage",
    ("--others", "--exclude-standard"),
)
_UNTRACKED_TAG = b"? "
# Past this size of git's index, a second git that looks for new files meanwhile pays for itself.
_LARGE_INDEX = 1 << 15
_FINE_MARGIN = 25_000_000
_COARSE_MARGIN = 2_000_000_000
_COARSE_TICK = 10_000_000


def plumbing(
    worktree: Worktree, *args: str, input: bytes = b"", env: dict[str, str] | None = None
) -> Call:
    """Start a git command that looks at working files, with its shortcuts turned off."""
    env = {"GIT_ATTR_NOSYSTEM": "1", **(env or {})}
    return start(worktree, f"--work-tree={worktree.top}", *_OPTIONS, *args, input=input, env=env)


class Survey:
    """One look at a worktree. Paths are bytes, relative to its top folder."""

    def __init__(self, worktree: Worktree) -> None:
        self.worktree = worktree
        self.started = time.time_ns()
        self.stamps: dict[bytes, Stamp] = {}
        self.folders: list[bytes] = []
        self.nested: dict[bytes, Survey] = {}
        self.attributes: dict[bytes, bytes] = {}
        self.unreadable: list[str] = []
        self._top = os.fsencode(worktree.top) + b"/"

        large = _size(f"{worktree.git_dir}/index") > _LARGE_INDEX
        tracked = plumbing(worktree, *_LIST, _TRACKED, *(() if large else _UNTRACKED))
        untracked = plumbing(worktree, *_LIST, *_UNTRACKED) if large else tracked
        config = settings.ask(worktree)
        self.head = refs.head(worktree).encode()
        self.index = _split(tracked.output())[1]
        self._stamp([record.partition(b"\t")[2] for record in records(self.index)])
        self._stamp_untracked(untracked)
        self._enter_folders()
        self._check_parents()
        self.config = config()
        self.rule_files = {
            b"info/exclude": settings.content(os.fsencode(f"{worktree.common_dir}/info/exclude")),
            b"info/attributes": settings.content(
                os.fsencode(f"{worktree.common_dir}/info/attributes")
            ),
            b"global/ignore": self._global_file(b"core.excludesfile", b"ignore"),
            b"global/attributes": self._global_file(b"core.attributesfile", b"attributes"),
        }

    def flag(self, name: bytes, *, default: bool = False) -> bool:
        value = self.config.get(name)
        return (
            default if value is None else value.lower() not in (b"", b"0", b"false", b"no", b"off")
        )

    def settled(self, ctime: int) -> bool:
        """Whether any later write to a file is sure to give it another ctime than this."""
        margin = _FINE_MARGIN if ctime % _COARSE_TICK else _COARSE_MARGIN
        return ctime < self.started - margin

    def _stamp(self, paths: list[bytes]) -> None:
        stamps, lstat, is_folder = self.stamps, os.lstat, stat.S_ISDIR
        top = os.open(self._top, os.O_RDONLY)
        try:
            for path in paths:
                try:
                    s = lstat(path, dir_fd=top)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    if self._in_real_folder(path):
                        self.unreadable.append(f"{os.fsdecode(path)}: {error.strerror}")
                    continue
                if is_folder(s.st_mode):
                    self.folders.append(path)
                else:
                    stamps[path] = (s.st_mode, s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns)
        finally:
            os.close(top)

    def _stamp_untracked(self, listing: Call) -> None:
        untracked = records(_split(listing.output())[0])
        self._stamp([each.removeprefix(_UNTRACKED_TAG).rstrip(b"/") for each in untracked])
        # Git skips a folder that it cannot open, with only a warning.
        self.unreadable += [
            os.fsdecode(line.removeprefix(b"warning: "))
            for line in listing.stderr.splitlines()
            if b"could not open directory" in line
        ]

    def _enter_folders(self) -> None:
        """Look inside the listed paths that are folders, because git does not."""
        entered = set()
        for path in self.folders:  # It grows as we go.
            if path in entered or not self._in_real_folder(path):
                continue
            entered.add(path)
            if inner := worktree_at(os.fsdecode(self._top + path)):
                self.nested[path] = Survey(inner)
                self.unreadable += self.nested[path].unreadable
            elif not _is_empty(self._top + path):
                before, name = len(self.folders), os.fsdecode(path)
                listing = plumbing(self.worktree, *_LIST, *_UNTRACKED, "--", name, env=NO_INDEX)
                self._stamp_untracked(listing)
                if path in self.folders[before:]:
                    self.unreadable.append(f"{name}: a repository with no working directory")
        self.folders = sorted(entered)

    def _check_parents(self) -> None:
        """Drop what lies behind a symlink, and read each .gitattributes, ignored ones too."""
        parents = {b""}
        for parent in {path.rpartition(b"/")[0] for path in self.stamps}:
            while parent not in parents:
                parents.add(parent)
                parent = parent.rpartition(b"/")[0]
        links = tuple(parent + b"/" for parent in parents if os.path.islink(self._top + parent))
        if links:
            self.stamps = {p: stamp for p, stamp in self.stamps.items() if not p.startswith(links)}
        for parent in sorted(parents):
            path = parent + b"/.gitattributes" if parent else b".gitattributes"
            if os.access(self._top + path, os.F_OK) and not path.startswith(links):
                self.attributes[path] = settings.content(self._top + path)

    def _in_real_folder(self, path: bytes) -> bool:
        parent = os.path.dirname(self._top + path)
        while len(parent) >= len(self._top):
            if os.path.islink(parent):
                return False
            parent = os.path.dirname(parent)
        return True

    def _global_file(self, setting: bytes, name: bytes) -> bytes:
        path = os.path.expanduser(self.config.get(setting, settings.user_file(name)))
        return settings.content(os.path.join(self._top, path))


def _split(listing: bytes) -> tuple[bytes, bytes]:
    """The untracked records, which git lists first, and the tracked ones."""
    if not listing.startswith(_UNTRACKED_TAG):
        return b"", listing
    end = listing.index(b"\0", listing.rfind(b"\0" + _UNTRACKED_TAG) + 1) + 1
    return listing[:end], listing[end:]


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _is_empty(folder: bytes) -> bool:
    try:
        return not os.listdir(folder)
    except OSError:
        return False
