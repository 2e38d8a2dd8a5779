import importlib
import subprocess
import sys

import pytest

from hpp.startup import without


def loaded_by(code):
    listing = f"import sys\n{code}\nprint(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", listing], text=True).split()


def test_records_load_without_typing_extensions_and_leave_it_to_be_imported():
    assert "typing_extensions" not in loaded_by("import hpp.protocol.records")
    assert "typing_extensions" in loaded_by("import hpp.protocol.records, typing_extensions")


def test_a_digest_needs_no_records():
    assert "msgspec" not in loaded_by("from hpp.protocol import canonical; canonical.digest([])")


@pytest.mark.parametrize("threads", [0, 1])
def test_nothing_is_hidden_from_another_thread(threads):
    waiting = (
        "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    )
    assert (
        "typing_extensions" in loaded_by(waiting * threads + "import hpp.protocol.records")
    ) == threads


def test_a_module_that_is_loaded_stays():
    with without("sys"):
        assert importlib.import_module("sys") is sys
