"""What a tree id cannot show: the rules that hide files, and the bytes that filters strip."""

import hashlib
import os

from hpp.repo.git import records
from hpp.repo.survey import Survey, plumbing

Rules = dict[bytes, bytes]


def local_rules(survey: Survey) -> Rules:
    """The rules in force that the tree does not hold. Those left at their default are omitted."""
    config = survey.config
    autocrlf = b"input" if config.get(b"core.autocrlf", b"").lower() == b"input" else b"true"
    rules = {
        b"core.autocrlf": autocrlf if survey.flag(b"core.autocrlf") else b"",
        b"core.eol": b"crlf" if config.get(b"core.eol", b"").lower() == b"crlf" else b"",
        b"core.ignorecase": b"true" if survey.flag(b"core.ignorecase") else b"",
        b"core.symlinks": b"" if survey.flag(b"core.symlinks", default=True) else b"false",
    }
    for name, command in config.items():
        if name.startswith(b"filter.") and name.endswith((b".clean", b".process")):
            rules[name] = command
    for name, text in survey.rule_files.items():
        rules[name] = _effective_lines(text)
    for path, text in survey.attributes.items():
        if path not in survey.stamps:
            rules[b"ignored:" + path] = _effective_lines(text)
    return {name: value for name, value in rules.items() if value}


def converts(survey: Survey) -> bool:
    """Whether any rule could make git store a file with other bytes, or of another kind."""
    rules = local_rules(survey).keys() - {b"info/exclude", b"global/ignore"}
    return bool(survey.attributes or rules or b"attr.tree" in survey.config)


def raw_digests(survey: Survey, paths: list[bytes], env: dict[str, str]) -> Rules:
    """The digests of the bytes on disk, for those of `paths` that git converts with loss."""
    drivers = {
        name.removeprefix(b"filter.").rpartition(b".")[0]
        for name in local_rules(survey)
        if name.startswith(b"filter.")
    } - {b"lfs"}
    texts = [*survey.attributes.values(), *survey.rule_files.values()]
    if not paths or not (drivers or any(b"ident" in text for text in texts)):
        return {}
    asked = ("check-attr", "-z", "--stdin", "filter", "ident")
    call = plumbing(survey.worktree, *asked, input=b"\0".join(paths) + b"\0", env=env)
    fields = records(call.output())
    top = os.fsencode(survey.worktree.top) + b"/"
    return {
        path: _file_digest(top + path)
        for path, driver, ident in zip(fields[::6], fields[2::6], fields[5::6], strict=True)
        if (driver in drivers or ident == b"set") and not os.path.islink(top + path)
    }


def rules_digest(rules: Rules) -> str:
    framed = (b"%d:%s" % (len(part), part) for rule in sorted(rules.items()) for part in rule)
    return hashlib.sha256(b"".join(framed)).hexdigest()


def _effective_lines(text: bytes) -> bytes:
    lines = (line.removesuffix(b"\r") for line in text.split(b"\n"))
    return b"\n".join(line for line in lines if line.strip(b" ") and not line.startswith(b"#"))


def _file_digest(path: bytes) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
