"""``glidein-logs demo``."""

from pathlib import Path

import click

from factory_collector.cli.options import command_line, db_option, given_index
from factory_collector.cli.output import one_line, say
from factory_collector.cli.screen import print_glidein
from factory_collector.index.database import data_directory, open_index
from factory_collector.index.update import update_index
from factory_collector.query.jobs import find_job


@click.command()
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to keep the demo's logs. Default: in the XDG data directory.",
)
@db_option
def demo(directory: Path | None, db: Path) -> None:
    """Run a simulated glidein on 16 pretend nodes, index it and show it.

    The demo has an index of its own unless --db names one, so that it never shows up in a factory's.
    """
    from factory_collector.demo import ENTRY, JOB, NODES, run_demo_glidein

    directory = (directory or data_directory() / "demo").absolute()
    db = given_index() or directory / "index.sqlite"
    tree = directory / "client"
    say(f"Running a simulated glidein under the real launcher, on {NODES} pretend nodes...\n")
    run_demo_glidein(tree)
    with open_index(db, create=True) as connection:
        update_index(connection, [tree])
    print_glidein(find_job(f"{ENTRY}/{JOB}", db).glidein())
    say(f"\nThe files are in {one_line(str(tree))}. Try next:")
    for words in (
        ("diff", JOB, "node003"),
        ("cat", JOB, "node014", "startd"),
        ("grep", "--fold", "STARTING UP"),
        ("report", JOB),
    ):
        say(f"  {one_line(command_line(*words, db=db))}")
    say("  glidein-launcher render nersc -o launcher.sh")
