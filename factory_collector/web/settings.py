"""What one server is set up with."""

from pathlib import Path

from msgspec import Struct, field

SEARCH_SECONDS = 10.0


class Settings(Struct, frozen=True):
    """The options of one server.

    ``hosts`` are the names that it answers to besides those of loopback, and ``users`` holds bcrypt hashes.

    Without ``users``, it answers the uids in ``accounts`` besides root and its own account and group.
    ``listening`` is its IP address and port.
    """

    index: Path
    hosts: frozenset[str] = frozenset()
    users: dict[str, bytes] = field(default_factory=dict)
    search_seconds: float = SEARCH_SECONDS
    accounts: frozenset[int] = frozenset()
    listening: tuple[str, int] = ("127.0.0.1", 0)
