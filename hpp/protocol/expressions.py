"""The two small languages of a flow: `when` conditions and `{{field}}` templates.

Both only look values up. Whatever a value holds, it is never read as either language again.
"""

import json
import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

Path = tuple[str, ...]
Lookup = Callable[[Path], Any]
_Node = tuple[Any, ...]

_PATH = r"(?:\$\.?)?[^\W\d][\w-]*(?:\.[\w-]+|\[\d+\])*"
_PLACEHOLDER = re.compile(rf"(\\?)\{{\{{\s*({_PATH})\s*\}}\}}")
_TOKEN = re.compile(rf"""\s*(-?\d+(?:\.\d+)?|"[^"]*"|'[^']*'|[=!<>]=|&&|\|\||[<>!()]|{_PATH})""")
_CONSTANTS = {"true": True, "false": False, "null": None}
_SPELLINGS = {"&&": "and", "||": "or", "!": "not"}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_TOKENS = 200


def path_of(word: str) -> Path:
    """`$.a.b[0]`, `$a.b.0` and `a.b.0` are one path."""
    return tuple(re.findall(r"[\w-]+", word))


def placeholders(template: str) -> list[Path]:
    return [path_of(word) for escape, word in _PLACEHOLDER.findall(template) if not escape]


def render(template: str, lookup: Lookup) -> str:
    """Raises ValueError for a placeholder that has no value. `\\{{x}}` stands for `{{x}}`."""

    def filled(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if (value := lookup(path_of(match[2]))) is None:
            raise ValueError(f"{match[0]} has no value")
        return as_text(value)

    return _PLACEHOLDER.sub(filled, template)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)


def within(value: Any, path: Path) -> Any:
    """None where the path leads nowhere."""
    for part in path:
        if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        else:
            value = value.get(part) if isinstance(value, dict) else None
    return value


def paths_in(expression: str) -> list[Path]:
    """Raises ValueError for bad syntax."""

    def walk(node: _Node) -> Iterator[Path]:
        if node[0] == "path":
            yield node[1]
        elif node[0] != "value":
            for operand in node[1:]:
                yield from walk(operand)

    return list(walk(_parsed(expression)))


def evaluate(expression: str, lookup: Lookup) -> Any:
    """Raises ValueError for values that cannot be compared or measured."""
    return _value(_parsed(expression), lookup)


def _value(node: _Node, lookup: Lookup) -> Any:
    match node:
        case "value", constant:
            return constant
        case "path", path:
            return lookup(path)
        case "not", operand:
            return not _value(operand, lookup)
        case "and", left, right:
            return _value(left, lookup) and _value(right, lookup)
        case "or", left, right:
            return _value(left, lookup) or _value(right, lookup)
    name, operands = node[0], [_value(each, lookup) for each in node[1:]]
    try:
        if name == "length":
            return len(operands[0] or "")
        if name == "in":
            return operands[0] in (operands[1] or ())
        if name in _ORDERS:
            return None not in operands and _ORDERS[name](*operands)
    except TypeError:
        shown = " and ".join(f"{each!r:.40}" for each in operands)
        raise ValueError(f"`{name}` cannot be applied to {shown}") from None
    return (operands[0] == operands[1]) == (name == "==")


@lru_cache(maxsize=4096)
def _parsed(expression: str) -> _Node:
    tokens: list[str] = []
    at, end = 0, len(expression.rstrip())
    while at < end:
        if not (match := _TOKEN.match(expression, at)):
            raise ValueError(f"cannot read {expression[at:].strip()[:30]!r}")
        if len(tokens) == _MOST_TOKENS:
            raise ValueError(f"it is longer than the limit of {_MOST_TOKENS} words")
        tokens.append(_SPELLINGS.get(match[1], match[1]))
        at = match.end()
    # The next token is the last, and an empty one marks the end.
    rest = ["", *reversed(tokens)]
    node = _joined(rest, "or")
    _expect(rest, "")
    return node


def _joined(rest: list[str], word: str) -> _Node:
    def operand() -> _Node:
        return _joined(rest, "and") if word == "or" else _comparison(rest)

    node = operand()
    while rest[-1] == word:
        node = rest.pop(), node, operand()
    return node


def _comparison(rest: list[str]) -> _Node:
    if rest[-1] == "not":
        return rest.pop(), _comparison(rest)
    left = _atom(rest)
    return (rest.pop(), left, _atom(rest)) if rest[-1] in ("==", "!=", "in", *_ORDERS) else left


def _atom(rest: list[str]) -> _Node:
    if not (token := rest.pop()):
        raise ValueError("it ends where a value should follow")
    if token == "length" and rest[-1] == "(":
        return token, _atom(rest)
    if token == "(":
        node = _joined(rest, "or")
        _expect(rest, ")")
        return node
    if token in _CONSTANTS:
        return "value", _CONSTANTS[token]
    if token[0] in "'\"":
        return "value", token[1:-1]
    if token.lstrip("-")[0].isdecimal():
        return "value", float(token)
    if token in ("and", "or", "not", "in") or not re.fullmatch(_PATH, token):
        raise ValueError(f"{token!r} stands where a value should")
    return "path", path_of(token)


def _expect(rest: list[str], wanted: str) -> None:
    if (token := rest.pop()) != wanted:
        raise ValueError(f"unexpected {token!r}" if token else f"a {wanted!r} is missing")
