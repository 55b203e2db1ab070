"""Run as a program, it prints a line of JSON for each glidein in this machine's schedds, and for each problem."""

import json
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterable
from typing import Any

_GLIDEINS = 'GlideinEntryName =!= undefined || regexp("/entry_[^/]*/job[.][0-9]+[.][0-9]+[.]out$", Out)'
# A CE on the same machine holds a copy of each job, which names the job that it came from.
_CONSTRAINT = f"({_GLIDEINS}) && member(JobStatus, {{1, 2, 5, 6, 7}}) && SubmitterGlobalJobId =?= undefined"
_TEXTS = ("Out", "Iwd", "GlideinEntryName", "GlideinClient", "HoldReason")
_NUMBERS = ("ClusterId", "ProcId", "JobStatus", "QDate", "EnteredCurrentStatus")
_KEYS = [*_TEXTS, *_NUMBERS]
_Errors = tuple[type[Exception], ...]


def _say(item: object) -> None:
    print(json.dumps(item), flush=True)


def _reason(error: Exception) -> str:
    return str(error).strip().rstrip(".")


def _on_this_machine(located: Iterable[Any], full_name: str) -> dict[str, Any]:
    """A factory runs several schedds. Its collector may also know those of other machines, whose logs are not here."""
    here = {full_name.lower(), socket.gethostname().lower()}
    return {ad["Name"]: ad for ad in located if str(ad.get("Machine", "")).lower() in here} or {"": None}


def _ask(
    locate: Callable[[], Iterable[Any]], query: Callable[[str, Any], Iterable[Any]], errors: _Errors, full_name: str
) -> list[str]:
    """Print the jobs of each schedd that ``locate`` names, or else of the default one. Return the problems."""
    located: Iterable[Any] = []
    problems, unlocated = [], []
    try:
        located = locate()
    except errors as error:
        unlocated = [f"the collector does not name the schedds ({_reason(error)})"]
    for name, location in _on_this_machine(located, full_name).items():
        try:
            ads = query(name, location)
        except errors as error:
            who = f"schedd {name} does not answer" if name else "no schedd answers"
            problems.append(f"{who} ({_reason(error)})")
            continue
        for ad in ads:
            values = {key: ad.get(key) for key in _KEYS}
            _say({key: value for key, value in values.items() if type(value) is (str if key in _TEXTS else int)})
    return problems or unlocated


def _ask_through_bindings(htcondor: Any, full_name: str) -> list[str]:
    wanted = ["Name", "Machine", "MyAddress", "MyType", "CondorVersion"]
    return _ask(
        lambda: htcondor.Collector().query(htcondor.AdType.Schedd, projection=wanted),
        lambda _, location: htcondor.Schedd(location).query(_CONSTRAINT, _KEYS),
        (htcondor.HTCondorException, OSError, RuntimeError),
        full_name,
    )


def _ask_through_commands(full_name: str) -> list[str]:
    def ads(*command: str) -> list[Any]:
        ended = subprocess.run([*command, "-json"], capture_output=True, text=True, errors="replace", timeout=30)
        if ended.returncode:
            raise OSError(f"{command[0]}: {' '.join(ended.stderr.split())[:300]}")
        return list(json.loads(ended.stdout.strip() or "[]"))

    def jobs(name: str, _: object) -> list[Any]:
        chosen = ["-name", name] if name else []
        return ads("condor_q", *chosen, "-allusers", "-constraint", _CONSTRAINT, "-attributes", ",".join(_KEYS))

    errors = (OSError, ValueError, subprocess.TimeoutExpired)
    return _ask(lambda: ads("condor_status", "-schedd", "-attributes", "Name,Machine"), jobs, errors, full_name)


def _main() -> None:
    try:
        import htcondor2
    except ImportError as error:
        full_name, problems = socket.getfqdn(), [f"no schedd can be asked ({error})"]
    else:
        full_name = str(htcondor2.param.get("FULL_HOSTNAME", ""))
        problems = _ask_through_bindings(htcondor2, full_name)
    # Recent bindings refuse the FS authentication of older daemons. The machine's own commands are as old as those.
    if problems and shutil.which("condor_q"):
        problems = _ask_through_commands(full_name)
    for problem in problems:
        _say(problem)


if __name__ == "__main__":
    _main()
