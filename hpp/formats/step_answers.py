"""How a step is told to answer, and how its answer is read."""

import json
import re
from typing import Any

from hpp.errors import Refusal
from hpp.formats import json_schemas
from hpp.formats.answers import closing_object, verdict_in
from hpp.protocol import canonical, graph
from hpp.protocol.replies import Slot
from hpp.protocol.schedule import written
from hpp.protocol.steps import Flow
from hpp.protocol.tally import position_of
from hpp.protocol.work import passes, spec_of

_VERDICT = (
    'End with one JSON object and nothing after it: {"verdict": "pass" or "fail", "findings":'
    ' [{"severity": "high", "medium" or "low", "file": "...", "line": 1, "claim": "..."}]}.'
    " A finding of high severity makes the verdict a fail."
)
_BARE_VERDICT = len('{"verdict":"pass","findings":[]}')
# For the outputs that have a schema in the manifest, the key that takes a side.
_SIDES = {"vote": "position", "ruling": "choice"}


def closing(slot: Slot) -> str:
    step = slot.step
    if step.output in ("text", "verdict"):
        return _VERDICT if step.output == "verdict" else ""
    said = ["End with one JSON object and nothing after it."]
    if schemas := _schemas(slot):
        said += ["It has to fit:", *(json.dumps(each, sort_keys=True) for each in schemas)]
    elif len(step.writes) > 1:
        said.append(f"It has the keys {', '.join(step.writes)}.")
    if slot.options and step.output in _SIDES:
        said.append(f'The "{_SIDES[step.output]}" is one of {json.dumps(slot.options)}.')
    return "\n".join(said)


def read(flow: Flow, slot: Slot, text: str) -> Any:
    """Raises ValueError for an answer that its step cannot use."""
    step = slot.step
    value: Any = text.strip()
    if step.output == "verdict":
        value = verdict_of(text)
    elif step.output != "text":
        value = _json(text)
    for schema in _schemas(slot):
        json_schemas.check(value, schema, "the answer")
    if slot.options and step.output in _SIDES:
        side = value[_SIDES[step.output]]
        if position_of(side) not in map(position_of, slot.options):
            raise ValueError(f"{side!r:.60} is not one of {', '.join(slot.options)}")
    if step.output == "ruling":
        _check_plan(value.get("plan", []))
    for name in step.writes:
        field, part = flow.state[name], written(step, value, name)
        if part is None:
            raise ValueError(f"the answer has no {name}")
        one_more = field.merge == "array_append" and not isinstance(part, list)
        json_schemas.check([part] if one_more else part, field.schema, name)
    return value


def verdict_of(text: str) -> dict[str, Any]:
    said, findings = verdict_in(text)
    passed = passes(said, findings)
    return {"verdict": "pass" if passed else "fail", "findings": canonical.plain(findings)}


def own_words(slot: Slot, text: str) -> int:
    """How many characters an answer has besides white space and the frame of a bare verdict."""
    framed = slot.step.output == "verdict" and '"verdict"' in text
    return max(len("".join(text.split())) - _BARE_VERDICT * framed, 0)


def _schemas(slot: Slot) -> list[dict[str, Any]]:
    step = slot.step
    usual = [json_schemas.shipped(step.output)] if step.output in _SIDES else []
    return [*usual, *([step.schema] if step.schema else [])]


def _json(text: str) -> Any:
    try:
        value: Any = closing_object(text)
    except ValueError:
        try:
            value = json.loads(re.sub(r"\A```\w*|```\Z", "", text.strip()))
        except (ValueError, RecursionError):
            raise ValueError("the answer does not end in JSON") from None
    # Python reads NaN, which is not JSON and could never be stored.
    json.dumps(value, allow_nan=False)
    return value


def _check_plan(plan: list[dict[str, Any]]) -> None:
    """So that whatever a judge gets past here is a spec that `hpp run` takes."""
    needs = {row["id"]: row.get("depends_on", []) for row in plan}
    if len(needs) < len(plan) or any(name not in needs for row in needs.values() for name in row):
        raise ValueError("the plan uses an id twice, or depends on one that it does not have")
    try:
        for row in plan:
            spec_of(row["id"], row["title"], globs=row.get("scope", ()))
        graph.waves(needs)
    except Refusal as refusal:
        raise ValueError(f"the plan: {refusal}") from None
