"""Scope globs: which paths they cover, and whether two can cover the same path.

A glob is anchored at the top of the repository, except that one with a wildcard and no slash
(`*.py`) applies in every folder. What a glob names is covered with everything under it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from hpp.errors import refuse

Segments = tuple[str, ...]

_MOST_CHARACTERS = 300
_MOST_ALTERNATIVES = 64
_TOKEN = r"\[!?\]?[^\]]*\]|."


def normal(glob: str) -> str:
    parts = [part for part in glob.strip().replace("\\", "/").split("/") if part not in ("", ".")]
    if not glob.strip() or ".." in parts or glob.startswith("!") or len(glob) > _MOST_CHARACTERS:
        raise refuse(
            "bad-scope",
            f"{glob[:80]!r} cannot be a scope: give a path or glob inside the repository, from its"
            f" top folder, of at most {_MOST_CHARACTERS} characters and with no '!' in front",
            "hpp work add --help",
        )
    anchored = len(parts) == 1 and glob.startswith(("/", "./")) and _wild(parts[0])
    result = "/" * anchored + "/".join(parts) if parts else "**"
    _forms(result)
    return result


def outside(scope: Sequence[str], paths: Iterable[str]) -> list[str]:
    """No scope means unrestricted."""
    if not scope:
        return []
    forms = [form for glob in scope for form in _forms(glob)]
    return [path for path in paths if not any(_covers(form, path.split("/")) for form in forms)]


def overlap(one: Sequence[str], other: Sequence[str]) -> tuple[str, str] | None:
    """The first pair of globs that some path could match both of."""
    for a in one:
        for b in other:
            if any(_forms_meet(x, y) for x in _forms(a) for y in _forms(b)):
                return a, b
    return None


def _wild(segment: str) -> bool:
    return any(mark in segment for mark in "*?[")


@cache
def _forms(glob: str) -> tuple[Segments, ...]:
    pending, done = [glob], list[Segments]()
    while pending:
        form = pending.pop()
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", form):
            pending += [
                form[: braces.start()] + each + form[braces.end() :]
                for each in braces[1].split(",")
            ]
        else:
            anywhere = "/" not in form and _wild(form)
            done.append(("**", form) if anywhere else tuple(form.lstrip("/").split("/")))
        if len(pending) + len(done) > _MOST_ALTERNATIVES:
            message = f"{glob!r} has more than {_MOST_ALTERNATIVES} alternatives"
            raise refuse("bad-scope", message, "hpp work add --help")
    return tuple(done)


def _covers(form: Segments, path: Sequence[str]) -> bool:
    # Frameworks name folders `[id]`, so a segment also matches itself.
    return _meet((*form, "**"), path, "**", lambda a, b: a == b or fnmatchcase(b, a), literal=True)


def _forms_meet(one: Segments, other: Segments) -> bool:
    shared = min(len(one), len(other))
    return one[:shared] == other[:shared] or _meet(_opened(one), _opened(other), "**", _names_meet)


def _opened(form: Segments) -> Segments:
    """A last name with an extension is taken for a file, or `*.py` would meet `README.md`."""
    return form if "." in form[-1][1:] else (*form, "**")


def _names_meet(one: str, other: str) -> bool:
    def characters_meet(a: str, b: str) -> bool:
        if "?" in (a, b) or (len(a) > 1 and len(b) > 1):
            return True
        return fnmatchcase(a, b) if len(a) == 1 else fnmatchcase(b, a)

    tokens = re.findall(_TOKEN, one), re.findall(_TOKEN, other)
    return one == other or _meet(*tokens, "*", characters_meet)


def _meet(
    one: Sequence[str],
    other: Sequence[str],
    star: str,
    parts_meet: Callable[[str, str], bool],
    literal: bool = False,
) -> bool:
    """Whether two patterns share a match, where `star` stands for any run of parts."""
    pending, seen = [(0, 0)], set()
    while pending:
        i, j = at = pending.pop()
        if at == (len(one), len(other)):
            return True
        if at in seen or i > len(one) or j > len(other):
            continue
        seen.add(at)
        a, b = one[i] if i < len(one) else None, other[j] if j < len(other) else None
        if a == star or (b == star and not literal):
            pending += [(i + 1, j), (i, j + 1)]
        elif a is not None and b is not None and parts_meet(a, b):
            pending.append((i + 1, j + 1))
    return False
