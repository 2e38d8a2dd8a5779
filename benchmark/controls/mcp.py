"""A caller that comes through MCP, where its host says less about it. None needs the SDK."""

from hpp import app
from hpp.mcp.callers import environment_of

from .. import stages
from ..control import control, variants
from ..scratch import CHECKER, MAKER, Repo

Variables = dict[str, str]

# What the maker's shell has, what its host's MCP server inherits, and what each call carries.
_HOSTS: dict[str, tuple[str, Variables, Variables, Variables]] = {
    "claude-code": (
        "claude-code",
        {"CLAUDE_CODE_SESSION_ID": "after-clear"},
        {"CLAUDE_CODE_SESSION_ID": "before-clear"},
        {},
    ),
    "codex": ("codex-mcp-client", {"CODEX_THREAD_ID": "one"}, {}, {"threadId": "one"}),
}


@variants("same-session", stages.planned, _HOSTS)
def maker_through_mcp(
    repo: Repo, wrong: bool, host: tuple[str, Variables, Variables, Variables]
) -> None:
    """A session that made the work in its shell cannot judge it through its host's MCP server."""
    client, shell, inherited, meta = host
    app.start(repo.caller(shell if wrong else {"GEMINI_CLI": "1"}), "A", model=MAKER, lane="one")
    caller = repo.caller(environment_of(inherited, client, meta, judging=True))
    app.review(caller, "A", "fail", lane="checker", model=CHECKER)


@control("agent-session", at=stages.evidenced)
def client_as_person(repo: Repo, wrong: bool) -> None:
    """An MCP client that hpp has never heard of is still an agent, and cannot speak as a person."""
    caller = repo.caller(environment_of({}, "some editor", {}, judging=True))
    app.review(caller, "A", "pass", lane="checker", model="human" if wrong else CHECKER)
