"""The pages. Each method asks `hpp.app` and returns the HTML of one."""

import os
import time
from collections.abc import Container, Sequence
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from hpp import secrets
from hpp.app import chronicle, flow_views, overview, probing, progress, tasks
from hpp.app.assessor import Assessor
from hpp.app.atlas import Atlas, Wave
from hpp.app.journal import list_events
from hpp.app.project import Project
from hpp.app.results import saved_results
from hpp.errors import Refusal
from hpp.protocol.manifest import STATES
from hpp.web.rendering import render

MOST_RUNS = 50
_WAVES_A_PAGE, _ITEMS_A_WAVE, _ITEMS_A_PAGE = 8, 30, 300
_CARDS_A_COLUMN, _QUIET_CARDS, _RECENT_EVENTS = 50, 4, 12
_ROUTINE = ("effort_begun", "turn_begun", "turn_ended", "review_opened", "worktree_ready")


class Site:
    """With `included`, the pages are for a file that leaves this machine and has those items.

    With an `assessor`, they all show the files as it first saw them.
    """

    def __init__(
        self,
        results: Sequence[str] = (),
        included: Container[str] | None = None,
        assessor: Assessor | None = None,
    ) -> None:
        self.results, self.included, self.atlas = results, included, Atlas()
        self._assessor = assessor

    def board(self, project: Project) -> str:
        assessor = self._assessor or Assessor(project)
        status = progress.status(project, assessor=assessor)
        board = overview.board(project, brief=True, assessor=assessor)
        held = {item["id"]: item for lane in board["lanes"] for item in lane["items"]}
        now = time.time()
        lanes = {
            lane["lane"]: {**lane, "seen": _moment(now - lane["seconds_since_seen"])}
            for lane in sorted(board["lanes"], key=lambda each: each["liveness"] == "dead")
        }
        cards: dict[str, list[Any]] = {state: [] for state in STATES}
        for item in status["items"]:
            cards[item["state"]].append(held.get(item["id"], item))
        cards["planned"] = chronicle.brief_items(assessor, status["ready"][:_QUIET_CARDS])
        unmerged = [i for i in held.values() if i["state"] == "verified" and not i["merged"]]
        recent = chronicle.recent_items(project, _QUIET_CARDS, verified=True, assessor=assessor)
        closed = {item["id"]: item for item in [*unmerged[::-1], *recent["items"]]}
        cards["verified"] = list(closed.values())[:_QUIET_CARDS]
        events = list_events(project, last=10 * _RECENT_EVENTS)
        return self._page(
            "board",
            status=status,
            board=board,
            lanes=lanes,
            cards={state: items[:_CARDS_A_COLUMN] for state, items in cards.items()},
            events=[each for each in events if each["type"] not in _ROUTINE][-_RECENT_EVENTS:],
            services=probing.health(project, probing="none")["services"],
        )

    def work(
        self,
        project: Project,
        search: str = "",
        state: str = "",
        wave: int | None = None,
        start: int | None = None,
    ) -> str:
        """Some waves from number `start` on or, given one `wave`, its items from `start` on."""
        status = progress.status(project, assessor=self._assessor)
        waves = self.atlas.waves(project, status["items"], search, state)
        waves = [each for each in waves if wave in (None, each["index"])]
        for each in waves:
            each["items"].sort(key=lambda n: (not n["status"], n["state"] == "verified"))
        matching = sum(len(each["items"]) for each in waves)
        if self.included is not None:
            start, step, end, shown = 0, len(waves), len(waves), _cut(waves, 0, matching)
        elif wave is None:
            step, end = _WAVES_A_PAGE, len(waves)
            start = _first_open(waves) if start is None else start
            shown = _cut(waves[start : start + step], 0, _ITEMS_A_WAVE)
        else:
            start, step, end = start or 0, _ITEMS_A_PAGE, matching
            shown = _cut(waves, start, step)
        return self._page(
            "work",
            waves=shown,
            matching=matching,
            status=status,
            asked={"search": search, "state": state, "wave": wave},
            earlier=max(start - step, 0) if start else None,
            later=start + step if start + step < end else None,
        )

    def item(self, project: Project, name: str) -> str:
        item = chronicle.item_chronicle(project, name, assessor=self._assessor)
        if self.included is not None:
            # The log is scrubbed as it is written, but a diff comes straight from the files.
            changes = item["changes"]
            changes["diff"] = secrets.scrub(changes["diff"])
            changes["since_last_verdict"] = secrets.scrub(changes["since_last_verdict"] or "")
            item["next"] = item["next"].replace(item["worktree"] or ".", ".")
            item["worktree"] = None
        return self._page("item", item=item)

    def runs(self, project: Project) -> str:
        runs = flow_views.list_runs(project)["runs"]
        queued = [tasks.show_task(project, t["id"]) for t in tasks.list_tasks(project)["tasks"]]
        left_out = max(len(runs) - MOST_RUNS, 0)
        return self._page("runs", runs=runs[:MOST_RUNS], left_out=left_out, tasks=queued)

    def run(self, project: Project, name: str) -> str:
        return self._page("run", run=flow_views.flow_status(project, name, answers=True))

    def benchmark(self, _: Project) -> str:
        return self._page("benchmark", results=saved_results(self.results))

    def refusal(self, refusal: Refusal) -> str:
        return self._page("refusal", unmet=refusal.unmet)

    def _page(self, template: str, **values: object) -> str:
        return Markup(render(template, included=self.included, **values))


def name_of(project: Project) -> str:
    """The main checkout's folder, whichever worktree this is."""
    folder = project.here.common_dir.removesuffix(".git").rstrip("/")
    return os.path.basename(folder)


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(round(seconds), UTC).isoformat()


def _first_open(waves: list[Wave]) -> int:
    """Where to begin so that finished waves do not fill the page."""
    unfinished = (at for at, wave in enumerate(waves) if wave["items"][0]["state"] != "verified")
    return max(min(next(unfinished, 0) - 1, len(waves) - _WAVES_A_PAGE), 0)


def _cut(waves: list[Wave], start: int, most: int) -> list[dict[str, Any]]:
    return [
        {"index": w["index"], "nodes": w["items"][start : start + most], "count": len(w["items"])}
        for w in waves
    ]
