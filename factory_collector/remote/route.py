"""How a job reached its site, read from its event log as HTCondor's ``remote_gahp`` reads it."""

import os
import re
from pathlib import Path

from msgspec import Struct

from factory_collector.discover.opening import UnreadableError
from factory_collector.parse.event_log import Kind
from factory_collector.read.event_logs import read_events
from glidein_plugin.common.errors import InputError

_USER = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_ADDRESS = re.compile(r"(?:(?P<user>[^@]+)@)?(?P<host>[A-Za-z0-9][A-Za-z0-9.-]{0,254})(?::(?P<port>[0-9]{0,5}))?")
_SANDBOX_ID = re.compile(r"[^/\0]{1,255}")
_WITH_VALUE = ("--rgahp-user", "--rgahp-key", "--rgahp-pass", "--rgahp-glite", "--rgahp-script")
_SWITCHES = ("--rgahp-nopass", "--rgahp-nobatchmode", "--rgahp-nologin")
_OLD_BATCH_TYPES = ("pbs", "lsf", "sge", "slurm", "nqs")
_OTHER_KINDS = {
    "condor": "an HTCondor-CE or another schedd",
    **dict.fromkeys(("arc", "nordugrid"), "an ARC CE"),
    **dict.fromkeys(("ec2", "gce", "azure"), "a cloud service"),
}
_ONLY_SSH = "logs can be fetched only from entries that are reached by ssh, and others return them when the job ends"


class Route(Struct, frozen=True):
    """How to reach a job's sandbox by ssh.

    Attributes:
        key: None where ssh chooses one.
        glite: HTCondor's directory at the site.
        sandbox_id: the name of the job's sandbox there.
    """

    host: str
    port: int | None
    user: str | None
    key: Path | None
    may_prompt: bool
    glite: str
    sandbox_id: str

    def __str__(self) -> str:
        return (f"{self.user}@" if self.user else "") + self.host + (f":{self.port}" if self.port else "")


def find_route(event_log: Path, job: str) -> Route:
    """Return the route of a job's last submission to a site."""
    try:
        resource, grid_job = last_submissions(event_log).get(job, ("", ""))
    except UnreadableError as error:
        raise InputError(f"{error}; only that event log says how job {job} reached its site") from error
    if not resource:
        raise InputError(f"job {job} has not reached a site, so there are no logs to fetch")
    try:
        return parse_route(resource, grid_job)
    except ValueError as error:
        raise InputError(f"job {job} {error}") from None


def last_submissions(event_log: Path) -> dict[str, tuple[str, str]]:
    """Return each job's last GridResource and GridJobId. Raises UnreadableError.

    The indexed history will not do for a login: it is shortened, and has no key.
    """
    return {
        event.job: (event.attribute("GridResource"), event.attribute("GridJobId"))
        for event in read_events(event_log)
        if event.kind in (Kind.SUBMITTED, Kind.REACHED_SITE)
    }


def went_to_a_batch_system(grid_job: str) -> bool:
    """Tell by its GridJobId whether a job may have gone by ssh, and not through a CE or to a cloud."""
    return grid_job.partition(" ")[0].lower() in ("batch", *_OLD_BATCH_TYPES)


def parse_route(resource: str, grid_job: str) -> Route:
    """Read a GridResource and a GridJobId. The text of a ValueError completes a sentence that starts "job N"."""
    kind, *words = resource.split() or [""]
    if kind.lower() == "batch":
        del words[:1]
    elif kind.lower() not in _OLD_BATCH_TYPES:
        raise ValueError(f"went through {_OTHER_KINDS.get(kind.lower(), f'a {kind!r} resource')}; {_ONLY_SSH}")
    if not words:
        raise ValueError(f"went to the factory's own batch system; {_ONLY_SSH}")
    options, target = _split_options(words)
    address = _ADDRESS.fullmatch(target)
    user = (address and address["user"]) or options.get("--rgahp-user")
    if not address or (user and not _USER.fullmatch(user)) or int(address["port"] or 22) not in range(1, 65536):
        raise ValueError(f"names no valid [USER@]HOST[:PORT] in its GridResource: {resource[:300]!r}")
    sandbox_id = "".join(grid_job.split()[2:3])
    if not _SANDBOX_ID.fullmatch(sandbox_id) or sandbox_id in (".", ".."):
        raise ValueError(f"names no sandbox in its GridJobId: {grid_job[:300]!r}")
    return Route(
        host=address["host"],
        port=int(address["port"]) if address["port"] else None,
        user=user,
        key=_key(options.get("--rgahp-key")),
        may_prompt="--rgahp-nobatchmode" in options,
        glite=options.get("--rgahp-glite", "~/bosco/glite"),
        sandbox_id=sandbox_id,
    )


def _split_options(words: list[str]) -> tuple[dict[str, str], str]:
    options: dict[str, str] = {}
    target = ""
    rest = iter(words)
    for word in rest:
        if word in _WITH_VALUE:
            options[word] = next(rest, "")
        elif word in _SWITCHES:
            options[word] = ""
        elif word == "--rgahp-nokey":
            options["--rgahp-key"] = ""
        elif word == "--rvgahp-socket":
            raise ValueError(f"went through a reverse GAHP, which the site opens; {_ONLY_SSH}")
        elif word.startswith("-"):
            raise ValueError(f"has an unknown option in its GridResource: {word[:100]!r}")
        else:
            target = target or word
    return options, target


def _key(named: str | None) -> Path | None:
    if named is None:
        default = Path(os.path.expanduser("~/.ssh/bosco_key.rsa"))
        return default if os.path.isfile(default) else None
    # ssh would replace these with other text.
    if "%" in named or "${" in named:
        raise ValueError(f"names a key that ssh cannot be given: {named[:300]!r}")
    return Path(os.path.abspath(os.path.expanduser(named))) if named else None
