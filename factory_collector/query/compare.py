"""Compares one node's logs with those of healthy nodes, with volatile values masked."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from factory_collector.diagnose.node_logs import Warn, node_logs, without_slot
from factory_collector.diagnose.sources import NodeSources
from factory_collector.discover.reading import UnreadableError
from factory_collector.parse.masking import mask
from factory_collector.parse.secrets import redact
from factory_collector.parse.text import Quote, Text

DEFAULT_LOGS = ("stderr", "stdout", "startd", "master", "starter")
MOST_LINES = 100000

_LINE_CHARACTERS = 2000
_WENT_ON_LINES = 3
_SETTING = re.compile(r"\s*([\w.#]+) ?[= ]\s*(?:\S+|\".*\"|'.*')$")


@dataclass
class Lines:
    """One type of log of one node: for each distinct masked line, its first occurrence and their number."""

    first: dict[str, Quote] = field(default_factory=dict)
    times: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class OwnLine:
    """A line that no sibling printed."""

    line: int
    text: str
    times: int


@dataclass(frozen=True)
class LogDifference:
    """``went_on`` is what all siblings printed after ``stopped_at``, and the node did not."""

    log: str
    only_here: tuple[OwnLine, ...]
    stopped_at: Quote | None
    went_on: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """``absent`` lists the logs that all siblings have and the node lacks."""

    differences: tuple[LogDifference, ...]
    absent: tuple[str, ...]


def compare_logs(node: NodeSources, siblings: Sequence[NodeSources], types: tuple[str, ...], warn: Warn) -> Comparison:
    hosts = [each.node for each in (node, *siblings)]
    ours, *theirs = (_read(each, types, hosts, warn) for each in (node, *siblings))
    order = sorted(ours, key=lambda log: next((rank for rank, name in enumerate(types) if log.startswith(name)), 0))
    differences = []
    for log in order:
        # Slots are not each other's counterparts, so one slot's log is held against all of theirs.
        others = [lines for logs in theirs for name, lines in logs.items() if without_slot(name) == without_slot(log)]
        difference = _compare(log, ours[log], others)
        if difference.only_here or difference.went_on:
            differences.append(difference)
    common = set.intersection(*({without_slot(log) for log in logs} for logs in theirs)) if theirs else set()
    return Comparison(tuple(differences), tuple(sorted(common - set(map(without_slot, ours)))))


def _read(node: NodeSources, types: tuple[str, ...], hosts: list[str], warn: Warn) -> dict[str, Lines]:
    logs = {}
    room = MOST_LINES
    try:
        for log in node_logs(node, warn, types):
            text = Text.from_chunks(log.chunks)
            logs[log.type] = lines = _distinct_lines(text, hosts, room)
            room -= len(lines.first)
            if text.is_cut or room <= 0:
                warn(f"the {log.type} of {node.node} is very long; only a part of it was compared")
            if room <= 0:
                break
    except UnreadableError as error:
        warn(str(error))
    return logs


def _distinct_lines(text: Text, hosts: list[str], room: int) -> Lines:
    lines = Lines()
    shapes: dict[bytes, str] = {}
    offset, encoded = 0, False
    for data in text.data[1:].split(b"\n", 10 * MOST_LINES)[: 10 * MOST_LINES]:
        start, offset = offset, offset + len(data) + 1
        if data.startswith((b"begin-base64 ", b"====")):
            encoded = data.startswith(b"b")
        elif not data.strip() or (encoded and b" " not in data):
            continue
        said = data[: 4 * _LINE_CHARACTERS].decode(errors="replace").strip()
        if data not in shapes and len(lines.first) < room:
            shapes[data] = mask(said[:_LINE_CHARACTERS], hosts)
        if shape := shapes.get(data):
            if shape not in lines.first:
                lines.first[shape] = Quote(text.line_number(start), said)
            lines.times[shape] = lines.times.get(shape, 0) + 1
    return lines


def _compare(log: str, ours: Lines, others: list[Lines]) -> LogDifference:
    seen = set().union(*(lines.first for lines in others))
    usual = set.intersection(*(set(lines.first) for lines in others)) if others else set()
    # A setting whose value differs among the healthy nodes, too, says nothing.
    restless = {match[1] for shape in seen - usual if (match := _SETTING.match(shape))}
    restless -= {match[1] for shape in usual if (match := _SETTING.match(shape))}

    def is_restless(shape: str) -> bool:
        return bool((match := _SETTING.match(shape)) and match[1] in restless)

    own = [
        OwnLine(quote.line, _shown(quote.text), ours.times[shape])
        for shape, quote in ours.first.items()
        if shape not in seen and not is_restless(shape)
    ]
    stopped_at, went_on = _parting(ours, others[0], usual) if others and without_slot(log) != "starter" else (None, ())
    return LogDifference(log, tuple(own), stopped_at, went_on)


def _parting(ours: Lines, sibling: Lines, usual: set[str]) -> tuple[Quote | None, tuple[str, ...]]:
    """Find the first stretch of a healthy log that the node lacks: several lines, or all the rest."""
    shapes = [shape for shape in sibling.first if shape in usual]
    stretches = [(lacking, list(run)) for lacking, run in itertools.groupby(shapes, lambda s: s not in ours.first)]
    for index, (lacking, stretch) in enumerate(stretches):
        if lacking and (len(stretch) >= _WENT_ON_LINES or index == len(stretches) - 1):
            common = ours.first[stretches[index - 1][1][-1]] if index else None
            went_on = tuple(_shown(sibling.first[shape].text) for shape in stretch[:_WENT_ON_LINES])
            return common and Quote(common.line, _shown(common.text)), went_on
    return None, ()


def _shown(text: str) -> str:
    return redact(text)[:_LINE_CHARACTERS]
