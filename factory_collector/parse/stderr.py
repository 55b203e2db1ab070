"""A glidein's stderr."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from factory_collector.parse.blocks import XML_BLOCK, find_blocks, read_block
from factory_collector.parse.launcher_warnings import find_warning_of_a_node
from factory_collector.parse.scanning import contains, count, find, rfind
from factory_collector.parse.settings import find_number, find_setting
from factory_collector.parse.text import Quote, Text, decode, seek
from factory_collector.parse.xml_result import XML_BYTES, XmlResult, parse_xml_result

_VALIDATION_ERROR = re.compile(rb"=== Validation error in ([^\n]{1,2000}) ===\n")
_PROGRESS = (b"\n=== validation OK in ", b"\nSignature OK for ")
# The glidein's own warnings follow a date. That is in the site's language, and only its time of day is certain.
_DATED = rb"\d\d[:.]\d\d[:.]\d\d[^\n]{0,30}? "
_ENDS_IN_A_DATE = re.compile(_DATED + rb"\Z")
_WARNING = re.compile(_DATED + rb"(?:\S{1,6} )?\d{4} (?P<text>[^\n]+)")
_SHORTEST_SLEEP = 140
_SLEEP = re.compile(rb" Sleeping (?P<seconds>\d{1,9})\n| Notifying (?:Factory|VO) of error\n")
# What the glidein says before it gives up, and the class that its XML result would have had.
_CAUSES = (
    ("Network", re.compile(rb"Failed to load file '[^\n]*")),
    (
        "Corruption",
        re.compile(
            rb"(?:File \S+ is corrupted|Corrupted (?:signature|description) file |No signature in description file "
            rb"|(?:last_script not|No '\w+') in description file )[^\n]*"
        ),
    ),
    (
        None,
        re.compile(
            rb"(?:Error (?:untarring|running|making) '|Error, (?:cannot find|untar dir for) '|Failed to rename "
            rb"|Not enough arguments in fetch_file|Error writing /)[^\n]*"
        ),
    ),
)
_EARLY_FAILURE = re.compile(
    rb"\n[^\n]{0,60}?" + _DATED + rb"((?:Cannot create |Could not create |Startup dir '|Work dir '|Failed chmod '"
    rb"|Unable to identify Startup dir|Failed in (?:umask|updating))[^\n]*)"
)
_USAGE = re.compile(rb"((?:Missing|Unknown option|Unsupported) [^\n]{0,300})\nUsage: [^\n]*glidein_startup")
_KILLED = b"\nReceived kill signal... "
_ENVIRONMENT = b"\n------- Initial environment --"
_XML_TITLE = b"\n=== Encoded XML description"
_OWN_WARNING = re.compile(_DATED + rb"(?:Error running|Sleeping|Notifying|Failed to send) ")


class Failure(Struct, frozen=True):
    """An error that the glidein reported before it went to sleep, or gave up.

    ``is_final`` says that it was seen to go to sleep, which it does only before it exits with an error.
    """

    quote: Quote
    message: str
    failure_class: str | None = None
    script: str | None = None
    is_final: bool = False


class Collectors(NamedTuple):
    """The hosts to which a startd reports: the pool's, and any that the site adds."""

    pool: tuple[str, ...] = ()
    site: tuple[str, ...] = ()


class BlackHoleLimit(NamedTuple):
    """The glidein takes no more jobs while so many recent ones have taken less than so many seconds on average."""

    jobs: float
    seconds: float


class GlideinStderr(Struct, frozen=True):
    """What stderr says. ``failure`` is set only if nothing shows that the glidein carried on after it."""

    failure: Failure | None = None
    killed: Quote | None = None
    result: XmlResult | None = None
    result_quote: Quote | None = None
    glideins: int = 0
    batch_job: str | None = None
    site: str | None = None
    launcher_warning: Quote | None = None
    black_hole_limit: BlackHoleLimit | None = None
    retire_seconds: float | None = None
    # The job's time limit, as a moment or else as a length.
    deadline: float | None = None
    walltime_seconds: float | None = None


def skim_stderr(text: Text) -> GlideinStderr:
    """Read only what matters for a glidein whose stdout shows that all went well."""
    data, killed_at = text.data, find(text.data, _KILLED)
    rate = find_number(data, "GLIDEIN_BLACKHOLE_RATE")
    jobs = rate and find_number(data, "GLIDEIN_BLACKHOLE_NUMJOBS")
    return GlideinStderr(
        killed=text.quote(killed_at) if killed_at >= 0 else None,
        batch_job=_batch_job(data),
        site=find_setting(data, "GLIDEIN_Site"),
        retire_seconds=find_number(data, "Retire time set to"),
        launcher_warning=find_warning_of_a_node(text),
        black_hole_limit=BlackHoleLimit(jobs, 1 / rate) if rate and jobs else None,
    )


def _batch_job(data: bytes) -> str | None:
    """The glidein's own word covers HTCondor, LSF and Grid Engine too, but comes only after its validation."""
    names = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "GLIDEIN_SiteWMS_JobId")
    return next((job for name in names if (job := find_setting(data, name)) and job != "Unknown"), None)


