"""This clone's place in a team. Hooks and `status` ask here, so nothing here uses the network."""

import os
import sys
import time
from contextlib import suppress

from hpp.store import files

# The clone that began the log. Its lines name no clone, so a log can join a team unchanged.
FIRST = "first"
_LONGEST_WAIT = 3600
_WAIT_AFTER_A_TRY = 60


class Member:
    """`remote` is empty outside a team. `home` is the store's path and inode when it joined."""

    def __init__(self, remote: str = "", clone: str = FIRST, home: tuple[str, ...] = ()) -> None:
        self.remote, self.clone, self.home = remote, clone, home

    @property
    def ever_joined(self) -> bool:
        """Even after it has left, its log names output and trees that only other clones have."""
        return bool(self.home)

    def is_copied(self, store: str) -> bool:
        """A move keeps the inode, and some mounts keep only the path. A copy has neither."""
        return self.ever_joined and not {*self.home} & {*_home(store)}


def member(store: str) -> Member:
    try:
        with open(f"{store}/team/member", "rb") as file:
            remote, clone, *home = os.fsdecode(file.read()).split("\0")
    except (FileNotFoundError, ValueError):
        return Member()
    return Member(remote, clone, tuple(home))


def set_member(store: str, remote: str, clone: str) -> None:
    content = os.fsencode("\0".join([remote, clone, *_home(store)]))
    files.replace(f"{store}/team/member", content, durable=True)


def _home(store: str) -> tuple[str, str]:
    return store, str(os.stat(store).st_ino)


def stamp(store: str) -> str:
    """Changes with all that a reader sees besides the log."""
    return files.stamp(*(f"{store}/team/{name}" for name in ("member", "held", "synced")))


def synced(store: str) -> float:
    """When this clone last had all that the remote had."""
    return files.time_of(f"{store}/team/synced")


def note_synced(store: str, at: float) -> None:
    files.set_time(f"{store}/team/synced", at)


def as_of(store: str) -> str | None:
    """None outside a team. A time and not an age, so that a remembered answer stays true."""
    if not member(store).remote:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(synced(store)))


def age_notice(store: str) -> str:
    return f"team log as of {when}; `hpp team sync` fetches it" if (when := as_of(store)) else ""


def sync_due(store: str, seconds: float) -> None:
    files.set_time(f"{store}/team/due", time.time() + min(seconds, _LONGEST_WAIT))


def nudge(store: str, top: str) -> float:
    """Start a sync if one is due, and do not wait for it. Gives the seconds until the next."""
    if not (due := files.time_of(f"{store}/team/due")) or not member(store).remote:
        return _LONGEST_WAIT
    if 0 < (left := due - time.time()) <= _LONGEST_WAIT:
        return left
    with suppress(OSError):
        sync_due(store, _WAIT_AFTER_A_TRY)
        # -P keeps the worktree's own files from being imported. The shell leaves no zombie.
        command = [sys.executable, "-P", "-m", "hpp", "team", "sync"]
        argv = ["/bin/sh", "-c", 'cd "$0" && exec "$@" &', top, *command]
        # Some builds of Python cannot start a new session through the lighter posix_spawn.
        from subprocess import DEVNULL, call

        call(argv, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    return 1
