"""The whole loop on real HTCondor and Slurm: a node fails, is excluded, and recovers."""

import json

import pytest

from tests.bed import on_bed
from tests.helpers import by_node, logs, show

pytestmark = pytest.mark.cluster

# The entry's own exclusion, which leaves it nid085 to nid088. Slurm takes the first three.
OWN = "batch_extra_submit_args = --exclude=nid[001-084,089-100] --comment=kept\n"


def test_a_failing_node_is_listed_left_out_and_listed_as_recovered(entry):
    launcher_lines = entry.enable().lines
    sinfo = on_bed("hpc", "sinfo -h -o %N")

    def run(line, arguments, routes):
        entry.lines = launcher_lines + line
        jobs = [entry.submit(arguments, route, nodes=3, BatchExtraSubmitArgs=None).job for route in routes]
        for entry.job in jobs:
            entry.wait()
        logs("index", entry.tree)
        return [sorted(by_node(show(job))) for job in jobs]

    def states():
        return {host["host"]: host["state"] for host in json.loads(logs("hosts", "--json").stdout)}

    def printed(*words):
        return logs("hosts", "exclude", "--nodes", "-", *words, input=sinfo).stdout

    faulty = "-v fast -fault nid086=scratch"
    assert run(OWN, faulty, ["ssh"] * 3) == [["nid085", "nid086", "nid087"]] * 3
    assert states() == {"nid085": "good", "nid086": "bad", "nid087": "good"}

    # A host that the site has since removed would make sbatch refuse the job.
    logs("hosts", "mark", "nid999")
    on_bed("hpc", f"sbatch --test-only --exclude='{printed('--format', 'slurm').strip()}' --wrap true")
    assert "Invalid node name" in on_bed("hpc", "sbatch --test-only --exclude=nid999 --wrap true 2>&1", check=False)

    line = printed("--format", "submit", "--config", entry.work / "job.condor")
    assert line == "batch_extra_submit_args = --exclude=nid[001-084,086,089-100] --comment=kept\n"
    assert run(line, faulty, ["ssh", "hosted"]) == [["nid085", "nid087", "nid088"]] * 2
    with_exclusion = entry.work / "excluding.condor"
    (entry.work / "job.condor").rename(with_exclusion)

    run(OWN, "-v fast", ["ssh"] * 3)
    assert states()["nid086"] == "recovered"
    assert printed("--format", "submit", "--config", with_exclusion) == OWN
