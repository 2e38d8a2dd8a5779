"""Messages between lanes. Verdicts arrive the same way."""

from typing import Any, TypedDict

from hpp.app.lanes import lane_of
from hpp.app.project import Project
from hpp.errors import refuse
from hpp.protocol.events import MessageSent, MessagesRead
from hpp.protocol.frozen import asdict
from hpp.protocol.ledger import item_named
from hpp.protocol.records import Checkout, Message
from hpp.secrets import scrub
from hpp.store.races import decides


class Sent(TypedDict):
    seq: int
    to: str


class Inbox(TypedDict):
    lane: str
    messages: list[dict[str, Any]]


@decides
def send(project: Project, to: str, text: str, *, lane: str = "", item: str | None = None) -> Sent:
    if not text.strip() or not to:
        raise refuse(
            "empty-message", "a message needs a lane and some text", "hpp lane send --help"
        )
    with project.log.write() as writer:
        ledger = writer.ledger
        receiver, checkout = lane_of(project, ledger, to), ledger.get(Checkout, project.here.name)
        # A person at the main checkout is not the lane that happens to work there.
        local = checkout.lane if checkout and (project.sessions or checkout.name) else ""
        sender = project.caller(project.lane_named(lane) or local)
        about = "" if item is None else item_named(ledger, item).id
        entry = writer.add(MessageSent(receiver.key, scrub(text)), about, sender)
    return {"seq": entry.seq, "to": receiver.key}


def inbox(project: Project, lane: str = "", *, every: bool = False, peek: bool = False) -> Inbox:
    """The unread messages, or `every` one. Unless this is a `peek`, they are then read."""
    with project.log.read(fresh=True) as ledger:
        found = lane_of(project, ledger, lane)
        messages = list(ledger.scan(Message, found.key, after=0 if every else found.read_up_to))
    if not peek and messages and messages[-1].seq > found.read_up_to:
        project.log.record(MessagesRead(messages[-1].seq), actor=project.caller(found.key))
    return {"lane": found.key, "messages": [asdict(message) for message in messages]}
