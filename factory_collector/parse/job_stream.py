"""What the launcher adds to a job's own streams: one node's copy, a summary, and tagged lines as a last resort."""

import itertools
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from factory_collector.parse.lines import split_lines
from factory_collector.parse.records import Record
from factory_collector.parse.scanning import Words, contains, find, rfind
from factory_collector.parse.scheduler import MESSAGE_WORDS
from factory_collector.parse.scheduler_lines import LINE_WORDS
from factory_collector.parse.text import Quote, Text, decode
from glidein_plugin.common import names
from glidein_plugin.common.hostlist import MOST_HOSTS, expand_hosts

_TAG = f"{names.LAUNCHER_TAG} ".encode()
_COPY_BEGINS = _TAG + f"{names.COPY_BEGINS} ".encode()
_COPY_ENDS = _TAG + f"{names.COPY_ENDS}\n".encode()
_OWN_LINE = re.compile(b"\n" + re.escape(_TAG) + rb"([^\n]*)")
_TAGGED = re.compile(rb"\[[\w.-]{1,255} (?:out|err)\]\+? ")
_OPENING = re.compile(r"\d+ node\(s\) expected: (\S+)")
_RECORD = re.compile(r"record ([\w.-]{1,255}) ([a-z][\w.]*)=(.*)")
_SUMMARY_ROW = re.compile(
    r"\d+  (?P<stopped>stopped, )?(?:exit code (?P<exit_code>\d+)|signal (?P<signal>\d+)|no end recorded) +(\S+)"
)
# The labels of srun, of MPICH's and Open MPI's mpiexec, and of Cray PALS.
_LABELLED_HEADER = re.compile(
    rb"\n(?P<label> {0,5}\d{1,6}: |\[\d{1,6}\] |\[[\w,@.-]{1,80}\]<stdout>: ?|[\w.-]{1,255} \d{1,6}: )"
    rb"Running on (?P<host>[\w.-]{1,255})(?=\n)"
)
_ROUTINE = ("summary of", "said", "started")
_WORDS_OF_OTHERS = Words(*{b"\n" + _TAG, *MESSAGE_WORDS.words, *LINE_WORDS.words})
_MOST_LINES = 20 * MOST_HOSTS


class JobStream(Struct, frozen=True):
    """A stream of the job. ``outside`` is its text without the copy and the launcher's own lines.

    Most streams are ``without_messages``: no word in them suggests a line of the launcher's or the scheduler's.
    """

    outside: Text = field(default_factory=Text)
    from_launcher: bool = False
    expected: tuple[str, ...] = ()
    copied_node: str | None = None
    records: dict[str, Record] = field(default_factory=dict)
    summary: dict[str, Record] = field(default_factory=dict)
    remarks: tuple[Quote, ...] = ()
    without_messages: bool = False


def parse_job_stream(text: Text) -> JobStream:
    """Pick the launcher's own lines out of a job's stdout or stderr, or of its messages."""
    if not _WORDS_OF_OTHERS.any_in(text.data):
        return JobStream(text, without_messages=True)
    if not contains(text.data, b"\n" + _TAG):
        return JobStream(text)
    outside, copied_node = _blank_copy(text)
    expected: tuple[str, ...] = ()
    fields: dict[str, list[tuple[str, str, int]]] = {}
    summary: dict[str, Record] = {}
    remarks: dict[str, Quote] = {}
    for match in itertools.islice(_OWN_LINE.finditer(outside.data), _MOST_LINES):
        line, said = outside.line_number(match.start()), decode(match[1])
        if found := _RECORD.fullmatch(said):
            fields.setdefault(found[1], []).append((found[2], found[3], line))
        elif found := _OPENING.fullmatch(said):
            expected = expand_hosts(found[1])
        elif (found := _SUMMARY_ROW.fullmatch(said)) and len(summary) < MOST_HOSTS:
            row = Record.of((key, value, line) for key, value in found.groupdict().items() if value)
            summary.update(dict.fromkeys(expand_hosts(found[4]), row))
        elif not said.startswith(_ROUTINE) and not said[:1].isdigit() and len(remarks) < 20:
            remarks.setdefault(said, Quote(line, said))
    records = {node: Record.of(its_fields) for node, its_fields in fields.items()}
    # The summary repeats the scheduler's messages, which must not be read a second time.
    outside = replace(outside, data=_OWN_LINE.sub(lambda own: b"\n".ljust(len(own[0])), outside.data))
    return JobStream(outside, True, expected, copied_node, records, summary, tuple(remarks.values()))


def _blank_copy(text: Text) -> tuple[Text, str | None]:
    data = text.data
    start = find(data, b"\n" + _COPY_BEGINS)
    if start < 0:
        return text, None
    node = decode(data[start + 1 + len(_COPY_BEGINS) :][:300].partition(b"\n")[0])
    last = rfind(data, b"\n" + _COPY_ENDS, start)
    end = last + len(_COPY_ENDS) if last >= 0 else len(data)
    return text.without(start, end), node


def copied_bytes(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the node's stream that a job's stream holds a copy of."""
    lines = itertools.dropwhile(lambda line: not line.startswith(_COPY_BEGINS), split_lines(chunks))
    return itertools.takewhile(lambda line: line != _COPY_ENDS, itertools.islice(lines, 1, None))


def tagged_bytes(chunks: Iterable[bytes], node: str, stream: str) -> Iterator[bytes]:
    """Yield one node's ``out`` or ``err`` from the lines that carry its tag."""
    whole, piece = f"[{node} {stream}] ".encode(), f"[{node} {stream}]+ ".encode()
    for line in split_lines(chunks):
        if line.startswith(whole):
            yield line[len(whole) :]
        elif line.startswith(piece):
            yield line[len(piece) :].removesuffix(b"\n")


def labelled_bytes(chunks: Iterable[bytes], label: bytes) -> Iterator[bytes]:
    """Yield the lines to which a fan-out has given one task's label, without it."""
    return (line[len(label) :] for line in split_lines(chunks) if line.startswith(label))


def find_labelled_hosts(text: Text) -> dict[bytes, str]:
    """Return the host of each glidein in a stream whose lines are labelled, as by ``srun --label``."""
    if contains(text.data, b"\nStarting glidein_startup.sh at ") or not contains(text.data, b"Running on "):
        return {}
    hosts: dict[bytes, str] = {}
    for match in itertools.islice(_LABELLED_HEADER.finditer(text.data), MOST_HOSTS):
        hosts.setdefault(match["label"], decode(match["host"]))
    return hosts


def own_bytes(chunks: Iterable[bytes], filler: bytes = b"\n") -> Iterator[bytes]:
    """Yield a job's stream with ``filler`` in place of each line of the nodes' output."""
    in_copy = False
    for line in split_lines(chunks):
        in_copy = in_copy and line != _COPY_ENDS
        is_a_nodes = in_copy or (line.startswith(b"[") and _TAGGED.match(line))
        yield filler * line.endswith(b"\n") if is_a_nodes else line
        in_copy = in_copy or line.startswith(_COPY_BEGINS)
