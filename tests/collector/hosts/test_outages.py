"""Runs that break off together blame no host, however far apart they started."""

import json
import random

import pytest
from msgspec.structs import replace

from factory_collector.hosts.listing import list_incidents
from factory_collector.index.database import open_index
from factory_collector.model.glidein import DAY, HOUR, NodeRun, Outcome
from tests.collector.indexed import Site, glidein, runs_on, store

ENDINGS = {
    "silent": lambda time: {"outcome": Outcome.LOST, "last_alive": time},
    "silent, without heartbeats": lambda _: {"outcome": Outcome.LOST},
    "crashed": lambda time: {"outcome": Outcome.KILLED, "crashed": True, "ended": time},
    "failed": lambda time: {"outcome": Outcome.FAILED, "validated": 1, "ended": time},
    "left the pool": lambda time: {"outcome": Outcome.OK, "findings": ("left_pool",), "left_pool": time},
}


def broken(job, started, time, host, ending="silent", siblings=(), **fields):
    runs = (NodeRun(host, host, **ENDINGS[ending](time)), *runs_on(siblings))
    return replace(glidein(job, started, runs, **fields), ended=time + HOUR * bool(siblings))


def healthy(first, entry="HPC", **fields):
    return [glidein(1000 + n, first + n * 300, runs_on([f"ok{n % 50}"]), entry, **fields) for n in range(600)]


def add(site, *batches):
    """Store the glideins, and return each incident's first and last time and its number of hosts."""
    with open_index(site.db, create=True) as connection:
        for batch in batches:
            store(connection, batch)
        return [(each.first, each.last, len(each.hosts)) for each in list_incidents(connection, site.time + DAY)]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_cut_is_one_incident_at_its_moment_even_if_its_glideins_return_one_by_one(site, ending):
    cut = site.time + 2 * DAY
    victims = [[broken(n, cut - 60 - n * 9 * HOUR, cut + n * 20, f"n{n}", ending)] for n in range(5)]
    assert add(site, healthy(site.time), *victims) == [(cut, cut + 80, 5)]
    assert site.in_doubt() == {}
    assert "many others broke off" in site.command("show", "n3").stdout


def test_a_rack_loses_one_node_of_each_of_three_glideins(site):
    cut = site.time + 2 * DAY
    victims = [broken(n, cut - n * 5 * HOUR, cut, f"n{n}", siblings=[f"s{n}{m}" for m in range(30)]) for n in (1, 2, 3)]
    assert (add(site, victims), site.in_doubt()) == ([(cut, cut, 3)], {})


def test_the_entries_of_a_site_count_together_until_one_is_detached(site):
    cut = site.time + 2 * DAY
    for n, entry in enumerate("ABC", 1):
        victim = broken(n, cut - n * HOUR, cut, f"n{n}", entry=entry, glidein_site="S")
        add(site, [*healthy(site.time, entry, glidein_site="S"), victim])
    assert site.in_doubt() == {}
    site.command("sites", "--detach", "C")
    assert site.in_doubt() == dict.fromkeys(["n1", "n2", "n3"], "suspect")


def test_hosts_that_die_as_they_start_or_at_times_of_their_own_are_still_found(site):
    glideins = healthy(site.time)
    for day in range(4):
        start = site.time + day * 12 * HOUR
        for n in range(3):
            siblings = [f"s{m}" for m in range(30)]
            glideins.append(broken(day * 10 + n, start, start + 30, f"quick{n}", siblings=siblings))
            glideins.append(broken(day * 10 + n + 5, start, start + (n + 1) * HOUR, f"late{n}", siblings=siblings))
    assert add(site, glideins) == []
    assert site.in_doubt() == {f"{kind}{n}": "bad" for kind in ("quick", "late") for n in range(3)}


def test_where_runs_are_lost_all_the_time_chance_makes_few_outages_and_a_cut_still_does(site):
    rng, cut = random.Random(1), site.time + 2 * DAY
    times = [site.time + DAY + rng.randrange(2 * DAY) for _ in range(400)] + [cut] * 15
    siblings = [f"s{m}" for m in range(30)]
    add(site, [broken(n, t - rng.randrange(HOUR, DAY), t, f"n{n}", siblings=siblings) for n, t in enumerate(times)])
    blamed = {int(host[1:]) for host in site.in_doubt()}
    assert (len(blamed) > 380, max(blamed) < 400) == (True, True)


@pytest.mark.long
def test_neither_the_order_of_arrival_nor_an_export_changes_the_result(site, tmp_path):
    rng, other, imported = random.Random(2), Site(tmp_path / "other"), Site(tmp_path / "imported")
    times = [site.time + DAY + rng.randrange(40) * 2 * HOUR + rng.randrange(900) for _ in range(120)]
    glideins = [broken(n, t - rng.randrange(DAY), t, f"n{n % 60}") for n, t in enumerate(times)] + healthy(site.time)
    rng.shuffle(glideins)
    incidents = add(site, glideins)
    assert add(other, *(glideins[first : first + 20] for first in range(0, len(glideins), 20))) == incidents != []
    export = site.command("export").stdout
    imported.command("import", "-", input=export)
    assert add(imported) == incidents
    assert site.hosts() == other.hosts() == imported.hosts()
    assert any("cut_off" in json.loads(line).get("hosts", [{}])[0] for line in export.splitlines())
