"""Who is blamed, who is not, and how a verdict heals."""

import random

import pytest
from msgspec.structs import replace

from factory_collector.hosts.listing import list_incidents
from factory_collector.hosts.update import update_verdicts
from factory_collector.index.database import open_index, transaction
from factory_collector.model.glidein import DAY, HOUR, STOPPED_BEFORE_START, History, JobIncident, NodeRun, Outcome
from tests.collector.hosts.simulation import Score, simulate
from tests.collector.indexed import Site, glidein, runs_on, store

FOUR = ["n1", "n2", "n3", "n4"]


def many(count):
    return [f"n{number}" for number in range(1, count + 1)]


def incidents(site):
    with open_index(site.db) as connection:
        return [(each.sites, len(each.hosts), len(each.glideins)) for each in list_incidents(connection, 0)]


def states_after(site, pattern):
    """F is a glidein in which n1 alone fails, and a dot one in which all work."""
    states = ""
    for letter in pattern:
        site.run(runs_on(FOUR, ["n1"] if letter == "F" else []))
        states += site.in_doubt().get("n1", "good")[0]
    return states


@pytest.mark.parametrize(
    ("pattern", "states"),
    [
        ("F.....", "sssssg"),
        ("...F...", "gggsssg"),
        ("FFFFF...", "ssbbbbbr"),
        ("FFF...F...", "ssbbbrssss"),
        ("FFF...FF", "ssbbbrsb"),
        ("......FFFF", "ggggggsssb"),
        ("F.F.F.......", "ssssbbbbbrrr"),
        ("F.....F.....F", "sssssgsssssgs"),
    ],
)
def test_the_state_after_each_run(site, pattern, states):
    assert states_after(site, pattern) == states
    assert set(site.in_doubt()) <= {"n1"}


@pytest.mark.parametrize("size", [50, 100, 1000, 3000])
def test_fifty_hosts_failing_together_are_one_incident_and_blame_nobody(site, size):
    site.run(runs_on(many(size), many(50)))
    assert (site.in_doubt(), incidents(site)) == ({}, [(["HPC"], 50, 1)])


@pytest.mark.parametrize("others", [0, 30, 900])
def test_so_are_fifty_glideins_of_one_node(site, others):
    allocations = [runs_on([host], many(50)) for host in many(50 + others)]
    random.Random(1).shuffle(allocations)
    site.run(*allocations, pause=1)
    assert (site.in_doubt(), incidents(site)) == ({}, [(["HPC"], 50, 50)])


def test_an_outage_of_many_glideins_and_sites_is_one_incident_and_a_later_one_another(site):
    for _ in range(6):
        site.run(runs_on(FOUR, FOUR), entry="A")
        site.run(runs_on(FOUR, FOUR), entry="B")
    site.run(runs_on(FOUR, FOUR), entry="A", pause=DAY)
    assert (site.in_doubt(), incidents(site)) == ({}, [(["A"], 4, 1), (["A", "B"], 8, 12)])


def test_a_rack_that_fails_every_time_beside_working_nodes_is_bad_in_the_end(site):
    site.run(*[runs_on(many(100), many(16))] * 4)
    assert site.in_doubt() == {}
    site.run(runs_on(many(100), many(16)))
    assert site.in_doubt() == dict.fromkeys(many(16), "bad")
    assert site.hosts()[0].verdict.failures == 5


def test_a_lone_node_is_judged_against_its_entry_even_if_the_others_return_later(site):
    site.run(*[runs_on(["n1"], ["n1"])] * 8)
    assert site.in_doubt() == {"n1": "suspect"}
    site.time -= HOUR
    site.run(*[runs_on([host]) for host in FOUR[1:]], entry="Other")
    assert site.in_doubt() == {"n1": "suspect"}
    site.run(*[runs_on([host]) for host in FOUR[1:]])
    assert site.in_doubt() == {"n1": "bad"}


def test_one_reboot_under_many_pilots_is_one_failure(site):
    site.run(*[runs_on([host]) for host in many(30)])
    site.run(*[runs_on(["n1"], ["n1"], outcome=Outcome.LOST)] * 8, pause=1)
    assert (site.in_doubt(), site.hosts()[0].verdict.failures) == ({"n1": "suspect"}, 1)


