import contextlib
import fcntl
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from factory_collector.demo import SIMULATED_GLIDEIN
from tests.bed import ROOT, on_bed, require_bed
from tests.fanouts.conftest import TACC
from tests.helpers import launcher, wait_for

SSH = "batch slurm --rgahp-nokey --rgahp-nopass {glite}hpc@login"

# What a factory writes before and after an entry's submit_attr lines, in its own spelling.
JOB_CONDOR = """\
Universe = grid
Grid_Resource = {resource}
Executable = glidein_startup.sh
Arguments = {arguments}
transfer_Input_files = credential_bed.idtoken
Transfer_Executable = True
transfer_Output_files =
WhenToTransferOutput = ON_EXIT
{lines}
Log = {logs}/condor_activity_20260101_frontend.main.log
Output = {logs}/job.$(Cluster).$(Process).out
Error = {logs}/job.$(Cluster).$(Process).err
Queue 1
"""


class Entry:
    """One factory entry on the bed, with a work directory and a log tree of its own."""

    def __init__(self):
        self.work = Path(tempfile.mkdtemp(dir=ROOT / "home" / "gfactory"))
        self.tree = self.work / "client"
        self.logs = self.tree / "user_gfactory" / "glidein_bed" / "entry_Bed"
        self.logs.mkdir(parents=True)
        self.script = self.work / "launcher.sh"
        self.startup = Path(shutil.copy(SIMULATED_GLIDEIN, self.work / "glidein_startup.sh"))
        (self.work / "credential_bed.idtoken").write_text("secret of the bed\n")
        # For what a job wants to show the test without HTCondor's help.
        self.scratch = ROOT / "tmp" / self.work.name
        self.scratch.mkdir()
        self.scratch.chmod(0o777)
        self.job = None

    def enable(self, site="slurm", *entry_options, **settings):
        launcher("render", site, "-o", self.script, *(f"--set={key}={value}" for key, value in settings.items()))
        self.lines = launcher("entry", site, "--launcher", self.script, "--format", "submit", *entry_options).stdout
        return self

    def settings_for(self, site):
        """Frontera's profile would load a module. Point it to TACC's launcher, or its stand-in, instead."""
        if site != "frontera":
            return {}
        shutil.copytree(TACC, self.scratch / "tacc", ignore=shutil.ignore_patterns(".git"))
        return {"setup": f"export LAUNCHER_DIR={self.scratch}/tacc"}

    def route(self, name, job_wrapper=None):
        """Return the Grid_Resource, and the lines that the factory and the CE add for it."""
        glite = ""
        if job_wrapper:
            on_bed("hpc", f"bed-add-blahp ~/{self.work.name} {shlex.quote(job_wrapper)}")
            glite = f"--rgahp-glite /home/hpc/{self.work.name}/glite "
        if name == "ssh":
            return SSH.format(glite=glite), "", "+"
        remote = "batch slurm" if name == "ce" else SSH.format(glite=glite)
        lines = f'+TransferOutput = ""\n+remote_JobUniverse = 9\n+remote_GridResource = "{remote}"\n'
        return "condor schedd@factory factory", lines, "+remote_"

    def describe(self, arguments="-v fast", route="ssh", nodes=4, first=1, job_wrapper=None, **attributes):
        resource, lines, prefix = self.route(route, job_wrapper)
        hosts = f'"--nodelist=nid[{first:03}-{first + nodes - 1:03}]"'
        attributes = {"NodeNumber": nodes, "HostNumber": nodes, "BatchExtraSubmitArgs": hosts} | attributes
        lines += "".join(f"{prefix}{name} = {value}\n" for name, value in attributes.items() if value is not None)
        text = JOB_CONDOR.format(resource=resource, arguments=arguments, lines=lines + self.lines, logs=self.logs)
        (self.work / "job.condor").write_text(text)
        on_bed("root", f"chown -R gfactory: {self.work}; chmod 755 {self.work}")
        return self.work / "job.condor"

    def submit(self, *arguments, **options):
        self.describe(*arguments, **options)
        self.job = on_bed("gfactory", f"cd {self.work} && condor_submit -terse job.condor").split()[0]
        return self

    @property
    def events(self):
        text = "".join(path.read_text() for path in self.logs.glob("condor_activity_*.log"))
        cluster = int(self.job.partition(".")[0])
        return "".join(event for event in text.split("...\n") if re.match(rf"\d+ \(0*{cluster}\.", event))

    def has_event(self, event):
        return bool(re.search(f"^{event} ", self.events, re.M))

    def wait_for(self, condition, what, seconds=300):
        """A hold ends the wait at once, and a failure shows the job's events."""
        with contextlib.suppress(AssertionError):
            wait_for(lambda: condition() or self.has_event("012"), what, seconds)
        assert condition(), f"no sign of {what}:\n{self.events}"
        return self

    def wait(self, event="005"):
        """Wait for an event of the job: 005 is its end, 009 its removal, 012 a hold."""
        return self.wait_for(lambda: self.has_event(event), f"event {event}")

    def wait_for_payloads(self, nodes):
        self.wait_for(lambda: all((self.scratch / f"ready.{node}").exists() for node in nodes), "the payloads")

    def file(self, suffix):
        return self.logs / f"job.{self.job}.{suffix}"

    def node_file(self, stream, node):
        return self.file("nodes") / f"_condor_{stream}.{node}"


@pytest.fixture
def entry():
    require_bed()
    made = Entry()
    yield made
    if made.job:
        on_bed("gfactory", f"condor_rm {made.job}", check=False)


@pytest.fixture
def _last_nodes():
    """Tests that need nid091 to nid100 well, and those that break them, take turns."""
    require_bed()
    with open(ROOT / "tmp" / "last-nodes.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
