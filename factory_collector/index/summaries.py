"""Sums over many glideins: per entry and per cause."""

import json
from collections import Counter
from dataclasses import dataclass, field

from factory_collector.index.database import Connection
from factory_collector.index.filters import Filters
from factory_collector.index.rows import TROUBLE_TAG, split_tags


@dataclass
class EntrySummary:
    """The glideins of one entry. ``without_nodes`` counts by state those of which nothing came back."""

    entry: str
    glideins: int = 0
    in_trouble: int = 0
    nodes: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    without_nodes: Counter[str] = field(default_factory=Counter)
    wasted_seconds: int = 0
    last: int = 0


@dataclass(frozen=True)
class CauseSummary:
    """The nodes with one cause. ``cause`` and ``example`` are those of the newest."""

    outcome: str | None
    failure_class: str | None
    script: str | None
    findings: tuple[str, ...]
    cause: str | None
    nodes: int
    hosts: int
    glideins: int
    entries: int
    wasted_seconds: int
    last: int
    example: str


def summarise_entries(connection: Connection, filters: Filters) -> list[EntrySummary]:
    """Return the entries, those that waste the most first."""
    condition, values = filters.for_glideins()
    entries: dict[str, EntrySummary] = {}
    for name, outcomes, findings, state, count, troubled, nodes, wasted, last in connection.execute(
        f"""SELECT entry, outcomes, findings, state, count(*), count(worst_nodes), sum(node_count),
                   total(wasted_seconds), max(time)
            FROM glideins WHERE {condition} GROUP BY +entry, outcomes, findings, state""",
        values,
    ):
        entry = entries.setdefault(name, EntrySummary(name))
        entry.glideins += count
        entry.in_trouble += troubled
        entry.nodes += nodes
        entry.outcomes.update({key: number * count for key, number in json.loads(outcomes).items()})
        entry.findings.update({key: number * count for key, number in json.loads(findings).items()})
        if not nodes:
            entry.without_nodes[state or "completed"] += count
        entry.wasted_seconds += int(wasted)
        entry.last = max(entry.last, last)
    return sorted(entries.values(), key=lambda entry: (-entry.wasted_seconds, -entry.in_trouble, entry.entry))


def summarise_causes(connection: Connection, filters: Filters) -> list[CauseSummary]:
    """Return the causes, the commonest first. Healthy nodes have none, and count only if the filters ask for them."""
    condition, values = filters.for_glideins()
    on_runs, run_values = filters.for_runs()
    trouble = "1" if filters.outcomes or filters.findings else f"instr(tags, ',{TROUBLE_TAG},') AND NOT healthy"
    # With one max(), SQLite takes the bare columns from the row that has it.
    rows = connection.execute(
        f"""SELECT outcome, failure_class, script, runs.findings, cause, count(*), count(DISTINCT host_key),
                   count(DISTINCT glidein_id), count(DISTINCT entry), CAST(total(runs.wasted_seconds) AS INTEGER),
                   max(time), entry || '/' || job
            FROM glideins CROSS JOIN runs ON glidein_id = glideins.id WHERE {trouble} AND {condition} AND {on_runs}
            GROUP BY outcome, failure_class, script, runs.findings, cause_key
            ORDER BY 6 DESC, 10 DESC, 1, 2, 3, 4, 5""",
        [*values, *run_values],
    )
    return [CauseSummary(row[0], row[1], row[2], split_tags(row[3]), *row[4:]) for row in rows]
