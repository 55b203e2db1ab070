"""Adds to the index's list the glideins that the schedds still hold, of which no logs have returned."""

import os
from pathlib import Path

from msgspec.structs import replace

from factory_collector.discover.file_names import as_text, job_number
from factory_collector.hosts.sites_sql import sites_of_entries
from factory_collector.index.database import Connection
from factory_collector.index.filters import Filters
from factory_collector.index.lookup import ListedGlidein, find_clusters, list_glideins
from factory_collector.index.unindexed import apply_filters
from factory_collector.model.glidein import Glidein, History, JobIncident, State
from factory_collector.query.schedds import STATES, JobAd
from factory_collector.read.evidence import clean, clean_or_none


def list_with_queue(
    connection: Connection, filters: Filters, limit: int | None, ads: list[JobAd]
) -> list[ListedGlidein]:
    """Return at least the ``limit`` newest glideins of the index and the queue. The schedd's state wins."""
    rows = {_key(each): each for each in find_clusters(connection, {ad["ClusterId"] for ad in ads})}
    sites = sites_of_entries(connection)
    current = {_key(each): _updated(rows.get(_key(each)), each) for each in (_from_ad(ad, sites) for ad in ads)}
    passing = apply_filters(filters, ((each.glidein, each.time) for each in current.values()))
    indexed = list_glideins(connection, filters, limit and limit + len(current))
    listed = [each for each in indexed if _key(each) not in current]
    listed += [each for position, each in enumerate(current.values()) if position in passing]
    return sorted(listed, key=lambda each: (each.time, job_number(each.glidein.job)[0]), reverse=True)


def _key(listed: ListedGlidein) -> tuple[Path, str]:
    return listed.tree_directory, listed.name


def _from_ad(ad: JobAd, sites: dict[str, str]) -> ListedGlidein:
    directory = Path(os.path.realpath(os.path.join(ad.get("Iwd", ""), ad.get("Out", "")))).parent
    state, frontend = STATES[ad["JobStatus"]], clean_or_none(ad.get("GlideinClient"))
    time = ad.get("EnteredCurrentStatus") or ad.get("QDate") or 0
    held = (JobIncident(time, "held", clean(ad.get("HoldReason", "")), 0),) if state == State.HELD else ()
    history = History("the schedd", state, frontend, submitted=ad.get("QDate"), incidents=held)
    entry = directory.name.removeprefix("entry_") if directory.name.startswith("entry_") else ad["GlideinEntryName"]
    glidein = Glidein(f"{ad['ClusterId']}.{ad['ProcId']}", as_text(entry), str(directory), frontend, history=history)
    return ListedGlidein(replace(glidein, indexed_site=sites.get(glidein.entry)), time, directory, directory)


def _updated(row: ListedGlidein | None, queued: ListedGlidein) -> ListedGlidein:
    old, new = row.glidein.history if row else None, queued.glidein.history
    if not row or not new:
        return queued
    if old and old.state == new.state:
        return row
    history = replace(old, state=new.state, incidents=old.incidents + new.incidents) if old else new
    notes = row.glidein.notes if row.node_count else ()
    return row._replace(glidein=replace(row.glidein, history=history, notes=notes), time=max(row.time, queued.time))
