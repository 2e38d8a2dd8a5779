"""Making mutants from Python source.

Each one reverses what the code says. Shifting a boundary, as from `<` to `<=`, often changes no
behaviour, and a mutant that no test can notice would hold up honest work.
"""

import ast
import re
from collections.abc import Container, Iterator
from itertools import accumulate, pairwise

from hpp.evidence import python_source
from hpp.protocol.mutants import Mutant

_SWAPS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Lt: ("<", ">="),
    ast.LtE: ("<=", ">"),
    ast.Gt: (">", "<="),
    ast.GtE: (">=", "<"),
    ast.Is: ("is", "is not"),
    ast.IsNot: (r"is\s+not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: (r"not\s+in", "in"),
    ast.And: ("and", "or"),
    ast.Or: ("or", "and"),
    ast.Add: (r"\+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: (r"\*", "/"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "*"),
}
_NOT_PRODUCT = re.compile(
    r"(^|/)(tests?/|(test_[^/]*|[^/]*_test|tests?|conftest|noxfile)\.py$|docs?/(source/)?conf\.py$)"
    r"|^setup\.py$"
)
_NEVER_UNDER_TEST = re.compile(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'")
_EXCUSED = re.compile(r"#.*pragma: *no mutate", re.IGNORECASE)

# Where in the text a stretch begins and ends, and what takes its place.
_Edit = tuple[int, int, str]


def is_product_code(path: str) -> bool:
    return path.endswith(".py") and not _NOT_PRODUCT.search(path)


def generate(
    path: str, content: bytes, lines: Container[int] | None = None
) -> tuple[list[Mutant], int]:
    """The mutants that touch these lines, and how many more a comment excuses.

    Raises ValueError when the file does not compile.
    """
    text, tree = python_source.parse(content)
    source = _Source(text)
    mutants, excused = [], 0
    for start, end, replace in sorted(source.edits(tree)):
        first, last = text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1
        touched = range(first, last + 1)
        if lines is not None and not any(number in lines for number in touched):
            continue
        if any(_EXCUSED.search(source.lines[number - 1]) for number in touched):
            excused += 1
            continue
        column = start - source.starts[first - 1]
        name = f"{path}:{first}:{column}"
        mutants.append(Mutant(name, path, text[start:end], replace, line=first, column=column))
    return mutants, excused


class _Source:
    def __init__(self, text: str) -> None:
        self._text = text
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def edits(self, tree: ast.AST) -> Iterator[_Edit]:
        for node in _running_code(tree):
            yield from self._reversals(node)
            # A condition or a result with no operator in it is still worth one mutant.
            match node:
                case ast.If(test) | ast.While(test) | ast.IfExp(test) if self._is_plain(test):
                    start, end = self._span(test)
                    yield start, end, self._word_at(start, f"not ({self._text[start:end]})")
                case ast.Return(ast.Constant(None) | ast.Name("NotImplemented") | None):
                    pass
                case ast.Return(ast.expr() as value) if self._is_plain(value):
                    start, end = self._span(value)
                    yield start, end, self._word_at(start, "None")

    def _word_at(self, start: int, word: str) -> str:
        return f" {word}" if self._text[start - 1].isalpha() else word

    def _is_plain(self, node: ast.expr) -> bool:
        return not any(any(self._reversals(each)) for each in _running_code(node))

    def _reversals(self, node: ast.AST) -> Iterator[_Edit]:
        match node:
            case ast.Compare(left, operators, others):
                for operator, sides in zip(operators, pairwise([left, *others]), strict=True):
                    yield from self._swap(operator, *sides)
            case ast.BoolOp(operator, values):
                for sides in pairwise(values):
                    yield from self._swap(operator, *sides)
            case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
                yield from self._swap(operator, left, right)
            case ast.UnaryOp(ast.Not()):
                start = self._span(node)[0]
                yield start, start + len("not"), "not not"
            case ast.Constant(bool(value)):
                yield *self._span(node), str(not value)

    def _swap(self, operator: ast.AST, left: ast.expr, right: ast.expr) -> Iterator[_Edit]:
        if swap := _SWAPS.get(type(operator)):
            # Between two operands lie only the operator, brackets and comments.
            pattern = re.compile(f"#.*|({swap[0]})")
            for found in pattern.finditer(self._text, self._span(left)[1], self._span(right)[0]):
                if found[1]:
                    yield *found.span(), swap[1]

    def _span(self, node: ast.expr) -> tuple[int, int]:
        def offset(line: int, byte: int) -> int:
            return self.starts[line - 1] + len(self.lines[line - 1].encode()[:byte].decode())

        assert node.end_lineno and node.end_col_offset is not None
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)


def _running_code(root: ast.AST) -> Iterator[ast.AST]:
    """Not annotations, nor f-strings, whose inner places Python 3.11 gets wrong."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and _NEVER_UNDER_TEST.fullmatch(ast.unparse(node.test)):
            pending += node.orelse
        elif not isinstance(node, ast.JoinedStr):
            yield node
            hints = getattr(node, "annotation", None), getattr(node, "returns", None)
            pending += [child for child in ast.iter_child_nodes(node) if child not in hints]
