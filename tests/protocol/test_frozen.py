import importlib
import inspect
from pathlib import Path

import pytest

import hpp.protocol
from hpp.protocol import canonical
from hpp.protocol.frozen import Frozen
from hpp.protocol.work import Criterion, Spec


def test_no_field_is_hidden_by_a_property_of_its_base():
    folder = Path(hpp.protocol.__path__[0])
    loaded = [importlib.import_module(f"hpp.protocol.{p.stem}") for p in folder.glob("[a-z]*.py")]
    kinds = {kind for each in loaded for kind in vars(each).values() if inspect.isclass(kind)}
    fields = [
        (kind, name)
        for kind in kinds
        if issubclass(kind, Frozen)
        for name in kind.__struct_fields__
    ]
    assert len(fields) > 300
    assert [each for each in fields if isinstance(getattr(*each, None), property)] == []


@pytest.mark.parametrize(
    "wrong", [{"more": 1}, {"\udcff": 1}, {"title": 5}, {"acceptance": [{"txt": ""}]}]
)
def test_a_record_comes_back_whole_and_nothing_else_passes_for_one(wrong):
    spec = Spec("a", "Caf\xe9 \udcff", (Criterion("adds"),))
    assert canonical.structure(canonical.plain(spec), Spec) == spec
    with pytest.raises(ValueError, match="not a valid Spec"):
        canonical.structure(canonical.plain(spec) | wrong, Spec)
