"""Compares one node's logs with those of healthy nodes, with volatile values masked."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.discover.opening import UnreadableError
from factory_collector.logs.log_types import is_among, without_slot
from factory_collector.logs.node_logs import Warn, node_logs
from factory_collector.logs.secretless import without_private_keys
from factory_collector.logs.sources import NodeSources
from factory_collector.model.glidein import Evidence, Glidein, NodeRun
from factory_collector.model.json_keys import LOG_DIFFERENCE, Document, to_document
from factory_collector.parse.masking import likenesses, masked_numbers
from factory_collector.parse.secrets import redact
from factory_collector.parse.text import Quote, Text
from factory_collector.query.nodes_to_compare import Sibling

DEFAULT_LOGS = ("stderr", "stdout", "startd", "master", "starter", "extra")
MOST_LINES = 100000

_LINE_CHARACTERS = 2000
_MASKED_AT_ONCE, _SHOWN_AT_ONCE = 5000, 100
_WENT_ON_LINES = 3
_MOST_VARIANTS = 4
_ENCODED_LOG = re.compile(rb"(\nbegin-base64 [^\n]*+)((?:\n(?!====)[^\n]*+)*+)")
_SETTING = re.compile(r"\s*([\w.#]+) ?[= ]\s*(?:\S+|\".*\"|'.*')$")


class DistinctLines(Struct, dict=True):
    """One type of log of one node: for each distinct masked line, its first occurrence and their number.

    ``further`` has the next few different lines of each masked form that has any.
    """

    text: Text
    further: dict[str, list[bytes]] = field(default_factory=dict)
    first: dict[str, bytes] = field(default_factory=dict)
    times: dict[str, int] = field(default_factory=dict)

    def variants(self, shape: str) -> list[bytes]:
        """Return the first few different lines of a masked form."""
        return [self.first[shape], *self.further.get(shape, ())]

    def number(self, line: bytes) -> int:
        """Return the number of a line's first occurrence."""
        return self.text.line_number(self._offsets[line])

    @cached_property
    def _offsets(self) -> dict[bytes, int]:
        lines = self.text.data.split(b"\n")
        ends = [*itertools.accumulate(len(line) + 1 for line in lines)]
        return {line: end - len(line) - 1 for line, end in zip(reversed(lines), reversed(ends), strict=True)}


class _Shown:
    """Some lines, whose secrets are removed only when one is asked for. Mostly just a few of them are shown."""

    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines

    @cached_property
    def texts(self) -> list[str]:
        joined = "\n".join(map(_decoded, self._lines))
        # The first line of a private key would hide those after it, which here are not the key's.
        if "PRIVATE KEY" in joined:
            return [*map(_shown, self._lines)]
        return [text[:_LINE_CHARACTERS] for text in redact(joined).split("\n")]


class OwnLine(NamedTuple):
    """A line that no sibling printed. It ``is_cited`` if the node's verdict rests on it."""

    line: int
    times: int
    is_cited: bool
    among: _Shown
    place: int

    @property
    def text(self) -> str:
        return self.among.texts[self.place]


class LogDifference(Struct, frozen=True):
    """How one log differs.

    ``went_on`` is what all siblings printed after ``stopped_at``, and the node did not.
    """

    log: str
    only_here: tuple[OwnLine, ...]
    stopped_at: Quote | None
    went_on: tuple[str, ...]

    def abridged(self, first: int, last: int) -> list[OwnLine | int]:
        """Return the ``first`` and ``last`` of its own lines and those that are cited, with the size of each gap."""
        end = len(self.only_here) - last
        rows: list[OwnLine | int] = []
        for is_kept, its in itertools.groupby(
            enumerate(self.only_here), lambda row: row[1].is_cited or not first <= row[0] < end
        ):
            lines = [line for _, line in its]
            rows += lines if is_kept or len(lines) == 1 else [len(lines)]
        return rows


