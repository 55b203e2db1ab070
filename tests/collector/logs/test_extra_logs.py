"""The files that a node's scripts wrote are logs like any other."""

import json

import pytest

from factory_collector.logs.log_types import is_among, parse_log_type, type_of_extra_log
from tests.collector.conftest import block
from tests.collector.written import failed_in_script, stdout, write_job
from tests.helpers import logs, show

NOISE = b"mounting\nERROR: the first mirror is sulking\n"
ERROR = "FATAL: the gizmo is out of whack"


def add_logs(job, node, files):
    blocks = (block(name, content) for name, content in files.items())
    (job.with_suffix(".nodes") / f"extra_logs.{node}").write_bytes(b"".join(blocks))


@pytest.fixture
def job(tmp_path):
    job = write_job(tmp_path / "entry_A", "1.0", {"n1": failed_in_script("n1", ""), "n2": (stdout("n2"), "")})
    add_logs(job, "n1", {"cvmfsexec.log": f"{ERROR}\n".encode() + NOISE, "notes": b"a note\n", "stderr": b"mine\n"})
    add_logs(job, "n2", {"cvmfsexec.log": NOISE})
    logs("index", tmp_path)
    return job


@pytest.mark.parametrize("name", ["a.log", "notes", "stderr", "extra", "extra.x", "starter.log", "MyLog.txt", "id_x.y"])
def test_no_name_collides_with_another_log(name):
    kind = type_of_extra_log(name)
    assert parse_log_type(kind) == kind
    assert is_among(kind, ("extra",))
    assert not is_among(kind, ("stderr", "starter"))


@pytest.mark.usefixtures("job")
def test_cat_and_tail_take_the_files_name():
    assert logs("cat", "1.0", "n2", "cvmfsexec.log").stdout == NOISE.decode()
    assert logs("cat", "1.0", "n1", "notes").stdout == "a note\n"
    assert logs("cat", "1.0", "n1", "extra.stderr").stdout == "mine\n"
    assert "Validation error" in logs("cat", "1.0", "n1", "stderr").stdout
    assert logs("tail", "1.0", "n2", "cvmfsexec.log", "-n", "1").stdout == "ERROR: the first mirror is sulking\n"
    assert "its logs: stdout, stderr, cvmfsexec.log" in logs("cat", "1.0", "n2", "other.log", code=1).stderr


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize("option", [[], ["--log", "extra"], ["--log", "cvmfsexec.log"]])
def test_grep_and_diff_read_them(option):
    (hit,) = json.loads(logs("grep", "gizmo", "--json", *option).stdout)
    assert (hit["node"], hit["log"], hit["file"], hit["line"]) == ("n1", "cvmfsexec.log", "extra_logs.n1", 1)
    difference = logs("diff", "1.0", "n1", *option).stdout
    assert ERROR in difference
    assert "sulking" not in difference


@pytest.mark.usefixtures("job")
def test_the_reason_may_stand_in_one_and_show_names_them():
    node = show("1.0")["nodes"][0]
    assert [node["reason"][key] for key in ("text", "log", "line")] == [ERROR, "cvmfsexec.log", 1]
    assert node["extra_logs"] == ["cvmfsexec.log", "extra.notes", "extra.stderr"]
    shown = logs("show", "1.0").stdout
    assert "Extra logs: cvmfsexec.log, extra.notes (on 1 node)" in shown
    assert shown.endswith("cat 1.0 n1 cvmfsexec.log\n")
    assert f"| {ERROR}\n    | mounting" in logs("report", "1.0").stdout


def test_the_log_that_is_named_after_the_failed_script_has_its_last_word(tmp_path):
    job = write_job(tmp_path, "1.0", {"n1": failed_in_script("n1", "", script="check_gizmo.sh")})
    add_logs(job, "n1", {"other.log": b"all done\n", "check-gizmo.log": b"weighing\nthe gizmo weighs 3 kg\n"})
    assert show(job)["reason"]["text"] == "the gizmo weighs 3 kg"


def test_an_operators_rule_reads_them(job, tmp_path):
    (tmp_path / "rules.yaml").write_text("- {pattern: sulking, log: cvmfsexec.log, finding: slow_mirror}")
    document = json.loads(logs("show", job, "--rules", tmp_path / "rules.yaml", "--json").stdout)
    assert document["findings"] == {"slow_mirror": 2}
