"""``glidein-logs ls``."""

from pathlib import Path

import click

from factory_collector.cli.options import db_option, json_option
from factory_collector.cli.output import print_json, say, shorten, table_lines, utc, warn
from factory_collector.diagnose.model import TROUBLE, Glidein, Outcome
from factory_collector.index.database import open_index
from factory_collector.index.lookup import Filters, Listed, list_glideins, with_nodes
from factory_collector.query.documents import listed_document
from factory_collector.query.groups import group_nodes

_TABLE_ROWS = 50


@click.command()
@click.option("--entry", "entries", multiple=True, help="Only this entry.")
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice([outcome.value for outcome in Outcome]),
    help="Only glideins with such a node.",
)
@click.option("--limit", type=click.IntRange(min=0), help=f"The newest N; 0 for all. A table shows {_TABLE_ROWS}.")
@db_option
@json_option
def ls(entries: tuple[str, ...], outcomes: tuple[str, ...], limit: int | None, db: Path, as_json: bool) -> int:
    """List glideins, newest first, with how many of their nodes failed."""
    limit = _TABLE_ROWS if limit is None and not as_json else limit
    with open_index(db) as connection:
        found = list(list_glideins(connection, Filters(entries, outcomes), limit and limit + 1))
        shown = found[: limit or None]
        if as_json:
            print_json([listed_document(listed) for listed in shown])
        elif shown:
            rows = [_row(item, with_nodes(connection, item) if _in_trouble(item) else item.glidein) for item in shown]
            for line in table_lines([("JOB", "ENTRY", "ENDED (UTC)", "NODES", "OUTCOMES", "CAUSE"), *rows], right=[3]):
                say(line)
    if len(found) > len(shown):
        warn(f"these are the newest {limit}; --limit 0 lists all")
    if not shown:
        warn("no glidein matches")
    return 0 if shown else 1


def _in_trouble(listed: Listed) -> bool:
    return any(outcome in listed.outcomes for outcome in TROUBLE)


def _row(listed: Listed, glidein: Glidein) -> tuple[str, ...]:
    outcomes = ", ".join(f"{number} {outcome}" for outcome, number in sorted(listed.outcomes.items()))
    remarks = []
    if groups := group_nodes(glidein):
        run = groups[0].example
        what = " ".join(filter(None, (run.failure_class, run.script))) or run.cause or ""
        remarks.append(f"{shorten(groups[0].hosts, 30)}: {shorten(what, 60)}")
    elif not listed.node_count:
        remarks += [shorten(note, 80) for note in glidein.notes[-1:]]
    if listed.unreadable:
        remarks.append(f"{listed.unreadable} unreadable")
    if listed.logs_removed:
        remarks.append("logs removed")
    return glidein.job, glidein.entry, utc(listed.time), str(listed.node_count), outcomes, "; ".join(remarks)
