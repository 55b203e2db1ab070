"""A glidein's stdout."""

import itertools
import re

from msgspec import Struct, field

from factory_collector.parse.scanning import any_of, contains, count, find, find_all, rfind
from factory_collector.parse.settings import find_setting
from factory_collector.parse.text import Quote, Text, decode, seek
from factory_collector.parse.user_jobs import MOST_JOBS, JobTally, UserJob
from factory_collector.parse.workload import Workload, parse_workload
from factory_collector.parse.xml_result import XML_BYTES, XmlResult, parse_xml_result

MOST_GLIDEINS = 20000

_START = re.compile(rb"\nStarting glidein_startup\.sh at [^\n(]{0,100}(?:\((\d{9,11})\))?")
_HOST = re.compile(rb"\nRunning on (\S{1,255})\n(?=System: |\Z)|\nRunning on (\S{1,255})(?=\n)")
_CLIENT = re.compile(rb"\nclient_name += '([^'\n]{1,255})'")
_CONDOR_START = re.compile(rb"\n=== Condor starting [^\n(]{0,100}(?:\((\d{9,11})\))?")
_ENDING = re.compile(rb"\n=== Glidein ending [^\n(]{0,100}?(?:\((\d{9,11})\))? with code (\d{1,3}) after (\d{1,9}) ===")
_SCRIPT = b"\nExecuting (flags:"
_KILLED = re.compile(rb"\n(?:Condor startup received \w+ signal|Explicitly killed, exiting)")
_KILLED_WORDS = (b"\nCondor startup received ", b"\nExplicitly killed")
_XML_BEGIN = b"\n=== XML description of glidein activity ===\n"
_XML_END = b"\n=== End XML description"
_STATS = b"\n=== Stats of main ==="
_REAL_JOBS = re.compile(rb"\n\(Real\) Total jobs (\d{1,9}) ")
_JOB_START = re.compile(rb" Starting job \S+ from ")
_JOB_END = re.compile(rb" Terminated job \S* from \S* (\w+) (\d{1,4}) duration (\d{1,9})")
_NO_JOBS = b"\nTotal jobs 0 "
_VALIDATED = re.compile(rb"\n=== Last script starting [^\n]{0,150}? after validating for (\d{1,9}) ===")
_CONDOR_FAILED = re.compile(rb"\n=== Last script ended [^\n]{0,150}? with code ([1-9]\d{0,2}) after ")
_PARENT = (b"\nStarting multi-glidein using launcher", b"\nStarted multiple glideins")
_ACTIVATIONS = re.compile(rb"\nTotal number of activations/claims: (\d{1,9})\n")


class Ending(Struct, frozen=True):
    """The line with which a glidein ends."""

    time: int | None
    code: int
    seconds: int
    quote: Quote


class PlacedResult(Struct, frozen=True):
    """An XML result, the line of its status, and the ending line that directly preceded it."""

    result: XmlResult
    quote: Quote
    ending: Ending | None = None


class GlideinStdout(Struct, frozen=True):
    """What stdout says. Several ``hosts`` mean that several glideins wrote into it."""

    is_glidein: bool = False
    is_parent: bool = False
    hosts: tuple[str, ...] = ()
    client: str | None = None
    started: int | None = None
    last_script: Quote | None = None
    condor_started: Quote | None = None
    condor_start_time: int | None = None
    killed: Quote | None = None
    condor_failed: Quote | None = None
    condor_code: int = 0
    site: str | None = None
    jobs: int | None = None
    tally: JobTally = field(default_factory=JobTally)
    activations: int | None = None
    activations_quote: Quote | None = None
    validation_seconds: int | None = None
    validation_quote: Quote | None = None
    ending: Ending | None = None
    results: tuple[PlacedResult, ...] = ()
    workload: Workload = field(default_factory=Workload)

    @property
    def worked_and_ended_well(self) -> bool:
        """Whether one glidein ran jobs and ended with code 0, so that there is nothing to explain."""
        is_ok = [placed.result.status for placed in self.results] == ["OK"]
        ended_well = self.ending and not self.ending.code and not self.killed
        return bool(is_ok and len(self.hosts) == 1 and self.activations and ended_well)


