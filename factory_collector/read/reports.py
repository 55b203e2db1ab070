"""The scheduler's messages that decide an outcome, for one attempt."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from factory_collector.model.glidein import Evidence
from factory_collector.parse.scheduler import Message
from factory_collector.parse.scheduler_table import Event
from factory_collector.read.evidence import cite
from glidein_plugin.common.hostlist import MOST_HOSTS, short_name

ABOUT_MEMORY = (Event.OUT_OF_MEMORY, Event.MEMORY_LIMIT_TOUCHED)
_ABOUT_A_NODE = (Event.OUT_OF_MEMORY, Event.TASK_EXIT, Event.TASK_SIGNAL)


class Report(Struct, frozen=True):
    """A scheduler's message and where it stands."""

    message: Message
    evidence: Evidence

    def precedes(self, other: "Report") -> bool:
        """Tell whether it stands before another in the same file."""
        return self.evidence.file == other.evidence.file and self.evidence.line < other.evidence.line


class Reports:
    """The first message of each kind, for the job and for each host."""

    def __init__(self, allocation: Sequence[str] = ()) -> None:
        self._allocation = allocation
        self._first: dict[tuple[Event, str], Report] = {}
        # How many nodes have said that they lacked memory, without giving their names.
        self.nameless_memory_reports = 0

    def add(self, file: str, messages: Iterable[Message], writer: str | None = None) -> None:
        """Take in a file's messages. In the file of one node, its ``writer``, those without a host are about it."""
        for message in messages:
            if message.position is not None and message.position < len(self._allocation):
                message = replace(message, hosts=(self._allocation[message.position],))
            elif writer and message.event in _ABOUT_A_NODE and not message.hosts:
                message = replace(message, hosts=(writer,))
            self.nameless_memory_reports += message.event in ABOUT_MEMORY and not message.hosts
            keys = [(message.event, host) for host in [*map(short_name, message.hosts)] or [""]]
            if new := [key for key in keys if key not in self._first]:
                self._first |= dict.fromkeys(new, Report(message, cite(file, message.quote)))
            if len(self._first) > len(Event) * MOST_HOSTS:
                return

    def of_job(self, *events: Event) -> Report | None:
        """Return the first such message that names no host. Earlier ``events`` are preferred."""
        return self._first_about([""], events)

    def of_node(self, names: Iterable[str], *events: Event) -> Report | None:
        """Return the first message about a node with one of these names. Earlier ``events`` are preferred."""
        return self._first_about(sorted(filter(None, names)), events)

    def _first_about(self, hosts: list[str], events: Sequence[Event]) -> Report | None:
        for event in events:
            for host in hosts:
                if report := self._first.get((event, host)):
                    return report
        return None

    def hosts(self, *events: Event) -> list[str]:
        """Return the hosts that such messages name."""
        return list(dict.fromkeys(host for event, host in self._first if host and event in events))[:MOST_HOSTS]
