"""From the bad hosts to a scheduler, an entry, a profile or a host file."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from factory_collector.hosts.host_file import hosts_in, without_hosts
from glidein_plugin.extra_arguments import ExtraArguments
from glidein_plugin.profile_file import load_profile
from tests.collector.indexed import runs_on
from tests.plugin.test_check import entry, factory

HOSTS = [f"nid{number:03}" for number in range(1, 101)]
BAD = ["nid003", "nid004", "nid050"]


@pytest.fixture
def site(site):
    site.run(*[runs_on(HOSTS, BAD, cause="a | b <img src=x> [c](d)")] * 5)
    return site


def test_the_forms(site, tmp_path):
    def printed(form, *words):
        return site.command("exclude", "--format", form, *words).stdout

    assert printed("range") == printed("slurm") == "nid[003-004,050]\n"
    line = printed("xml", "--config", factory(tmp_path, entry("HPC", {}, "batch slurm")))
    assert line == '<submit_attr name="batch_extra_submit_args" value="--exclude=nid[003-004,050]"/>\n'
    (tmp_path / "site.yaml").write_text("extends: pbspro\n" + printed("profile"))
    assert sorted(load_profile(str(tmp_path / "site.yaml")).skip_hosts) == BAD
    title, _, *rows = printed("markdown").splitlines()
    assert re.fullmatch(r"Bad hosts as of \d{4}-\d\d-\d\d \d\d:\d\d UTC:", title)
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in rows] == [9] * 5
    assert r"a \| b \<img src=x\> \[c\](d)" in rows[2]


def test_names_are_checked_against_the_sites_nodes_and_spelled_as_there(site):
    assert "makes sbatch refuse every job" in site.command("exclude", "--format", "slurm").stderr
    result = site.command("exclude", "--format", "slurm", "--nodes", "-", input="NID[001-049].hpc,NID[051-100].hpc\n")
    assert result.stdout == "NID003.hpc,NID004.hpc\n"
    assert result.stderr == "glidein-logs: left out, because not among the site's nodes: nid050\n"
    assert "none of the hosts" in site.command("exclude", "--nodes", "-", input="c[1-9]\n", code=2).stderr


def test_the_schedulers_own_name_is_used_and_one_that_is_no_name_is_left_out(site):
    odd = "x';touch$IFS'y"
    runs = runs_on([*HOSTS, odd], [*BAD, odd])
    site.run(*[tuple(replace(run, scheduler_name="gpu7") if run.host == "nid050" else run for run in runs)] * 5)
    site.run(runs)
    result = site.command("exclude", "--format", "slurm")
    assert result.stdout == "gpu7,nid[003-004]\n"
    assert odd.lower() in result.stderr.lower()


def test_a_large_share_needs_the_flag(site):
    site.command("mark", "nid[060-067]")
    for words in (["exclude"], ["exclude", "--format", "xml"], ["filter", "-"]):
        refused = site.command(*words, input="\n".join(HOSTS), code=2)
        assert (refused.stdout, "11 of the 100 hosts" in refused.stderr) == ("", True)
    assert site.command("exclude", "--max-share", "11%").stdout == "nid[003-004,050,060-067]\n"
    assert "not a percentage" in site.command("exclude", "--max-share", "0.25", code=2).stderr


def factory_xml(tmp_path, **lines):
    return factory(tmp_path, *(entry(name, [line]) for name, line in lines.items()))


def test_each_entry_keeps_its_arguments_and_its_own_exclusions_and_loses_healed_hosts(site, tmp_path):
    site.command("sites", "NERSC", "HPC", "CE")
    site.run(*[runs_on(HOSTS, BAD[:2])] * 3)
    config = factory_xml(
        tmp_path,
        HPC=("Batch_Extra_Submit_Args", "-C 'a&b' -x nid[003,050,099] --qos=low"),
        CE=("+remote_BatchExtraSubmitArgs", '"--exclusive"'),
    )
    before = config.read_bytes()
    result = site.command("exclude", "--format", "xml", "--config", config)
    assert result.stdout.splitlines() == [
        "<!-- CE -->",
        '<submit_attr name="+remote_BatchExtraSubmitArgs" value="&quot;--exclude=nid[003-004] --exclusive&quot;"/>',
        "<!-- HPC -->",
        """<submit_attr name="Batch_Extra_Submit_Args" value="--exclude=nid[003-004,099] -C 'a&amp;b' --qos=low"/>""",
    ]
    assert "no longer bad: nid050" in result.stderr
    assert config.read_bytes() == before


def test_a_host_is_let_in_again_when_its_mark_is_taken_back(site, tmp_path):
    site.command("mark", "nid999")
    site.command("undo", "nid999")
    config = factory_xml(tmp_path, HPC=("+BatchExtraSubmitArgs", r'"-x nid999 -J \"a b\""'))
    printed = site.command("exclude", "--format", "submit", "--config", config).stdout
    assert printed == r'+BatchExtraSubmitArgs = "--exclude=nid[003-004,050] -J \"a b\""' + "\n"
    config.write_text(config.read_text().replace('"condor"', '"batch pbs"'))
    assert "--format profile" in site.command("exclude", "--format", "xml", "--config", config, code=2).stderr


@pytest.mark.parametrize(
    ("text", "excluded", "merged"),
    [
        ("", [], "--exclude=n9"),
        ("--exclusive --exclude n[1-2]", ["n1", "n2"], "--exclude=n9 --exclusive"),
        ('--comment="run -x fast" # was --exclude=n1', [], '--exclude=n9 --comment="run -x fast" # was --exclude=n1'),
        ("-xn1 --mem=0 # why", ["n1"], "--exclude=n9 --mem=0 # why"),
        ('--exclude="n1, n2" -q a', ["n1", "n2"], "--exclude=n9 -q a"),
        (r"#SBATCH -q a\n#SBATCH --exclude='n1'", ["n1"], r"#SBATCH --exclude=n9 -q a\n#SBATCH"),
    ],
)
def test_the_spellings_of_exclude(text, excluded, merged):
    arguments = ExtraArguments(text=text)
    assert (arguments.excluded, arguments.excluding("n9").text) == (excluded, merged)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("nid001\nnid003\nnid003\nnid001\n", "nid001\nnid001\n"),
        ("# rack 1: nid003\n\n NID003.site.edu slots=4 # old\nnid002:8", "# rack 1: nid003\n\nnid002:8\n"),
        ("nid003/0*4+nid002/0*4\nme@nid004\nnid0030 4 all.q@nid0030\n", "nid002/0*4\nnid0030 4 all.q@nid0030\n"),
        ("nid001, nid003, nid005\nnid003 new77 nid004\n", "nid001, nid005\nnew77\n"),
        ("nid[001-006],nid050\n", "nid[001-002,005-006]\n"),
        ('Host;State\n"nid003";idle\n"nid002";idle\n', 'Host;State\n"nid002";idle\n'),
        ("NodeName=nid003 CPUs=4\nNodeName=nid002 CPUs=4\n", "NodeName=nid002 CPUs=4\n"),
        ("nid003 np=4 rack7\nnid002 np=4 rack7\n", "nid002 np=4 rack7\n"),
        ("nid003,gpu01,gpu02\nnid[001, 003] # a\n", "gpu01,gpu02\nnid001 # a\n"),
        ("nid001:ppn=4+nid003:ppn=4+nid005:ppn=4\n", "nid001:ppn=4+nid005:ppn=4\n"),
        ("(nid001:ncpus=4)+(nid003:ncpus=4)\n", "(nid001:ncpus=4)\n"),
        ("nid001 4 nid003 4 nid005 4\nnid001 slots=4, nid003 slots=4\n", "nid001 4 nid005 4\nnid001 slots=4\n"),
        ("debug* up 3 idle nid[002-004]\n", "debug* up 3 idle nid002\n"),
    ],
)
def test_host_files(text, left):
    assert "".join(f"{line}\n" for line in without_hosts(text, BAD, HOSTS)) == left


@given(st.lists(st.sampled_from([*HOSTS[:5], "nid[001-009]", "x", "[", "=", "#", ":4", '"', ",", " ", " ", "\n"])))
def test_no_bad_host_survives_in_any_text(words):
    left = "\n".join(without_hosts("".join(words), BAD, HOSTS))
    assert hosts_in(left, HOSTS).keys().isdisjoint(BAD)


def test_filter_reads_a_file_as_windows_saves_it_and_never_leaves_none(site, tmp_path):
    (tmp_path / "nodes").write_bytes("nid003\r\nnid003\r\nnid005\r\nnid005\r\n".encode("utf-8-sig"))
    assert site.command("filter", tmp_path / "nodes").stdout == "nid005\nnid005\n"
    assert site.command("filter", "-", input="\ufeffnid003\r\nnid005\r\nnid005\r\n").stdout == "nid005\nnid005\n"
    (tmp_path / "nodes").write_text("nid005\n", "utf-16")
    assert "save the file as UTF-8" in site.command("filter", tmp_path / "nodes", code=2).stderr
    assert "none would be left" in site.command("filter", "-", input="nid003\n", code=2).stderr
    assert "names no host" in site.command("filter", "-", input="\n", code=2).stderr
