"""Keeping what a library would import, and not use, out of hpp's start-up."""

import _thread
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without(module: str) -> Iterator[None]:
    """For a module that the library takes as optional. Another thread might need it meanwhile."""
    hidden = module not in sys.modules and not _thread._count()
    if hidden:
        sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[module]
