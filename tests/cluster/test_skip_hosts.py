"""skip_hosts through real HTCondor, blahp and Slurm."""

import pytest

from tests.helpers import by_node, read_record, show

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize(("first", "tasks", "job_wrapper"), [(79, 3, None), (82, 6, "srun --no-kill")])
def test_a_listed_first_node_runs_no_glidein(entry, first, tasks, job_wrapper):
    listed, *others = (f"nid{number:03}" for number in range(first, first + 3))
    entry.enable("nersc", skip_hosts=f"{listed.upper()}.example.org,elsewhere[1-3]", start_seconds=900)
    entry.submit(nodes=3, first=first, NodeNumber=tasks, job_wrapper=job_wrapper).wait()
    assert "return value 0" in entry.events
    (launch,) = map(read_record, entry.file("nodes").glob("launch.*"))
    assert (launch["skipped"], launch["expected"].split()) == (listed, others)
    assert not list(entry.file("nodes").glob(f"*.{listed}*"))
    outcomes = by_node(show(entry.file("out")))
    assert {(node.partition(".")[0], outcome) for node, outcome in outcomes.items()} == {(n, "ok") for n in others}
    lines = entry.file("out").read_text().splitlines()
    assert lines[0].startswith("glidein-launcher: 2 node(s) expected")
    assert f"glidein-launcher:     1  skipped (skip_hosts)     {listed}" in lines
