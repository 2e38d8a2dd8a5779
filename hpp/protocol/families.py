"""From the model id that someone typed to its vendor lineage."""

import json
import re
from collections.abc import Mapping

from hpp import data
from hpp.errors import refuse

HUMAN = "human"

_TABLE: dict[str, dict[str, list[str]]] = json.loads(data.read("manifest/families.json"))
_BY_MODEL = {word: family for family, row in _TABLE.items() for word in row["models"]}
_BY_VENDOR = {word: family for family, row in _TABLE.items() for word in row["vendors"]}


def known_family(model: str) -> str | None:
    """What comes before the last slash is a gateway, which can serve anyone's model."""
    name = model.strip().casefold().rpartition("/")[2]
    words = re.findall(r"(?<![a-z0-9])o\d(?![a-z0-9])|[a-z]+", name)
    found = [_BY_MODEL[word] for word in words if word in _BY_MODEL]
    if len(set(found)) == 1 or (found and "distill" in words):
        return found[0]
    return _BY_VENDOR.get(name)


def family_of(model: str, declared: Mapping[str, str]) -> str:
    """A project's declarations only fill gaps: they cannot move a known model."""
    if family := known_family(model):
        return family
    for name, family in declared.items():
        if name.casefold() == model.strip().casefold():
            return known_family(family) or family.casefold()
    raise refuse(
        "unknown-model",
        f"the family of the model {model!r} is not known. Name the exact model, or declare it in"
        f' hpp.toml under [families] as {json.dumps(model)} = "FAMILY" and adopt that file',
        "hpp config adopt",
    )
