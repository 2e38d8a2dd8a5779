"""Becomes `sitecustomize` in a check's Python, so that it imports the copy of the project.

An editable install names the original folder, through a .pth file or an import hook. This runs
in the project's Python, which may be older than ours and has no hpp.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location


class Redirect:
    def __init__(self, original: str, copy: str) -> None:
        self._original, self._copy = original + os.sep, copy + os.sep

    def find_spec(self, name: str, *where: object) -> ModuleSpec | None:
        # A finder before this one has declined already.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            find = getattr(finder, "find_spec", None)
            spec: ModuleSpec | None = find and find(name, *where)
            if spec:
                return self._in_copy(spec) or spec
        return None

    def _in_copy(self, spec: ModuleSpec) -> ModuleSpec | None:
        path = os.path.realpath(spec.origin) if spec.has_location and spec.origin else ""
        if not path.startswith(self._original) or "site-packages" in path[len(self._original) :]:
            return None
        moved = self._copy + path[len(self._original) :]
        return spec_from_file_location(spec.name, moved) if os.path.exists(moved) else None


def _install() -> None:
    sys.meta_path.insert(0, Redirect(os.environ["HPP_ORIGINAL"], os.environ["HPP_COPY"]))
    others = [each for each in sys.path if each != os.path.dirname(__file__)]
    hidden = PathFinder.find_spec(__name__, others)
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize" and "HPP_COPY" in os.environ:
    _install()
