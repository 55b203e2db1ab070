from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from factory_collector.parse import scanning
from factory_collector.parse.scanning import Words, contains, count, find, find_all, find_first_not_of, rfind

LETTERS = st.sampled_from([b"a", b"b", b"\n", b"\xff"])


@settings(derandomize=True, max_examples=300)
@given(
    st.lists(LETTERS, max_size=200), st.lists(LETTERS, min_size=1, max_size=5), st.integers(0, 210), st.integers(0, 210)
)
def test_scans_agree_with_those_of_bytes(letters, word, start, end):
    data, word = b"".join(letters), b"".join(word)
    assert find(data, word, start, end) == data.find(word, start, end)
    assert rfind(data, word, start, end) == data.rfind(word, start, end)
    assert count(data, word, start, end) == data.count(word, start, end)
    assert contains(data, word) == (word in data)
    assert find_first_not_of(data, word) == next((at for at, byte in enumerate(data) if byte not in word), -1)
    assert list(find_all(data, word)) == [at for at in range(len(data)) if data.startswith(word, at)]


@settings(derandomize=True, max_examples=300)
@given(st.lists(LETTERS, max_size=60), st.sets(st.lists(LETTERS, min_size=1, max_size=6).map(b"".join), min_size=1))
def test_many_words_are_found_as_each_alone_is_also_across_windows(letters, words):
    data = b"".join(letters)
    with mock.patch.object(scanning, "_WINDOW_BYTES", 7):
        assert Words(*words).first_offsets(data) == {word: data.find(word) for word in words if word in data}
