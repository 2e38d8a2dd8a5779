"""A kit: a run's open prompts in a folder, for an agent that hpp cannot start, and its way back."""

import os
import shlex
from collections.abc import Iterator, Mapping
from string import Template
from typing import TypedDict

from hpp import data, text
from hpp.app import flow_runs
from hpp.app.flow_injections import Brought, bring, claim_of, with_verdict
from hpp.app.flow_runs import Replay
from hpp.app.flow_views import Run
from hpp.app.project import Project
from hpp.errors import refuse
from hpp.formats import documents, kit_file, parcel
from hpp.formats.kit_file import UNFILLED, Bundle, Entry
from hpp.protocol.frozen import evolve
from hpp.store import files

_TEMPLATE = f"{UNFILLED}: replace all of this file with the answer to its prompt.\n"


class Kit(TypedDict):
    run: str
    folder: str
    prompts: list[str]
    unfilled: list[str]
    next: str


def make_kit(
    project: Project,
    run: str | None = None,
    output: str | None = None,
    *,
    lane: str = "",
    take_over: bool = False,
) -> Kit:
    """Making it again in the same folder brings it up to date, and loses no answer."""
    with project.log.read() as ledger:
        name = flow_runs.run_named(ledger, run).id
    with flow_runs.sole_writer(project, name):
        replay = flow_runs.replayed(project, name)
        claim = claim_of(project, replay.run, lane, take_over)
        folder = os.path.abspath(output or _usual_folder(project, name))
        bundle = Bundle(name, replay.run.began)
        if os.path.lexists(folder) and not (os.path.isdir(folder) and not os.listdir(folder)):
            bundle = _bundle_for(replay, folder)
        _furnish(folder, replay, bundle)
        if claim:
            project.log.record(claim, actor=project.anonymous())
    return _kit(folder)


def fill_kit(
    project: Project, kit: str, key: str, answer: str, *, model: str = "", verdict: str = ""
) -> Kit:
    """Puts an answer in the kit, and changes nothing about the run."""
    bundle = kit_file.load(folder := _folder_of(project, kit))
    if key not in bundle.answers:
        message = f"the kit has no prompt {key!r}. It has {text.listed(list(bundle.answers))}"
        raise refuse("unknown-step", message, f"hpp flow kit {shlex.quote(bundle.run)}")
    entry = evolve(bundle.answers[key], model=model or bundle.answers[key].model)
    changed = evolve(bundle, answers=bundle.answers | {key: entry})
    filled = {_answer_file(folder, key): with_verdict(answer, verdict)}
    _write(folder, filled | {kit_file.FILE: kit_file.encoded(changed)})
    return _kit(folder)


def import_kit(project: Project, kit: str, *, lane: str = "", check: bool = False) -> Run:
    """Injects every answer that is filled in, or none. `check` only says what would come of it."""
    folder = _folder_of(project, kit)
    replay = flow_runs.replayed(project, kit_file.load(folder).run)
    bundle, places = _bundle_for(replay, folder), replay.flow.places
    brought = [
        Brought(key, answer, origin, entry.model or bundle.model, entry.prompt_sha256)
        for key, entry in bundle.answers.items()
        if (answer := _answer(folder, key))
        if (origin := "; ".join(filter(None, [bundle.source, _answer_file(folder, key)])))
    ]
    brought.sort(key=lambda each: places.get(_step_of(each.key), 0))
    found = bring(project, bundle.run, brought, lane, blocked=bundle.blocked, check=check)
    if check:
        found["next"] = shlex.join(["hpp", "flow", "import", folder])
    elif found["next"] == f"hpp flow kit {bundle.run}":
        found["next"] += "" if kit == bundle.run else f" --output {shlex.quote(folder)}"
    return found


def _step_of(key: str) -> str:
    return key.partition("@")[0].partition(".")[0]


def _usual_folder(project: Project, run: str) -> str:
    return f"{project.here.store}/kits/{run}"


