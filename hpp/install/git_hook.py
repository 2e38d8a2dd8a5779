"""The pre-push gate. It belongs to one clone, and so has its record beside it."""

import os
import re
from collections.abc import Sequence
from shlex import quote

from hpp.errors import refuse
from hpp.install import program
from hpp.install.ci import filled
from hpp.install.draft import Draft, Edit
from hpp.install.slots import Piece, Slot
from hpp.repo.git import git_text
from hpp.repo.locate import Worktree

HOOK = "pre-push"

_ASIDE = f"{HOOK}.before-hpp"
_RECORD = "hpp-installed.json"
_BLOCK, _WHOLE = Slot(HOOK, "block", "gate"), Slot(HOOK, "file")
_SHEBANG = r"\A#!.*\b(ba|da|k|z)?sh\b.*\n"


def folder(here: Worktree) -> str:
    return os.path.realpath(
        os.path.join(here.top, git_text(here, "rev-parse", "--git-path", "hooks"))
    )


class HookDraft(Draft):
    """A shell script gets the gate as a block, since hook managers go by the name of their file.

    Any other hook moves aside, and runs after the gate.
    """

    def __init__(self, here: Worktree) -> None:
        self._here, self._move = here, list[str]()
        super().__init__(folder(here), _RECORD)

    def real(self, path: str) -> str:
        """A hook that is a link is moved, and never written through."""
        return path if path == HOOK else super().real(path)

    def install(self, folders: Sequence[str]) -> None:
        if not self.top.startswith((f"{self._here.top}/", f"{self._here.common_dir}/")):
            message = f"core.hooksPath is {self.top}, which other repositories may share."
            why = f"{message} Have its {HOOK} run `hpp attest pre-push`, or use other hooks here"
            own = quote(f"{self._here.common_dir}/hooks")
            raise refuse("shared-hooks", why, f"git config core.hooksPath {own}")
        gate = filled("git/gate.sh", HPP=f"{program.search_path(folders)} hpp")
        path, aside = f"{self.top}/{HOOK}", f"{self.top}/{_ASIDE}"
        whole = Piece(_WHOLE, filled("git/pre-push.sh", GATE=gate), executable=True)
        is_ours = "$0.before-hpp" in (text := self.text(HOOK) or "")
        is_live = os.access(path, os.X_OK) and not os.path.islink(path)
        if is_live and not is_ours and re.match(_SHEBANG, text):
            self.settle("git", [Piece(_BLOCK, gate, _SHEBANG)])
            return
        if os.path.lexists(path) and not is_ours:
            if os.path.lexists(aside):
                message = f"{path} cannot move aside, because {_ASIDE} is there already"
                raise refuse("hook-in-the-way", message, f"ls -l {quote(path)}*")
            self._move = [HOOK, _ASIDE]
            self._before[HOOK] = self._after[HOOK] = None
            self._modes.pop(HOOK, None)
        self.settle("git", [whole])

    def uninstall(self) -> None:
        self.settle("git", [])
        if self.text(HOOK) is None and os.path.lexists(f"{self.top}/{_ASIDE}"):
            self._move = [_ASIDE, HOOK]

    def edits(self) -> list[Edit]:
        moved: list[Edit] = [{"path": path, "action": "create"} for path in self._move[1:]]
        return [*super().edits(), *moved]

    def write(self) -> None:
        if not self._move:
            return super().write()
        source, destination = (f"{self.top}/{each}" for each in self._move)
        if self._move[1] == HOOK:
            super().write()
            return os.rename(source, destination)
        os.rename(source, destination)
        try:
            super().write()
        except BaseException:
            os.rename(destination, source)
            raise