def parse_stderr(text: Text) -> GlideinStderr:
    title_at = rfind(text.data, _XML_TITLE)
    result = None
    if title_at >= 0:
        name, body = next(find_blocks([text.data[title_at:]]), (None, iter(())))
        result = parse_xml_result(read_block(body, XML_BYTES)) if name == XML_BLOCK else None
    found = result is not None and result.status is not None
    return replace(
        skim_stderr(text),
        failure=_find_failure(text),
        result=result if found else None,
        result_quote=text.quote(title_at) if found else None,
        glideins=count(text.data, _XML_TITLE)
        or int(any(contains(text.data, mark) for mark in (_ENVIRONMENT, *_PROGRESS))),
        deadline=find_number(text.data, "SLURM_JOB_END_TIME"),
        walltime_seconds=find_number(text.data, "PBS_WALLTIME") or find_number(text.data, "GLIDEIN_Max_Walltime"),
    )


def find_collectors(text: Text) -> Collectors:
    """Return the collectors that the glidein's configuration names."""
    return Collectors(*(_hosts(find_setting(text.data, name)) for name in ("HEAD_NODE", "GLIDEIN_Site_Collector")))


def _hosts(setting: str | None) -> tuple[str, ...]:
    """Return the hosts of a list such as ``cm1:9618?sock=collector$RANDOM_INTEGER(1,40),cm2``."""
    items = re.sub(r"\([^()]*\)", "", setting).split(",") if setting else []
    return tuple(host[0].lower() for item in items if (host := re.search(r"[\w.-]+", item)))


def script_name(path: str) -> str:
    """Return a script's name as the XML's TestID spells it, such as ``entry/check_scratch.sh``."""
    inside = re.sub(r"^.*/glide_[^/]*/", "", path)
    return re.sub(r"^(entry|client_group)_[^/]*/", r"\1/", inside)


def last_progress(data: bytes) -> int:
    """Return where the glidein last said that a file was fetched or a script had passed, or else 0."""
    offset = 0
    for marker in _PROGRESS:
        offset = max(offset, rfind(data, marker, offset))
    return offset


def _find_failure(text: Text) -> Failure | None:
    data, progress = text.data, last_progress(text.data)
    sleep = next(_sleeps(data, progress), None)
    if error := seek(_VALIDATION_ERROR, data, b"=== Validation error in ", progress):
        message, script = _script_message(data, error.end()), script_name(decode(error[1]))
        return Failure(text.quote(error.start()), message, None, script, is_final=bool(sleep))
    # A failed download is often retried another way. Only the sleep that follows shows that it was fatal.
    if sleep and (failure := _failure_before(text, max(progress, sleep.start() - 65536), sleep)):
        return failure
    if progress == 0:
        if early := _EARLY_FAILURE.search(data):
            return Failure(text.quote(early.start()), decode(early[1]), "WN_Resource")
        if contains(data, b"\nUsage: ") and (usage := _USAGE.search(data)):
            return Failure(text.quote(usage.start()), decode(usage[1]))
    return None


def _failure_before(text: Text, start: int, sleep: re.Match[bytes]) -> Failure | None:
    data = text.data
    causes = [(match, kind) for kind, cause in _CAUSES for match in cause.finditer(data, start, sleep.start())]
    if causes:
        match, failure_class = max(causes, key=lambda cause: cause[0].start())
        return Failure(text.quote(match.start()), decode(match[0]), failure_class, is_final=True)
    # A script may say "Sleeping 10" between its tries. The glidein's own first sleep takes minutes.
    if int(sleep["seconds"] or _SHORTEST_SLEEP) < _SHORTEST_SLEEP:
        return None
    warnings = list(_WARNING.finditer(data, start, data.rfind(b"\n", 0, sleep.start())))
    if warnings:
        return Failure(text.quote(warnings[-1].start()), decode(warnings[-1]["text"]), is_final=True)
    return Failure(text.quote(sleep.start()), "", is_final=True)


def _sleeps(data: bytes, start: int) -> Iterator[re.Match[bytes]]:
    found = [offset for word in (b" Sleeping ", b" Notifying ") if (offset := find(data, word, start)) >= 0]
    for match in _SLEEP.finditer(data, min(found)) if found else ():
        if _ENDS_IN_A_DATE.search(data, max(0, match.start() - 40), match.start() + 1):
            yield match


def failure_lines(text: Text) -> list[Quote]:
    """Return the first lines that say a glidein failed, in a file that holds several glideins."""
    errors = (
        _VALIDATION_ERROR.finditer(text.data) if contains(text.data, b"=== Validation error") else _sleeps(text.data, 0)
    )
    return [text.quote(match.start()) for match in itertools.islice(errors, 1000)]


def _script_message(data: bytes, start: int) -> str:
    for line in data[start : start + 8192].split(b"\n")[:6]:
        if line.strip() and not _OWN_WARNING.search(line) and not line.startswith(b"==="):
            return decode(line)
    return ""
