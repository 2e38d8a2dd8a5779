"""Each stated limit, from both sides, under a cap on memory and processor time."""

import json
import resource

import pytest

from tests.shop import Shop

MIB = 1 << 20


def capped(shop, *args, megabytes, seconds):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    running = shop.spawn(*args, preexec_fn=cap)
    out, err = running.communicate()
    return running.returncode, out[-2000:] + err[-2000:]


def chain(count):
    rows = [{"id": f"w{n}", "depends_on": [f"w{n - 1}"][:n]} for n in range(count)]
    return json.dumps({"work": rows})


def laughs():
    rows = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["l0: &l0 [x]", *rows])


PAST = {
    "items.json": (lambda: chain(200_001), "200,000"),
    "large.json": (lambda: " " * (64 * MIB + 1), "64 MiB"),
    "deep.json": (lambda: "[" * 1_000_000, "limit of 100"),
    "deep.yaml": (lambda: "- " * 1_000_000, "limit of 100"),
    "deep.toml": (lambda: "a = " + "[" * 1_000_000, "limit of 100"),
    "dotted.toml": (lambda: "a" + ".a" * 100_000 + " = 1", "limit of 100"),
    "aliases.yaml": (laughs, "expands to more than"),
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_a_file_is_refused_quickly(shop, tmp_path, name):
    content, cause = PAST[name]
    (tmp_path / name).write_text(content())
    code, said = capped(shop, "work", "import", tmp_path / name, megabytes=400, seconds=5)
    assert (code, cause in said) == (2, True), said
    assert shop.ok("work", "list")["items"] == []


def test_a_file_with_no_end_is_refused(shop):
    code, said = capped(shop, "work", "import", "/dev/zero", megabytes=400, seconds=5)
    assert (code, "64 MiB" in said) == (2, True), said


def test_an_event_past_its_limit_goes_to_a_blob(shop):
    note = "a note " * MIB
    shop.ok("event", "append", note)
    assert max(map(len, shop.log.read_bytes().splitlines())) <= MIB
    assert shop.events()[-1]["data"]["text"].strip() == note.strip()


@pytest.mark.slow
def test_the_largest_spec_is_imported(shop, tmp_path):
    (tmp_path / "s.json").write_text(chain(200_000))
    code, said = capped(shop, "work", "import", tmp_path / "s.json", megabytes=1000, seconds=120)
    assert (code, "200000 added" in said) == (0, True), said


@pytest.mark.slow
def test_a_gigabyte_of_output_takes_no_more_memory(tmp_path):
    shop = Shop.create(tmp_path, check=f"sh -c 'yes a line of output | head -c {1000 * MIB}'")
    shop.start().write("shop/a.py", "a = 1\n")
    assert capped(shop, "evidence", "run", megabytes=200, seconds=120)[0] == 0
    assert shop.ok("evidence", "show")["checks"][0]["output_size"] == 1000 * MIB
