"""``glidein-logs show``."""

from pathlib import Path

import click

from factory_collector.cli.options import command_line, db_option, json_option
from factory_collector.cli.output import count, duration, one_line, print_json, say, shorten, table_lines, utc
from factory_collector.diagnose.model import TROUBLE, UNKNOWN, Glidein
from factory_collector.query.documents import glidein_document
from factory_collector.query.groups import Group, group_nodes
from factory_collector.query.jobs import find_job

_WIDTH = 160


@click.command()
@click.argument("job")
@db_option
@json_option
def show(job: str, db: Path, as_json: bool) -> None:
    """Show which nodes of a glidein failed, and why."""
    found = find_job(job, db)
    glidein = found.glidein()
    if as_json:
        print_json(glidein_document(glidein, found.logs_removed))
        return
    groups = print_glidein(glidein)
    if found.logs_removed:
        say("\nThe factory has removed the logs.")
    elif with_logs := [group for group in groups if group.example.outcome != "missing"]:
        say(f"\nNext: {one_line(command_line('cat', job, with_logs[0].example.node, _telling_log(with_logs[0])))}")


def _telling_log(group: Group) -> str:
    files = [evidence.file for evidence in group.example.evidence]
    return "stderr" if any("stderr" in file or ".err" in file for file in files[:1]) else "stdout"


def print_glidein(glidein: Glidein) -> list[Group]:
    """Print a glidein's heading and its groups of nodes, and return the groups."""
    say(click.style(one_line(_heading(glidein)), bold=True))
    groups = group_nodes(glidein)
    if groups:
        say()
    several_attempts = any(run.attempt > 1 for run in glidein.nodes)
    rows = [_row(group, several_attempts) for group in groups]
    for group, line in zip(groups, table_lines(rows, right=[0]), strict=True):
        say(f"  {line}")
        run = group.example
        if run.cause:
            say(f"      {shorten(one_line(run.cause), _WIDTH)}")
        if run.outcome == "lost" and (alive := max(member.last_alive or 0 for member in group.runs)):
            say(f"      last alive {utc(alive)} UTC")
        if dropped := sum(member.dropped_bytes for member in group.runs):
            say(f"      {dropped:,} bytes were dropped from the middle of the logs")
        if run.outcome in TROUBLE and run.evidence:
            say(click.style(f"      at {one_line(run.evidence[0].file)}:{run.evidence[0].line}", dim=True))
    remarks = [*glidein.notes, *glidein.all_problems]
    if remarks:
        say()
    for remark in remarks[:10]:
        say(f"Note: {one_line(remark)}")
    if len(remarks) > 10:
        say(f"Note: and {len(remarks) - 10} more; --json lists all")
    return groups


def _heading(glidein: Glidein) -> str:
    total = len(glidein.nodes)
    outcomes = glidein.count_outcomes()
    trouble = [f"{outcomes[outcome]} {outcome}" for outcome in TROUBLE if outcomes[outcome]]
    parts = [f"{glidein.entry}/{glidein.job}:"]
    parts.append(f"{', '.join(trouble)} of {count(total, 'node')}" if trouble else count(total, "node"))
    details = [f"batch job {glidein.batch_job}"] if glidein.batch_job else []
    if glidein.started:
        details.append(f"started {utc(glidein.started)} UTC")
        if glidein.ended and glidein.ended >= glidein.started:
            details.append(f"ran {duration(glidein.ended - glidein.started)}")
    return " ".join(parts) + (f"  ({', '.join(details)})" if details else "")


def _row(group: Group, several_attempts: bool) -> tuple[str, ...]:
    run = group.example
    jobs = [member.jobs for member in group.runs if member.jobs is not None]
    labels = [run.failure_class, run.script, *run.findings, f"attempt {run.attempt}" if several_attempts else None]
    hosts = group.hosts + (f"  (ran {count(sum(jobs), 'job')})" if sum(jobs) else "")
    return str(len(group.runs)), run.outcome or UNKNOWN, "  ".join([*filter(None, labels), hosts])
