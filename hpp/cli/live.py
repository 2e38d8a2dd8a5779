"""Showing the progress of several things at once, and of work that turns out to be slow."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hpp import activity, text
from hpp.cli import terminal
from hpp.cli.replies import lines

_SLOW_AFTER, _REDRAWN_EVERY = 1, 0.1


@contextmanager
def progress(endings: tuple[str, ...]) -> Iterator[Callable[[str, str], None]]:
    """On a terminal, a line for each item at work, kept up to date. Elsewhere, plain lines."""
    lock = threading.Lock()
    if not sys.stderr.isatty():

        def plainly(item: str, words: str) -> None:
            with lock:
                terminal.tell(lines(f"{item}: {words}"))

        yield plainly
        return
    from rich import progress as bars
    from rich.console import Console

    words_column = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), bars.TimeElapsedColumn(), words_column
    with (
        activity.watched_by(None),
        bars.Progress(*columns, console=Console(stderr=True), transient=True) as display,
    ):
        tasks: dict[str, bars.TaskID] = {}

        def show(item: str, words: str) -> None:
            line = text.line(f"{item}: {words}")
            with lock:
                task = tasks[item] = tasks[item] if item in tasks else display.add_task(line)
                display.update(task, description=line)
                if words.startswith(endings):
                    display.remove_task(tasks.pop(item))
                    display.console.print(line, markup=False, highlight=False, emoji=False)

        yield show


@contextmanager
def when_slow(what: str, so_far: activity.SoFar) -> Iterator[None]:
    """An `activity.Watcher`. Nothing is loaded or drawn for work that ends within a second."""
    if not so_far:
        terminal.tell(text.line(what))
        yield
        return
    over = threading.Event()

    def draw() -> None:
        if not over.wait(_SLOW_AFTER):
            with progress(()) as show:
                while not over.wait(_REDRAWN_EVERY):
                    show(what, so_far())

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        with activity.watched_by(None):
            yield
    finally:
        over.set()
        drawing.join()
