"""The git tree id of a working directory, as it is on disk.

`git add -A` on a private index misses edits in many ways (assume-unchanged, restored mtimes,
dirty submodules, ...), so the tree is built from a survey of the files instead. A snapshot is
not atomic, and it does not see ignored files.
"""

import hashlib
import os
import stat
from typing import NamedTuple

from hpp.errors import Refusal, refuse
from hpp.repo import object_files, trees
from hpp.repo.conversion import Rules, converts, local_rules, raw_digests, rules_digest
from hpp.repo.fingerprint import fingerprint_of
from hpp.repo.git import records
from hpp.repo.locate import Worktree
from hpp.repo.memo import recall, remember
from hpp.repo.private import Scratch, roots, scratch_space
from hpp.repo.survey import Stamp, Survey, plumbing

# What a path's entry is made from: the file, if there is one, and the "mode id" to start from.
# Without its id from the user's index, a file committed with CRLF hashes anew under autocrlf.
_Sources = dict[bytes, tuple[Stamp | None, bytes]]


class Snapshot(NamedTuple):
    tree: str
    rules: str


class _Files(NamedTuple):
    """The "mode id" of each path, and what they were made under and from."""

    conditions: str
    entries: dict[bytes, bytes]
    sources: _Sources
    raw: Rules


def snapshot(worktree: Worktree, *, exact: bool = False) -> Snapshot:
    """`exact` reads every byte; otherwise a file whose ctime is unchanged is not read again."""
    return snapshot_of(Survey(worktree), exact=exact)


def snapshot_of(survey: Survey, *, exact: bool = False) -> Snapshot:
    try:
        return _snapshot(survey, exact)
    except Refusal as refusal:
        # Editors and test runners make files that are gone before git can read them.
        if "No such file" not in str(refusal) and "does not exist" not in str(refusal):
            raise
    return _snapshot(Survey(survey.worktree), exact)


def ignored_paths(survey: Survey) -> list[str]:
    """Ignored paths. A wholly ignored folder is one path that ends in a slash."""
    paths: list[str] = []
    for path in _others(survey, "--ignored", "--exclude-standard", "--directory"):
        if not (paths and paths[-1].endswith("/") and path.startswith(paths[-1])):
            paths.append(path)
    return paths


def locally_hidden(worktree: Worktree) -> list[str]:
    """Untracked paths that only info/exclude or the global excludes file hides."""
    survey = Survey(worktree)
    shown = set(_others(survey, "--exclude-standard"))
    unignored = _others(survey, "--exclude-per-directory=.gitignore")
    return [path for path in unignored if path not in shown]


def _others(survey: Survey, *options: str) -> list[str]:
    listing = plumbing(survey.worktree, "ls-files", "-z", "--others", *options).output()
    paths = [os.fsdecode(path) for path in records(listing)]
    for folder, inner in survey.nested.items():
        paths += [f"{os.fsdecode(folder)}/{path}" for path in _others(inner, *options)]
    return sorted(paths, key=os.fsencode)


def _snapshot(survey: Survey, exact: bool) -> Snapshot:
    worktree = survey.worktree
    if survey.unreadable:
        raise _unreadable("; ".join(survey.unreadable))
    mark, key = fingerprint_of(survey), f"snapshot {worktree.top}"
    known = recall(worktree, key) if mark and not exact else None
    if known and known[0] == mark and _is_stored(worktree, known[1]):
        return Snapshot(*known[1:])
    with scratch_space(worktree) as scratch:
        tree, rules = _Builder(worktree, scratch, exact).build(survey)
        taken = Snapshot(tree, rules_digest(rules))
        remember(scratch, key, (mark, *taken))
    return taken


def _is_stored(worktree: Worktree, tree: str) -> bool:
    return any(object_files.is_in(f"{root}/objects", tree) for root in roots(worktree))


