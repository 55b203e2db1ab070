"""The launcher's records: ``key=value`` lines, of which the last for a key counts. See docs/reference/formats.md."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from factory_collector.parse.text import Quote, Text, decode
from glidein_plugin.common.names import RECORD_FORMAT

# A line without its newline was cut short, and "exit_code=13" may have been 137.
_FIELD = re.compile(rb"\n([a-z][\w.]{0,100})=([^\n]*)(?=\n)")
_MOST_FIELDS = 1000


class Record(Struct, frozen=True):
    """One node's record, or one launch's. ``lines`` gives the line on which each key stood."""

    fields: Mapping[str, str] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, fields: Iterable[tuple[str, str, int]]) -> "Record":
        """Make a record of keys, values and line numbers. The last line for a key counts."""
        values: dict[str, str] = {}
        lines = {}
        for key, value, line in fields:
            if key in values or len(values) < _MOST_FIELDS:
                values[key], lines[key] = value, line
        return cls(values, lines)

    def text(self, key: str) -> str | None:
        """Return a key's value, or None if it is absent or empty."""
        return self.fields.get(key) or None

    def number(self, key: str) -> int | None:
        """Return a key's value if it is a number of plausible size."""
        if not (value := self.fields.get(key)):
            return None
        limit = 18 if "." in key or key.endswith("_kb") else 11  # A size, or else a time or a code.
        return int(value) if value.isascii() and value.isdigit() and len(value) <= limit else None

    def quote(self, key: str) -> Quote:
        """Return the line on which a key stands."""
        return Quote(self.lines[key], f"{key}={self.fields[key]}")

    @property
    def is_from_a_later_release(self) -> bool:
        return (self.number("format") or 0) > RECORD_FORMAT


def parse_record(text: Text) -> Record:
    def fields() -> Iterable[tuple[str, str, int]]:
        line = position = 0
        for match in _FIELD.finditer(text.data):
            line += text.data.count(b"\n", position, match.start() + 1)
            position = match.start() + 1
            yield match[1].decode(), decode(match[2]), line

    return Record.of(fields())
