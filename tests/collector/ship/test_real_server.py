"""One test, because the server takes long to start."""

import json
import re
import sqlite3
from collections import Counter

import pytest
from msgspec.structs import replace

from factory_collector.model.glidein import DAY, Evidence, NodeRun, Outcome
from tests.collector.indexed import glidein, runs_on
from tests.collector.ship.factory import T0, Factory, finished
from tests.collector.ship.real_server import real_server
from tests.collector.written import stdout, write_job
from tests.helpers import REPO, logs, wait_for

JOBS = range(1, 61)
HOSTS = {"east": [f"nid{n:03}" for n in range(1, 11)], "west": [f"NID{n:03}.Site.EDU" for n in range(1, 11)]}


def documented_query(heading):
    page = (REPO / "docs/reference" / "opensearch.md").read_text()
    return json.loads(re.search(rf"### {heading}\n.*?```json\n(.*?)```", page, re.S)[1])


def counts(aggregation):
    return {bucket["key"]: bucket["doc_count"] for bucket in aggregation["buckets"]}


def runs(server, entry=None):
    chosen = (each for each in server.documents() if entry in (None, each["entry"]))
    return Counter((each["factory"], each["job"], each["host"]) for each in chosen)


@pytest.mark.long
def test_two_factories_share_one_index(tmp_path):
    with real_server() as server:
        east, west = (Factory(tmp_path, name, server.url) for name in HOSTS)
        for factory in (east, west):
            hosts = HOSTS[factory.name]
            nodes = runs_on(hosts, [hosts[2]], cause="Only 3 MB free", cause_key="Only N MB free", wasted_seconds=60)
            factory.add(*(glidein(job, T0 + job, nodes) for job in JOBS))
            logs("hosts", "sites", "NERSC", "HPC", "--db", factory.db)
        check_a_killed_server(server, east, west)
        check_the_documented_queries(server, east)
        check_new_readings(server, west)
        check_a_rebuilt_index(server, tmp_path)
        check_a_refused_document(server, east)
        check_a_deleted_index(server, east)


def check_a_killed_server(server, east, west):
    held = {}

    def both_are_under_way():
        search = {"size": 0, "aggs": {"factories": {"terms": {"field": "factory"}}}}
        answer = server.request("POST", "/glidein-nodes/_search", search, check=False)
        seen = counts(answer["aggregations"]["factories"]) if "aggregations" in answer else {}
        # A locked local index keeps the quicker one from finishing before the other has begun.
        for factory in (east, west):
            if factory.name in seen and factory.name not in held:
                held[factory.name] = sqlite3.connect(factory.db, timeout=60)
                held[factory.name].execute("BEGIN EXCLUSIVE")
        return len(held) == 2

    # One outlasts the server's absence. The other gives up, and is run again.
    with (
        east.shipping("--batch-size", 20, "--retries", 100) as patient,
        west.shipping("--batch-size", 20, "--retries", 1) as impatient,
    ):
        wait_for(both_are_under_way, "the first documents", 200)
        for connection in held.values():
            connection.close()
        server.kill()
        assert "trying again" in patient.stderr.readline()
        server.start()
        before = json.loads(impatient.communicate(timeout=200)[0])
        assert (impatient.returncode, "gave up" in before["error"]) == (2, True)
        assert before["documents"] + west.ship()["documents"] == 600
        assert finished(patient)["documents"] == 600
    assert runs(server) == {(name, f"{job}.0", host): 1 for name in HOSTS for job in JOBS for host in HOSTS[name]}
    assert east.ship()["documents"] == 0


