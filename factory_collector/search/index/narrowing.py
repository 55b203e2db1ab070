"""Asks the search index what a search can leave out."""

import functools
import itertools
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from factory_collector.index.database import Connection, open_index
from factory_collector.index.filters import Filters
from factory_collector.index.lookup import among_or_new, ids_so_far, list_searchable, searchable_places
from factory_collector.parallel import map_in_order
from factory_collector.search.index.keys import DamagedError, read_keys
from factory_collector.search.index.literals import AllOf, Required, has_text_of, required_by
from factory_collector.search.index.segments import SECRET_LINES, WITHOUT_SECRETS, Segment, open_segments, read_segments
from factory_collector.search.index.stamps import present_stamp
from factory_collector.search.index.tables import EVERY_COLUMN, GRAM_BYTES
from factory_collector.search.parts import ALL_PARTS, Target
from factory_collector.search.scan import Search

_LOCK_SECONDS = 2
# More grams of a long text would cost more than the few logs that they could still rule out.
_MOST_GRAMS = 100
_IDS_AT_ONCE = 5000


class RuledOut:
    """The parts of glideins in which a search can find nothing."""

    def __init__(self, search: Search, index: Path) -> None:
        self._by_stamp: dict[int, int] = {}
        required = required_by(search.compiled().pattern)
        if not has_text_of(required, GRAM_BYTES):
            return
        tables = (WITHOUT_SECRETS,) if search.secretless else (WITHOUT_SECRETS, SECRET_LINES)
        with suppress(sqlite3.Error, DamagedError), open_segments(index, _LOCK_SECONDS) as connection:
            for segment in read_segments(connection, read_keys(index.resolve())):
                with suppress(DamagedError):
                    self._add(segment, _columns_to_scan(connection, segment, tables, required))

    def _add(self, segment: Segment, to_scan: int) -> None:
        stamps, widths = segment.contents.stamps, segment.contents.widths
        if not to_scan:
            self._by_stamp |= dict.fromkeys(stamps, ALL_PARTS)
            return
        for stamp, width in zip(stamps, widths, strict=True):
            own, to_scan = to_scan & (1 << width) - 1, to_scan >> width
            self._by_stamp[stamp] = own ^ (1 << width) - 1 if own else ALL_PARTS

    def parts(self, stamp: int | None) -> int:
        """Return a glidein's parts to leave out, as bits. There are none if its files are not those that were read."""
        return 0 if stamp is None else self._by_stamp.get(stamp, 0)

    @property
    def glideins(self) -> int:
        """The number of those that the search index has something to say about."""
        return len(self._by_stamp)


def targets_to_scan(search: Search, index: Path, filters: Filters, workers: int) -> list[Target]:
    """Return what is left to scan of the glideins that pass the filters, newest first."""
    with open_index(index) as connection:
        ids = ids_so_far(connection)
    shares = [ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE)]
    with closing(map_in_order(functools.partial(_stamps, index, filters), shares, min(workers, len(shares)))) as stamps:
        # That starts the workers, which go on while the search index is being asked.
        first = next(stamps, {})
        ruled_out = RuledOut(search, index)
        left = {
            id_: parts
            for share in (itertools.chain([first], stamps) if ruled_out.glideins else ())
            for id_, stamp in share.items()
            if (parts := ruled_out.parts(stamp)) != ALL_PARTS
        }
    with open_index(index) as connection:
        # A glidein that has been read again meanwhile has a new id.
        chosen = among_or_new(left, ids) if ruled_out.glideins else None
        found = list_searchable(connection, filters, also=chosen, by_id=bool(chosen))
    return [Target.of(each, left.get(each.id, 0)) for each in found]


def _stamps(index: Path, filters: Filters, ids: range) -> dict[int, int | None]:
    """Return the present stamp of each glidein with such an id that passes the filters."""
    with open_index(index) as connection:
        places = searchable_places(connection, filters, ids)
    stamps: dict[int, int | None] = {}
    for directory, jobs in places.items():
        with _opened(directory) as opened:
            stamps |= {id_: present_stamp(directory, job, foreign_parts, opened) for id_, job, foreign_parts in jobs}
    return stamps


@contextmanager
def _opened(directory: Path) -> Iterator[int | None]:
    """Looking up a name in an open directory takes half as long as following its whole path."""
    try:
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        yield None
        return
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _columns_to_scan(connection: Connection, segment: Segment, tables: Sequence[int], required: Required) -> int:
    columns = sum(1 << column for column in set(segment.contents.always_scanned))
    # A match lies within one line, and so within one table.
    for table in tables:
        columns |= _columns_with(required, functools.cache(functools.partial(segment.columns_with, connection, table)))
    return columns


def _columns_with(required: Required, with_gram: Callable[[bytes], int]) -> int:
    if isinstance(required, bytes):
        starts = range(len(required) - GRAM_BYTES + 1)
        chosen = starts[:: 1 + len(starts) // _MOST_GRAMS]
        return _intersection(with_gram(required[start : start + GRAM_BYTES]) for start in chosen)
    each_part = (_columns_with(part, with_gram) for part in required.parts)
    return _intersection(each_part) if isinstance(required, AllOf) else functools.reduce(int.__or__, each_part)


def _intersection(each: Iterator[int]) -> int:
    columns = EVERY_COLUMN
    for its in each:
        if not (columns := columns & its):
            break
    return columns
