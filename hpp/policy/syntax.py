"""The syntax tree of a script's outline, from tree-sitter-bash."""

from __future__ import annotations

import sys
from functools import cache
from importlib.machinery import PathFinder

from hpp.policy.unknown import Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from tree_sitter import Node, Parser

    from hpp.policy.script import Script


def _binding(package: str) -> ModuleType:
    """A package's C extension alone: the two `__init__` files take 15 ms to import."""
    found = None if package in sys.modules else PathFinder.find_spec(package)
    folders = found.submodule_search_locations if found else None
    spec = PathFinder.find_spec(f"{package}._binding", folders) if folders else None
    if spec and spec.loader and (module := spec.loader.create_module(spec)):
        spec.loader.exec_module(module)
        return module
    return __import__(package)


@cache
def _parser() -> Parser:
    core = _binding("tree_sitter")
    parser: Parser = core.Parser(core.Language(_binding("tree_sitter_bash").language()))
    return parser


def parse(script: Script) -> Node:
    root = _parser().parse(f"{script.outline}\n".encode()).root_node
    if root.has_error:
        raise Unreadable("unparsable")
    return root
