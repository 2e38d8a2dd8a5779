"""A throw-away copy of a worktree, in which files can be broken on purpose.

Ignored files are copied too, never linked: checks need the dependencies among them, and a build
that wrote through a link would leave a broken program in the user's folder.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress

from hpp.repo.git import git, start
from hpp.repo.locate import Worktree, worktrees


class Replica:
    def __init__(self, source: Worktree, folder: str) -> None:
        self.original = source.top
        self.top = f"{folder}/{os.path.basename(source.top)}"
        self._left_out = {folder, *(each.top for each in worktrees(source))}
        # A repository of its own, for checks that ask git for a version or a list of files.
        alone = ("--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin")
        git(folder, "clone", *alone, source.top, self.top)
        git(self.top, "remote", "remove", "origin")
        start(self.top, "read-tree", "HEAD").wait()
        self._stamps: dict[str, tuple[int, ...]] = {}
        for path, _ in self._walk(self.original):
            self._copy(path)

    def read(self, path: str) -> bytes:
        with open(self._own(path), "rb") as file:
            return file.read()

    def write(self, path: str, content: bytes) -> None:
        path = self._own(path)
        os.chmod(path, os.stat(path).st_mode | stat.S_IWUSR)
        with open(path, "wb") as file:
            file.write(content)

    def reset(self) -> None:
        """Undo whatever was written since the copy was made."""
        intact = set()
        for path, status in self._walk(self.top):
            if self._stamps.get(path) == _stamp(status):
                intact.add(path)
            elif stat.S_ISDIR(status.st_mode):
                shutil.rmtree(f"{self.top}/{path}")
            else:
                os.unlink(f"{self.top}/{path}")
        for path in [each for each in self._stamps if each not in intact]:
            self._copy(path)

    def _own(self, path: str) -> str:
        real = os.path.realpath(f"{self.top}/{path}")
        if not real.startswith(f"{self.top}/"):
            raise OSError(0, "it is a link out of the repository")
        return real

    def _walk(self, top: str) -> Iterator[tuple[str, os.stat_result]]:
        """Each folder before what it holds, so that the caller may remove it."""
        pending = [""]
        while pending:
            folder = pending.pop()
            with suppress(FileNotFoundError, PermissionError):
                for entry in list(os.scandir(f"{top}/{folder}")):
                    # Bytecode of the project's own could stand in for a mutated file.
                    stale = entry.name == "__pycache__" and "site-packages" not in folder
                    if entry.name == ".git" or entry.path in self._left_out:
                        continue
                    if stale and top == self.original:
                        continue
                    yield folder + entry.name, entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{folder}{entry.name}/")

    def _copy(self, path: str) -> None:
        source, copy = f"{self.original}/{path}", f"{self.top}/{path}"
        # What vanishes or cannot be read is an ignored file; any other fails the snapshot.
        with suppress(FileNotFoundError, PermissionError):
            mode = os.lstat(source).st_mode
            if stat.S_ISLNK(mode):
                os.symlink(self._link_target(source), copy)
            elif stat.S_ISDIR(mode):
                os.mkdir(copy)
            elif stat.S_ISREG(mode):
                shutil.copy2(source, copy)
            self._stamps[path] = _stamp(os.lstat(copy))

    def _link_target(self, link: str) -> str:
        """A link into the worktree leads into the copy; any other leads where it did."""
        target = os.readlink(link)
        full = os.path.normpath(os.path.join(os.path.dirname(link), target))
        for each in (full, os.path.realpath(link)):
            if f"{each}/".startswith(f"{self.original}/"):
                return os.path.relpath(each, os.path.dirname(link))
        return full


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
