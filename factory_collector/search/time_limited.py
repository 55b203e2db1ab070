"""A search without secrets that stops at a time limit, and says from where it can go on.

It runs in a process of its own, because only that can be stopped in the middle of a match, and because it then
does not slow down the pages that others are reading.
"""

import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.discover.file_names import job_number
from factory_collector.discover.opening import refuse_linked_directories
from factory_collector.index.database import Connection, read_index
from factory_collector.index.filters import Condition, Filters
from factory_collector.index.lookup import SearchableGlidein, SearchOrder, from_on, list_searchable
from factory_collector.parse.matching import around_match
from factory_collector.query.jobs import indexed_jobs
from factory_collector.search.index.narrowing import RuledOut
from factory_collector.search.index.stamps import present_stamp
from factory_collector.search.parts import ALL_PARTS, Target
from factory_collector.search.scan import Hit, Search, search_job, warn_of_looks
from glidein_plugin.common.errors import InputError

_log = logging.getLogger(__name__)

MOST_HITS = 300
_SHOWN_BYTES = 1000
_MOST_WARNINGS = 20
_LISTED_AT_ONCE = 5000
_QUERY_SECONDS = 5
# For the process to start, and to ask the search index. The time limit begins after that.
_START_SECONDS = 60
# Glideins that need no scan pass so quickly that not each of them is reported.
_REPORTED_EVERY = 200
_PAST_THE_LAST_PART = 99999
_POSITION = re.compile(r"(-?[0-9]{1,15})_([0-9]{1,12}\.[0-9]{1,12})_([0-9]{1,15})_([0-9]{1,5})_(.*)", re.DOTALL)


class Position(NamedTuple):
    """A part of a glidein. It stays the same place while the index grows, which a count of glideins would not."""

    glidein: SearchOrder
    part: int

    def __str__(self) -> str:
        moment, _, entry, job, directory_id = self.glidein
        return f"{moment}_{job}_{directory_id}_{self.part}_{entry}"

    @classmethod
    def parse(cls, text: str) -> "Position | None":
        if not (match := _POSITION.fullmatch(text)):
            return None
        moment, job, directory_id, part, entry = match.groups()
        return cls(SearchOrder(int(moment), job_number(job)[0], entry, job, int(directory_id)), int(part))


class Request(NamedTuple):
    """A search of the glideins that pass the ``filters``, and that ``job`` means if it is given.

    It begins at ``start``, which may be a number of glideins to pass over, and leaves out the first ``skip_hits``.
    """

    search: Search
    db: Path
    filters: Filters
    job: str
    seconds: float
    start: Position | int = 0
    skip_hits: int = 0


class Found(NamedTuple):
    """A hit, and the glidein that it is in."""

    glidein: SearchOrder
    hit: Hit


class _Progress(NamedTuple):
    """The search has got ``hits`` far from ``position``. ``part_name`` is None until it knows the glidein's parts."""

    position: Position
    hits: int
    searched: int
    part_name: str | None = None


class _End(NamedTuple):
    searched: int


class SearchResult(Struct):
    """What a search has found.

    ``searched`` glideins were searched to their end. ``stopped`` is "time" or "hits" if the result is partial, and
    ``following`` then has the ``start`` and the ``skip_hits`` with which it goes on.
    """

    found: list[Found] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    searched: int = 0
    stopped: str | None = None
    following: tuple[Position, int] | None = None


def timed_search(request: Request) -> SearchResult:
    """Search the glideins, newest first, until the time is up or there are enough hits."""
    request.search.compiled()
    command = [sys.executable, "-P", "-c", f"from {__name__} import answer; answer()"]
    ended = subprocess.run(command, input=pickle.dumps(request), capture_output=True)
    if ended.returncode not in (0, -signal.SIGALRM, -signal.SIGPROF):
        _log.error("the search failed: %s", ended.stderr.decode(errors="replace"))
        raise InputError(f"the search ended with code {ended.returncode}; the server's log may say why")
    result = SearchResult()
    progress: list[_Progress] = []
    for item in _items(ended.stdout):
        match item:
            case InputError():
                raise item
            case _End():
                result.searched = item.searched
                return result
            case _Progress():
                progress.append(item)
            case (_Progress() as reached, Hit() as hit):
                progress.append(reached)
                result.found.append(Found(reached.position.glidein, hit))
            case str():
                result.warnings += [item][: _MOST_WARNINGS - len(result.warnings)]
    if not progress:
        raise InputError(f"the search did not get started in {_START_SECONDS} s; the server may be too busy")
    first, last = progress[0], progress[-1]
    result.stopped, result.searched = "time" if ended.returncode else "hits", last.searched
    result.following = last.position, last.hits
    if (last.position, last.hits) == (first.position, first.hits) and last.position.part != _PAST_THE_LAST_PART:
        _pass_over(last, result)
    return result


def _items(output: bytes) -> Iterator[object]:
    stream = BytesIO(output)
    try:
        while True:
            yield pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        pass  # The alarm may have cut the last one short.


