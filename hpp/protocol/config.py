"""A project's rules, as `hpp.toml` states them and the log adopts them."""

from typing import Any, Literal

from attrs import Factory

from hpp.protocol.frozen import frozen
from hpp.protocol.runs import Check

FILE = "hpp.toml"

Measurement = Literal["mutation", "coverage"]


@frozen
class Lanes:
    setup: tuple[str, ...] = ()
    setup_timeout: float = 600
    copy: tuple[str, ...] = ()
    folder: str = ""
    suspect_after: float = 600
    dead_after: float = 1800


@frozen
class Signers:
    """What a change to these paths needs beyond one signature by any approver."""

    paths: tuple[str, ...]
    count: int = 1
    names: tuple[str, ...] = ()


@frozen
class Requirements:
    """What a project adds to the gates."""

    measurements: tuple[Measurement, ...] = ()
    mutants: str = ""
    checker_run: bool = False
    signers: tuple[Signers, ...] = ()


@frozen
class Config:
    target: str = "main"
    checks: dict[str, Check] = Factory(dict)
    approvers: dict[str, str] = Factory(dict)
    families: dict[str, str] = Factory(dict)
    lanes: Lanes = Lanes()
    require: Requirements = Requirements()
    # The sections that no gate reads, as checked JSON values. Each has a reader in `formats`.
    sections: dict[str, Any] = Factory(dict)
