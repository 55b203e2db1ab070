"""A submit description, as HTCondor's own parser reads it."""

import re
from collections.abc import Iterable
from pathlib import Path

from glidein_plugin import names
from glidein_plugin.errors import InputError

_RUNS_A_COMMAND = re.compile(r"^[ \t]*@?include\b[^=\n]*(?:\bcommand\b[^=\n]*:|:.*\|[ \t]*$)", re.I | re.M)
_HINTS = (names.NODES_FOLDER, names.JOB_STDOUT, names.JOB_STDERR)
_TRANSFER_KEYS = ("transfer_input_files", "transfer_output_files", "MY.TransferOutput", "transfer_output_remaps")


class Description:
    """The commands of one job. Relative paths start from ``directory``, where the factory runs condor_submit."""

    def __init__(self, text: str, directory: Path) -> None:
        """Parse ``text``. Raises ValueError if HTCondor cannot."""
        try:
            import htcondor2
        except ImportError as error:
            raise InputError(f"check needs HTCondor's Python bindings (pip install htcondor): {error}") from error
        if _RUNS_A_COMMAND.search(text):
            raise ValueError("it includes a command's output, and check runs no commands")
        self._submit = htcondor2.Submit(text)
        self.is_empty = not len(self._submit)
        self._submit.update({"Cluster": "30", "ClusterId": "30", "Process": "0", "ProcId": "0"})
        self._directory = directory / self.value("initialdir")

    def raw(self, key: str) -> str | None:
        value: str | None = self._submit.get(key)
        return value

    def value(self, key: str) -> str:
        try:
            return str(self._submit.expand(key)).strip()
        except KeyError:  # Also raised for a value that expands to nothing.
            return ""

    def files(self, key: str) -> list[str]:
        return split_list(self.value(key))

    def path(self, name: str) -> Path:
        return self._directory / name

    @property
    def runs_launcher(self) -> bool:
        return self.is_launcher(self.value("executable"))

    @property
    def launcher_input(self) -> str | None:
        """The launcher, where it is sent as an input for the glidein to start."""
        return next((name for name in self.files("transfer_input_files") if self.is_launcher(name)), None)

    def is_launcher(self, name: str) -> bool:
        path = self.path(name)
        try:
            if path.exists() and not path.is_file():
                return False
            if path.is_file():
                with path.open("rb") as script:
                    return names.LAUNCHER_SIGNATURE.encode() in script.read(300)
        except OSError:
            pass
        return "launcher" in Path(name).name.lower()

    def launcher_setting(self, name: str, key: str) -> int | None:
        try:
            found = re.search(rf"^gl_{key}=(\d+)$", self.path(name).read_text(errors="replace"), re.MULTILINE)
        except OSError:
            return None
        return int(found[1]) if found else None

    @property
    def uses_launcher(self) -> bool:
        return self.runs_launcher or mentions_node_logs(self.raw(key) or "" for key in _TRANSFER_KEYS)


def mentions_node_logs(values: Iterable[str]) -> bool:
    return any(hint in value for value in values for hint in _HINTS)


def split_list(value: str) -> list[str]:
    return [item for item in map(str.strip, value.split(",")) if item]


def unquoted(value: str) -> str | None:
    """Return what is between a value's double quotes, or None if it has none."""
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else None
