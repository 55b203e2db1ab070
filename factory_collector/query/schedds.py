"""Run as a program, it prints a line of JSON for each glidein in this machine's schedds, and for each problem."""

import json
import socket
from typing import Any

_GLIDEINS = 'GlideinEntryName =!= undefined || regexp("/entry_[^/]*/job[.][0-9]+[.][0-9]+[.]out$", Out)'
# A CE on the same machine holds a copy of each job, which names the job that it came from.
_CONSTRAINT = f"({_GLIDEINS}) && member(JobStatus, {{1, 2, 5, 6, 7}}) && SubmitterGlobalJobId =?= undefined"
_TEXTS = ("Out", "Iwd", "GlideinEntryName", "GlideinClient", "HoldReason")
_NUMBERS = ("ClusterId", "ProcId", "JobStatus", "QDate", "EnteredCurrentStatus")


def _say(item: object) -> None:
    print(json.dumps(item), flush=True)


def _schedds(htcondor: Any) -> dict[str, Any]:
    """A factory runs several. Its collector may also know those of other machines, whose logs are not here."""
    here = {str(htcondor.param.get("FULL_HOSTNAME", "")).lower(), socket.gethostname().lower()}
    try:
        located = htcondor.Collector().query(
            htcondor.AdType.Schedd, projection=["Name", "Machine", "MyAddress", "MyType", "CondorVersion"]
        )
    except (htcondor.HTCondorException, OSError, RuntimeError):
        located = []
    return {ad["Name"]: ad for ad in located if str(ad.get("Machine", "")).lower() in here} or {"": None}


def _main() -> None:
    try:
        import htcondor2
    except ImportError as error:
        _say(f"no schedd can be asked ({error})")
        return
    for name, location in _schedds(htcondor2).items():
        try:
            ads = htcondor2.Schedd(location).query(_CONSTRAINT, [*_TEXTS, *_NUMBERS])
        except (htcondor2.HTCondorException, OSError, RuntimeError) as error:
            who = f"schedd {name} does not answer" if name else "no schedd answers"
            _say(f"{who} ({str(error).strip().rstrip('.')})")
            continue
        for ad in ads:
            values = {key: ad.get(key) for key in (*_TEXTS, *_NUMBERS)}
            _say({key: value for key, value in values.items() if type(value) is (str if key in _TEXTS else int)})


if __name__ == "__main__":
    _main()
