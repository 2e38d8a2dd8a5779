"""What makers and checkers are told. The wording is in `rules/`."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from string import Template

from hpp import data, text
from hpp.app.dossier import Dossier
from hpp.errors import refuse
from hpp.instruments.context import Block, compile_blocks
from hpp.protocol.canonical import digest
from hpp.protocol.config import Config
from hpp.protocol.work import Spec
from hpp.secrets import scrub

_MOST_PARTS = 50
# Room for the fixed wording, and for the lines around each block.
_FRAME = 3000


def review_prompts(shown: Dossier, budget: int) -> list[str]:
    """One prompt or, for a diff that does not fit the budget, one for each part. Nothing is cut."""
    warnings = [each["message"] for each in shown["warnings"]]
    always = {
        "spec": _spec(shown["id"], shown["title"], shown["acceptance"], shown["scope"]),
        "evidence": "\n".join(map(_check, shown["checks"])),
        "warnings": "\n".join(warnings),
    }
    extras = [
        Block("changed files", 2, shown["summary"]),
        Block("changes since the last verdict", 1, shown["since_last_verdict"] or ""),
    ]
    always |= _fitted(extras, budget // 4)
    room = budget - _FRAME - sum(map(len, always.values()))
    diff = scrub(shown["diff"] or "")
    if room < _FRAME or len(diff) > room * _MOST_PARTS:
        message = f"{shown['id']} does not fit {_MOST_PARTS} prompts of {budget} characters"
        raise refuse("diff-too-large", message, f"hpp review {shown['id']}")
    parts = list(_parts(diff, room))
    names = [f"diff, part {n} of {len(parts)}, each judged apart" for n in range(1, len(parts) + 1)]
    labelled = zip(names if len(parts) > 1 else ["diff"], parts, strict=True)
    return [_prompt("checker", always | {name: part}) for name, part in labelled]


def maker_prompt(spec: Spec, config: Config, feedback: Sequence[Block], budget: int) -> str:
    criteria = [
        f"{each.text} [spec: {spec.id}/{each.id or number}]"
        if "coverage" in config.require.measurements
        else each.text
        for number, each in enumerate(spec.acceptance, 1)
    ]
    always = {
        "spec": _spec(spec.id, spec.title, criteria, spec.scope),
        "checks": "\n".join(shlex.join(check.run) for check in config.checks.values()),
    }
    room = budget - _FRAME - sum(map(len, always.values()))
    return _prompt("maker", always | _fitted(feedback, room))


def _spec(name: str, title: str, acceptance: Iterable[str], scope: Sequence[str]) -> str:
    rows = [f"item: {name}", f"title: {title}", *(f"accept: {each}" for each in acceptance)]
    return "\n".join(rows + [f"scope: {' '.join(scope)}"] * bool(scope))


def _check(result: dict[str, object]) -> str:
    tests = result["tests"] or "no test report"
    return f"{result['name']}: {result['outcome']}; command {result['command']}; tests {tests}"


def _fitted(blocks: Sequence[Block], budget: int) -> dict[str, str]:
    """Whole blocks by priority, and the names of those that had no room."""
    clean = {each.source: each._replace(content=scrub(each.content)) for each in blocks}
    compiled = compile_blocks(clean.values(), max(budget, 0))
    omitted = [each["source"] for each in compiled["omitted"] if each["chars"]]
    fitted = {each["source"]: clean[each["source"]].content for each in compiled["included"]}
    return fitted | {"left out for lack of room": text.listed(omitted)}


def _parts(diff: str, room: int) -> Iterator[str]:
    """Cut between files if possible, else between lines."""
    while len(diff) > room:
        ends = diff.rfind("\ndiff --git ", room // 2, room), diff.rfind("\n", room // 2, room)
        cut = next((end + 1 for end in ends if end > 0), room)
        yield diff[:cut]
        diff = diff[cut:]
    yield diff


def _prompt(role: str, material: dict[str, str]) -> str:
    # No text can hold the digest of itself, so none can close its own block.
    mark = digest(material)[:16]
    blocks = (
        f"BEGIN {name} {mark}\n{scrub(content).rstrip()}\nEND {name} {mark}"
        for name, content in material.items()
        if content
    )
    template = Template(data.read(f"rules/{role}.md"))
    return template.substitute(mark=mark, material="\n\n".join(blocks))
