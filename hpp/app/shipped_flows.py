"""Flows for a caller whose commands no policy sees. Anyone can write a flow that runs anything."""

import shlex
import threading
from collections.abc import Mapping
from typing import Any

from hpp.app import flow_catalog, flow_runs, flowing
from hpp.app.flow_engine import Progress
from hpp.app.flow_views import Run
from hpp.app.project import Project
from hpp.errors import refuse


def run_shipped(
    project: Project,
    flow: str,
    inputs: Mapping[str, Any] | None,
    progress: Progress,
    cancel: threading.Event,
) -> Run:
    _require_shipped(project, flow, ["run", flow])
    return flowing.run_flow(project, flow, inputs, progress=progress, cancel=cancel)


def resume_shipped(
    project: Project,
    run: str | None,
    inputs: Mapping[str, Any] | None,
    progress: Progress,
    cancel: threading.Event,
) -> Run:
    with project.log.read() as ledger:
        found = flow_runs.run_named(ledger, run)
    _require_shipped(project, found.source or found.name, ["resume", found.id])
    return flowing.resume_flow(project, found.id, inputs, progress=progress, cancel=cancel)


def _require_shipped(project: Project, flow: str, words: list[str]) -> None:
    if flow == "-" or flow_catalog.load(project, flow).source:
        message = f"{flow} does not ship with hpp, so it can be run only from a shell"
        raise refuse("flow-not-shipped", message, shlex.join(["hpp", "flow", *words]))
