"""One node: its logs in pieces, their download, and its comparison with healthy nodes."""

import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from flask import Response, request
from msgspec import Struct, field

from factory_collector.discover.opening import UnreadableError
from factory_collector.hosts.listing import find_host
from factory_collector.logs.pieces import END, PIECE_LINES, Piece, read_piece
from factory_collector.logs.secretless import search_without_secrets, without_secrets
from factory_collector.model.glidein import Evidence, Glidein, NodeRun
from factory_collector.model.groups import group_nodes
from factory_collector.model.json_keys import LOG_ROW, RUN, to_document
from factory_collector.parse.matching import around_match, compile_pattern
from factory_collector.query.compare import DEFAULT_LOGS, MOST_LINES, compare_logs, comparison_document
from factory_collector.query.jobs import FoundJob
from factory_collector.query.logs import (
    find_comparable_node,
    find_node,
    find_run,
    job_files,
    job_log_names,
    log_types,
    read_job_log,
    read_log,
)
from factory_collector.query.nodes_to_compare import choose_siblings
from factory_collector.web.context import answer, flag, index, number, text, views, wants_json
from factory_collector.web.links import Address, log_of, opening_line
from factory_collector.web.pages.glidein import GLIDEIN, find_glidein
from glidein_plugin.common import names
from glidein_plugin.common.errors import InputError, NothingMatchedError

_LINES_AHEAD = 100
_MATCHES = 100
_MATCH_BYTES = 300
_COMPARED_AT_EACH_END = 100
_MOST_TABS = 300


class RequestedNode(Struct, dict=True):
    """The node that a request is about. Without a ``run`` it is the job's own files."""

    found: FoundJob
    glidein: Glidein
    address: Address
    run: NodeRun | None
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def find(cls, entry: str, job: str) -> "RequestedNode":
        """Return the node that the parameter ``node`` names, or with ``worst`` the one with the glidein's reason."""
        name = request.args.get("node")
        found, glidein, address = find_glidein(entry, job)
        worst = group_nodes(glidein)[0].example if flag("worst") and glidein.nodes else None
        run = find_run(glidein, name) if name else worst
        return cls(found, glidein, address, run, [found.caveat] if found.caveat else [])

    @property
    def node(self) -> str | None:
        return self.run.node if self.run else None

    @property
    def cited_lines(self) -> tuple[Evidence, ...]:
        """The lines on which its verdict rests. A job without nodes can have a reason too."""
        if self.run:
            return self.run.cited_lines
        return (self.glidein.reason.as_evidence(),) if self.glidein.reason and not self.glidein.nodes else ()

    @cached_property
    def _job_files(self) -> Collection[str]:
        return job_files(self.found)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def logs(self) -> list[str]:
        """Return the names of its logs, then of its record and of the job's files that it cites.

        Raises InputError, with the reason why there are none.
        """
        wanted = [f"{names.RECORD_PREFIX}{self.node}", *map(log_of, self.cited_lines)] if self.node else []
        files = [name for name in dict.fromkeys(wanted) if name in self._job_files]
        try:
            logs = log_types(find_node(self.found, self.node)) if self.node else job_log_names(self.found)
        except UnreadableError as error:
            self.warn(str(error))
            logs = ["stdout", "stderr"] if self.node else []
        except NothingMatchedError as error:
            if self.found.logs_removed or not files:
                raise
            self.warn(str(error))
            logs = []
        return logs + files

    def chunks(self, log: str) -> Iterator[bytes]:
        """Yield the bytes of one of its logs, secrets and all."""
        if self.node and log not in self._job_files:
            return read_log(find_node(self.found, self.node), log, self.warn)
        return read_job_log(self.found, log, self.warn)


class Matches(NamedTuple):
    """The first lines of a log that hold some words, and the numbers of those on both sides of the reader's line."""

    listed: list[tuple[int, str]]
    previous: int | None = None
    next: int | None = None


