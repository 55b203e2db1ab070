"""``glidein-logs cat``."""

import codecs
import sys
from pathlib import Path

import click

from factory_collector.cli.options import db_option
from factory_collector.cli.output import warn
from factory_collector.query.jobs import find_job
from factory_collector.query.logs import find_node, read_log
from glidein_plugin.errors import printable


@click.command()
@click.argument("job")
@click.argument("node")
@click.argument("log", default="stdout")
@db_option
def cat(job: str, node: str, log: str, db: Path) -> None:
    """Print one log of one node.

    LOG is stdout (the default), stderr, master, startd, starter, starter.SLOT, startdhistory, xml, or id_NAME for
    any other encoded log. Piped, the bytes are unchanged; on a terminal, control characters are spelled out.
    """
    chunks = read_log(find_node(find_job(job, db), node, warn), log, warn)
    if sys.stdout.isatty():
        for text in codecs.iterdecode(chunks, "utf-8", "backslashreplace"):
            sys.stdout.write(printable(text.replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.writelines(chunks)
