"""Programs that run a command on each of many names: find, fd, xargs and parallel."""

from __future__ import annotations

from itertools import pairwise

from hpp.policy.programs import program_name
from hpp.policy.tables import by_name, names
from hpp.policy.unknown import FETCHED, LISTED, UNKNOWN, known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hpp.policy.call import Call

_MOST_ITEMS = 64


def find(call: Call) -> str:
    rest = call.arguments
    while rest and (rest[0] in ("-H", "-L", "-P", "-E", "-x", "--") or rest[0].startswith("-O")):
        rest = rest[1:]
    count = next((at for at, w in enumerate(rest) if w.startswith(("-", "(", "!"))), len(rest))
    roots, printed = rest[:count] or ["."], []
    for action, words, patterns in _actions(iter(rest[count:]), call):
        tails = [f"{LISTED}/{pattern}" for pattern in patterns] or [LISTED]
        found = [f"{root}/{tail}" for root in roots for tail in tails]
        call.inquiry.spend(len(found))
        if action in ("-print", "-print0"):
            printed += found
        elif action in names(call.entry, "executes"):
            for path in found:
                call.shell.fork().run_argv(_replaced(call, words, "{}", path), "")
        elif action == "-delete" and not _only_empty(rest):
            for path in found:
                call.delete(path, recursive=True)
        elif action.startswith(("-fprint", "-fls")) and words:
            call.touch(words[0], "write")
    return "".join(f"{path}\n" for path in dict.fromkeys(printed))


def _only_empty(words: list[str]) -> bool:
    """Whether `-delete` can reach nothing but empty folders."""
    before = words[: words.index("-delete")]
    folders = ("-type", "d") in pairwise(before)
    return folders and "-empty" in before and {"-o", "-or", ",", "!", "-not"}.isdisjoint(words)


def _actions(words: Iterator[str], call: Call) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each primary with its arguments, and the `-name` patterns, if any, that limit its files."""
    patterns: list[str] = []
    groups: list[tuple[list[str], list[list[str]], bool]] = [([], [], False)]
    negated = prints = False
    for word in words:
        outer, branches, _ = groups[-1]
        if word == "(":
            groups.append((patterns, [], negated))
        elif word in ("-o", "-or", ","):
            branches.append(patterns)
            patterns = outer
        elif word == ")" and len(groups) > 1:
            patterns = outer if groups.pop()[2] else _either([*branches, patterns])
        else:
            arguments = _arguments(word, words, call)
            if word in ("-name", "-iname") and not negated and not any(g[2] for g in groups):
                patterns = arguments
            prints = prints or word in ("-print", "-print0")
            yield word, arguments, patterns
        negated = word in ("!", "-not") and not negated
        call.inquiry.spend(1 + len(groups) // 8)
    if not prints:
        yield "-print", [], _either([*groups[-1][1], patterns])


def _either(branches: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(p for each in branches for p in each)) if all(branches) else []


def _arguments(primary: str, words: Iterator[str], call: Call) -> list[str]:
    if primary not in names(call.entry, "executes"):
        valued = primary in names(call.entry, "valued") or primary.startswith("-newer")
        return [next(words, "") for _ in range(2 if primary == "-fprintf" else valued)]
    argv: list[str] = []
    for word in words:
        if word == ";" or (word == "+" and argv[-1:] == ["{}"]):
            break
        argv.append(word)
    return argv


def fd(call: Call) -> str:
    for at, word in enumerate(call.arguments, 1):
        if word in names(call.entry, "executes"):
            argv = [each for each in call.arguments[at:] if each != ";"]
            call.shell.fork().run_argv(_filled(call, argv, LISTED), "")
            break
    return UNKNOWN


def _items(text: str) -> list[str]:
    items = list(dict.fromkeys(text.replace(UNKNOWN, LISTED).split()))
    return [item.strip("'\"") for item in items] if 0 < len(items) <= _MOST_ITEMS else [LISTED]


def xargs(call: Call) -> str:
    text = "" if call.options.has("arg-file") else call.stdin
    items = _items(text.replace(FETCHED, FETCHED + LISTED))
    slots = call.options.values("I", "J", "replace")
    if not call.operands:
        return " ".join(items)
    if by_name("programs").get(program_name(call.operands[0]), {}).get("logic") == "builtins.shell":
        # Where xargs cuts its input decides what a shell takes for code, so any cut is assumed.
        items = [LISTED, *items] if known(text) else items
    if not slots:
        whole = call.options.has("null", "delimiter") and known(text) and text.strip()
        return call.shell.fork().run_argv(call.operands + ([whole] if whole else []) + items, "")
    slot = slots[-1] or "{}"
    lines = text.splitlines() if known(text) and text.count("\n") <= _MOST_ITEMS else []
    for item in dict.fromkeys(lines + items):
        call.shell.fork().run_argv(_replaced(call, call.operands, slot, item), item)
    return call.output()


def parallel(call: Call) -> str:
    words = call.operands
    cut = next((at for at, word in enumerate(words) if word.startswith(":::")), len(words))
    template, given = words[:cut], [word for word in words[cut:] if not word.startswith(":::")]
    if any(word.startswith("::::") for word in words[cut:]) or len(given) > _MOST_ITEMS:
        given = [LISTED]
    for slot in filter(None, call.options.values("replace")):
        template = [word.replace(slot, "{}") for word in template]
    if not template:
        call.script("\n".join(given) or call.stdin or LISTED)
    for item in (given or _items(call.stdin)) if template else []:
        call.shell.fork().run_argv(_filled(call, template, item), "")
        if not call.options.has("quote"):
            call.script(" ".join(_filled(call, template, item)))
    return call.output()


def _replaced(call: Call, words: list[str], slot: str, item: str) -> list[str]:
    call.inquiry.spend(1, sum(len(word) + len(item) * word.count(slot) for word in words))
    return [word.replace(slot, item) for word in words]


def _filled(call: Call, template: list[str], item: str) -> list[str]:
    """The command with an item in its `{}` slots, or at its end if it has none."""
    import re

    marked = [re.sub(r"\{[\d./#%]+\}", LISTED, word) for word in template]
    filled = _replaced(call, marked, "{}", item)
    return filled if filled != template else [*template, item]
