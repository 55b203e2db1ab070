"""What a glidein says of itself: its uuid, its startd's name, and whose pilot it is at which site."""

import itertools
import re

from msgspec import Struct

from factory_collector.parse.scanning import contains, find
from factory_collector.parse.settings import find_setting
from factory_collector.parse.text import decode, seek

STARTD_NAME = r"glidein_[0-9]{1,10}_[0-9]{1,12}"

_MOST_GLIDEINS = 20000
_UUID = re.compile(rb"\n(?:glidein_uuid += '|GLIDEIN_UUID )([0-9A-Fa-f][0-9A-Fa-f-]{31,39})\b")
_STARTD_NAME = re.compile(rb"\nSTARTD_NAME = (%b)(?=\n)" % STARTD_NAME.encode())
_ACCOUNT = re.compile(rb"\nAs: uid=(\d{1,10})(?:\(([^)\n]{1,100})\))?")


class Identity(Struct, frozen=True):
    """There are several ``uuids`` and ``startd_names`` where several glideins wrote into the streams."""

    uuids: tuple[str, ...] = ()
    startd_names: tuple[str, ...] = ()
    account: str | None = None
    gatekeeper: str | None = None


def parse_identity(stdout: bytes, stderr: bytes, is_shared: bool, startd_name: str | None = None) -> Identity:
    """Read a glidein's two streams. A ``startd_name`` that is known already spares the search for it."""
    most = _MOST_GLIDEINS if is_shared else 1
    account = seek(_ACCOUNT, stdout, b"\nAs: uid=")
    gatekeeper = find_setting(stderr, "GLIDEIN_Gatekeeper") or find_setting(stdout, "GLIDEIN_Gatekeeper")
    return Identity(
        uuids=find_uuids(stdout, most) or find_uuids(stderr, most),
        startd_names=(startd_name,) if startd_name and not is_shared else find_startd_names(stderr, most),
        account=decode(account[2] or b"uid " + account[1]) if account else None,
        gatekeeper=gatekeeper,
    )


def find_uuids(data: bytes, most: int = _MOST_GLIDEINS) -> tuple[str, ...]:
    """Return the uuids in the headers of a stdout, or in the configurations that a stderr shows."""
    if not contains(data, b"\nglidein_uuid ") and not contains(data, b"\nGLIDEIN_UUID "):
        return ()
    return tuple(dict.fromkeys(match[1].decode().lower() for match in itertools.islice(_UUID.finditer(data), most)))


def find_startd_names(stderr: bytes, most: int = _MOST_GLIDEINS) -> tuple[str, ...]:
    """Return the names in HTCondor's configuration, which a glidein prints unless it runs with ``-v nodebug``."""
    if (first := find(stderr, b"\nSTARTD_NAME = ")) < 0:
        return ()
    return tuple(match[1].decode() for match in itertools.islice(_STARTD_NAME.finditer(stderr, first), most))


def gatekeeper_of(grid_resource: str) -> str | None:
    """Return the CE or the login of a GridResource, without the grid type and the options for ssh."""
    kind, *words = grid_resource.split() or [""]
    if kind == "batch":
        # It is "batch slurm [OPTION [VALUE]]... USER@HOST", or has no login if the scheduler is local.
        others = [word for word in words[1:] if not word.startswith("-") and "/" not in word]
        return next((word for word in others if "@" in word), others[-1] if others else None)
    return " ".join(words) or None
