"""Moving one ref to and from a remote."""

import os
from shlex import quote

from hpp.errors import Refusal, refuse
from hpp.repo.git import Call, git, git_text, start
from hpp.repo.locate import Worktree
from hpp.secrets import scrub

# These go back to the user's own values, or to git's defaults, so that a remote can ask for a
# password as it does in `git push`.
_FOR_SIGNING_IN = {
    "GCM_INTERACTIVE": "auto",
    "GIT_ASKPASS": "",
    "GIT_CONFIG_COUNT": "0",
    "GIT_TERMINAL_PROMPT": "1",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
}
ONLY_THE_REF = ("--quiet", "--recurse-submodules=no")


def usual(worktree: Worktree) -> str | None:
    """`origin`, or else the only remote."""
    names = git_text(worktree, "remote").split()
    return "origin" if "origin" in names else names[0] if len(names) == 1 else None


def chosen(worktree: Worktree, remote: str | None) -> str:
    if found := remote or usual(worktree):
        return found
    raise refuse("no-remote", "name a remote: this repository has no `origin`", "git remote -v")


def fetch(worktree: Worktree, remote: str, ref: str) -> str:
    """Download what the remote's ref names, and give its id: empty if there is no such ref."""
    landing = f"refs/hpp/fetching/{os.urandom(8).hex()}"
    options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-prune", "--refmap=")
    call = _talk(worktree, "fetch", *options, "--", remote, f"+{ref}:{landing}")
    if call.code:
        if b"couldn't find remote ref" in call.stderr:
            return ""
        raise failed(call, remote)
    found = git_text(worktree, "rev-parse", landing)
    git(worktree, "update-ref", "-d", landing)
    return found


def push(worktree: Worktree, remote: str, ref: str, old: str, new: str) -> Refusal | None:
    """Compare and swap. Gives the reason if the ref did not move, which may be a lost race."""
    options = ("--no-follow-tags", f"--force-with-lease={ref}:{old}")
    call = _talk(worktree, "push", *options, "--", remote, f"{new}:{ref}")
    return failed(call, remote) if call.code else None


def signing_in() -> dict[str, str]:
    return {name: os.environ.get(name, usual) for name, usual in _FOR_SIGNING_IN.items()}


def _talk(worktree: Worktree, verb: str, *args: str) -> Call:
    return start(worktree, verb, *ONLY_THE_REF, *args, env=signing_in()).wait()


def failed(call: Call, remote: str) -> Refusal:
    said = " ".join(call.stderr.decode(errors="replace").split())
    fix = f"git ls-remote {quote(scrub(remote))}"
    return refuse("remote-failed", scrub(f"git could not use {remote}: {said}"), fix)
