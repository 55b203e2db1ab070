"""Host files as schedulers write them and people save them: a host per line with whatever follows it, or lists."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from glidein_plugin.hostlist import expand_hosts, fold_hosts, short_name

# Not a part of slots=4, host:4, host/0*4, user@host or all.q@host, unless it is the host.
_WORD = re.compile(
    r"(?:(?<![\w.:/*=\[\]-])|(?<=NodeName=))[A-Za-z0-9](?:[\w.-]|\[[0-9,-]+\])*+(?![=@\[])",
    re.ASCII,
)
_HEADINGS = re.compile(r"(?i)(?:node|host|machine)[_-]?(?:name|list)?s?|partition|name|\d+")
_SEPARATOR_AT_THE_END = re.compile(r"[\s,;+]*$")


class _Word(NamedTuple):
    start: int
    end: int
    hosts: tuple[str, ...]


def _shape(host: str) -> str:
    return re.sub(r"[0-9]+", "#", short_name(host))


def _host_words(line: str, known: Collection[str]) -> list[_Word]:
    """Words count as hosts if they are ranges or known. On a line with none of those, the first word does."""
    words = [
        _Word(match.start(), match.end(), expand_hosts(match[0].rstrip(".")))
        for match in _WORD.finditer(line.partition("#")[0])
    ]
    words = [word for word in words if word.hosts]
    sure = [word for word in words if "[" in line[word.start : word.end] or short_name(word.hosts[0]) in known]
    if not sure and words and _HEADINGS.fullmatch(words[0].hosts[0]):
        return []
    # So does a word of letters and digits that comes first or stands in a list, and any that looks like one of these.
    likely = [word for word in (words if len(sure) > 1 else words[:1]) if re.match(r"[A-Za-z]\D*\d", word.hosts[0])]
    shapes = {_shape(word.hosts[0]) for word in (*(sure or words[:1]), *likely)}
    return [word for word in words if _shape(word.hosts[0]) in shapes]


def hosts_in(text: str, known: Collection[str]) -> dict[str, str]:
    """Return each host's short name, and its spelling in the text. ``known`` are the short names of some hosts."""
    lines = dict.fromkeys(text.split("\n"))
    return {short_name(host): host for line in lines for word in _host_words(line, known) for host in word.hosts}


def without_hosts(text: str, unwanted: Collection[str], known: Collection[str]) -> Iterator[str]:
    """Yield the lines without these hosts. A line that names none of them is unchanged."""
    for line in text.removesuffix("\n").split("\n"):
        words = _host_words(line, known)
        kept = [[host for host in word.hosts if short_name(host) not in unwanted] for word in words]
        if words and not any(kept):
            continue
        for word, hosts in zip(reversed(words), reversed(kept), strict=True):
            if len(hosts) < len(word.hosts):
                line = _replaced(line, word, fold_hosts(hosts))
        yield line


def _replaced(line: str, word: _Word, replacement: str) -> str:
    before, after = line[: word.start], line[word.end :]
    if replacement:
        return before + replacement + after
    # Its quotes, its account, its slots and one separator go with it.
    before = re.sub(r"[\"']?(?:[\w.-]+@)?$", "", before)
    after = re.sub(r"^(?:[:/][0-9*,-]*[0-9])?[\"']?", "", after)
    if follows := re.match(r"[\s,;+]+(?=[\w\"'])", after):
        return before + after[follows.end() :]
    return _SEPARATOR_AT_THE_END.sub("", before) + after
