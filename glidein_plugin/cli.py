"""The ``glidein-launcher`` command."""

from pathlib import Path
from typing import NoReturn

import click

from glidein_plugin.errors import run_program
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


def main() -> NoReturn:
    run_program(launcher, "glidein-launcher")