def _folder_of(project: Project, kit: str) -> str:
    """A kit's folder, or the id of a run whose kit is in the usual place."""
    if os.path.isdir(kit):
        return os.path.abspath(kit)
    with project.log.read() as ledger:
        name = flow_runs.run_named(ledger, kit).id
    if not os.path.isdir(folder := _usual_folder(project, name)):
        raise refuse("no-kit", f"{name} has no kit in {folder}", f"hpp flow kit {name}")
    return folder


def _bundle_for(replay: Replay, folder: str) -> Bundle:
    run = replay.run
    bundle = kit_file.load(folder) if os.path.exists(f"{folder}/{kit_file.FILE}") else None
    if not bundle or (bundle.run, bundle.began) != (run.id, run.began):
        message = f"{folder} is not a kit of the run {run.id} in this repository"
        raise refuse("other-run", message, f"hpp flow kit {run.id}")
    return bundle


def _open_prompts(replay: Replay) -> Iterator[tuple[str, str, str]]:
    """The key, the prompt and its digest. One with gaps for later answers has no digest."""
    schedule = replay.schedule
    for name, course in schedule.courses.items():
        for reply in (each for one in course.rounds() for each in one):
            if reply.slot.seated and reply.status != "done":
                yield reply.slot.key, reply.slot.prompt, reply.slot.prompt_sha256
        if course.status == "held" and not course.step.fans_out:
            for seated in replay.run.seats_of(course.step):
                if seated.manual or not seated.agent:
                    slot, whole = schedule.preview(course.step, seated)
                    yield name, slot.prompt, slot.prompt_sha256 if whole else ""


def _furnish(folder: str, replay: Replay, bundle: Bundle) -> None:
    made, entries = {}, dict(bundle.answers)
    rows: list[str] = []
    for key, prompt, digest in _open_prompts(replay):
        old, answer = entries.get(key, Entry()), _answer(folder, key)
        if answer and old.prompt_sha256 and old.prompt_sha256 != digest:
            made[f"replaced/{key}.{os.urandom(4).hex()}.md"], answer = answer, ""
        made[f"prompts/{key}.md"] = prompt
        made |= {} if answer else {f"answers/{key}.md": _TEMPLATE}
        entries[key] = evolve(old, prompt_sha256=digest)
        gaps = "" if digest else " It quotes earlier answers: put them in where it says so."
        rows.append(f"{len(rows) + 1}. `prompts/{key}.md`, answered in `answers/{key}.md`.{gaps}")
    made["START.md"] = Template(data.read("modules/handoff/start.md")).substitute(
        run=bundle.run,
        description=text.markdown(replay.flow.description),
        prompts="\n".join(rows) or "Nothing is open.",
        folder=shlex.quote(folder),
    )
    made |= {name: content.decode() for name, content in parcel.SELF_IGNORING.items()}
    _write(folder, made | {kit_file.FILE: kit_file.encoded(evolve(bundle, answers=entries))})


def _answer_file(folder: str, key: str) -> str:
    """A bundle comes back from someone else, who must not make hpp read a file outside it."""
    path = os.path.join(os.path.realpath(folder), "answers", f"{key}.md")
    if "/" in key or "\0" in key or os.path.realpath(path) != path:
        message = f"the answer to {key!r} lies outside the kit"
        raise refuse("outside-kit", message, f"ls -l {shlex.quote(folder)}/answers")
    return path


def _answer(folder: str, key: str) -> str:
    """Empty while it is not filled in."""
    answer = documents.read_text(path) if os.path.isfile(path := _answer_file(folder, key)) else ""
    return "" if answer.strip() in ("", _TEMPLATE.strip()) else answer


def _write(folder: str, contents: Mapping[str, str]) -> None:
    with documents.writing(folder):
        for name, content in contents.items():
            encoded = content.encode(errors="backslashreplace")
            files.replace(os.path.join(folder, name), encoded, durable=False)


def _kit(folder: str) -> Kit:
    bundle = kit_file.load(folder)
    unfilled = [key for key in bundle.answers if not _answer(folder, key)]
    after = ["cat", f"{folder}/START.md"] if unfilled else ["hpp", "flow", "import", folder]
    return {
        "run": bundle.run,
        "folder": folder,
        "prompts": list(bundle.answers),
        "unfilled": unfilled,
        "next": shlex.join(after),
    }
