import json
import shutil
from xml.sax.saxutils import quoteattr

import pytest

from glidein_plugin.check import check_file
from glidein_plugin.entry import format_commands, submit_commands
from tests.helpers import launcher

FACTORY_SUBMIT = """\
Universe = grid
Grid_Resource = condor ce.example ce.example:9619
Executable = glidein_startup.sh
Arguments = $ENV(GLIDEIN_ARGUMENTS)
transfer_Input_files = $ENV(IDTOKENS_FILE:)
encrypt_Input_files = $ENV(IDTOKENS_FILE:)
transfer_Output_files =
+TransferOutput = ""
{lines}Output = /logs/user_$ENV(GLIDEIN_USER)/entry_HPC/job.$(Cluster).$(Process).out
Queue $ENV(GLIDEIN_COUNT)
"""


@pytest.fixture
def good(tmp_path):
    script = tmp_path / "site" / "run.sh"
    launcher("entry", "nersc", "--launcher", script)
    launcher("render", "nersc", "-o", script)
    return submit_commands(script)


def entry(name, commands, gridtype="condor"):
    pairs = commands.items() if isinstance(commands, dict) else commands
    attrs = "".join(f"<submit_attr name={quoteattr(key)} value={quoteattr(value)}/>" for key, value in pairs)
    config = f"<config><submit><submit_attrs>{attrs}</submit_attrs></submit></config>"
    return f'<entry name="{name}" gridtype="{gridtype}">{config}</entry>'


def factory(tmp_path, *entries, extra=""):
    path = tmp_path / "glideinWMS.xml"
    path.write_text(f"<glidein>{extra}<entries>{''.join(entries)}</entries></glidein>")
    return path


def job_condor(tmp_path, commands):
    path = tmp_path / "entry_HPC" / "job.condor"
    path.parent.mkdir(exist_ok=True)
    path.write_text(FACTORY_SUBMIT.format(lines=format_commands(commands, "submit")))
    return path


def faults(path):
    return [f"{fault.effect}: {fault.message}" for report in check_file(path) for fault in report.faults]


def test_the_printed_lines_and_entries_without_the_launcher_pass(tmp_path, good):
    others = entry("Plain", {"+xcount": "8"}), entry("Own", {"transfer_output_files": "core.tgz"})
    path = factory(tmp_path, entry("CE", good), entry("SSH", good, "batch slurm"), *others)
    assert launcher("check", path).stdout.splitlines() == [
        "CE: ok",
        "SSH: ok",
        "Entries: 4 checked, 2 with the launcher, 0 with faults.",
    ]
    assert "HPC: ok" in launcher("check", job_condor(tmp_path, good)).stdout
    assert "0 with the launcher" in launcher("check", job_condor(tmp_path, {})).stdout


MISTAKES = [
    ("executable", None, "lost: the executable is still glidein_startup.sh"),
    ("executable", "/nowhere/launcher.sh", "fails: the executable /nowhere/launcher.sh does not exist"),
    ("executable", "/bin/sh", "lost: the executable /bin/sh was not made by"),
    ("transfer_input_files", "glidein_startup.sh,{folder}", "fails: transfer_input_files drops the factory's tokens"),
    ("transfer_input_files", "$(transfer_input_files),{folder}", "fails: the launcher has no glidein to run"),
    (
        "transfer_input_files",
        "$(transfer_input_files),glidein_startup.sh",
        "held: transfer_input_files sends no starter",
    ),
    ("transfer_input_files", "$(transfer_input_files),glidein_startup.sh,{folder}/", "held: transfer_input_files has"),
    (
        "transfer_output_files",
        "_condor_nodes,_condor_stdout.*",
        "held: transfer_output_files has _condor_stdout.*, and",
    ),
    (
        "transfer_output_files",
        "_condor_nodes,_condor_stdout.nid001",
        "held: transfer_output_files has _condor_stdout.nid",
    ),
    ("transfer_output_files", "_condor_nodes/", "lost: transfer_output_files has _condor_nodes/"),
    ("transfer_output_files", None, "lost: transfer_output_files does not name"),
    ("MY.TransferOutput", None, "lost: +TransferOutput is empty"),
    ("MY.TransferOutput", "_condor_nodes", "lost: MY.TransferOutput is _condor_nodes, which is not a string"),
    ("MY.TransferOutput", '"_condor_nodes,x"', "held: MY.TransferOutput has x"),
    ("transfer_output_remaps", None, "lost: _condor_nodes is not remapped"),
    ("transfer_output_remaps", "_condor_nodes=$Fpn(Output).nodes", "fails: condor_submit refuses"),
    ("transfer_output_remaps", '"_condor_nodes=/logs/nodes"', "lost: _condor_nodes is remapped to /logs/nodes"),
    (
        "transfer_output_remaps",
        '"_condor_nodes=$Fn(Output).nodes"',
        "lost: _condor_nodes is remapped to job.30.0.nodes",
    ),
]


@pytest.mark.parametrize(("name", "value", "expected"), MISTAKES)
def test_each_mistake_is_named_in_both_kinds_of_file(tmp_path, good, name, value, expected):
    commands = {key: text for key, text in good.items() if key != name}
    if value:
        commands[name] = value.format(folder=tmp_path / "site" / "_condor_nodes")
    for path in (factory(tmp_path, entry("HPC", commands)), job_condor(tmp_path, commands)):
        (fault,) = faults(path)
        assert fault.startswith(expected)


