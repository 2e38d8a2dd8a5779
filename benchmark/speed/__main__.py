"""Print every figure as a Markdown table. Exits with 1 when a target is missed."""

import argparse
import os
import pkgutil
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from .bench import Bench

GROUPS = {
    name: group
    for each in pkgutil.iter_modules([str(Path(__file__).parent)])
    if not each.name.startswith("_")
    for name, group in vars(import_module(f".{each.name}", __package__)).get("GROUPS", {}).items()
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmark.speed", description=__doc__)
    parser.add_argument("--only", action="append", choices=GROUPS, help="by default, all")
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--environments", type=Path, help="keep the installations here")
    given = parser.parse_args()
    missed = 0
    with tempfile.TemporaryDirectory(prefix="hpp-speed-") as scratch:
        folder = Path(scratch).resolve()
        bench = Bench(folder, (given.environments or folder).resolve(), given.repeats)
        print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
        print("| What | hpp | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")
        for name in given.only or GROUPS:
            for *cells, met in GROUPS[name](bench):
                verdict = "" if met is None else "yes" if met else "**no**"
                print(f"| {' | '.join(map(str, cells))} | {verdict} |", flush=True)
                missed += met is False
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
