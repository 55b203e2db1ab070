"""Makes a list speak of the nodes that its filters ask for."""

from msgspec.structs import replace

from factory_collector.index.database import Connection
from factory_collector.index.filters import Filters
from factory_collector.index.lookup import ListedGlidein, select_runs
from factory_collector.model.groups import group_runs


def narrowed(connection: Connection, listed: ListedGlidein, filters: Filters) -> ListedGlidein:
    """Return a glidein with the worst trouble among the nodes that pass the filters, if they have any.

    Its one node is then the example of that trouble. This is for display: JSON keeps the worst of the whole glidein.
    """
    if not filters.on_nodes or listed.node_count < 2 or not listed.worst_nodes:
        return listed
    groups = group_runs(select_runs(connection, listed.id, filters.for_runs()))
    if not groups or (worst := groups[0]).example.is_healthy:
        return listed
    glidein = replace(listed.glidein, reason=worst.example.reason, nodes=(worst.example,))
    return listed._replace(glidein=glidein, worst_nodes=worst.hosts, worst_cause=worst.label)
