"""The options by which ``ls`` and ``grep`` choose glideins and nodes."""

import functools
import time
from collections.abc import Callable
from typing import Any

import click

from factory_collector.cli.completion import complete_finding, complete_name
from factory_collector.diagnose.model import UNKNOWN, Outcome, State
from factory_collector.index.filters import Filters
from glidein_plugin.errors import InputError
from glidein_plugin.hostlist import MOST_HOSTS, expand_hosts, short_name

_OPTIONS = (
    click.option(
        "--entry", multiple=True, shell_complete=complete_name, help="Only this entry; * stands for any text."
    ),
    click.option(
        "--frontend", multiple=True, shell_complete=complete_name, help="Only this FRONTEND or FRONTEND.GROUP."
    ),
    click.option("--host", multiple=True, metavar="RANGE", help="Only these hosts, such as 'nid[001-004,007]'."),
    click.option(
        "--outcome",
        multiple=True,
        type=click.Choice([*map(str, Outcome), UNKNOWN], case_sensitive=False),
        help="Only nodes that ended so.",
    ),
    click.option("--finding", multiple=True, shell_complete=complete_finding, help="Only nodes with this finding."),
    click.option(
        "--state",
        multiple=True,
        type=click.Choice([*map(str, State)], case_sensitive=False),
        help="Only jobs whose event log ends so.",
    ),
    click.option("--since", metavar="TIME", help="An age such as 6h or 2d, or a date in UTC such as 2026-12-25."),
    click.option("--until", metavar="TIME", help="Likewise. A date includes its whole day."),
)


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give the command a parameter ``filters``."""

    @functools.wraps(command)
    def with_filters(**given: Any) -> Any:
        filters = Filters(
            entries=given.pop("entry"),
            frontends=given.pop("frontend"),
            states=given.pop("state"),
            since=typed_time("--since", given.pop("since")),
            until=typed_time("--until", given.pop("until"), end_of_day=True),
            hosts=expand_ranges(given.pop("host"), "--host"),
            outcomes=given.pop("outcome"),
            findings=tuple(ascii(name)[1:-1] for names in given.pop("finding") for name in names.split(",")),
        )
        return command(filters=filters, **given)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_filters)


def typed_time(option: str, typed: str | None, *, end_of_day: bool = False, ahead: bool = False) -> int | None:
    if typed is None:
        return None
    from factory_collector.query.times import parse_time

    try:
        return parse_time(typed, int(time.time()), end_of_day=end_of_day, ahead=ahead)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def expand_ranges(ranges: tuple[str, ...], option: str) -> frozenset[str]:
    hosts: set[str] = set()
    for typed in ranges:
        expanded = expand_hosts(",".join(typed.replace(", ", ",").split()))
        if not expanded:
            raise InputError(
                f"{option}: {typed!r} is not a range of up to {MOST_HOSTS:,} hosts, such as 'nid[001-004]'"
            )
        hosts.update(map(short_name, expanded))
    return frozenset(hosts)
