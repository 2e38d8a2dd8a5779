"""Counting a round of positions, and saying why there is no next one."""

import re
from collections.abc import Collection, Sequence

from hpp.protocol.frozen import Frozen
from hpp.protocol.replies import Reply
from hpp.protocol.steps import Step

NOT_JUDGED = "not-judged"


class Vote(Frozen):
    position: str
    # The known sources that its facts cite. A vote with any is grounded.
    sources: frozenset[str]


def position_of(word: str) -> str:
    return " ".join(word.casefold().split()).rstrip(".")


def vote_in(reply: Reply, known: Collection[str]) -> Vote:
    """A verdict is a vote too. That a source is known does not show that it bears the claim out."""
    if reply.slot.step.output == "verdict":
        position = reply.value["verdict"]
        refs = [finding.get("file", "") for finding in reply.value["findings"]]
    else:
        position = position_of(reply.value["position"])
        facts = [claim for claim in reply.value.get("claims", ()) if claim["kind"] == "fact"]
        refs = [ref for claim in facts for ref in claim.get("refs", ())]
    named = (re.sub(r":\d+(-\d+)?$", "", ref).removeprefix("./") for ref in refs)
    return Vote(position, frozenset(name for name in named if name in known))


def last_words(rounds: Sequence[Sequence[Reply]]) -> list[Reply]:
    """Each seat's newest answer: one that falls silent keeps the position that it had."""
    newest = {
        reply.slot.key.partition("@")[0]: reply
        for replies in rounds
        for reply in replies
        if reply.status == "done"
    }
    return list(newest.values())


def quorum_of(step: Step, seats: int) -> int:
    return seats // 2 + 1 if step.quorum == "majority" else int(step.quorum or seats)


def shortfall(step: Step, families: Sequence[str], seats: int) -> str:
    """Why answers of these families, one each, are too few. Nothing if they are enough."""
    if len(families) < (quorum := quorum_of(step, seats)):
        return f"{len(families)} of {seats} seats, and the quorum is {quorum}"
    if len(distinct := sorted(set(families) - {""})) < step.families:
        return f"only the family {', '.join(distinct) or 'none'}, and it needs {step.families}"
    return ""


def stop_reason(
    step: Step, rounds: Sequence[Sequence[Reply]], known: Collection[str], most: int
) -> str:
    """Why a round that had its quorum is the last. Nothing if another should follow."""
    now = [vote_in(reply, known) for reply in last_words(rounds)]
    if len({vote.position for vote in now}) == 1:
        return "grounded-convergence" if any(vote.sources for vote in now) else "convergence"
    if 0 < step.budget <= sum(len(each.text) for one in rounds for each in one):
        return "paused-budget"
    if earlier := rounds[:-1]:
        before = [vote_in(reply, known).position for reply in last_words(earlier)]
        votes = (vote_in(each, known) for one in earlier for each in one if each.status == "done")
        cited = {source for vote in votes for source in vote.sources}
        unmoved = before == [vote.position for vote in now]
        if unmoved and all(vote.sources <= cited for vote in now):
            return "no-new-evidence"
    return "max-rounds" if len(rounds) >= most else ""
