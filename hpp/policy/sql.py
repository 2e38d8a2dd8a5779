"""Statements given to a database client, in its arguments or on its input."""

from __future__ import annotations

import re

from hpp.policy.tables import names, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.call import Call

_PROSE = r"""(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*(?!!).*?(?:\*/|\Z)"""


def client(call: Call) -> str:
    given = call.options.values(*call.options.given)
    files = [call.shell.read(word) or "" for word in given + call.operands]
    texts = [*given, *call.operands, call.stdin, *files]
    patterns = table("code")["databases"][call.entry.get("language", "sql")]
    statements = [
        " ".join(statement.lower().split())
        for text in texts
        for statement in re.sub(_PROSE, _blank, text).split(";")
    ]
    call.inquiry.spend(len(statements) // 8)
    if call.entry.get("file"):
        database = "".join(call.operands[:1])
        if any(each.startswith(tuple(names(call.entry, "changes"))) for each in statements):
            call.touch(database, "write")
        if database in ("", ":memory:") or call.inquiry.places.disposable(
            call.shell.path(database)
        ):
            return call.output()
    if any(re.search(pattern, each) for each in statements for pattern in patterns):
        call.report("destructive-sql")
    return call.output()


def _blank(match: re.Match[str]) -> str:
    return " _ " if match[0][0] in "'\"" else " "
