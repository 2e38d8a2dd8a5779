"""Which tests say `[spec: item/criterion]`, and how those tests ended."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hpp.evidence import python_source
from hpp.evidence.junit import Case

# Go turns the spaces in a test's name into underscores.
_CITATION = re.compile(r"\[spec\s*:_?([^\[\]]{1,500})\]", re.IGNORECASE)

_Name = tuple[str, ...]


class Citation(NamedTuple):
    item: str
    criterion: str
    test: str
    # A status from a report, or "not-run".
    status: str


class Definition(NamedTuple):
    """A function in a file, and what it and the classes around it cite."""

    path: str
    names: _Name
    cited: tuple[tuple[str, str], ...]


def cited_in(text: str) -> Iterator[tuple[str, str]]:
    for found in _CITATION.findall(text):
        item = ""
        for each in re.split(",_?", found):
            first, slash, rest = (part.strip() for part in each.partition("/"))
            item = first if slash else item
            yield item, rest if slash else first


def definitions(path: str, content: bytes) -> list[Definition]:
    """Raises ValueError when the file does not compile."""
    text, tree = python_source.parse(content)
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    comments = {each.start[0]: each for each in tokens if each.type == tokenize.COMMENT}

    def remarks(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> str:
        """Its docstring, the comments right above it and, for a function, those inside it."""
        first = min(each.lineno for each in (node, *node.decorator_list))
        while (above := comments.get(first - 1)) and above.line.lstrip().startswith("#"):
            first -= 1
        last = node.lineno if isinstance(node, ast.ClassDef) else node.end_lineno or first
        said = (comments[line].string for line in range(first, last + 1) if line in comments)
        return "\n".join([ast.get_docstring(node) or "", *said])

    def visit(parent: ast.AST, names: _Name, around: str) -> Iterator[Definition]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.ClassDef):
                yield from visit(node, (*names, node.name), f"{around}\n{remarks(node)}")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                # A class speaks for its tests, and not for their helpers.
                said = f"{around if node.name.startswith('test') else ''}\n{remarks(node)}"
                yield Definition(path, (*names, node.name), tuple(cited_in(said)))
            elif not isinstance(node, ast.expr):
                yield from visit(node, names, around)

    # Of two functions with one name, only the later one runs.
    return list({each.names: each for each in visit(tree, (), "")}.values())


def citations(defined: Iterable[Definition], cases: Iterable[Case], root: str) -> list[Citation]:
    """`root` is the folder from which reports most likely name the files."""
    by_function: dict[str, dict[_Name, Definition]] = {}
    for each in defined:
        full = (*_parts(each.path.removesuffix(".py")), *each.names)
        by_function.setdefault(each.names[-1], {})[full] = each
    found, reported = [], set()
    for test, status in cases:
        place, _, function = test.partition("::")
        name = (*_parts(place), function.partition("[")[0])
        source = _defined_by(name, by_function.get(name[-1], {}), _parts(root))
        reported.add(source)
        cited = (*cited_in(test), *(source.cited if source else ()))
        found += [Citation(*each, test, status) for each in cited]
    for candidates in by_function.values():
        for each in candidates.values():
            if each not in reported:
                test = "::".join([each.path.removeprefix(f"{root}/"), *each.names])
                found += [Citation(*cited, test, "not-run") for cited in each.cited]
    return list(dict.fromkeys(found))


def _parts(place: str) -> _Name:
    return tuple(filter(None, re.split("[./]", place)))


def _defined_by(
    name: _Name, candidates: Mapping[_Name, Definition], root: _Name
) -> Definition | None:
    """A runner started in a subfolder leaves that out of the name. In doubt, no test is meant."""
    if exact := candidates.get((*root, *name)):
        return exact
    fitting = [each for full, each in candidates.items() if full[-len(name) :] == name]
    return fitting[0] if len(fitting) == 1 and len(name) > 1 else None
