from benchmark.speed.tour import steps
from tools import reference


def test_the_speed_tour_times_every_command():
    timed = [f"{step.line} " for step in steps() if step.timed]
    missing = [
        parser.prog
        for parser in reference.leaves()
        if not any(line.startswith(f"{parser.prog} ") for line in timed)
    ]
    # Servers do not end, so the groups `web` and `mcp` time their requests.
    assert missing == ["hpp serve", "hpp mcp serve"]
