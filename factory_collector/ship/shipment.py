"""One run of ``ship``. Each batch is sent, then cleared of what it replaces, and only then passed by the checkpoint."""

from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.hosts.sites_sql import sites_of_entries
from factory_collector.index.database import Connection
from factory_collector.index.lookup import ListedGlidein
from factory_collector.index.shipping import Checkpoint, readings_after, readings_among
from factory_collector.ship.bulk import Bulk, delete_action, index_action
from factory_collector.ship.client import Client
from factory_collector.ship.documents import digest, pack
from factory_collector.ship.retry import ShipError
from factory_collector.ship.server import ServerIndex
from factory_collector.ship.template import FORMAT_VERSION

_FRESH_STARTS = 3


class Refusal(NamedTuple):
    """A document that the server will not take, or an outdated one that it will not delete, which has no ``node``."""

    glidein: str
    node: str | None
    id: str
    reason: str


class ShipReport(Struct):
    """What one run did, counted whenever the checkpoint moves."""

    glideins: int = 0
    documents: int = 0
    deleted: int = 0
    running: int = 0
    forgotten: int = 0
    from_the_start: bool = False
    refused: list[Refusal] = field(default_factory=list)


class Shipment:
    """Brings the server's index up to date with ours. ``report`` is valid also after ``run`` has failed."""

    def __init__(self, connection: Connection, client: Client, *, index: str, factory: str, batch_size: int) -> None:
        self.report = ShipReport()
        self._connection, self._factory, self._batch_size = connection, factory, batch_size
        self._index = ServerIndex(client, index)
        self._bulk = Bulk(client, index, batch_size)
        self._sites = sites_of_entries(connection)

    def run(self, *, resend: bool = False, forget_refused: bool = False) -> None:
        """Send what the server lacks, and start again if its index is deleted meanwhile."""
        for _ in range(_FRESH_STARTS):
            identity = self._index.identity()
            try:
                self._fill(identity, resend, forget_refused)
            except ShipError as error:
                if error.kind != "index_not_found_exception":
                    raise
            else:
                if self._index.identity() == identity:
                    return
            self.report = ShipReport()
        raise ShipError("the index on the server is deleted again and again")

    def _fill(self, identity: str, resend: bool, forget_refused: bool) -> None:
        # Named by the UUID and not by the URL: an index that was deleted has to be filled again, one that moved not.
        checkpoint = Checkpoint(self._connection, f"{identity} {self._factory}", digest(FORMAT_VERSION))
        last = checkpoint.resume(self._sites, from_the_start=resend)
        self.report.from_the_start = last == 0
        if forget_refused:
            self.report.forgotten = checkpoint.forget_refused()
        owed = checkpoint.refused()
        while readings := readings_among(self._connection, owed, self._batch_size):
            self._ship(readings, checkpoint)
            owed = [id_ for id_ in owed if id_ > readings[-1].id]
        while readings := readings_after(self._connection, last, self._batch_size):
            self._ship(readings, checkpoint)
            last = readings[-1].id

    def _ship(self, readings: list[ListedGlidein], checkpoint: Checkpoint) -> None:
        # A running glidein is left out. Once it has ended it is indexed under a higher id, and sent then.
        ended = [each for each in readings if not each.glidein.is_running]
        # A glidein known only from its event log must not replace the nodes that were sent while it had logs.
        parcels = [pack(each, self._factory, self._sites) for each in ended if each.glidein.nodes or each.had_logs]
        documents = [(parcel, document) for parcel in parcels for document in parcel.documents]
        not_taken = self._bulk.send([index_action(document) for _, document in documents])
        # Asked for first readings too: the local index may have been rebuilt, and then knows of no earlier one.
        stale = self._index.stale(parcels) if parcels else {}
        not_deleted = self._bulk.send([delete_action(id_) for id_ in stale])
        refused = [(parcel, each["node"], each["id"]) for parcel, each in documents if each["id"] in not_taken]
        refused += [(stale[id_], None, id_) for id_ in not_deleted]
        checkpoint.advance([each.id for each in readings], {parcel.glidein_id for parcel, _, _ in refused})

        report, reasons = self.report, not_deleted | not_taken
        report.glideins += sum(bool(parcel.documents) for parcel in parcels)
        report.documents += len(documents) - len(not_taken)
        report.deleted += len(stale) - len(not_deleted)
        report.running += len(readings) - len(ended)
        report.refused += (Refusal(parcel.name, node, id_, reasons[id_]) for parcel, node, id_ in refused)
