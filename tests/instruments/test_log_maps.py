import time

from tests.shop import Shop

VIEWS = "operational", "capability", "agent", "evidence", "code"
AGENT = """
[agents.second]
transport = "command"
run = ["true"]
model = "gpt-5"
roles = ["checker"]
capabilities = ["security"]
"""


def edges(graph):
    return {tuple(each.values()) for each in graph["edges"]}


def states(graph, kind):
    return [node.get("state") for node in graph["nodes"] if node["kind"] == kind]


def test_the_views_follow_an_item_from_a_fail_to_its_commit(tmp_path):
    shop = Shop.create(tmp_path, config=AGENT)

    def view(name, *more):
        return shop.ok("graph", "--view", name, *more)

    shop.start("A", lane="one").advance("evidenced")
    shop.ok("work", "add", "B", "--title", "Later", "--after", "A")
    shop.judge("fail", "A", "--note", "wrong")
    assert states(view("operational"), "item") == ["needs-fix", "planned"]
    shop.write("shop/a.py", "a = 2\n")
    shop.advance("approved")
    on_the_machine = {("item:A", "state:approved", "uncommitted"), ("item:A", "item:B", "before")}
    assert on_the_machine <= edges(view("operational"))
    assert edges(view("agent")) == {
        ("lane:one", "item:A", "holds"),
        ("lane:checker", "item:A", "stale"),
        ("lane:checker", "item:A", "pass"),
        ("approver:me", "item:A", "signed"),
    }
    assert {
        ("agent:second", "role:checker", "may be"),
        ("agent:second", "capability:security", "can"),
    } <= edges(view("capability"))

    shop.write("shop/a.py", "a = 3\n")
    edited = view("evidence")
    assert {s for kind in ("item", "run", "verdict", "approval") for s in states(edited, kind)} == {
        "stale"
    }

    shop.write("shop/a.py", "a = 2\n")
    commit = shop.commit()
    shop.ok("verify", "A")
    closed = view("evidence", "--item", "A")
    before = {each["to"]: each["from"] for each in closed["edges"]}
    chain = [f"commit:A/{commit}"]
    while chain[0] in before:
        chain.insert(0, before[chain[0]])
    kinds = [each.partition(":")[0] for each in chain]
    assert kinds == ["item", "change", "run", "verdict", "approval", "commit"]
    assert states(closed, "verdict") == ["fail", "pass"]
    assert edges(view("code")) == set()
    assert edges(view("code", "--item", "A")) == {("item:A", "path:shop/a.py", "changes")}
    assert shop.refused("graph", "--item", "C") == ["unknown-item"]


def test_collisions_are_between_live_lanes_and_every_map_repeats_exactly(shop):
    one = shop.start("A", "--scope", "shop", lane="one", worktree=True)
    two = shop.start("B", lane="two", worktree=True)
    shop.start("C", "--scope", "docs", lane="three", worktree=True)
    one.write("shop/cart.py", "one\n")
    assert shop.ok("map", "lane")["collisions"] == []

    two.write("shop/cart.py", "two\n")
    two.write("shop/tax.py", "two\n")
    shop.ok("work", "edit", "C", "--scope", "shop/api")
    assert [(c["kind"], c["lanes"], c["paths"]) for c in shop.ok("map", "lane")["collisions"]] == [
        ("changed", ["one", "two"], ["shop/cart.py"]),
        ("reserved", ["one", "three"], ["shop", "shop/api"]),
        ("trespass", ["two", "one"], ["shop/tax.py"]),
    ]
    code = shop.ok("graph", "--view", "code")
    assert {
        ("item:A", "item:B", "collision: changed"),
        ("item:A", "glob:shop", "reserves"),
    } <= edges(code)
    assert states(code, "path") == ["collision", "collision"]
    assert set(states(shop.ok("map", "monitor"), "monitor")) == {"healthy"}

    later = "--now", time.time() + 2000
    assert shop.ok("map", "lane", *later)["collisions"] == []
    assert states(shop.ok("graph", "--view", "code", *later), "path") == [None, None]
    assert set(states(shop.ok("map", "monitor", *later), "monitor")) == {"stale"}

    soon = "--now", time.time() + 60
    for command in [*(("graph", "--view", view) for view in VIEWS), ("map", "lane")]:
        again = shop.process(*command, *soon, env={"PYTHONHASHSEED": "1"})
        assert again == shop.hpp(*command, *soon)
        assert again.code == 0


def test_work_under_way_is_drawn_first_and_each_item_is_listed_under_its_state(shop):
    shop.start("ended")
    shop.ok("work", "cancel", "ended")
    shop.start("landed").advance("verified", "landed")
    shop.ok("work", "add", "open", "--title", "Open")
    shop.ok("work", "add", "waiting", "--title", "Waiting", "--after", "open")
    shop.start("started", worktree=True)

    def drawn(view):
        nodes = shop.ok("graph", "--view", view)["nodes"]
        return [each["id"][5:] for each in nodes if each["kind"] == "item"]

    assert drawn("operational") == ["started", "open", "waiting", "landed"]
    assert drawn("evidence") == ["started", "landed", "ended"]
    assert drawn("code") == ["started"]
    for state, names in {
        "planned": ["open", "waiting"],
        "active": ["started"],
        "approved": [],
        "verified": ["landed"],
        "cancelled": ["ended"],
    }.items():
        assert [i["id"] for i in shop.ok("work", "list", "--state", state)["items"]] == names
