"""hpp's side of the Agent Client Protocol: what it hears, permits, reads and writes.

This answers an agent that asks. It is no sandbox for one that does not.
"""

from pathlib import Path
from typing import Any

from acp import RequestError, schema

from hpp.agents import listening
from hpp.agents.contract import Request
from hpp.evidence.output import KEPT_BYTES
from hpp.protocol.agents import Permissions

_READS = ("read", "search", "think")
_GRANTED = {"none": (), "reads": _READS, "all": (*_READS, "execute", "fetch", "other", None)}
_MOST_REFUSALS = 10


class Client:
    def __init__(self, request: Request, permissions: Permissions) -> None:
        self.said = listening.Whole()
        self.refused: list[str] = []
        self.usage: schema.Usage | None = None
        # False while the agent replays a loaded session, and once the turn is cancelled.
        self.prompted = False
        self._request, self._permissions = request, permissions
        self._folder = Path(request.folder).resolve()
        self._gap = ""

    def capabilities(self) -> schema.ClientCapabilities:
        # Gemini CLI reads a file before it creates it, and takes our "not found" for a fault.
        reads = self._request.read_only
        files = schema.FileSystemCapabilities(read_text_file=reads, write_text_file=True)
        return schema.ClientCapabilities(fs=files, terminal=False)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not self.prompted:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._hear((self._gap + text).encode(errors="replace"))
                self._gap = ""
            case schema.ToolCallStart() if self.said.size:
                self._gap = "\n"
            case schema.UsageUpdate(cumulative_usage=schema.Usage() as usage):
                self.usage = usage

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        """Never "always": the agent would remember it in a turn with other rights."""
        inside = all(self._inside(each.path) for each in tool_call.locations or ())
        granted = inside and self._grants(tool_call.kind)
        if not granted:
            self._note(tool_call.title or tool_call.kind or "a tool")
        wanted = "allow_once" if granted else "reject_once"
        option = next((each for each in options if each.kind == wanted), None)
        if not option or not self.prompted:
            denied = schema.DeniedOutcome(outcome="cancelled")
            return schema.RequestPermissionResponse(outcome=denied)
        chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
        return schema.RequestPermissionResponse(outcome=chosen)

    async def read_text_file(
        self,
        session_id: str,
        path: str,
        line: int | None = None,
        limit: int | None = None,
        **_: Any,
    ) -> schema.ReadTextFileResponse:
        file = self._file(path, "read")
        if not file.is_file():
            raise RequestError.resource_not_found(path)
        if file.stat().st_size > KEPT_BYTES:
            raise RequestError.invalid_params({"path": f"larger than {KEPT_BYTES >> 20} MiB"})
        lines = file.read_bytes().splitlines(keepends=True)[max((line or 1) - 1, 0) :][:limit]
        return schema.ReadTextFileResponse(content=b"".join(lines).decode())

    async def write_text_file(
        self, session_id: str, path: str, content: str, **_: Any
    ) -> schema.WriteTextFileResponse:
        file = self._file(path, "edit")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode())
        return schema.WriteTextFileResponse()

    def _hear(self, chunk: bytes) -> None:
        self.said.add(chunk)
        if self._request.live and not self.said.cut:
            self._request.live(chunk)

    def _grants(self, kind: str | None) -> bool:
        return not self._request.read_only or kind in _GRANTED[self._permissions]

    def _inside(self, path: str) -> Path | None:
        """Git's folder holds the log and the hooks, so it does not count as inside."""
        try:
            file = (self._folder / path).resolve()
            parts = file.relative_to(self._folder).parts
        except (ValueError, OSError, RuntimeError):
            return None
        return None if ".git" in map(str.casefold, parts) else file

    def _file(self, path: str, kind: str) -> Path:
        if (file := self._inside(path)) and self._grants(kind):
            return file
        self._note(f"{kind} {path}")
        why = "not permitted in this turn" if file else "outside the working folder"
        raise RequestError(-32602, f"{path}: {why}")

    def _note(self, refused: str) -> None:
        if len(self.refused) < _MOST_REFUSALS:
            self.refused.append(refused[:200])
