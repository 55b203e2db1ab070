"""``glidein-logs watch``."""

import functools
import logging
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import click
from click.core import ParameterSource

from factory_collector.cli.commands.prune import policy_options, summary, warnings_of
from factory_collector.cli.commands.pull import max_mb_option, timeout_option
from factory_collector.cli.options import db_option, search_index_option, trees_argument, trees_to_use, workers_option
from factory_collector.cli.service_log import start_logging
from factory_collector.config import factory_tree
from factory_collector.index.database import has_index, open_index
from factory_collector.prune import prune_trees
from factory_collector.prune.policy import Policy
from factory_collector.watch.lookout import Lookout
from factory_collector.watch.loop import SCAN_SECONDS, Watcher
from factory_collector.watch.search_index import keep_search_index
from glidein_plugin.common.errors import InputError

_log = logging.getLogger(__name__)
# After a day without a look, a glidein no longer counts as running.
_LEAST_MINUTES, _MOST_MINUTES = 0.01, 720


def _check_minutes(_context: click.Context, _parameter: click.Parameter, minutes: float) -> float:
    if minutes != 0 and not _LEAST_MINUTES <= minutes <= _MOST_MINUTES:
        raise click.BadParameter(f"must be from {_LEAST_MINUTES} to {_MOST_MINUTES}, or 0 for never")
    return minutes


@click.command()
@trees_argument
@click.option(
    "--scan-seconds",
    type=click.IntRange(1, 86400),
    default=SCAN_SECONDS,
    show_default=True,
    help="How often to look at every file, and to prune.",
)
@click.option(
    "--pull-minutes",
    type=float,
    default=0,
    callback=_check_minutes,
    help="Run 'pull --running' this often, which logs in to the sites. By default, or with 0, never.",
)
@max_mb_option
@timeout_option
@click.option("--prune/--no-prune", "prunes", help="Also run 'prune', with the limits below.")
@policy_options
@search_index_option
@workers_option
@db_option
def watch(
    paths: tuple[Path, ...],
    scan_seconds: int,
    pull_minutes: float,
    max_mb: int,
    timeout: int,
    prunes: bool,
    policy: Policy,
    search_index: bool,
    workers: int | None,
    db: Path,
) -> None:
    """Index each glidein within seconds of its return, until stopped.

    Without a PATH, it takes the trees that are configured or indexed, or else the one that the factory's XML names.
    """
    source = click.get_current_context().get_parameter_source
    if not prunes and (
        given := [key for key in policy.__struct_fields__ if source(key) == ParameterSource.COMMANDLINE]
    ):
        raise click.UsageError(f"--{given[0].replace('_', '-')} needs --prune")
    trees = trees_to_use(paths, db, absent_too=True) or [factory_tree()]
    # What waiting cannot mend should stop the service at once.
    if has_index(db) and db.stat().st_size:
        with open_index(db):
            pass

    def prune() -> None:
        try:
            report = prune_trees([tree for tree in trees if tree.is_dir()], db, policy)
        except (InputError, OSError) as error:
            _log.warning("cannot prune: %s", error)
            return
        for warning in warnings_of(report, policy):
            _log.warning(warning)
        if report.removed or report.expired or report.index_rows or report.history_rows:
            _log.info(summary(report, policy))

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    start_logging()
    _log.info("Watching %s.", ", ".join(map(str, trees)))
    chores: list[Callable[[], None]] = [prune] if prunes else []
    if search_index:
        chores.append(functools.partial(keep_search_index, db, workers))
    if pull_minutes:
        _log.info("Looking at the running glideins every %g min.", pull_minutes)
        chores.append(Lookout(db, 60 * pull_minutes, timeout, max_mb * 1_000_000).run)
    watcher = Watcher(db, trees, chores, scan_seconds, workers)
    try:
        watcher.run()
    finally:
        watcher.stop_chores()