@pytest.mark.parametrize(
    ("name", "gridtype", "refused"),
    [
        ("Executable", "condor", True),
        ("transfer_Output_files", "batch slurm", True),
        ("environment", "condor", True),
        ("+TransferOutput", "condor", True),
        ("+TransferOutput", "batch slurm", False),
        ("transfer_input_files", "condor", True),
        ("Environment", "condor", False),
    ],
)
def test_what_reconfig_refuses(tmp_path, good, name, gridtype, refused):
    found = faults(factory(tmp_path, entry("HPC", [(name, '"x"'), *good.items()], gridtype)))
    assert any(fault.startswith("refused:") and name in fault for fault in found) == refused


def test_faults_are_listed_entry_by_entry_with_exit_code_1(tmp_path, good):
    path = factory(tmp_path, entry("Good", good), entry("Bad", {"transfer_output_files": "_condor_stdout.*"}))
    assert "Bad: held: transfer_output_files has _condor_stdout.*" in launcher("check", path, code=1).stdout
    reports = json.loads(launcher("check", path, "--json", code=1).stdout)
    assert [(report["entry"], bool(report["faults"])) for report in reports] == [("Good", False), ("Bad", True)]


def test_a_starter_folder_that_is_gone_or_empty_would_hold_the_job(tmp_path, good):
    path, folder = factory(tmp_path, entry("HPC", good)), tmp_path / "site" / "_condor_nodes"
    (folder / "README").unlink()
    assert "held: the starter folder" in faults(path)[0]
    shutil.rmtree(folder)
    assert "No such file" in faults(path)[0]


def test_lines_that_never_reach_the_job(tmp_path, good):
    lines = format_commands(good, "xml")
    assert "ignores a line" in faults(factory(tmp_path, entry("HPC", good, "cream")))[0]
    assert "transfers no files" in faults(factory(tmp_path, entry("HPC", good, "ec2")))[0]
    assert "move them into" in faults(factory(tmp_path, f'<entry name="HPC"><attrs>{lines}</attrs></entry>'))[0]
    assert "global" in faults(factory(tmp_path, extra=f"<submit><submit_attrs>{lines}</submit_attrs></submit>"))[0]
    appended = job_condor(tmp_path, {})
    appended.write_text(appended.read_text() + format_commands(good, "submit"))
    assert faults(appended) == ["lost: the lines after 'queue' have no effect; move them before it"]


def test_config_d_and_entry_sets_are_read_as_the_factory_reads_them(tmp_path, good):
    broken = {"transfer_output_files": "_condor_nodes"}
    members = '<entries><entry name="one"/><entry name="two"/></entries></entry_set>'
    entry_set = entry("x", good).replace('<entry name="x"', '<entry_set alias="Set"').replace("</entry>", members)
    path = factory(tmp_path, entry("HPC", broken), extra=f"<entry_sets>{entry_set}</entry_sets>")
    (tmp_path / "config.d").mkdir()
    (tmp_path / "config.d" / "10.xml").write_text(f"<glidein><entries>{entry('HPC', good)}</entries></glidein>")
    assert [(report.entry, report.uses_launcher, report.faults) for report in check_file(path)] == [
        ("Set/one", True, ()),
        ("Set/two", True, ()),
        ("HPC", True, ()),
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('<glidein><a value=""x""/></glidein>', "&quot;"),
        ("<html/>", "no <entry>"),
        ("not a submit file\n", "cannot parse"),
        ("# only a comment\n", "no submit command"),
        ("", "empty"),
        ("include command : touch ran\n", "runs no commands"),
        ("include : touch ran |\n", "runs no commands"),
    ],
)
def test_unusable_input_exits_2(tmp_path, content, said):
    (tmp_path / "file").write_text(content)
    assert said in launcher("check", "file", code=2, cwd=tmp_path).stderr
    assert not (tmp_path / "ran").exists()


def test_the_sample_factory_passes_before_and_after_the_lines_are_added(tmp_path, good, samples):
    text = (samples / "glideinWMS.xml").read_text()
    launcher("check", samples / "glideinWMS.xml")
    path = tmp_path / "edited.xml"
    edited = text.replace("</submit_attrs>", format_commands(good, "xml") + "</submit_attrs>")
    path.write_text(edited, encoding="utf-8-sig", newline="\r\n")
    assert "2 with the launcher, 0 with faults" in launcher("check", path).stdout


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("max_transfer_output_mb", "10", "held: max_transfer_output_mb is 10, and the nodes may return 512 MB"),
        ("should_transfer_files", "NO", "lost: should_transfer_files is off"),
        ("transfer_executable", "false", "fails: transfer_executable is off"),
    ],
)
def test_settings_that_defeat_the_transfer(tmp_path, good, name, value, expected):
    (fault,) = faults(job_condor(tmp_path, good | {name: value}))
    assert fault.startswith(expected)


def test_logs_in_the_starter_folder_would_travel_with_every_glidein(tmp_path, good):
    (tmp_path / "site" / "_condor_nodes" / "_condor_stdout.login").touch()
    assert "holds the logs of a run" in faults(job_condor(tmp_path, good))[0]
    assert "holds the logs of a run" in launcher("entry", "nersc", "--launcher", good["executable"]).stderr
