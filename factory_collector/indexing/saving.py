"""Stores a diagnosed glidein both in the index's own tables and in the history of its hosts."""

from msgspec import Struct

from factory_collector.discover.tree import JobFiles
from factory_collector.hosts.history_sql import delete_result, save_result
from factory_collector.hosts.results import GlideinResult, glidein_result
from factory_collector.hosts.sites_sql import save_logged_site
from factory_collector.index import store
from factory_collector.index.database import Connection
from factory_collector.index.rows import Rows, to_rows
from factory_collector.model.glidein import Glidein


class Storable(Struct, frozen=True):
    """What is stored of a glidein. The workers prepare it, so that the one process that writes has little to do."""

    rows: Rows
    result: GlideinResult
    glidein_site: str | None


def to_storable(glidein: Glidein, time: int) -> Storable:
    return Storable(to_rows(glidein, time), glidein_result(glidein, time), glidein.glidein_site)


def save_glidein(
    connection: Connection, files: JobFiles, storable: Storable, generation: int = 0, **columns: object
) -> None:
    """Store a glidein in place of any earlier reading of it, within a transaction. ``columns`` describe its files."""
    result, directory_id = storable.result, store.add_directory(connection, files.directory, generation)
    save_logged_site(connection, result.entry, storable.glidein_site, result.started)
    earlier = store.delete_glidein(connection, directory_id, files.job)
    # A run that began after the earlier one had ended is another run, and the hosts keep what the first one showed.
    if earlier and not earlier["time"] < result.started < result.ended:
        delete_result(connection, earlier["trial_id"])
    columns |= {"directory_id": directory_id, "trial_id": save_result(connection, result)}
    store.add_glidein(connection, files, storable.rows, columns)
