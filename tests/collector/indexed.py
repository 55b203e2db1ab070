"""Puts made-up glideins straight into an index, where a test needs more of them than it could write logs for."""

from pathlib import Path

from factory_collector.diagnose.model import Glidein
from factory_collector.discover.tree import JobFiles
from factory_collector.index.database import transaction
from factory_collector.index.rows import to_rows
from factory_collector.index.store import save_glidein
from factory_collector.index.daily import sum_up_stale_days as settle


def glidein(job, started, runs, entry="HPC", **fields):
    return Glidein(f"{job}.0", entry, f"/logs/entry_{entry}", started=started, ended=started + 60, nodes=runs, **fields)


def store(connection, glideins):
    with transaction(connection):
        for each in glideins:
            files = JobFiles(Path(each.directory), each.job, f"job.{each.job}.out")
            save_glidein(connection, files, to_rows(each), "", each.ended)
        settle(connection)
