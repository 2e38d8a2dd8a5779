"""Where the data folders are: in this package in a wheel, at the top level in a checkout."""

import os

_here = os.path.dirname(__file__)
ROOT = _here if os.path.isdir(f"{_here}/manifest") else os.path.dirname(os.path.dirname(_here))

# Lets the code in `benchmark/` be imported as `hpp.data.benchmark` from either place.
__path__ = [ROOT]


def read(name: str) -> str:
    with open(f"{ROOT}/{name}", encoding="utf-8") as file:
        return file.read()
