"""Diffs, merges and commits of trees, wherever their objects are: repository or private store.

A tree-ish here is an id or a revision, and "" is the empty tree.
"""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from hpp.errors import Refusal, refuse
from hpp.repo import object_files, trees
from hpp.repo.git import git_text, quoted, records, start
from hpp.repo.locate import Worktree
from hpp.repo.private import roots, seeing_all
from hpp.repo.ref_files import is_id
from hpp.repo.survey import plumbing
from hpp.repo.trees import Entry
from hpp.repo.vault import Vault, open_vault

_MARKER = "^(<{7}|>{7}) "
_MOST_REMEMBERED = 16
NO_BLOB = ("000000", trees.GITLINK)
_ROLES = ("AUTHOR", "COMMITTER")
_IDENTITY = {"NAME": "hpp", "EMAIL": "hpp@localhost"}
_SYNTHETIC = {
    f"GIT_{role}_{field}": value
    for role in _ROLES
    for field, value in (_IDENTITY | {"DATE": "@0 +0000"}).items()
}


class Merged(NamedTuple):
    """With conflicts, `tree` holds conflict markers and is only good for showing them."""

    tree: str
    conflicts: list[str]


class Overview(NamedTuple):
    summary: str
    diff: str | None
    # The files to which the change adds conflict markers.
    conflicted: list[str]


def changes(worktree: Worktree, old: str, new: str) -> list[Entry]:
    return list(_changes(worktree, *(end and _resolve(worktree, end) for end in (old, new))))


# What lies behind an id never changes, and one command asks about the same few again and again.
@lru_cache(_MOST_REMEMBERED)
def _changes(worktree: Worktree, *ends: str) -> list[Entry]:
    return trees.differences(worktree, *trees.peeled(worktree, ends))


@lru_cache(_MOST_REMEMBERED)
def tree_of(worktree: Worktree, commit_id: str) -> str:
    return trees.peeled(worktree, [commit_id])[0]


def exists(worktree: Worktree, id: str) -> bool:
    return not start(worktree, "cat-file", "-e", id, env=seeing_all(worktree)).wait().code


def read(worktree: Worktree, treeish: str, path: str) -> bytes | None:
    """A file's content, or None if the tree has no such file. A snapshot must be kept first."""
    blob = trees.blob_at(worktree, tree_of(worktree, _resolve(worktree, treeish)), path)
    if blob and not (found := object_files.read(worktree, [blob])):
        raise refuse("git-failed", f"git has no sound object for {path} ({blob})", "git fsck")
    return found[blob][1] if blob else None


def keep(worktree: Worktree, base: str, tree: str) -> None:
    """Copy to the private store both ends' trees and both sides of every changed file."""
    base, tree = _resolve(worktree, base), _resolve(worktree, tree)
    # The marker lies among the objects so that it is lost with them.
    marker = f"info/kept/{base}-{tree}"
    if any(os.path.exists(f"{root}/objects/{marker}") for root in roots(worktree)):
        return
    with open_vault(worktree, tree) as vault:
        only_trees = ("--objects", "--no-object-names", "--no-walk", "--filter=blob:none")
        listing = start(
            worktree, "rev-list", *only_trees, base, tree, "--", env=seeing_all(worktree)
        )
        entries = changes(worktree, base, tree)
        old = {entry.old_blob for entry in entries if entry.old_mode not in NO_BLOB}
        new = {entry.new_blob: entry for entry in entries if entry.new_mode not in NO_BLOB}
        on_disk = _missing(vault.types(new.keys() - old))
        _store_files(vault, [new[blob] for blob in on_disk])
        wanted = {*listing.output().decode().split(), *old, *new}
        vault.take(wanted)
        os.makedirs(f"{vault.objects}/info/kept", exist_ok=True)
        open(f"{vault.objects}/{marker}", "wb").close()


def patch(worktree: Worktree, old: str, new: str) -> bytes:
    """The diff of a kept change. Only its content can make a file count as binary."""
    return _diff_tree(worktree, old, new, "--patch")


