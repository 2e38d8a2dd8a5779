"""The files that a run wrote."""

import glob
import hashlib
import os
import stat
from contextlib import suppress


def hash_file(path: str | os.PathLike[str]) -> tuple[int, str]:
    """A file's size and SHA-256, read in constant memory."""
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256")
        return file.tell(), digest.hexdigest()


class Watch:
    """The regular files that match a glob, remembered so that later writes can be told.

    Where a file system keeps whole seconds, a same-size rewrite within one is missed, which can
    fail a check but not pass one.
    """

    def __init__(self, pattern: str, cwd: str) -> None:
        self.pattern = pattern
        self._cwd = cwd
        self._before = self._stamps()

    def written(self) -> list[str]:
        stamps = self._stamps()
        return sorted(path for path in stamps if stamps[path] != self._before.get(path))

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        paths = glob.iglob(self.pattern, root_dir=self._cwd, recursive=True, include_hidden=True)
        for path in paths:
            with suppress(OSError):
                found = os.stat(os.path.join(self._cwd, path))
                if stat.S_ISREG(found.st_mode):
                    # Not ctime: a chmod or a new hard link does not make an old file new.
                    stamps[os.path.normpath(path)] = found.st_ino, found.st_mtime_ns, found.st_size
        return stamps
