"""``glidein-logs index``."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import click

from factory_collector.cli.options import command_line, db_option, json_option
from factory_collector.cli.output import count, print_json, say, warn
from factory_collector.index.database import open_index
from factory_collector.index.update import OnProgress, update_index

_MOST_WARNINGS = 20


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(exists=True, path_type=Path))
@db_option
@json_option
def index(paths: tuple[Path, ...], db: Path, as_json: bool) -> None:
    """Index what is new in a factory's client log tree, such as /var/log/gwms-factory/client."""
    with open_index(db, create=True) as connection, _progress_bar() as on_progress:
        report = update_index(connection, paths, on_progress)
    for problem in report.problems[:_MOST_WARNINGS]:
        warn(problem)
    if len(report.problems) > _MOST_WARNINGS:
        warn(f"and {len(report.problems) - _MOST_WARNINGS} more; --json lists all")
    if as_json:
        print_json(asdict(report))
        return
    line = f"Indexed {count(report.indexed, 'glidein')} ({count(report.nodes, 'node')}), {report.unchanged:,} unchanged"
    line += f", {report.removed:,} removed by the factory" if report.removed else ""
    line += f", {len(report.problems):,} unreadable" if report.problems else ""
    say(f"{line}.")
    if report.indexed:
        say(f"Next: {command_line('ls')}")
    elif not report.unchanged and not report.removed:
        warn("found no job.N.M.out, .err or .nodes there; a factory keeps them in /var/log/gwms-factory/client")


@contextmanager
def _progress_bar() -> Iterator[OnProgress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        task = progress.add_task("Indexing", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
