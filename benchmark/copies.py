"""Copying a stage. Every case needs a copy, and `shutil.copytree` would take a fifth of the run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

# Git links a worktree and its repository by absolute paths, in files of these names.
_POINTERS = ("/.git", "/gitdir")
_CACHES = "/.git/hpp/cache"


class _Entry(NamedTuple):
    """`content` is None for a folder, and a path for a symlink."""

    path: str
    content: bytes | str | None
    mode: int = 0


def make(source: str, target: str) -> None:
    """The source is read once, so it must never change."""
    os.mkdir(target)
    for path, content, mode in _entries(source):
        if content is None:
            os.mkdir(target + path)
        elif isinstance(content, str):
            os.symlink(content, target + path)
        else:
            if path.endswith(_POINTERS):
                content = content.replace(os.fsencode(source), os.fsencode(target))
            file = os.open(target + path, os.O_WRONLY | os.O_CREAT, mode)
            try:
                while content:
                    content = content[os.write(file, content) :]
            finally:
                os.close(file)


def remove(folder: str) -> None:
    """Twice as quick as `shutil.rmtree`. What it cannot remove goes with the scratch folder."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            (remove if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
        os.rmdir(folder)


@cache
def _entries(source: str) -> list[_Entry]:
    return list(_walk(source, ""))


def _walk(source: str, folder: str) -> Iterator[_Entry]:
    for entry in list(os.scandir(source + folder)):
        path = f"{folder}/{entry.name}"
        if entry.is_symlink():
            yield _Entry(path, os.readlink(entry))
        elif entry.is_file():
            with open(entry, "rb") as file:
                yield _Entry(path, file.read(), entry.stat().st_mode)
        elif entry.is_dir() and not path.endswith(_CACHES):
            yield _Entry(path, None)
            yield from _walk(source, path)
