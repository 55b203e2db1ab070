"""The ways in other than as the entry's executable, each to a normal end and to the time limit."""

import shutil

import pytest

from tests.helpers import by_node, launcher, logs, show

pytestmark = pytest.mark.cluster
WAYS = pytest.mark.parametrize(
    ("way", "runs"),
    [
        ("job-wrapper", ["nid067", "nid068"]),
        ("launchall", ["nid069", "nid070"]),
        ("launcher", ["nid071", "nid071.2", "nid071.3"]),
    ],
)


def submit(entry, way, runs, arguments, **attributes):
    entry.enable("slurm", "--via", way, *(["--glideins", "3"] if way == "launcher" else []))
    wrapper = shutil.copy(entry.script, entry.scratch) if way == "job-wrapper" else None
    hosts = len({run[:6] for run in runs})
    entry.submit(arguments, nodes=hosts, first=int(runs[0][3:]), job_wrapper=wrapper, **attributes).wait()
    for run in runs:
        assert entry.node_file("stdout", run).read_text().count("=== Condor starting") == 1
    assert entry.file("out").read_text().count("=== Condor starting") == 1
    return by_node(show(entry.file("out")))


@WAYS
def test_to_a_normal_end(entry, way, runs):
    assert submit(entry, way, runs, "-v fast") == dict.fromkeys(runs, "ok")
    launcher("check", entry.work / "job.condor")


@WAYS
def test_to_the_time_limit(entry, way, runs):
    assert submit(entry, way, runs, "-v fast -fault all=hang", BatchRuntime=60) == dict.fromkeys(runs, "walltime")
    for run in runs:
        assert "STARTING UP" in logs("cat", entry.file("out"), run, "startd").stdout


def test_several_glideins_on_each_of_several_nodes(entry):
    """The executable fans out a parent glidein to each node, and the hook gives each of its copies files."""
    entry.enable("slurm", "--via", "launcher", "--glideins", "2")
    entry.lines += f"transfer_input_files = $(transfer_input_files),glidein_startup.sh\nexecutable = {entry.script}\n"
    entry.submit(nodes=2, first=72).wait()
    for host in ("nid072", "nid073"):
        counts = [
            entry.node_file("stdout", host + suffix).read_text().count("Condor starting") for suffix in ("", ".2", ".3")
        ]
        assert counts == [0, 1, 1]
    assert set(by_node(show(entry.file("out"))).values()) == {"ok"}
