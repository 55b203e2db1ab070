"""Every parser, on seeded mixtures of real markers and arbitrary bytes."""

import json
import re
from datetime import UTC, date

import pytest
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Struct
from msgspec.structs import astuple, replace

from factory_collector.discover.given_path import job_at
from factory_collector.index.database import open_index
from factory_collector.indexing.update import update_index
from factory_collector.model.json_keys import glidein_document
from factory_collector.parse import matching
from factory_collector.parse.blocks import find_blocks, read_block
from factory_collector.parse.daemon_log import parse_startd_log, parse_starter_log
from factory_collector.parse.event_log import parse_events
from factory_collector.parse.job_stream import own_bytes, parse_job_stream
from factory_collector.parse.masking import identifiers, identifiers_alone, likenesses, mask
from factory_collector.parse.records import parse_record
from factory_collector.parse.scheduler import parse_messages
from factory_collector.parse.scheduler_lines import scheduler_lines
from factory_collector.parse.secrets import redact
from factory_collector.parse.stderr import parse_stderr
from factory_collector.parse.stdout import parse_stdout
from factory_collector.parse.text import Quote, Text
from factory_collector.parse.xml_result import parse_xml_result
from factory_collector.pipeline import diagnose_job
from factory_collector.query.jobs import FoundJob, find_job
from factory_collector.query.ticket import ticket_text
from factory_collector.read.event_logs import read_histories
from glidein_plugin.common.hostlist import expand_hosts, fold_hosts
from tests.collector.conftest import block
from tests.collector.parse.test_secrets import JWT, SECRET
from tests.collector.written import event, startd, starter, stdout, write_job, xml

WHOLE = [
    stdout("n1").encode(),
    stdout("n2", error="a & <b>").encode(),
    stdout("n1", activations=0).encode(),
    startd((5, "Failed to send update to collector cm:9618."), (1799, "Failed to send update to <1.2.3.4:5>.")),
    starter(*[(1, "status=1")] * 6),
    block("StartdLog", startd()),
    block("StarterLog.slot1", starter((5, "signal=11"))),
    event(12, 1, "12/31 23:59:60", "Job was held.\n\tx\n\tCode 0 Subcode 0").encode(),
    b"=== Validation error in /glide_x/main/a.sh ===\nWARN Fri 2026 Sleeping 150\nHEAD_NODE=a,b\n",
    b"srun: error: n[1-3]: tasks 0-2: Killed\nsrun: error: n2: task 1: Out Of Memory\nn1: rank 0 exited with code 3\n",
    b"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-12-25T10:00:00 DUE TO TIME LIMIT ***\n",
    b"format=1\nstarted=1798190000\nalive=99999999999\nsignal=9\nexit_code=137\nstopped=5\nexpected=n1 n2 n9\n",
    b"glidein-launcher: copy begins, node n1\nx\nglidein-launcher: copy ends\nglidein-launcher: record n3 started=5\n",
    b"glidein-launcher:     2  exit code 0              n[1-2]\n[n3 out] text\n",
]
PIECES = st.one_of(
    st.sampled_from(WHOLE),
    st.sampled_from([line for text in WHOLE for line in text.splitlines(keepends=True)]),
    st.builds(lambda text, end: text[:end], st.sampled_from(WHOLE), st.integers(0, 400)),
    st.builds(
        lambda text, number: re.sub(rb"\d+", b"%d" % number, text), st.sampled_from(WHOLE), st.integers(0, 10**20)
    ),
    st.sampled_from([b"\n", b"\r\n", b"\0", b"\xff"]),
    st.binary(max_size=30),
)
LOGS = st.lists(PIECES, max_size=12).map(b"".join)


def quotes(value):
    if isinstance(value, Quote):
        yield value
    elif isinstance(value, tuple | list | Struct):
        for part in value if isinstance(value, tuple | list) else astuple(value):
            yield from quotes(part)


@pytest.mark.parametrize(
    "parser",
    [
        parse_stdout,
        parse_stderr,
        parse_startd_log,
        parse_starter_log,
        parse_messages,
        lambda text: [record.quote(key) for record in [parse_record(text)] for key in record.fields],
        lambda text: [*scheduler_lines(text, all_lines=True), *scheduler_lines(text, all_lines=False)],
        lambda text: [*scheduler_lines(parse_job_stream(text).outside, all_lines=True)],
    ],
)
@given(LOGS)
def test_whatever_a_parser_quotes_stands_on_the_line_that_it_cites(parser, data):
    lines = data.replace(b"\0", b"").decode(errors="replace").split("\n")
    for quote in quotes(parser(Text.of(data))):
        assert re.sub(r"[^!-~]", "", quote.text) in re.sub(r"[^!-~]", "", lines[quote.line - 1])


@given(st.sampled_from(["OK", "ERROR"]), st.from_regex(r"[a-z][a-z0-9.]{0,20}", fullmatch=True), LOGS)
def test_an_xml_result_is_read_whatever_its_detail_quotes(status, host, detail):
    result = parse_xml_result(xml(host, status).encode() + b"<detail>" + detail + b"</detail>")
    assert (result.status, result.host) == (status, host)
    assert result.metrics == ({"failure": "WN_Resource"} if status == "ERROR" else {})


@given(LOGS, st.integers(1, 300))
def test_streaming_parsers_do_not_depend_on_where_reads_end(data, size):
    def parsed(chunks):
        blocks = [(name, read_block(body, 1 << 20)) for name, body in find_blocks(chunks)]
        return blocks, list(parse_events(chunks, date(2026, 1, 1), UTC, id)), b"".join(own_bytes(chunks))

    whole = parsed([data])
    assert parsed([data[start : start + size] for start in range(0, len(data), size)]) == whole
    assert whole[2].count(b"\n") == data.count(b"\n")


