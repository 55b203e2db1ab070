"""One ticket for the many glideins that had trouble on a host or at an entry. It holds no secret."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from factory_collector.index import lookup
from factory_collector.index.database import Connection
from factory_collector.index.filters import Filters
from factory_collector.model.glidein import HARMLESS, TROUBLE, UNKNOWN, Glidein, NodeRun
from factory_collector.model.groups import Group, group_runs
from factory_collector.model.json_keys import GROUP, Document, group_document, iso_time
from factory_collector.model.phrases import count, node_hours, why_no_nodes
from factory_collector.parse.masking import mask
from factory_collector.parse.wording import fit
from factory_collector.query import ticket
from factory_collector.query.jobs import load_job
from glidein_plugin.common.errors import NothingMatchedError
from glidein_plugin.common.hostlist import fold_hosts

_MOST_CAUSES = 10
_HOSTS_WIDTH = 200


class Case(NamedTuple):
    """The nodes of one glidein that had one cause. A job that left no node's logs has no ``group``."""

    listed: lookup.ListedGlidein
    group: Group | None

    @property
    def runs(self) -> tuple[NodeRun, ...]:
        return self.group.runs if self.group else ()

    @property
    def started(self) -> int | None:
        return min(filter(None, (run.started for run in self.runs)), default=self.listed.glidein.started)

    @property
    def ended(self) -> int | None:
        ends = (run.ended or run.last_alive for run in self.runs)
        return max(filter(None, ends), default=self.listed.glidein.ended)

    @property
    def cause_key(self) -> str:
        """What it shares with the cases of the same cause in other glideins."""
        if not self.group:
            return mask(why_no_nodes(self.listed.glidein))
        run = self.group.example
        # That a log was cut, or shared, means nothing to a site.
        return replace(run, findings=tuple(each for each in run.findings if each not in HARMLESS)).fingerprint


class JointTicket(NamedTuple):
    """Of ``total`` glideins, ``in_trouble`` had some. ``cases`` are those of the newest of them."""

    total: int
    in_trouble: int
    cases: list[Case]
    text: str

    @property
    def sites(self) -> list[str]:
        return _distinct(case.listed.glidein.site_name for case in self.cases)

    def document(self) -> Document:
        """Return it as ``report --json`` prints it."""
        numbers = {"glideins": self.total, "in_trouble": self.in_trouble}
        return numbers | {"cases": [*map(_case_document, self.cases)], "text": self.text}


def joint_ticket(connection: Connection, filters: Filters, limit: int | None) -> JointTicket:
    """Return the ticket for the newest glideins in trouble that pass the filters, and their nodes that do."""
    troubled = filters.replace(trouble=True)
    where = Filters(
        **{name: value for name, value in filters.items() if name == "host" or name not in filters.on_nodes}
    )
    total, in_trouble = (lookup.count_glideins(connection, each) for each in (where, troubled))
    cases = []
    for listed in list(lookup.list_glideins(connection, troubled, limit)):
        groups = group_runs(lookup.select_runs(connection, listed.id, troubled.for_runs()))
        cases += [Case(listed, group) for group in groups] or [Case(listed, None)]
    if not cases:
        found = f"none of the {count(total, 'glidein')} there had trouble" if total else "no glidein matches"
        raise NothingMatchedError(f"{found}, so there is nothing to report")
    place = f"on {fold_hosts(filters['host'])}" if "host" in filters else f"at {', '.join(_entries(cases))}"
    lines = [f"GlideinWMS pilot jobs {fit(place, _HOSTS_WIDTH)}: {in_trouble:,} of {total:,} had trouble"]
    if (shown := len({case.listed.id for case in cases})) < in_trouble:
        lines += ["", f"These are the newest {shown:,}."]
    for site in _distinct(case.listed.glidein.site_name for case in cases):
        lines += _about_a_site(connection, site, [case for case in cases if case.listed.glidein.site_name == site])
    return JointTicket(total, in_trouble, cases, ticket.as_pasted(lines))


def _distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))


def _entries(cases: list[Case]) -> list[str]:
    return sorted({case.listed.glidein.entry for case in cases})


