"""Copying a stage. Every case needs a copy, and `shutil.copytree` would take a fifth of the run."""

import marshal
import os
from collections.abc import Iterator
from contextlib import suppress

# Git links a worktree and its repository by absolute paths, in files of these names.
_POINTERS = ("/.git", "/gitdir")
_CACHES = "/.git/hpp/cache"

# A path, its content and its mode. The content is None for a folder, and a path for a symlink.
_Entry = tuple[str, bytes | str | None, int]


def save(source: str, image: str) -> None:
    """Put a folder into one file. Of two who do so at once, the first wins."""
    draft = f"{image}.{os.getpid()}"
    with open(draft, "wb") as file:
        marshal.dump((source, list(_walk(source, ""))), file)
    with suppress(FileExistsError):
        os.link(draft, image)


def make(image: str, target: str) -> None:
    with open(image, "rb") as saved:
        source, entries = marshal.loads(saved.read())
    os.mkdir(target)
    for path, content, mode in entries:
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


def _walk(source: str, folder: str) -> Iterator[_Entry]:
    for entry in list(os.scandir(source + folder)):
        path = f"{folder}/{entry.name}"
        if entry.is_symlink():
            yield path, os.readlink(entry), 0
        elif entry.is_file():
            with open(entry, "rb") as file:
                yield path, file.read(), entry.stat().st_mode
        elif entry.is_dir() and not path.endswith(_CACHES):
            yield path, None, 0
            yield from _walk(source, path)
