"""All of these are made up."""

import pytest

from factory_collector.parse.secrets import redact
from tests.collector.written import event, header, stdout, write_job
from tests.helpers import logs

SECRET = "s3cr3tS3CR3T"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJub2JvZHkifQ.{SECRET}-_x"
KEY_LINE = f"MIIEvQIBADANBgkqhkiG9w0B{SECRET}AQEFAASCBKcwggSjAgEAAoIBAQC7"
SECRETS = [
    f"token {JWT} was refused",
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


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_removed_and_the_lines_keep_their_numbers(text):
    cleaned = redact(f"before\n{text}\nafter")
    assert SECRET not in cleaned
    assert "eyJ" not in cleaned
    lines = cleaned.split("\n")
    assert (lines[0], len(lines), lines[-1]) == ("before", text.count("\n") + 3, "after")
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    [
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