def parse_stdout(text: Text) -> GlideinStdout:
    data = text.data
    start, client, condor = (
        _START.search(data),
        _CLIENT.search(data),
        seek(_CONDOR_START, data, b"\n=== Condor starting "),
    )
    script_at, statistics = rfind(data, _SCRIPT), _statistics(data)
    activations, validated = (
        seek(_ACTIVATIONS, data, b"\nTotal number of act"),
        seek(_VALIDATED, data, b"\n=== Last script starting "),
    )
    ending = _ending(text, _ENDING.match(data, max(0, rfind(data, b"\n=== Glidein ending "))))
    failed = _CONDOR_FAILED.match(data, max(0, rfind(data, b"\n=== Last script ended ")))
    return GlideinStdout(
        is_glidein=bool(start or ending),
        is_parent=not ending
        and not condor
        and any(contains(data, mark) for mark in (*_PARENT, b"\nStarting glidein 1 in ")),
        hosts=_hosts(data),
        client=decode(client[1]) if client else None,
        started=int(start[1]) if start and start[1] else None,
        last_script=text.quote(script_at) if script_at >= 0 else None,
        condor_started=text.quote(condor.start()) if condor else None,
        condor_start_time=int(condor[1]) if condor and condor[1] else None,
        killed=text.find(_KILLED, condor.start()) if condor and any_of(data, _KILLED_WORDS) else None,
        condor_failed=text.quote(failed.start()) if failed else None,
        condor_code=int(failed[1]) if failed else 0,
        site=find_setting(data, "GLIDEIN_Site"),
        jobs=_count_jobs(statistics),
        tally=_tally_jobs(text),
        activations=int(activations[1]) if activations else None,
        activations_quote=text.quote(activations.start()) if activations else None,
        validation_seconds=int(validated[1]) if validated else None,
        validation_quote=text.quote(validated.start()) if validated else None,
        ending=ending,
        results=_results(text),
        workload=parse_workload(data, start.start() if start else 0, statistics),
    )


def _hosts(data: bytes) -> tuple[str, ...]:
    """Scripts print "Running on" too, so take no more hosts than there are glideins."""
    lines = itertools.islice(find_all(data, b"\nRunning on "), 2 * MOST_GLIDEINS)
    found = [match for offset in lines if (match := _HOST.match(data, offset))]
    glideins = min(MOST_GLIDEINS, max(1, count(data, b"Starting glidein_startup.sh at ")))
    if len(found) > glideins:
        found.sort(key=lambda match: match[1] is None)
    # A multi-glidein parent prints its header before its children do, and is no glidein itself.
    parents = sum(map(data.count, _PARENT)) if glideins > 1 else 0
    return tuple(decode(match[1] or match[2]) for match in found[int(parents == 1) : glideins])


def _ending(text: Text, match: re.Match[bytes] | None) -> Ending | None:
    if not match:
        return None
    return Ending(int(match[1]) if match[1] else None, int(match[2]), int(match[3]), text.quote(match.start()))


def _results(text: Text) -> tuple[PlacedResult, ...]:
    data = text.data
    results = []
    titles = itertools.islice(find_all(data, _XML_BEGIN), MOST_GLIDEINS)
    for title, following in itertools.pairwise([*titles, len(data)]):
        begin = title + len(_XML_BEGIN)
        limit = min(begin + XML_BYTES, following)
        end = find(data, _XML_END, begin, limit)
        document = data[begin : limit if end < 0 else end]
        # Where glideins share a file, one that another has written into cannot be told from a whole one otherwise.
        if document.partition(b"<detail>")[0].count(b'<env name="hostname">') > 1:
            continue
        before = _ENDING.search(data, max(0, title - 250), title)
        adjacent = before if before and not data[before.end() : title].strip() else None
        quote = text.quote(begin + max(0, document.find(b"<status>")))
        results.append(PlacedResult(parse_xml_result(document), quote, _ending(text, adjacent)))
    return tuple(results)


def _statistics(data: bytes) -> bytes:
    start = rfind(data, _STATS)
    return data[start:].partition(b"\n=== End Stats")[0] if start >= 0 else b""


def _count_jobs(block: bytes) -> int | None:
    """Count real jobs. The older totals, and those in the XML, are divided by the number of CPUs."""
    if real := _REAL_JOBS.search(block):
        return int(real[1])
    return len(_JOB_START.findall(block)) or (0 if _NO_JOBS in block else None)


def _tally_jobs(text: Text) -> JobTally:
    start = rfind(text.data, _STATS)
    ends = itertools.islice(_JOB_END.finditer(text.data, start), MOST_JOBS) if start >= 0 else ()
    return JobTally.of(text, (UserJob(end.start(), int(end[3]), end[1], int(end[2])) for end in ends))
