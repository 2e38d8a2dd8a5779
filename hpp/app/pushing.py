"""What git's pre-push hook has to check. Most pushes need nothing, so little is imported."""

from collections.abc import Iterator
from contextlib import suppress
from shlex import quote
from typing import TYPE_CHECKING

from hpp.app.visits import Place
from hpp.errors import Refusal, refuse
from hpp.repo.locate import Worktree
from hpp.secrets import scrub

if TYPE_CHECKING:
    from hpp.app.outlook import Outlook
    from hpp.app.ranges import RangeResult


def check_push(updates: str, remote: str, path: str = ".") -> "list[RangeResult]":
    """The range check for each of git's lines that moves the target branch.

    The push that first makes the branch brings the history from before hpp, and is let through.
    """
    place = Place(path)
    if not place.here or not place.outlook:
        return []
    if not (spans := list(_spans(place.here, place.outlook["target"], updates, remote))):
        return []
    from hpp.app.exchange import fetch_attestations
    from hpp.app.project import Project
    from hpp.app.ranges import verify_range

    with Project(path) as project:
        found = [verify_range(project, each, may_rebase=False) for each in spans]
        if all(each["valid"] for each in found):
            return found
        # The push may hold work that someone else approved.
        with suppress(Refusal):
            if fetch_attestations(project, remote)["fetched"]:
                found = [verify_range(project, each, may_rebase=False) for each in spans]
    return [_advised(place.here, place.outlook, each) for each in found]


def _advised(here: Worktree, outlook: "Outlook", found: "RangeResult") -> "RangeResult":
    """Nothing is left to fetch, so unsigned commits that are checked out here need an item."""
    from hpp.repo import refs

    if found["next"] not in ("hpp attest fetch", "hpp status"):
        return found
    if any(post["worktree"] == here.name for post in outlook["posts"]):
        fix = "hpp status"
    elif found["unmet"][0]["code"] == "uncovered" and found["head"] == refs.resolve(here, "HEAD"):
        name = f"push-{found['head'][:8]}"
        fix = f"hpp work add {name} --title {quote('Commits up to ' + found['head'][:8])}"
        fix += f" && hpp start {name} --base {found['base'][:12]}"
    else:
        return found
    return {**found, "next": fix, "unmet": [found["unmet"][0] | {"fix": fix}, *found["unmet"][1:]]}


def _spans(here: Worktree, target: str, updates: str, remote: str) -> Iterator[str]:
    for line in updates.splitlines():
        match line.rsplit(" ", 3):
            case [_, head, ref, base] if ref == f"refs/heads/{target}" and base.strip("0"):
                if not head.strip("0"):
                    message = f"this push would delete {target}, the target branch"
                    raise refuse("target-deleted", message, "git status")
                from hpp.repo import history, refs

                # The range check asks what a merge would bring, and a forced push is no merge.
                if not refs.resolve(here, base) or not history.is_ancestor(here, base, head):
                    message = f"the remote's {target} has commits that this push would drop"
                    fix = f"git pull --rebase {quote(scrub(remote))} {quote(target)}"
                    raise refuse("target-rewritten", message, fix)
                yield f"{base}..{head}"
