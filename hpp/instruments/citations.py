"""Whether a text's markers name known sources. It does not prove that they support the claims."""

import re
from collections.abc import Collection, Iterator
from typing import TypedDict

from hpp.errors import refuse

MARKER = r"(?i)\[ID:([^\[\]\n]*)\]"
MOST_PER_SENTENCE = 4
BROKEN = ("UNKNOWN_ID", "RANGE", "EMPTY_MARKER")

# While sentences are found, a marker is hidden behind as many of these as it has characters.
_HIDDEN = "\0"
_CODE = r"(?ms:^ {0,3}(?P<fence>```|~~~).*?(?:^ {0,3}(?P=fence)|\Z))|`[^`\n]+`"
_NOT_PROSE = r"(?m)^[ \t]*\d+[.)](?= )|^ {0,3}#{1,6} .*|https?://[^\s\0]*[^\s\0.!?]"
# Markers that follow the full stop belong to the sentence before them.
_END = (
    r"(?<!\b[A-Za-z]\.[A-Za-z])(?<!\b(?:vs|cf|Dr|Mr|Ms|No|pp))(?<!\bFig)(?<!\bapprox)"
    r"[.!?][\"')*_\u201d]*+(?:[ \t]*+\0++)*(?=\s|\Z)"
    r"|[\u3002\uff01\uff1f]\0*+"
    r"|\n(?=[ \t]*+(?:\r?\n|[-*+|>#]\s|\d+[.)] ))"
)
# A digit inside a name, as in sha256 or UTF-8, states no quantity.
_NUMBER = r"(?<![A-Za-z_\d])(?<![A-Za-z\d][-.])\d"
_SEVERAL = r"[,;]|\d ?(?:-|\u2013|\.\.|to) ?\D{0,20}\d"
_DASH = r" ?(?:-|\u2013|\.\.\.?) ?"


class Problem(TypedDict):
    code: str
    line: int
    message: str


class Citations(TypedDict):
    verdict: str
    markers: int
    cited: list[str]
    unused: list[str]
    problems: list[Problem]


def check(text: str, sources: Collection[str], marker: str, most: int) -> Citations:
    """`marker` is a regular expression whose one group is the id. Code is passed over."""
    known, prose = set(sources), _blanked(_CODE, text.replace(_HIDDEN, " "))
    pattern = _compiled(marker)
    markers = list(pattern.finditer(prose))
    hidden = pattern.sub(lambda found: _HIDDEN * len(found[0]), prose)
    found = sorted([*_broken(markers, known), *_weak(hidden, markers, most)])
    problems: list[Problem] = []
    line, counted = 1, 0
    for at, code, message in found:
        line, counted = line + text.count("\n", counted, at), at
        problems.append({"code": code, "line": line, "message": message})
    cited = known.intersection(map(_id_in, markers))
    broken = any(each["code"] in BROKEN for each in problems)
    return {
        "verdict": "fail" if broken else "warn" if problems else "pass",
        "markers": len(markers),
        "cited": sorted(cited),
        "unused": sorted(known - cited),
        "problems": problems,
    }


def _compiled(marker: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(marker)
        if pattern.groups == 1 and not pattern.search(""):
            return pattern
        why = "it needs exactly one group, which captures the id, and some text around it"
    except (re.error, OverflowError, RecursionError) as error:
        why = str(error)
    raise refuse("bad-marker", f"{marker!r} cannot be the marker: {why}", "hpp cite check --help")


def _blanked(pattern: str, text: str) -> str:
    """Offsets stay as they were."""
    return re.sub(pattern, lambda found: " " * len(found[0]), text)


def _id_in(marker: re.Match[str]) -> str:
    return (marker[1] or "").strip()


def _broken(markers: list[re.Match[str]], known: set[str]) -> Iterator[tuple[int, str, str]]:
    for before, marker in zip([None, *markers], markers, strict=False):
        at, name = marker.start(), _id_in(marker)
        spans = before and re.fullmatch(_DASH, marker.string[before.end() : at])
        if not name:
            yield at, "EMPTY_MARKER", f"{marker[0]} names no source"
        elif spans or (name not in known and re.search(_SEVERAL, name)):
            yield at, "RANGE", f"{marker[0]:.80} stands for several sources: give each a marker"
        elif name not in known:
            yield at, "UNKNOWN_ID", f"there is no source {name!r:.80}"


def _weak(hidden: str, markers: list[re.Match[str]], most: int) -> Iterator[tuple[int, str, str]]:
    claims, number = _blanked(_NOT_PROSE, hidden), re.compile(_NUMBER)
    heading_ends = [found.end() for found in re.finditer(r"(?m)^ {0,3}#{1,6} .*", hidden)]
    ends = sorted({*(found.end() for found in re.finditer(_END, hidden)), *heading_ends})
    passed = 0
    for start, end in zip([0, *ends], [*ends, len(hidden)], strict=True):
        first = passed
        while passed < len(markers) and markers[passed].start() < end:
            passed += 1
        if (count := passed - first) > most:
            message = f"one sentence has {count} markers, and the limit is {most}"
            yield markers[first].start(), "TOO_MANY", message
        elif not count and (stated := number.search(claims, start, end)):
            sentence = " ".join(hidden[start:end].split())
            yield stated.start(), "UNCITED_CLAIM", f"a number with no marker: {sentence:.120}"
