"""Find worktrees by reading git's own pointer files, which is far quicker than starting git."""

import os

# Why a worktree is locked from its making until all its files are there.
UNFINISHED = "hpp is still filling this worktree"


class Worktree:
    """A working directory and its git folders. `name` is empty for the main worktree."""

    __slots__ = ("common_dir", "git_dir", "name", "top")

    def __init__(self, top: str, git_dir: str, common_dir: str, name: str) -> None:
        self.top = top
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.name = name

    @property
    def store(self) -> str:
        return f"{self.common_dir}/hpp"

    def _values(self) -> tuple[str, str, str, str]:
        return self.top, self.git_dir, self.common_dir, self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Worktree) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        return f"Worktree{self._values()!r}"


def locate(path: str) -> Worktree:
    """The worktree that holds `path`, whatever GIT_DIR says."""
    folder = os.path.realpath(path)
    while os.path.exists(folder):
        if found := worktree_at(folder):
            return found
        parent = os.path.dirname(folder)
        # Walking on past a broken or bare checkout would answer with another worktree's bytes.
        pointer = os.path.isfile(f"{folder}/.git") or _is_git_dir(f"{folder}/.git")
        if parent == folder or pointer or _is_git_dir(folder):
            break
        folder = parent
    from hpp.errors import refuse

    message = f"{os.path.abspath(path)} is not inside a git working directory"
    raise refuse("not-a-repository", message, "git init")


def worktree_at(top: str) -> Worktree | None:
    """The worktree whose top folder is exactly this real path."""
    git_dir = f"{top}/.git"
    if (pointer := text_of(git_dir)).startswith("gitdir: "):
        git_dir = os.path.join(top, pointer.removeprefix("gitdir: "))
    git_dir = os.path.realpath(git_dir)
    if common := text_of(f"{git_dir}/commondir"):
        common_dir = os.path.realpath(os.path.join(git_dir, common))
        if _is_git_dir(common_dir):
            return Worktree(top, git_dir, common_dir, os.path.basename(git_dir))
    elif _is_git_dir(git_dir) and not _is_bare(git_dir):
        return Worktree(top, git_dir, git_dir, "")
    return None


def worktree_named(any: Worktree, name: str) -> Worktree | None:
    """The worktree of that name in the same repository, or None when its folder is gone."""
    if name == any.name and worktree_at(any.top) == any:
        return any
    common = any.common_dir
    if name:
        admin = f"{common}/worktrees/{name}"
        tops = [os.path.dirname(os.path.join(admin, text_of(f"{admin}/gitdir")))]
    else:
        tops = [
            os.path.dirname(common),
            os.path.join(common, _core_settings(common).get("worktree", "")),
            text_of(_main_note(any)),
        ]
    for top in filter(None, tops):
        found = worktree_at(os.path.realpath(top))
        if found and (found.common_dir, found.name) == (common, name):
            return found
    return None


def worktrees(any: Worktree) -> list[Worktree]:
    """Every worktree whose folder is still there: the main one, then the others by name."""
    try:
        linked = sorted(os.listdir(f"{any.common_dir}/worktrees"))
    except FileNotFoundError:
        linked = []
    return [found for name in ["", *linked] if (found := worktree_named(any, name))]


def is_unfinished(any: Worktree, name: str) -> bool:
    return text_of(f"{any.common_dir}/worktrees/{name}/locked") == UNFINISHED


def note_main(worktree: Worktree) -> None:
    """Record a main worktree made with --separate-git-dir: git keeps no pointer back to it."""
    if worktree.name or worktree.git_dir == f"{worktree.top}/.git":
        return
    if text_of(_main_note(worktree)) != worktree.top:
        with open(_main_note(worktree), "wb") as file:
            file.write(os.fsencode(worktree.top))


def branch(worktree: Worktree) -> str | None:
    """The short name of the branch that is checked out, or None when HEAD is detached."""
    path = f"{worktree.git_dir}/HEAD"
    head = text_of(path).removeprefix("ref:").lstrip()
    # The reftable backend leaves this stub in HEAD, and core.preferSymlinkRefs a symlink.
    if head == "refs/heads/.invalid" or os.path.islink(path):
        from hpp.repo.git import git_text

        head = git_text(worktree, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
    return head.removeprefix("refs/heads/") if head.startswith("refs/heads/") else None


def _main_note(worktree: Worktree) -> str:
    return f"{worktree.store}/main-worktree"


def _is_git_dir(folder: str) -> bool:
    return (
        os.path.lexists(f"{folder}/HEAD")
        and os.path.isdir(f"{folder}/objects")
        and os.path.isdir(f"{folder}/refs")
    )


def _is_bare(git_dir: str) -> bool:
    return _core_settings(git_dir).get("bare", "").lower() in ("true", "yes", "on", "1")


def _core_settings(git_dir: str) -> dict[str, str]:
    """[core] as git itself writes it. Enough for `bare` and `worktree`, which no include sets."""
    settings = {}
    section = ""
    for name in ("config", "config.worktree"):
        for line in map(str.strip, text_of(f"{git_dir}/{name}").split("\n")):
            if line.startswith("["):
                section = line.lower()
            elif section == "[core]":
                key, _, value = line.partition("=")
                settings[key.strip().lower()] = value.strip().strip('"')
    return settings


def text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read().rstrip(b"\r\n"))
    except OSError:
        return ""
