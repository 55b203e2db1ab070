"""Picks the scheduler's and the fan-out's lines out of a stream, and takes the hosts and task numbers out of each."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from collections.abc import Set as AbstractSet

from msgspec import Struct

from factory_collector.parse.scanning import Words
from factory_collector.parse.text import Quote, Text, decode
from glidein_plugin.common.hostlist import MOST_HOSTS, expand_hosts, short_name

# These can start in the middle of another line.
_SPLICED = (
    rb"srun: |slurmstepd(?:-[\w.-]{1,255})?: |slurmd\[[\w.-]{1,255}\]: |=>> PBS: |\[\d{4}-[\dT:.-]{14,30}\] error: "
)
SCHEDULERS_LINE = re.compile(_SPLICED)
_KNOWN = re.compile(
    _SPLICED + rb"|\n(?:(?:[\w.-]{1,255}: )?pbsdsh|Launcher: ERROR|Cgroup \w+ limit|[\w.-]{1,255}: rank \d)"
)
LINE_WORDS = Words(
    b"srun: ",
    b"slurmstepd",
    b"slurmd[",
    b"PBS: ",
    b"] error: ",
    b"pbsdsh",
    b"Launcher: ",
    b": rank ",
    b"\nCgroup ",
)
_ANY_LINE = re.compile(rb"\n(?=[^\n])")
_ROUTINE = re.compile(
    r"[A-Za-z_]\w*=|\[\S+ (?:out|err)\]|Launcher: (?:Task|Job|Done|Setup|Starting)|starting job on |using /\S+ to get"
    r"|-{5}|(?:Number of hosts|Working directory|Processes per host|Total (?:processes|jobs)|Scheduling method):"
)
_SUBJECT = re.compile(
    r"(?<=srun: error: )[\w.,\[\]-]+(?=: tasks? )|(?<=Node failure on )\S+|(?<=failed on node )[\w.-]+"
    r"|(?<=Prolog hung on node )\S+"
    r"|(?<=connect to host )\S+|^[\w.-]+(?=: rank |: pbsdsh)"
)
_REPORTER = re.compile(r"(?<=slurmstepd-)[\w.-]+|(?<=slurmd\[)[\w.-]+")
_TASKS = re.compile(r"\b(task|rank)s? ?\[?\d[\dA-Fa-fx,-]*\]?")
_REPORTING_NODE = re.compile(r"(?<= (?:ON|on) )[\w.-]+(?= (?:CANCELLED|KILLED|AT|\*\*\*))")
_HOST_OR_RANGE = re.compile(r"\w(?:[\w.-]|\[[\d,-]+\])*")
_LONGEST_LINE = 4000


class SchedulerLine(Struct, frozen=True):
    """A line that came so many ``times``. ``shape`` is its text with NODE and N in place of its hosts and tasks."""

    quote: Quote
    shape: str
    hosts: tuple[str, ...]
    times: int = 1


def scheduler_lines(text: Text, *, all_lines: bool) -> Iterator[SchedulerLine]:
    """Yield the scheduler's lines. Give ``all_lines`` for a stream in which no payload writes."""
    data = text.data
    offsets = [0] if all_lines else [*LINE_WORDS.first_offsets(data).values()]
    if not offsets:
        return
    first_line = max(0, data.rfind(b"\n", 0, min(offsets) + 1))
    room = 10 * MOST_HOSTS
    for line, (start, times) in _count_lines(data, first_line, _ANY_LINE if all_lines else _KNOWN).items():
        cuts = sorted({0, *(inner.start() for inner in SCHEDULERS_LINE.finditer(line)), len(line)})
        for left, right in itertools.pairwise(cuts):
            said = decode(line[left:right])
            if said and not _ROUTINE.match(said):
                described = _describe(Quote(text.line_number(start), said), times, with_hosts=room > 0)
                room -= len(described.hosts)
                yield described


def names_any(line: str, hosts: AbstractSet[str]) -> bool:
    """Tell whether a line has one of these short names, by itself or within a range such as ``nid[001-004]``."""
    words = _HOST_OR_RANGE.findall(line[:_LONGEST_LINE].replace("slurmstepd-", " ").replace("slurmd[", " "))
    named = (host for word in words for host in (expand_hosts(word) if "[" in word else [word.rstrip(".")]))
    return not hosts.isdisjoint(map(short_name, named))


def _count_lines(data: bytes, first_line: int, beginning: re.Pattern[bytes]) -> dict[bytes, list[int]]:
    """Return each line's first offset and how often it came. In a flood, lines that differ only in digits are one."""
    counted: dict[bytes, list[int]] = {}
    variants: Counter[bytes] = Counter()
    latest_variant: dict[bytes, bytes] = {}
    end = 0
    for match in beginning.finditer(data, first_line):
        start = match.start() + match[0].startswith(b"\n")
        if start < end:
            continue
        line = data[start : start + _LONGEST_LINE].partition(b"\n")[0]
        end = start + len(line)
        if line not in counted:
            shape = line.translate(None, b"0123456789")
            if variants[shape] >= MOST_HOSTS // 4:
                line = latest_variant[shape]
            variants[shape] += 1
            latest_variant[shape] = line
        counted.setdefault(line, [start, 0])[1] += 1
    return counted


def _describe(quote: Quote, times: int, *, with_hosts: bool) -> SchedulerLine:
    # The node that reports a cancellation is not one at fault.
    named = _SUBJECT.search(quote.text) or ("CANCELLED AT" not in quote.text and _REPORTER.search(quote.text))
    shape = quote.text
    for pattern in (_SUBJECT, _REPORTER, _REPORTING_NODE):
        shape = pattern.sub("NODE", shape)
    hosts = expand_hosts(named[0]) if named and with_hosts else ()
    return SchedulerLine(quote, _TASKS.sub(r"\1 N", shape), hosts, times)
