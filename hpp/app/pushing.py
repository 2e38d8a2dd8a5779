"""What git's pre-push hook has to check."""

from hpp.app.visits import Place
from hpp.errors import refuse


def ranges_to_target(updates: str, path: str = ".") -> list[str]:
    """`BASE..HEAD` for each line of git's that moves the target branch.

    The push that first makes the branch brings the history from before hpp, and is let through.
    """
    found, ranges = Place(path).outlook, []
    for line in updates.splitlines() if found else ():
        assert found
        match line.rsplit(" ", 3):
            case [_, head, ref, base] if ref == f"refs/heads/{found['target']}":
                if not head.strip("0"):
                    message = f"this push would delete {found['target']}, the target branch"
                    raise refuse("target-deleted", message, "git push --no-verify")
                if base.strip("0"):
                    ranges.append(f"{base}..{head}")
    return ranges
