"""One call of a tool: its arguments, its thread, its progress and its cancelling."""

import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

import anyio
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from hpp import text
from hpp.app.project import Project
from hpp.app.requests import answer
from hpp.errors import Refusal, Unmet
from hpp.secrets import scrub

_PROGRESS_SECONDS = 0.5
_KEPT_BYTES, _LONGEST_MESSAGE = 4096, 200


class Call:
    """What a tool is handed beside its arguments."""

    def __init__(self) -> None:
        self.cancel = threading.Event()
        self._heard = b""

    def live(self, chunk: bytes) -> None:
        self._heard = (self._heard + chunk)[-_KEPT_BYTES:]

    def progress(self, subject: str, words: str) -> None:
        self._heard = f"{subject}: {words}\n".encode(errors="replace")

    def last_line(self) -> str:
        """Only a whole line, because half a secret does not look like one."""
        heard = self._heard
        lines = scrub(heard.decode(errors="replace")).split("\n")[len(heard) == _KEPT_BYTES : -1]
        return text.line(next(filter(str.strip, reversed(lines)), "working"))[:_LONGEST_MESSAGE]


class Tool(NamedTuple):
    """`function` takes a Project, a Call, then its arguments. Its docstring is for the model."""

    function: Callable[..., Any]
    arguments: type[BaseModel]
    read_only: bool

    @classmethod
    def of(cls, function: Callable[..., Any], *, read_only: bool = False) -> "Tool":
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in list(inspect.signature(function).parameters.values())[2:]
        }
        strict = ConfigDict(extra="forbid")
        return cls(
            function, create_model(function.__name__, __config__=strict, **fields), read_only
        )

    def schema(self) -> dict[str, Any]:
        """Every session pays for it in tokens, so it leaves out what tells a model nothing."""
        whole = self.arguments.model_json_schema()
        for field in whole["properties"].values():
            field.update(field.pop("anyOf", [{}])[0])
            del field["title"]
            if not field.get("default"):
                field.pop("default", None)
        del whole["title"]
        return whole

    def checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Some models send null for what they mean to leave out."""
        try:
            return dict(self.arguments(**{k: v for k, v in given.items() if v is not None}))
        except ValidationError as error:
            raise Refusal(*map(self._fault, error.errors())) from None

    def _fault(self, error: Mapping[str, Any]) -> Unmet:
        place = ".".join(map(str, error["loc"]))
        unknown = error["type"] == "extra_forbidden"
        hint = text.suggestion(place, list(self.arguments.model_fields)) if unknown else ""
        return Unmet("usage", f"{place}: {error['msg']}{hint}", "hpp mcp serve --help")


async def perform(
    use: Callable[[Project, Call], Any],
    folder: str,
    environment: Mapping[str, str],
    report: Callable[[float, None, str], Awaitable[None]],
) -> Any:
    """If cancelled, returns only when the work has stopped and every process of it has ended."""
    call, began = Call(), time.monotonic()

    async def keep_reporting() -> None:
        # The work's own task cannot see a cancellation while it waits for its thread.
        try:
            while True:
                await anyio.sleep(_PROGRESS_SECONDS)
                await report(round(time.monotonic() - began, 1), None, call.last_line())
        finally:
            call.cancel.set()

    def work() -> Any:
        try:
            return answer(folder, lambda project: use(project, call), environment)
        except Refusal as refusal:
            return refusal

    async with anyio.create_task_group() as group:
        group.start_soon(keep_reporting)
        result = await anyio.to_thread.run_sync(work)
        group.cancel_scope.cancel()
    if isinstance(result, Refusal):
        raise result
    return result
