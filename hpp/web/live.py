"""Telling open pages when to look again. Nothing is watched while no page is waiting."""

import asyncio
import time
from contextlib import suppress

from hpp.app.changes import log_mark, work_mark
from hpp.app.project import Project
from hpp.app.requests import answer
from hpp.errors import Refusal

_TICK = 0.05
# Leases run out and result files change without a sign, so a page looks again this often.
_LONGEST_WAIT = 10
# Looking at the worktrees takes at most a tenth of the time, however large they are.
_SHORTEST_PAUSE, _PAUSE_FACTOR = 0.5, 9


class Watch:
    """For use from one event loop. Any number of pages share its looks at the files."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._work = ""
        self._due = 0.0
        self._looking: asyncio.Task[None] | None = None
        self.closing = False

    async def change_from(self, mark: str) -> str:
        """The present mark, as soon as it differs from this one or the wait is over."""
        deadline = time.monotonic() + _LONGEST_WAIT
        while True:
            if not self._looking and time.monotonic() >= self._due:
                self._looking = asyncio.create_task(self._look())
            now = f"{log_mark(self._project)}.{self._work}"
            if now != mark or self.closing or time.monotonic() > deadline:
                return now
            await asyncio.sleep(_TICK)

    async def _look(self) -> None:
        began = time.monotonic()
        with suppress(Refusal):
            self._work = await asyncio.to_thread(answer, self._project.here.top, work_mark)
        ended = time.monotonic()
        self._due = ended + min(
            max(_SHORTEST_PAUSE, (ended - began) * _PAUSE_FACTOR), _LONGEST_WAIT
        )
        self._looking = None
