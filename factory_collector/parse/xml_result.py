"""The glidein's XML result. It escapes nothing, so it is often ill-formed and no XML parser can be used."""

import re
from datetime import datetime

from msgspec import Struct, field

from factory_collector.parse.text import decode

XML_BYTES = 1 << 20

_STATUS = re.compile(rb"<status>\s*(\w{1,20})\s*</status>")
_METRIC = re.compile(rb'<metric name="([^"<>\n]{1,100})"[^<>\n]{0,300}>([^<\n]{0,1000})</metric>')
_HOST = re.compile(rb'<env name="hostname">([^<\s]{1,255})</env>')
_CLIENT = re.compile(rb'<env name="client_name">([^<\s]{1,255})</env>')
_TIME = re.compile(rb"<t(Start|End)>([0-9T:+Z-]{19,25})</t")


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
    elements, _, detail = document.partition(b"<detail>")
    detail = detail.rpartition(b"</detail>")[0] or detail
    metrics: dict[str, str] = {}
    for name, value in _METRIC.findall(elements):
        metrics.setdefault(decode(name), decode(value))
    times = {kind: _epoch(text) for kind, text in _TIME.findall(elements)}
    return XmlResult(
        status=_first(_STATUS, elements),
        host=_first(_HOST, elements),
        client=_first(_CLIENT, elements),
        started=times.get(b"Start"),
        ended=times.get(b"End"),
        metrics=metrics,
        detail=tuple(line for line in map(decode, detail[:8192].split(b"\n")) if line),
    )


def _first(pattern: re.Pattern[bytes], data: bytes) -> str | None:
    match = pattern.search(data)
    return decode(match[1]) if match else None


def _epoch(text: bytes) -> int | None:
    try:
        moment = datetime.fromisoformat(text.decode())
        return int(moment.timestamp()) if moment.tzinfo and 1970 < moment.year < 5000 else None
    except (ValueError, OverflowError):
        return None
