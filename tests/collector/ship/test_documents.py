"""Which documents are on the server afterwards."""

import json
import shutil
import socket

import pytest
from msgspec.structs import replace

from factory_collector.index.database import open_index, transaction
from factory_collector.index.scrubbing import scrub_secrets
from factory_collector.model.glidein import DAY, Evidence, NodeRun, Outcome
from factory_collector.ship.retry import ShipError
from factory_collector.ship.template import MAPPINGS, MARK, index_template
from tests.collector.indexed import glidein, runs_on
from tests.collector.ship.factory import T0, ship_here
from tests.collector.written import event, stdout, write_job
from tests.helpers import REPO, logs


def test_the_factory_is_named_after_the_machine_and_every_key_is_mapped_and_documented(factory, server):
    factory.add(glidein(1, T0, runs_on(["a"])))
    report = json.loads(logs("ship", "--db", factory.db, "--url", server.url, "--json").stdout)
    (document,) = server.documents.values()
    assert document["factory"] == report["factory"] == socket.gethostname()
    assert set(document) == set(MAPPINGS["properties"])
    pages = "".join((REPO / "docs/reference" / name).read_text() for name in ("opensearch.md", "json.md"))
    assert [key for key in (*document, *report) if f"`{key}`" not in pages] == []


def test_secrets_that_the_index_holds_are_not_sent(factory, server):
    text = "curl https://me:hunter2xyz@example.org"
    texts = {"cause": text, "cause_key": text, "notes": (text,), "evidence": (Evidence("err", 1, text),)}
    factory.add(glidein(1, T0, runs_on(["a"], ["a"], **texts)))
    ship_here(factory)
    sent = json.dumps(server.documents)
    assert ("hunter2xyz" in sent, sent.count("me:[removed]@")) == (False, 4)


def test_only_news_is_sent_unless_everything_is_asked_for(factory, server):
    factory.add(glidein(1, T0, runs_on(["a"])))
    ship_here(factory)
    factory.add(glidein(2, T0, runs_on(["b"])))
    ship_here(factory)
    ship_here(factory)
    ship_here(factory, resend=True)
    assert (server.bulks, server.nodes()) == ([["a"], ["b"], ["a", "b"]], ["a", "b"])


def test_runs_on_one_node_are_separate_documents(factory, server):
    factory.add(glidein(1, T0, (NodeRun("a"), NodeRun("a", attempt=2), NodeRun("a", attempt=2))))
    ship_here(factory)
    assert server.nodes() == ["a", "a", "a"]


def test_a_running_glidein_waits_and_holds_up_no_other(factory, server):
    factory.add(glidein(1, T0, runs_on(["a", "b"], ["b"], outcome=Outcome.RUNNING)), glidein(2, T0, runs_on(["c"])))
    assert (ship_here(factory).running, server.nodes()) == (1, ["c"])
    factory.add(glidein(1, T0, runs_on(["a", "b"])))
    assert (ship_here(factory).running, server.nodes()) == (0, ["a", "b", "c"])


@pytest.mark.parametrize("rebuilt", [False, True])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["a", "c"]),
        ({"started": T0 - 600, "ended": T0 + 2 * DAY}, ["a", "c"]),
        ({"started": None, "ended": T0 + 5 * DAY}, ["a", "c"]),
        ({"nodes": ()}, []),
        ({"started": T0 + 2 * DAY, "ended": T0 + 3 * DAY}, ["a", "a", "b", "c"]),
        ({"started": T0 - 9 * DAY, "ended": T0 - 8 * DAY}, ["a", "a", "b", "c"]),
        ({"started": 1, "ended": T0 + 90 * DAY}, ["a", "a", "b", "c"]),
        ({"directory": "/other/entry_HPC"}, ["a", "a", "b", "c"]),
    ],
)
def test_a_new_reading_replaces_the_old_and_another_glidein_does_not(factory, server, rebuilt, changes, expected):
    factory.add(glidein(1, T0, runs_on(["a", "b"])))
    ship_here(factory)
    if rebuilt:
        factory.db.unlink()
    factory.add(replace(glidein(1, T0, runs_on(["a", "c"])), **changes))
    ship_here(factory)
    assert server.nodes() == expected


