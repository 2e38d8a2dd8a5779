"""One turn over the Agent Client Protocol, from starting the agent to its last process."""

import asyncio
import logging
import socket
import threading
import time
from contextlib import suppress
from typing import Any, cast

import acp
from acp import RequestError, schema
from pydantic import ValidationError

from hpp import __version__, text
from hpp.agents import launch, listening
from hpp.agents.acp_client import Client
from hpp.agents.contract import Answer, Request
from hpp.agents.reports import part, total
from hpp.evidence import process
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve

# How long an agent has to honour a cancel, and to leave once its input has ended.
_CANCEL_SECONDS = 3
_LEAVE_SECONDS = 1
_POLL_SECONDS = 0.05
_LOGIN_REQUIRED = -32000
_ASKING_MODES = ("read-only", "default", "ask")

# The library would print a traceback for each message that it does not know.
logging.getLogger("acp").addHandler(logging.NullHandler())

Opened = schema.NewSessionResponse | schema.LoadSessionResponse


class _Unfit(Exception):
    """The agent cannot be set up as this turn needs."""


def ask(agent: Agent, request: Request) -> Answer:
    with process.cancel_on_signals(request.cancel or threading.Event()) as cancel:
        return asyncio.run(_Turn(agent, request, cancel).take())


class _Turn:
    def __init__(self, agent: Agent, request: Request, cancel: threading.Event) -> None:
        self.agent, self.request, self.cancel = agent, request, cancel
        self.client = Client(request, agent.permissions)
        self.session = self.model = ""
        self.kill = threading.Event()

    async def take(self) -> Answer:
        to_agent, its_input = socket.socketpair()
        from_agent, its_output = socket.socketpair()
        _, writer = await asyncio.open_connection(sock=to_agent)
        reader, incoming = await asyncio.open_connection(sock=from_agent)
        running = asyncio.create_task(asyncio.to_thread(self._run, its_input, its_output))
        self.connection = acp.connect_to_agent(cast(acp.Client, self.client), writer, reader)
        try:
            answer = await self._within_limits(asyncio.create_task(self._converse()))
        finally:
            writer.transport.abort()
            incoming.close()
            with suppress(ConnectionError):
                await self.connection.close()
            await asyncio.wait([running], timeout=_LEAVE_SECONDS)
            self.kill.set()
            ended, errors = await running
        if self.client.said.cut:
            answer = listening.failure(listening.TOO_LONG)
        elif not answer:
            left = listening.failure(errors, "it ended before its turn did")
            answer = (
                left if ended.how == "interrupted" else listening.trouble(ended, errors) or left
            )
        return evolve(answer, session=self.session, model_served=self.model)

    def _run(
        self, its_input: socket.socket, its_output: socket.socket
    ) -> tuple[process.Ended, str]:
        """Runs in a thread. A full socket holds the agent up, so its output cannot pile up here."""

        def pass_on(line: listening.Whole) -> None:
            if line.cut:
                self.client.said.cut = True
            elif (message := line.text).lstrip().startswith("{"):
                with suppress(OSError):
                    its_output.sendall(f"{message}\n".encode())

        spare = _CANCEL_SECONDS + _LEAVE_SECONDS
        request = evolve(self.request, cancel=self.kill, timeout=self.request.timeout + spare)
        with its_input, its_output:
            return listening.run(self.agent.run, request, listening.Lines(pass_on).add, its_input)

    async def _within_limits(self, talk: "asyncio.Task[Answer | None]") -> Answer | None:
        deadline = time.monotonic() + self.request.timeout
        while not (self.cancel.is_set() or self.client.said.cut or time.monotonic() > deadline):
            if (await asyncio.wait([talk], timeout=_POLL_SECONDS))[0]:
                return talk.result()
        heeded = False
        if self.client.prompted:
            self.client.prompted = False
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(_CANCEL_SECONDS):
                    await self.connection.cancel(session_id=self.session)
                    heeded = bool(await talk)
        talk.cancel()
        if not self.cancel.is_set():
            return Answer("timeout", detail=f"still running after {self.request.timeout:g} s")
        return Answer("interrupted", detail="it stopped when asked" if heeded else "it was ended")

    async def _converse(self) -> Answer | None:
        """None if the agent went away."""
        try:
            return await self._prompt(await self._open())
        except RequestError as error:
            failed = listening.failure(f"{error} {error.data or ''}")
            login = error.code == _LOGIN_REQUIRED or error.code == 401
            return evolve(failed, outcome="login-needed") if login else failed
        except ValidationError as error:
            return listening.failure(f"its {error.title} does not follow the protocol")
        except _Unfit as error:
            return listening.failure(str(error))
        except ConnectionError:
            return None

    async def _open(self) -> str:
        """Returns the history that the agent has to be told, because it could not load it."""
        greeting = await self.connection.initialize(
            protocol_version=acp.PROTOCOL_VERSION,
            client_capabilities=self.client.capabilities(),
            client_info=schema.Implementation(name="hpp", version=__version__),
        )
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise _Unfit(f"it speaks version {greeting.protocol_version} of the protocol")
        folder, session = self.request.folder, self.request.session
        opened: Opened | None = None
        if session and greeting.agent_capabilities and greeting.agent_capabilities.load_session:
            with suppress(RequestError):
                opened = await self.connection.load_session(cwd=folder, session_id=session)
        history = "" if opened else self.request.history
        if not opened:
            opened = await self.connection.new_session(cwd=folder)
            session = opened.session_id
        self.session = session
        await self._set_mode(opened.modes)
        await self._set_model(opened)
        return history

    async def _set_mode(self, modes: schema.SessionModeState | None) -> None:
        offered = [each.id for each in modes.available_modes] if modes else []
        present, wanted = modes.current_mode_id if modes else "", self.agent.mode
        if wanted and wanted not in offered:
            raise _Unfit(
                f"it has no mode {wanted!r}, only: {text.listed(offered) or 'its default'}"
            )
        if self.request.read_only and not wanted:
            # The user's own settings, or an earlier turn, may have left it acting unasked.
            wanted = next((each for each in _ASKING_MODES if each in offered), present)
            if launch.acts_unasked(wanted):
                raise _Unfit(f"its mode {wanted} could let a read-only turn write: set `mode`")
        if wanted not in ("", present):
            await self.connection.set_session_mode(session_id=self.session, mode_id=wanted)

    async def _set_model(self, opened: Opened) -> None:
        for option in opened.config_options or ():
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category == "model":
                choices = (
                    each for row in option.options for each in getattr(row, "options", [row])
                )
                self.model = option.current_value
                if self.model != self.agent.model in (each.value for each in choices):
                    self.model = self.agent.model
                    await self.connection.set_config_option(
                        config_id=option.id, session_id=self.session, value=self.model
                    )

    async def _prompt(self, history: str) -> Answer:
        block = schema.TextContentBlock(text=launch.as_text(history + self.request.prompt))
        self.client.prompted = True
        response = await self.connection.prompt(session_id=self.session, prompt=[block])
        if response.stop_reason == "end_turn":
            refused = "; ".join(self.client.refused)
            answer = Answer("answered", self.client.said.text, refused and f"refused: {refused}")
        else:
            answer = listening.failure(f"it stopped early: {response.stop_reason}")
        return self._with_tokens(answer, response.field_meta)

    def _with_tokens(self, answer: Answer, extras: dict[str, Any] | None) -> Answer:
        # Gemini CLI has a field of its own.
        usage = self.client.usage
        counts = usage.model_dump() if usage else part(extras, "quota", "token_count")
        read, written = total(counts, "input_tokens"), total(counts, "output_tokens")
        return evolve(answer, input_tokens=read, output_tokens=written, cumulative=bool(usage))
