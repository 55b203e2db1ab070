import json
import os
import shutil
import time
import zipfile

import pytest

from tests.collector.conftest import copy_job
from tests.collector.written import event, stdout, write_job
from tests.helpers import UNPRIVILEGED, by_node, logs, show


def contents(tree):
    return {path.relative_to(tree) for path in tree.rglob("*")}


def clean(entry, job):
    """Do as the factory's cleaner does."""
    for suffix in ("out", "err"):
        (entry / f"job.{job}.{suffix}").unlink()


def age(folder, days=9000):
    for path in (*folder.iterdir(), folder):
        os.utime(path, (time.time() - days * 86400,) * 2, follow_symlinks=False)


def test_only_folders_whose_stdout_is_gone_are_removed(tree, entry, tmp_path):
    copy_job(entry, "31.0")
    outside = tmp_path / "outside"
    shutil.copytree(entry / "job.30.0.nodes", outside / "job.50.0.nodes")
    age(outside / "job.50.0.nodes")
    (entry / "job.31.0.nodes" / "link").symlink_to(outside)
    (entry / "job.40.0.nodes").symlink_to(outside)
    (entry / "linked").symlink_to(outside)
    (entry / "job.41.0.nodes").write_text("a file")
    for name in ("job.x.nodes", "job.42.0.nodes.keep", "other.nodes"):
        (entry / name).mkdir()
        age(entry / name)
    logs("index", tree)
    clean(entry, "31.0")
    before, outside_before = contents(tree), contents(outside)

    assert "Would remove 1 folder" in logs("prune", "--dry-run").stdout
    assert contents(tree) == before
    assert "Removed 1 folder" in logs("prune").stdout
    assert contents(tree) == {path for path in before if "job.31.0.nodes" not in path.parts}
    assert contents(outside) == outside_before
    assert len(show("31")["nodes"]) == 4


def test_a_folder_that_may_still_be_arriving_is_kept_until_it_is_old(tree, entry):
    (entry / "job.30.0.out").unlink()
    assert "may still be arriving" in logs("prune", tree).stdout
    assert (entry / "job.30.0.nodes").exists()
    age(entry / "job.30.0.nodes")
    logs("prune", tree)
    assert not (entry / "job.30.0.nodes").exists()


def test_without_an_index_it_needs_a_path():
    assert "name the PATH" in logs("prune", code=2).stderr


@pytest.fixture
def five(tmp_path):
    """Jobs 1 to 5, of 100 kB each and that many days old. A node of job 5 failed."""
    entry = tmp_path / "five" / "entry_X"
    for job in range(1, 6):
        write_job(entry, f"{job}.0", {"n1": (stdout("n1", error="full" if job == 5 else None), "x" * 100_000)})
        age(entry / f"job.{job}.0.nodes", job)
    return entry


def folders(entry):
    return [int(path.name.split(".")[1]) for path in sorted(entry.glob("*.nodes"))]


@pytest.mark.parametrize(
    ("limits", "left"),
    [
        ([], [1, 2, 3, 4, 5]),
        (["--max-age", "60h"], [1, 2]),
        (["--max-size", "350kB"], [1, 2, 5]),
        (["--max-size", "0.15MB"], [5]),
        (["--max-size", "0B"], []),
        (["--max-size", "250kB", "--max-age", "4.5d"], [1, 2]),
        (["--max-size", "0B", "--arrival-seconds", "200000"], [1, 2]),
    ],
)
def test_by_age_and_size_with_failures_last_and_indexed_first(five, limits, left):
    planned = json.loads(logs("prune", five, *limits, "--dry-run", "--json", "--db", five.parent / "other").stdout)
    assert folders(five) == [1, 2, 3, 4, 5]
    assert json.loads(logs("prune", five, *limits, "--json").stdout)["removed"] == planned["removed"]
    assert (folders(five), len(list(five.glob("job.*.out")))) == (left, 5)
    logs("index", five)
    assert (by_node(show("5")), by_node(show("4"))) == ({"n1": "failed"}, {"n1": "ok"})


@pytest.mark.parametrize(
    "limit", ["--max-size=50", "--max-size=big", "--max-age=7", "--max-age=6m", "--archive-age=1d"]
)
def test_a_limit_that_could_be_misread_removes_nothing(five, limit):
    assert limit.partition("=")[0] in logs("prune", five, limit, code=2).stderr
    assert len(folders(five)) == 5


