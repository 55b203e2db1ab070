import base64
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory_collector.parse import stretches
from factory_collector.parse.blocks import DamagedBlockError, decode_block, find_blocks, read_block
from tests.collector.conftest import block

LOG = b"".join(b"12/25/26 10:00:00 line %d\n" % number for number in range(5000))


def decoded(data, size=1 << 20):
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    return [(name, b"".join(decode_block(body))) for name, body in find_blocks(chunks)]


@given(st.lists(st.binary(max_size=2000), max_size=4), st.integers(1, 500))
def test_blocks_decode_wherever_the_reads_happen_to_end(contents, size):
    data = b"".join(b"other text\n" + block("StarterLog.slot1", content) for content in contents)
    assert decoded(data, size) == [("StarterLog.slot1", content) for content in contents]


@pytest.mark.parametrize(
    "variant",
    [
        block("StartdLog", LOG).replace(b"\n", b"\r\n"),
        block("StartdLog", LOG).replace(b"\n====\n", b"\n====}\n"),
        block("StartdLog", packed=gzip.compress(LOG[:999]) + gzip.compress(LOG[999:])),
        block("StartdLog", packed=b"").replace(b"-\n", b"-\n" + base64.b64encode(gzip.compress(LOG)) + b"\n"),
        block("StartdLog", LOG).replace(b"-\n", b"-\nsrun: error: nid002: task 1: Terminated\n"),
        block("StartdLog", LOG).replace(b"\n", b"\n\0\0\0", 5),
    ],
    ids=["crlf", "python encoder", "two members", "one line", "scheduler's line", "runs of NUL"],
)
def test_the_forms_that_a_block_takes(variant):
    assert decoded(variant) == [("StartdLog", LOG)]


def test_damage_in_the_middle_leaves_the_beginning():
    packed = bytearray(gzip.compress(LOG))
    packed[6000:6040] = b"\xff" * 40
    ((_, body),) = [(name, list(body)) for name, body in find_blocks([block("StartdLog", packed=bytes(packed))])]
    assert read_block(body, 1 << 20).startswith(LOG[:30000])
    with pytest.raises(DamagedBlockError):
        list(decode_block(body))


def test_a_block_that_expands_without_end_stops_at_the_limit():
    _, body = next(find_blocks([block("StartdLog", bytes(20 << 20))]))
    assert len(read_block(body, 3 << 20)) == 3 << 20


@pytest.mark.parametrize("second", [b"one\n", b"two\n", b"a\n", b"a longer one\n", b""])
def test_a_second_member_is_kept_whatever_its_size(second):
    body = base64.encodebytes(gzip.compress(b"one\n") + gzip.compress(second))
    assert b"".join(decode_block([body])) == b"one\n" + second


def test_a_foreign_line_is_dropped_also_behind_a_carriage_return():
    first, rest = base64.encodebytes(gzip.compress(LOG)).split(b"\n", 1)
    assert b"".join(decode_block([first + b"\nsrun\r: error\n", rest])) == LOG


def test_a_line_full_of_headers_is_looked_through_once(mocker):
    begins = mocker.patch.object(stretches, "_BEGINS", wraps=stretches._BEGINS)
    line = b"begin-base64 644 -\r" * 1000
    assert [stretch.data for stretch in stretches.stretches([line])] == [line]
    assert [name for name, *_ in begins.method_calls] == ["match"]
