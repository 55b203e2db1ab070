"""All of these are made up."""

import base64
import random
import re
import string

import pytest

from factory_collector.logs.secretless import search_without_secrets, without_secrets
from factory_collector.parse import secrets
from factory_collector.parse.lines import LINE_BYTES
from factory_collector.parse.matching import compile_pattern
from factory_collector.parse.secrets import redact
from factory_collector.parse.text import Text
from tests.collector.written import diagnose, event, header, stdout, write_job
from tests.helpers import logs

SECRET = "s3cr3tS3CR3T"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJub2JvZHkifQ.{SECRET}-_x"
KEY_LINE = f"MIIEvQIBADANBgkqhkiG9w0B{SECRET}AQEFAASCBKcwggSjAgEAAoIBAQC7"
# Each is cleaned to exactly this, with any value in place of the braces.
NAMED_FORMS = [
    "S3_SECRET_KEY {}",
    "glidein_startup.sh -param_VO_API_KEY {} -v std",
    "API_TOKEN_PROD={}",
    "MYSQL_PWD={}",
    "setenv DBPASS {}",
    "IRODS_PASSWORD\t{}",
    'declare -x PGPASSWORD="{}"',
    "check failed with CUDACapability=8.0 and password={} on 4 tokens",
    "Driver=x;Uid=me;Pwd={};Port=1",
    "mount -o username=me,pass={},vers=3",
    "-Djavax.net.ssl.keyStorePassword={} -jar x.jar",
    "-param_X password.eq,{}",
    "Command '['rucio', '--password', '{}', 'whoami']' failed",
    '"name": "DB_PASSWORD", "value": "{}"',
    "<password>{}</password>",
    "Using password '{}' for bob",
    "got header line: Authorization: {}",
    "> X-Vault-Token: {}",
    "cannot get https://s3.example/o?AWSAccessKeyId=EXAMPLE&Signature={}&Expires=1",
    "https://blob.example/c?sp=r&sig={}",
    "redis://:{}@cache:6379/0",
    "+ curl -sSu pilot:{} https://db.example",
    "+ mysql -u reader -p{} conditions",
    "+ sshpass -p {} ssh login",
    "+ docker login -u me -p {} registry.example",
    "echo {} | kinit pilot",
    "openssl rsa -passin pass:{} -in a.pem",
    "machine db.example login me password {}",
    "db.example:5432:conditions:reader:{}",
]
SECRETS = [
    f"token {JWT} was refused",
    *(form.format(SECRET) for form in NAMED_FORMS),
    f"GET /x?access_token={JWT.replace('.', '%2E')}&a=b",
    f"https://h/x?authz=Bearer%20{SECRET}",
    f"-param_X {JWT.replace('.', '.dot,')}",
    f"curl -H 'Authorization: Bearer {SECRET}' https://h",
    f"Authorization: Basic {SECRET}==",
    f"BEARER_TOKEN={SECRET}",
    f'DB_PASSWORD="two {SECRET} words"',
    f'{{"access_token": "{SECRET}", "a": 1}}',
    f"AWS_SECRET_ACCESS_KEY={SECRET}/x+y",
    f"http_proxy=http://user:{SECRET}@squid:3128/",
    f"http://user:p@{SECRET}@squid/",
    f"url=http%3A%2F%2Fuser%3A{SECRET}%40squid",
    f"http://me@lab.org:{SECRET}@proxy:3128",
    f"http://user:{SECRET}/x@proxy",
    f"http_proxy=bob:{SECRET}@squid:3128",
    f'{{\\"access_token\\":\\"{SECRET}\\"}}',
    f"AWS_SECRET_ACCESS_KEY=/{SECRET}/x",
    f"PASSWORD=${SECRET}",
    f"DB_PASSWORD=a&{SECRET}",
    f"SECRET_KEY_BASE={SECRET}",
    f"run -token {SECRET}",
    f"%3E%231798195116%231%23{SECRET}",
    f"0: {KEY_LINE}",
    f"+ echo '{SECRET}AB=='",
    f"wget --proxy-password {SECRET} x",
    f"curl -u pilot:{SECRET} x",
    f'claim <10.0.0.1:9618?a=b>#1798195116#1#[Encryption="YES";Integrity="YES";]{SECRET} is stale',
    f"<10.0.0.1:9618>#1798195116#1#{SECRET}",
    f"MY_API_TOKEN {SECRET}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_LINE}\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    f"{KEY_LINE}\n{SECRET}\n-----END PRIVATE KEY-----",
    f"key=-----BEGIN PRIVATE KEY-----\\n{SECRET}\\n-----END PRIVATE KEY-----",
    KEY_LINE,
]
RANDOM = "Zq7madeUpAx9Lw2Vb8n"


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_removed_and_the_lines_keep_their_numbers(text):
    cleaned = redact(f"before\n{text}\nafter")
    assert SECRET not in cleaned
    assert "eyJ" not in cleaned
    lines = cleaned.split("\n")
    assert (lines[0], len(lines), lines[-1]) == ("before", text.count("\n") + 3, "after")
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_the_value_goes_and_nothing_else(form):
    draw = random.Random(form)
    values = ["hunter22", "Made-up#2024!", draw.randbytes(16).hex(), base64.b64encode(draw.randbytes(31)).decode()]
    values += ["".join(draw.choices(string.ascii_letters + string.digits, k=20)) for _ in range(20)]
    expected = form.format("[removed]")
    assert {redact(form.format(value)) for value in [*values, "[removed]"]} == {expected}