def diff(worktree: Worktree, old: str, new: str) -> str:
    """The same, for a reader."""
    return patch(worktree, old, new).decode(errors="backslashreplace")


def overview(worktree: Worktree, old: str, new: str, *, with_diff: bool) -> Overview:
    output = _diff_tree(worktree, old, new, "--stat=100", "--summary", *["--patch"] * with_diff)
    summary, gap, rest = output.decode(errors="backslashreplace").partition("\n\n")
    unmarked = with_diff and not re.search(rf"\n\+{_MARKER[1:]}", rest)
    conflicted = [] if unmarked else with_new_markers(worktree, old, new)
    return Overview(summary + gap[:1], rest if with_diff else None, conflicted)


def _diff_tree(worktree: Worktree, old: str, new: str, *form: str) -> bytes:
    old, new = _resolve(worktree, old), _resolve(worktree, new)
    with open_vault(worktree, new) as vault:
        return vault.start("diff-tree", "-r", "--find-renames", *form, old, new, "--").output()


def with_new_markers(worktree: Worktree, old: str, new: str) -> list[str]:
    """The files to which a kept change adds conflict markers. `=======` also underlines titles."""
    ends = _resolve(worktree, old), _resolve(worktree, new)
    touched = records(_diff_tree(worktree, *ends, "-z", "--name-only", f"-G{_MARKER}"))

    def count(end: str, path: str) -> int:
        return len(re.findall(_MARKER.encode(), read(worktree, end, path) or b"", re.MULTILINE))

    return [p for p in map(os.fsdecode, touched) if count(ends[1], p) > count(ends[0], p)]


def merge(worktree: Worktree, base: str, ours: str, theirs: str) -> Merged:
    """Git's default three-way merge: no driver, attribute or setting has a say."""
    base, ours, theirs = (_resolve(worktree, each) for each in (base, ours, theirs))
    with open_vault(worktree, base) as vault:
        # `merge-tree --merge-base` needs git 2.40, so the base is made the sides' only parent.
        root = _synthetic_commit(vault, "base", base)
        sides = (
            _synthetic_commit(vault, "ours", ours, "-p", root),
            _synthetic_commit(vault, "theirs", theirs, "-p", root),
        )
        call = vault.start("merge-tree", "--write-tree", "-z", "--name-only", *sides).wait()
    tree, *rest = records(call.output(ok=(0, 1) if call.stdout else (0,)))
    return Merged(tree.decode(), _conflicts(rest, sides) if call.code else [])


def commit(worktree: Worktree, tree: str, parents: list[str], message: str) -> str:
    """Make a commit in the repository from a kept or merged tree. No ref points to it yet."""
    tree = _resolve(worktree, tree)
    known = [f"^{parent}^{{tree}}" for parent in parents]
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=print", f"{tree}^{{tree}}")
    needed = git_text(worktree, *listing, *known, "--", env=seeing_all(worktree)).split()
    if lost := [each[1:] for each in needed if each.startswith("?")]:
        raise refuse("not-kept", f"tree {tree} needs {lost[0]}, which is not stored", "hpp status")
    with open_vault(worktree, tree) as vault:
        _refuse_dirty_submodules(vault, changes(worktree, parents[0] if parents else "", tree))
        vault.give(needed)
    lineage = [word for parent in parents for word in ("-p", parent)]
    text = os.fsencode(message.rstrip("\n") + "\n")
    # Without useConfigOnly git would guess an address from the host name; with it, EMAIL is lost.
    strict = ("-c", f"user.useConfigOnly={'EMAIL' not in os.environ}")
    making = (*strict, "commit-tree", *lineage, f"{tree}^{{tree}}")
    if (made := start(worktree, *making, input=text).wait()).code:
        made = start(worktree, *making, input=text, env=_missing_identity(worktree, strict))
    return made.output().decode().strip()


