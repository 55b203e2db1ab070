"""The lists of glideins, hosts and incidents, while the index grows, shrinks, ages or breaks."""

import re
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from factory_collector.index.database import open_index
from factory_collector.model.glidein import DAY
from tests.collector.indexed import glidein, runs_on, store
from tests.collector.web.conftest import DEMO, indexed, serving
from tests.collector.written import T0, stdout, write_job
from tests.helpers import logs

FOUR = ["n1", "n2", "n3", "n4"]


def names(page):
    return page.locator("section:last-of-type tbody tr > :nth-child(-n+2)").all_inner_texts()


@pytest.mark.parametrize(
    ("path", "size", "noun"),
    [("/glideins", 50, "glideins"), ("/hosts", 100, "hosts"), ("/host?name=n1", 100, "events")],
)
def test_rows_that_arrive_meanwhile_repeat_none_on_the_next_page(page, site, path, size, noun):
    site.run(*[runs_on(["n1", f"z{number}"]) for number in range(120)])
    with serving("--db", site.db) as server:
        page.goto(server.url + path)
        first = names(page)
        page.locator("a[rel=next]").click()
        second = names(page)
        page.go_back()
        site.run(*[runs_on(["n1", f"a{number}"]) for number in range(3)])
        page.locator("a[rel=next]").click()
        assert (len(first), names(page)) == (2 * size, second)
        expect(page.locator("h2", has=page.locator(".total"))).to_contain_text(
            re.compile(f"12[34] {noun} {size + 4} to")
        )
        page.locator("a[rel=prev]").click()
        assert names(page) == first
        page.locator("a[rel=prev]").click()
        assert len(names(page)) == 2 * 3

        page.goto(f"{server.url}{path}{'&' if '?' in path else '?'}page=9")
        expect(page.locator(".empty")).to_contain_text("The list ends before this page")
        page.get_by_role("link", name="Go to its start").click()
        assert len(names(page)) == 2 * size


def test_a_script_pages_through_glideins_that_differ_only_in_their_directory(site):
    copies = [replace(glidein(1, T0, runs_on(["n1"]), "A,b%"), directory=f"/{user}/entry_A,b%") for user in "abcde"]
    with open_index(site.db, create=True) as connection:
        store(connection, copies)
    with serving("--db", site.db) as server:
        pages = [server.json("/glideins?limit=2")]
        while pages[-1]["next"]:
            pages.append(server.json(f"/glideins?limit=2&from={pages[-1]['next'].replace('%', '%25')}"))
        assert [each["directory"][1] for page in pages for each in page["glideins"]] == [*"edcba"]
        assert [(page["page"], page["total"]) for page in pages] == [(1, 5), (2, 5), (3, 5)]
        assert "names no row" in server.json("/glideins?from=yesterday", 400)["error"]


def links_to_glideins(server, path):
    return {link.replace("&amp;", "&") for link in re.findall(r'href="(/glideins/[^"]*)"', server.get(path).text)}


@pytest.mark.long
def test_the_history_links_only_to_glideins_that_the_index_still_has(site):
    crowd = [f"n{number}" for number in range(60)]
    site.run(runs_on(crowd, crowd), runs_on(FOUR, ["n1"]))
    site.run(runs_on(FOUR), pause=8 * DAY)
    with serving("--db", site.db) as server:
        incident = re.search(r'href="(/incident[^"#]*)"', server.get("/hosts").text)[1].replace("&amp;", "&")
        assert [len(links_to_glideins(server, path)) for path in ("/host?name=n1", incident)] == [3, 2]
        with open_index(site.db) as connection:
            connection.execute("UPDATE glideins SET logs = 'removed'")
        logs("prune", "--index-age=5d", site.db.parent, "--db", site.db)
        # The id of a pruned glidein is given out again.
        site.job = 1
        site.run(runs_on(["other"]))
        assert links_to_glideins(server, incident) == set()
        (link,) = links_to_glideins(server, "/host?name=n1")
        assert (link.startswith("/glideins/HPC/3.0/"), server.get(link).status) == (True, 200)
        assert "HPC/2.0" in server.get("/host?name=n1").text


