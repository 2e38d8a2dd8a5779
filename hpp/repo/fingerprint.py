"""A quick, read-only check of whether a worktree's snapshot could have changed."""

import hashlib
import marshal

from hpp.repo.survey import Survey

# Later versions mark shared objects, so equal values would not always give equal bytes.
_STABLE_MARSHAL = 2


def fingerprint_of(survey: Survey) -> str | None:
    """Equal fingerprints mean an equal snapshot; different ones mean only "look again".

    None when a file changed too recently for its ctime to be trusted, or cannot be read. It
    trusts ctime and the clock, and cannot see a change to the program behind a clean filter.
    """
    newest = max([stamp[4] for stamp in survey.stamps.values()], default=0)
    nested = {path: fingerprint_of(inner) for path, inner in survey.nested.items()}
    if survey.unreadable or not survey.settled(newest) or None in nested.values():
        return None
    seen = (
        survey.worktree.top,
        survey.head,
        survey.index,
        survey.stamps,
        survey.folders,
        survey.config,
        survey.rule_files,
        survey.attributes,
        nested,
    )
    return hashlib.sha256(marshal.dumps(seen, _STABLE_MARSHAL)).hexdigest()
