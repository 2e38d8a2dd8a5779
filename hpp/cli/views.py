"""The pieces of text that several commands show."""

from collections.abc import Iterable, Mapping
from typing import Any

from hpp import text
from hpp.cli.replies import lines, table

Row = Mapping[str, Any]


def state_of(item: Row) -> str:
    if item["ended"]:
        return str(item["ended"])
    marks = {
        "stale": item["stale"],
        "needs-fix": item["needs_fix"],
        "deferred": item["deferred"],
        "under-review": item.get("under_review"),
        "interrupted": item["interrupted"],
        "merged": item["merged"],
    }
    return " ".join([item["state"], *(mark for mark, holds in marks.items() if holds)])


def why_of(item: Row) -> str:
    stale = item["stale"]
    if stale and stale["paths"]:
        return f"{stale['reason']} ({text.listed(stale['paths'])}); {item['why']}"
    return str(item["why"])


def item_lines(item: Row) -> list[str | None]:
    """An item's state and what keeps it there, without the next command."""
    others = [each["message"] for each in item["unmet"] if each["message"] != item["why"]]
    (state, _, marks), why = state_of(item).partition(" "), why_of(item)
    # The reason of a finished item already begins with its state.
    if item["ended"] or (state == "verified" and why.startswith(state)):
        said = why
    else:
        said = f"{state} ({marks.replace(' ', ', ')}): {why}" if marks else f"{state}: {why}"
    return [
        f"{item['id']} is {said}",
        *(f"  also: {message}" for message in others),
    ]


def finding(each: Row) -> str:
    place = ":".join(str(part) for part in (each["file"], each["line"]) if part)
    return f"[{each['severity']}] {place}{': ' if place else ''}{each['claim']}"


def actor(each: Row) -> str:
    hosts = ", ".join(dict.fromkeys(session.partition(":")[0] for session in each["sessions"]))
    model = f"{each['model']}, family {each['family']}" if each["family"] else "model not declared"
    return f"{each['lane']} ({model}{f', in {hosts}' if hosts else ''})"


def maker_lines(makers: Iterable[Row]) -> list[str]:
    """One line for each lane and model, however many sessions it took."""
    merged: dict[tuple[str, str], Row] = {}
    for each in makers:
        known = merged.get((each["lane"], each["model"]), {"sessions": ()})
        sessions = [*known["sessions"], *each["sessions"]]
        merged[each["lane"], each["model"]] = {**each, "sessions": sessions}
    return [f"  maker: {actor(each)}" for each in merged.values()]


def verdict_lines(verdicts: Iterable[Row]) -> list[str | None]:
    found: list[str | None] = []
    for each in verdicts:
        found.append(
            f"verdict: {each['verdict']} by {actor(each['checker'])}, origin {each['origin']}"
        )
        found.append(each["note"] and f"  {each['note']}")
        found += [f"  {finding(one)}" for one in each["findings"]]
    return found


def checks(results: Iterable[Row]) -> str:
    def detail(result: Row) -> str:
        tests = result["tests"]
        counts = tests and ", ".join(
            f"{tests[kind]} {kind}" for kind in ("passed", "failed", "skipped")
        )
        made = result["artifacts"] and f"{len(result['artifacts'])} artifacts"
        return "; ".join(filter(None, [counts or "no test report", made, result["detail"]]))

    rows = [(r["name"], r["outcome"], f"{r['seconds']:.1f} s", detail(r)) for r in results]
    return table(("CHECK", "OUTCOME", "TIME", "TESTS"), rows) if rows else ""


def dossier(shown: Row) -> str:
    """Warnings come last, where a long diff cannot push them off the screen."""
    heading = lines(
        f"{shown['id']}: {shown['title']}",
        *(f"  accept: {each}" for each in shown["acceptance"]),
        shown["scope"] and f"  scope: {' '.join(shown['scope'])}",
        *maker_lines(shown["makers"]),
        f"  change {shown['change'][:12]}, from {shown['base'][:12] or 'nothing'}",
    )
    since = shown["since_last_verdict"]
    parts = [
        heading,
        text.block(shown["diff"] or ""),
        since and f"Since the last verdict:\n{text.block(since)}",
        text.block(shown["summary"]),
        checks(shown["checks"]),
        lines(*verdict_lines(shown["verdicts"])),
        lines(*(f"warning: {each['message']}" for each in shown["warnings"])),
    ]
    return "\n\n".join(part.rstrip("\n") for part in parts if part)


def events(entries: Iterable[Row]) -> str:
    rows = [
        (
            e["seq"],
            e["time"][:19] + "Z",
            e["type"],
            e["item"],
            e["actor"].get("lane"),
            text.gist(e["data"]),
        )
        for e in entries
    ]
    return table(("SEQ", "TIME", "EVENT", "ITEM", "LANE", "DETAIL"), rows) if rows else "no events"
