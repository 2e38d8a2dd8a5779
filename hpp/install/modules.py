"""A module's files, read once from a folder or a zip, and their checksums.

Checksums show that the files are those that were sealed. They do not show who sealed them.
"""

import io
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from shlex import quote
from typing import NamedTuple

from hpp import data, text
from hpp.errors import Refusal, Unmet, refuse
from hpp.formats import documents, front_matter, module_file
from hpp.formats.front_matter import Page
from hpp.formats.module_file import Manifest
from hpp.protocol.canonical import sha256

SUMS = "CHECKSUMS.txt"
BUNDLES: dict[str, list[str]] = json.loads(data.read("manifest/bundles.json"))

_MOST_FILES = 1000
_LITTER = {".git", ".DS_Store", "__pycache__"}
_PAGES = {
    "skills": r"skills/([^/]+)/SKILL\.md",
    "commands": r"commands/([^/]+)\.md",
    "lenses": r"lenses/([^/]+)\.md",
    "flows": r"flows/([^/]+)\.yaml",
}


class File(NamedTuple):
    content: bytes
    executable: bool


class Module(NamedTuple):
    source: str
    manifest: Manifest
    files: dict[str, File]

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def is_shipped(self) -> bool:
        return os.path.realpath(self.source) == os.path.realpath(shipped_at(self.name))

    def paths(self, kind: str) -> dict[str, str]:
        """Where its skills, commands, lenses or flows are, by name."""
        return {found[1]: p for p in self.files if (found := re.fullmatch(_PAGES[kind], p))}

    def page(self, path: str) -> Page:
        return front_matter.parse(self.files[path].content, f"{self.source}/{path}")

    def rule(self, name: str) -> str:
        """Its own rule of that name, or else hpp's."""
        if own := self.files.get(f"rules/{name}.md"):
            return documents.decode(own.content, f"{self.source}/rules/{name}.md").strip()
        try:
            return data.read(f"rules/agents/{name}.md").strip()
        except FileNotFoundError:
            why = f"rules: there is no rules/{name}.md"
            raise documents.bad_file(f"{self.source}/{module_file.FILE}", why) from None


def shipped_at(name: str) -> str:
    return f"{data.ROOT}/modules/{name}"


def shipped() -> list[str]:
    names = sorted(os.listdir(f"{data.ROOT}/modules"))
    return [name for name in names if os.path.isfile(f"{shipped_at(name)}/{module_file.FILE}")]


def bundle(name: str) -> list[str]:
    if found := BUNDLES.get(name.strip().lower()):
        return found
    message = f"there is no bundle {name!r}{text.suggestion(name, tuple(BUNDLES))}"
    raise refuse("unknown-bundle", message, "hpp module list")


def find(word: str) -> Module:
    """By a shipped module's name, or by the path of a folder or a zip."""
    if (name := word.strip().lower()) in shipped():
        return load(shipped_at(name))
    if os.path.exists(word):
        return load(word)
    message = f"{word!r} is neither a module that hpp ships, nor a folder or a zip"
    raise refuse("unknown-module", message + text.suggestion(word, shipped()), "hpp module list")


def load(source: str) -> Module:
    source = os.path.normpath(source)
    try:
        files = _gathered(source, _in_folder(source) if os.path.isdir(source) else _in_zip(source))
    except OSError as error:
        raise _bad(source, f"it cannot be read as a folder or a zip: {error}") from error
    if module_file.FILE not in files:
        raise _bad(source, f"it has no {module_file.FILE}")
    content = files[module_file.FILE].content
    return Module(source, module_file.parse(content, f"{source}/{module_file.FILE}"), files)


def _bad(source: str, why: str) -> Refusal:
    return refuse("bad-module", f"{source}: {why}", "hpp module new --help")


def _in_folder(top: str) -> Iterator[tuple[str, int, bytes]]:
    if not os.path.lexists(f"{top}/{module_file.FILE}"):
        return
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name not in _LITTER]
        for path in (f"{folder}/{name}" for name in [*folders, *names] if name not in _LITTER):
            if stat.S_ISREG(mode := os.lstat(path).st_mode):
                with open(path, "rb") as file:
                    yield os.path.relpath(path, top), mode, file.read(documents.MOST_BYTES + 1)
            elif not stat.S_ISDIR(mode):
                yield os.path.relpath(path, top), mode, b""


def _in_zip(path: str) -> Iterator[tuple[str, int, bytes]]:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    with archive.open(entry) as file:
                        content = file.read(documents.MOST_BYTES + 1)
                    yield entry.filename, entry.external_attr >> 16, content
    except (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise OSError(error) from error


def _gathered(source: str, entries: Iterable[tuple[str, int, bytes]]) -> dict[str, File]:
    files: dict[str, File] = {}
    size = 0
    for path, mode, content in entries:
        if {"", ".", "..", ".git"} & set(path.lower().split("/")) or not path.isprintable():
            raise _bad(source, f"{path!r} cannot be the path of one of its files")
        if stat.S_IFMT(mode) not in (0, stat.S_IFREG) or path in files:
            raise _bad(source, f"{path} must be one plain file, and no link")
        size += len(content)
        if size > documents.MOST_BYTES or len(files) == _MOST_FILES:
            limit = f"{_MOST_FILES:,} files and {documents.MOST_BYTES >> 20} MiB"
            raise _bad(source, f"it is larger than the limit of {limit}")
        files[path] = File(content, bool(mode & stat.S_IXUSR))
    return dict(sorted(files.items()))


def checksums(module: Module) -> str:
    """As `sha256sum` writes them."""
    return "".join(f"{digest}  {path}\n" for path, digest in _digests(module).items())


def _digests(module: Module) -> dict[str, str]:
    return {path: sha256(file.content) for path, file in module.files.items() if path != SUMS}


def damage(module: Module) -> Iterator[Unmet]:
    """How the files differ from their checksums."""
    source, listed = module.source, {}
    fix = f"hpp module seal {quote(source)}"
    content = module.files.get(SUMS, File(b"", False)).content
    for number, line in enumerate(documents.decode(content, f"{source}/{SUMS}").splitlines(), 1):
        if found := re.fullmatch(r"([0-9a-fA-F]{64}) [ *](?:\./)?(.+)", line):
            listed[found[2]] = found[1].lower()
        elif line.strip():
            yield Unmet("module-unsealed", f"{source}/{SUMS}: line {number} is no checksum", fix)
    if not listed:
        yield Unmet("module-unsealed", f"{source} has no checksums", fix)
        return
    actual = _digests(module)
    for path in sorted(listed.keys() | actual.keys()):
        if listed.get(path) != actual.get(path):
            how = "is missing" if path not in actual else "was changed"
            how = how if path in listed else "is not listed"
            yield Unmet("module-changed", f"{source}: {path} {how}", fix)


def zipped(module: Module) -> bytes:
    """The same files always give the same bytes: no times, and no compression."""
    import zipfile

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in module.files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, file.content)
    return buffer.getvalue()
