"""The range check, for a terminal, for a CI job's summary and for git's pre-push hook."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hpp import text
from hpp.cli import terminal, views
from hpp.cli.parsing import Arguments
from hpp.cli.replies import Reply, lines
from hpp.errors import Refusal
from hpp.protocol.manifest import EXIT_CODES

if TYPE_CHECKING:
    from hpp.app.ranges import RangeResult

# GitHub drops a summary of more than 1 MiB.
_MOST_ROWS = 500


def verify_range(given: Arguments) -> Reply:
    from hpp.app import ranges
    from hpp.app.project import Project

    live = terminal.live_output(given.json)
    try:
        with Project() as project:
            found = ranges.verify_range(
                project,
                given.range,
                run_checks=given.run_checks,
                may_rebase=not given.no_rebase,
                live=live,
            )
    except Refusal as refusal:
        why = f"{text.markdown(str(refusal))}\n\nNext: {text.markdown(refusal.unmet[0].fix)}"
        _append(given.summary, f"## hpp: the range could not be checked\n\n{why}\n")
        raise
    _append(given.summary, "\n\n".join(_markdown(found)) + "\n")
    return Reply(found, _words(found), 0 if found["valid"] else EXIT_CODES["refused"])


def pre_push(given: Arguments) -> Reply:
    from hpp.app.pushing import check_push

    found = check_push(sys.stdin.read(), given.remote)
    code = 0 if all(each["valid"] for each in found) else EXIT_CODES["refused"]
    return Reply({"ranges": found}, "\n".join(map(_words, found)), code)


def _verdict(found: RangeResult) -> str:
    span = f"{found['base'][:12]}..{found['head'][:12]}"
    if not found["valid"]:
        return f"refused: {span}"
    return f"valid: {span} brings {'only signed changes' if found['items'] else 'nothing to sign'}"


def _words(found: RangeResult) -> str:
    report = lines(
        _verdict(found),
        *(f"  {i['id']}: {i['title']} ({', '.join(i['approvers'])})" for i in found["items"]),
        *(f"  uncovered: {path}" for path in found["uncovered"]),
        *(f"{each['message']} [{each['code']}]" for each in found["unmet"]),
        *(f"note: {note}" for note in found["notes"]),
        f"signed only in this clone: {text.listed(found['unpushed'])}" if found["unpushed"] else "",
        found["next"] and f"next: {found['next']}",
    )
    return f"{views.checks(found['checks'])}\n{report}" if found["checks"] else report


def _markdown(found: RangeResult) -> Iterator[str]:
    yield f"## hpp: {_verdict(found)}"
    rows = [
        (each["id"], each["title"], ", ".join(each["approvers"]), text.listed(each["paths"], 3))
        for each in found["items"][:_MOST_ROWS]
    ]
    if rows:
        cells = ([cell[:200] for cell in row] for row in rows)
        yield text.markdown_table(("Item", "Title", "Signed by", "Paths"), *cells)
    if len(found["items"]) > _MOST_ROWS:
        yield f"And {len(found['items']) - _MOST_ROWS} more."
    for heading, entries in (
        ("Uncovered paths", found["uncovered"]),
        ("Unmet", [f"{each['message']}. Next: {each['fix']}" for each in found["unmet"]]),
        ("Checks", [f"{each['name']}: {each['outcome']}" for each in found["checks"]]),
        ("Notes", found["notes"]),
    ):
        if entries:
            more = [f"and {len(entries) - _MOST_ROWS} more"] * (len(entries) > _MOST_ROWS)
            yield f"### {heading}"
            yield "\n".join(f"- {text.markdown(each)}" for each in entries[:_MOST_ROWS] + more)


def _append(path: str | None, markdown: str) -> None:
    if path:
        from hpp.formats import documents

        documents.write_text(path, markdown, "a")