class _Builder:
    """Builds the trees of a worktree and of the repositories nested in it, in the outer's store."""

    def __init__(self, outer: Worktree, scratch: Scratch, exact: bool) -> None:
        self.outer = outer
        self.scratch = scratch
        self.exact = exact

    def build(self, survey: Survey) -> tuple[str, Rules]:
        rules = local_rules(survey)
        sources = _sources(survey)
        nested_rules = {}
        for path, inner in survey.nested.items():
            tree, theirs = self.build(inner)
            sources[path] = (None, b"160000 " + _gitlink(survey, inner, tree))
            # Rules shared with the outer repository are left out, so that a clean submodule
            # gives the same digest whether or not it is checked out.
            for name, value in theirs.items():
                if rules.get(name) != value:
                    nested_rules[b"%s\0%s" % (path, name)] = value
        tree, raw = self._write(survey, sources, rules)
        return tree, rules | nested_rules | {b"raw:" + path: raw[path] for path in raw}

    def _write(self, survey: Survey, sources: _Sources, rules: Rules) -> tuple[str, Rules]:
        modes = survey.flag(b"core.filemode", default=True) or self._has_modes(survey.worktree)
        key, conditions = f"files {survey.worktree.top}", _conditions(survey, sources, rules, modes)
        known = None if self.exact else recall(self.outer, key)
        old = _Files(*known) if known and known[0] == conditions else _Files("", {}, {}, {})
        changed = {path: each for path, each in sources.items() if old.sources.get(path) != each}
        _refuse_reserved_names(changed)
        files = [path for path, (stamp, _) in changed.items() if stamp]
        entries = {path: old.entries.get(path, b"") for path in sources}
        entries |= {path: seed for path, (stamp, seed) in changed.items() if not stamp}
        raw = {path: old.raw[path] for path in old.raw if path in sources and path not in changed}
        if files and (converts(survey) or _absent_attributes(sources) or not modes):
            env = {"GIT_INDEX_FILE": f"{self.scratch.folder}/index"}
            entries |= _converted(survey, sources, files, modes, env)
            raw |= raw_digests(survey, files, env)
            os.unlink(env["GIT_INDEX_FILE"])
        else:
            entries |= _as_they_are(survey, files)
        unsettled = (path for path in files if not survey.settled(survey.stamps[path][4]))
        sources = sources | dict.fromkeys(unsettled, (None, b"read again"))
        if changed:
            remember(self.scratch, key, (conditions, entries, sources, raw))
        return trees.write(self.scratch, _object_format(survey), entries), raw

    def _has_modes(self, worktree: Worktree) -> bool:
        """Whether the file system keeps the executable bit, whatever core.fileMode says."""
        in_store = self.scratch.root == self.outer.store
        if not in_store or os.stat(self.scratch.folder).st_dev != os.stat(worktree.top).st_dev:
            # With nowhere to try it: most such file systems call every file executable.
            pointer = f"{worktree.top}/.git"
            plain = pointer if os.path.isfile(pointer) else f"{pointer}/config"
            return not os.stat(plain).st_mode & stat.S_IXUSR
        with open(f"{self.scratch.folder}/probe", "wb") as probe:
            before = os.fstat(probe.fileno()).st_mode
            try:
                os.fchmod(probe.fileno(), stat.S_IMODE(before) ^ stat.S_IXUSR)
            except OSError:
                return False
            return os.fstat(probe.fileno()).st_mode != before


def _sources(survey: Survey) -> _Sources:
    sparse, folders = survey.flag(b"core.sparsecheckout"), set(survey.folders)
    seeds: dict[bytes, bytes] = {}
    sources: _Sources = {}
    for record in records(survey.index):
        entry, _, path = record.partition(b"\t")  # tag, mode, id and stage
        seed, is_gitlink = entry[2:-2], entry.startswith(b"160000", 2)
        if path in survey.stamps:
            if not is_gitlink and (path not in seeds or entry.endswith(b"2")):
                seeds[path] = seed
        else:
            left_out = is_gitlink if path in folders else sparse and entry.startswith(b"S")
            if left_out and not _is_covered(survey, path):
                sources[path] = (None, seed)
    for path, stamp in survey.stamps.items():
        if not (stat.S_ISREG(stamp[0]) or stat.S_ISLNK(stamp[0])):
            raise _unreadable(f"{os.fsdecode(path)} is neither a file nor a symlink")
        sources[path] = (stamp, seeds.get(path, b""))
    return sources