@given(st.lists(st.text("ab ", max_size=4), max_size=30), st.integers(0, 3), st.integers(0, 3))
def test_a_search_gives_what_a_loop_over_the_lines_gives(mocker, lines, before, after):
    hits = {number for number, line in enumerate(lines, 1) if re.search("^a|b $|^$", line)}
    near = [n for n in range(1, len(lines) + 1) if any(hit - before <= n <= hit + after for hit in hits)]
    mocker.patch("factory_collector.parse.lines._BATCH_BYTES", 20)
    chunks = [f"{line}\n".encode() for line in lines]
    found = list(matching.search_lines(chunks, matching.compile_pattern("^a|b $|^$"), before, after))
    assert found == [(n, lines[n - 1].encode(), n in hits) for n in near]


@given(
    st.sets(
        st.builds("{}{:0{}}".format, st.sampled_from(["n", "c4-"]), st.integers(0, 120), st.integers(1, 3)), min_size=1
    )
)
def test_clustershell_reads_a_folded_range_as_the_same_hosts(hosts):
    assert set(NodeSet(fold_hosts(hosts), resolver=RESOLVER_NOGROUP)) == hosts


@given(st.text("n019[],-@.", max_size=20))
def test_no_range_expands_without_bound(text):
    assert len(expand_hosts(text)) <= 20000


@given(st.text(max_size=60), st.text(max_size=60))
def test_a_token_is_removed_whatever_surrounds_it(before, after):
    text = before + JWT + after
    assert SECRET not in redact(text)
    assert redact(text).count("\n") == text.count("\n")


@given(st.integers(0, 10**9), st.integers(0, 10**9), st.from_regex(r"[A-Za-z0-9]{6}", fullmatch=True))
def test_volatile_values_are_masked(pid, size, suffix):
    assert (
        mask(f"N1.site [{pid}]: {size} MB in /a/glide_{suffix}/x, code 7", ["n1"]) == "NODE [#]: # MB in /a/#/x, code 7"
    )


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*WHOLE[7:8], b"...\n", b"\xff\n", b"\tx\n"]), max_size=6).map(b"".join))
def test_an_event_log_gives_no_job_that_it_does_not_name(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("events") / "condor_activity_20261225_fe.log"
    path.write_bytes(data.replace(b":60", b":59"))
    assert set(read_histories(path, [])) == ({"1.0"} if b"012 (" in data else set())


@pytest.mark.long
@settings(max_examples=150)
@given(st.lists(LOGS, min_size=7, max_size=7), st.booleans())
def test_any_files_can_be_diagnosed_stored_and_reported(tmp_path_factory, contents, folder):
    entry = tmp_path_factory.mktemp("entry")
    if folder:
        write_job(entry, "1.0", {"n1": contents[:2]})
    names = ["out", "err", *(f"nodes/{name}" for name in ("record.n1", "launch.x", "daemon_logs.n1") if folder)]
    for name, content in zip(names, contents[2:], strict=False):
        (entry / f"job.1.0.{name}").write_bytes(content)
    files = job_at(entry / "job.1.0.out")
    glidein = diagnose_job(files)
    with open_index(entry / "index", create=True) as connection:
        update_index(connection, [entry], workers=1)
    assert find_job("1", entry / "index").glidein() == replace(glidein, indexed_site=glidein.site_name)
    assert json.loads(json.dumps(glidein_document(glidein, False)))["node_count"] == len(glidein.nodes)
    assert ticket_text(FoundJob(files), glidein).startswith("GlideinWMS pilot job")


@given(st.lists(st.sampled_from([b"noise\n", b"=== a mark\n", b"x" * 90, b"\n"]), max_size=200), st.integers(1, 50))
def test_the_lines_that_are_kept_of_a_long_log_keep_their_numbers(mocker, pieces, size):
    for name in ("text.END_BYTES", "long_logs.END_BYTES", "lines._BATCH_BYTES", "lines.LINE_BYTES"):
        mocker.patch(f"factory_collector.parse.{name}", 64)
    data = b"".join(piece.replace(b"\n", b" %d\n" % number) for number, piece in enumerate(pieces))
    text, lines = Text.from_chunks(data[start : start + size] for start in range(0, len(data), size)), data.split(b"\n")
    for match in re.finditer(rb"\n([^\n]+)", text.data):
        assert lines[text.line_number(match.start()) - 1].startswith(match[1])


@given(st.lists(st.sampled_from(["begin-base64 644 -", "====", "QUJD", "Log", "a b", "======== gzip |"]), max_size=20))
def test_the_search_index_is_given_every_line_that_a_search_can_find(mocker, lines):
    chunks = [f"{line}\n".encode() for line in lines]
    found = [line.data for line in matching.search_lines(chunks, matching.compile_pattern("."))]
    mocker.patch("factory_collector.parse.lines._BATCH_BYTES", 20)
    searched = b"".join(text for batch in matching.batches(chunks) for text in batch.searched()).splitlines()
    assert set(searched) >= set(found)


WORDS = "n1 N1.site slot1_n1 n12 code 5 7 1.2.3 1.2.4 port /tmp/aB /a.abcdef /a.uvwxyz 3fa9 \u00e9 = :"
LINES = st.lists(st.sampled_from([*WORDS.split(), *"   \t"]), max_size=6).map("".join)


@settings(max_examples=100)
@given(st.lists(LINES, max_size=30))
def test_many_lines_at_once_are_alike_where_they_are_one_by_one(lines):
    def alike(keys):
        return [keys.index(key) for key in keys]

    assert alike(likenesses(lines, ["n1"])) == alike([mask(line, ["n1"]) for line in lines])
    assert [each.split() for each in identifiers_alone(lines)] == [identifiers(line) for line in lines]
