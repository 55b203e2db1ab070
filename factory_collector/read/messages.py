"""What the scheduler said of a job: sorted by the attempt that it is about, and folded for reading."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from factory_collector.discover.file_names import as_text
from factory_collector.logs.sources import JobSources
from factory_collector.model.glidein import FoldedMessage
from factory_collector.parse.masking import mask
from factory_collector.parse.scanning import contains
from factory_collector.parse.scheduler import Message, parse_messages
from factory_collector.parse.scheduler_lines import SchedulerLine, scheduler_lines
from factory_collector.parse.scheduler_table import Event
from factory_collector.parse.text import Quote
from factory_collector.read.evidence import clean
from glidein_plugin.common import names
from glidein_plugin.common.hostlist import MOST_HOSTS, fold_hosts, short_name

_RAREST, _COMMONEST = 40, 10
_STOPS = (Event.TIME_LIMIT, Event.CANCELLED)
# A glidein that starts the launcher writes into the job's streams itself.
_MARKS_OF_A_GLIDEIN = (b"\n------- Initial environment", b"ulti-glidein", b"\nStarting glidein_startup.sh")

FileMessages = tuple[str, Sequence[Message]]


class RawMessage(NamedTuple):
    """The first line of one kind, and the hosts that any of that kind name."""

    file: str
    quote: Quote
    hosts: frozenset[str]
    times: int


def messages_by_launch(job: JobSources, launches: Sequence[str]) -> dict[str, list[FileMessages]]:
    """Give each launch, listed in their order, the messages about it."""
    found: dict[str, list[FileMessages]] = {launch: [] for launch in launches}
    if _has_no_messages(job):
        return found
    # The launches' own files first: they have the first word on a step.
    for path, stream in sorted(job.streams.items(), key=lambda item: item[0] in (job.stdout, job.stderr)):
        name, messages = as_text(path.name), parse_messages(stream.outside)
        if path in (job.stdout, job.stderr):
            # The job's streams usually start afresh with each attempt. If not, the latest messages are the last's.
            for launch, its in zip(
                reversed(launches), reversed(_split_at_stops(messages, len(launches))), strict=False
            ):
                found[launch].append((name, its))
        elif (launch := name.removeprefix(names.MESSAGES_PREFIX)) in found:
            found[launch].append((name, messages))
    return found


def _has_no_messages(job: JobSources) -> bool:
    """Tell whether that is sure. Beside per-node logs it never is, since any line there counts as a message."""
    return not job.nodes and all(stream.without_messages for stream in job.streams.values())


def _split_at_stops(messages: Sequence[Message], most: int) -> list[list[Message]]:
    """Split a stream's messages into those of each attempt, which ends with a stop and what directly follows it."""
    parts: list[list[Message]] = [[]]
    stop: Message | None = None
    for message in messages:
        is_stop = message.event in _STOPS and message.time
        is_another = stop and is_stop and _minute_of(message) != _minute_of(stop)
        if is_another and len(parts) < most:
            parts.append([])
        stop = message if is_stop else stop
        parts[-1].append(message)
    # A job that is requeued always runs again.
    return [*parts, []] if stop and stop.what.endswith("requeue") and len(parts) < most else parts


def _minute_of(stop: Message) -> tuple[str, str]:
    """Each step and each node reports a stop, within a moment."""
    return stop.batch_job, stop.time[:16]


def fold_messages(job: JobSources) -> tuple[tuple[FoldedMessage, ...], list[RawMessage]]:
    """Fold equal messages, and give each kind's first line too. The rarest come first, as they are those that tell."""
    if _has_no_messages(job):
        return (), []
    first: dict[str, tuple[Path, SchedulerLine]] = {}
    counts: Counter[str] = Counter()
    hosts: dict[str, set[str]] = defaultdict(set)
    for path, line in _lines(job):
        key = mask(line.shape[:500])
        first.setdefault(key, (path, line))
        counts[key] += line.times
        if len(hosts[key]) < MOST_HOSTS:
            hosts[key].update(line.hosts)
    order = sorted(first, key=lambda key: (max(counts[key], len(hosts[key])), "error" not in key.lower()))
    if (left_out := len(order) - _RAREST - _COMMONEST) > 0:
        job.notes.append(f"{left_out:,} more kinds of message are not listed; glidein-logs grep --log messages has all")
        del order[_RAREST:-_COMMONEST]
    folded, raw = [], []
    for key in order:
        path, line = first[key]
        file = as_text(path.name)
        folded.append(
            FoldedMessage(counts[key], clean(line.shape), clean(fold_hosts(hosts[key])), file, line.quote.line)
        )
        raw.append(RawMessage(file, line.quote, frozenset(map(short_name, hosts[key])), counts[key]))
    return tuple(folded), raw


def _lines(job: JobSources) -> Iterator[tuple[Path, SchedulerLine]]:
    for path, stream in job.streams.items():
        # Where no payload writes, every line is the scheduler's or the fan-out's.
        all_lines = bool(job.nodes) and path != job.stdout
        all_lines = all_lines and not any(contains(stream.outside.data, mark) for mark in _MARKS_OF_A_GLIDEIN)
        all_lines = all_lines and not any(node.stderr and node.stderr.label for node in job.nodes.values())
        yield from ((path, line) for line in scheduler_lines(stream.outside, all_lines=all_lines))
