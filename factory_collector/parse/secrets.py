"""Removes credentials from log text. Paths of token files stay, because operators need them."""

import re
from typing import Any

REMOVED = "[removed]"
KEY_BEGINS = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
# A key of 8,192 bits has 100. Without a limit, a mere mention of that first line would hide the rest of a log.
KEY_LINES = 120

_UNTIL_THE_END = r"(?:(?!-----END ).)*+"
_NAMES = (
    r"(?:tokens?|secrets?|passw(?:or)?d|passphrase|_pass|(?:api|access|secret|private|s3)[_-]?key)"
    r"(?:_(?:value|base|data|string))?|authz|private_inherit|claim_?ids?|capability|x-amz-signature"
)
_BASE64 = "[A-Za-z0-9+/]"
_KEY_LINE = rf"(?:{_BASE64}{{60,76}}={{0,2}}|(?=[A-Za-z]*[\d+=])(?:{_BASE64}{{4}}){{3,14}}(?:{_BASE64}{{2,3}}==?)?)"
_HARMLESS = re.compile(
    r"(?i)(?:true|false|yes|no|none|null|undefined|required|optional|\d{1,3}|\[removed\].*|<.*#\.\.\.|<.*\[removed\].*)[,;.]?"
)
_PATH = re.compile(
    r"(?:[~.]{0,2}/|file://|\$[{(]?[A-Z_]+[)}]?(?:/|$))[^=\s]*|[\w./,+-]+\.(?:\w*token|jwt|tgz|txt|pem|key|cfg)[,;.]?"
)


def _is_secret(name: str, value: str) -> bool:
    """A key in base64 can start with a slash, so only a token's value is a path for that reason alone."""
    could_be_path = re.search("(?i)token|bearer", name) or "." in value or value == value.lower()
    return not (_HARMLESS.fullmatch(value) or (could_be_path and _PATH.fullmatch(value)))


def _named_value(match: re.Match[str]) -> str:
    value = match["value"]
    quote = value[0] if value[0] in "\"'" else ""
    bare = value.strip(quote) if quote else value
    # After a colon or a space it may be prose, as in "cannot read token: Permission denied".
    prose = not quote and not re.search("=|%3D", match["name"], re.I) and bare.rstrip(".,:;").isalpha()
    if (
        not bare
        or not _is_secret(match["name"], bare)
        or (prose and len(bare) < 16 and "pass" not in match["name"].lower())
    ):
        return match[0]
    return match["name"] + quote + REMOVED + quote


def _bearer(match: re.Match[str]) -> str:
    is_word = not match["header"] and re.fullmatch(r"[A-Za-z_-]{1,19}[.,]?", match["value"])
    return match[0] if is_word or not _is_secret("bearer", match["value"]) else match["name"] + REMOVED


def _key_material(match: re.Match[str]) -> str:
    # A checksum has one letter case, and a path many slashes.
    text = match[0].strip()
    return REMOVED if text not in (text.lower(), text.upper()) and text.count("/") <= 1 + len(text) // 12 else match[0]


_VALUE = r"""(?P<value>"[^"\n]{0,8000}"?|'[^'\n]{0,8000}'?|(?:[^\s"'&]|&(?!\w+=))+)"""
# Each has words of which one must be in the text. Every repeat is anchored or bounded, so the time stays linear.
_RULES: list[tuple[tuple[str, ...], re.Pattern[str], Any]] = [
    (words, re.compile(pattern), replacement)
    for words, pattern, replacement in (
        (
            ("private key",),
            rf"({KEY_BEGINS}){_UNTIL_THE_END}(?:\n(?!-----END ){_UNTIL_THE_END}){{0,{KEY_LINES}}}",
            lambda match: match[1] + REMOVED + "\n" * match[0].count("\n"),
        ),
        (("private key",), r"(?m)^[A-Za-z0-9+/=]{1,76}(?=\r?\n-----END [A-Z ]{0,30}PRIVATE KEY)", REMOVED),
        # GlideinLog holds whole files as gzip in base64, on one line.
        (("h4si",), r"H4sI[A-Za-z0-9+/=]{16,}", REMOVED),
        (("eyj",), r"eyJ[\w-]{10,}(?:(?:\.(?:dot|minus),|\.|%2[DdEe]|%5[Ff])[\w-]+)*", REMOVED),
        (
            ("#",),
            r"(#\d{9,11}#\d{1,12}#|#(?=\[))(?:\[[^\]\n]{0,1000}\]\w{6,}|\w{6,})[\w+/=]*",
            rf"\1{REMOVED}",
        ),
        (("://",), r"(://[^/\s:\[]{0,200}:)(?!\d+[/?#])\S{1,500}(?=@[\w\[])", rf"\1{REMOVED}"),
        (("://",), r"(://)[\w-]{20,500}(?=@)", rf"\1{REMOVED}"),
        (("proxy",), r"(?i)(proxy\W{1,3}[\w.@-]{1,200}:)(?!//|\d+\b)\S{1,500}(?=@)", rf"\1{REMOVED}"),
        (("%23",), r"(%23\d{9,11}%23\d{1,12}%23)[\w%+]{6,}", rf"\1{REMOVED}"),
        (("%2f%2f",), r"(?i)(%2F%2F[\w.-]{0,200}%3A)(?:(?!%2F)[^\s&]){1,500}(?=%40)", rf"\1{REMOVED}"),
        ((".at,",), r"(\.colon,//[\w.,]{1,200}?\.colon,)[^\s/]{1,500}(?=\.at,)", rf"\1{REMOVED}"),
        (
            ("bearer", "authorization"),
            r"(?i)(?P<name>(?:(?P<header>authorization[\"']?[:=] ?[\"']?(?:basic|bearer|token))|bearer)(?: +|%20|\+))"
            r"(?P<value>[^\s\"'&]+)",
            _bearer,
        ),
        (("user", " -u "), r"((?:--(?:proxy-)?user[ =]| -[uU] )['\"]?[\w.@-]{1,200}:)[^\s'\"]+", rf"\1{REMOVED}"),
        (
            ("token", "secret", "pass", "key", "authz", "inherit", "claim", "capab", "x-amz"),
            rf"(?i)(?P<name>(?:{_NAMES})(?:[\"']? *= *\\?|%3D|\\?[\"']?: *\\?)"
            rf"|(?<!\w)--?(?:[a-z]{{1,20}}-)?(?:{_NAMES}) +(?!-)){_VALUE}",
            _named_value,
        ),
        # The glidein's configuration is "NAME value".
        (
            ("_token ", "_secret ", "_password "),
            rf"(?P<name>_(?:TOKEN|SECRET|PASSWORD) ){_VALUE}",
            _named_value,
        ),
        # An excerpt may start in the middle of a key.
        (("",), rf"(?m)^[ \t]*{_KEY_LINE}\r?$", _key_material),
        # Its lines may also follow a prefix, such as a task's number.
        (("",), rf"(?m)(?<=[ '\"])(?=\S{{24}}|\S{{0,23}}=){_KEY_LINE}(?=['\"]?\r?$)", _key_material),
    )
]


def redact(text: str) -> str:
    """Return the text without tokens, passwords, private keys and claim ids. Its lines keep their numbers."""
    lower = text.lower()
    for words, pattern, replacement in _RULES:
        if any(word in lower for word in words):
            text = pattern.sub(replacement, text)
    return text
