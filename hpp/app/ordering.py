"""What can be done at once: the waves of the log's items, or of a spec file alone."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from hpp import text
from hpp.errors import refuse
from hpp.formats import spec_file
from hpp.protocol import graph
from hpp.protocol.work import Spec

if TYPE_CHECKING:
    from hpp.app.project import Project


class Wave(TypedDict):
    index: int
    work: list[str]


class Waves(TypedDict):
    waves: list[Wave]
    titles: dict[str, str]
    depends_on: dict[str, list[str]]
    tier_counts: dict[str, int]


def waves_of_file(path: str) -> Waves:
    specs = {spec.id: spec for spec in spec_file.load(path)}
    for spec in specs.values():
        for name in spec.depends_on:
            if name not in specs:
                raise unknown_dependency(spec, name, list(specs)[:2000])
    return _waves(specs.values())


def waves(project: "Project") -> Waves:
    from hpp.protocol.records import Item

    with project.log.read() as ledger:
        return _waves(item.spec for item in ledger.scan(Item) if not item.ended)


def _waves(specs: Iterable[Spec]) -> Waves:
    titles, depends_on, tiers = {}, {}, dict[str, int]()
    for spec in specs:
        titles[spec.id], depends_on[spec.id] = spec.title, list(spec.depends_on)
        if spec.tier:
            tiers[spec.tier] = tiers.get(spec.tier, 0) + 1
    return {
        "waves": [{"index": i, "work": wave} for i, wave in enumerate(graph.waves(depends_on), 1)],
        "titles": titles,
        "depends_on": depends_on,
        "tier_counts": tiers,
    }


def unknown_dependency(spec: Spec, name: str, known: list[str]) -> Exception:
    message = f"{spec.id} depends on {name!r}, which is no item{text.suggestion(name, known)}"
    return refuse("unknown-dependency", message, "hpp work list")
