"""Saved results of the benchmark and of suites. Neither is ever written to a repository."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, TypedDict

from hpp.errors import Refusal, Unmet, listing, require
from hpp.formats import results_file


class Saved(TypedDict):
    file: str
    time: str | None
    report: dict[str, Any] | None
    # Why there is no report. A file that is being written again has none for a while.
    unmet: list[dict[str, str]]


def saved_results(paths: Sequence[str]) -> list[Saved]:
    return [_saved(path) for path in paths]


def readable(paths: Sequence[str]) -> list[str]:
    """The paths, once each is known to hold a report."""
    require(Unmet(**each) for saved in saved_results(paths) for each in saved["unmet"])
    return list(paths)


def _saved(path: str) -> Saved:
    name = os.path.basename(path)
    try:
        report = results_file.load(path)
    except Refusal as refusal:
        return {"file": name, "time": None, "report": None, "unmet": listing(refusal.unmet)}
    written = datetime.fromtimestamp(os.path.getmtime(path), UTC).isoformat()
    return {"file": name, "time": written, "report": report, "unmet": []}
