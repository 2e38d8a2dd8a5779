import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpp.errors import Refusal
from hpp.protocol.scope import normal, outside, overlap


@pytest.mark.parametrize(
    ("glob", "covered", "not_covered"),
    [
        ("shop/**", "shop/a/b.py", "shopping/b.py"),
        ("./shop/", "shop/a/b.py", "x/shop/b.py"),
        ("shop\\*.py", "shop/b.py", "shop/a/b.py"),
        ("*.py", "deep/down/b.py", "b.pyi"),
        ("/*.py", "b.py", "deep/b.py"),
        ("README.md", "README.md", "docs/README.md"),
        ("src/**/*.{ts,tsx}", "src/b.tsx", "src/b.js"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/[slug]/page.tsx"),
        ("shop/a.py", "shop/a.py", "**"),
    ],
)
def test_what_a_glob_covers(glob, covered, not_covered):
    assert outside([normal(glob)], [covered, not_covered]) == [not_covered]


@pytest.mark.parametrize(
    ("one", "meets", "misses"),
    [
        ("shop/**", "shop/cart.py", "shopping/cart.py"),
        ("src", "src/api", "srcs"),
        ("*.py", "docs/**", "README.md"),
        ("src/test_*.py", "src/*_cart.py", "src/*.md"),
        ("v1.2", "v1.2/notes/*", "v1.3/notes/*"),
        ("log[0-4].txt", "log3.*", "log7.*"),
    ],
)
def test_which_globs_overlap(one, meets, misses):
    assert (overlap([one], [meets]), overlap([meets], [one])) == ((one, meets), (meets, one))
    assert overlap([one], [misses]) is overlap([misses], [one]) is None


FOLDERS = st.lists(st.sampled_from(["a", "b", "*", "**", "?", "a*"]), max_size=2)
GLOBS = st.builds(
    lambda f, n: "/".join([*f, n]), FOLDERS, st.sampled_from(["a", "**", "*.py", "x.*"])
)
PATHS = [f"{folder}x.py" for folder in ("", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/")]


@given(GLOBS, GLOBS)
def test_globs_that_cover_one_path_overlap(one, other):
    shared = set(PATHS) - {*outside([one], PATHS), *outside([other], PATHS)}
    assert overlap([one], [other]) or not shared


@pytest.mark.parametrize("glob", ["", "../x", "!tests", "{a,b}" * 7, "x" * 301])
def test_what_cannot_be_a_scope(glob):
    with pytest.raises(Refusal) as refusal:
        normal(glob)
    assert refusal.value.codes == ["bad-scope"]
