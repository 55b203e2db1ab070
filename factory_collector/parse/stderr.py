"""A glidein's stderr."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from factory_collector.parse.blocks import XML_BLOCK, find_blocks, read_block
from factory_collector.parse.text import Quote, Text, decode, seek
from factory_collector.parse.xml_result import XML_BYTES, XmlResult, parse_xml_result

_VALIDATION_ERROR = re.compile(rb"=== Validation error in ([^\n]{1,2000}) ===\n")
_PROGRESS = (b"\n=== validation OK in ", b"\nSignature OK for ")
# The glidein's own warnings follow a date. That is in the site's language, and only its time of day is certain.
_DATED = rb"\d\d[:.]\d\d[:.]\d\d[^\n]{0,30}? "
_ENDS_IN_A_DATE = re.compile(_DATED + rb"\Z")
_SLEEP = re.compile(rb" Sleeping \d+\n| Notifying (?:Factory|VO) of error\n")
_CAUSES = (
    ("Network", re.compile(rb"Failed to load file '[^\n]*")),
    ("Corruption", re.compile(rb"(?:File \S+ is corrupted|Corrupted (?:signature|description) file )[^\n]*")),
    (None, re.compile(rb"Error (?:untarring|running) '[^\n]*")),
)
_EARLY_FAILURE = re.compile(
    rb"\n[^\n]{0,60}?" + _DATED + rb"((?:Cannot create |Could not create |Startup dir '|Work dir '|Failed chmod '"
    rb"|Unable to identify Startup dir|Failed in (?:umask|updating))[^\n]*)"
)
_USAGE = re.compile(rb"((?:Missing|Unknown option|Unsupported) [^\n]{0,300})\nUsage: [^\n]*glidein_startup")
_KILLED = b"\nReceived kill signal... "
_ENVIRONMENT = b"\n------- Initial environment --"
_XML_TITLE = b"\n=== Encoded XML description"
_BATCH_JOB = re.compile(rb"\n(?:SLURM_JOB_ID|PBS_JOBID)=([\w.\[\]-]{1,100})\n")
_POOL = re.compile(rb"\nHEAD_NODE ?=([^\n]{1,4000})")
_SITE = re.compile(rb"\nGLIDEIN_Site_Collector ?=([^\n]{1,4000})")
_OWN_WARNING = re.compile(_DATED + rb"(?:Error running|Sleeping|Notifying|Failed to send) ")


@dataclass(frozen=True)
class Failure:
    """An error that the glidein reported before it went to sleep, or gave up."""

    quote: Quote
    message: str
    failure_class: str | None = None
    script: str | None = None


@dataclass(frozen=True)
class GlideinStderr:
    """What stderr says. ``failure`` is set only if nothing shows that the glidein carried on after it."""

    failure: Failure | None = None
    killed: Quote | None = None
    result: XmlResult | None = None
    result_quote: Quote | None = None
    glideins: int = 0
    batch_job: str | None = None
    pool_collectors: tuple[str, ...] = ()
    site_collectors: tuple[str, ...] = ()


def skim_stderr(text: Text) -> GlideinStderr:
    """Read only what matters for a glidein whose stdout shows that all went well."""
    batch_job = seek(_BATCH_JOB, text.data, b"\nSLURM_JOB_ID=") or seek(_BATCH_JOB, text.data, b"\nPBS_JOBID=")
    killed_at = text.data.find(_KILLED)
    return GlideinStderr(
        killed=text.quote(killed_at) if killed_at >= 0 else None, batch_job=batch_job[1].decode() if batch_job else None
    )


def parse_stderr(text: Text) -> GlideinStderr:
    title_at = text.data.rfind(_XML_TITLE)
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
        glideins=text.data.count(_XML_TITLE) or int(any(mark in text.data for mark in (_ENVIRONMENT, *_PROGRESS))),
        pool_collectors=_collectors(seek(_POOL, text.data, b"\nHEAD_NODE")),
        site_collectors=_collectors(seek(_SITE, text.data, b"\nGLIDEIN_Site_Collector")),
    )


def _collectors(setting: re.Match[bytes] | None) -> tuple[str, ...]:
    """Return the hosts of a list such as ``cm1:9618?sock=collector$RANDOM_INTEGER(1,40),cm2``."""
    items = re.sub(r"\([^()]*\)", "", decode(setting[1])).split(",") if setting else []
    return tuple(host[0].lower() for item in items if (host := re.search(r"[\w.-]+", item)))


def script_name(path: str) -> str:
    """Return a script's name as the XML's TestID spells it, such as ``entry/check_scratch.sh``."""
    inside = re.sub(r"^.*/glide_[^/]*/", "", path)
    return re.sub(r"^(entry|client_group)_[^/]*/", r"\1/", inside)


def _find_failure(text: Text) -> Failure | None:
    data = text.data
    last_progress = 0
    for marker in _PROGRESS:
        last_progress = max(last_progress, data.rfind(marker, last_progress))
    if error := seek(_VALIDATION_ERROR, data, b"=== Validation error in ", last_progress):
        return Failure(
            text.quote(error.start()), _script_message(data, error.end()), None, script_name(decode(error[1]))
        )
    # A failed download is often retried another way. Only the sleep that follows shows that it was fatal.
    if sleep := next(_sleeps(data, last_progress), None):
        start = max(last_progress, sleep.start() - 65536)
        causes = [(match, kind) for kind, cause in _CAUSES for match in cause.finditer(data, start, sleep.start())]
        if causes:
            match, failure_class = max(causes, key=lambda cause: cause[0].start())
            return Failure(text.quote(match.start()), decode(match[0]), failure_class)
    if last_progress == 0:
        if early := _EARLY_FAILURE.search(data):
            return Failure(text.quote(early.start()), decode(early[1]), "WN_Resource")
        if b"\nUsage: " in data and (usage := _USAGE.search(data)):
            return Failure(text.quote(usage.start()), decode(usage[1]))
    return None


def _sleeps(data: bytes, start: int) -> Iterator[re.Match[bytes]]:
    found = [offset for word in (b" Sleeping ", b" Notifying ") if (offset := data.find(word, start)) >= 0]
    for match in _SLEEP.finditer(data, min(found)) if found else ():
        if _ENDS_IN_A_DATE.search(data, max(0, match.start() - 40), match.start() + 1):
            yield match


def failure_lines(text: Text) -> list[Quote]:
    """Return the first lines that say a glidein failed, in a file that holds several glideins."""
    errors = _VALIDATION_ERROR.finditer(text.data) if b"=== Validation error" in text.data else _sleeps(text.data, 0)
    return [text.quote(match.start()) for match in itertools.islice(errors, 1000)]


def _script_message(data: bytes, start: int) -> str:
    for line in data[start : start + 8192].split(b"\n")[:6]:
        if line.strip() and not _OWN_WARNING.search(line) and not line.startswith(b"==="):
            return decode(line)
    return ""
