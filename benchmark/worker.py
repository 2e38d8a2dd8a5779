"""A process that runs controls. `hpp.app.benchmarking` starts it, in an environment of its own.

It reads its order from stdin, and answers with one JSON object a line: the plan, then each run.
Workers share a scratch folder, where each takes the next run that no other has taken.
"""

import gc
import json
import os
import shutil
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from hpp.errors import Refusal
from hpp.instruments.evals import InstrumentFailure, Outcome, attempt
from hpp.store import locks

from . import copies
from .control import Control, chosen, twins
from .scratch import Broken, Repo
from .stages import Stage

_CASE_SECONDS, _GRACE_SECONDS = 120, 10


def prepared(scratch: Path, stage: Stage) -> Path:
    """The stage's image. A refusal on the way must not pass for the control's own."""
    folder, image = scratch / stage.name, scratch / f"{stage.name}.image"
    if image.exists():
        return image
    with locks.exclusive(f"{folder}.lock"), closing(Repo(folder)) as repo:
        if not image.exists():
            shutil.rmtree(folder, ignore_errors=True)
            if stage.after:
                repo.copy_from(prepared(scratch, stage.after))
            else:
                folder.mkdir()
            try:
                stage.build(repo)
            except (Refusal, Broken) as error:
                name = stage.build.__name__
                raise InstrumentFailure(f"the stage {name} was not reached: {error}") from error
            repo.close()
            copies.save(str(folder), str(image))
    return image


def _too_slow(*_: object) -> None:
    # A case that waits for a thread of its own may not end even now. The next alarm kills us.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_GRACE_SECONDS)
    raise InstrumentFailure(f"still running after {_CASE_SECONDS} s")


def case(scratch: Path, control: Control, wrong: bool) -> Outcome:
    repo = Repo(scratch / f"case-{os.urandom(8).hex()}")
    given = scratch / f"given-{control.id.replace('/', ':')}-{wrong}"
    repo.arranged = given.exists()
    repo.on_arranged = partial(copies.save, str(repo.folder), str(given))
    signal.signal(signal.SIGALRM, _too_slow)
    signal.alarm(_CASE_SECONDS)
    try:
        repo.copy_from(given if repo.arranged else prepared(scratch, control.stage))
        control.run(repo, wrong)
    except Refusal as refusal:
        if wrong and control.code in refusal.codes:
            return Outcome("pass", value=refusal.codes)
        return Outcome("fail", f"refused with {', '.join(refusal.codes)}: {refusal}", refusal.codes)
    except Broken as broken:
        return Outcome("fail", str(broken))
    except InstrumentFailure:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}:{place.lineno}"
        raise InstrumentFailure(f"{error!r} at {where}") from error
    finally:
        signal.alarm(0)
        repo.close()
        copies.remove(str(repo.folder))
    return Outcome("fail", "it was let through") if wrong else Outcome("pass")


def _answers(scratch: Path, k: int, only: list[str], quick: bool) -> Iterator[object]:
    try:
        controls = chosen(only, quick)
    except Refusal as refusal:
        yield {"unmet": refusal.unmet}
        return
    listed = ("id", "subject", "claim", "code")
    yield {"plan": [{name: getattr(each, name) for name in listed} for each in controls]}
    for run in range(k):
        for number, group in enumerate(twins(controls)):
            with suppress(FileExistsError):
                (scratch / f"taken-{run}-{number}").touch(exist_ok=False)
                positive = attempt(partial(case, scratch, group[0]), False)
                for control in group:
                    negative = attempt(partial(case, scratch, control), True)
                    yield {"id": control.id, "run": run, "pair": [positive, negative]}


def main() -> None:
    gc.set_threshold(100_000)
    for answer in _answers(Path.cwd(), **json.load(sys.stdin)):
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
