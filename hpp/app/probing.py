"""Probing the services that hpp.toml declares. The last results are a disposable cache."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Literal, TypedDict
from urllib.parse import urlsplit

from hpp import text
from hpp.app import rules
from hpp.app.project import Project
from hpp.instruments import monitors
from hpp.repo import memo
from hpp.secrets import scrub

Probing = Literal["all", "due", "none"]


class Service(TypedDict):
    name: str
    status: monitors.Health
    detail: str
    seconds_since_answer: int | None


class Health(TypedDict):
    healthy: bool
    services: list[Service]


def health(project: Project, *, probing: Probing = "all", now: float | None = None) -> Health:
    """`due` probes only what was not tried within half of its `fresh_for`."""
    with project.log.read() as ledger:
        probes = rules.in_force(project, ledger).sections.get("health", {})
    if not probes:
        return {"healthy": True, "services": []}
    with ThreadPoolExecutor(len(probes)) as pool:
        services = list(pool.map(lambda n: _service(project, n, probes[n], probing, now), probes))
    return {"healthy": all(s["status"] == "healthy" for s in services), "services": services}


def summary(services: Sequence[Service]) -> str:
    return text.line(", ".join(f"{each['name']} {each['status']}" for each in services))


def _service(
    project: Project, name: str, probe: dict[str, Any], probing: Probing, now: float | None
) -> Service:
    key = f"probe {probe['url'] or (project.here.top, probe['run'])}"
    tried, answered, failure = memo.recall(project.here, key) or (0, None, "not probed yet")
    is_due = not 0 <= time.time() - tried < probe["fresh_for"] / 2
    if probing == "all" or (probing == "due" and is_due):
        failure = scrub(_get_in_time(probe) if probe["url"] else _run(probe, project.here.top))
        tried = time.time()
        answered = answered if failure else tried
        memo.save(project.here, key, (tried, answered, failure))
    at = time.time() if now is None else now
    status = monitors.health(answered, at, probe["fresh_for"])
    return {
        "name": name,
        # A recent answer says nothing once a later probe has failed.
        "status": "stale" if failure and status == "healthy" else status,
        "detail": failure or "answered",
        "seconds_since_answer": None if answered is None else round(at - answered),
    }


def _get_in_time(probe: dict[str, Any]) -> str:
    """A socket's timeout bounds neither a name look-up nor a server that answers drop by drop."""
    ends: SimpleQueue[str] = SimpleQueue()
    Thread(target=lambda: ends.put(_get(probe)), daemon=True).start()
    try:
        return ends.get(timeout=probe["timeout"])
    except Empty:
        return f"no answer within {probe['timeout']:g} s"


def _get(probe: dict[str, Any]) -> str:
    """What went wrong, or nothing. No proxy is used and no redirect is followed."""
    url = urlsplit(probe["url"])
    kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
    try:
        with closing(kind(url.netloc, timeout=probe["timeout"])) as connection:
            connection.request("GET", (url.path or "/") + (url.query and f"?{url.query}"))
            status = connection.getresponse().status
    except (OSError, HTTPException, ValueError) as error:
        return str(error)[:200] or type(error).__name__
    return "" if 200 <= status < 300 else f"HTTP status {status}"


def _run(probe: dict[str, Any], folder: str) -> str:
    from hpp.evidence import process

    ended = process.run(
        probe["run"], cwd=folder, env=os.environ, timeout=probe["timeout"], on_output=lambda _: None
    )
    return "" if ended.exit_code == 0 else ended.detail or f"exit code {ended.exit_code}"