def _pass_over(stuck: _Progress, result: SearchResult) -> None:
    """Go on behind what has taken the whole time limit without a hit, since it would do so again."""
    glidein, part = stuck.position
    result.following = Position(glidein, part + 1 if stuck.part_name else _PAST_THE_LAST_PART), 0
    result.warnings.append(
        f"{glidein.entry}/{glidein.job}: {stuck.part_name or 'its logs'} could not be searched to the end within the "
        "time limit; choose one log, or use 'glidein-logs grep'"
    )


def _send(item: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(item))
    sys.stdout.buffer.flush()


class _Run:
    """The search in its own process, which the alarm ends wherever it is. So it reports each step as it goes."""

    def __init__(self, request: Request) -> None:
        self._request, self._search = request, request.search
        self._given = self._searched = 0
        self._first: Position | None = None
        self._ends_at = 0.0

    def run(self) -> None:
        ruled_out, start = RuledOut(self._search, self._request.db), self._request.start
        for number, glidein in enumerate(_glideins(self._request)):
            is_continued = glidein.order() == start.glidein if isinstance(start, Position) else not number
            first_part = start.part if is_continued and isinstance(start, Position) else 0
            stamp = present_stamp(glidein.directory, glidein.job, glidein.foreign_parts) if ruled_out.glideins else None
            left_out = ruled_out.parts(stamp)
            if left_out != ALL_PARTS and first_part != _PAST_THE_LAST_PART:
                target = Target.of(glidein, left_out | (1 << first_part) - 1)
                position = Position(glidein.order(), first_part)
                if not self._scan(target, position, self._request.skip_hits if is_continued else 0):
                    return
            elif not (number + 1) % _REPORTED_EVERY:
                self._report(_Progress(Position(glidein.order(), _PAST_THE_LAST_PART), 0, self._searched + 1))
            self._searched += 1
        _send(_End(self._searched))

    def _report(self, progress: _Progress) -> None:
        _send(progress)
        self._first = self._first or progress.position
        if progress.position == self._first:
            # What is stuck here is passed over. So it gets all the time as CPU time, which a busy machine cannot take.
            self._ends_at = time.monotonic() + self._request.seconds
            signal.setitimer(signal.ITIMER_PROF, self._request.seconds)
            signal.setitimer(signal.ITIMER_REAL, max(self._request.seconds, _START_SECONDS))
        else:
            signal.setitimer(signal.ITIMER_REAL, max(self._ends_at - time.monotonic(), 0.001))

    def _scan(self, target: Target, position: Position, to_skip: int) -> bool:
        """Send a glidein's hits, and return whether there was room for all."""
        progress = _Progress(position, to_skip, self._searched)

        def on_part(part: int, node: str | None) -> None:
            nonlocal progress
            name = f"the logs of {node}" if node else "the job's own logs"
            progress = _Progress(position._replace(part=part), to_skip, self._searched, name)
            self._report(progress)

        self._report(progress)
        warn_of_looks([target], _send)
        for hit in search_job(self._search, target, _send, on_part):
            if to_skip:
                to_skip -= 1
                continue
            if self._given == MOST_HITS:
                return False
            self._given += 1
            progress = progress._replace(hits=progress.hits + 1)
            _send((progress, hit._replace(data=around_match(hit.data, self._search.compiled(), _SHOWN_BYTES))))
        return True


def _glideins(request: Request) -> Iterator[SearchableGlidein]:
    """Yield the glideins from the start on. The index is not kept open meanwhile, which would hold up its writer."""
    start, offset = (
        (from_on(request.start.glidein), 0) if isinstance(request.start, Position) else (None, request.start)
    )
    while True:
        with read_index(request.db, _QUERY_SECONDS) as connection:
            if request.job:
                listed = _of_job(connection, request, start)[offset:]
            else:
                listed = list_searchable(connection, request.filters, _LISTED_AT_ONCE + 1, offset, start)
        yield from listed[:_LISTED_AT_ONCE]
        if len(listed) <= _LISTED_AT_ONCE:
            return
        start, offset = from_on(listed[-1].order()), 0


def _of_job(connection: Connection, request: Request, start: Condition | None) -> list[SearchableGlidein]:
    jobs = indexed_jobs(connection, request.job)
    # There is no filter on the job id. Its entry and its time leave only a few glideins to choose from.
    narrowed = (
        request.filters.replace(entry=(each.glidein.entry,), since=each.time, until=each.time + 1) for each in jobs
    )
    wanted = {(each.directory_id, each.glidein.job) for each in jobs}
    found = {each for its in narrowed for each in list_searchable(connection, its, also=start)}
    chosen = (each for each in found if (each.directory_id, each.job) in wanted)
    return sorted(chosen, key=SearchableGlidein.order, reverse=True)


def answer() -> None:
    """Answer the request on stdin."""
    for limit in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(limit, signal.SIG_DFL)
    signal.alarm(_START_SECONDS)
    os.nice(10)
    refuse_linked_directories()
    try:
        _Run(pickle.load(sys.stdin.buffer)).run()
    except InputError as error:
        _send(error)