def _resolve(worktree: Worktree, treeish: str) -> str:
    if not treeish:
        return git_text(worktree, "hash-object", "-t", "tree", "--stdin")
    if is_id(treeish):
        return treeish
    asked = ("rev-parse", "--verify", "--end-of-options", treeish)
    return git_text(worktree, *asked, env=seeing_all(worktree))


def _missing(types: dict[str, str]) -> list[str]:
    return [each for each, kind in types.items() if kind == "missing"]


def _store_files(vault: Vault, entries: list[Entry]) -> None:
    """Store the working files that should hash to these entries' new blobs."""
    filtered, verbatim = {}, {}
    for entry in entries:
        path = f"{vault.worktree.top}/{entry.path}"
        if os.path.islink(path):
            verbatim[entry] = f"{vault.folder}/{entry.new_blob}"
            with open(verbatim[entry], "wb") as copy:
                copy.write(os.readlink(os.fsencode(path)))
        elif os.path.isfile(path):
            filtered[entry] = entry.path
        else:
            raise _moved([entry])
    # hash-object reads no index, so it converts a CRLF file that the snapshot left as committed.
    verbatim |= _hash_files(vault, filtered)
    if moved := _hash_files(vault, verbatim, "--no-filters"):
        raise _moved(list(moved))


def _hash_files(vault: Vault, files: dict[Entry, str], *options: str) -> dict[Entry, str]:
    """Store files, and give back those that did not hash to their entry's new blob."""
    if not files:
        return {}
    listed = b"".join(quoted(os.fsencode(path)) + b"\n" for path in files.values())
    hashing = ("hash-object", "-w", *options, "--stdin-paths")
    env = {"GIT_OBJECT_DIRECTORY": vault.objects}
    blobs = plumbing(vault.worktree, *hashing, input=listed, env=env).output().decode().split()
    pairs = zip(files, blobs, strict=True)
    return {entry: files[entry] for entry, blob in pairs if blob != entry.new_blob}


def _moved(entries: list[Entry]) -> Refusal:
    paths = ", ".join(sorted(entry.path for entry in entries))
    return refuse("tree-moved", f"changed since the snapshot was taken: {paths}", "hpp status")


def _synthetic_commit(vault: Vault, label: str, treeish: str, *parent: str) -> str:
    making = ("commit-tree", *parent, "-m", label, f"{treeish}^{{tree}}")
    return vault.start(*making, env=_SYNTHETIC).output().decode().strip()


def _conflicts(fields: list[bytes], sides: tuple[str, str]) -> list[str]:
    """Read merge-tree's conflicted files and its messages: some conflicts show only in those."""
    end = fields.index(b"")
    paths, at = fields[:end], end + 1
    while at < len(fields) and fields[at].isdigit():  # a count, paths, a type and a sentence
        kind = at + 1 + int(fields[at])
        if fields[kind].startswith(b"CONFLICT"):
            paths += fields[at + 1 : kind]
        at = kind + 2
    # A file that stood in a folder's way is moved aside, to "path~commit".
    for side in sides:
        paths = [path.removesuffix(f"~{side}".encode()) for path in paths]
    return [os.fsdecode(path) for path in sorted(set(paths))]


def _refuse_dirty_submodules(vault: Vault, entries: list[Entry]) -> None:
    """A snapshot names a dirty submodule by a tree, which nobody could check out."""
    links = {entry.new_blob: entry.path for entry in entries if entry.new_mode == trees.GITLINK}
    for link, kind in vault.types(links).items():
        if kind == "tree":
            from shlex import quote

            message = f"{links[link]} is a repository with uncommitted changes"
            raise refuse("dirty-submodule", message, f"git -C {quote(links[link])} status")


def _missing_identity(worktree: Worktree, strict: tuple[str, str]) -> dict[str, str]:
    calls = {role: start(worktree, *strict, "var", f"GIT_{role}_IDENT") for role in _ROLES}
    return {
        f"GIT_{role}_{field}": value
        for role, call in calls.items()
        if call.wait().code
        for field, value in _IDENTITY.items()
    }
