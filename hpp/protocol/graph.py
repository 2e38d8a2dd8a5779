"""The work graph."""

from collections.abc import Mapping, Sequence

from hpp.errors import refuse


def waves(depends_on: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Items in rounds, each after all that it depends on. Names outside the graph count as done."""
    waiting = dict.fromkeys(depends_on, 0)
    dependants: dict[str, list[str]] = {}
    for name, needs in depends_on.items():
        for need in needs:
            if need in waiting:
                waiting[name] += 1
                dependants.setdefault(need, []).append(name)
    order = {name: place for place, name in enumerate(depends_on)}
    result = []
    wave = [name for name, count in waiting.items() if not count]
    while wave:
        result.append(wave)
        freed = []
        for name in wave:
            del waiting[name]
            for dependant in dependants.get(name, ()):
                waiting[dependant] -= 1
                if not waiting[dependant]:
                    freed.append(dependant)
        wave = sorted(freed, key=order.__getitem__)
    if waiting:
        raise refuse(
            "cycle", f"items wait for each other: {_a_cycle(depends_on, waiting)}", "hpp work waves"
        )
    return result


def _a_cycle(depends_on: Mapping[str, Sequence[str]], stuck: Mapping[str, int]) -> str:
    path: dict[str, int] = {}
    name = next(iter(stuck))
    while name not in path:
        path[name] = len(path)
        name = next(need for need in depends_on[name] if need in stuck)
    cycle = [*list(path)[path[name] :], name]
    if len(cycle) > 30:
        cycle[15:-14] = [f"({len(cycle) - 29} more)"]
    return " -> ".join(cycle)
