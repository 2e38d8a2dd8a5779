"""All that can be found wrong with a flow before any of it runs."""

from collections.abc import Collection, Iterable, Iterator

from hpp import text
from hpp.errors import Refusal, require
from hpp.formats.documents import bad_file
from hpp.protocol.expressions import Path, paths_in, placeholders
from hpp.protocol.frozen import evolve
from hpp.protocol.steps import FACETS, PANEL, Flow, Gate, Step

_RESERVED = ("steps", "gates")
_MOST_FAULTS = 20


def checked(flow: Flow, source: str) -> Flow:
    """Refuses with every fault. Returns the flow with each step after those that it reads."""
    faults = [f"steps.{s.id}: {why}" for s in flow.steps for why in _step_faults(flow, s)]
    faults += [f"gates.{g.name}: {why}" for g in flow.gates for why in _gate_faults(flow, g)]
    faults += _flow_faults(flow)
    require(bad_file(source, why).unmet[0] for why in faults[:_MOST_FAULTS])
    try:
        flow = evolve(flow, steps=tuple(_after_its_sources(flow, step) for step in flow.steps))
        assert flow.places
    except Refusal as refusal:
        raise bad_file(source, str(refusal).replace("items", "steps", 1)) from refusal
    return flow


def _after_its_sources(flow: Flow, step: Step) -> Step:
    """Where several steps write a field, only `after` can say which of them to wait for."""
    sources = []
    for path in step.reads():
        writers = () if path[0] in step.own_names() else flow.writers.get(path[0], ())
        if path[0] == "steps":
            sources.append(path[1])
        elif len(writers) == 1 and writers[0] != step.id and not flow.follows(writers[0], step.id):
            sources.append(writers[0])
    extra = [name for name in dict.fromkeys(sources) if not flow.follows(step.id, name)]
    return evolve(step, after=(*step.after, *extra)) if extra else step


def _unknown(what: str, names: Iterable[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            yield f"there is no {what} {name!r}{text.suggestion(name, list(known))}"


def _path_faults(flow: Flow, paths: Iterable[Path], own: tuple[str, ...]) -> Iterator[str]:
    for path in paths:
        if path[0] != "steps":
            if path[0] not in flow.state:
                yield from _unknown("field", path[:1], (*flow.state, *own))
        elif len(path) < 3 or path[2] not in FACETS:
            yield f"{'.'.join(path)} should be steps.ID and then one of {', '.join(FACETS)}"
        else:
            yield from _unknown("step", path[1:2], flow.by_id)


def _step_faults(flow: Flow, step: Step) -> Iterator[str]:
    yield from _unknown("step", step.after, flow.by_id)
    yield from _unknown("field", step.writes, flow.state)
    yield from _unknown("seat", step.seats, (PANEL, *(seat.name for seat in flow.seats)))
    yield from _path_faults(flow, placeholders(step.prompt + step.revise), step.own_names())
    for expression in filter(None, (step.when, step.for_each, step.options, *step.cites)):
        try:
            yield from _path_faults(flow, paths_in(expression), tuple(step.args))
        except ValueError as error:
            yield f"{expression!r:.80}: {error}"
    ours = (*flow.state, *step.own_names(), "steps") if step.run or step.extra_args else ()
    words = " ".join((*step.run, *step.extra_args))
    if any(path[0] in ours for path in placeholders(words)):
        yield "nothing is filled into a command line. Put it in `prompt`, which goes to stdin"
    if step.run and step.do:
        yield "give run or do, not both"
    if step.output == "text" and len(step.writes) > 1:
        yield "text can be written to one field only: use `output: json`"
    if step.rounds > 1 and not step.revise:
        yield "more than one round needs a `revise` prompt"
    if step.revise and step.output not in ("vote", "verdict"):
        yield "rounds need positions to count: use `output: vote` or `output: verdict`"
    if (step.revise or step.families or step.output in ("vote", "ruling")) and not step.seats:
        yield "only seats can take positions"
    if PANEL in step.seats and not flow.panel:
        yield "it asks the panel, and the flow names no `panel`"


def _gate_faults(flow: Flow, gate: Gate) -> Iterator[str]:
    named = (*gate.distinct, *gate.blind, *gate.audits, *gate.audits.values(), *gate.present_tree)
    yield from _unknown("step", (*named, *gate.approve), flow.by_id)
    for name in gate.approve:
        if name in flow.by_id and flow.by_id[name].output != "verdict":
            yield f"{name} cannot approve without `output: verdict`"


def _flow_faults(flow: Flow) -> Iterator[str]:
    yield from (f"state: {name} is hpp's own name" for name in _RESERVED if name in flow.state)
    if not flow.bound and any(step.edits or step.do for step in flow.steps):
        yield "bound: a flow that edits or measures the files has to be bound to them"
    yield from _unknown("panel", filter(None, [flow.panel]), flow.panels)
    for panel in flow.panels.values():
        yield from _unknown("role", filter(None, (*panel.roles, panel.per_option)), flow.roles)
    for name, outputs in ((flow.votes, ("vote", "verdict")), (flow.ruling, ("ruling",))):
        step = flow.by_id.get(name)
        if name and not (step and step.seats and step.output in outputs):
            yield f"{name} has to be a step of seats with `output: {outputs[0]}`"
    if flow.ruling and not flow.votes:
        yield "a ruling needs `votes` to rule on"
    for name, condition in flow.phases:
        try:
            faults = list(_path_faults(flow, paths_in(condition), ("gates", "blocked")))
        except ValueError as error:
            faults = [str(error)]
        yield from (f"phases.{name}: {why}" for why in faults)
