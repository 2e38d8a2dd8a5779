"""Work that may take long says what it is, for a front end to show if it does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

# Asked from another thread, so that the work itself pays nothing for being watched.
SoFar = Callable[[], str] | None
Watcher = Callable[[str, SoFar], AbstractContextManager[None]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """For the work of this thread alone."""
    before = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(before)


def doing(what: str, so_far: SoFar = None) -> AbstractContextManager[None]:
    """Work without `so_far` may ask for a password, which nothing may be drawn over."""
    watch = _watcher.get()
    return watch(what, so_far) if watch else nullcontext()


def share(done: int, total: int) -> str:
    return f"{done / max(total, done, 1):.0%}"
