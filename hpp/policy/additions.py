"""A project's own rules, which can only add to the built-in ones and tighten them."""

from __future__ import annotations

import re

from hpp.policy.tables import table
from hpp.policy.unknown import shown
from hpp.text import suggestion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any


def matching(rules: Mapping[str, Mapping[str, str]], argv: list[str]) -> Iterator[str]:
    """The ids of the rules that one unwrapped simple command meets."""
    program = argv[0].rpartition("/")[2]
    for name, rule in rules.items():
        if "pattern" in rule:
            texts = {shown(" ".join([first, *argv[1:]])) for first in (argv[0], program)}
            if any(re.search(rule["pattern"], text) for text in texts):
                yield name
            continue
        wanted, *words = rule["command"].split()
        if wanted.rpartition("/")[2] == program and _holds(argv[1:], words):
            yield name


def _holds(arguments: list[str], words: list[str]) -> bool:
    """Whether the plain words come in order, and the options anywhere."""
    given = {*arguments, *(argument.partition("=")[0] for argument in arguments)}
    rest = iter(arguments)
    return all(word in (given if word.startswith("-") else rest) for word in words)


def problems(additions: Mapping[str, Any]) -> list[str]:
    """Everything that is wrong with a `[policy]` table whose shape has been checked."""
    rules = additions.get("rules", {})
    found = [each for name, rule in rules.items() for each in _rule_problems(name, rule)]
    ids = [*table("rules"), *rules]
    unknown = [name for name in additions.get("block", []) if name not in ids]
    return found + [f"policy.block: unknown rule {n!r}{suggestion(n, ids)}" for n in unknown]


def _rule_problems(name: str, rule: Mapping[str, str]) -> Iterator[str]:
    where = f"policy.rules.{name}"
    if name in table("rules") or name == "allow":
        yield f"{where}: that id is built in; choose another, or raise the rule in policy.block"
    if rule["action"] not in ("MANUAL", "BLOCK"):
        yield f"{where}.action must be MANUAL or BLOCK: a project can only tighten the policy"
    if ("command" in rule) == ("pattern" in rule):
        yield f"{where} needs either command or pattern, and not both"
    for key in ("reason", *(key for key in ("command", "pattern") if key in rule)):
        if not rule.get(key):
            yield f"{where}.{key} must be text that is not empty"
    try:
        re.compile(rule.get("pattern", ""))
    except (re.error, OverflowError, RecursionError) as error:
        yield f"{where}.pattern is not a regular expression: {error}"
