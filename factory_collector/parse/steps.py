"""Finds the stretch of a glidein's stdout and stderr that belongs to the step in which it stopped."""

import re
from typing import NamedTuple

from factory_collector.parse.scanning import any_of, end_of_line, find, rfind
from factory_collector.parse.stderr import last_progress
from factory_collector.parse.text import Text

# Each dump of settings, from its first line to its last. A failure can break one off.
_DUMPS = re.compile(
    rb"\n(?:------- Initial environment -+(?:\n(?!------- =|WARN )[^\n]*+)*+"
    rb"|-{3,8} (?:\S+ in condor_startup\.sh|condor_mapfile) -+(?:\n(?!--)[^\n]*+)*+"
    rb"|--- condor_config ---(?:\n(?!--- =)[^\n]*+)*+(?:\n--- =+ ---(?:\n(?!--- =)[^\n]*+){1,2000}+(?=\n--- =))?"
    rb"|=== Stats of main ===(?:\n(?!=== )[^\n]*+)*+"
    rb"|=== XML description of[^\n]*+(?:\n(?!=== )[^\n]*+)*+)"
)
_DUMP_BEGINNINGS = (b"\n---", b"\n=== Stats of", b"\n=== XML desc")
_BLOCK_BEGINS, _BLOCK_ENDS = b"\nbegin-base64 ", b"\n===="
# What follows is the glidein's report of the failure, and its cleaning up.
_STDERR_STEP_ENDS = re.compile(
    rb"\n(?:=== Validation error in |[^\n]{0,60} (?:Sleeping \d{3,}\n|Notifying (?:Factory|VO) ))"
)
_STDOUT_STEP_ENDS = re.compile(rb"\n(?:=== (?:Glidein ending|Last script ended) |Unmounting CVMFS as part)")
_STDERR_DETAIL = re.compile(
    rb"\n(?:=== Validation error in [^\n]*\n[^\n]*Error running [^\n]*|=== Exit messages left by periodic scripts ===)"
    rb"((?:\n(?!===|[^\n]{0,60}\d\d:\d\d:\d\d[^\n]{0,30} (?:Sleeping|Notifying|Failed to send))[^\n]*){1,12})"
)
_WORDS_OF_A_REPORT = (b"Validation error in ", b"Exit messages left", b"Sleeping ", b"Notifying ")
_XML_DETAIL = re.compile(rb"<detail>((?:(?!</detail>)[^\0]){1,8000})")


class Span(NamedTuple):
    """Whole lines of a text, from the newline before the first to that after the last."""

    start: int
    end: int


class Steps(NamedTuple):
    """A stream without its dumps and encoded logs.

    ``last`` is what the last step printed, and ``detail`` what the glidein itself reported of it.
    """

    earlier: list[Span]
    last: list[Span]
    detail: list[Span]


def steps_of_stderr(text: Text) -> Steps:
    """The glidein marks each file that it has fetched, and each script that has passed."""
    data = text.data
    start = end_of_line(data, progress + 1) if (progress := last_progress(data)) else 0
    # Trying the patterns on every line is slow, and most streams have none of their words.
    is_reported = any_of(data, _WORDS_OF_A_REPORT, start)
    end = stop.start() if is_reported and (stop := _STDERR_STEP_ENDS.search(data, start)) else len(data)
    details = [Span(*match.span(1)) for match in _STDERR_DETAIL.finditer(data, start)][:3] if is_reported else []
    if not start and (environment := find(data, b"\n------- Initial environment")) > 0:
        start = environment
    return Steps(plain_spans(data, 0, start), plain_spans(data, start, end), details)


def steps_of_stdout(text: Text, stopped_in_a_script: bool) -> Steps:
    """Only scripts are announced there. A failed download has no stretch of its own."""
    data = text.data
    start = max(rfind(data, b"\n=== Last script starting "), rfind(data, b"\nExecuting (flags:"), 0)
    end = stop.start() if (stop := _STDOUT_STEP_ENDS.search(data, start)) else len(data)
    start = (end_of_line(data, start + 1) if stopped_in_a_script else end) if start else 0
    detail = _XML_DETAIL.search(data, max(end, rfind(data, b"</subtestlist>")))
    return Steps(plain_spans(data, 0, start), plain_spans(data, start, end), [Span(*detail.span(1))] if detail else [])


def plain_spans(data: bytes, start: int, end: int) -> list[Span]:
    """Return the stretches between two offsets that are neither a dump nor an encoded log."""
    left_out = []
    position = start
    while (begin := find(data, _BLOCK_BEGINS, position, end)) >= 0:
        position = stop if (stop := find(data, _BLOCK_ENDS, begin, end)) >= 0 else end
        left_out.append((begin, position))
    for beginning in _DUMP_BEGINNINGS:
        position = start
        while (begin := find(data, beginning, position, end)) >= 0:
            position = dump.end() if (dump := _DUMPS.match(data, begin, end)) else begin + 1
            left_out += [dump.span()] if dump else []
    spans = []
    for begin, stop in [*sorted(left_out), (end, end)]:
        spans += [Span(start, begin)] if begin > start else []
        start = max(start, stop)
    return spans
