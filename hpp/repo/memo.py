"""Disposable cache files. One that is missing or damaged reads as None."""

import hashlib
import marshal
import os
import time
from contextlib import suppress
from typing import Any

from hpp import __version__
from hpp.repo.locate import Worktree
from hpp.repo.private import Scratch, remove, roots

_PREFIX = "memo-"
_CHECKSUM_SIZE = 32
_DAY = 24 * 3600
_UNUSED_SECONDS = 7 * _DAY


def recall(worktree: Worktree, key: str) -> Any:
    for root in roots(worktree):
        with suppress(OSError, ValueError), open(_path(root, key), "rb") as file:
            checksum, body = file.read(_CHECKSUM_SIZE), file.read()
            if checksum == _checksum(body):
                return marshal.loads(body)
    return None


def remember(scratch: Scratch, key: str, value: Any) -> None:
    body = marshal.dumps(value)
    draft, path = f"{scratch.folder}/memo", _path(scratch.root, key)
    with suppress(OSError):
        with open(draft, "wb") as file:
            file.writelines((_checksum(body), body))
        # Renaming over a file makes ext4 flush the new one first, which a cache does not need.
        remove(path)
        os.rename(draft, path)
        _sweep(f"{scratch.root}/cache")


def save(worktree: Worktree, key: str, value: Any) -> None:
    """Like `remember`, for a caller with no scratch folder. It never makes a store."""
    if os.path.isdir(worktree.store):
        with suppress(OSError):
            scratch = Scratch(roots(worktree)[0])
            remember(scratch, key, value)
            remove(scratch.folder)


def _sweep(cache: str) -> None:
    """Remove what removed worktrees and killed processes left behind.

    A sweep looks at every file, so each leaves a mark that holds off the others for a day.
    """
    mark = f"{cache}/{_PREFIX}swept-{int(time.time()) // _DAY}"
    if os.path.exists(mark):
        return
    open(mark, "wb").close()
    for entry in list(os.scandir(cache)):
        ours = entry.name.startswith((_PREFIX, "tmp-"))
        if ours and entry.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            remove(entry.path)


def _path(root: str, key: str) -> str:
    return f"{root}/cache/{_PREFIX}{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}"


def _checksum(body: bytes) -> bytes:
    digest = hashlib.sha256(__version__.encode())
    digest.update(body)
    return digest.digest()
