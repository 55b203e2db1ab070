"""``glidein-logs prune``, and the limits that ``watch`` shares with it."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import fields, replace

from factory_collector.cli.options import db_option, json_option, trees_argument, trees_to_use
from factory_collector.cli.output import one_line, print_json, say, warn
from factory_collector.model.json_keys import PRUNE_REPORT, to_document
from factory_collector.model.phrases import count
from factory_collector.parse.user_input import parse_size, parse_span
from factory_collector.prune import prune_trees
from factory_collector.prune.policy import ARRIVAL_SECONDS, Policy, PruneReport
from glidein_plugin.common.errors import InputError


class _Quantity(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, name: str, parse: Callable[[str], int]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return self._parse(str(value))
        except InputError as error:
            self.fail(str(error), param, ctx)


_AGE, _SIZE = _Quantity("age", parse_span), _Quantity("size", parse_size)
_OPTIONS = (
    click.option("--max-age", type=_AGE, help="Also remove the folders that are older, such as 3d."),
    click.option("--max-size", type=_SIZE, help="Also keep all folders together within this, such as 50GB."),
    click.option(
        "--archive", type=click.Path(file_okay=False, path_type=Path), help="First put each into a zip file here."
    ),
    click.option("--archive-age", type=_AGE, help="Remove archives this long after they were made."),
    click.option("--pulled-age", type=_AGE, default="7d", show_default=True, help="Remove pulled logs that are older."),
    click.option("--index-age", type=_AGE, help="Drop older glideins from the index, once their logs are gone."),
    click.option("--history-age", type=_AGE, help="Drop older runs from the hosts' history. Notes stay."),
    click.option(
        "--arrival-seconds",
        type=click.IntRange(min=0),
        default=ARRIVAL_SECONDS,
        show_default=True,
        help="Spare a folder that has changed this recently: it may still be arriving.",
    ),
)


def policy_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give the command a parameter ``policy``."""

    @functools.wraps(command)
    def with_policy(**given: Any) -> Any:
        policy = Policy(**{field.name: given.pop(field.name) for field in fields(Policy) if field.name != "dry_run"})
        if policy.archive_age is not None and not policy.archive:
            raise click.UsageError("--archive-age needs --archive, to know where the archives are")
        return command(policy=policy, **given)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_policy)


@click.command()
@trees_argument
@click.option("-n", "--dry-run", is_flag=True, help="Index, say what would be removed, and remove nothing.")
@policy_options
@db_option
@json_option
def prune(paths: tuple[Path, ...], dry_run: bool, policy: Policy, db: Path, as_json: bool) -> int:
    """Index, then remove job.N.M.nodes folders: those that the factory has abandoned, and those beyond the limits.

    A folder is abandoned once the job.N.M.out that was indexed beside it is gone. Folders with failed nodes go last.
    Only a factory's entry_* directories are pruned. Looks under each PATH, or else in the trees that are configured
    or indexed.
    """
    if not (trees := trees_to_use(paths, db)):
        raise InputError("no tree that is configured or indexed is there; name the PATH to prune")
    policy = replace(policy, dry_run=dry_run)
    report = prune_trees(trees, db, policy)
    if as_json:
        print_json(to_document(report, PRUNE_REPORT) | {"dry_run": dry_run})
    else:
        for folder in report.removed:
            say(one_line(folder))
        say(summary(report, policy))
        for folder in report.arriving:
            say(f"Kept {one_line(folder)}: it may still be arriving.")
        if report.unclaimed:
            say(f"Kept {count(len(report.unclaimed), 'folder')} that the factory was not seen to abandon.")
    for warning in warnings_of(report, policy):
        warn(warning)
    return 2 if report.problems else 0


def warnings_of(report: PruneReport, policy: Policy) -> Iterator[str]:
    yield from report.problems
    if report.unindexed:
        yield f"kept {count(len(report.unindexed), 'folder')} that the index has not read as they are now"
    if policy.max_size is not None and report.kept_bytes > policy.max_size:
        yield f"the folders that had to stay take {report.kept_bytes / 1e6:,.1f} MB, which is over --max-size"


def summary(report: PruneReport, policy: Policy) -> str:
    """Say in one line what was removed."""
    verb = "Would remove" if policy.dry_run else "Removed"
    parts = [f"{verb} {count(len(report.removed), 'folder')}, {report.bytes / 1e6:,.1f} MB"]
    parts += [f"archived in {one_line(str(policy.archive))}"] if policy.archive and report.removed else []
    parts += [f"{count(len(report.expired), 'old archive or pulled file')}"] if report.expired else []
    parts += [f"{count(report.index_rows, 'glidein')} from the index"] if report.index_rows else []
    parts += [f"{count(report.history_rows, 'glidein')} from the hosts' history"] if report.history_rows else []
    return "; ".join(parts) + "."
