"""The glidein's XML result. It escapes nothing, so it is often ill-formed and no XML parser can be used."""

import re
from datetime import datetime

from msgspec import Struct, field

from factory_collector.parse.text import decode

XML_BYTES = 1 << 20

_STATUS = re.compile(r"<status>\s*(\w{1,20})\s*</status>", re.ASCII)
_METRIC = re.compile(r'<metric name="([^"<>\n]{1,100})"[^<>\n]{0,300}>([^<\n]{0,1000})</metric>', re.ASCII)
_HOST = re.compile(r'<env name="hostname">([^<\s]{1,255})</env>', re.ASCII)
_CLIENT = re.compile(r'<env name="client_name">([^<\s]{1,255})</env>', re.ASCII)
_TIME = re.compile(r"<t(Start|End)>([0-9T:+Z-]{19,25})</t", re.ASCII)


class XmlResult(Struct, frozen=True):
    """The result of the glidein itself, never that of a subtest."""

    status: str | None
    host: str | None = None
    client: str | None = None
    started: int | None = None
    ended: int | None = None
    metrics: dict[str, str] = field(default_factory=dict)
    detail: tuple[str, ...] = ()

    @property
    def failed(self) -> bool:
        return self.status == "ERROR"


def parse_xml_result(document: bytes) -> XmlResult:
    """Read the glidein's own status, metrics and detail, and skip those of its subtests."""
    before, opened, rest = document.partition(b"<subtestlist>")
    if opened:
        document = before + (rest.rpartition(b"</subtestlist>")[2] if b"</subtestlist>" in rest else b"")
    # A detail is free text, and may quote any of the elements.
    elements, _, detail = decode(document).partition("<detail>")
    detail = detail.rpartition("</detail>")[0] or detail
    # Of two metrics with one name, the first counts.
    metrics = {name.strip(): value.strip() for name, value in reversed(_METRIC.findall(elements))}
    times = dict(_TIME.findall(elements))
    return XmlResult(
        status=_first(_STATUS, elements),
        host=_first(_HOST, elements),
        client=_first(_CLIENT, elements),
        started=_epoch(times.get("Start", "")),
        ended=_epoch(times.get("End", "")),
        metrics=metrics,
        detail=tuple(filter(None, map(str.strip, detail[:8192].split("\n")))),
    )


def _first(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.search(text)
    return match[1].strip() if match else None


def _epoch(text: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text)
        return int(moment.timestamp()) if moment.tzinfo and 1970 < moment.year < 5000 else None
    except (ValueError, OverflowError):
        return None
