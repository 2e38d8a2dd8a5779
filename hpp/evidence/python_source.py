"""Parsing a project's Python, with the grammar of the Python that runs hpp."""

import ast
import warnings
from importlib.util import decode_source


def parse(content: bytes) -> tuple[str, ast.Module]:
    """The text, with plain newlines, and its tree. Raises ValueError unless it compiles."""
    try:
        with warnings.catch_warnings(action="ignore"):
            text = decode_source(content)
            compile(text, "", "exec", dont_inherit=True)
            return text, ast.parse(text)
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from error
    except (RecursionError, MemoryError, LookupError) as error:
        raise ValueError(str(error)) from error
