"""Removes credentials from log text. Paths of token files stay, because operators need them.

This file has the forms that show by themselves what they are. secret_settings.py finds those that follow a name.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from factory_collector.parse.secret_settings import named_secrets
from factory_collector.parse.secret_values import REMOVED, is_message_word, is_reference, is_surely_random, looks_random

KEY_BEGINS = r"-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
# A key of 8,192 bits has 100. Without a limit, a mere mention of that first line would hide the rest of a log.
KEY_LINES = 120

# No form without ``words`` can match where this does not.
_LONG_WORD = re.compile(r"[\w+/=.-]{12}")
_UNTIL_THE_END = r"(?:(?!-----END ).)*"
_BASE64 = "[A-Za-z0-9+/]"
_KEY_LINE = rf"(?:{_BASE64}{{60,76}}={{0,2}}|(?=[A-Za-z]*[\d+=])(?:{_BASE64}{{4}}){{3,14}}(?:{_BASE64}{{2,3}}==?)?)"
_PUBLIC_BASE64 = re.compile(
    r"(?i)sums?\b|md5|sha-?\d|digest|hash|etag|fingerprint|ssh-|public|(?:\b|_)id\b|(?-i:I[Dd])\b"
)
_SHELL_TRACE_OR_HINT = re.compile(r"(?i)(?:^|\s)\++ |pass|secret|token|key|credential|login|-p\b")
_ARGUMENT = r"""["']?(?P<secret>(?<=')[^'\n]{1,500}|(?<=")[^"\n]{1,500}|[^\s"'-]\S{0,500})"""
_VENDOR_PREFIXES = (
    r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt|cbt|ptt|oas)-|gl(?:c|sa)_|GR1348941|hf_|hv[sbr]\.|xox[a-z]-|xapp-|npm_"
    r"|pypi-|dckr_pat_|sk-|[sr]k_(?:live|test)_|AIza|ya29\.|GOCSPX-|SG\.|do[opr]_v1_|dapi|AKCp|sha256~"
    r"|AGE-SECRET-KEY-|MDA[\w]{2}[GW]xvY2F0aW9u|ZXlK|LS0tLS1CRUdJTi"
)


def _is_a_value(match: re.Match[str]) -> bool:
    return not is_reference(match["secret"]) and not is_message_word(match["secret"])


def _is_random(match: re.Match[str]) -> bool:
    return looks_random(match["secret"]) and not is_reference(match["secret"])


def _line_before(match: re.Match[str], characters: int) -> str:
    return match.string[max(0, match.start() - characters) : match.start()].rpartition("\n")[2]


def _in_command(programs: str, *, or_random: bool = False) -> Callable[[re.Match[str]], bool]:
    """Return a test for an option that only some programs use for a password."""

    def applies(match: re.Match[str]) -> bool:
        return bool(
            _is_a_value(match)
            and (re.search(rf"\b(?:{programs})\b", _line_before(match, 500)) or (or_random and _is_random(match)))
        )

    return applies


def _is_key_material(match: re.Match[str]) -> bool:
    # A checksum has one letter case or says what it is, and a path has many slashes.
    text = match["secret"]
    is_mixed = text not in (text.lower(), text.upper()) and text.count("/") <= 1 + len(text) // 12
    return (
        is_mixed
        and (len(text) >= 60 or text.endswith("=") or is_surely_random(text))
        and not _PUBLIC_BASE64.search(_line_before(match, 40))
    )


def _is_stray_credential(match: re.Match[str]) -> bool:
    before = _line_before(match, 200)
    is_hinted = _SHELL_TRACE_OR_HINT.search(before) and not _PUBLIC_BASE64.search(before[-40:])
    return bool(is_hinted) and is_surely_random(match["secret"]) and _is_random(match)


class _Form(NamedTuple):
    """The pattern's group ``secret`` is removed, if the match ``applies``.

    It is tried only on a text that has one of its ``words``, or without those on one that has a ``_LONG_WORD``.
    """

    words: tuple[str, ...]
    pattern: str
    applies: Callable[[re.Match[str]], bool] = bool


