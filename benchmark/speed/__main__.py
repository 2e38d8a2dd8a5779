"""Print every figure as a Markdown table. Exits with 1 when a target is missed."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from . import core, lanes
from .bench import Bench

GROUPS = {
    "small": core.small,
    "long-log": core.long_log,
    "longest-log": core.longest_log,
    "attestation": core.attestation,
    "writers": lanes.writers,
    "board": lanes.board,
    "imports": lanes.imports,
    "runs": lanes.runs,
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