def test_a_folder_that_arrives_under_an_old_id_is_spared(five):
    logs("index", five)
    clean(five, "1.0")
    os.utime(five / "job.1.0.nodes", (time.time() + 5,) * 2)
    assert "may still be arriving" in logs("prune").stdout


def test_archives_are_read_by_cat_grep_and_show_until_they_expire(tree, entry, tmp_path):
    def answers():
        commands = (["cat", "30", "node001", "startd"], ["grep", "-c", "STARTING|MB free"], ["diff", "30", "node002"])
        return [logs(*words).stdout for words in (*commands, ["report", "30"])]

    logs("index", tree)
    before, original = answers(), (entry / "job.30.0.nodes" / "_condor_stderr.node002").read_bytes()
    limits = ["--max-age", "0s", "--arrival-seconds", "0", "--archive", tmp_path / "archive", "--archive-age", "1d"]
    (archive,) = json.loads(logs("prune", *limits, "--json").stdout)["archived"]
    clean(entry, "30.0")
    logs("index")
    assert (list(entry.iterdir()), answers(), show("30")["logs_removed"]) == ([], before, False)
    assert zipfile.ZipFile(archive).read("job.30.0.nodes/_condor_stderr.node002") == original
    assert (show(archive)["entry"], by_node(show(archive))) == ("Demo_HPC", by_node(show("30")))

    os.truncate(archive, 3000)
    assert "damaged" in logs("cat", "30", "node001", code=2).stderr
    (tmp_path / "archive" / "notes.txt").touch()
    for path in (archive, tmp_path / "archive" / "notes.txt"):
        os.utime(path, (1e9, 1e9))
    assert json.loads(logs("prune", *limits, "--json").stdout)["expired"] == [archive]
    assert show("30")["logs_removed"]


def test_a_folder_stays_if_its_archive_cannot_be_whole(five, tmp_path):
    (five / "job.1.0.err").chmod(0)
    result = logs("prune", five, "--max-age=1s", "--archive", tmp_path / "archive", prefix=UNPRIVILEGED, code=2)
    assert "cannot archive and remove" in result.stderr
    assert (folders(five), len(list((tmp_path / "archive").rglob("*.zip*")))) == ([1], 4)


def test_a_folder_stays_if_the_index_could_not_read_it(five):
    (five / "job.1.0.nodes" / "_condor_stderr.n1").chmod(0)
    assert "cannot be read" in logs("prune", five, "--max-age=1s", prefix=UNPRIVILEGED, code=2).stderr
    assert folders(five) == [1]


def test_a_failed_folder_does_not_go_in_place_of_one_that_has_just_come(five):
    logs("prune", five, "--max-size=0.15MB", "--arrival-seconds=200000")
    assert folders(five) == [1, 2, 5]


def test_the_folder_of_a_transfer_that_broke_off_stays_for_a_week(five):
    held = "Job was held.\n\ttransfer failed\n\tCode 12 Subcode 2"
    (five / "condor_activity_20261225_fe.log").write_text(event(12, 1, "2026-12-25 10:00:00", held))
    clean(five, "1.0")
    logs("prune", five)
    assert 1 in folders(five)
    age(five / "job.1.0.nodes", 8)
    logs("prune", five)
    assert 1 not in folders(five)


def test_with_an_index_that_takes_no_more_only_what_it_holds_is_removed(five, tmp_path):
    db = tmp_path / "full" / "db"
    logs("index", five, "--db", db)
    write_job(five, "6.0", {"n1": (stdout("n1"), "")})
    age(five / "job.6.0.nodes")
    result = logs("prune", "--max-age=1s", "--db", db, prefix=["prlimit", "--fsize=100"], code=2)
    assert "kept 1 folder that the index has not read" in result.stderr
    assert folders(five) == [6]


def test_the_index_and_the_host_history_have_their_own_limits(five):
    logs("prune", five, "--max-age", "1s")
    clean(five, "5.0")
    logs("hosts", "mark", "n1")
    assert "1 glidein from the index" in logs("prune", "--index-age", "0s", "--dry-run").stdout
    logs("prune", "--index-age", "0s")
    assert sorted(each["job"] for each in json.loads(logs("ls", "--json").stdout)) == ["1.0", "2.0", "3.0", "4.0"]
    assert json.loads(logs("ls", "--by", "entry", "--json").stdout)[0]["glideins"] == 4
    assert json.loads(logs("hosts", "--json").stdout)[0]["runs"] == 5
    logs("prune", "--history-age", "0s")
    assert [(host["runs"], host["marked"]) for host in json.loads(logs("hosts", "--json").stdout)] == [(0, True)]
