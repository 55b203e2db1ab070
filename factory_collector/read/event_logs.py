"""What HTCondor's event logs say of each glidein: when it was queued and started, and why it was held or removed."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec.structs import replace

from factory_collector.config import time_zone_of
from factory_collector.discover.file_names import as_text
from factory_collector.discover.opening import UnreadableError
from factory_collector.discover.reading import read_chunks
from factory_collector.discover.tree import Directory
from factory_collector.model.glidein import History, JobIncident, State
from factory_collector.parse.event_log import BEGINNING, JobEvent, Kind, Position, parse_events
from factory_collector.parse.identity import gatekeeper_of
from factory_collector.read.evidence import clean, clean_or_none
from glidein_plugin.common.names import EVENT_LOG

_MOST_INCIDENTS = 20
_TERMINATION = re.compile(r"\(\d\) (?:Normal termination|Abnormal termination \(signal (?P<signal>\d+)\))")
_ARC_JOB = re.compile(r"(arc \S+ )(\w{1,100})", re.ASCII)
_BLAHP_JOB = re.compile(r"batch .* \w+/\d{8}[\d.]*/([\w.\[\]-]{1,100})(?:@\S+)?")


class Bookmark(NamedTuple):
    """Where to go on reading: at the last event, which may have been incomplete, with the jobs as they were then."""

    position: Position = BEGINNING
    unfinished: Mapping[str, History] = MappingProxyType({})


def read_events(
    path: Path, on_damage: Callable[[int], object] = lambda _: None, start: Position = BEGINNING
) -> Iterator[JobEvent]:
    """Yield the events of a log. Raises UnreadableError."""
    return parse_events(read_chunks(path, start.offset), _written(path), time_zone_of(path), on_damage, start)


def read_histories(path: Path, problems: list[str], only: str | None = None) -> dict[str, History]:
    """Return the history of each job in an event log, or of the job ``only``."""
    return read_from_bookmark(path, Bookmark(), problems, only)[0]


def read_from_bookmark(
    path: Path, bookmark: Bookmark, problems: list[str], only: str | None = None
) -> tuple[dict[str, History], Bookmark]:
    """Return the whole history of each job that has events from the bookmark on, and the next bookmark."""
    named = EVENT_LOG.fullmatch(path.name)
    blank = History(as_text(path.name), frontend=clean(as_text(named["client"])) if named and named["client"] else None)
    histories: dict[str, History] = {}
    damaged: list[int] = []
    last: tuple[JobEvent, History] | None = None
    try:
        for event in read_events(path, damaged.append, bookmark.position):
            if event.kind == Kind.ENDED and not _TERMINATION.match("".join(event.body[:1])):
                damaged.append(event.line)
            if only not in (None, event.job):
                continue
            before = (
                blank
                if event.kind == Kind.SUBMITTED
                else histories.get(event.job) or bookmark.unfinished.get(event.job)
            )
            if not before and bookmark.position.offset:
                # A job that had ended has another event, and its earlier ones lie before the bookmark.
                return read_from_bookmark(path, Bookmark(), problems, only)
            histories[event.job] = _apply(before or blank, event)
            last = event, before or blank
    except UnreadableError as error:
        problems.append(str(error))
    if damaged:
        more = f", nor {len(damaged) - 1:,} more up to line {max(damaged)}" if len(damaged) > 1 else ""
        problems.append(f"cannot read the event at {blank.file}:{min(damaged)}{more}")
    unfinished = {job: each for job, each in {**bookmark.unfinished, **histories}.items() if not each.ended}
    if not last:
        return histories, Bookmark(bookmark.position, unfinished)
    event, before = last
    return histories, Bookmark(Position(event.offset, event.line, event.time), unfinished | {event.job: before})


def find_history(directory: Directory, job: str) -> History | None:
    """Return one job's history from a directory's event logs."""
    found = None
    for name in directory.event_logs:
        if history := read_histories(directory.path / name, [], job).get(job):
            found = history.or_later(found)
    return found


def _written(path: Path) -> date:
    named = EVENT_LOG.fullmatch(path.name)
    try:
        return date.fromisoformat(named["date"] if named else "")
    except ValueError:
        return date.fromtimestamp(os.lstat(path).st_mtime) if os.path.lexists(path) else date.today()


def _apply(history: History, event: JobEvent) -> History:
    first_line = "".join(event.body[:1])
    match event.kind:
        case Kind.SUBMITTED:
            return replace(history, submitted=event.time)
        case Kind.REACHED_SITE:
            grid_job = event.attribute("GridJobId")
            ids: dict[str, Any] = {"grid_job": _clean_grid_job(grid_job), "batch_job": _batch_job(grid_job)}
            return replace(history, **ids, gatekeeper=_gatekeeper(event), reached_site=event.time)
        case Kind.STARTED if history.started:
            return replace(history, state=State.RUNNING, restarted=event.time)
        case Kind.STARTED:
            return replace(history, state=State.RUNNING, started=event.time)
        case Kind.HELD:
            # A reason can have several lines. The codes follow it.
            reason = " ".join(line for line in event.body if not line.startswith("Code "))
            return _noting(history, event, "held", reason, state=State.HELD)
        case Kind.RELEASED:
            return _noting(history, event, "released", first_line, state=State.QUEUED)
        case Kind.EVICTED:
            return _noting(history, event, "evicted", state=State.QUEUED)
        case Kind.SITE_DOWN:
            return _noting(history, event, "site down", event.attribute("GridResource"), gatekeeper=_gatekeeper(event))
        case Kind.SITE_UP:
            return _noting(history, event, "site up", event.attribute("GridResource"))
        case Kind.REMOVED:
            return _noting(history, event, "removed", first_line, state=State.REMOVED, ended=event.time)
    if (termination := _TERMINATION.match(first_line)) and termination["signal"]:
        return _noting(
            history, event, "ended", f"by signal {termination['signal']}", state=State.COMPLETED, ended=event.time
        )
    return replace(history, state=State.COMPLETED, ended=event.time)


def _noting(history: History, event: JobEvent, what: str, text: str = "", **changes: Any) -> History:
    incident = JobIncident(event.time, what, clean(text), event.line)
    return replace(history, incidents=(*history.incidents, incident)[-_MOST_INCIDENTS:], **changes)


def _clean_grid_job(grid_job: str) -> str:
    """ARC's id for a job is a random word, which would be taken for a key."""
    arc = _ARC_JOB.fullmatch(grid_job)
    return f"{clean(arc[1].strip())} {arc[2]}" if arc else clean(grid_job)


def _gatekeeper(event: JobEvent) -> str | None:
    return clean_or_none(gatekeeper_of(event.attribute("GridResource")))


def _batch_job(grid_job: str) -> str | None:
    """Only blahp's ids, such as ``slurm/20261225/19``, are the site's own. A CE gives the id of its own queue."""
    match = _BLAHP_JOB.fullmatch(grid_job)
    return match[1] if match else None
