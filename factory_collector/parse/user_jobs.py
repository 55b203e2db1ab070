"""Counts the user jobs that failed at once, from a StarterLog or from the glidein's own statistics."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from factory_collector.parse.text import Quote, Text

MOST_JOBS = 100000
QUICK_SECONDS = 60
LATEST_JOBS = 20

_TIME = re.compile(rb"(\d\d/\d\d(?:/\d\d)?) (\d\d):(\d\d):(\d\d)")
# HTCondor itself ends jobs with these, when the glidein stops.
_STOP_SIGNALS = (3, 9, 15)


class UserJob(NamedTuple):
    """One job that ended, at ``offset`` in its log. ``how`` is ``status`` or ``signal``."""

    offset: int
    seconds: int | None
    how: bytes
    code: int

    @property
    def failed_at_once(self) -> bool:
        failed = self.code not in _STOP_SIGNALS if self.how == b"signal" else self.code != 0
        return failed and self.seconds is not None and 0 <= self.seconds <= QUICK_SECONDS


@dataclass(frozen=True)
class JobTally:
    """``latest`` holds the time of each of the last jobs, and whether it failed at once."""

    ended: int = 0
    quick_failures: int = 0
    latest: tuple[tuple[int, bool], ...] = ()
    example: Quote | None = None

    @classmethod
    def of(cls, text: Text, jobs: Iterable[UserJob]) -> "JobTally":
        ended = list(jobs)
        quick = [job for job in ended if job.failed_at_once]
        latest = sorted((clock_time(text.data, job.offset) or 0, job.failed_at_once) for job in ended)
        return cls(
            len(ended), len(quick), tuple(latest[-LATEST_JOBS:]), text.quote(quick[-1].offset) if quick else None
        )

    def __add__(self, other: "JobTally") -> "JobTally":
        latest = tuple(sorted(self.latest + other.latest)[-LATEST_JOBS:])
        quick = self.quick_failures + other.quick_failures
        return JobTally(self.ended + other.ended, quick, latest, other.example or self.example)


def clock_time(data: bytes, offset: int) -> int | None:
    """Return the time at the start of the line that holds ``offset``. It is the node's own, and has no zone."""
    match = _TIME.match(data, data.rfind(b"\n", max(0, offset - 1000), offset + 1) + 1)
    if not match:
        return None
    day = _day_starts(match[1])
    return None if day is None else day + int(match[2]) * 3600 + int(match[3]) * 60 + int(match[4])


@functools.lru_cache(maxsize=64)
def _day_starts(text: bytes) -> int | None:
    month, day, year = (*map(int, text.split(b"/")), 0)[:3]
    try:
        return date(2000 + year, month, day).toordinal() * 86400
    except ValueError:
        return None
