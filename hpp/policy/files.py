"""Programs that delete, copy and move files."""

from __future__ import annotations

import os

from hpp.policy import paths
from hpp.policy.unknown import UNKNOWN, known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.call import Call


def remove(call: Call) -> str:
    recursive = call.options.has("recursive") or call.entry.get("recursive", False)
    if recursive and not call.operands and call.stdin:
        call.report("recursive-delete")
    for word in call.operands:
        call.delete(word, recursive)
    return ""


def archive(call: Call) -> str:
    """tar, which can delete what it has packed."""
    for word in call.operands if call.options.has("remove-files") else ():
        call.delete(word, recursive=True)
    return call.output()


def format_(call: Call) -> str:
    """mkfs and its kin, which are harmless on an image file."""
    if any(not known(word) or word.startswith("/dev/") for word in call.operands):
        call.report("wipe-device")
    return UNKNOWN


def mkdir(call: Call) -> str:
    """A folder that this command makes holds no earlier work."""
    for word in call.operands:
        path = paths.real(call.shell.path(word))
        call.inquiry.touch(path, "write")
        if known(path) and not paths.is_glob(path) and not os.path.lexists(path):
            call.inquiry.folders.add(path)
    return ""


def copy(call: Call) -> str:
    """cp, mv, ln and install."""
    words = call.operands + call.options.values("target-directory")
    if len(words) < 2:
        return ""
    *sources, destination = words
    for source in sources:
        call.touch(f"{destination}/{source.rstrip('/').rpartition('/')[2]}", "write")
        if call.entry.get("moves"):
            call.touch(source, "remove")
            if destination == "/dev/null":
                call.delete(source, recursive=True)
            call.inquiry.folders.clear()  # One of them may hold earlier work now.
        if call.entry.get("links"):
            call.touch(source, "write")
        if content := call.shell.read(source):
            call.shell.write(destination, content)
    call.touch(destination, "write")
    return ""


def dd(call: Call) -> str:
    for word in call.operands:
        if word.startswith("of="):
            call.shell.write(word[3:], call.stdin or UNKNOWN)
    return call.output()
