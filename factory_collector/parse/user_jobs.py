"""Counts the user jobs that failed at once, from a StarterLog or from the glidein's own statistics."""

import functools
import re
from collections.abc import Iterable
from datetime import date

from msgspec import Struct

from factory_collector.parse.text import Quote, Text

MOST_JOBS = 100000
QUICK_SECONDS = 60
LATEST_JOBS = 20
# How a job ends that the starter or the wrapper did not get to run. It counts as a quick failure, however late.
NOT_RUN = b"not run"

_TIME = re.compile(rb"(\d\d/\d\d(?:/\d\d)?) (\d\d):(\d\d):(\d\d)")
# HTCondor itself ends jobs with these, when the glidein stops.
_STOP_SIGNALS = (3, 9, 15)


class UserJob(Struct, frozen=True):
    """One job that ended, at ``offset`` in its log. ``how`` is ``status``, ``signal`` or ``NOT_RUN``."""

    offset: int
    seconds: int | None
    how: bytes
    code: int

    @property
    def failed_at_once(self) -> bool:
        failed = self.code not in _STOP_SIGNALS if self.how == b"signal" else self.code != 0
        return failed and self.seconds is not None and 0 <= self.seconds <= QUICK_SECONDS


class JobTally(Struct, frozen=True):
    """``failed_at`` holds the times of the last quick failures, and ``worked_at`` that of the last other job."""

    ended: int = 0
    quick_failures: int = 0
    failed_at: tuple[int, ...] = ()
    worked_at: int = -1
    example: Quote | None = None
    not_run: int = 0
    # Of the jobs whose times were read.
    seconds: int = 0

    @classmethod
    def of(cls, text: Text, jobs: Iterable[UserJob]) -> "JobTally":
        """Count the jobs of one log."""
        quick: list[int] = []
        others: list[int] = []
        not_run = seconds = 0
        for job in jobs:
            (quick if job.failed_at_once else others).append(job.offset)
            not_run += job.how == NOT_RUN
            seconds += job.seconds if job.seconds and job.seconds > 0 else 0
        # Without a quick failure here, only the last job matters, to the other slots.
        worked = [clock_time(text.data, offset) or 0 for offset in (others if quick else others[-1:])]
        failed = sorted([clock_time(text.data, offset) or 0 for offset in quick])[-LATEST_JOBS:]
        example = text.quote(max(quick)) if quick else None
        ended = len(quick) + len(others)
        return cls(ended, len(quick), tuple(failed), max(worked) if worked else -1, example, not_run, seconds)

    def plus(self, other: "JobTally") -> "JobTally":
        """Add the tally of another slot."""
        return JobTally(
            self.ended + other.ended,
            self.quick_failures + other.quick_failures,
            tuple(sorted(self.failed_at + other.failed_at)[-LATEST_JOBS:]),
            max(self.worked_at, other.worked_at),
            other.example or self.example,
            self.not_run + other.not_run,
            self.seconds + other.seconds,
        )

    @property
    def most_failed(self) -> bool:
        """Whether most jobs failed at once, or all of the latest."""
        return self.quick_failures * 2 > self.ended or self.latest_all_failed

    @property
    def latest_all_failed(self) -> bool:
        """Whether the last ``LATEST_JOBS`` jobs, over all slots, failed at once."""
        return len(self.failed_at) == LATEST_JOBS and self.failed_at[0] >= self.worked_at


def clock_time(data: bytes, offset: int) -> int | None:
    """Return the time at the start of the line that holds ``offset``. It is the node's own, and has no zone."""
    match = _TIME.match(data, data.rfind(b"\n", max(0, offset - 1000), offset + 1) + 1)
    if not match:
        return None
    date_text, hours, minutes, seconds = match.groups()
    day = _day_starts(date_text)
    return None if day is None else day + int(hours) * 3600 + int(minutes) * 60 + int(seconds)


@functools.lru_cache(maxsize=64)
def _day_starts(text: bytes) -> int | None:
    month, day, year = (*map(int, text.split(b"/")), 0)[:3]
    try:
        return date(2000 + year, month, day).toordinal() * 86400
    except ValueError:
        return None
