"""What a path is: guarded, disposable or neither. A path may hold globs and unknown parts."""

from __future__ import annotations

import os

from hpp.policy.tables import names, table
from hpp.policy.unknown import LISTED, MARKS, UNKNOWN, known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hpp.policy.decision import Setting

_LONGEST_PATH = 4096


def absolute(path: str, cwd: str) -> str:
    """The path from the root, or from an unknown folder. Links are not followed."""
    joined = path if path.startswith(("/", *MARKS)) else f"{cwd}/{path}"
    if not known(joined) and ".." in (steps := joined.split("/")):
        # Going up from an unknown folder can end anywhere.
        rest = steps[len(steps) - steps[::-1].index("..") :]
        joined = "/".join([UNKNOWN, *rest])
    # Before Python 3.11.5, normpath cuts a path at a NUL.
    normal = os.path.normpath(joined.replace(UNKNOWN, "\4")).replace("\4", UNKNOWN)
    return normal[1:] if normal.startswith("//") else normal


def real(path: str) -> str:
    """The path with the links in its known part followed."""
    cut = min((at for mark in MARKS if (at := path.find(mark)) >= 0), default=None)
    head = path if cut is None else path[:cut].rpartition("/")[0]
    if not head.startswith("/") or len(head) > _LONGEST_PATH:
        return path
    try:
        return os.path.realpath(head) + path[len(head) :]
    except (OSError, ValueError):
        return path


def is_glob(word: str) -> bool:
    return "*" in word or "?" in word or "[" in word


def fits(word: str, pattern: str) -> bool:
    """Whether a word has the form of a pattern from the tables, which has one `*` at most."""
    head, star, tail = pattern.partition("*")
    return word.startswith(head) and word[len(head) :].endswith(tail) if star else word == pattern


def _may_be(step: str, pattern: str) -> bool:
    if fits(step, pattern):
        return True
    if not is_glob(step) or len(step) > 255 or (pattern[0] == "." and step[0] != "."):
        return False
    from fnmatch import fnmatchcase

    return fnmatchcase(pattern.replace("*", ""), step)


def _steps(path: str) -> list[str]:
    # In lower case, because the usual file system of macOS ignores case.
    return [step for step in path.lower().split("/") if step]


def _overlap(path: list[str], other: list[str]) -> bool:
    """Whether one of the two may be the other, or inside it."""
    return all(map(_may_be, path, other))


def _inside(path: list[str], folder: list[str]) -> bool:
    return path[: len(folder)] == folder


class Places:
    """The path classes of rules/policy/paths.json, laid over one setting."""

    def __init__(self, setting: Setting) -> None:
        self._table = table("paths")
        common = os.path.dirname(setting.store)
        self._roots = {
            "$STORE": setting.store,
            "$GIT": common,
            "$HOME": setting.home,
            "$CONFIG": setting.config_home,
        }
        self._setting = setting
        self._patterns: dict[str, list[list[str]]] = {}

    def _spellings(self, pattern: str) -> list[list[str]]:
        """The steps of an anchored pattern, as given and with links followed."""
        if pattern not in self._patterns:
            root, slash, rest = pattern.partition("/")
            path = self._roots.get(root, root) + slash + rest
            self._patterns[pattern] = [_steps(each) for each in {path, real(path)}]
        return self._patterns[pattern]

    def rules(self, path: str, access: str) -> Iterator[str]:
        """The rules against this access. `search` and `remove` reach all that a folder holds."""
        whole = access in ("search", "remove")
        if access == "remove" and self._is_vital(_steps(path)):
            yield "harm-machine"
        for spelling in dict.fromkeys((path, real(path))):
            steps = _steps(spelling)
            for entry in self._table["guarded"]:
                if access not in entry["access"] or not steps:
                    continue
                if any(fits(steps[-1], each) for each in names(entry, "except")):
                    continue
                if any(each in steps for each in names(entry, "unless_within")):
                    continue
                if any(self._reaches(steps, each, whole) for each in entry["paths"]):
                    yield entry["rule"]

    def _is_vital(self, steps: list[str]) -> bool:
        folder = steps[:-1] if steps[-1:] == ["*"] else steps
        return any(folder in self._spellings(each) for each in names(self._table, "vital"))

    def _reaches(self, steps: list[str], pattern: str, whole: bool) -> bool:
        if pattern[0] in "$/":
            return any(self._reaches_fixed(steps, each, whole) for each in self._spellings(pattern))
        wanted = pattern.split("/")
        starts = range(len(steps) if whole else len(steps) - len(wanted) + 1)
        found = any(_may_be(steps[at], wanted[0]) and _overlap(steps[at:], wanted) for at in starts)
        return found and not self._scratch(steps)

    def _reaches_fixed(self, steps: list[str], wanted: list[str], whole: bool) -> bool:
        if not _overlap(steps, wanted):
            return False
        if len(steps) >= len(wanted):
            return True
        # Work on a whole project or home is not aimed at the guarded folder within it.
        return whole and any(step.startswith(".") for step in steps[-2:])

    def _projects(self) -> list[list[str]]:
        checkout = os.path.dirname(self._roots["$GIT"])
        folders = (self._setting.top, checkout, self._setting.home)
        return [each for folder in folders for each in self._spellings(folder)]

    def _scratch(self, steps: list[str]) -> bool:
        """Whether this is something named in a temp folder, and no part of the project or home."""
        for folder in (self._setting.temp, *self._table["temp"]):
            for temp in self._spellings(folder):
                if not temp or not _inside(steps, temp) or len(steps) == len(temp):
                    continue
                kept = [each for each in self._projects() if len(each) > len(temp)]
                if steps[len(temp)].strip("*?." + MARKS) and not any(
                    _overlap(steps, each) for each in kept
                ):
                    return True
        return False

    def disposable(self, path: str) -> bool:
        """Whether this is scratch, or build output that a command can make again."""
        steps, top = _steps(path), _steps(self._setting.top)
        if self._scratch(steps):
            return True
        if any(fits(step, each) for each in names(self._table, "caches") for step in steps[-1:]):
            return True
        shared = (each for cache in self._table["shared_caches"] for each in self._spellings(cache))
        if any(_inside(steps, each) and not _inside(top, each) for each in shared):
            return True
        if path.startswith(UNKNOWN):
            below = steps[1:]
        else:
            tops = [each for each in self._spellings(self._setting.top) if _inside(steps, each)]
            below = steps[len(tops[0]) :] if tops and tops[0] else []
        if LISTED in below[:-1] and below[-1] in names(self._table, "output"):
            below = below[:-1]  # At any depth, a folder called `build` may well be source.
        output = names(self._table, "output") + names(self._table, "caches")
        return ".git" not in below and any(fits(step, each) for step in below for each in output)
