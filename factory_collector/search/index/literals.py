"""Works out the text that a line must hold to match an RE2 expression.

RE2 does the same for its own filter, but its Python module does not hand out the result. Whatever is not understood
here requires nothing, which costs a scan and loses no hit.
"""

import re

from msgspec import Struct


class AllOf(Struct, frozen=True):
    """Without any parts, it holds for every line."""

    parts: tuple["Required", ...] = ()


class AnyOf(Struct, frozen=True):
    """One of the parts must hold."""

    parts: tuple["Required", ...]


# Bytes stand for ASCII text in small letters, which a line must hold in any letter case.
Required = bytes | AllOf | AnyOf
# What a piece of an expression matches: exactly one of a few texts, or else something with what is required.
_Piece = frozenset[bytes] | AllOf | AnyOf

_ANYTHING = AllOf()
_EMPTY = frozenset([b""])
_MOST_TEXTS = 16
_DEEPEST = 50
_TOKEN = re.compile(
    rb"""(?sx)
      \\Q(?P<quoted>.*?)(?:\\E|\Z)
    | (?P<flags>\(\?[a-zA-Z-]*\))
    | (?P<open>\((?:\?[a-zA-Z-]*:|\?P?<[^>]*>)?) | (?P<close>\)) | (?P<bar>\|)
    | (?P<repeat>(?:[*+?]|\{(?P<least>0|[1-9]\d{0,3})(?:,(?:0|[1-9]\d{0,3})?)?\})\??)
    | (?P<edge>[$^]|\\[bBAz])
    | \[(?P<choice>[A-Za-z\d_]+)\]
    | (?P<unknown>
          \[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|(?!\[:)[^\]\\])*+\]
        | \\[dDsSwWafnrtv] | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\[0-7]{1,3} | [.\x80-\xff]
      )
    | \\(?P<escaped>[^A-Za-z\d\x80-\xff]) | (?P<plain>[^\\\[])
    | (?P<strange>.)
    """
)
# In a class, RE2 reads the "[" of "+-[:alpha:]" as the end of a range, and not as the start of a named class.
_RANGE_OR_NAMED_CLASS = b"-[:"


def required_by(expression: bytes) -> Required:
    """Return what every line holds that a valid expression matches."""
    if _RANGE_OR_NAMED_CLASS in expression:
        return _ANYTHING
    # For each open group its alternatives, each of which is a list of pieces.
    groups: list[list[list[_Piece]]] = [[[]]]
    for token in _TOKEN.finditer(expression):
        pieces, kind = groups[-1][-1], token.lastgroup
        if kind == "strange" or len(groups) > _DEEPEST:
            return _ANYTHING
        if kind == "open":
            groups.append([[]])
        elif kind == "bar":
            groups[-1].append([])
        elif kind == "close":
            group = _either(groups.pop())
            groups[-1][-1].append(group)
        elif kind == "repeat":
            pieces.append(_repeated(pieces.pop(), token))
        else:
            pieces += _pieces_of(token)
    return _required(_either(groups[0]))


def _pieces_of(token: re.Match[bytes]) -> list[_Piece]:
    match token.lastgroup:
        case "quoted" | "escaped" | "plain" as kind:
            return [frozenset([bytes([byte])]) if byte < 0x80 else _ANYTHING for byte in token[kind].lower()]
        case "choice":
            return [frozenset(bytes([byte]) for byte in token["choice"].lower())]
        case "edge":
            return [_EMPTY]
        case "flags":
            return []
    return [_ANYTHING]


def _repeated(piece: _Piece, token: re.Match[bytes]) -> _Piece:
    if token[0].startswith(b"?") and isinstance(piece, frozenset):
        return piece | _EMPTY
    is_optional = token[0].startswith((b"*", b"?")) or token["least"] == b"0"
    return _ANYTHING if is_optional else AllOf((_required(piece),))


def _either(alternatives: list[list[_Piece]]) -> _Piece:
    pieces = [_in_a_row(each) for each in alternatives]
    exact = [piece for piece in pieces if isinstance(piece, frozenset)]
    if len(exact) == len(pieces):
        return frozenset().union(*exact)
    return AnyOf(tuple(map(_required, pieces)))


def _in_a_row(pieces: list[_Piece]) -> _Piece:
    earlier: list[Required] = []
    texts = _EMPTY
    for piece in pieces:
        if not isinstance(piece, frozenset):
            earlier += [_required(texts), piece]
            texts = _EMPTY
        elif len(texts) * len(piece) > _MOST_TEXTS:
            earlier.append(_required(texts))
            texts = piece
        else:
            texts = frozenset(text + following for text in texts for following in piece)
    return AllOf((*earlier, _required(texts))) if earlier else texts


def _required(piece: _Piece) -> Required:
    return AnyOf(tuple(sorted(piece))) if isinstance(piece, frozenset) else piece


def has_text_of(required: Required, length: int) -> bool:
    """Tell whether no line can do without some text of that length."""
    if isinstance(required, bytes):
        return len(required) >= length
    has_it = (has_text_of(part, length) for part in required.parts)
    return any(has_it) if isinstance(required, AllOf) else all(has_it)
