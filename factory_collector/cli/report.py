"""``glidein-logs report``."""

import sys
from pathlib import Path

import click

from factory_collector.cli.completion import complete_job
from factory_collector.cli.formats import Form, form_options, print_rows
from factory_collector.cli.options import db_option
from factory_collector.cli.output import print_json
from factory_collector.diagnose.groups import group_nodes
from factory_collector.query.documents import group_document, iso_time
from factory_collector.query.jobs import find_job
from factory_collector.query.ticket import ticket_text

_COLUMNS = "entry job batch_job started ended count nodes outcome failure_class script findings cause advice"


@click.command()
@click.argument("job", shell_complete=complete_job)
@db_option
@form_options
def report(job: str, db: Path, form: Form) -> None:
    """Print text to paste into a site's ticket: hosts, batch job, UTC times, cause and excerpt, without secrets."""
    found = find_job(job, db)
    glidein = found.glidein()
    if form == "text":
        sys.stdout.write(ticket_text(found, glidein))
        return
    about = {"entry": glidein.entry, "job": glidein.job, "batch_job": glidein.batch_job}
    about |= {"started": iso_time(glidein.started), "ended": iso_time(glidein.ended)}
    groups = [group_document(group) for group in group_nodes(glidein)]
    if form == "json":
        print_json({**about, "groups": groups, "text": ticket_text(found, glidein)})
    else:
        print_rows(form, (about | group for group in groups), _COLUMNS.split())
