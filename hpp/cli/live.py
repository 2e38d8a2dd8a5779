"""Showing the progress of several things at once."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hpp import text
from hpp.cli import terminal
from hpp.cli.replies import lines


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
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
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
