"""What a check finds."""

from dataclasses import dataclass
from enum import StrEnum


class Effect(StrEnum):
    """What a fault leads to."""

    REFUSED = "refused"
    HELD = "held"
    FAILS = "fails"
    LOST = "lost"


@dataclass(frozen=True)
class Fault:
    """One fault, with the way to mend it in its message."""

    effect: Effect
    message: str


@dataclass(frozen=True)
class EntryReport:
    """The result for one entry. ``notes`` are not faults."""

    entry: str
    uses_launcher: bool
    faults: tuple[Fault, ...] = ()
    notes: tuple[str, ...] = ()
