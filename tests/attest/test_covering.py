"""The search for a cover, against a model of git in which a file is a row of lines."""

from hypothesis import given, settings
from hypothesis import strategies as st

from hpp.protocol.covering import Grant, Ground, Search

PATHS, LINES = "abc", 3
START = dict.fromkeys(PATHS, "." * LINES)
places = st.tuples(st.sampled_from(PATHS), st.integers(0, LINES - 1))
changes = st.lists(st.sets(places, min_size=1, max_size=3), min_size=1, max_size=5)


def edited(tree, spots, mark):
    return {
        path: "".join(mark if (path, at) in spots else line for at, line in enumerate(content))
        for path, content in tree.items()
    }


def merged(base, ours, theirs):
    result = dict.fromkeys(PATHS, "")
    for path in PATHS:
        for was, one, other in zip(base[path], ours[path], theirs[path], strict=True):
            if len({was, one, other}) == 3:
                return None
            result[path] += other if one == was else one
    return result


def adds(triples):
    asked = {sides: merged(*(dict.fromkeys(PATHS, side) for side in sides)) for sides in triples}
    return {sides: result and result["a"] != sides[1] for sides, result in asked.items()}


def beyond(tree, other):
    return {path: content for path, content in tree.items() if content != other[path]}


class World:
    def __init__(self):
        self.trees, self.grants = {}, []

    def sign(self, old, new):
        names = repr(old), repr(new)
        self.trees.update(zip(names, (old, new), strict=True))
        edits = {path: (old[path], content) for path, content in beyond(new, old).items()}
        self.grants.append(Grant(str(len(self.grants)), "", "", *names, edits))

    def cover(self, goal, random, is_good=lambda _: True):
        def merge(base, files, tree):
            result = merged(self.trees[base], START | files, self.trees[tree])
            return result and beyond(result, START | files)

        grants = random.sample(self.grants, len(self.grants))
        ground = Ground(START, merge)
        return Search(ground, beyond(goal, START), grants, (), adds, is_good).best()

    def reachable(self, grants):
        trees = [START]
        for tree in trees:
            after = (merged(self.trees[g.base_tree], tree, self.trees[g.tree]) for g in grants)
            trees += [each for each in after if each and each not in trees]
        return trees


def built(landing, abandoned, random):
    """Each change is signed on some earlier tree, and lands if it merges. Its mark is its own."""
    world, history = World(), [START]
    for mark, spots in zip("ABCDE", landing, strict=False):
        base = random.choice(history)
        world.sign(base, edited(base, spots, mark))
        if tree := merged(base, history[-1], edited(base, spots, mark)):
            history.append(tree)
    for mark, spots in zip("VWXYZ", abandoned, strict=False):
        base = random.choice(history)
        world.sign(base, edited(base, spots, mark))
    return world, history[-1]


@settings(max_examples=200)
@given(changes, changes, st.randoms(use_true_random=True))
def test_every_honest_history_is_covered(landing, abandoned, random):
    world, goal = built(landing, abandoned, random)
    assert START | world.cover(goal, random).files == goal


@given(changes, changes, places, st.sampled_from(".ABV!"), st.randoms(use_true_random=True))
def test_a_cover_is_made_only_of_whole_good_changes(landing, abandoned, spot, mark, random):
    world, goal = built(landing, abandoned, random)
    good = [each for each in world.grants if random.random() < 0.8]
    cover = world.cover(edited(goal, {spot}, mark), random, good.__contains__)
    assert START | cover.files in world.reachable(good)