class Comparison(Struct, frozen=True):
    """How a node differs from its siblings.

    ``absent`` lists the logs that all siblings have and the node lacks.
    """

    differences: tuple[LogDifference, ...]
    absent: tuple[str, ...]


def compare_logs(
    node: NodeSources, siblings: Sequence[NodeSources], types: tuple[str, ...], warn: Warn, cited: Sequence[Evidence]
) -> Comparison:
    """Return what a node printed and its siblings did not, and where it stopped, for each of these types of log."""
    hosts = [each.node for each in (node, *siblings)]
    ours = _read(node, types, hosts, warn)
    theirs = [_read(each, types, hosts, warn, set(map(without_slot, ours))) for each in siblings]
    order = sorted(ours, key=lambda log: next((rank for rank, name in enumerate(types) if is_among(log, (name,))), 0))
    differences = []
    for log in order:
        # Slots are not each other's counterparts, so one slot's log is held against all of theirs.
        others = [lines for logs in theirs for name, lines in logs.items() if without_slot(name) == without_slot(log)]
        cited_lines = [ours[log].text.line(each.line) for each in cited if each.log == log]
        difference = _compare(log, ours[log], others, hosts, set(_shapes(cited_lines, hosts)))
        if difference.only_here or difference.went_on:
            differences.append(difference)
    common = set.intersection(*({without_slot(log) for log in logs} for logs in theirs)) if theirs else set()
    return Comparison(tuple(differences), tuple(sorted(common - set(map(without_slot, ours)))))


def comparison_document(
    glidein: Glidein, run: NodeRun, siblings: Sequence[Sibling], comparison: Comparison
) -> Document:
    """Return a comparison as ``diff --json`` prints it."""
    logs = [to_document(each, LOG_DIFFERENCE) for each in comparison.differences]
    compared = [{"job": sibling.job, "node": sibling.sources.node} for sibling in siblings]
    own = {"job": glidein.job, "entry": glidein.entry, "node": run.node, "compared_with": compared}
    return own | {"logs": logs, "absent": comparison.absent}


def _shapes(lines: Sequence[bytes], hosts: list[str]) -> Iterator[str]:
    """Yield the masked form of each line."""
    for start in range(0, len(lines), _MASKED_AT_ONCE):
        texts = [_decoded(data)[:_LINE_CHARACTERS] for data in lines[start : start + _MASKED_AT_ONCE]]
        yield from likenesses(texts, hosts)


def _decoded(data: bytes) -> str:
    return data[: 4 * _LINE_CHARACTERS].decode(errors="replace").strip()


def _read(
    node: NodeSources, types: tuple[str, ...], hosts: list[str], warn: Warn, needed: set[str] | None = None
) -> dict[str, DistinctLines]:
    """Of a log that is not ``needed``, only its presence is noted."""
    logs = {}
    room = MOST_LINES
    try:
        for log in node_logs(node, warn, types):
            is_needed = needed is None or without_slot(log.type) in needed
            text = Text.from_chunks(without_private_keys(log.chunks)) if is_needed else Text()
            logs[log.type] = lines = _distinct_lines(text, hosts, room)
            room -= len(lines.times)
            if text.is_cut or room <= 0:
                warn(f"the {log.type} of {node.node} is very long; only a part of it was compared")
            if room <= 0:
                break
    except UnreadableError as error:
        warn(str(error))
    return logs


def _distinct_lines(text: Text, hosts: list[str], room: int) -> DistinctLines:
    plain = _ENCODED_LOG.sub(_without_base64, text.data)
    lines = DistinctLines(text)
    counted = Counter(plain.split(b"\n", 10 * MOST_LINES)[: 10 * MOST_LINES])
    for (data, times), shape in zip(counted.items(), _shapes(list(counted), hosts), strict=True):
        if shape in lines.first:
            lines.times[shape] += times
            if len(variants := lines.further.setdefault(shape, [])) < _MOST_VARIANTS:
                variants.append(data)
        elif shape:
            lines.first[shape], lines.times[shape] = data, times
            if len(lines.first) >= room:
                break
    return lines


