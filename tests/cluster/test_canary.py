"""The trial job, run on the bed's factory as an operator would."""

import json
import subprocess
import sys

import pytest

from tests.bed import ROOT, on_bed, require_bed
from tests.helpers import REPO

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """The launcher's command, installed for the bed's own Python."""
    require_bed()
    target = (
        ROOT / "tmp" / f"installed.{tmp_path_factory.getbasetemp().parent.name}.{tmp_path_factory.getbasetemp().name}"
    )
    version = on_bed("root", "python3 -V").split()[1]
    wheels = tmp_path_factory.mktemp("wheels")
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", wheels, REPO], check=True)
    options = ["--upgrade", "--target", target, "--python-version", version, "--only-binary=:all:"]
    subprocess.run([*pip, "install", *options, *wheels.glob("*.whl")], check=True)
    return f"PYTHONPATH={target} python3 {target}/bin/glidein-launcher"


def trial(command, entry, code, *options):
    line = f"{command} canary {entry.work}/job.condor --json --dir {entry.work} {' '.join(options)}; test $? = {code}"
    steps = json.loads(on_bed("gfactory", line))["steps"]
    assert not list(entry.logs.iterdir()), "a trial must leave the factory's logs alone"
    return {step["name"]: step for step in steps}


def failures(steps):
    return {name: step["detail"] for name, step in steps.items() if not step["ok"]}


@pytest.mark.parametrize(("route", "way"), [("ssh", "executable"), ("hosted", "executable"), ("ssh", "launchall")])
def test_a_sound_entry_of_a_hundred_nodes_is_tried_on_two(command, entry, route, way):
    entry.enable("slurm", "--via", way).describe(
        route=route, nodes=100, BatchExtraSubmitArgs='"--exclude=nid[001-074]"'
    )
    steps = trial(command, entry, 0)
    nodes = [step["detail"] for name, step in steps.items() if name.startswith("node ")]
    assert len(nodes) == 2
    assert all("saw the sandbox and its inputs, files returned" in detail for detail in nodes)


def test_a_wrapper_that_fails_on_one_node_is_named(command, entry):
    entry.enable(node_setup='[[ $GLIDEIN_NODE == nid076 ]] && echo "no image here" >&2 && exit 9; true')
    entry.describe(nodes=2, first=75)
    assert failures(trial(command, entry, 1)) == {
        "node nid076": "started, and the probe ended with code 9: no image here"
    }


def test_a_refusal_by_the_site_is_the_step_that_failed(command, entry):
    entry.enable().describe(BatchExtraSubmitArgs='"--partition=nonesuch"')
    ((step, detail),) = failures(trial(command, entry, 1)).items()
    assert step == "reach the site"
    assert "nonesuch" in detail


def test_a_folder_that_does_not_return_is_the_step_that_failed(command, entry):
    entry.enable()
    entry.lines = "".join(line for line in entry.lines.splitlines(True) if "MY.TransferOutput" not in line)
    entry.describe(route="ce", nodes=2, first=77)
    assert list(failures(trial(command, entry, 1))) == ["return the folder"]


def test_a_trial_that_never_starts_is_removed(command, entry):
    entry.enable().describe(BatchExtraSubmitArgs='"--begin=now+1hour"')
    steps = trial(command, entry, 1, "--timeout=25")
    assert list(failures(steps).values()) == ["not within 25 s, so the job was removed"]
    job = steps["submit"]["detail"].split()[1].rstrip(",")
    assert on_bed("gfactory", f"condor_q {job} -af JobStatus").strip() in ("", "3")
