"""Finds the messages of scheduler_table.py in a stream."""

import itertools
import re

from msgspec import Struct

from factory_collector.parse.scanning import Words
from factory_collector.parse.scheduler_table import FORMS, Event
from factory_collector.parse.text import Quote, Text, decode
from glidein_plugin.common.hostlist import MOST_HOSTS, expand_hosts

_MOST_OF_A_KIND = 5000
MESSAGE_WORDS = Words(*{form.word.encode() for form in FORMS})


class Message(Struct, frozen=True):
    """One message that reports an ``Event``. ``what`` says it in a few words.

    ``hosts``, or else the ``position`` in the allocation, are those that it is about. With neither, it is about the
    whole job. A stop also gives the ``batch_job``, its ``time`` in the site's own form, and the node that reports it.
    """

    event: Event
    what: str
    quote: Quote
    hosts: tuple[str, ...] = ()
    exit_code: int | None = None
    position: int | None = None
    batch_job: str = ""
    time: str = ""
    reporter: str = ""


def parse_messages(text: Text, events: tuple[Event, ...] = tuple(Event)) -> tuple[Message, ...]:
    """Return the messages that report one of ``events``, in the order of their lines."""
    if not (offsets := MESSAGE_WORDS.first_offsets(text.data)):
        return ()
    messages = []
    room = 10 * MOST_HOSTS
    for form in (form for form in FORMS if form.word.encode() in offsets and form.event in events):
        first_line = max(0, text.data.rfind(b"\n", 0, offsets[form.word.encode()]))
        matches = re.compile(form.pattern.encode()).finditer(text.data, first_line)
        for match in itertools.islice(matches, _MOST_OF_A_KIND):
            groups = {name: decode(value) for name, value in match.groupdict().items() if value}
            hosts = expand_hosts(groups["hosts"]) if "hosts" in groups and room > 0 else ()
            room -= len(hosts)
            if "hosts" in groups and not hosts:
                continue
            what = groups.get("what", "")
            messages.append(
                Message(
                    form.event,
                    form.cause.format(what, lower=what.lower()).strip(),
                    text.quote(match.start()),
                    hosts,
                    exit_code=int(groups["code"]) if "code" in groups else None,
                    position=int(groups["position"]) if "position" in groups else None,
                    batch_job=groups.get("job", ""),
                    time=groups.get("time", ""),
                    reporter=groups.get("reporter", ""),
                )
            )
    return tuple(sorted(messages, key=lambda message: message.quote.line))
