"""A folder, zip or tar.gz of files with a manifest of their hashes, and its one verifier."""

import hashlib
import io
import json
import os
import shlex
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any, TypedDict

from hpp.errors import Refusal, Unmet, refuse, require
from hpp.formats import documents
from hpp.protocol.canonical import sha256

MANIFEST = "manifest.json"
SCHEMA = "hpp.export/v1"

# A folder that hides itself from git does not change the tree that its content is about.
SELF_IGNORING = {".gitignore": b"*\n"}

_MOST_BYTES = 4 << 30
_UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


class Checked(TypedDict):
    valid: bool
    path: str
    files: int
    # Of the manifest. Whoever can edit the files can edit it too, so pass this on by another way.
    sha256: str
    about: Any


def write(files: Mapping[str, bytes], path: str, about: Mapping[str, Any]) -> str:
    """An archive if the name says so, else a folder. Returns the manifest's digest."""
    path = os.path.abspath(path)
    if os.path.lexists(path) and not (os.path.isdir(path) and not os.listdir(path)):
        raise refuse("exists", f"{path} is there already", f"ls -ld {shlex.quote(path)}")
    hashes = {name: sha256(content) for name, content in sorted(files.items())}
    manifest = json.dumps({"schema": SCHEMA, "about": about, "files": hashes}, indent=2).encode()
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with documents.writing(path):
            os.makedirs(draft)
            os.replace(_pack({MANIFEST: manifest, **files}, path.lower(), f"{draft}/made"), path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return sha256(manifest)


def is_archive(path: str) -> bool:
    return path.lower().endswith((".zip", ".tar.gz", ".tgz", ".tar"))


def _pack(files: Mapping[str, bytes], name: str, made: str) -> str:
    if name.endswith(".zip"):
        with zipfile.ZipFile(made, "w", zipfile.ZIP_DEFLATED) as zipped:
            for inner, content in files.items():
                zipped.writestr(inner, content)
    elif is_archive(name):
        with tarfile.open(made, "w" if name.endswith(".tar") else "w:gz") as tarred:
            for inner, content in files.items():
                entry = tarfile.TarInfo(inner)
                entry.size, entry.mtime = len(content), int(time.time())
                tarred.addfile(entry, io.BytesIO(content))
    else:
        for inner, content in files.items():
            os.makedirs(os.path.dirname(f"{made}/{inner}"), exist_ok=True)
            with open(f"{made}/{inner}", "wb") as file:
                file.write(content)
    return made


def verify(path: str, expected: str = "") -> Checked:
    """Refuses with every file that is changed, missing or not listed. Nothing is unpacked.

    Unless the manifest's digest is `expected`, a pass shows only that the files agree with it.
    """
    listing = f"ls -l {shlex.quote(path)}"
    try:
        found, manifest = _digests(path)
    except (*_UNREADABLE, ValueError) as error:
        raise refuse("bad-export", f"cannot read {path}: {error}", listing) from error
    try:
        stated = documents.parse(documents.decode(manifest, MANIFEST), "json", MANIFEST)
        hashes = dict(stated["files"])
    except (Refusal, KeyError, TypeError, ValueError):
        raise refuse("bad-export", f"{path} has no readable {MANIFEST}", listing) from None
    found.pop(MANIFEST)

    def faults() -> Iterator[Unmet]:
        if expected and expected.strip().lower() != sha256(manifest):
            yield Unmet("export-changed", f"{MANIFEST} is not the one that was expected", listing)
        for name in sorted({*hashes, *found}):
            if name not in found or name not in hashes:
                why = "is not in the manifest" if name in found else "is missing"
                yield Unmet("export-changed", f"{name} {why}", listing)
            elif not found[name] or found[name] != hashes[name]:
                yield Unmet("export-changed", f"{name} was changed", listing)

    require(faults())
    return {
        "valid": True,
        "path": path,
        "files": len(hashes),
        "sha256": sha256(manifest),
        "about": stated.get("about"),
    }


def _digests(path: str) -> tuple[dict[str, str], bytes]:
    """What is not a plain file, or is there twice, has no digest."""
    found: dict[str, str] = {}
    manifest, total = b"", 0
    for name, size, file in _members(path):
        if (total := total + size) > _MOST_BYTES:
            raise ValueError(f"it holds more than the limit of {_MOST_BYTES >> 30} GiB")
        digest = hashlib.sha256()
        if name == MANIFEST:
            manifest = file.read(documents.MOST_BYTES + 1) if file and name not in found else b""
        while file and (chunk := file.read(1 << 20)):
            digest.update(chunk)
        found[name] = digest.hexdigest() if file and name not in found else ""
    return found, manifest


def _members(path: str) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if os.path.isdir(path):
        for folder, folders, names in os.walk(path):
            for full in (os.path.join(folder, name) for name in (*names, *folders)):
                status, name = os.lstat(full), os.path.relpath(full, path)
                if stat.S_ISREG(status.st_mode):
                    with open(full, "rb") as file:
                        yield name, status.st_size, file
                elif not stat.S_ISDIR(status.st_mode):
                    yield name, 0, None
    elif path.lower().endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            for info in (each for each in zipped.infolist() if not each.is_dir()):
                with zipped.open(info) as inner:
                    link = stat.S_ISLNK(info.external_attr >> 16)
                    yield info.filename, info.file_size, None if link else inner
    else:
        with tarfile.open(path) as tarred:
            for entry in (each for each in tarred if not each.isdir()):
                content = tarred.extractfile(entry) if entry.isfile() else None
                yield entry.name.removeprefix("./"), entry.size, content
