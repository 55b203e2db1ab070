"""Each entry's glideins in the order of their ends, reduced to how much of each was lost."""

import functools
import json
from collections.abc import Callable

from msgspec import Struct

from factory_collector.index.database import Connection
from factory_collector.index.filters import Filters
from factory_collector.model.glidein import DAY, State
from factory_collector.model.harm import Harm

# An entry's past is the week before. Where that has too few glideins to compare with, it reaches further back.
_PAST_SECONDS, _FEWEST_IN_THE_PAST = 7 * DAY, 30
_EARLIEST, _LATEST = -(2**62), 2**62
_JUDGED = f"""FROM glideins INDEXED BY glideins_by_entry
              WHERE entry = ? AND time >= ? AND time < ? AND harm != {Harm.UNKNOWN:d}"""


class TrackRecord(Struct, frozen=True, dict=True):
    """The glideins of one entry that can be judged, the oldest first.

    Attributes:
        harms: One digit for each, which is its ``Harm``. A text is counted and searched far faster than a list.
        in_the_past: How many of them ended before the period that was asked for.
        read_times: Returns their times. Most records are judged without these.
    """

    harms: str
    in_the_past: int
    read_times: Callable[[], list[int]]

    @functools.cached_property
    def times(self) -> list[int]:
        return self.read_times()


def track_record(connection: Connection, entry: str, since: int, until: int | None) -> TrackRecord:
    """Return an entry's glideins of a period, and those of its past. Judge them within the same transaction."""
    far_enough = f"SELECT time {_JUDGED} ORDER BY time DESC LIMIT 1 OFFSET {_FEWEST_IN_THE_PAST - 1}"
    (oldest,) = connection.execute(far_enough, (entry, _EARLIEST, since)).fetchone() or (_EARLIEST,)
    first, end = min(oldest, since - _PAST_SECONDS), _LATEST if until is None else until
    # An aggregate takes the rows in the order of the index. A subquery with ORDER BY is slower.
    past, period = (
        connection.execute(f"SELECT group_concat(harm, '') {_JUDGED}", (entry, *span)).fetchone()[0] or ""
        for span in ((first, min(since, end)), (since, end))
    )

    def read_times() -> list[int]:
        (listed,) = connection.execute(f"SELECT json_group_array(time) {_JUDGED}", (entry, first, end)).fetchone()
        return list(json.loads(listed))

    return TrackRecord(past + period, len(past), read_times)


def entries_of_the_past(connection: Connection, filters: Filters) -> dict[str, bool]:
    """Return the entries that had glideins in the week before the filters' period, and whether any is still stuck."""
    since = filters["since"]
    week = filters.replace(since=since - _PAST_SECONDS - DAY, until=since)
    condition, values = week.for_sums()
    stuck = f"harm = {Harm.TOTAL:d} AND nodes = 0 AND state IN ('{State.HELD}', '{State.QUEUED}')"
    rows = connection.execute(
        f"SELECT entry, max({stuck}) FROM daily_glideins WHERE {condition} GROUP BY entry", values
    )
    return {entry: bool(is_stuck) for entry, is_stuck in rows}
