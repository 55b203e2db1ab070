"""Directories are looked at while those before them are being read and stored."""

import shutil

import pytest

from factory_collector.index.database import open_index
from factory_collector.index.store import glideins_with_logs
from factory_collector.indexing.update import update_index
from tests.collector.written import stdout

JOBS = 120


def write_glidein(entry, cluster):
    entry.mkdir(parents=True, exist_ok=True)
    (entry / f"job.{cluster}.0.out").write_text(stdout(f"n{cluster}"))


@pytest.fixture
def entries(tmp_path):
    paths = [tmp_path / "client" / f"entry_{name}" for name in "ABC"]
    for path in paths:
        for cluster in range(1, JOBS + 1):
            write_glidein(path, cluster)
    return paths


def index(tmp_path, paths, on_progress=None, workers=1):
    with open_index(tmp_path / "index.sqlite", create=True) as connection:
        report = update_index(connection, paths, on_progress, workers=workers)
        return report, connection.execute("SELECT count(*) FROM glideins").fetchone()[0]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_glidein_that_several_paths_lead_to_is_read_once(tmp_path, entries, workers):
    report, rows = index(tmp_path, [entries[2] / "job.1.0.out", entries[0], tmp_path / "client"], workers=workers)
    assert (report.indexed, report.unchanged, rows) == (3 * JOBS, 0, 3 * JOBS)


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_only_grows_and_is_complete_once_although_the_last_directories_are_unchanged(
    tmp_path, entries, workers
):
    index(tmp_path, entries[1:])
    steps = []
    report, rows = index(tmp_path, [tmp_path / "client"], lambda *step: steps.append(step), workers)
    assert (report.indexed, report.unchanged, rows) == (JOBS, 2 * JOBS, 3 * JOBS)
    shares = [done / total for done, total in steps]
    assert shares == sorted(shares)
    assert steps[-1] == (JOBS, JOBS)
    assert shares.count(1) == 1


def test_a_run_with_nothing_to_read_shows_no_progress(tmp_path, entries):
    index(tmp_path, entries)
    assert index(tmp_path, entries, lambda *_: pytest.fail("progress was shown"))[0].unchanged == 3 * JOBS


def test_files_that_arrive_before_their_directorys_turn_are_read(tmp_path, entries):
    def arrive(*_):
        if not (entries[2] / "job.500.0.out").exists():
            write_glidein(entries[2], 500)

    report, rows = index(tmp_path, [tmp_path / "client"], arrive)
    assert report.indexed == rows == 3 * JOBS + 1


@pytest.mark.parametrize("becomes_a_link", [False, True])
def test_a_directory_that_goes_before_its_turn_is_not_read_and_no_problem(tmp_path, entries, becomes_a_link):
    def move_away(*_):
        if not (tmp_path / "outside").exists():
            entries[2].rename(tmp_path / "outside")
            if becomes_a_link:
                entries[2].symlink_to(tmp_path / "outside")

    (entries[2] / "condor_activity_20260101_frontend.main.log").touch()
    report, rows = index(tmp_path, [tmp_path / "client"], move_away)
    assert (rows, report.problems) == (2 * JOBS, [])


def test_a_copy_that_is_named_by_its_file_does_not_take_the_row_from_the_tree(tmp_path, entries):
    copy = shutil.copytree(entries[0], tmp_path / "copy" / entries[0].name)
    report, rows = index(tmp_path, [entries[0], copy / "job.1.0.out"])
    assert (rows, report.copies) == (JOBS, 1)
    with open_index(tmp_path / "index.sqlite") as connection:
        assert len(glideins_with_logs(connection, entries[0])) == JOBS