def test_an_incident_names_its_hosts_and_glideins(page, site):
    racks = [[f"r{rack}n{number:02}" for number in range(30)] for rack in range(7)]
    site.run(*[runs_on(rack, rack) for rack in racks], pause=60)
    with serving("--db", site.db) as server:
        page.goto(f"{server.url}/hosts")
        expect(page.locator("#incidents")).to_contain_text("r0n[00-29]")
        page.get_by_role("link", name="210 hosts").click()
        assert page.locator("#hosts li").all_inner_texts() == [host for rack in racks for host in rack]
        assert page.locator("#glideins li a").all_inner_texts() == [f"HPC/{job}.0" for job in range(1, 8)]
        assert len(server.json(page.url.removeprefix(server.url).partition("#")[0])["glideins"]) == 7
        assert [len(server.json(f"/hosts?host={host}")["incidents"]) for host in ("r3n07", "elsewhere")] == [1, 0]
        server.get("/incident?time=1&glidein=HPC/1.0", 404)


def test_a_healed_host_is_not_said_to_fail_and_stands_among_the_good(page, site):
    site.run(*[runs_on(FOUR, ["n3"])] * 3, *[runs_on(FOUR)] * 3, runs_on(FOUR, ["n4"]))
    with serving("--db", site.db) as server:
        hosts = [(each["host"], each["state"]) for each in server.json("/hosts")["hosts"]]
        assert hosts == [("n4", "suspect"), ("n1", "good"), ("n2", "good"), ("n3", "recovered")]
        for host, heading in (("n3", r"recovered\s*$"), ("n4", r"suspect fails\s*$")):
            page.goto(f"{server.url}/host?name={host}")
            expect(page.locator("h1")).to_contain_text(re.compile(heading))


def test_a_name_at_two_sites_offers_both(page, site):
    for entry in ("East", "West"):
        site.run(runs_on(FOUR), entry=entry)
    with serving("--db", site.db) as server:
        text = server.get("/host?name=n1", 400).text
        assert "--site" not in text + server.json("/host?name=n1", 400)["error"]
        choices = re.findall(r'href="(/host\?name=n1)&amp;(site=\w+)"', text)
        assert [server.json("&".join(choice))["site"] for choice in choices] == ["East", "West"]


@pytest.mark.long
def test_every_page_warns_of_a_stale_index(tmp_path):
    write_job(tmp_path / "client" / "entry_Demo_HPC", "1.0", {name: (stdout(name), "") for name in ("n1", "n2")})
    paths = ["/", "/glideins", "/hosts", "/host?name=n1", "/search?q=n1", "/glideins/Demo_HPC/2.0"]
    paths += [DEMO, f"{DEMO}/log?node=n1", f"{DEMO}/compare?node=n1"]
    with serving(*indexed(tmp_path / "client")) as server:
        assert [path for path in paths if "was last updated" in server.get(path, None).text] == []
        with closing(sqlite3.connect(tmp_path / "db")) as connection, connection:
            connection.execute("UPDATE trees SET indexed_at = indexed_at - 3 * 3600")
        assert [path for path in paths if server.get(path, None).text.count("was last updated 3 h ago") != 1] == []


@pytest.mark.long
@pytest.mark.parametrize("intact_bytes", [0, 200, 40_000])
def test_the_advice_for_a_damaged_index_works(tmp_path, intact_bytes):
    write_job(tmp_path / "client" / "entry_X", "1.0", {"n1": (stdout("n1"), "")})
    db = indexed(tmp_path / "client")[1]
    db.write_bytes(db.read_bytes()[:intact_bytes].ljust(db.stat().st_size, b"x"))
    with serving("--db", db) as server:
        assert "move it aside" in server.get("/glideins", 503).text
        assert "move it aside" in logs("index", tmp_path / "client", "--db", db, code=2).stderr
        db.rename(tmp_path / "damaged")
        indexed(tmp_path / "client")
        assert server.json("/glideins")["total"] == 1


def test_a_list_that_is_filtered_by_node_gives_that_nodes_reason(page, server, factory):
    def listed(*words):
        return logs("ls", "--no-queue", "--entry", "Demo_HPC", *words, *factory).stdout

    assert "node003: Only" in listed()
    assert listed("--host", "node001") == listed()
    assert "node009: curl: (7)" in listed("--host", "node009")
    assert '"worst_nodes": "node003"' in listed("--host", "node009", "--json")
    page.goto(f"{server.url}/glideins?host=node009")
    page.get_by_role("link", name="curl: (7)").click()
    expect(page.locator(":target")).to_contain_text("curl: (7)")
