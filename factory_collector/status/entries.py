"""The status of every entry, as the command, the Overview and the metrics give it."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from factory_collector.index.database import Connection
from factory_collector.index.filters import Filters
from factory_collector.index.summaries import CauseSummary, EntrySummary, summarise_causes, summarise_entries
from factory_collector.index.track_records import entries_of_the_past, track_record
from factory_collector.model.glidein import HOUR
from factory_collector.model.harm import Harm
from factory_collector.status.downtimes import Downtimes, downtime_command
from factory_collector.status.health import AILING, Change, Health, judge

_DEAD_SECONDS_BEFORE_A_DOWNTIME = 3 * HOUR


class StatusReason(NamedTuple):
    """The keys of a node's reason. Here, a cause that no line explains has a text too."""

    text: str
    file: str | None = None
    log: str | None = None
    line: int | None = None
    name: str | None = None
    owner: str | None = None
    advice: str | None = None


class EntryStatus(Struct, frozen=True):
    """How one entry is doing. ``glideins`` are those that can be judged, and ``cause`` is its leading fault."""

    summary: EntrySummary
    health: Health
    glideins: int = 0
    hit: int = 0
    change: Change | None = None
    since: int | None = None
    cause: CauseSummary | None = None
    in_downtime: bool = False
    downtime_command: str | None = None

    @property
    def entry(self) -> str:
        return self.summary.entry

    @property
    def wasted_seconds(self) -> int:
        return self.summary.wasted_seconds

    @property
    def hit_share(self) -> float | None:
        return round(self.hit / self.glideins, 4) if self.glideins else None

    @property
    def reason(self) -> StatusReason | None:
        if not self.cause:
            return None
        return StatusReason(*self.cause.reason or [self.cause.why])._replace(owner=self.cause.owner)

    @property
    def example(self) -> str | None:
        return self.cause.example if self.cause else None

    @property
    def fingerprint(self) -> str | None:
        return self.cause.fingerprint if self.cause else None

    @property
    def needs_a_look(self) -> bool:
        """Any other entry gets no line of its own."""
        return not self.in_downtime and bool(self.cause or self.change or self.health in AILING)


def entry_statuses(connection: Connection, filters: Filters, now: int, downtimes: Downtimes) -> list[EntryStatus]:
    """Return the entries, the worst first. The filters must have ``since``, and may have ``until`` and ``entry``.

    An entry without a glidein in that period is left out, unless it is in downtime, or dead with jobs still stuck.
    """
    summaries = {each.entry: each for each in summarise_entries(connection, filters)}
    stuck = entries_of_the_past(connection, filters)
    silent = [entry for entry in stuck if entry not in summaries and (stuck[entry] or downtimes.covers(entry))]
    statuses = [
        _status(connection, summary, filters, now, stuck.get(summary.entry, False), downtimes.covers(summary.entry))
        for summary in (*summaries.values(), *map(EntrySummary, silent))
    ]
    listed = (each for each in statuses if each.summary.glideins or each.in_downtime or each.health == Health.DEAD)
    return sorted(listed, key=_rank)


def quiet_groups(statuses: Iterable[EntryStatus]) -> dict[str, list[EntryStatus]]:
    """Return the entries that need no look, under the words that say why."""
    groups: dict[str, list[EntryStatus]] = {}
    for each in statuses:
        if not each.needs_a_look:
            label = "ok" if each.health == Health.OK else "with too few glideins to say"
            groups.setdefault("in downtime" if each.in_downtime else label, []).append(each)
    return groups


def _rank(status: EntryStatus) -> tuple[object, ...]:
    return status.in_downtime, not status.needs_a_look, [*Health].index(status.health), status.summary.rank


def _status(
    connection: Connection, summary: EntrySummary, filters: Filters, now: int, is_stuck: bool, in_downtime: bool
) -> EntryStatus:
    entry, start, end = summary.entry, filters["since"], min(now, filters.get("until", now))
    glideins = summary.harms.total() - summary.harms[Harm.UNKNOWN]
    hit = sum(number for harm, number in summary.harms.items() if harm >= Harm.SOME)
    health, change, since, stretch = judge(track_record(connection, entry, start, filters.get("until")), start, end)
    if is_silent := not glideins:
        # Jobs that are stuck log nothing more, and the factory submits no others while they fill the queue.
        if not (is_stuck and health == Health.DEAD):
            return EntryStatus(summary, Health.UNKNOWN, in_downtime=in_downtime)
        glideins, hit = stretch.glideins, stretch.hit
    cause = None
    if health in AILING and since is not None:
        cause = _leading_cause(connection, entry, filters.replace(since=since if is_silent else max(start, since)))
    elif change or (hit and health == Health.UNKNOWN):
        cause = _leading_cause(connection, entry, filters)
    command = None
    if health == Health.DEAD and since is not None and end - since >= _DEAD_SECONDS_BEFORE_A_DOWNTIME:
        command = None if in_downtime else downtime_command(entry, since)
    change = None if in_downtime else change
    return EntryStatus(summary, health, glideins, hit, change, since, cause, in_downtime, command)


def _leading_cause(connection: Connection, entry: str, filters: Filters) -> CauseSummary | None:
    """A hold wastes no time, so the fault that struck the most glideins leads, and of several the costliest."""
    faults = (each for each in summarise_causes(connection, filters.replace(entry=(entry,))) if each.is_fault)
    return max(faults, key=lambda each: each.glideins, default=None)
