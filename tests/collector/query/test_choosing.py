"""``--at``, ``ENTRY/latest``, and ``cat`` without a node."""

import json

import pytest
from msgspec.structs import replace

from factory_collector.discover.tree import JobFiles
from factory_collector.index.database import open_index, transaction
from factory_collector.index.filters import Filters
from factory_collector.index.lookup import list_glideins
from factory_collector.indexing.saving import save_glidein, to_storable
from factory_collector.model.glidein import Glidein, History, NodeRun, Outcome
from tests.collector.conftest import block, single_node_job
from tests.collector.written import event
from tests.helpers import logs

NOON = 1798286400  # 2026-12-26 12:00 UTC


def run(node, seconds, outcome=Outcome.OK, end="ended"):
    return NodeRun(node, node, outcome, started=NOON + 20, **{end: NOON + seconds})


@pytest.mark.parametrize(
    ("at", "host", "expected"),
    [
        ("2026-12-26 11:59", None, ""),
        ("2026-12-26 12:00", "a", "1"),
        ("2026-12-26 12:00:00", "a", ""),
        ("2026-12-26 12:30", None, "1"),
        ("2026-12-26T06:30-06:00", "a", "1"),
        ("2026-12-26 12:30", "failed", ""),
        ("2026-12-26 12:02", "failed", "1"),
        ("2026-12-26 12:10:20", "lost", "1"),
        ("2026-12-26 12:12", "lost", ""),
        ("2026-12-26 12:30", "missing", ""),
        ("2026-12-26 12:30", "untimed", "1"),
        ("2026-12-26 13:01", None, ""),
        ("2026-12-26", None, "123"),
        ("2026-12-26 14:05", None, "23"),
        ("2026-12-28 09:00", None, "2"),
    ],
)
def test_at_lets_through_what_was_running_then(tmp_path, at, host, expected):
    nodes = (
        run("a", 3600),
        run("failed", 130, Outcome.FAILED),
        run("lost", 600, Outcome.LOST, "last_alive"),
        NodeRun("missing", "missing", Outcome.MISSING),
        NodeRun("untimed", "untimed"),
    )
    running = Glidein("2.0", "E", "", started=NOON + 7200, history=History("log", "running"))
    held, queued = (
        replace(running, job=job, history=History("log", state)) for job, state in (("3.0", "held"), ("4.0", "queued"))
    )
    glideins = [
        Glidein("1.0", "E", "", started=NOON + 20, ended=NOON + 3600, nodes=nodes),
        running,
        held,
        replace(queued, started=None),
    ]
    with open_index(tmp_path / "db", create=True) as connection, transaction(connection):
        for each in glideins:
            save_glidein(
                connection, JobFiles(tmp_path, each.job), to_storable(each, each.ended or NOON + 8000), fingerprint=""
            )
        found = list_glideins(connection, Filters.parse({"at": at, "host": (host,) if host else ()}))
        assert "".join(sorted(each.name[0] for each in found)) == expected


def test_at_works_for_ls_and_grep_and_names_itself_in_an_error(tree):
    logs("index", tree)
    started = json.loads(logs("show", "30.0", "--json").stdout)["nodes"][0]["started"]
    assert "30.0" in logs("ls", "--host", "node001", "--at", started).stdout
    assert ":node001:" in logs("grep", "Running on", "--at", started).stdout
    logs("grep", "Running on", "--at", "2020-01-01 10:00", code=1)
    assert "--at: 'noon' is not a time" in logs("ls", "--at", "noon", code=2).stderr


def test_latest_is_the_newest_that_is_not_just_waiting(tree, entry):
    (other := entry.with_name("entry_New")).mkdir()
    for directory in (entry, other):
        (directory / "condor_activity_20370101_fe.log").write_text(event(0, 99, "2037-01-01 10:00:00", "Job submitted"))
    logs("index", tree)
    latest = [json.loads(logs("show", f"{name}/latest", "--json").stdout)["job"] for name in ("entry_Demo_HPC", "New")]
    assert latest == ["30.0", "99.0"]
    assert " Demo_HPC/30.0 node002" in logs("show", "Demo_HPC/latest").stdout.splitlines()[-1]
    assert "Running on node001" in logs("cat", "Demo_HPC/latest", "node001").stdout
    assert "no job Nowhere/latest" in logs("show", "Nowhere/latest", code=1).stderr


def test_cat_needs_no_node_where_there_is_only_one(entry):
    single_node_job(entry, "5.0")
    job = entry / "job.5.0.out"
    assert logs("cat", job).stdout == logs("cat", job, "node001").stdout == job.read_text()
    assert logs("cat", job, "StartdLog").stdout == logs("cat", job, "node001", "startd").stdout != ""
    assert "has no node node009.example.org" in logs("cat", job, "node009.example.org", code=1).stderr
    for words in ((), ("startd",)):
        assert "name one of them: node[001-004]" in logs("cat", entry / "job.30.0.out", *words, code=2).stderr


def test_cat_takes_a_lone_nodes_extra_log_and_a_job_in_which_no_glidein_started(tmp_path):
    (folder := tmp_path / "job.1.0.nodes").mkdir()
    (folder / "_condor_stdout.n1").write_text("out\n")
    (folder / "extra_logs.n1").write_bytes(block("cvmfsexec.log", b"mounted\n"))
    assert logs("cat", folder, "cvmfsexec.log").stdout == "mounted\n"
    (tmp_path / "job.2.0.err").write_text("no such image\n")
    assert logs("cat", tmp_path / "job.2.0.err", "stderr").stdout == "no such image\n"