def _without_base64(block: re.Match[bytes]) -> bytes:
    """The scheduler can write into the middle of an encoded log."""
    lines = block[2].split(b"\n") if b" " in block[2] else []
    return b"\n".join([block[1], *(line for line in lines if b" " in line)])


def _compare(
    log: str, ours: DistinctLines, others: list[DistinctLines], hosts: list[str], cited: set[str]
) -> LogDifference:
    seen = set().union(*(lines.first for lines in others))
    usual = set.intersection(*(set(lines.first) for lines in others)) if others else set()
    names = {shape: _setting(shape) for shape in ours.first if shape not in seen}
    # A setting whose value differs among the healthy nodes, too, says nothing.
    beginnings = tuple(filter(None, set(names.values())))
    varying = {_setting(shape) for shape in seen - usual if shape.startswith(beginnings)} - {None}
    varying -= {_setting(shape) for shape in usual if varying and shape.startswith(beginnings)}
    new = [shape for shape, name in names.items() if name not in varying or shape in cited]
    chosen = [(ours.first[shape], ours.times[shape], shape in cited) for shape in new]
    for shape in usual.intersection(ours.first):
        if data := _line_with_an_odd_number(ours.variants(shape), [each.variants(shape) for each in others], hosts):
            chosen.append((data, 1, shape in cited))
    numbered = sorted((ours.number(each[0]), each) for each in chosen)
    own: list[OwnLine] = []
    for start in range(0, len(numbered), _SHOWN_AT_ONCE):
        some = numbered[start : start + _SHOWN_AT_ONCE]
        shown = _Shown([data for _, (data, _, _) in some])
        own += (OwnLine(line, times, is_cited, shown, at) for at, (line, (_, times, is_cited)) in enumerate(some))
    stopped_at, went_on = (
        _where_it_stopped(ours, others[0], usual) if others and without_slot(log) != "starter" else (None, ())
    )
    return LogDifference(log, tuple(own), stopped_at, went_on)


def _line_with_an_odd_number(ours: list[bytes], others: list[list[bytes]], hosts: list[str]) -> bytes | None:
    """Of lines that differ only in numbers, find one that differs where all the healthy nodes agree."""
    if ours == others[0] or max(map(len, [ours, *others])) > _MOST_VARIANTS:
        return None

    def numbers(data: bytes) -> list[str | None]:
        # One node agrees with itself on everything.
        return masked_numbers(_decoded(data)[:_LINE_CHARACTERS], hosts, only_identifiers=len(others) < 2)

    columns = [[set(column) for column in zip(*map(numbers, lines), strict=False)] for lines in others]
    for data in ours:
        for value, first, *rest in zip(numbers(data), *columns, strict=False):
            if value and value not in first and all(each == first for each in rest):
                return data
    return None


def _setting(shape: str) -> str | None:
    return match[1] if (match := _SETTING.match(shape)) else None


def _where_it_stopped(
    ours: DistinctLines, sibling: DistinctLines, usual: set[str]
) -> tuple[Quote | None, tuple[str, ...]]:
    """Find the first stretch of a healthy log that the node lacks: several lines, or all the rest."""
    shapes = [shape for shape in sibling.first if shape in usual]
    stretches = [(lacking, list(run)) for lacking, run in itertools.groupby(shapes, lambda s: s not in ours.first)]
    for index, (lacking, stretch) in enumerate(stretches):
        if lacking and (len(stretch) >= _WENT_ON_LINES or index == len(stretches) - 1):
            last = ours.first[stretches[index - 1][1][-1]] if index else None
            common = Quote(ours.number(last), _shown(last)) if last else None
            went_on = tuple(_shown(sibling.first[shape]) for shape in stretch[:_WENT_ON_LINES])
            return common, went_on
    return None, ()


def _shown(data: bytes) -> str:
    return redact(_decoded(data))[:_LINE_CHARACTERS]
