"""Sums over many glideins: per entry and per cause."""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec import Struct, field

from factory_collector.index.daily_sums import DAY_OF_GLIDEIN, as_one_query, cause_sums, glidein_sums
from factory_collector.index.database import Connection
from factory_collector.index.filters import Condition, Filters
from factory_collector.index.rows import Row, load_outcomes, load_reason
from factory_collector.index.verdict_columns import split_tags
from factory_collector.model.glidein import DAY, Outcome, Owner, Reason, State, state_in_a_word
from factory_collector.model.harm import Harm, JobFault, is_fault

_UNDER_WAY = (State.QUEUED, State.RUNNING)
# Most glideins have one of a few.
_load_outcomes = functools.lru_cache(maxsize=4096)(load_outcomes)


class EntrySummary(Struct):
    """The glideins of one entry.

    Attributes:
        under_way: Those that are queued or running, with nothing known against them.
        without_nodes: Those of which nothing came back, by state.
        wasted_by_faults: The part of ``wasted_seconds`` that is not that of glideins which were merely idle.
    """

    entry: str
    glideins: int = 0
    in_trouble: int = 0
    under_way: int = 0
    harms: Counter[int] = field(default_factory=Counter)
    nodes: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    without_nodes: Counter[str] = field(default_factory=Counter)
    wasted_seconds: int = 0
    wasted_by_faults: int = 0
    last: int = 0

    @property
    def settled(self) -> int:
        """The glideins that have ended or are stuck."""
        return self.glideins - self.under_way

    @property
    def rank(self) -> tuple[int, int, int, int, str]:
        """Sorts the entries whose faults waste the most first, and any with a fault before those that only idle."""
        faulty = sum(number for harm, number in self.harms.items() if harm > Harm.NONE)
        return -self.wasted_by_faults, -faulty, -self.wasted_seconds, -self.in_trouble, self.entry


class CauseSummary(Struct, frozen=True):
    """The nodes with one fingerprint, or the jobs without nodes, whose ``outcome`` is then a ``JobFault``.

    The texts and the ``example`` are those of the newest.
    """

    outcome: str | None
    failure_class: str | None
    script: str | None
    findings: tuple[str, ...]
    cause: str | None
    nodes: int
    hosts: int
    glideins: int
    entry_names: tuple[str, ...]
    wasted_seconds: int
    last: int
    example: str
    fingerprint: str
    reason: Reason | None

    @property
    def state_in_a_word(self) -> str:
        return state_in_a_word(self.outcome, self.findings)

    @property
    def entries(self) -> int:
        return len(self.entry_names)

    @property
    def is_fault(self) -> bool:
        return is_fault(self.outcome, self.findings)

    @property
    def why(self) -> str:
        """Its reason, or else what is known of it."""
        return self.reason.text if self.reason else self.cause or self.script or self.state_in_a_word

    @property
    def owner(self) -> str | None:
        """Who must act, if that is known."""
        return Owner.SITE if self.outcome == JobFault.SITE_DOWN else self.reason.owner if self.reason else None


def summarise_entries(connection: Connection, filters: Filters) -> list[EntrySummary]:
    """Return the entries by their ``rank``."""
    entries: dict[str, EntrySummary] = {}
    for source, values in glidein_sums(filters):
        for name, outcomes, findings, state, harm, count, troubled, nodes, wasted, last in connection.execute(
            f"""SELECT entry, outcomes, findings, state, harm,
                       sum(glideins), sum(in_trouble), sum(nodes), sum(wasted_seconds), max(last)
                FROM ({source}) GROUP BY entry, outcomes, findings, state, harm""",
            values,
        ):
            entry = entries.get(name) or entries.setdefault(name, EntrySummary(name))
            entry.glideins += count
            entry.in_trouble += troubled
            entry.nodes += nodes
            by_outcome, by_state = _load_outcomes(outcomes)
            _add(entry.outcomes, by_outcome, count)
            _add(entry.states, by_state, count)
            _add(entry.findings, json.loads(findings), count)
            entry.harms[harm] += count
            if harm == Harm.UNKNOWN and (Outcome.RUNNING in by_outcome or state in _UNDER_WAY):
                entry.under_way += count
            if not nodes:
                entry.without_nodes[state or str(State.COMPLETED)] += count
            entry.wasted_seconds += wasted
            entry.wasted_by_faults += wasted if harm > Harm.NONE else 0
            entry.last = max(entry.last, last)
    return sorted(entries.values(), key=lambda entry: entry.rank)


class NodeCounts(Struct):
    """Some nodes, counted by their outcome and by their state in a word."""

    outcomes: Counter[str] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)


def outcomes_over_time(connection: Connection, filters: Filters, step: int) -> dict[int, NodeCounts]:
    """Count the nodes of each stretch of ``step`` seconds in which a glidein ended."""
    counts: dict[int, NodeCounts] = defaultdict(NodeCounts)
    for source, values in glidein_sums(filters) if step % DAY == 0 else [_one_by_one(filters)]:
        query = f"SELECT time - time % {step}, outcomes, sum(glideins) FROM ({source}) GROUP BY 1, 2"
        for start, outcomes, glideins in connection.execute(query, values):
            by_outcome, by_state = _load_outcomes(outcomes)
            _add(counts[start].outcomes, by_outcome, glideins)
            _add(counts[start].states, by_state, glideins)
    return dict(counts)


def _one_by_one(filters: Filters) -> Condition:
    """The index glideins_by_day has the outcomes, so the glideins' own rows are not read."""
    condition, values = filters.for_glideins()
    query = f"""SELECT time, outcomes, 1 AS glideins FROM glideins INDEXED BY glideins_by_day
                WHERE {DAY_OF_GLIDEIN} > ? AND {condition}"""
    return query, [filters.get("since", 0) - DAY, *values]


def _add(total: Counter[str], counts: Mapping[str, int], times: int) -> None:
    for key, number in counts.items():
        total[key] += number * times


def summarise_causes(connection: Connection, filters: Filters) -> list[CauseSummary]:
    """Return the causes: the faults before the rest, and then those that waste the most first.

    Healthy nodes have none, and count only if the filters ask for them.
    """
    source, values = as_one_query(cause_sums(filters))
    # One name at two sites is two hosts, so each gets its site in front.
    site = "hex(coalesce((SELECT site FROM sites WHERE sites.entry = sums.entry), entry)) || ' '"
    # With one max(), SQLite takes the bare columns from the row that has it.
    rows = connection.execute(
        f"""SELECT outcome, failure_class, script, findings, cause, sum(nodes) AS nodes,
                   group_concat({site} || replace(hosts, ',', ',' || {site})) AS hosts, sum(glideins) AS glideins,
                   json_group_array(DISTINCT entry) AS entry_names, sum(wasted_seconds) AS wasted_seconds,
                   max(last) AS last, entry || '/' || job AS example, fingerprint, reason
            FROM ({source}) AS sums
            GROUP BY fingerprint ORDER BY 10 DESC, 6 DESC, 8 DESC, 1, 2, 3, 4, 5""",
        values,
    )
    return sorted((_cause_summary(dict(row)) for row in rows), key=lambda cause: not cause.is_fault)


def _cause_summary(row: Row) -> CauseSummary:
    row.update(
        findings=split_tags(row["findings"]),
        hosts=len(set(row["hosts"].split(","))) if row["hosts"] else 0,
        entry_names=tuple(sorted(json.loads(row["entry_names"]))),
        reason=load_reason(row["reason"]),
    )
    return CauseSummary(**row)
