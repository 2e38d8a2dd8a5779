"""The CI jobs that refuse unattested code."""

import json
import re
import shlex
from urllib.parse import urlsplit

from hpp import data
from hpp.errors import refuse
from hpp.formats import documents
from hpp.install import slots
from hpp.install.draft import Draft
from hpp.install.hosts import quoted
from hpp.install.slots import Piece, Slot

_WORKFLOW = Slot(".github/workflows/hpp.yml", "file")
_JOB = Slot(".gitlab-ci.yml", "block", "job")
_UNSET = '"${HPP_SOURCE:?set the CI variable HPP_SOURCE to a git URL or a wheel of hpp}"'


def filled(template: str, **values: str) -> str:
    """`$` belongs to the shell in these templates."""
    return re.sub(r"@([A-Z]+)@", lambda m: values[m[1]], data.read(f"installers/{template}"))


def own_source() -> str:
    """The very commit that this hpp was installed from, if a CI job could reach it."""
    from importlib import metadata

    try:
        origin = json.loads(
            metadata.distribution("hpp-harness").read_text("direct_url.json") or "{}"
        )
    except metadata.PackageNotFoundError:
        return ""
    if "vcs_info" not in origin or not re.fullmatch(r"https://[^@]*", origin["url"]):
        return ""
    return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"


def checked_source(draft: Draft, source: str) -> str:
    """A bare name is refused: on PyPI it would be someone else's package."""
    if re.fullmatch(r"(git\+)?(https|ssh)://[\w.~:/@#=&%+-]+", source):
        parts = urlsplit(source)
        if not parts.password and not (parts.username and "https" in parts.scheme):
            return source
        why = "a password or token in --source would be committed. Put the URL in HPP_SOURCE"
    elif re.fullmatch(r"[\w./+-]+\.whl", source) and draft.text(source) is not None:
        return f"./{draft.real(source)}"
    else:
        why = "--source is an https or git+https URL of hpp, or a wheel in this repository"
    raise refuse("bad-source", why, "hpp install --help")


def github(target: str, source: str) -> Piece:
    origin = quoted(source) if source else "${{ vars.HPP_SOURCE }}"
    return Piece(_WORKFLOW, filled("github/hpp.yml", TARGET=quoted(target), SOURCE=origin))


def gitlab(draft: Draft, target: str, source: str) -> Piece:
    text = draft.text(_JOB.path) or ""
    theirs = slots.without(text, _JOB)
    stages = _pipeline(theirs).get("stages") or ["test"]
    stages = [each for each in stages if each not in (".pre", ".post")] or ["test"]
    # A merge request pipeline of this job alone would stand in for the project's own pipeline.
    if not theirs.strip() or re.search(r"(?im)^[^#\n]*merge.?request", theirs):
        when = f"$CI_MERGE_REQUEST_TARGET_BRANCH_NAME == {quoted(target)}"
    else:
        when = f"$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != {quoted(target)}"
    job = filled(
        "gitlab/hpp.yml",
        STAGE=quoted("test" if "test" in stages else stages[0]),
        WHEN=quoted(when),
        TARGET=shlex.quote(target),
        SOURCE=shlex.quote(source) if source else _UNSET,
    )
    _pipeline(slots.put(text, Piece(_JOB, job), {}))
    return Piece(_JOB, job)


def _pipeline(text: str) -> dict[str, list[str]]:
    """Without the `spec` header that GitLab allows as a first document."""
    found = documents.parse(re.split(r"(?m)^---\s*$", text)[-1], "yaml", _JOB.path) or {}
    if not isinstance(found, dict):
        raise documents.bad_file(_JOB.path, "it must be a table of jobs")
    return found