def check_the_documented_queries(server, east):
    others = ["nid003.elsewhere.org", "10.0.0.1", "10.0.0.2"]
    east.add(
        glidein(100, T0, runs_on(others, others[:2], outcome=Outcome.LOST), "Campus"),
        glidein(101, T0 - 30 * DAY, runs_on(["old"], ["old"]), "Campus"),
    )
    east.ship()
    sites = server.search(documented_query("Failures by site"))["aggregations"]["sites"]
    assert counts(sites) == {"NERSC": 120, "Campus": 2}
    nersc = sites["buckets"][0]
    assert (counts(nersc["outcomes"]), counts(nersc["causes"])) == ({"failed": 120}, {"Only N MB free": 120})
    assert nersc["wasted_seconds"]["value"] == 7200

    for spelling in ("nid003", "NID003", "Nid003.site.edu"):
        query = json.dumps(documented_query("One host across factories")).replace("nid003", spelling)
        answer = server.search(json.loads(query))
        assert counts(answer["aggregations"]["factories"]) == {"east": 60, "west": 60}
        newest = {(hit["_source"]["job"], hit["_source"]["host"]) for hit in answer["hits"]["hits"][:2]}
        assert newest == {("60.0", "nid003"), ("60.0", "NID003.Site.EDU")}
    assert server.search({"query": {"term": {"host.short": "10.0.0.1"}}})["hits"]["total"]["value"] == 1


def check_new_readings(server, west):
    west.add(glidein(200, T0 - 400 * DAY, runs_on(["a", "earlier"]), "Again"))
    west.ship()
    # More than one page of a search, and what a broken node might report.
    odd = NodeRun("b", "b", Outcome.FAILED, cause="x " * 20_000, notes=("\udcff",), started=10**18, jobs=10**30)
    first = glidein(200, T0, (*runs_on(["a", *(f"gone{n}" for n in range(1100))]), odd), "Again")
    west.add(first, replace(glidein(200, T0, runs_on(["a"]), "Again"), directory="/other/entry_Again"))
    assert west.ship()["documents"] == 1103
    west.add(glidein(200, T0 - 5, runs_on(["a", "c"]), "Again"))
    assert west.ship()["deleted"] == 1102
    assert {host: number for (_, _, host), number in runs(server, "Again").items()} == {"a": 3, "earlier": 1, "c": 1}


def check_a_rebuilt_index(server, tmp_path):
    north, tree = Factory(tmp_path, "north", server.url), tmp_path / "logs"
    nodes = {"n1": (stdout("n1"), ""), "n2": (stdout("n2", error="Failed with password=hunter2xyz"), "")}
    write_job(tree / "entry_Real", "7.0", nodes)
    seen = []
    for _ in range(2):
        north.db.unlink()
        logs("index", tree, "--db", north.db)
        assert north.ship()["documents"] == 2
        seen.append({each["node"]: each for each in server.documents() if each["factory"] == "north"})
    assert seen[0] == seen[1]
    assert seen[0]["n2"]["cause"] == "Failed with password=[removed]"
    assert runs(server, "Real") == {("north", "7.0", "n1"): 1, ("north", "7.0", "n2"): 1}


def check_a_refused_document(server, east):
    # An operator's change to the mapping, which the line numbers of evidence do not fit.
    strict = {"properties": {"evidence": {"dynamic": "strict", "type": "object"}}}
    server.request("PUT", "/glidein-nodes/_mapping", strict)
    east.add(glidein(300, T0, runs_on(["good", "bad"], ["bad"], evidence=(Evidence("file", 3, "text"),)), "Picky"))
    report = east.ship(code=2)
    assert [(each["glidein"], each["node"]) for each in report["refused"]] == [("Picky/300.0", "bad")]
    assert runs(server, "Picky") == {("east", "300.0", "good"): 1}
    server.request("PUT", "/glidein-nodes/_mapping", {"properties": {"evidence": {"dynamic": False, "type": "object"}}})
    assert east.ship()["refused"] == []
    assert sum(runs(server, "Picky").values()) == 2


def check_a_deleted_index(server, east):
    own = {run: number for run, number in runs(server).items() if run[0] == "east"}
    server.request("DELETE", "/glidein-nodes")
    assert east.ship()["from_the_start"]
    assert runs(server) == own

    server.request("PUT", "/foreign")
    assert "was not made by" in east.ship("--index", "foreign", code=2)["error"]
