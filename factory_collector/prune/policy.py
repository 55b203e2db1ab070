"""What to keep, and what one run has removed. Ages are seconds."""

from pathlib import Path

from msgspec import Struct, field

from factory_collector.model.glidein import DAY

# HTCondor delivers the folder before job.N.M.out, so a new folder may be half-way here.
ARRIVAL_SECONDS = 600
PULLED_AGE = 7 * DAY


class Policy(Struct, frozen=True):
    """The limits, where None is no limit. A folder that the factory has abandoned goes under any policy."""

    max_age: int | None = None
    max_size: int | None = None
    archive: Path | None = None
    archive_age: int | None = None
    pulled_age: int = PULLED_AGE
    index_age: int | None = None
    history_age: int | None = None
    arrival_seconds: int = ARRIVAL_SECONDS
    dry_run: bool = False


class PruneReport(Struct):
    """What one run did.

    ``expired`` names archives and pulled logs. ``removed``, ``arriving``, ``unindexed`` and ``unclaimed`` name
    ``.nodes`` folders, of which the last three kinds were kept.
    """

    removed: list[str] = field(default_factory=list)
    bytes: int = 0
    arriving: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unindexed: list[str] = field(default_factory=list)
    unclaimed: list[str] = field(default_factory=list)
    archived: list[str] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)
    index_rows: int = 0
    history_rows: int = 0
    kept_bytes: int = 0
