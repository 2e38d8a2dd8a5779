"""Times as people and programs write them. One that can be read in two ways is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_EXAMPLE = "2030-01-31T12:00:00Z"
# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 1e11
_CLOCK = (
    r"(?:[T ]|, | AT )(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? ?([AP]M)?"
    r" ?(?:Z|UTC|GMT)? ?([+-]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? "
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def seconds(value: object) -> float:
    """Seconds since the epoch. A time with no zone is in UTC. Raises ValueError."""
    word = " ".join(str(value).upper().split())
    if re.fullmatch(r"(?:19|20)\d\d[01]\d[0-3]\d", word):
        raise ValueError(f"{word} could be a date or a count of seconds: write it like {_EXAMPLE}")
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d+(?:\.\d+)?", word):
            count = float(word)
            scale = 1000 if count >= _MILLISECONDS_FROM else 1
            return datetime.fromtimestamp(count / scale, UTC).timestamp()
    readings = set()
    for spelling in _iso_spellings(word):
        with suppress(ValueError, OverflowError):
            when = datetime.fromisoformat(spelling)
            readings.add((when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp())
    if len(readings) == 1:
        return readings.pop()
    why = "could have the day or the month first" if readings else "is not a time"
    raise ValueError(f"{value!r:.60} {why}: write it like {_EXAMPLE}")


def _iso_spellings(word: str) -> list[str]:
    """Each way in which the word might be meant, in ISO 8601."""
    day, clock = word, ""
    if found := re.search(_CLOCK, word):
        hour, minute, second, half, zone = found.groups("")
        hours = int(hour) % 12 + 12 * (half == "PM") if half and int(hour) <= 12 else int(hour)
        day, clock = word[: found.start()], f"T{hours:02}:{minute}{second}{zone}"
    day = re.sub(r"(?<=\d)(?:ST|ND|RD|TH)\b", "", re.sub(_WEEKDAY, "", day))
    parts = re.split(r"[-/., ]+", day.strip("., "))
    dates = []
    if len(parts) == 3 and all(map(str.isdecimal, parts)):
        a, b, c = parts
        orders = [(a, b, c)] if len(a) == 4 else [(c, a, b), (c, b, a)]
        dates = [f"{year}-{month:0>2}-{date:0>2}" for year, month, date in orders if len(year) == 4]
    for form in _NAMED_MONTHS:
        with suppress(ValueError):
            dates.append(datetime.strptime(" ".join(parts), form).date().isoformat())
    return [date + clock for date in dates] or [word]
