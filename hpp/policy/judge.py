"""Whether an agent may run a command or touch a file. Nothing here starts a process."""

from __future__ import annotations

from hpp.policy.decision import Decision, Setting
from hpp.policy.inquiry import Inquiry
from hpp.policy.paths import absolute
from hpp.policy.unknown import Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

__all__ = ["Decision", "Setting", "examine", "judge", "judge_path"]

_MOST_BYTES = 1024 * 1024


def judge(command: str, setting: Setting) -> Decision:
    """The strictest finding about a shell command. ALLOW does not prove that it is harmless."""
    return examine(command, setting).decision


def examine(command: str, setting: Setting) -> Inquiry:
    """The decision, with what the command was seen to run and to write."""
    from hpp.policy.shell import Shell

    inquiry = Inquiry(setting)
    try:
        if len(command) > _MOST_BYTES or len(command.encode(errors="replace")) > _MOST_BYTES:
            raise Unreadable("too-complex")
        if "\0" in command:
            raise Unreadable("unparsable")
        Shell(inquiry, setting.cwd).run_text(command)
    except Unreadable as unreadable:
        inquiry.report(unreadable.args[0])
    except RecursionError:
        inquiry.report("too-complex")
    return inquiry


def judge_path(path: str, access: Literal["read", "search", "write"], setting: Setting) -> Decision:
    """The same path rules, for a host's file tools."""
    inquiry = Inquiry(setting)
    if path.startswith("~/"):
        path = setting.home + path[1:]
    try:
        inquiry.touch(absolute(path, setting.cwd), access)
    except Unreadable as unreadable:
        inquiry.report(unreadable.args[0])
    return inquiry.decision
