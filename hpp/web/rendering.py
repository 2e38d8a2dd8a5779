"""Templates, and the one place where anyone's words become HTML."""

import base64
import hashlib
import re
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from hpp import text
from hpp.protocol.manifest import STATES
from hpp.web import diffs

_FOLDER = Path(__file__).parent
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_HEAD, _TAIL = 10_000, 50_000


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@cache
def assets() -> dict[str, str]:
    """The style and the script, with a policy under which a page can run and load nothing else."""
    style, script = (
        "".join(each.read_text("utf-8") for each in sorted(_FOLDER.glob(f"static/*.{kind}")))
        for kind in ("css", "js")
    )
    hashes = [base64.b64encode(hashlib.sha256(x.encode()).digest()) for x in (style, script)]
    policy = (
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; img-src data:;"
        " connect-src 'self'; base-uri 'none'; form-action 'none'"
    ).format(*map(bytes.decode, hashes))
    return {"style": Markup(style), "script": Markup(script), "policy": policy}


def link(*parts: object, **query: object) -> str:
    asked = urlencode({name: value for name, value in query.items() if value not in ("", None)})
    return f"#/{'/'.join(quote(str(part), safe='') for part in parts)}{'?' * bool(asked)}{asked}"


def _inert(value: object) -> object:
    """Jinja escapes markup after this, which spells out control and bidirectional marks."""
    if isinstance(value, str) and not value.isprintable() and not isinstance(value, Markup):
        return text.block(value.encode(errors="backslashreplace").decode())
    return "" if value is None else value


def _output(printed: str) -> str:
    if (extra := len(printed) - _HEAD - _TAIL) > 0:
        printed = f"{printed[:_HEAD]}\n… {extra:,} characters left out …\n{printed[-_TAIL:]}"
    return _COLOURS.sub("", printed).replace("\r\n", "\n").rstrip()


def _marks(item: Mapping[str, Any]) -> list[tuple[str, str]]:
    """What a state leaves unsaid, each with its tone."""
    marks = [
        (item["needs_fix"], "needs fix", "bad"),
        (any(each["code"] == "check-failed" for each in item["unmet"]), "failing", "bad"),
        (item["stale"], "stale", "warn"),
        (item["interrupted"], "interrupted", "warn"),
        (item["deferred"], "deferred", "warn"),
        (item["running"], "running", "busy"),
        (item.get("under_review"), "in review", "busy"),
        (item["merged"], "merged", "good"),
    ]
    return [(word, tone) for holds, word, tone in marks if holds]


@cache
def _environment() -> Environment:
    made = Environment(
        loader=FileSystemLoader(_FOLDER / "pages"),
        autoescape=True,
        auto_reload=False,
        # Folding constants is a sixth of the time to compile, and these templates have few.
        optimized=False,
        finalize=_inert,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals |= {"STATES": STATES, "link": link}
    made.filters |= {
        "diff": diffs.parse,
        "gist": text.gist,
        "marks": _marks,
        "number": "{:,}".format,
        "output": _output,
        "shell": shlex.join,
    }
    return made
