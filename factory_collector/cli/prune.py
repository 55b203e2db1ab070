"""``glidein-logs prune``."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import click

from factory_collector.cli.options import db_option, json_option
from factory_collector.cli.output import one_line, print_json, say, warn
from factory_collector.index.database import open_index
from factory_collector.index.store import indexed_trees
from factory_collector.prune import ARRIVAL_SECONDS, prune_trees
from factory_collector.query.wording import count
from glidein_plugin.errors import InputError


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-n", "--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
@click.option(
    "--arrival-seconds",
    type=click.IntRange(min=0),
    default=ARRIVAL_SECONDS,
    show_default=True,
    help="Spare a folder this new if its job.N.M.out was never seen: it may still be arriving.",
)
@db_option
@json_option
def prune(paths: tuple[Path, ...], dry_run: bool, arrival_seconds: int, db: Path, as_json: bool) -> int:
    """Remove each job.N.M.nodes folder whose job.N.M.out the factory has removed.

    Looks under each PATH, or else in the trees that have been indexed.
    """
    with open_index(db) if db.exists() or not paths else nullcontext() as connection:
        trees = list(paths) or [tree for tree in (indexed_trees(connection) if connection else []) if tree.exists()]
        if not trees:
            raise InputError("no tree has been indexed; name the PATH to prune")
        report = prune_trees(trees, connection, dry_run=dry_run, arrival_seconds=arrival_seconds)
    for problem in report.problems:
        warn(problem)
    if as_json:
        print_json(asdict(report) | {"dry_run": dry_run})
    else:
        verb = "Would remove" if dry_run else "Removed"
        for folder in report.removed:
            say(one_line(folder))
        say(f"{verb} {count(len(report.removed), 'folder')}, {report.bytes / 1e6:,.1f} MB.")
        for folder in report.arriving:
            say(f"Kept {one_line(folder)}: it is under {arrival_seconds} s old and may still be arriving.")
    return 2 if report.problems else 0
