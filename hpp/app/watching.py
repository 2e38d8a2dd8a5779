"""What happens around a tool call that was allowed: heartbeats, unseen edits and gotchas."""

from __future__ import annotations

import os
from contextlib import suppress

from hpp.app.visits import Visit, quoted
from hpp.policy.judge import examine
from hpp.policy.tables import names, table

_LONGEST_COMMAND = 500
_LONGEST_ERROR = 300
REPEATED = 2


def command_begins(visit: Visit, call: str) -> None:
    """Looking at the files now would be too slow, so only the time is noted, as a file's."""
    if _is_onlooker(visit):
        with suppress(OSError), open(_marker(visit, call), "wb"):
            pass


def command_ended(visit: Visit, call: str, command: str) -> None:
    if not _is_onlooker(visit):
        return
    try:
        since = os.stat(_marker(visit, call)).st_mtime_ns
        os.unlink(_marker(visit, call))
    except FileNotFoundError:
        return
    if not _only_reads(visit, command):
        from hpp.app.editing import note_unseen_edits

        note_unseen_edits(visit, since)


def look_around(visit: Visit) -> None:
    """So that what was there before the session is not taken for its work."""
    if _is_onlooker(visit):
        from hpp.app.editing import note_unseen_edits

        note_unseen_edits(visit, None)


def beat(visit: Visit) -> None:
    from hpp.store import heartbeats

    for lane in {post["lane"] for post in visit.own_posts()}:
        assert visit.here
        heartbeats.beat(visit.here.store, lane)


def saved_question(visit: Visit) -> str:
    return f"checkpointed for {visit.session} {visit.lane}"


def is_saved(visit: Visit) -> bool:
    """Gemini announces a compaction before every request, mostly with nothing changed."""
    from hpp.app.witness import Witness

    assert visit.here
    return bool(Witness(visit.here).recall(saved_question(visit)))


def share(visit: Visit) -> None:
    """In a team, start a sync if one is due. No hook waits for the network."""
    from hpp.store import team

    assert visit.here
    team.nudge(visit.here.store, visit.here.top)


def _is_onlooker(visit: Visit) -> bool:
    post = visit.post_in(visit.here)
    return bool(post and not visit.is_noted(post) and visit.may_make and "makers" in visit.duties)


def _marker(visit: Visit, call: str) -> str:
    """Its name has `memo` sweep it away, should the call never end."""
    import hashlib

    assert visit.here
    name = hashlib.sha256(ascii((visit.session, call)).encode()).hexdigest()[:32]
    return f"{visit.here.store}/cache/tmp-call-{name}"


def _only_reads(visit: Visit, command: str) -> bool:
    """Such a command is never blamed for what a maker in the same worktree does meanwhile."""
    inquiry, words = examine(command, visit.setting()), table("words")
    readers, git_readers = names(words, "readers"), names(words, "git_readers")
    return (
        inquiry.decision.action == "ALLOW"
        and all(path.startswith("/dev/") for path in inquiry.changes)
        and all(
            argv[0] in readers or (argv[0] == "git" and "".join(argv[1:2]) in git_readers)
            for argv in inquiry.calls
        )
    )


def gotcha(visit: Visit, command: str) -> str:
    """What to tell an agent about a command that keeps failing, or nothing."""
    failing = visit.outlook["failing"] if visit.outlook else {}
    failures, error = failing.get(key := _key(command), (0, "")) if failing else (0, "")
    return reminder(key, failures, error) if failures >= REPEATED else ""


def reminder(command: str, failures: int, error: str) -> str:
    return f"{quoted(command)} has failed {failures} times in a row, last with {quoted(error)}."


def note_outcome(visit: Visit, command: str, code: int, output: str) -> str:
    """Count a failure or end a run of them. Returns the reminder for one that has now repeated."""
    key, here = _key(command), visit.here
    if not key or not here or not visit.outlook:
        return ""
    if _only_reads(visit, command) if code else key not in visit.outlook["failing"]:
        return ""
    from hpp.app import rules, standpoints
    from hpp.protocol.sessions import CommandFailed, CommandMended
    from hpp.secrets import scrub

    error = f"exit code {code}: {scrub(output).strip()[-_LONGEST_ERROR:]}".rstrip(": ")
    with visit.project() as project, rules.writing(project) as writer:
        blob = project.log.blobs.put(error.encode(errors="replace")) if code else ""
        event = CommandFailed(key, blob) if code else CommandMended(key)
        writer.add(event, "", project.anonymous())
    visit.outlook = standpoints.work_out(here)
    return gotcha(visit, command)


def _key(command: str) -> str:
    """Empty for a script too long to be run again as it is."""
    from hpp.secrets import scrub

    return scrub(" ".join(command.split())) if len(command) <= _LONGEST_COMMAND else ""
