"""Codex's patch format, which comes as a tool call or through the program `apply_patch`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.call import Call

_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def added_by(patch: str) -> dict[str, str]:
    """The new lines for each file that the patch names."""
    files: dict[str, list[str]] = {}
    added: list[str] = []
    for line in patch.split("\n"):
        if line.lstrip().startswith(_HEADERS):
            added = files.setdefault(line.partition(":")[2].strip(), [])
        elif line.startswith("+"):
            added.append(line[1:])
    return {path: "\n".join(lines) for path, lines in files.items()}


def apply(call: Call) -> str:
    for path, lines in added_by("\n".join([*call.arguments, call.stdin])).items():
        call.shell.write(path, lines)
    return ""
