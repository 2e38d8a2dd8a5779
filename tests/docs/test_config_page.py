"""docs/config.md names every key that hpp.toml takes."""

import re
from pathlib import Path

import pytest

from hpp.errors import Refusal
from hpp.formats import config_file

PAGE = (Path(__file__).parents[2] / "docs/config.md").read_text()
TABLES = """
    [checks.NAME] [lanes] [require] [[require.signers]] [agents.NAME] [run] [policy]
    [policy.rules.NAME] [hooks] [health.NAME]
"""


@pytest.mark.parametrize("header", ["", *TABLES.split()])
def test_every_key_of_a_table_is_on_the_page(header):
    with pytest.raises(Refusal, match="known: ") as raised:
        config_file.parse(f"{header}\nzzz = 1\n")
    keys, table = re.search(r"known: (.*)\)", str(raised.value))[1].split(", "), header.strip("[]")
    rows = "".join(re.findall(rf"(?m)^\| `\[*{re.escape(table)}.*", PAGE))
    assert [key for key in keys if not re.search(rf"[`.]{key}[`.\]]", rows)] == []