def test_an_index_rebuilt_after_the_logs_are_gone_deletes_nothing(factory, server, tmp_path):
    entry = tmp_path / "entry_HPC"
    entry.mkdir()
    submitted = event(0, 1, "2026-01-02 03:04:05", "Job submitted from host: <127.0.0.1:9618>")
    (entry / "condor_activity_20260102_fe.main.log").write_text(submitted)
    factory.add(replace(glidein(1, 1767323045, runs_on(["a"])), directory=str(entry)))
    ship_here(factory)
    factory.db.unlink()
    logs("index", entry, "--db", factory.db)
    assert len(json.loads(logs("ls", "--json", "--db", factory.db).stdout)) == 1
    assert (ship_here(factory).deleted, server.nodes()) == (0, ["a"])


def test_past_runs_follow_their_entry_into_a_site_and_out_again(factory, server):
    factory.add(glidein(1, T0, runs_on(["a"])))
    for words, site in (((), "HPC"), (("NERSC", "HPC"), "NERSC"), (("--detach", "HPC"), "HPC")):
        logs("hosts", "sites", *words, "--db", factory.db)
        ship_here(factory)
        assert [document["site"] for document in server.documents.values()] == [site]


def test_a_new_entry_has_nothing_sent_again_and_a_name_that_comes_late_has(factory, server):
    factory.add(glidein(1, T0, runs_on(["a"])))
    ship_here(factory)
    factory.add(glidein(2, T0, runs_on(["b"]), "New", glidein_site="S"))
    assert ship_here(factory).documents == 1
    factory.add(glidein(3, T0 + 1, runs_on(["c"]), glidein_site="S"))
    ship_here(factory)
    assert [document["site"] for document in server.documents.values()] == ["S"] * 3


def test_a_template_keeps_an_operators_settings_until_the_format_changes(factory, server):
    ship_here(factory)
    server.template["template"]["settings"]["number_of_replicas"] = 2
    server.delete_index()
    ship_here(factory)
    assert server.template["template"]["settings"]["number_of_replicas"] == 2
    server.template["version"] = server.template["template"]["mappings"]["_meta"][MARK] = 0
    ship_here(factory)
    assert server.template == index_template("nodes")
    assert ("/nodes/_mapping", None) in server.requests


def test_an_alias_of_several_indexes_is_refused(factory, server):
    described = {"mappings": MAPPINGS, "settings": {"index": {"uuid": "1"}}}
    server.intercept = lambda path, body: (200, {"nodes-1": described, "nodes-2": described})
    with pytest.raises(ShipError, match="stands for several indexes"):
        ship_here(factory)


def test_documents_that_an_earlier_release_sent_with_secrets_are_replaced(factory, server):
    factory.add(glidein(1, T0, runs_on(["a"])), glidein(2, T0, runs_on(["b"], ["b"], cause="MYSQL_PWD=madeUp7")))
    ship_here(factory)
    for document in server.documents.values():
        if document["node"] == "b":
            document["cause"] = "MYSQL_PWD=madeUp7"
    assert "madeUp7" in json.dumps(server.documents)
    with open_index(factory.db) as connection, transaction(connection):
        scrub_secrets(connection)
    ship_here(factory)
    assert (server.bulks, server.nodes()) == ([["a", "b"], ["b"]], ["a", "b"])
    assert "madeUp7" not in json.dumps(server.documents)


def test_a_tree_that_has_moved_keeps_its_documents(factory, server, tmp_path):
    write_job(tmp_path / "old" / "entry_HPC", "1.0", {"a": (stdout("a"), "")})
    logs("index", tmp_path / "old", "--db", factory.db)
    ship_here(factory)
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    shutil.rmtree(tmp_path / "old")
    logs("index", tmp_path / "new", "--db", factory.db)
    ship_here(factory)
    assert [each["directory"] for each in server.documents.values()] == [str(tmp_path / "new" / "entry_HPC")]