def test_a_short_outage_does_not_blame_the_hosts_that_had_free_slots(site):
    site.run(*[runs_on([host]) for host in many(100)], pause=60)
    site.run(*[runs_on([host], [host]) for host in many(6) * 6], pause=20)
    site.run(*[runs_on([host]) for host in many(100)[6:]], pause=60)
    assert (site.in_doubt(), incidents(site)) == ({}, [(["HPC"], 6, 36)])


def test_one_node_failing_in_each_of_sixty_glideins_at_once_is_an_incident(site):
    site.run(*[runs_on(many(480)[first::60], many(60)) for first in range(60)], pause=2)
    assert (site.in_doubt(), incidents(site)) == ({}, [(["HPC"], 60, 60)])


def test_a_broken_vo_blames_no_host(site):
    rng = random.Random(1)
    glideins = []
    for job in range(2000):
        host, broken = rng.choice(many(40)), rng.random() < 0.15
        runs = runs_on([host], [host] * broken)
        glideins.append(glidein(job, site.time + job * 200, runs, frontend="broken" if broken else "sound"))
    with open_index(site.db, create=True) as connection:
        store(connection, glideins)
    assert site.in_doubt() == {}


def test_the_host_that_takes_each_of_its_glideins_down_is_found(site):
    rng = random.Random(1)
    for _ in range(8):
        hosts = rng.sample(many(100)[1:], 11)
        site.run(runs_on(["n1", *hosts[:3]], many(100)), runs_on(hosts[3:7]), runs_on(hosts[7:]))
    assert site.in_doubt() == {"n1": "bad"}


def test_an_entry_that_is_down_for_days_blames_no_host(site):
    site.run(runs_on(many(8)), *[runs_on(FOUR, FOUR)] * 70, runs_on(many(8)[4:]), pause=2 * HOUR)
    assert site.in_doubt() == {}


def test_a_job_id_that_is_used_again_erases_no_history(site):
    site.run(*[runs_on(FOUR, ["n1"])] * 3)
    site.job = 0
    site.run(*[runs_on(FOUR[1:])] * 3)
    assert site.in_doubt() == {"n1": "bad"}


def test_one_black_hole_does_not_excuse_another(site):
    site.run(*[runs_on([host], ["n1", "n2"]) for host in ["n1"] * 300 + ["n2"] * 5 + many(40)[2:]], pause=5)
    assert site.in_doubt() == {"n1": "bad", "n2": "bad"}


@pytest.mark.parametrize(
    ("fields", "kinds"),
    [
        ({"outcome": Outcome.FAILED}, "fails"),
        ({"outcome": Outcome.MISSING}, "fails"),
        ({"outcome": Outcome.KILLED, "crashed": True}, "fails"),
        ({"outcome": Outcome.OK, "findings": ("never_joined",)}, "fails"),
        ({"outcome": Outcome.OK, "findings": ("cvmfs_down",)}, "fails"),
        ({"outcome": Outcome.LOST}, "hangs"),
        ({"outcome": Outcome.WALLTIME, "findings": ("hung",)}, "hangs"),
        ({"outcome": Outcome.WALLTIME, "findings": ("slow",), "validated": 1}, "slow"),
        ({"outcome": Outcome.OK, "findings": ("black_hole",)}, "eats_jobs"),
        ({"outcome": Outcome.WALLTIME}, ""),
        ({"outcome": Outcome.KILLED, "cause": "cancelled due to preemption"}, ""),
        ({"outcome": Outcome.OK, "findings": ("idle", "truncated")}, ""),
        ({"outcome": Outcome.OK, "findings": ("out_of_memory",)}, ""),
        ({"outcome": None}, ""),
    ],
)
def test_the_kind_of_trouble(site, fields, kinds):
    site.run(*[runs_on(FOUR, ["n1"], **fields)] * 5)
    (host,) = site.hosts(hosts=["n1"])
    assert (host.state, "".join(host.verdict.kinds), host.verdict.runs) == ("bad" if kinds else "good", kinds, 5)