@views.get(f"{GLIDEIN}/log")
def log_page(entry: str, job: str) -> Response:
    subject = RequestedNode.find(entry, job)
    opening = opening_line(subject.run) if subject.run else next(iter(subject.cited_lines), None)
    log, line = text("log"), number("line", 0, least=0)
    start, end = number("from", 0, least=0), END if text("to") == "end" else number("to", 0, least=0)
    logs: list[str] = []
    piece, matches, absence = Piece([], None, None), Matches([]), None
    try:
        logs = subject.logs()
        log = log or (log_of(opening) if opening and log_of(opening) in logs else next(iter(logs), ""))
        # A new search starts from the top, and any other from where the reader is.
        position = line or max(0, (start or end - PIECE_LINES) - 1)
        line = line or (opening.line if opening and log_of(opening) == log else 0)
        anchor, before = (start, 0) if start else (end, PIECE_LINES - 1) if end else (line or 1, _LINES_AHEAD)
        piece = read_piece(subject.chunks(log), anchor, before)
        matches = _find(subject, log, text("find"), position)
    except InputError as error:
        if wants_json():
            raise
        absence = str(error)
    return answer(
        "log.html",
        lambda: {
            "node": subject.run and to_document(subject.run, RUN),
            "log": log,
            "logs": logs,
            "lines": [to_document(row, LOG_ROW) for row in piece.rows],
            "earlier": piece.earlier,
            "later": piece.later,
            "matches": [{"line": number, "text": words} for number, words in matches.listed],
            "warnings": subject.warnings,
        },
        subject=subject,
        logs=logs[:_MOST_TABS],
        log=log,
        piece=piece,
        line=line,
        # The browser scrolls to the focus, also where the address has no fragment.
        focus=None if start or end or (text("find") and not text("line")) else line,
        cited={each.line for each in subject.cited_lines if log_of(each) == log},
        has_history=_has_history(subject),
        absence=absence,
        find=text("find"),
        finder=re.compile(re.escape(text("find")), re.IGNORECASE) if text("find") else None,
        matches=matches,
    )


def _find(subject: RequestedNode, log: str, words: str, position: int) -> Matches:
    if not words:
        return Matches([])
    pattern = compile_pattern(words, literal=True, ignore_case=True)
    listed: list[tuple[int, str]] = []
    previous = following = None
    for line in search_without_secrets(subject.chunks(log), pattern):
        if line.number < position:
            previous = line.number
        elif line.number > position and not following:
            following = line.number
        if len(listed) < _MATCHES:
            listed.append(
                (line.number, around_match(line.data, pattern, _MATCH_BYTES).decode(errors="replace").rstrip())
            )
            continue
        subject.warn(f"only the first {_MATCHES} matching lines are listed")
        if following:
            break
    return Matches(listed, previous, following)


def _has_history(subject: RequestedNode) -> bool:
    """A host has none until a run on it has been judged, and none after that was pruned."""
    if subject.run and subject.run.host:
        with index() as connection, suppress(NothingMatchedError):
            return bool(find_host(connection, subject.glidein.entry, subject.run.host))
    return False


@views.get(f"{GLIDEIN}/download")
def download(entry: str, job: str) -> Response:
    """Send a whole log as a file, without secrets."""
    subject, log = RequestedNode.find(entry, job), text("log") or "stdout"
    chunks = without_secrets(subject.chunks(log))
    # Taken now, while an error can still become an error page.
    first = next(chunks, b"")
    name = re.sub(r"[^A-Za-z0-9._-]", "_", ".".join(filter(None, ("job", subject.glidein.job, subject.node, log))))
    name += ".partial" * bool(subject.found.caveat)
    headers = {"Content-Disposition": f'attachment; filename="{name[:200]}.txt"'}
    return Response(itertools.chain([first], chunks), headers=headers, mimetype="text/plain")


@views.get(f"{GLIDEIN}/compare")
def compare_page(entry: str, job: str) -> Response:
    subject = RequestedNode.find(entry, job)
    if not (run := subject.run):
        raise InputError("say which node to compare, with node=NAME")
    logs: list[str] = []
    with suppress(InputError):
        logs = subject.logs()
    frame = {"subject": subject, "logs": logs[:_MOST_TABS], "has_history": _has_history(subject)}
    try:
        sources = find_comparable_node(subject.found, run.node)
        siblings = choose_siblings(subject.found, subject.glidein, run, index, subject.warn)
    except InputError as error:
        if wants_json():
            raise
        return answer("compare.html", dict, absence=str(error), **frame)
    others = [sibling.sources for sibling in siblings]
    comparison = compare_logs(sources, others, DEFAULT_LOGS, subject.warn, run.cited_lines)
    return answer(
        "compare.html",
        lambda: comparison_document(subject.glidein, run, siblings, comparison),
        absence=None,
        siblings=siblings,
        comparison=comparison,
        at_each_end=MOST_LINES if flag("all") else _COMPARED_AT_EACH_END,
        **frame,
    )
