"""The ``glidein-launcher`` command."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

import click

from glidein_plugin.check import check_file
from glidein_plugin.entry import FORMATS, format_commands, make_starter_folder, submit_commands
from glidein_plugin.errors import printable, run_program
from glidein_plugin.files import replace_file
from glidein_plugin.profile import load_profile, site_names
from glidein_plugin.render import render_launcher


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="glidein-nodelogs")
def launcher() -> None:
    """Make the launcher that gives each node of a glidein its own logs, and enable it on a factory entry."""


@launcher.command()
def sites() -> None:
    """List the built-in sites."""
    for name in site_names():
        click.echo(f"{name:<10}{load_profile(name).description}")


@launcher.command()
@click.argument("site")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one key of the profile.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Replace this file atomically.")
def render(site: str, overrides: tuple[str, ...], output: Path | None) -> None:
    """Make the launcher script for SITE, a built-in name or a YAML file."""
    script = render_launcher(load_profile(site, overrides), site)
    if output is None or str(output) == "-":
        click.echo(script, nl=False)
    else:
        replace_file(output, script, 0o755)


@launcher.command()
@click.argument("site")
@click.option(
    "--launcher",
    "script",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the rendered launcher is on the factory.",
)
@click.option("--format", "form", type=click.Choice(FORMATS), default="xml", show_default=True)
def entry(site: str, script: Path, form: str) -> None:
    """Print the lines that enable the launcher on a factory entry.

    They are <submit_attr> XML, OSG_autoconf YAML, or submit commands. Also makes the starter _condor_nodes folder
    beside the launcher, which the lines send with each job.
    """
    load_profile(site)
    script = Path(os.path.abspath(script))
    commands = submit_commands(script)
    make_starter_folder(script)
    if not script.exists():
        click.echo(f"glidein-launcher: {script} is not there yet; make it with: render {site} -o {script}", err=True)
    click.echo(format_commands(commands, form), nl=False)


@launcher.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def check(file: Path, as_json: bool) -> int:
    """Check a factory XML file or a job.condor, entry by entry. Exits 1 if it finds a fault.

    A fault is one of: refused (by reconfig), held (the job), fails (the submission or the glidein), lost (the
    nodes' files).
    """
    reports = check_file(file)
    users = [report for report in reports if report.uses_launcher]
    faulty = sum(bool(report.faults) for report in users)
    if as_json:
        click.echo(json.dumps([asdict(report) for report in reports], indent=2))
    else:
        for report in users:
            lines = [f"{fault.effect}: {fault.message}" for fault in report.faults] or ["ok"]
            for line in (*lines, *(f"note: {note}" for note in report.notes)):
                click.echo(printable(f"{report.entry}: {line}"))
        click.echo(f"Entries: {len(reports)} checked, {len(users)} with the launcher, {faulty} with faults.")
    return 1 if faulty else 0


def main() -> NoReturn:
    run_program(launcher, "glidein-launcher")