def _about_a_site(connection: Connection, site: str, cases: list[Case]) -> Iterator[str]:
    glideins = [case.listed.glidein for case in cases]
    wasted = sum(run.wasted_seconds or 0 for case in cases for run in case.runs)
    yield ""
    yield from ticket.fields(
        ("Site", site if [site] != _entries(cases) else None),
        ("Entry", ", ".join(_entries(cases))),
        ("Gatekeeper", ", ".join(_distinct(each.gatekeeper for each in glideins)) or UNKNOWN),
        ("Account", ", ".join(_distinct(each.account for each in glideins)) or UNKNOWN),
        ("Frontend", ", ".join(_distinct(each.frontend for each in glideins))),
        ("From", ticket.in_utc(min(case.started or case.listed.time for case in cases))),
        ("Until", ticket.in_utc(max(case.ended or case.listed.time for case in cases))),
        ("Wasted", node_hours(wasted) if wasted else None),
    )
    by_cause: dict[str, list[Case]] = {}
    for case in cases:
        by_cause.setdefault(case.cause_key, []).append(case)
    causes = sorted(by_cause.values(), key=lambda its: (_is_mere_finding(its[0]), -len(its)))
    for its in causes[:_MOST_CAUSES]:
        yield from ("", *_about_a_cause(connection, its))
    if rest := [case for its in causes[_MOST_CAUSES:] for case in its]:
        yield from ("", f"{count(_jobs(rest), 'job')} with other causes:", *_table(rest))


def _is_mere_finding(case: Case) -> bool:
    return bool(case.group and case.group.example.outcome not in TROUBLE)


def _jobs(cases: list[Case]) -> int:
    return len({case.listed.id for case in cases})


def _about_a_cause(connection: Connection, cases: list[Case]) -> Iterator[str]:
    example = min(cases, key=lambda case: (case.listed.logs_removed, bool(case.runs and case.runs[0].findings)))
    glidein, jobs = example.listed.glidein, count(_jobs(cases), "job")
    if not example.group:
        yield f"{jobs} without a node's logs"
        yield from ticket.fields(*ticket.reason_fields(glidein.reason) or [("Why", why_no_nodes(glidein))])
        yield from ("", *_table(cases))
        return
    run, runs = example.group.example, [run for case in cases for run in case.runs]
    yield f"{count(len(runs), 'node')} in {jobs}: {', '.join(run.state_in_words)}"
    yield from ticket.fields(
        ("Hosts", ticket.hosts_of(runs)), *ticket.cause_fields(run), *(("Advice", each) for each in run.all_advice)
    )
    yield from ("", *_table(cases))
    yield from ticket.quotation(load_job(connection, example.listed), run, f"job {_id_at_the_site(glidein)}, ")


def _id_at_the_site(glidein: Glidein) -> str:
    """Until a glidein has run behind a CE, only the CE's id for it is known."""
    grid_job = glidein.history and glidein.history.grid_job
    return glidein.batch_job or (f"{grid_job.split()[-1]} at the CE" if grid_job else UNKNOWN)


def _table(cases: list[Case]) -> list[str]:
    rows = [("Batch job", "Started", "Ended", "Factory job", "Hosts")]
    for case in cases:
        glidein = case.listed.glidein
        times = ticket.in_utc(case.started) or "-", ticket.in_utc(case.ended) or "-"
        hosts = fit(ticket.hosts_of(case.runs), _HOSTS_WIDTH) or "-"
        rows.append((_id_at_the_site(glidein), *times, f"{glidein.entry}/{case.listed.name}", hosts))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _case_document(case: Case) -> Document:
    glidein = case.listed.glidein
    about: Document = {"entry": glidein.entry, "job": glidein.job, "batch_job": glidein.batch_job}
    about |= {"site_name": glidein.site_name, "account": glidein.account, "gatekeeper": glidein.gatekeeper}
    about |= {"started": iso_time(case.started), "ended": iso_time(case.ended)}
    if case.group:
        return about | group_document(case.group)
    return about | dict.fromkeys(GROUP) | {"count": 0, "nodes": "", "cause": why_no_nodes(glidein)}
