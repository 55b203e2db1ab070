"""The ``glidein-logs`` command. Each subcommand is imported only when it runs, which keeps the queries quick."""

import gc
import importlib
from pathlib import Path
from typing import NoReturn

import click

from glidein_plugin.errors import run_program

_COMMANDS = ("demo", "index", "ls", "show", "cat", "grep", "diff", "report", "rules", "prune")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        # Importing is most of a query's time, and what it makes is never garbage.
        gc.disable()
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        gc.freeze()
        gc.enable()
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--db", type=click.Path(dir_okay=False, path_type=Path), help="The index; also accepted after a command.")
@click.version_option(package_name="glidein-nodelogs")
def logs(db: Path | None) -> None:
    """Find out which node of a glidein failed, and why.

    JOB is 30.0, 30, ENTRY/30.0, or the path of a job's file or folder, which needs no index. The index is where
    --db or GLIDEIN_LOGS_DB says, else in the XDG data directory.
    """


def main() -> NoReturn:
    run_program(logs, "glidein-logs")
