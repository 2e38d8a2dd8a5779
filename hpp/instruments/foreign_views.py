"""The five views of a House Party Protocol manifest, which describes that product and no work."""

from collections.abc import Sequence
from itertools import pairwise

from hpp.formats.foreign_manifest import Manifest
from hpp.instruments.diagram import Drawing


def operational(drawing: Drawing, manifest: Manifest) -> None:
    for step in manifest.transitions:
        ends = drawing.node("state", step["from"]), drawing.node("state", step["to"])
        drawing.edge(*ends, step["gate"])


def capability(drawing: Drawing, manifest: Manifest) -> None:
    for module in manifest.modules:
        node = drawing.node("module", module.id)
        for name in module.capabilities:
            drawing.edge(node, drawing.node("capability", name), "provides")
        for host, support in module.hosts.items():
            drawing.edge(node, drawing.node("host", host), support)
    for name, modules in manifest.bundles.items():
        for each in modules:
            drawing.edge(drawing.node("bundle", name), drawing.node("module", each), "includes")


def agent(drawing: Drawing, manifest: Manifest) -> None:
    roles = [drawing.node("role", name) for name in manifest.roles]
    for one, following in pairwise(roles):
        drawing.edge(one, following, "hands to")
    for hook, module in manifest.hooks:
        drawing.edge(drawing.node("module", module), drawing.node("hook", hook), "runs")


def evidence(drawing: Drawing, manifest: Manifest) -> None:
    for step in manifest.transitions:
        gate = drawing.node("gate", step["gate"])
        drawing.edge(drawing.node("event", step["event"]), gate, "must pass")
        drawing.edge(gate, drawing.node("state", step["to"]), "opens")


def code(drawing: Drawing, manifest: Manifest) -> None:
    for module in manifest.modules:
        node = drawing.node("module", module.id)
        for name in module.components:
            drawing.edge(node, drawing.node("component", f"{module.id}/{name}", name), "has")
        for label, others in ("requires", module.requires), ("works with", module.integrates_with):
            for other in others:
                drawing.edge(node, drawing.node("module", other), label)


def events(drawing: Drawing, types: Sequence[str]) -> None:
    nodes = [drawing.node("event", str(seq), f"{seq} {kind}") for seq, kind in enumerate(types, 1)]
    for one, following in pairwise(nodes):
        drawing.edge(one, following, "then")


VIEWS = {each.__name__: each for each in (operational, capability, agent, evidence, code)}
