"""A project's rules, as `hpp.toml` states them and the log adopts them."""

from typing import Any, Literal

from hpp.protocol.frozen import Frozen, field
from hpp.protocol.runs import Check

FILE = "hpp.toml"

Measurement = Literal["mutation", "coverage"]


class Lanes(Frozen):
    setup: tuple[str, ...] = ()
    setup_timeout: float = 600
    copy: tuple[str, ...] = ()
    folder: str = ""
    suspect_after: float = 600
    dead_after: float = 1800


class Signers(Frozen):
    """What a change to these paths needs beyond one signature by any approver."""

    paths: tuple[str, ...]
    count: int = 1
    names: tuple[str, ...] = ()


class Requirements(Frozen):
    """What a project adds to the gates."""

    measurements: tuple[Measurement, ...] = ()
    mutants: str = ""
    checker_run: bool = False
    signers: tuple[Signers, ...] = ()


class Config(Frozen):
    target: str = "main"
    checks: dict[str, Check] = field(default_factory=dict)
    approvers: dict[str, str] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)
    lanes: Lanes = Lanes()
    require: Requirements = Requirements()
    # The sections that no gate reads, as checked JSON values. Each has a reader in `formats`.
    sections: dict[str, Any] = field(default_factory=dict)
