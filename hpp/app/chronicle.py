"""Everything about one item, for someone who only looks. It records nothing."""

from itertools import islice
from typing import Any, TypedDict

from hpp.app.assessor import Assessor
from hpp.app.browsing import Detail, show_work
from hpp.app.dossier import dossier
from hpp.app.evidence import Shown, show_evidence
from hpp.app.journal import list_events
from hpp.app.progress import ItemStatus, describe
from hpp.app.project import Project
from hpp.errors import Refusal, listing
from hpp.protocol.frozen import asdict
from hpp.protocol.ledger import item_named
from hpp.protocol.records import Item
from hpp.protocol.turns import Turn
from hpp.repo import objects


class Change(TypedDict):
    diff: str
    since_last_verdict: str | None
    warnings: list[dict[str, str]]
    # Why there is no diff of a change that exists.
    unmet: list[dict[str, str]]


class Chronicle(Detail):
    changes: Change
    evidence: Shown | None
    turns: list[dict[str, Any]]
    # The command with which a person signs it, once there is something to sign.
    approve: str | None


class Recent(TypedDict):
    items: list[dict[str, Any]]


_SIGNING = {"evidenced": " --review", "checked": ""}
_EVENTS_LOOKED_AT = 500


def item_chronicle(project: Project, item: str, *, assessor: Assessor | None = None) -> Chronicle:
    assessor = assessor or Assessor(project)
    detail = show_work(project, item, assessor=assessor)
    with project.log.read() as ledger:
        found, turns = item_named(ledger, item), list(ledger.scan(Turn, f"item {item}"))
    flags = None if detail["needs_fix"] else _SIGNING.get(detail["state"])
    try:
        evidence = show_evidence(project, item, assessor=assessor)
    except Refusal as refusal:
        if refusal.codes != ["no-evidence"]:
            detail["unmet"] = [*detail["unmet"], *listing(refusal.unmet)]
        evidence = None
    return {
        **detail,
        "changes": _change(assessor, found),
        "evidence": evidence,
        "turns": [
            {**asdict(t), "answer": project.log.blobs.shown(t.answer_blob).decode()} for t in turns
        ],
        "approve": None if flags is None else f"hpp approve {item}{flags}",
    }


def recent_items(
    project: Project, most: int = 20, *, verified: bool = False, assessor: Assessor | None = None
) -> Recent:
    """The items that the newest events name, or only the `verified` among them, newest first."""
    events = list_events(project, last=_EVENTS_LOOKED_AT)
    newest = {each["item"]: each for each in events if each["item"]}
    names = sorted(newest, key=lambda name: -newest[name]["seq"])
    if verified:
        with project.log.read() as ledger:
            names = list(islice((n for n in names if item_named(ledger, n).verified), most))
    return {
        "items": [
            {**item, "last_event": newest[item["id"]]["type"], "time": newest[item["id"]]["time"]}
            for item in brief_items(assessor or Assessor(project), names[:most])
        ]
    }


def brief_items(assessor: Assessor, names: list[str]) -> list[ItemStatus]:
    with assessor.project.log.read() as ledger:
        return [describe(assessor, ledger, item_named(ledger, name), brief=True) for name in names]


def _change(assessor: Assessor, item: Item) -> Change:
    result: Change = {"diff": "", "since_last_verdict": None, "warnings": [], "unmet": []}
    project = assessor.project
    try:
        with project.log.read() as ledger:
            facts = assessor.facts(ledger, item)
            shown = dossier(assessor, ledger, facts, with_diff=True) if facts.bytes else None
        if shown:
            result["diff"], result["warnings"] = shown["diff"] or "", shown["warnings"]
            result["since_last_verdict"] = shown["since_last_verdict"]
        elif item.pinned:
            result["diff"] = objects.diff(project.here, item.pinned.base, item.pinned.tree)
    except Refusal as refusal:
        # A file may change while it is read, and a team's log names trees that this clone lacks.
        result["unmet"] = listing(refusal.unmet)
    return result