@pytest.mark.parametrize(
    "form",
    [
        "XrdSecCREDS={}",
        "LICENSE_KEY={}",
        '"auth":"{}"',
        "Invalid API key provided: {}",
        "logging in with token {} now",
        "+ '[' -z {} ']'",
        "cannot reach cms_reader/{}@cms_orcon",
    ],
)
def test_where_the_name_leaves_doubt_the_value_decides(form):
    assert redact(form.format(RANDOM)) == form.format("[removed]")
    assert redact(form.format("pilot2")) == form.format("pilot2")


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("DB_PASSWORD=ab'cd ef", "DB_PASSWORD=[removed]"),
        ("+ export 'DB_PASSWORD=ab cd' X=1", "+ export 'DB_PASSWORD=[removed]' X=1"),
        ("+ DB_PASSWORD='ab'\\''cd' run", "+ DB_PASSWORD='[removed]' run"),
        ("-H 'X-Rucio-Auth-Token: me-/CN=A Robot-unknown-0a1b' url", "-H 'X-Rucio-Auth-Token: [removed]' url"),
        (f"-H 'Cookie: a={RANDOM}; b=c' url", "-H 'Cookie: [removed]' url"),
        ("İİ password=madeup ok", "İİ password=[removed] ok"),
    ],
)
def test_a_value_may_hold_quotes_and_spaces(text, cleaned):
    assert redact(text) == cleaned


@pytest.mark.parametrize("prefix", ["gh" + "p_", "gl" + "pat-", "h" + "f_", "hv" + "s.", "xo" + "xb-", "s" + "k-"])
def test_a_vendors_token_needs_no_name(prefix):
    assert redact(f"refused {prefix}{RANDOM * 2} twice") == "refused [removed] twice"


@pytest.mark.parametrize("unit", ["key=", "pass:", 'token="/', "://a:", " -u a:", "a/b@c ", "#[", "A1b"])
def test_a_long_line_of_near_misses_hides_no_later_secret(unit):
    assert redact(unit * 3000 + f"\nMYSQL_PWD={SECRET}").endswith("\nMYSQL_PWD=[removed]")


def test_the_test_for_a_long_word_spares_no_secret(monkeypatch):
    rng = random.Random(0)
    alphabet = string.ascii_letters + string.digits * 3 + "+/"

    def line():
        word = "".join(rng.choices(alphabet, k=rng.randrange(6, 26))) + rng.choice(["", "=", "==", "-x", "_y"])
        return rng.choice(["", " ", "+ test '", "key: ", "sk-", "ghp_", "SG."]) + word

    lines = [line() for _ in range(5000)]
    cleaned = [redact(each) for each in lines]
    assert sum(map(str.__ne__, lines, cleaned)) > 500
    monkeypatch.setattr(secrets, "_LONG_WORD", re.compile(""))
    assert [redact(each) for each in lines] == cleaned


def test_a_quote_from_a_long_line_does_not_start_between_a_name_and_its_value():
    for padding in range(960, 1000):
        data = b"x " * 2000 + f"--password {SECRET} ".encode() + b"y" * padding + b" failed"
        quote = Text.of(data).quote(len(data) - 2).text
        assert quote.endswith("failed")
        assert SECRET[-6:] not in redact(quote)


@pytest.mark.parametrize("cut", [("x " * 300 + "--password ", SECRET), (f",{JWT[:30]}", JWT[30:])])
def test_a_line_that_is_read_in_pieces_keeps_no_secret_at_a_cut(cut):
    chunks = [b"," * LINE_BYTES + cut[0].encode(), cut[1].encode() + b" end\nnext\n"]
    cleaned = b"".join(without_secrets(chunks))
    assert (cleaned.count(b",") >= LINE_BYTES, cleaned[-19:]) == (True, b"[removed] end\nnext\n")
    assert list(search_without_secrets(chunks, compile_pattern(SECRET))) == []


def test_a_schedulers_long_reason_is_cleaned_before_it_is_cut(tmp_path):
    reason = "x " * 90 + f"http://user:{SECRET}@squid"
    message = f"srun: error: Task launch for StepId=1.0 failed on node n1: {reason}\n"
    assert diagnose(tmp_path, {"n1": ("", "")}, message)["n1"].cause.endswith("http://user:[removed]@squid")


