"""HTCondor's event log.

It is parsed here, because HTCondor's own reader sleeps for a second at each damaged event, loses those after a missing
``...``, guesses the year of old dates, and takes the time zone from the process.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, tzinfo
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from factory_collector.parse.lines import split_lines
from factory_collector.parse.text import decode

_HEADER = re.compile(
    rb"(?P<kind>\d{3}) \((?P<cluster>\d{1,9})\.(?P<proc>\d{1,9})\.\d{1,9}\) "
    rb"(?:(?P<month>\d\d)/(?P<day>\d\d)|(?P<date>\d{4}-\d\d-\d\d))[ T]"
    rb"(?P<time>\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:?\d\d)?)"
)
_LINE_BYTES = 4000
_MOST_LINES = 100


class Kind(IntEnum):
    """The numbers of the events that say something of a glidein."""

    SUBMITTED = 0
    STARTED = 1
    EVICTED = 4
    ENDED = 5
    REMOVED = 9
    HELD = 12
    RELEASED = 13
    SITE_UP = 25
    SITE_DOWN = 26
    REACHED_SITE = 27


_KINDS = {b"%03d" % kind: kind for kind in Kind}


class Position(NamedTuple):
    """Where in its log an event begins, and its time."""

    offset: int = 0
    line: int = 1
    time: int = 0


BEGINNING = Position()


class JobEvent(Struct, frozen=True):
    """One event. ``body`` has the lines below its first, which is on ``line`` and begins at the byte ``offset``."""

    kind: Kind
    job: str
    offset: int
    line: int
    time: int
    body: list[str]

    def attribute(self, name: str) -> str:
        """Return the value of a line such as ``GridJobId: ...``."""
        return next((line.partition(": ")[2] for line in self.body if line.startswith(f"{name}: ")), "")


class _RawEvent(Struct, frozen=True):
    offset: int
    line: int
    header: re.Match[bytes]
    body: list[bytes]


def events_of_job(chunks: Iterable[bytes], job: str, filler: bytes) -> Iterator[bytes]:
    """Yield an event log with ``filler`` in place of each line about another job."""
    is_its = False
    for line in split_lines(chunks):
        if header := _HEADER.search(line):
            is_its = _job_of(header) == job
        yield line if is_its else filler * line.endswith(b"\n")


def parse_events(
    chunks: Iterable[bytes],
    written: date,
    zone: tzinfo,
    on_damage: Callable[[int], object],
    start: Position = BEGINNING,
) -> Iterator[JobEvent]:
    """Yield the events of a ``Kind``, and give ``on_damage`` the line of each that cannot be read.

    A date without a year is taken to be within half a year of ``written``, and a time without a zone to be in ``zone``.
    The chunks begin at ``start``.
    """
    previous = start.time
    for event in _split_events(chunks, on_damage, start):
        header = event.header
        if (kind := _KINDS.get(header["kind"])) is None:
            continue
        try:
            previous = _time_of(header, written, zone, previous)
        except (ValueError, OverflowError):
            on_damage(event.line)
            continue
        yield JobEvent(kind, _job_of(header), event.offset, event.line, previous, list(map(decode, event.body)))


def _job_of(header: re.Match[bytes]) -> str:
    return f"{int(header['cluster'])}.{int(header['proc'])}"


def _split_events(chunks: Iterable[bytes], on_damage: Callable[[int], object], start: Position) -> Iterator[_RawEvent]:
    event: _RawEvent | None = None
    offset, number, is_between_events, piece = start.offset, start.line, True, b""
    for piece in split_lines(chunks):
        # A crash leaves runs of NUL.
        line = piece.replace(b"\0", b"")[:_LINE_BYTES]
        # An event that was cut short has the next one's header on its last line.
        header = _HEADER.search(line) if b") " in line else None
        is_the_end = line.startswith(b"...")
        if event and (header or is_the_end):
            yield event
            event = None
        if is_the_end:
            is_between_events = True
        elif header or (is_between_events and line.strip()):
            if not (header and header.start() == 0) and piece.endswith(b"\n"):
                on_damage(number)
            event, is_between_events = header and _RawEvent(offset, number, header, []), False
        elif event and len(event.body) < _MOST_LINES:
            event.body.append(line)
        offset += len(piece)
        number += piece.endswith(b"\n")
    # Without its last newline, the event is still being written.
    if event and piece.endswith(b"\n"):
        yield event


def _time_of(header: re.Match[bytes], written: date, zone: tzinfo, previous: int) -> int:
    day, time = header.group("date", "time")
    if not day:
        year = written.year + round((written.month - int(header["month"])) / 12)
        day = b"%04d-%s-%s" % (year, header["month"], header["day"])
    moment = datetime.fromisoformat((day + b" " + time).decode())
    moment = datetime.combine(moment, moment.time(), moment.tzinfo or zone)
    # When summer time ends, an hour comes twice. The events stand in their order.
    if (seconds := moment.timestamp()) < previous - 60:
        seconds = moment.replace(fold=1).timestamp()
    return min(max(0, int(seconds)), 10**11)
