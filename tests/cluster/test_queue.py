"""``ls`` with the bed's real schedd."""

import json
import os

import pytest

from tests.bed import BED, on_bed, on_the_factorys_network
from tests.helpers import logs, write_script

pytestmark = pytest.mark.cluster


# The bindings cannot meet this, so the bed's own commands have to.
REQUIRED = "SEC_DEFAULT_AUTHENTICATION = REQUIRED\nSEC_DEFAULT_AUTHENTICATION_METHODS = FS"


@pytest.mark.parametrize("security", ["", REQUIRED], ids=["bindings", "commands"])
def test_ls_shows_a_held_job_with_its_reason_before_and_after_it_is_indexed(entry, tmp_path, monkeypatch, security):
    for command in ("condor_q", "condor_status") if security else ():
        write_script(tmp_path / "bin" / command, f'exec {BED} run gfactory "exec {command} $(printf "%q " "$@")"')
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    logs("index", entry.tree)
    entry.enable()
    entry.lines += "hold = True\n"
    entry.submit()
    on_bed("gfactory", f"condor_qedit {entry.job} HoldReason '\"no such queue, token=s3cr3tvalue99\"'")
    (tmp_path / "condor_config").write_text(f"COLLECTOR_HOST = 127.0.1.1\n{security}\n")
    on_the_factory = {
        "prefix": on_the_factorys_network(),
        "env": os.environ | {"CONDOR_CONFIG": str(tmp_path / "condor_config")},
    }
    for _ in range(2):
        result = logs("ls", "--state", "held", "--entry", "Bed", **on_the_factory)
        (row,) = (line for line in result.stdout.splitlines() if line.startswith(f"{entry.job} "))
        assert (row.endswith("held: no such queue, token=[removed]"), result.stderr) == (True, "")
        logs("index", entry.tree)
    listed = json.loads(logs("ls", "--json", **on_the_factory).stdout)
    assert [each["state"] for each in listed if each["job"] == entry.job] == ["held"]
