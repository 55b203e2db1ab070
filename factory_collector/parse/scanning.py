"""Finds words in bytes, as the methods of ``bytes`` do.

Reading a node's logs is mostly a hundred such scans, and StringZilla's vector instructions make each ten times faster.
"""

from collections.abc import Iterable, Iterator
from typing import Protocol

import stringzilla
from ahocorasick_rs import BytesAhoCorasick, MatchKind

_WINDOW_BYTES = 1 << 17


class _Scan(Protocol):
    def __call__(self, data: bytes, word: bytes, start: int = 0, end: int = ..., /) -> int: ...


class _Test(Protocol):
    def __call__(self, data: bytes, word: bytes, /) -> bool: ...


find: _Scan = stringzilla.find
rfind: _Scan = stringzilla.rfind
find_first_not_of: _Scan = stringzilla.find_first_not_of
count: _Scan = stringzilla.count
contains: _Test = stringzilla.contains


class Words:
    """Some dozens of words, which are all looked for in one pass. For a handful, ``any_of`` is faster."""

    def __init__(self, *words: bytes) -> None:
        self.words, self._longest = words, max(map(len, words))
        # Only this kind of match uses vector instructions.
        self._find = BytesAhoCorasick(words, MatchKind.LeftmostFirst).find_matches_as_indexes

    def any_in(self, data: bytes) -> bool:
        # The library lists every match, and a flood of them would fill the memory.
        for first in range(0, len(data), _WINDOW_BYTES):
            if self._find(memoryview(data)[first : first + _WINDOW_BYTES + self._longest]):
                return True
        return False

    def first_offsets(self, data: bytes) -> dict[bytes, int]:
        """Return where each word first comes, of those that do."""
        if not self.any_in(data):
            return {}
        return {word: offset for word in self.words if (offset := find(data, word)) >= 0}


def any_of(data: bytes, words: Iterable[bytes], start: int = 0) -> bool:
    """Tell whether one of the words comes at or after ``start``."""
    return any(find(data, word, start) >= 0 for word in words)


def find_all(data: bytes, word: bytes) -> Iterator[int]:
    """Yield the offset of each occurrence."""
    offset = -1
    while (offset := find(data, word, offset + 1)) >= 0:
        yield offset


def end_of_line(data: bytes, offset: int) -> int:
    """Return where the next newline is, or else the end."""
    return end if (end := data.find(b"\n", offset)) >= 0 else len(data)
