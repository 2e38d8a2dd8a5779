"""A repository as one caller sees it: from a worktree, in an environment."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from hpp import text
from hpp.errors import Unmet, refuse, require
from hpp.protocol.actors import Actor, host_of, sessions_in, usual_families
from hpp.protocol.claims import distinct_builders, still_holds
from hpp.protocol.config import Config
from hpp.protocol.families import HUMAN, family_of
from hpp.protocol.ledger import Ledger, item_named, rivals_of
from hpp.protocol.records import STARTED, VERIFIED, Checkout, Item
from hpp.protocol.statement import Envelope
from hpp.protocol.work import checked_name
from hpp.repo.locate import locate
from hpp.store import team
from hpp.store.log import Log

if TYPE_CHECKING:
    from threading import Event

    from hpp.repo.team_ref import TeamRef

_LONGEST_NAP = 30


def _unseal(envelope: Envelope, approvers: dict[str, str]) -> tuple[str, bytes]:
    # Most commands meet no signature, and should not pay for importing cryptography.
    from hpp.attest.envelope import unseal

    return unseal(envelope, approvers)


class Project:
    """The first argument of every function in `hpp.app`. Use one per thread."""

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        environment: Mapping[str, str] | None = None,
        *,
        waits: bool = True,
    ) -> None:
        """Unless it `waits` for a team's remote, what it writes is held back until a sync."""
        self.here = locate(os.fspath(path))
        self.environment = os.environ if environment is None else environment
        self.sessions = sessions_in(self.environment)
        self.log = Log(self.here.store, _unseal, self._reach if waits else None)
        self._waits = waits
        self._closed: Event | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.log.close()
        if not self._waits:
            team.nudge(self.here.store, self.here.top)
        if self._closed:
            self._closed.set()
        self._closed = None

    def _reach(self, remote: str) -> "TeamRef":
        """From now until it closes, it also keeps syncs going: a check may outlast a lease."""
        from threading import Event, Thread

        from hpp.repo.team_ref import TeamRef

        def keep(closed: Event, wait: float = 1) -> None:
            while not closed.wait(wait):
                wait = min(team.nudge(self.here.store, self.here.top), _LONGEST_NAP)

        if not self._closed:
            self._closed = Event()
            Thread(target=keep, args=[self._closed], daemon=True).start()
        return TeamRef(self.here, remote)

    def lock_path(self, name: str) -> str:
        return f"{self.here.store}/locks/{name}"

    def effort_lock(self, item: str) -> str:
        """Held for as long as a process works on an item outside the log's lock."""
        return self.lock_path(f"item-{item}")

    def flow_lock(self, run: str) -> str:
        """In a folder of their own, whose absence tells that no flow has run."""
        return self.lock_path(f"flows/{run}")

    def require_person(self, deed: str, command: str) -> None:
        if self.sessions:
            host = host_of(self.sessions[0])
            message = f"{deed} is for a person, in their own terminal, and this is a {host} session"
            raise refuse("agent-session", message, command)

    def caller(self, lane: str = "") -> Actor:
        return Actor(self.lane_named(lane), sessions=self.sessions)

    def anonymous(self) -> Actor:
        """The caller, for an event that should not count as a sign of any lane's life."""
        return Actor(sessions=self.sessions)

    def lane_named(self, lane: str) -> str:
        name = lane or self.environment.get("HPP_LANE", "")
        return checked_name(name, "a lane's name") if name else ""

    def model_named(self, model: str | None, config: Config) -> tuple[str, str]:
        """The model and its family: as given, from HPP_MODEL, or as the agent's host suggests."""
        if model is None:
            usual = usual_families(self.sessions)
            model = self.environment.get("HPP_MODEL") or (usual[0] if len(usual) == 1 else None)
        if model is None:
            return "", ""
        family = family_of(model, config.families)
        if family == HUMAN:
            self.require_person("Working as a human", "hpp status")
        return model.strip(), family

    def worker_on(self, ledger: Ledger, item: Item, lane: str = "") -> Actor:
        """Who is writing to an item. Refuses a lane that has lost it."""
        checkout = ledger.get(Checkout, self.here.name)
        local = checkout.lane if checkout and checkout.item == item.id else ""
        actor = self.caller(self.lane_named(lane) or local)
        require(still_holds(item, actor, had_it_here=bool(local)))
        return actor

    def not_a_rival(self, ledger: Ledger, item: Item, lane: str = "") -> Iterator[Unmet]:
        """A builder may not end the item that it competes with."""
        checkout = ledger.get(Checkout, self.here.name)
        local = checkout.lane if checkout and checkout.name else ""
        actor = self.caller(self.lane_named(lane) or local)
        return distinct_builders(item.id, actor, rivals_of(ledger, item))

    def item(self, ledger: Ledger, name: str | None) -> Item:
        """The item of that name or, given none, the obvious one."""
        if name is not None:
            return item_named(ledger, name)
        current = current_item(ledger, self.here.name)
        if current and current.group == STARTED:
            return current
        started = list(ledger.scan(Item, STARTED))
        if current and (current.group == VERIFIED or not started):
            return current
        if len(started) == 1:
            return started[0]
        names = text.listed([item.id for item in started])
        why = f"name one of these items: {names}" if started else "no item is under way"
        raise refuse("which-item", why, "hpp status")


def current_item(ledger: Ledger, worktree: str) -> Item | None:
    """The item that was last started in a worktree, unless it has moved to another."""
    checkout = ledger.get(Checkout, worktree)
    item = ledger.get(Item, checkout.item) if checkout else None
    return item if item and item.worktree == worktree else None
