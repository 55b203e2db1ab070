"""Directories are looked at while those before them are being read and stored."""

import pytest

from factory_collector.index.database import open_index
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