# Every repeat is anchored, bounded or consumed by its match, so that the time stays linear.
_FORMS = (
    # Private keys. An excerpt may start in the middle of one, and its lines may follow a task's number.
    _Form(
        ("private key",),
        rf"{KEY_BEGINS}(?P<secret>{_UNTIL_THE_END}(?:\n(?!-----END ){_UNTIL_THE_END}){{0,{KEY_LINES}}})",
    ),
    _Form(("private key",), r"(?m)^(?P<secret>[A-Za-z0-9+/=]{1,76})\r?\n-----END [A-Z ]{0,30}PRIVATE KEY"),
    _Form((), rf"(?m)^[ \t]*+(?P<secret>{_KEY_LINE})\r?$", _is_key_material),
    _Form((), rf"(?m)[ '\"](?=\S{{24}}|\S{{0,23}}=)(?P<secret>{_KEY_LINE})['\"]?\r?$", _is_key_material),
    # A random word without a name, as in `set -x`'s trace of a test.
    _Form((), r"[ '\":](?P<secret>[A-Za-z\d+][A-Za-z\d+/]{15,}+=*+)(?![\w.:/-])", _is_stray_credential),
    _Form(("munge:",), r"MUNGE:(?P<secret>[\w+/=]{20,})"),
    # GlideinLog holds whole files as gzip in base64, on one line.
    _Form(("h4si",), r"(?P<secret>H4sI[A-Za-z0-9+/=]{16,})"),
    # JWTs, also as an address or a glidein's parameter encodes them.
    _Form(("eyj",), r"(?P<secret>eyJ[\w-]{10,}(?:(?:\.(?:dot|minus),|\.|%2[DdEe]|%5[Ff])[\w-]+)*)"),
    _Form((), rf"(?<![\w/.+-])(?P<secret>(?:{_VENDOR_PREFIXES})[\w+=-][\w.+=-]{{19,}})", _is_random),
    _Form(("hooks",), r"(?:hooks\.slack\.com/services|/api/webhooks|/hooks)/(?P<secret>[\w/-]{20,})", _is_random),
    _Form(("$",), r"\$(?:[156y]|2[aby]|apr1)\$(?P<secret>[\w./$=]{20,})"),
    # The last part of HTCondor's claim ids.
    _Form(("#",), r"#(?:\d{9,11}#\d{1,12}#|(?=\[))(?P<secret>(?:\[[^\]\n]{0,1000}\])?\w{6,}[\w+/=]*)"),
    _Form(("%23",), r"%23\d{9,11}%23\d{1,12}%23(?P<secret>[\w%+]{6,})"),
    # Passwords in addresses.
    _Form(("://",), r"://[^/\s:\[]{0,200}:(?!\d+[/?#])(?P<secret>(?:(?!://)\S){1,500})@[\w\[]", _is_a_value),
    _Form(("://",), r"://(?P<secret>[\w-]{20,500})@", _is_random),
    _Form(("proxy",), r"(?i)proxy\W{1,3}[\w.@-]{1,200}:(?!//|\d+\b)(?P<secret>\S{1,500})@"),
    _Form(("%2f%2f",), r"(?i)%2F%2F[\w.-]{0,200}%3A(?P<secret>(?:(?!%2F)[^\s&]){1,500})%40"),
    _Form((".at,", ".colon,"), r"\.colon,//[\w.,]{1,200}?\.colon,(?P<secret>[^\s/]{1,500})(?:@|\.at,)"),
    # Oracle's USER/PASSWORD@DATABASE looks like a Kerberos principal or an image's name, which have dots or a digest.
    _Form(
        ("@",),
        r"(?<![\w/.$-])(?:\w{1,60})[/:](?P<secret>[^\s/@:.,=]{1,100})@(?!sha\d)[\w(/]",
        _in_command(r"ORA-\d+|sqlplus|sqlldr|expdp|impdp|rman|(?i:oracle)", or_random=True),
    ),
    _Form(("sqlplus",), r"sqlplus (?:-\w{1,10} ){0,3}\w{1,60}/(?P<secret>[^\s@]+)", _is_a_value),
    _Form((":5432:", ":*:"), r"(?m):(?:5432|\*):[\w*-]{1,60}:[\w*-]{1,60}:(?P<secret>\S+)"),  # .pgpass
    _Form(("login",), r"\blogin[ \t]+\S{1,200}[ \t]+password[ \t]+(?P<secret>\S+)", _is_a_value),  # .netrc
    _Form(("identified by",), rf"(?i)identified by {_ARGUMENT}", _in_command("(?i:user|grant)")),
    # HTTP's headers. Rucio's token holds a DN, and so spaces.
    _Form(
        ("authorization",),
        r"(?i)authorization\\?[\"']?[:=] ?\\?[\"']?(?:basic|bearer|token|negotiate|ntlm|oauth|apikey|aws)(?: +|%20|\+)"
        r"(?P<secret>[^\s\"'&\\]+)",
        _is_a_value,
    ),
    _Form(("bearer",), r"(?i)bearer(?: +|%20|\+|\.nbsp,)(?P<secret>[^\s\"'&\\]+)", _is_random),
    _Form(("aws4-",), r"SignedHeaders=[\w;-]{1,500}, ?Signature=(?P<secret>\w+)"),
    _Form(("rucio",), r"(?i)rucio-auth-token[\"']?: ?[\"']?(?P<secret>(?:\[removed\]|\S{1,100}-/)[^\"'\r\n]*)"),
    _Form(("cookie",), r"(?i)(?:cookie[\"']?:|--cookie) ?[\"']?[\w.-]{1,100}=(?P<secret>[^\"'\r\n]+)"),
    # Options of one letter.
    _Form(
        (" -",),
        r" (?:-[A-Za-z]{0,8}[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =])(?P<quote>['\"])?[\w.@\\-]{0,200}[:,%]"
        r"(?P<secret>(?(quote)[^'\"\n]|\S){1,500})",
        _in_command("curl|wget|lftp|smbclient|https?", or_random=True),
    ),
    _Form(("mysql", "mariadb"), rf" -p{_ARGUMENT}", _in_command(r"mysql\w*|mariadb")),
    _Form(("sshpass", "unzip", "<<<"), rf"(?:sshpass -p ?|unzip -P |kinit \S{{1,200}} <<< ?){_ARGUMENT}", _is_a_value),
    _Form(
        (" login", "mongo"), rf" -p {_ARGUMENT}", _in_command(r"(?:docker|podman|skopeo|registry|oc) login|mongo\w*")
    ),
    _Form(("redis-cli",), rf" -a {_ARGUMENT}", _in_command("redis-cli")),
    _Form(("ldap",), rf" -w {_ARGUMENT}", _in_command(r"ldap[a-z]+")),
    _Form(("curl",), r" -b ['\"]?[\w.-]{1,100}=(?P<secret>[^\s\"']+)", _in_command("curl")),
    _Form(("pass:",), r"[ =]['\"]?pass:(?P<secret>[^\s\"']+)", _in_command("openssl|-pass(?:in|out)?")),
    _Form(
        ("stdin", "kinit"),
        rf"echo (?:-n )?{_ARGUMENT}['\"]? ?\| ?[^|\n]{{0,200}}(?:-password-stdin|-pwstdin|kinit)",
        _is_a_value,
    ),
    # The rest of a secret whose beginning was removed from an earlier piece of its line.
    _Form((REMOVED,), r"(?P<secret>\[removed\][\w+/=-][\w+/=.-]*)", lambda match: "-----END" not in match[0]),
)
_FORMS_WITH = {word: [form for form in _FORMS if word in form.words] for each in _FORMS for word in each.words}
_FORMS_OF_LONG_WORDS = [form for form in _FORMS if not form.words]
# Most commands need few of the patterns, and have to start quickly.
_compiled = functools.cache(re.compile)


def redact(text: str) -> str:
    """Return the text without tokens, passwords, private keys and claim ids. Its lines keep their numbers."""
    # This is the one capital whose small form is longer.
    lower = text.replace("İ", "I").lower()
    if not (spans := [*_secrets_by_form(text, lower), *named_secrets(text, lower)]):
        return text
    kept, position = [], 0
    for start, end in _joined(sorted(spans)):
        kept += [text[position:start], REMOVED, "\n" * text.count("\n", start, end)]
        position = end
    return "".join([*kept, text[position:]])


def redact_bytes(data: bytes) -> bytes:
    """Do the same to bytes, which need not be valid text."""
    return redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _secrets_by_form(text: str, lower: str) -> Iterator[tuple[int, int]]:
    forms = {form for word in _FORMS_WITH if word in lower for form in _FORMS_WITH[word]}
    forms.update(_FORMS_OF_LONG_WORDS if _LONG_WORD.search(text) else ())
    for _, pattern, applies in forms:
        for match in _compiled(pattern).finditer(text):
            if applies(match):
                yield match.span("secret")


def _joined(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join the sorted spans that overlap."""
    joined: list[tuple[int, int]] = []
    for start, end in spans:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
