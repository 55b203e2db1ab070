import os
import re
import shutil

import pytest

from tests.helpers import by_node, logs, show, wait_for
from tests.processes import kill_everything

MB = 1000000
MARKER = re.compile(rb"\nglidein-launcher: (\d+) bytes dropped here\n")


def flood(megabytes):
    return f"echo first; head -c {int(megabytes * MB) - 11} /dev/zero | tr '\\0' x; echo last"


def returned(sandbox):
    files = [*sandbox.nodes.iterdir(), sandbox.path / "_condor_stdout", sandbox.path / "_condor_stderr"]
    return sum(path.stat().st_size for path in files)


def assert_ends_kept(path, written, cap):
    content = path.read_bytes()
    start, dropped, end = MARKER.split(content)
    assert (start[:6], end[-5:]) == (b"first\n", b"last\n")
    assert len(start) + int(dropped) + len(end) == written
    assert len(content) <= cap
    return int(dropped)


def test_the_default_cap_of_a_stream_is_64_mb(sandbox):
    assert sandbox.render(nodes=1).run_shell(flood(150)) == 0
    dropped = assert_ends_kept(sandbox.nodes / "_condor_stdout.node001", 150 * MB, 64 * MB)
    assert dropped < 86.001 * MB
    (node,) = show(sandbox.path)["nodes"]
    assert (node["outcome"], node["findings"], node["dropped_bytes"]) == ("ok", ["truncated"], dropped)
    assert not list(sandbox.path.glob("glidein_node.*"))
    shutil.rmtree(sandbox.path)


def test_many_floods_share_the_glideins_cap(sandbox):
    sandbox.render(nodes=6, max_total_mb=5).run_shell(f"{flood(3)}; {{ {flood(2)}; }} >&2")
    assert 4.5 * MB < returned(sandbox) <= 5 * MB
    assert_ends_kept(sandbox.nodes / "_condor_stdout.node004", 3 * MB, MB)
    assert_ends_kept(sandbox.nodes / "_condor_stderr.node004", 2 * MB, MB)


def test_one_talkative_node_keeps_every_byte_if_the_others_leave_room(sandbox):
    sandbox.render(nodes=8, max_total_mb=10).run_shell(f"[[ $GLIDEIN_NODE == *3 ]] && {{ {flood(2)}; sleep 1; }}; true")
    assert (sandbox.nodes / "_condor_stdout.node003").read_bytes() == b"first\n" + b"x" * (2 * MB - 11) + b"last\n"
    assert by_node(show(sandbox.path), "findings")["node003"] == []


def test_the_caps_hold_after_a_hard_kill_and_for_the_next_attempt(sandbox):
    glidein = """dir=$(mktemp -d "$PWD/glide_XXXXXX") && mkdir "$dir/log"; echo first; echo "Running in $dir"
        { echo born; head -c 3000000 /dev/urandom | base64; echo dying; } >"$dir/log/StartdLog" """
    sandbox.render(nodes=3, max_total_mb=4, heartbeat_seconds=1, save_seconds=1)
    head = sandbox.start_shell(f"{glidein}; {flood(9)}; {{ {flood(9)}; }} >&2; sleep 300")

    def all_cut():
        files = [*sandbox.nodes.glob("_condor_std*"), *sandbox.nodes.glob("daemon_logs.*")]
        return len(files) == 9 and all(path.read_bytes().endswith((b"xlast\n", b"====\n")) for path in files)

    wait_for(all_cut, "the floods to end")
    kill_everything(head)
    assert returned(sandbox) <= 4 * MB
    assert_ends_kept(sandbox.nodes / "_condor_stderr.node002", 9 * MB, MB)
    saved = logs("cat", sandbox.path, "node002", "startd").stdout
    assert (saved[:5], saved[-6:], "bytes dropped here" in saved) == ("born\n", "dying\n", True)

    sandbox.run_shell(flood(9))
    assert returned(sandbox) <= 4 * MB
    assert_ends_kept(sandbox.nodes / "_condor_stderr.node002", 9 * MB, MB)
    assert_ends_kept(sandbox.nodes / "_condor_stdout.node002.2", 9 * MB, MB)


@pytest.fixture
def unwritable(sandbox):
    sandbox.nodes.write_text("a file is in the folder's way")
    return sandbox


def test_without_a_log_folder_the_payload_runs_and_the_collector_splits_its_lines(unwritable):
    payload = """echo "from $GLIDEIN_NODE"; printf '%02000d\\n\\n' 7; printf 'no newline'; echo "oops $GLIDEIN_NODE" >&2
        [[ $GLIDEIN_NODE == *2 ]]"""
    assert unwritable.render(nodes=3).run_shell(payload) == 0
    assert "[node002 out] from node002\n" in unwritable.job_out
    document = show(unwritable.path)
    assert by_node(document) == {"node001": "failed", "node002": "ok", "node003": "failed"}
    assert by_node(document, "cause")["node003"] == "exit code 1: oops node003"
    assert logs("cat", unwritable.path, "node003").stdout == f"from node003\n{7:02000d}\n\nno newline"
    assert logs("cat", unwritable.path, "node003", "stderr").stdout == "oops node003\n"


def test_tagged_lines_are_capped_too(unwritable):
    assert unwritable.render(nodes=2, max_stream_mb=1).run_shell("echo first; seq 2000000; echo last; exit 5") == 5
    assert os.path.getsize(unwritable.path / "_condor_stdout") <= 2 * MB
    kept = logs("cat", unwritable.path, "node002").stdout
    dropped = by_node(show(unwritable.path), "dropped_bytes")["node002"]
    assert (kept[:6], kept[-5:]) == ("first\n", "last\n")
    assert len(kept) + dropped == sum(len(f"{number}\n") for number in range(1, 2000001)) + 11


def test_without_a_log_folder_an_abort_still_reaches_the_payloads(unwritable):
    head = unwritable.render(nodes=2).start_shell("trap 'sleep 1 && echo handled; exit' TERM; echo ready; sleep 300")
    wait_for(lambda: unwritable.job_out.count("ready") == 2, "both nodes")
    head.terminate()
    head.wait(timeout=60)
    assert unwritable.job_out.count("handled") == 2
    assert by_node(show(unwritable.path)) == {"node001": "killed", "node002": "killed"}


def test_a_folder_that_the_payload_deletes_is_there_again_at_the_end(sandbox):
    sandbox.render(nodes=1).run_shell(f"rm -rf '{sandbox.nodes}'")
    assert sandbox.nodes.is_dir()
