"""Users' files: reading them into plain values within the stated limits, and writing them."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hpp.errors import Refusal, refuse

MOST_BYTES = 64 << 20
MOST_DEPTH = 100
# YAML aliases can make a small file stand for a huge value.
_MOST_VALUES = MOST_BYTES // 4


def bad_file(source: str, why: str) -> Refusal:
    return refuse("bad-file", f"{source}: {why}", edit_command(source))


def edit_command(path: str) -> str:
    from shlex import quote

    return f"${{EDITOR:-vi}} {quote(path)}"


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise refuse("cannot-write", f"cannot write {path}: {error.strerror}", "ls -la") from error


def write_text(path: str, content: str, mode: str = "w") -> None:
    """In place, since the user may have named a pipe or a device."""
    with writing(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, mode, encoding="utf-8", errors="backslashreplace") as file:
            file.write(content)


def read_text(path: str) -> str:
    """`-` is standard input."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise refuse("bad-file", f"{path}: {error.strerror}", "ls") from error
    return decode(content, path)


def decode(content: bytes, source: str) -> str:
    if len(content) > MOST_BYTES:
        raise bad_file(source, f"it is larger than the limit of {MOST_BYTES >> 20} MiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise bad_file(source, f"line {line} is not UTF-8: save the file as UTF-8") from error


def syntax_of(path: str) -> str:
    return {".toml": "toml", ".yaml": "yaml", ".yml": "yaml", ".md": "markdown"}.get(
        os.path.splitext(path)[1].lower(), "json"
    )


def load(path: str) -> Any:
    return parse(read_text(path), syntax_of(path), path)


def parse(text: str, syntax: str, source: str) -> Any:
    try:
        value = {"toml": _toml, "yaml": _yaml}.get(syntax, _json)(text)
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:
        raise bad_file(source, f"not valid {syntax.upper()}: {error}") from error
    _check_size(value, source)
    return value


def _json(text: str) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            raise ValueError(f"the key {max(result, key=keys.count)!r} is given twice")
        return result

    def constant(word: str) -> None:
        raise ValueError(f"{word} is not a number")

    return json.loads(text, object_pairs_hook=table, parse_constant=constant)


def _toml(text: str) -> Any:
    import tomllib

    # tomllib takes quadratic time over the parts of one dotted key.
    part = r"""[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\."""
    if text.count(".") > MOST_DEPTH and re.search(
        rf"(?m)(?:^|[\[{{,])(?:{part}){{{MOST_DEPTH}}}", text
    ):
        raise RecursionError
    return tomllib.loads(text)


def _yaml(text: str) -> Any:
    from hpp.formats import yaml_text

    return yaml_text.load(text, MOST_DEPTH)


def _too_deep(source: str) -> Refusal:
    return bad_file(source, f"it is nested deeper than the limit of {MOST_DEPTH}")


def _check_size(value: object, source: str) -> None:
    level, count = [value], 0
    for _ in range(MOST_DEPTH + 1):
        inner = [each for each in level if isinstance(each, list | dict)]
        count += sum(map(len, inner))
        if count > _MOST_VALUES:
            raise bad_file(source, f"it expands to more than {_MOST_VALUES:,} values")
        if not inner:
            return
        level = [v for each in inner for v in (each.values() if isinstance(each, dict) else each)]
    raise _too_deep(source)
