"""Git's settings for a worktree. A process asks git once, for as long as the files say the same."""

import os
from collections.abc import Callable

from hpp.repo.git import records, start
from hpp.repo.locate import Worktree

Settings = dict[bytes, bytes]

_VARIABLES = (b"GIT_CONFIG_GLOBAL", b"GIT_CONFIG_SYSTEM", b"GIT_CONFIG_NOSYSTEM", b"PATH")
_MOST_KNOWN = 64
_known: dict[tuple[bytes | None, ...], Settings] = {}


def ask(worktree: Worktree) -> Callable[[], Settings]:
    """Returns at once, with what waits for the answer."""
    files = _usual_files(worktree)
    before = _state(files)
    if (known := _known.get(before)) is not None:
        return lambda: known
    call = start(worktree, "config", "-z", "--list", "--show-origin")

    def answer() -> Settings:
        fields = records(call.output())
        parts = (record.partition(b"\n") for record in fields[1::2])
        found = {name: value if has_value else b"true" for name, has_value, value in parts}
        top = os.fsencode(worktree.top)
        named = (each.removeprefix(b"file:") for each in fields[::2] if each != b"command line:")
        origins = {os.path.join(top, each) for each in named}
        # An include can begin to count while every one of these files stays as it is.
        includes = any(name.startswith(b"include") for name in found)
        if origins <= set(files) and not includes and _state(files) == before:
            if len(_known) >= _MOST_KNOWN:
                _known.clear()
            _known[before] = found
        return found

    return answer


def user_file(name: bytes) -> bytes:
    """Where git looks for the user's file of that name, unless a setting says otherwise."""
    return (os.environb.get(b"XDG_CONFIG_HOME") or b"~/.config") + b"/git/" + name


def content(path: bytes) -> bytes:
    """Empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _usual_files(worktree: Worktree) -> list[bytes]:
    named = (os.environb.get(name, b"") for name in _VARIABLES[:2])
    users = map(os.path.expanduser, (b"~/.gitconfig", user_file(b"config")))
    own = map(os.fsencode, (f"{worktree.common_dir}/config", f"{worktree.git_dir}/config.worktree"))
    return [b"/etc/gitconfig", *named, *users, *own]


def _state(files: list[bytes]) -> tuple[bytes | None, ...]:
    return *map(os.environb.get, _VARIABLES), *map(content, files)
