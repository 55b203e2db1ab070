"""The hosts, one host's history, and one incident."""

import itertools
import time
from collections import Counter
from collections.abc import Collection

from flask import Response
from msgspec.structs import replace

from factory_collector.hosts.documents import history_document, host_document, incident_document, step_document
from factory_collector.hosts.incidents import Incident
from factory_collector.hosts.listing import (
    Host,
    SeveralSitesError,
    Step,
    entries_meant,
    find_host,
    find_site,
    host_history,
    list_hosts,
    list_incidents,
)
from factory_collector.hosts.verdict import EXPIRY_DAYS, HostRun, HostState
from factory_collector.hosts.verdict_sql import HostFilter, count_ahead_of, count_states, sort_key
from factory_collector.index.database import Connection
from factory_collector.model.glidein import DAY
from factory_collector.parse.user_input import parse_host_ranges
from factory_collector.query.jobs import indexed_during
from factory_collector.web.context import (
    AmbiguousError,
    answer,
    flag,
    index,
    number,
    refuse_with_form,
    text,
    texts,
    views,
)
from factory_collector.web.links import Address, link
from factory_collector.web.paging import Listing, requested_page
from glidein_plugin.common.errors import InputError, NothingMatchedError
from glidein_plugin.common.hostlist import natural_order

_PAGE_SIZE = 100
_INCIDENTS = 10
_STATES = [*map(str, HostState)]


@views.get("/hosts")
def hosts_page() -> Response:
    with index() as connection:
        everywhere = count_states(connection, HostFilter())
        try:
            sites = list(dict.fromkeys(find_site(connection, site) for site in texts("site")))
            wanted = HostFilter(
                sites,
                parse_host_ranges("host", texts("host")),
                texts("state", _STATES),
                entries=entries_meant(connection, texts("site")),
            )
            # Each count is a link that replaces the filter on the state, and keeps the others.
            counts = count_states(connection, replace(wanted, states=())) if sites or wanted.hosts else everywhere
            totals: Counter[str] = Counter()
            for its in counts.values():
                totals.update(its)
            page = requested_page(_listing(connection, wanted, totals), _PAGE_SIZE)
            most_incidents = None if flag("all") else _INCIDENTS
        except InputError as error:
            return refuse_with_form("hosts.html", error, sites=list(everywhere), states=_STATES)
        incidents = [] if page.skipped else list_incidents(connection, wanted.now - EXPIRY_DAYS * DAY, sites)
    incidents = [each for each in incidents if not wanted.hosts or _touches(each, wanted.hosts)]
    return answer(
        "hosts.html",
        lambda: (
            page.document()
            | {"states": totals, "hosts": list(map(host_document, page.rows))}
            | {"incidents": list(map(incident_document, incidents))}
        ),
        page=page,
        sites=list(everywhere),
        states=_STATES,
        totals=totals,
        incidents=incidents[:most_incidents],
        incident_count=len(incidents),
    )


def _listing(connection: Connection, wanted: HostFilter, totals: Counter[str]) -> Listing:
    return Listing(
        total=sum(totals[state] for state in set(wanted.states or _STATES)),
        read=lambda skip, most: list_hosts(connection, wanted, skip, most),
        key=lambda host: sort_key(host.state, host.site, host.host),
        key_types=(int, str, str),
        count_ahead_of=lambda key: count_ahead_of(connection, wanted, key),
    )


def _touches(incident: Incident, hosts: Collection[str]) -> bool:
    return any(host in hosts for _, host in incident.hosts)


@views.get("/host")
def host_page() -> Response:
    with index() as connection:
        host = _requested_host(connection)
        steps, discarded = host_history(connection, host)
        page = requested_page(_newest_first(steps), _PAGE_SIZE)
        rows = [(step.event.time, step_document(step), _glidein_of(connection, step)) for _, step in page.rows]
        blamed = [step for step in steps if step.blamed]
        last_failure = _glidein_of(connection, blamed[-1]) if blamed else None
    return answer(
        "host.html",
        lambda: history_document(host, steps, discarded),
        host=host,
        strip=[step for step in steps[-_PAGE_SIZE:] if isinstance(step.event, HostRun)],
        rows=rows,
        last_failure=last_failure,
        discarded=discarded,
        page=page,
    )


def _requested_host(connection: Connection) -> Host:
    if not (name := text("name")):
        raise InputError("say which host, with name=HOST")
    try:
        return find_host(connection, text("site") or None, name)
    except SeveralSitesError as error:
        choices = {site: link("/host", name=name, site=site) for site in error.sites}
        raise AmbiguousError(f"several sites have a host {name}", "site", choices) from error


def _newest_first(steps: list[Step]) -> Listing:
    """A row is a key and a step. Steps of one second are told apart by their order."""
    by_second = itertools.groupby(steps, lambda step: step.event.time)
    rows = [((second, place), step) for second, its in by_second for place, step in enumerate(its)][::-1]
    return Listing(
        total=len(rows),
        read=lambda skip, most: rows[skip : skip + most],
        key=lambda row: row[0],
        key_types=(int, int),
        count_ahead_of=lambda key: sum(its > key for its, _ in rows),
    )


def _glidein_of(connection: Connection, step: Step) -> Address | None:
    """The hosts' history outlives the glideins in the index."""
    if not isinstance(run := step.event, HostRun):
        return None
    found = indexed_during(connection, [f"{run.entry}/{run.job}"], run.time, run.time)
    return next(map(Address.of_listed, found.values()), None)


@views.get("/incident")
def incident_page() -> Response:
    """An incident has no id, since it grows and merges. One of its glideins and a time within it stand for it."""
    glidein, moment = text("glidein"), number("time", 0, least=0)
    with index() as connection:
        incidents = list_incidents(connection, min(moment, int(time.time()) - EXPIRY_DAYS * DAY))
        found = [each for each in incidents if each.first <= moment <= each.last and glidein in each.glideins]
        if not found:
            raise NothingMatchedError("the hosts' history has no such incident")
        # The one that began then, if a glidein is in two.
        incident = max(found, key=lambda each: each.first)
        indexed = indexed_during(connection, incident.glideins, incident.first, incident.last)
    return answer(
        "incident.html",
        lambda: incident_document(incident) | {"glideins": incident.glideins},
        incident=incident,
        hosts=sorted(incident.hosts, key=lambda pair: (pair[0], natural_order(pair[1]))),
        addresses={reference: Address.of_listed(listed) for reference, listed in indexed.items()},
    )
