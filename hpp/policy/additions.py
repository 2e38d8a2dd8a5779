"""A project's own rules, which can only add to the built-in ones and tighten them."""

from __future__ import annotations

import re

from hpp.policy.tables import table
from hpp.policy.unknown import shown
from hpp.text import suggestion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_KEYS = ("action", "reason", "instead", "command", "pattern")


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


def problems(additions: Mapping[str, object]) -> list[str]:
    """Everything that is wrong with a `[policy]` table."""
    found = list(_unknown_keys("policy", additions, ("rules", "block")))
    rules, block = additions.get("rules", {}), additions.get("block", [])
    if not isinstance(rules, dict):
        found.append("policy.rules must be a table")
        rules = {}
    for name, rule in rules.items():
        found += _rule_problems(name, rule)
    if not isinstance(block, list | tuple) or not all(isinstance(each, str) for each in block):
        return [*found, "policy.block must be a list of rule ids"]
    ids = [*table("rules"), *rules]
    unknown = [name for name in block if name not in ids]
    return found + [f"policy.block: unknown rule {n!r}{suggestion(n, ids)}" for n in unknown]


def _unknown_keys(where: str, given: Mapping[str, object], keys: tuple[str, ...]) -> Iterator[str]:
    for key in given:
        if key not in keys:
            yield f"{where}: unknown key {key!r}{suggestion(key, keys)}"


def _rule_problems(name: str, rule: object) -> Iterator[str]:
    where = f"policy.rules.{name}"
    if name in table("rules") or name == "allow":
        yield f"{where}: that id is built in; choose another, or raise the rule in policy.block"
    if not isinstance(rule, dict):
        yield f"{where} must be a table"
        return
    yield from _unknown_keys(where, rule, _KEYS)
    if rule.get("action") not in ("MANUAL", "BLOCK"):
        yield f"{where}.action must be MANUAL or BLOCK: a project can only tighten the policy"
    if ("command" in rule) == ("pattern" in rule):
        yield f"{where} needs either command or pattern, and not both"
    for key in ("reason", *(key for key in ("command", "pattern") if key in rule)):
        if not isinstance(rule.get(key), str) or not rule[key].strip():
            yield f"{where}.{key} must be text that is not empty"
    if not isinstance(rule.get("instead", ""), str):
        yield f"{where}.instead must be text"
    if isinstance(rule.get("pattern"), str):
        try:
            re.compile(rule["pattern"])
        except (re.error, OverflowError, RecursionError) as error:
            yield f"{where}.pattern is not a regular expression: {error}"
