"""What an approver signs: an in-toto Statement v1 inside a DSSE envelope."""

import json
from typing import Any, NamedTuple, Protocol, TypeVar

from hpp.errors import refuse
from hpp.protocol import canonical
from hpp.protocol.actors import Actor
from hpp.protocol.config import FILE, Config, Signers
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.work import Change, Origin

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"

# A DSSE envelope, as JSON values.
Envelope = dict[str, Any]


class Unseal(Protocol):
    def __call__(self, envelope: Envelope, approvers: dict[str, str]) -> tuple[str, bytes]:
        """The approver who signed, and the payload. Refuses any other envelope."""


class Approved(Frozen):
    TYPE = "urn:hpp:approval:v1"

    item: str
    title: str
    spec: str
    change: Change
    repository: str
    makers: tuple[Actor, ...]
    checker: Actor
    origin: Origin
    evidence: str
    outputs: dict[str, str]
    ignore_rules: str
    log_head: str
    time: str
    warnings: tuple[str, ...] = ()
    reviewed: bool = False
    overruled: tuple[int, ...] = ()
    overrule_reason: str = ""
    # The digest of the rules that this change brings, when it edits hpp.toml.
    config: str = ""

    def subjects(self) -> list[dict[str, object]]:
        return _subjects(self.change)


class Adopted(Frozen):
    """Puts rules in force in one log, at one place in it."""

    TYPE = "urn:hpp:adoption:v1"

    config: str
    replaces: str
    # Other people's signed amendments, where the adopter's own signature is not enough.
    amendments: tuple[Envelope, ...] = ()

    def subjects(self) -> list[dict[str, object]]:
        return [{"name": "config", "digest": {"sha256": self.config}}]


class Authority(Frozen):
    """The part of the rules that says who may sign. No approved item can change it."""

    approvers: dict[str, str]
    signers: tuple[Signers, ...] = ()

    @staticmethod
    def of(config: Config | None) -> "Authority":
        return Authority(config.approvers, config.require.signers) if config else Authority({})

    def over(self, config: Config) -> Config:
        require = evolve(config.require, signers=self.signers)
        return evolve(config, approvers=self.approvers, require=require)


class Amended(Frozen):
    """An adoption as other clones see it: a change to hpp.toml, and who may sign after it."""

    TYPE = "urn:hpp:amendment:v1"

    change: Change
    repository: str
    before: Authority
    after: Authority
    time: str

    def subjects(self) -> list[dict[str, object]]:
        return _subjects(self.change)


class Claim(NamedTuple):
    """What a statement says that it is about, before anything is checked."""

    item: str
    base: str
    tree: str


def claim_in(payload: bytes) -> Claim:
    """An amendment is about hpp.toml. Junk raises whatever reading it does."""
    statement = json.loads(payload)
    said = statement["predicate"]
    item = FILE if statement["predicateType"] == Amended.TYPE else said["item"]
    return Claim(str(item), str(said["change"]["base"]), str(said["change"]["tree"]))


def _subjects(change: Change) -> list[dict[str, object]]:
    return [
        {"name": "tree", "digest": {"gitTree": change.tree}},
        {"name": "change", "digest": {"sha256": change.digest}},
    ]


P = TypeVar("P", Approved, Adopted, Amended)


def payload_of(predicate: Approved | Adopted | Amended) -> bytes:
    return canonical.encode(
        {
            "_type": STATEMENT_TYPE,
            "subject": predicate.subjects(),
            "predicateType": predicate.TYPE,
            "predicate": predicate,
        }
    )


def predicate_in(payload: bytes, kind: type[P]) -> P:
    try:
        statement = json.loads(payload)
        predicate = canonical.structure(statement["predicate"], kind)
        if statement["predicateType"] != kind.TYPE or statement["subject"] != predicate.subjects():
            raise ValueError("its type or subjects do not fit")
    except (ValueError, KeyError, TypeError) as error:
        raise refuse(
            "bad-attestation", f"the signed statement is not {kind.TYPE}: {error}", "hpp doctor"
        ) from error
    return predicate