@pytest.mark.parametrize(
    "text",
    [
        "token: permission denied",
        "password: Permission denied",
        "get_token: curl failed",
        "entry/setup_token.sh: python3 not found",
        "/etc/passwd: uid 5012 is unknown",
        "pilot@login's password: ",
        "GLIDEIN_CONDOR_TOKEN re-set to /scratch/glide_Ab3dE9/ticket/a",
        "GLIDEIN_Entry_Signature " + "0a1b" * 10,
        "GLIDEIN_CredentialIdentifier IOAOCXRA",
        "PWD=/scratch/glide_Ab3dE9xQ",
        "SEC_TOKEN_ISSUER_KEY = POOL",
        "SEC_TOKEN_DIRECTORY=$(SEC_TOKEN_SYSTEM_DIRECTORY)",
        "SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION=True",
        f'AuthTokenId = "{"0a1b" * 8}"',
        "GPUs = [ Capability = 8.0; DeviceUuid = 3f2a9c1e-77aa-4bbc-9d10-0123456789ab ]",
        "/cms/Role=pilot/Capability=NULL",
        "number of tokens: 4096, max_new_tokens=2048",
        "token expires: 2026-12-25 10:00:00",
        "syntax error near unexpected token `newline'",
        'WWW-Authenticate: Bearer error="invalid_token"',
        "Content-MD5: 1B2M2Y8AsgTpgAmY7PhCfg==",
        "Server host key: ssh-ed25519 SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s",
        "kinit: Client 'host/node12@EXAMPLE.ORG' not found",
        "+ cd RunIISummer20UL18MiniAODv2",
        "+ docker run -u 1000:1000 image",
        "+ curl -u pilot:$PASSWORD https://h",
        "PASS: test_cvmfs_mount",
        "GLIDEIN_CONDOR_TOKEN /scratch/glide_x/ticket/credential.idtoken",
        "GLIDEIN_CONDOR_TOKEN=/scratch/glide_x/ticket/credential.idtoken",
        "CONDOR_TOKEN=ticket/credential_A.idtoken",
        "GLIDEIN_CONDOR_TOKEN /a/b+c/t",
        "http_proxy=http://squid:3128 for me@lab.org",
        "IDTOKENS_FILE=credential_fe.idtoken",
        "JOB_TOKENS='/a/b.scitoken,/a/c.idtoken'",
        "BEARER_TOKEN_FILE=/run/user/1/bt_u1",
        "cannot read token: Permission denied",
        "No bearer token was found",
        "SEC_DEFAULT_AUTHENTICATION_METHODS = TOKEN",
        'PublicClaimId = "<10.0.0.1:9618>#1798195116#1#..."',
        'GlobalJobId = "schedd@factory#31.1#1798195090"',
        "http://factory:8080/stage?x=a@b",
        "sha256 " + "0a1b" * 16,
        "0a1b" * 16,
        "StartdHistoryLog",
        "/cvmfs/Soft/v1/x",
    ],
)
def test_paths_and_ordinary_words_stay(text):
    assert redact(text) == text


def test_no_secret_reaches_the_index_or_a_ticket_and_cat_and_grep_change_nothing(tmp_path):
    entry, db = tmp_path / "entry_X", tmp_path / "index"
    padded = [*SECRETS, "x" * 470 + f" http://user:{SECRET}{SECRET}{SECRET}@squid"]
    nodes = {"good": (stdout("good"), "")}
    for number, text in enumerate(padded):
        error = f"=== Validation error in /glide_x/main/a.sh ===\n{text}\n"
        nodes[f"x{number}"] = (stdout(f"x{number}", error=text), error)
        nodes[f"y{number}"] = (header(f"y{number}") + text, "")
    for number, name in enumerate(nodes):
        write_job(
            entry,
            f"{number}.0",
            {name: nodes[name], "good": nodes["good"]},
            f"srun: error: {padded[number % (len(SECRETS) - 4)]}\n",
        )
    (entry / "condor_activity_20261225_fe.log").write_text(
        event(12, 1, "2026-12-25 10:00:00", f"Job was held.\n\tcurl {JWT} failed\n\tCode 1 Subcode 2")
    )
    (tmp_path / "rules.yaml").write_text("- {pattern: cr3t, finding: leak}")
    logs("index", entry, "--db", db, "--rules", tmp_path / "rules.yaml")
    stored = db.read_bytes()
    assert b"[removed]" in stored
    assert [word for word in (SECRET[:8], SECRET[-8:], "eyJ") if word.encode() in stored] == []

    from factory_collector.query.jobs import find_job
    from factory_collector.query.ticket import ticket_text

    for job in (find_job(str(number), db) for number in range(1, len(nodes))):
        assert SECRET[:8] not in ticket_text(job, job.glidein())
    assert "[removed]" in logs("report", "1", "--db", db).stdout
    assert SECRET not in logs("diff", "1", "x0", "--db", db).stdout
    assert JWT in logs("cat", "1", "x0", "stderr", "--db", db).stdout
    assert JWT in logs("grep", "refused", "1", "--db", db).stdout
