"""How healthy runs behave, which a node is judged against. This module holds values only; see healthy_runs.py."""

import statistics

from msgspec import Struct


class UsualLines(Struct, frozen=True):
    """Of the shapes of a glidein's clues, those that some of so many ``runs`` printed too."""

    runs: int = 0
    shapes: frozenset[str] = frozenset()


class Baseline(Struct, frozen=True):
    """What is usual.

    Attributes:
        validation_seconds: How long the glidein's own nodes took that got through validation.
        of_working: The lines of runs that ran jobs.
        of_validated: The lines of runs that at least passed validation, for nodes that did not.
    """

    validation_seconds: tuple[int, ...] = ()
    of_working: UsualLines = UsualLines()
    of_validated: UsualLines = UsualLines()

    @property
    def usual_validation(self) -> int | None:
        """None with too few runs to tell."""
        return statistics.median_low(self.validation_seconds) if len(self.validation_seconds) > 2 else None
