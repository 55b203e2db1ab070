"""``glidein-logs index``."""

import functools
import sys
from pathlib import Path

import click

from factory_collector.cli.options import (
    command_line,
    db_option,
    json_option,
    rules_option,
    search_index_option,
    trees_to_use,
    workers_option,
)
from factory_collector.cli.output import print_json, say, warn
from factory_collector.cli.tuning import collect_garbage_rarely
from factory_collector.config import factory_tree
from factory_collector.index.database import data_directory, has_index, open_index
from factory_collector.index.store import count_removed, indexed_trees
from factory_collector.indexing.forget import forget_trees
from factory_collector.indexing.update import update_index
from factory_collector.model.glidein import Rule
from factory_collector.model.json_keys import INDEX_REPORT, to_document
from factory_collector.model.phrases import count
from glidein_plugin.common.errors import InputError

_MOST_WARNINGS = 20


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@rules_option("Replace the index's rules by those in this YAML file, and apply them to all that it holds.")
@click.option(
    "--forget",
    multiple=True,
    metavar="PATH",
    type=click.Path(path_type=Path),
    help="Drop this tree from the index, with its hosts' history. It need not exist, and its files are not touched.",
)
@search_index_option
@workers_option
@db_option
@json_option
def index(
    paths: tuple[Path, ...],
    rules: tuple[Rule, ...] | None,
    forget: tuple[Path, ...],
    search_index: bool,
    workers: int | None,
    db: Path,
    as_json: bool,
) -> None:
    """Index what is new in a factory's client log tree, such as /var/log/gwms-factory/client.

    Without a PATH, it takes the trees that are configured, or else those that have been indexed before, or else the
    one that the factory's XML names.
    """
    if forget:
        if paths or rules is not None:
            raise click.UsageError("--forget goes alone; give it once for each tree")
        _forget(list(forget), db, as_json)
        return
    paths = paths or tuple(trees_to_use((), db) if has_index(db) else _first_trees(db))
    collect_garbage_rarely()
    with open_index(db, create=True) as connection:
        earlier = [tree for tree in indexed_trees(connection) if tree.exists()] if rules is not None else []
        report = update_index(
            connection,
            [*paths, *earlier],
            _show_progress,
            rules=rules,
            workers=workers,
            on_wait=_say_waiting,
        )
        if rules is not None and (gone := count_removed(connection)):
            warn(f"the rules cannot be applied to {count(gone, 'glidein')} whose logs the factory has removed")
    if search_index:
        _update_search_index(db, workers)
    for problem in report.problems[:_MOST_WARNINGS]:
        warn(problem)
    if len(report.problems) > _MOST_WARNINGS:
        warn(f"and {len(report.problems) - _MOST_WARNINGS} more; --json lists all")
    if as_json:
        print_json(to_document(report, INDEX_REPORT))
        return
    line = f"Indexed {count(report.indexed, 'glidein')} ({count(report.nodes, 'node')}), {report.unchanged:,} unchanged"
    line += f" ({report.copies:,} indexed from another place)" if report.copies else ""
    line += f", {report.removed:,} removed by the factory" if report.removed else ""
    line += f", {len(report.problems):,} unreadable" if report.problems else ""
    say(f"{line}.")
    if report.indexed:
        say(f"Next: {command_line('ls')}")
    elif not report.unchanged and not report.removed:
        warn("found no job.N.M.out, .err or .nodes there; a factory keeps them in /var/log/gwms-factory/client")


def _first_trees(db: Path) -> list[Path]:
    """Return the trees with which a new index starts."""
    wanted = trees_to_use((), db, absent_too=True) or [factory_tree()]
    if not (trees := [tree for tree in wanted if tree.exists()]):
        raise click.UsageError(f"there is no {wanted[0]}; name the PATH to index")
    if db.is_relative_to(data_directory()):
        warn("this index is your account's alone; after 'glidein-logs setup' as root, all operators share one")
    return trees


def _forget(paths: list[Path], db: Path, as_json: bool) -> None:
    with open_index(db) as connection:
        forgotten = forget_trees(connection, paths, _say_waiting)
    _update_search_index(db, only_shrink=True)
    trees = [tree.resolve() for tree in trees_to_use((), db)]
    for path in (path.resolve() for path in paths if path.exists()):
        if tree := next((tree for tree in trees if path.is_relative_to(tree) or tree.is_relative_to(path)), None):
            warn(f"{tree} is still configured or indexed, so the next 'index' reads again what is there")
    if as_json:
        print_json({"forgotten": forgotten})
    else:
        say(f"Forgot {count(forgotten, 'glidein')}.")


def _update_search_index(db: Path, workers: int | None = None, *, only_shrink: bool = False) -> None:
    from factory_collector.search.index.update import update_search_index  # Slow to import.

    on_progress = functools.partial(_show_progress, work="Search index")
    try:
        update_search_index(db, workers, on_progress, only_shrink=only_shrink)
    except InputError as error:
        warn(str(error))


def _say_waiting() -> None:
    warn("waiting for another 'index' to finish")


def _show_progress(done: int, total: int, work: str = "Indexing") -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{work}: {done:,}/{total:,} glideins, {done / total:.0%}", err=True, nl=done == total)