def _is_covered(survey: Survey, path: bytes) -> bool:
    """Whether a file or a repository stands where a folder of this path would be."""
    while path := path.rpartition(b"/")[0]:
        if path in survey.stamps or path in survey.nested:
            return True
    return False


def _conditions(survey: Survey, sources: _Sources, rules: Rules, modes: bool) -> str:
    """All that must be as it was for an earlier entry to be still right."""
    conditions = {**rules, **survey.attributes, b"\0modes": b"%d" % modes}
    conditions[b"\0format"] = _object_format(survey).encode()
    return rules_digest(conditions | _absent_attributes(sources))


def _absent_attributes(sources: _Sources) -> dict[bytes, bytes]:
    """Git takes attributes from the index where a sparse checkout has left their file out."""
    absent = ((path, seed) for path, (stamp, seed) in sources.items() if not stamp)
    return {path: seed for path, seed in absent if path.endswith(b".gitattributes")}


def _refuse_reserved_names(sources: _Sources) -> None:
    """Those that git would not store or check out, in any letter case."""
    for path, (stamp, _) in sources.items():
        names = path.lower().split(b"/")
        if b".git" in names or (b".gitmodules" in names and stamp and stat.S_ISLNK(stamp[0])):
            raise _unreadable(f"git cannot store the name {os.fsdecode(path)}")


def _as_they_are(survey: Survey, files: list[bytes]) -> dict[bytes, bytes]:
    top, algorithm = os.fsencode(survey.worktree.top) + b"/", _object_format(survey)
    entries = {}
    for path in files:
        bits = survey.stamps[path][0]
        is_link = stat.S_ISLNK(bits)
        mode = b"120000 " if is_link else b"100755 " if bits & stat.S_IXUSR else b"100644 "
        try:
            entries[path] = mode + object_files.blob_id(algorithm, top + path, is_link=is_link)
        except OSError as error:
            raise _unreadable(f"{os.fsdecode(path)}: {error.strerror}") from error
    return entries


def _converted(
    survey: Survey, sources: _Sources, files: list[bytes], modes: bool, env: dict[str, str]
) -> dict[bytes, bytes]:
    """What git makes of these files, by way of an index that has little else."""
    seeded = _absent_attributes(sources) | {path: sources[path][1] for path in files}
    seeds = [b"%s\t%s" % (seed, path) for path, seed in seeded.items() if seed]
    command = ("-c", f"core.fileMode={modes}", "update-index", "-z")
    for lines, options in (
        (seeds, ["--index-info"]),
        (files, ["--add", "--replace", "--info-only", "--stdin"]),
    ):
        if lines:
            listed = b"\0".join(lines) + b"\0"
            call = plumbing(survey.worktree, *command, *options, input=listed, env=env).wait()
            # Git exits with 0 after passing over a name that it cannot store.
            if (b"Permission denied" if call.code else b"Ignoring path") in call.stderr:
                raise _unreadable(os.fsdecode(call.stderr).strip())
            call.output()
    listing = plumbing(survey.worktree, "ls-files", "-z", "--stage", env=env).output()
    rows = (record.partition(b" 0\t") for record in records(listing))
    return {path: entry for entry, _, path in rows}


def _gitlink(outer: Survey, inner: Survey, tree: str) -> bytes:
    """A nested repository's HEAD if its files are as committed, otherwise its snapshot."""
    link = tree.encode()
    if inner.head:
        committed = trees.peeled(inner.worktree, [inner.head.decode()])[0].encode()
        link = inner.head if committed == link else link
    if _object_format(inner) != _object_format(outer):
        return hashlib.new(_object_format(outer), link).hexdigest().encode()
    return link


def _object_format(survey: Survey) -> str:
    return survey.config.get(b"extensions.objectformat", b"sha1").decode()


def _unreadable(detail: str) -> Refusal:
    fix = "make that path readable, remove it, or add it to .gitignore"
    return refuse("unreadable-path", f"a path cannot be part of a snapshot: {detail}", fix)
