import os
import shutil

from tests.collector.conftest import copy_job
from tests.helpers import logs, show


def contents(tree):
    return {path.relative_to(tree) for path in tree.rglob("*")}


def clean(entry, job):
    """Do as the factory's cleaner does."""
    for suffix in ("out", "err"):
        (entry / f"job.{job}.{suffix}").unlink()


def age(folder):
    for path in (*folder.iterdir(), folder):
        os.utime(path, (1e9, 1e9), follow_symlinks=False)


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
    clean(entry, "30.0")
    assert "may still be arriving" in logs("prune", tree).stdout
    assert (entry / "job.30.0.nodes").exists()
    age(entry / "job.30.0.nodes")
    logs("prune", tree)
    assert not (entry / "job.30.0.nodes").exists()


def test_without_an_index_it_needs_a_path():
    assert "no index" in logs("prune", code=2).stderr
