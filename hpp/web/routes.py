"""Which address answers with what."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from hpp import text
from hpp.app import (
    browsing,
    chronicle,
    evidence,
    flow_views,
    journal,
    ordering,
    overview,
    probing,
    progress,
    tasks,
)
from hpp.app.requests import answer
from hpp.app.results import saved_results
from hpp.errors import Refusal, refuse
from hpp.web.guard import as_json, refused, status_of
from hpp.web.live import Watch
from hpp.web.rendering import assets, render
from hpp.web.site import Site, name_of

# Takes a Project, then the parts of the path and of the query by name.
Read = Callable[..., Any]

_NUMBERS = ("after", "last", "wave", "start")
_FLAGS = ("all", "ready")


def _reads(site: Site) -> dict[str, Read]:
    return {
        "/status": lambda p, all=False: progress.status(p, every=all),
        "/status/{item}": lambda p, item: progress.item_status(p, item),
        "/resume": lambda p, item=None: progress.resume(p, item),
        "/board": lambda p: overview.board(p),
        "/work": lambda p, state=None, ready=False: {
            "items": browsing.list_work(p, state=state, ready=ready)
        },
        "/waves": ordering.waves,
        "/recent": lambda p: chronicle.recent_items(p),
        "/items/{item}": lambda p, item: chronicle.item_chronicle(p, item),
        "/items/{item}/evidence": lambda p, item: evidence.show_evidence(p, item),
        "/events": lambda p, item=None, after=0, last=1000: {
            "events": journal.list_events(p, item, after=after, last=last)
        },
        "/runs": lambda p: flow_views.list_runs(p),
        "/runs/{run}": lambda p, run: flow_views.flow_status(p, run, answers=True),
        "/tasks": lambda p: tasks.list_tasks(p),
        "/tasks/{task}": tasks.show_task,
        "/health": lambda p: probing.health(p, probing="none"),
        "/benchmark": lambda _: {"results": saved_results(site.results)},
        "/project": lambda p: {"name": name_of(p)},
    }


def _pages(site: Site) -> dict[str, Read]:
    return {
        "/page/board": site.board,
        "/page/work": site.work,
        "/page/item/{name}": site.item,
        "/page/runs": site.runs,
        "/page/run/{name}": site.run,
        "/page/benchmark": site.benchmark,
    }


def application(top: str, results: Sequence[str], watch: Watch) -> Starlette:
    site, shell = Site(results), render("shell", pages={}, about=None, **assets())

    def page_refused(refusal: Refusal) -> Response:
        return HTMLResponse(site.refusal(refusal), status_of(refusal))

    def route(
        path: str,
        read: Read,
        respond: Callable[[Any], Response],
        decline: Callable[[Refusal], Response],
    ) -> Route:
        known = list(inspect.signature(read).parameters)[1:]

        def respond_to(request: Request) -> Response:
            try:
                return respond(answer(top, lambda p: read(p, **_arguments(request, known))))
            except Refusal as refusal:
                return decline(refusal)

        return Route(path, respond_to)

    async def changes(request: Request) -> Response:
        return as_json({"mark": await watch.change_from(request.query_params.get("mark", ""))})

    async def missing(request: Request, _: Exception) -> Response:
        refusal = refuse("not-found", f"nothing is at {request.url.path}", "hpp serve --help")
        return page_refused(refusal) if request.url.path.startswith("/page/") else refused(refusal)

    routes = [
        Route("/", lambda _: HTMLResponse(shell)),
        *(route(path, read, as_json, refused) for path, read in _reads(site).items()),
        *(route(path, read, HTMLResponse, page_refused) for path, read in _pages(site).items()),
        Route("/changes", changes),
    ]
    return Starlette(routes=routes, exception_handlers={404: missing})


def _arguments(request: Request, known: list[str]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, value in request.query_params.items():
        if name not in known:
            raise _bad(f"there is no parameter {name!r}{text.suggestion(name, known)}")
        if name in _NUMBERS and not (value.isdecimal() and len(value) < 16):
            raise _bad(f"{name} is a whole number, not {value!r}")
        if name in _FLAGS and value.lower() not in ("", "1", "true", "0", "false"):
            raise _bad(f"{name} is true or false, not {value!r}")
        flag = value.lower() not in ("0", "false")
        found[name] = int(value) if name in _NUMBERS else flag if name in _FLAGS else value
    return found | request.path_params


def _bad(why: str) -> Refusal:
    return refuse("bad-request", why, "hpp serve --help")
