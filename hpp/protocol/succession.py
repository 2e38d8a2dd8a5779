"""Who may sign: the approvers of a base or a log, and those to whom they handed over."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from hpp.errors import Refusal, Unmet
from hpp.protocol import gates
from hpp.protocol.config import FILE, Config
from hpp.protocol.frozen import evolve
from hpp.protocol.statement import Amended, Authority, Envelope, Unseal, predicate_in

# The successors that an authority's keys signed, each with the key.
SignedBy = Callable[[Authority], Iterable[tuple[Authority, str]]]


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
    for after, _ in signed:
        yield after, {key for other, key in signed if other == after}


def by_key(*authorities: Authority | Config) -> dict[str, str]:
    """Approvers for `Unseal`, named by their keys: a name may stand for two in turn."""
    return {key: key for each in authorities for key in each.approvers.values()}


def short_of_adopting(
    old: Config, new: Config, key: str, amendments: Sequence[Envelope], unseal: Unseal, fix: str
) -> list[Unmet]:
    """What the holder of a key lacks to put new rules in the place of a log's old ones."""
    first, last = Authority.of(old), Authority.of(new)

    def signed_by(authority: Authority) -> Iterator[tuple[Authority, str]]:
        if authority == first:
            yield last, key
        for envelope in amendments:
            with suppress(Refusal):
                signer, payload = unseal(envelope, by_key(authority))
                if (amended := predicate_in(payload, Amended)).before == authority:
                    yield amended.after, signer

    if key in by_key(first, last) and line_of(first, last, signed_by):
        return []
    if key not in by_key(first):
        message = f"that key is not enrolled. The approvers are {', '.join(old.approvers)}"
        return [Unmet("not-an-approver", message, "hpp attest fetch")]
    return short_of_handing_over(first, next(offers(first, signed_by))[1], fix)
