"""hpp's private objects and caches: in the store, or in a temporary stand-in if it is read-only."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hpp.errors import refuse
from hpp.repo.git import quoted
from hpp.repo.locate import Worktree, note_main

_stand_ins: dict[str, str] = {}


def roots(worktree: Worktree) -> list[str]:
    """The folders that may hold `objects` and `cache`, the more recently written first."""
    stand_in = _stand_ins.get(worktree.store)
    return [stand_in, worktree.store] if stand_in else [worktree.store]


def seeing_all(worktree: Worktree) -> dict[str, str]:
    """The environment in which git reads the private objects as well as the repository's."""
    folders = (os.fsencode(f"{root}/objects") for root in [*roots(worktree), worktree.common_dir])
    listed = b":".join(quoted(folder) for folder in folders if os.path.isdir(folder))
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.fsdecode(listed)}


class Scratch:
    """An empty folder for one call's temporary files, inside a writable root."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.objects = f"{root}/objects"
        self.folder = f"{root}/cache/tmp-{os.urandom(8).hex()}"
        os.makedirs(self.objects, exist_ok=True)
        if not os.access(self.objects, os.W_OK):
            raise PermissionError(self.objects)
        os.makedirs(self.folder)


@contextmanager
def scratch_space(worktree: Worktree) -> Iterator[Scratch]:
    try:
        scratch = Scratch(roots(worktree)[0])
    except OSError:
        scratch = Scratch(_stand_in(worktree))
    with suppress(OSError):
        note_main(worktree)
    try:
        yield scratch
    except OSError as error:
        raise refuse("io-failed", str(error), "hpp doctor") from error
    finally:
        remove(scratch.folder)


def remove(path: str) -> None:
    """Remove a file or folder of ours as far as possible, without the cost of importing shutil."""
    with suppress(OSError):
        if os.path.isdir(path) and not os.path.islink(path):
            for name in os.listdir(path):
                remove(f"{path}/{name}")
            os.rmdir(path)
        else:
            os.unlink(path)


def _stand_in(worktree: Worktree) -> str:
    import tempfile

    try:
        folder = tempfile.mkdtemp(prefix="hpp-")
    except OSError as error:
        message = f"neither {worktree.store} nor a temporary folder can be written"
        raise refuse("store-unwritable", message, "export TMPDIR=<a writable folder>") from error
    atexit.register(_remove_if_owner, folder, os.getpid())
    return _stand_ins.setdefault(worktree.store, folder)


def _remove_if_owner(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        remove(folder)
