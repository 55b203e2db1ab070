"""What one node's own files say, and what the job's say of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from factory_collector.diagnose.model import Evidence
from factory_collector.diagnose.sources import NodeSources, read_record, read_text
from factory_collector.discover.tree import as_text
from factory_collector.parse.hostlist import short_name
from factory_collector.parse.records import Record
from factory_collector.parse.scheduler import Event, Message, parse_messages
from factory_collector.parse.stderr import GlideinStderr, parse_stderr
from factory_collector.parse.stdout import GlideinStdout, parse_stdout
from factory_collector.parse.text import QUOTE_CHARACTERS, Quote, Text
from factory_collector.parse.xml_result import XmlResult


def cite(file: str, quote: Quote) -> Evidence:
    return Evidence(file, quote.line, quote.text[:QUOTE_CHARACTERS])


@dataclass
class NodeFacts:
    """One node's parsed files. It holds none of their text, so a thousand fit in memory."""

    node: str
    record: Record = field(default_factory=Record)
    stdout: GlideinStdout = field(default_factory=GlideinStdout)
    stderr: GlideinStderr = field(default_factory=GlideinStderr)
    record_name: str = ""
    stdout_name: str = ""
    stderr_name: str = ""
    last_error: Quote | None = None
    last_output: Quote | None = None
    findings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def result(self) -> XmlResult | None:
        plain = self.stdout.results[-1].result if self.stdout.results else None
        return plain if plain and plain.status else self.stderr.result

    @property
    def result_evidence(self) -> Evidence | None:
        if self.stdout.results and self.stdout.results[-1].result.status:
            return cite(self.stdout_name, self.stdout.results[-1].quote)
        return cite(self.stderr_name, self.stderr.result_quote) if self.stderr.result_quote else None

    @property
    def host(self) -> str | None:
        """The longest spelling of its name. A log's other hosts are not trusted over the record's."""
        known = self.record.text("host")
        spellings = [name for name in (known, *self.stdout.hosts[:1], self.result and self.result.host) if name]
        same = [name for name in spellings if short_name(name) == short_name(spellings[0])]
        return max(same, key=len, default=None)

    @property
    def names(self) -> set[str]:
        return {short_name(name) for name in (self.node, self.host, self.record.text("alias")) if name}

    @property
    def last_alive(self) -> int | None:
        return max(filter(None, map(self.record.number, ("alive", "stopped", "ended"))), default=None)

    def cite_record(self, key: str) -> Evidence:
        return cite(self.record_name, self.record.quote(key))


def read_facts(sources: NodeSources) -> NodeFacts:
    facts = NodeFacts(sources.node, record=sources.record or Record())
    if sources.record_file:
        facts.record_name = as_text(sources.record_file.name)
        if facts.record_name.endswith(f".{sources.node}"):
            # A node whose disk filled up goes on in the job's stream, so there may be both.
            own = read_record(sources.record_file, facts.problems)
            facts.record = Record({**own.fields, **facts.record.fields}, {**own.lines, **facts.record.lines})
    facts.stdout_name = sources.stdout.name if sources.stdout else ""
    facts.stderr_name = sources.stderr.name if sources.stderr else ""
    add_streams(facts, read_text(sources.stdout, facts.problems), read_text(sources.stderr, facts.problems))
    return facts


def add_streams(facts: NodeFacts, stdout: Text, stderr: Text) -> None:
    facts.stdout, facts.stderr = parse_stdout(stdout), parse_stderr(stderr)
    facts.last_output, facts.last_error = stdout.last_line(), stderr.last_line()


@dataclass(frozen=True)
class Report:
    """A scheduler's message and where it stands."""

    message: Message
    evidence: Evidence


class Reports:
    """The scheduler's messages of one job, by event and host."""

    def __init__(self, texts: Mapping[Path, Text]) -> None:
        self._first: dict[tuple[Event, str], Report] = {}
        for path, text in texts.items():
            for message in parse_messages(text):
                report = Report(message, cite(as_text(path.name), message.quote))
                for host in [short_name(host) for host in message.hosts] or [""]:
                    self._first.setdefault((message.event, host), report)

    def of_job(self, event: Event) -> Report | None:
        return self._first.get((event, ""))

    def of_node(self, names: Iterable[str], *events: Event) -> Report | None:
        keys = ((event, name) for event in events for name in sorted(names))
        return next((self._first[key] for key in keys if key in self._first), None)
