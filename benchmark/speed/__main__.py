"""Print every figure as a Markdown table. Exits with 1 when a target is missed."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from .bench import options, prepared

GROUPS = {
    name: group
    for each in pkgutil.iter_modules([str(Path(__file__).parent)])
    if not each.name.startswith("_")
    for name, group in vars(import_module(f".{each.name}", __package__)).get("GROUPS", {}).items()
}


def main() -> int:
    parser = options("python -m benchmark.speed", __doc__)
    parser.add_argument("--only", action="append", choices=GROUPS, help="by default, all")
    given, missed = parser.parse_args(), 0
    with prepared(given) as bench:
        print("| What | hpp | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")
        for name in given.only or GROUPS:
            for *cells, met in GROUPS[name](bench):
                verdict = "" if met is None else "yes" if met else "**no**"
                print(f"| {' | '.join(map(str, cells))} | {verdict} |", flush=True)
                missed += met is False
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
