import argparse
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from hpp.app.project import Project
from hpp.app.results import readable
from hpp.cli.parsing import Arguments, Parser, positive
from hpp.cli.replies import Reply, lines
from hpp.extras import require_extra
from hpp.formats import documents

_MOST_PAGES = 200


def define_serve(parser: Parser) -> None:
    _results_option(parser.runs(_serve, "hpp serve --open"))
    parser.add_argument("--port", type=_port, metavar="N", help="0 picks a free one")
    parser.flag("--open", "open it in your browser")


def define_report(parser: Parser) -> None:
    _results_option(parser.runs(_report, "hpp report --html ../report.html"))
    parser.add_argument("--html", required=True, metavar="FILE", help="the file to write")
    which = parser.add_mutually_exclusive_group()
    meaning = "give only these items a page"
    which.add_argument("--item", action="extend", nargs="+", default=[], metavar="ID", help=meaning)
    meaning = f"give at most so many items a page (default: {_MOST_PAGES})"
    which.add_argument("--most", type=positive, default=_MOST_PAGES, metavar="N", help=meaning)


def _results_option(parser: Parser) -> None:
    meaning = "show what `hpp benchmark --json` or `hpp eval run --json` printed"
    parser.add_argument("--benchmark", action="append", default=[], metavar="FILE", help=meaning)


def _port(word: str) -> int:
    if not word.isdecimal() or int(word) > 65535:
        raise argparse.ArgumentTypeError(f"{word!r} is not a port from 0 to 65535")
    return int(word)


def _results(given: Arguments) -> list[str]:
    """The files, once each is known to be readable."""
    if odd := [
        p for p in given.benchmark if p == "-" or (os.path.exists(p) and not os.path.isfile(p))
    ]:
        given.parser.error(f"--benchmark takes a file that can be read again, not {odd[0]}")
    return readable(given.benchmark)


def _serve(given: Arguments) -> Reply:
    require_extra("hpp serve", "web", "jinja2", "starlette", "uvicorn")
    from hpp.web.server import Dashboard

    with Project() as project:
        dashboard = Dashboard(project, given.port, _results(given))
        address = {"url": dashboard.url, "token": dashboard.token, "link": dashboard.link}
        words = lines(f"dashboard: {dashboard.link}", "The link is its password. Ctrl-C stops it.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        Reply(address, words).say(given.json, [])
        with suppress(KeyboardInterrupt), _opened(dashboard.link) if given.open else nullcontext():
            dashboard.until_stopped()
    sys.exit(0)


@contextmanager
def _opened(link: str) -> Iterator[None]:
    """Every user can read a process's arguments, so the browser gets a private file's name."""
    import tempfile
    import webbrowser

    with tempfile.TemporaryDirectory(prefix="hpp-") as folder:
        page = Path(folder, "dashboard.html")
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={link}">')
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


def _report(given: Arguments) -> Reply:
    require_extra("hpp report", "web", "jinja2")
    from hpp.web.report import report

    with Project() as project:
        made = report(project, results=_results(given), items=given.item, most=given.most)
    documents.write_text(given.html, made.html)
    rest = f"; {made.left_out} more are only in the work graph" if made.left_out else ""
    return Reply(
        {"file": given.html, "items": made.items, "left_out": made.left_out},
        lines(f"wrote {given.html}; items with a page: {made.items}{rest}"),
    )
