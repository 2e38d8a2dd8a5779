"""Finding hpp's guards in its source, each with the edit that disables it.

A guard is a statement that makes or passes on a refusal: it builds one with a code, raises one
from a helper, calls a `require...` function, or yields a gate's findings. Each policy rule is a
guard too, and `guard_lists/` names those that are a condition or a call of another kind.
"""

import ast
import json
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
_LISTS = [tomllib.loads(file.read_text()) for file in sorted(ROOT.glob("tools/guard_lists/*.toml"))]


def _merged(table: str) -> list[tuple[str, str]]:
    return [row for each in _LISTS for row in each.get(table, {}).items()]


PLAIN = frozenset(code for _, codes in _merged("plain") for code in codes.split())
_EDITS = [edit for each in _LISTS for edit in each.get("edits", ())]
_REPORTED_AS = dict(_merged("reported_as"))

_POLICY_RULES = "rules/policy/rules.json"
_MAKERS = ("refuse", "Unmet", "Caution")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SIMPLE = (ast.Expr, ast.Raise, ast.Assign, ast.AugAssign, ast.Return)


class Guard(NamedTuple):
    """`text[start:end] = replacement` disables it. `codes` are those that it may refuse with."""

    name: str
    path: str
    start: int
    end: int
    replacement: str
    codes: frozenset[str]
    lines: range = range(0)
    # Whether it does nothing unless an exception leaves it.
    only_raises: bool = False

    def disabled(self) -> bytes:
        source = _source(self.path)
        return source[: self.start] + self.replacement.encode() + source[self.end :]


class _Function(NamedTuple):
    path: str
    node: ast.FunctionDef | ast.AsyncFunctionDef


def all_guards() -> list[Guard]:
    found = [guard for function in _functions() for guard in _statements(function)]
    found = [guard for guard in found if not guard.codes or guard.codes - PLAIN]
    return [*found, *(guard for edit in _EDITS for guard in _listed(*edit)), *_policy_rules()]


def lost_guards() -> list[str]:
    """Those that a list names, and the source no longer has."""
    return [f"{edit[0]}: {edit[1]}" for edit in _EDITS if not _listed(*edit)]


def refusal_codes() -> dict[str, set[str]]:
    """By module."""
    return {path: set(_literal_codes(_tree(path))) for path in _modules()}


def _modules() -> list[str]:
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("hpp/**/*.py"))


@cache
def _source(path: str) -> bytes:
    return (ROOT / path).read_bytes()


@cache
def _tree(path: str) -> ast.Module:
    return ast.parse(_source(path))


@cache
def _functions() -> list[_Function]:
    return [
        _Function(path, node)
        for path in _modules()
        for node in ast.walk(_tree(path))
        if isinstance(node, _FUNCTIONS)
    ]


@cache
def _refusers() -> dict[str, list[ast.AST]]:
    """By name, the functions and classes whose job is to make a refusal or to raise one."""
    found: dict[str, list[ast.AST]] = {}
    for node in (node for path in _modules() for node in ast.walk(_tree(path))):
        if isinstance(node, ast.ClassDef) and "Refusal" in map(ast.unparse, node.bases):
            found.setdefault(node.name, []).append(node)
        elif isinstance(node, _FUNCTIONS):
            returns = ast.unparse(node.returns) if node.returns else ""
            if returns in ("Refusal", "Iterator[Unmet]", "list[Unmet]") or _requires(node.name):
                found.setdefault(node.name, []).append(node)
    return found


def _requires(name: str) -> bool:
    return name.lstrip("_").startswith(("require", "refuse_"))


def _called(node: ast.AST) -> Iterator[tuple[str, ast.Call]]:
    for call in ast.walk(node):
        if isinstance(call, ast.Call):
            yield ast.unparse(call.func).rpartition(".")[2], call


def _literal_codes(node: ast.AST) -> Iterator[str]:
    for name, call in _called(node):
        if name in _MAKERS and call.args and isinstance(call.args[0], ast.Constant):
            code = str(call.args[0].value)
            yield _REPORTED_AS.get(code, code)


def _codes(node: ast.AST, seen: frozenset[str] = frozenset()) -> set[str]:
    """Calls are followed by name, so this can find too many, and misses those made by a table."""
    codes = set(_literal_codes(node))
    for name in {name for name, _ in _called(node)} - seen:
        for callee in _refusers().get(name, ()):
            codes |= _codes(callee, seen | {name})
    return codes


def _is_guard(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Return):
        return False
    if any(_literal_codes(statement)):
        return True
    names = [name for name, _ in _called(statement)]
    if isinstance(statement, ast.Raise):
        return bool(_codes(statement))
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _requires(names[0])
    hands_on = isinstance(statement, ast.AugAssign) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.YieldFrom)
    )
    return hands_on and any(name in _refusers() for name in names)


def _is_constructor(statement: ast.stmt) -> bool:
    """Of a kind of refusal. The guards are the statements that raise it."""
    return ast.unparse(statement).startswith("super().__init__")


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _FUNCTIONS):
            yield child
            yield from _own_nodes(child)


def _statements(function: _Function) -> Iterator[Guard]:
    for node in _own_nodes(function.node):
        if isinstance(node, _SIMPLE) and _is_guard(node) and not _is_constructor(node):
            # `pass` would stop a function with one `yield` from being a generator.
            yield _guard(function, node, f"if False: {ast.unparse(node)}", _codes(node))


def _guard(function: _Function, node: ast.stmt | ast.expr, new: str, codes: set[str]) -> Guard:
    lines = _source(function.path).splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: (node.end_lineno or 0) - 1])) + (node.end_col_offset or 0)
    name = f"{function.path}:{function.node.name}: {ast.unparse(node)}"
    span = range(node.lineno, (node.end_lineno or 0) + 1)
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    only_raises = is_call and _requires(next(_called(node))[0])
    return Guard(name, function.path, start, end, new, frozenset(codes), span, only_raises)


def _listed(place: str, old: str, new: str, code: str) -> list[Guard]:
    """The first match, or none."""
    wanted = ast.unparse(ast.parse(old))
    return [
        _guard(function, node, new if isinstance(node, ast.stmt) else f"({new})", {code})
        for function in _functions()
        if f"{function.path}:{function.node.name}" == place
        for node in _own_nodes(function.node)
        if isinstance(node, ast.expr | ast.Raise) and ast.unparse(node) == wanted
    ][:1]


def _policy_rules() -> Iterator[Guard]:
    source = _source(_POLICY_RULES)
    rules = json.loads(source)
    for name, rule in rules.items():
        lax = json.dumps({**rules, name: {**rule, "action": "ALLOW"}})
        yield Guard(
            f"{_POLICY_RULES}: {name}", _POLICY_RULES, 0, len(source), lax, frozenset([name])
        )
