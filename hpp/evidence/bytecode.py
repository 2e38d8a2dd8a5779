"""Keeping Python's bytecode cache from changing the tree, or standing in for its source."""

import os
import struct

_UNCHECKED_HASH = 1


def environment(cwd: str, scratch: str) -> dict[str, str]:
    """An empty cache makes Python compile even its own library, so it is used only in doubt."""
    if _has_doubtful_cache(cwd):
        return {"PYTHONPYCACHEPREFIX": os.path.join(scratch, "bytecode")}
    return {"PYTHONDONTWRITEBYTECODE": "1"}


def _has_doubtful_cache(top: str) -> bool:
    for folder, folders, files in os.walk(top):
        if os.path.basename(folder) == "__pycache__":
            if any(_is_doubtful(folder, name) for name in files if name.endswith(".pyc")):
                return True
        elif folder != top and ("pyvenv.cfg" in files or "CACHEDIR.TAG" in files):
            folders.clear()
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
    return False


def _is_doubtful(folder: str, name: str) -> bool:
    """Whether Python would take this file although its source may have changed since.

    Python compares only the source's size and its mtime in whole seconds.
    """
    try:
        source = os.stat(os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py"))
        with open(os.path.join(folder, name), "rb") as cached:
            flags, *stamp = struct.unpack("<4xIII", cached.read(16))
            compiled = os.fstat(cached.fileno()).st_mtime_ns
    except (OSError, struct.error):
        return False
    if flags:
        return bool(flags == _UNCHECKED_HASH)
    accepted = stamp == [int(source.st_mtime) % 2**32, source.st_size % 2**32]
    return accepted and source.st_ctime_ns >= compiled
