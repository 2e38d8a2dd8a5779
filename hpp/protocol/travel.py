"""The commits that go to a team's remote with the log, so that another clone can carry on."""

from hpp.protocol import events as e
from hpp.protocol.records import Item


def commits_of(event: e.Event) -> tuple[str, ...]:
    match event:
        case e.WorkStarted(base=base, head=head):
            return base, head
        case e.Checkpointed(commit=commit, base=base, shared=True):
            return commit, base
        case e.WorkPinned(commit, change) | e.Verified(commit, change):
            return commit, change.base
        case e.Merged(commit):
            return (commit,)
    return ()


def commits_behind(item: Item) -> tuple[str, ...]:
    """For a log that moves over whole."""
    saved = item.checkpoint
    shared = (saved.commit, saved.base) if saved and saved.shared else ()
    return item.base, item.head_at_start, item.commit, item.merged, *shared