def test_a_removal_blames_no_node_that_had_not_started_and_excuses_none_that_had_failed(site):
    stopped = runs_on(FOUR[1:], FOUR, outcome=Outcome.KILLED)
    site.run(*[(NodeRun("n1", "n1", Outcome.MISSING), *stopped)] * 5)
    assert site.in_doubt() == {}
    validated = [replace(run, validated=1) for run in stopped]
    site.run((NodeRun("n1", "n1", Outcome.MISSING, cause=STOPPED_BEFORE_START), *validated))
    site.run(
        (NodeRun("n1", "n1", Outcome.LOST),), history=History("log", incidents=(JobIncident(1, "evicted", "", 1),))
    )
    assert site.in_doubt() == {}
    site.run(*[(NodeRun("n1", "n1", Outcome.FAILED), *validated)] * 5)
    assert site.in_doubt() == {"n1": "bad"}


def test_runs_without_a_job_do_not_heal_a_host_that_eats_jobs(site):
    for finding in ("black_hole", "idle"):
        site.run(*[runs_on(FOUR, ["n1"], outcome=Outcome.OK, findings=(finding,))] * 5)
    assert site.in_doubt() == {"n1": "bad"}


def test_spellings_are_one_host_and_several_runs_in_a_glidein_one_failure(site):
    site.run(runs_on(["n1", "N1", "n1.site.edu", *FOUR[1:]], ["n1", "N1", "n1.site.edu"]))
    assert site.in_doubt() == {"n1": "suspect"}
    site.run(*[runs_on([name, *FOUR[1:]], [name]) for name in ("N1.Site.EDU", "n1")])
    assert (site.in_doubt(), len(site.hosts())) == ({"n1": "bad"}, 4)


def test_a_verdict_expires_and_one_more_failure_renews_it(site):
    site.run(*[runs_on(FOUR, ["n1"])] * 5)
    later = [site.in_doubt(now=site.time + days * DAY).get("n1") for days in (13, 15, 29)]
    assert later == ["bad", "suspect", None]
    site.run(runs_on(FOUR, ["n1"]), pause=15 * DAY)
    assert site.in_doubt(now=site.time) == {"n1": "bad"}
    site.run(runs_on(FOUR, ["n1"]), pause=29 * DAY)
    assert site.in_doubt(now=site.time) == {"n1": "suspect"}


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_does_not_matter(tmp_path, seed):
    rng = random.Random(seed)
    stepwise, at_once = Site(tmp_path / "stepwise"), Site(tmp_path / "at_once")
    glideins = []
    for job in range(400):
        hosts = rng.sample(many(30), rng.choice([1, 1, 1, 4]))
        failing = [host for host in hosts if rng.random() < (0.8 if host in ("n1", "n2") else 0.15)]
        glideins.append(glidein(job, stepwise.time + rng.randrange(9 * DAY), runs_on(hosts, failing)))
    with open_index(stepwise.db, create=True) as connection:
        # First as half-arrived glideins would be read.
        store(connection, [replace(each, started=each.started + 99, nodes=runs_on(FOUR)) for each in glideins[:50]])
        for first in range(0, 400, 10):
            store(connection, glideins[first : first + 10])
    with open_index(at_once.db, create=True) as connection:
        store(connection, glideins[::-1])
        before = at_once.hosts()
        with transaction(connection):
            connection.execute("UPDATE standings SET state = 'bad'")
            connection.execute("UPDATE judged_by SET rules = 0")
            update_verdicts(connection)
    assert stepwise.hosts() == before == at_once.hosts()
    assert incidents(stepwise) == incidents(at_once)
    assert "bad" in stepwise.in_doubt().values()


@pytest.mark.long
def test_the_simulated_site(tmp_path):
    sizes = [(100,), (1, 1, 1, 1, 4, 16, 100), (4, 16)]
    score = sum((simulate(tmp_path / f"{seed}", seed, each) for seed, each in enumerate(sizes)), Score())
    assert score.found >= 0.95 * score.bad > 50
    assert score.called_rightly >= 0.95 * score.called
