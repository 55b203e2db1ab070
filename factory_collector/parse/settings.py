"""Values from the dumps that a glidein prints: of its environment, its own configuration, and HTCondor's."""

import re

from factory_collector.parse.scanning import find
from factory_collector.parse.text import decode

_VALUE = re.compile(rb'(?: ?= ?| )"?([^\n"]{0,4000})')
_NUMBER = re.compile(r"[0-9]{0,11}\.?[0-9]{1,11}")


def find_setting(data: bytes, name: str) -> str | None:
    """Return the first value of a name, whether a space or ``=`` stands between them."""
    beginning, position = b"\n" + name.encode(), 0
    while (position := find(data, beginning, position)) >= 0:
        position += len(beginning)
        if (match := _VALUE.match(data, position)) and (value := decode(match[1])):
            return value
    return None


def find_number(data: bytes, name: str) -> float | None:
    """Return a setting's value if it is a positive number."""
    value = find_setting(data, name) or ""
    return float(value) or None if _NUMBER.fullmatch(value) else None
