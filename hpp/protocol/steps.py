"""What a flow file says. `docs/flows.md` describes each key."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from hpp.protocol import canonical, graph
from hpp.protocol.agents import Role
from hpp.protocol.expressions import Path, paths_in, placeholders
from hpp.protocol.frozen import Frozen, field

Output = Literal["text", "json", "verdict", "vote", "ruling"]
Builtin = Literal["", "change", "checks", "files", "preflight"]
OnError = Literal["skip", "continue", "stop"]
Merge = Literal["last_wins", "array_append", "set_once"]

# The name under which a step asks every seat that a panel brought.
PANEL = "panel"
RELEASE = "release"
# What `steps.ID.` can be followed by.
FACETS = ("answer", "quoted", "value", "status", "verdict", "stop")
ITEM_NAMES, INDEX_NAMES = ("item", "_item"), ("index", "_index")


class Field(Frozen):
    schema: dict[str, Any] = field(default_factory=dict)
    default: Any = None
    merge: Merge = "last_wins"


class Seat(Frozen):
    """A place for one agent. Every wish but the name may be left open."""

    name: str
    agent: str = ""
    provider: str = ""
    model: str = ""
    prefer: str = ""
    manual: bool = False
    role: str = ""
    brief: str = ""
    on_panel: bool = False


class Panel(Frozen):
    roles: tuple[str, ...]
    # A role that gets one more seat for each of the run's options.
    per_option: str = ""
    rounds: int = 0


class Step(Frozen, dict=True):
    """A turn for each of `seats`, or the command `run`, or what hpp itself can `do`."""

    id: str
    after: tuple[str, ...] = ()
    seats: tuple[str, ...] = ()
    run: tuple[str, ...] = ()
    do: Builtin = ""
    prompt: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    output: Output = "text"
    schema: dict[str, Any] = field(default_factory=dict)
    writes: tuple[str, ...] = ()
    when: str = ""
    for_each: str = ""
    edits: bool = False
    folder: str = ""
    extra_args: tuple[str, ...] = ()
    timeout: float = 0
    retries: int = 0
    # A whole number is stored as one, and runs of one definition are matched by its digest.
    backoff: int | float = 0
    on_error: OnError = "skip"
    jobs: int = 0
    # The fewest characters in an answer that was collected by hand.
    least: int = 0
    # How many seats have to answer, as a number or "majority", and from how many families.
    quorum: str = ""
    families: int = 0
    # The prompt of every round but the first, the most rounds, and their budget in characters.
    revise: str = ""
    rounds: int = 1
    budget: int = 0
    # Expressions for the positions that may be taken, and for the sources that may be cited.
    options: str = ""
    cites: tuple[str, ...] = ()

    @property
    def role(self) -> Role:
        return "maker" if self.edits else "checker" if self.output == "verdict" else "adviser"

    @property
    def fans_out(self) -> bool:
        return bool(self.for_each) or len(self.seats) > 1 or PANEL in self.seats

    @cached_property
    def mark(self) -> str:
        """Differs between two steps that would do different things with one prompt."""
        doing = self.run, self.do, self.edits, self.folder, self.extra_args
        return canonical.digest(doing)[:12]

    @cached_property
    def quotes(self) -> list[Path]:
        """All that can reach the first prompt."""
        return [*placeholders(self.prompt), *(paths_in(self.for_each) if self.for_each else ())]

    def asks(self, seat: Seat) -> bool:
        return (PANEL if seat.on_panel else seat.name) in self.seats

    def reads(self) -> Iterator[Path]:
        yield from self.quotes
        yield from placeholders(self.revise)
        for expression in filter(None, (self.when, self.options, *self.cites)):
            yield from paths_in(expression)

    def own_names(self) -> tuple[str, ...]:
        return (
            *self.args,
            *((*ITEM_NAMES, *INDEX_NAMES) if self.for_each else ()),
            *(("seat",) if self.seats else ()),
            *(("round", "previous") if self.revise else ()),
        )


class Gate(Frozen):
    """Besides these, every gate needs every step to be complete. Each tuple names steps."""

    name: str
    distinct: tuple[str, ...] = ()
    blind: tuple[str, ...] = ()
    # From a step to the one whose present answer it must have read.
    audits: dict[str, str] = field(default_factory=dict)
    approve: tuple[str, ...] = ()
    present_tree: tuple[str, ...] = ()
    origin_run: bool = False
    # The flag in state.json that says whether it holds. Only a flow that ships with hpp has one.
    claim: str = ""


class Flow(Frozen, dict=True):
    name: str
    steps: tuple[Step, ...]
    description: str = ""
    state: dict[str, Field] = field(default_factory=dict)
    seats: tuple[Seat, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    panels: dict[str, Panel] = field(default_factory=dict)
    panel: str = ""
    gates: tuple[Gate, ...] = ()
    # Each is a name and a condition. A run is in the first whose condition holds.
    phases: tuple[tuple[str, str], ...] = ()
    jobs: int = 4
    # The step whose seats take positions, and the one that rules on them.
    votes: str = ""
    ruling: str = ""
    # False for a flow that is not about the files, and so outlasts changes to them.
    bound: bool = True

    @cached_property
    def by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def places(self) -> dict[str, int]:
        """Each step's place in an order that puts it after all that it waits for."""
        waves = graph.waves({step.id: step.after for step in self.steps})
        return {name: at for at, name in enumerate(name for wave in waves for name in wave)}

    @cached_property
    def ancestors(self) -> dict[str, int]:
        """For each step, one bit at the place of every step that it follows."""
        bits: dict[str, int] = {}
        for name in self.places:
            bits[name] = 0
            for need in self.by_id[name].after:
                bits[name] |= bits[need] | 1 << self.places[need]
        return bits

    def steps_of(self, seat: Seat) -> list[Step]:
        return [step for step in self.steps if step.asks(seat)]

    def follows(self, later: str, earlier: str) -> bool:
        return bool(self.ancestors[later] >> self.places[earlier] & 1)

    @cached_property
    def writers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for step in self.steps:
            for name in step.writes:
                found.setdefault(name, []).append(step.id)
        return found

    def inputs(self) -> list[str]:
        """The fields that a prompt needs, and that neither a default nor an earlier step gives."""
        wanted = (
            path[0]
            for step in self.steps
            for path in (*step.quotes, *placeholders(step.revise))
            if path[0] in self.state and path[0] not in step.own_names()
            if self.state[path[0]].default is None
            if not any(self.follows(step.id, each) for each in self.writers.get(path[0], ()))
        )
        return list(dict.fromkeys(wanted))
