import importlib
import inspect
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import pytest

import hpp.protocol
from hpp.protocol.frozen import frozen


def pair():
    @frozen
    class Point:
        x: int
        y: int = 0

    @frozen
    class Named(Point):
        name: str = ""

    return Point, Named


def test_a_class_is_an_attrs_class_however_it_is_first_used():
    point, named = pair()
    assert [field.name for field in attrs.fields(named)] == ["x", "y", "name"]
    point, named = pair()
    assert {named(1, name="a"), named(1, 0, "a"), point(1)} == {named(1, name="a"), point(1)}
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        point(1).x = 2


def test_threads_that_use_a_class_first_together_all_find_it_whole():
    with ThreadPoolExecutor(8) as pool:
        for _, named in (pair() for _ in range(50)):
            assert all(pool.map(lambda kind: kind(1) == kind(1), [named] * 8))


def test_no_field_is_hidden_by_a_property_of_its_base():
    folder = Path(hpp.protocol.__path__[0])
    loaded = [importlib.import_module(f"hpp.protocol.{p.stem}") for p in folder.glob("[a-z]*.py")]
    kinds = {kind for each in loaded for kind in vars(each).values() if inspect.isclass(kind)}
    fields = [
        (kind, field.name) for kind in filter(attrs.has, kinds) for field in attrs.fields(kind)
    ]
    assert len(fields) > 300
    assert [each for each in fields if isinstance(getattr(*each, None), property)] == []
