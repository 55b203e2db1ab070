"""``glidein-logs grep``."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from factory_collector.cli.completion import complete_job, complete_log
from factory_collector.cli.filters import filter_options
from factory_collector.cli.formats import Form, form_options, print_rows
from factory_collector.cli.options import db_option, workers_option
from factory_collector.cli.output import one_line, print_table, shorten, warn
from factory_collector.cli.tuning import collect_garbage_rarely
from factory_collector.index.database import open_index
from factory_collector.index.filters import Filters
from factory_collector.index.lookup import list_searchable
from factory_collector.index.unindexed import apply_filters
from factory_collector.logs.log_types import parse_log_type
from factory_collector.model.json_keys import HIT, Document, to_document
from factory_collector.parallel import default_workers
from factory_collector.query.jobs import find_job
from factory_collector.search.folding import fold_hits
from factory_collector.search.index.narrowing import targets_to_scan
from factory_collector.search.parts import MESSAGES, Target
from factory_collector.search.scan import Hit, Search, search_jobs
from glidein_plugin.common.hostlist import fold_hosts

_LINES = click.IntRange(0, 1000)
_NO_GLIDEIN = "no glidein with logs matches"
_PLACE = ("entry", "job", "node", "log", "file")


@click.command()
@click.argument("pattern")
@click.argument("jobs", nargs=-1, metavar="[JOB]...", shell_complete=complete_job)
@click.option("-i", "--ignore-case", is_flag=True, help="Ignore letter case.")
@click.option("-F", "--fixed-strings", "literal", is_flag=True, help="PATTERN is plain text.")
@click.option("-l", "--files-with-matches", "names", is_flag=True, help="Print only which logs match.")
@click.option("-c", "--count", "counts", is_flag=True, help="Print how many lines match, for each log that has any.")
@click.option("--fold", is_flag=True, help="Print equal lines once, with the nodes that have them.")
@click.option("-C", "--context", type=_LINES, default=0, metavar="N", help="Print N lines around each match.")
@click.option("-B", "--before-context", "before", type=_LINES, metavar="N", help="Print N lines before it.")
@click.option("-A", "--after-context", "after", type=_LINES, metavar="N", help="Print N lines after it.")
@click.option("-E", "-n", "-r", "habit", is_flag=True, hidden=True, expose_value=False)
@click.option("--log", "logs", multiple=True, shell_complete=complete_log, help="Only this LOG, or 'messages'.")
@filter_options
@workers_option
@db_option
@form_options
def grep(
    pattern: str,
    jobs: tuple[str, ...],
    ignore_case: bool,
    literal: bool,
    names: bool,
    counts: bool,
    fold: bool,
    context: int,
    before: int | None,
    after: int | None,
    logs: tuple[str, ...],
    filters: Filters,
    workers: int | None,
    db: Path,
    form: Form,
) -> int:
    """Search the logs of each JOB, or of all indexed glideins, the encoded logs included.

    PATTERN is an extended regular expression, as RE2 reads it. Each line is printed as ENTRY/JOB:NODE:LOG:LINE:TEXT,
    newest glidein first. Piped, TEXT is unchanged, secrets and all.
    """
    if names + counts + fold > 1:
        raise click.UsageError("-l, -c and --fold exclude each other")
    around = [0 if names or counts or fold else context if lines is None else lines for lines in (before, after)]
    types = tuple(log if log == MESSAGES else parse_log_type(log) for log in logs)
    mode = "first" if names else "count" if counts else "lines"
    search = Search(pattern, literal, ignore_case, types, around[0], around[1], mode, index=db)  # type: ignore[arg-type]
    search.compiled()
    collect_garbage_rarely()
    workers = workers or default_workers()
    targets = _named_targets(jobs, filters, db) if jobs else _indexed_targets(search, filters, db, workers)
    hits = search_jobs(search, targets, warn, workers)
    if fold:
        found = _print_folded(hits, form)
    elif form != "text":
        columns = (*_PLACE, *{"first": (), "count": ("count",), "lines": ("line", "text", "matches")}[mode])
        found = print_rows(form, (_row(hit, columns) for hit in hits), columns)
    else:
        found = _print_lines(hits, search)
    return 0 if found else 1


def _indexed_targets(search: Search, filters: Filters, db: Path, workers: int) -> list[Target]:
    with open_index(db) as connection:
        if not list_searchable(connection, filters, limit=1):
            warn(_NO_GLIDEIN)
    return targets_to_scan(search, db, filters, workers)


def _named_targets(jobs: tuple[str, ...], filters: Filters, db: Path) -> list[Target]:
    if len(filters) > len(filters.on_nodes):
        raise click.UsageError("with JOB, only --host, --outcome and --finding can filter")
    targets = {}
    for job in (find_job(reference, db) for reference in jobs):
        if job.logs_removed:
            warn(f"{'prune' if job.pruned else 'the factory'} has removed the logs of job {job.files.job}")
        runs = (glidein := job.glidein()).nodes
        nodes = apply_filters(filters, [(glidein, 0)]).get(0, frozenset()) if filters else None
        if nodes != frozenset():
            only_node = runs[0].node if len(runs) == 1 else None
            targets[job.files] = Target(job.files, len(runs), only_node, nodes, glidein.entry, job.had_folder)
    if not targets:
        warn(_NO_GLIDEIN)
    return list(targets.values())


def _row(hit: Hit, columns: Sequence[str]) -> Document:
    text = hit.data.decode(errors="backslashreplace")
    row = to_document(hit, HIT) | {"count": hit.line, "text": text, "matches": hit.matches}
    return {column: row[column] for column in columns}


def _print_lines(hits: Iterable[Hit], search: Search) -> int:
    on_terminal = sys.stdout.isatty()
    previous: Hit | None = None
    for hit in hits:
        mark = ":" if hit.matches else "-"
        fields = [f"{hit.entry}/{hit.job}", hit.node or "*", hit.file if hit.log == MESSAGES else hit.log]
        place = one_line(mark.join(fields if search.mode == "first" else [*fields, str(hit.line)]))
        if (search.before or search.after) and previous and (*previous[:5], previous.line + 1) != hit[:6]:
            sys.stdout.buffer.write(b"--\n")
        if search.mode != "lines":
            line = place.encode()
        elif on_terminal:
            text = one_line(hit.data.removesuffix(b"\r").decode(errors="backslashreplace"))
            line = f"{place}{mark}{text}".encode()
        else:
            line = f"{place}{mark}".encode() + hit.data
        sys.stdout.buffer.write(line + b"\n")
        if on_terminal:
            sys.stdout.buffer.flush()
        previous = hit
    return previous is not None


def _print_folded(hits: Iterator[Hit], form: Form) -> int:
    rows: list[Document] = [
        {
            "lines": each.lines,
            "glideins": len(each.glideins),
            "node_count": len(each.nodes),
            "nodes": fold_hosts(each.nodes),
        }
        | _row(each.first, (*HIT, "text"))
        for each in fold_hits(hits, warn)
    ]
    if form != "text":
        return print_rows(form, rows, ("lines", "glideins", "node_count", "nodes", *HIT, "text"))
    cells = [
        (str(row["lines"]), str(row["glideins"]), shorten(row["nodes"] or "*", 40), row["log"], row["text"])
        for row in rows
    ]
    print_table("LINES, GLIDEINS, NODES, LOG, FIRST OF THEM", cells, right=[0, 1])
    return len(rows)
