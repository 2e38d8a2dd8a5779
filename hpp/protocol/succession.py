"""Who may sign for a range: the approvers of its base, and those to whom they handed over."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import evolve

from hpp.errors import Unmet
from hpp.protocol import gates
from hpp.protocol.config import FILE, Config
from hpp.protocol.statement import Amended, Authority

# The amendments that an authority's keys signed and that are still good, each with its key.
SignedBy = Callable[[Authority], Iterable[tuple[Amended, str]]]


def short_of(
    authority: Authority, paths: Sequence[str], keys: Iterable[str], fix: str
) -> list[Unmet]:
    """What these keys lack to pass a change to these paths."""
    if enrolled := set(keys) & set(authority.approvers.values()):
        return list(gates.enough_signers(authority.over(Config()), paths, enrolled, fix))
    return [Unmet("not-approved", "no approver signed it", fix)]


def short_of_handing_over(authority: Authority, keys: Iterable[str], fix: str) -> list[Unmet]:
    """Every rule applies, or one approver could drop a rule, or enrol a second key, alone."""
    everywhere = tuple(evolve(rule, paths=(FILE,)) for rule in authority.signers)
    return short_of(evolve(authority, signers=everywhere), [FILE], keys, fix)


def line_of(first: Authority, last: Authority, signed_by: SignedBy) -> list[Authority] | None:
    """The shortest run of fully signed amendments from one authority to the other."""
    lines, seen = [[first]], [first]
    for line in lines:
        if line[-1] == last:
            return line
        for after, keys in offers(line[-1], signed_by):
            if after not in seen and not short_of_handing_over(line[-1], keys, ""):
                seen.append(after)
                lines.append([*line, after])
    return None


def offers(authority: Authority, signed_by: SignedBy) -> Iterator[tuple[Authority, set[str]]]:
    """Each successor that one of its approvers signed, with all the keys that did."""
    signed = list(signed_by(authority))
    for amended, _ in signed:
        yield amended.after, {key for other, key in signed if other.after == amended.after}
