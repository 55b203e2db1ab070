"""Brings the index up to date with a log tree, which it only reads."""

import functools
import itertools
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from factory_collector.discover.file_names import is_entry_directory
from factory_collector.discover.tree import ALL_PARTS, JobFiles, factory_job
from factory_collector.hosts.update import update_verdicts
from factory_collector.index import store
from factory_collector.index.daily_sums import sum_up_stale_days
from factory_collector.index.database import Connection, sole_writer, transaction
from factory_collector.index.schema import vacuum_if_due
from factory_collector.indexing.outdated import give_up_on_outdated
from factory_collector.indexing.plan import Plan
from factory_collector.indexing.reused_ids import Claim, Task, assign_files
from factory_collector.indexing.saving import Storable, save_glidein, to_storable
from factory_collector.indexing.settling import Settler
from factory_collector.model.glidein import DAY, Glidein, History, Rule
from factory_collector.parallel import default_workers, in_bundles, map_in_order
from factory_collector.pipeline import diagnose_or_report
from glidein_plugin.common import names
from glidein_plugin.common.errors import InputError

_COMMIT_SECONDS = 1.0
_BUNDLE_FILES = 200

OnProgress = Callable[[int, int], None]


class IndexReport(Struct):
    """What one run did. ``problems`` names each file or directory that could not be read.

    ``copies`` counts those of the ``unchanged`` glideins that are indexed from another directory.
    """

    indexed: int = 0
    nodes: int = 0
    unchanged: int = 0
    removed: int = 0
    copies: int = 0
    problems: list[str] = field(default_factory=list)


class _Reading(NamedTuple):
    """One glidein of a task. Without ``storable``, the index keeps the reading that it has."""

    files: JobFiles
    known: store.KnownGlidein | None
    storable: Storable | None = None
    problems: tuple[str, ...] = ()


_Readings = tuple[Task, list[_Reading]]


def update_index(
    connection: Connection,
    paths: Sequence[Path],
    on_progress: OnProgress | None = None,
    *,
    rules: Sequence[Rule] | None = None,
    workers: int | None = None,
    on_wait: Callable[[], None] | None = None,
    take_over: bool = False,
) -> IndexReport:
    """Index what is new or changed under ``paths``.

    ``on_progress`` gets the glideins done and their total, which falls as unchanged ones are found.
    ``rules`` replace those that the index holds.
    ``on_wait`` is called if another process is indexing, and has to finish first.
    With ``take_over``, a glidein that is indexed from another tree is from now on indexed from its copy in these.
    """
    trees = list(dict.fromkeys(map(_real, paths)))
    with sole_writer(connection, on_wait):
        vacuum_if_due(connection)
        if rules is not None:
            with transaction(connection):
                store.save_rules(connection, rules)
        plan = Plan(connection, store.stored_rules(connection))
        for tree in trees:
            plan.add(tree)
        whole = [tree for tree in trees if not names.FACTORY_FILE.fullmatch(tree.name)]
        return run_plan(plan, whole, on_progress, workers, take_over=take_over)


def update_jobs(
    connection: Connection,
    jobs: Mapping[Path, Collection[str]],
    arriving: Collection[tuple[Path, str]] = (),
    *,
    workers: int | None = None,
) -> IndexReport:
    """Index these jobs of each directory, and its new events, without a look at its other files."""
    with sole_writer(connection):
        plan = Plan(connection, store.stored_rules(connection))
        for directory, its in jobs.items():
            plan.add_jobs(directory, its, {job for place, job in arriving if place == directory})
        trees = [tree for tree in store.indexed_trees(connection) if any(each.is_relative_to(tree) for each in jobs)]
        return run_plan(plan, trees, workers=workers)


def run_plan(
    plan: Plan,
    trees: Sequence[Path] = (),
    on_progress: OnProgress | None = None,
    workers: int | None = None,
    *,
    take_over: bool = False,
) -> IndexReport:
    """Read and store a plan's glideins. Call it as the sole writer. ``trees`` then count as indexed now."""
    connection = plan.connection
    report, settler = IndexReport(problems=plan.problems), Settler(plan, trees if take_over else ())
    while plan.has_work:
        _run_tasks(plan, report, on_progress, workers or default_workers())
        plan.tasks.clear()
        settler.settle()
    report.unchanged, report.copies = plan.unchanged + settler.copies, settler.copies
    report.removed += len(plan.removed)
    with transaction(connection):
        give_up_on_outdated(connection)
        settler.finish()
        update_verdicts(connection)
        store.mark_logs_removed(connection, plan.removed)
        for directory, progress in plan.event_logs.items():
            store.save_event_logs(connection, directory, progress)
        for tree in trees:
            store.remember_tree(connection, tree, int(time.time()))
    return report


def _real(path: Path) -> Path:
    real = Path(os.path.realpath(path, strict=True))
    if not real.is_dir() and not names.FACTORY_FILE.fullmatch(real.name):
        raise InputError(f"{path}: not a directory or a job.N.M file; 'glidein-logs show' reads other files by path")
    return real


def _run_tasks(plan: Plan, report: IndexReport, on_progress: OnProgress | None, workers: int) -> None:
    bundles = in_bundles(plan.work_out_tasks(), _file_count, _BUNDLE_FILES)
    first_bundles = list(itertools.islice(bundles, workers))
    if not first_bundles:
        return
    read = functools.partial(_read_bundle, plan.rules)
    unsaved: list[_Readings] = []
    done, committed_at = 0, time.monotonic()
    for readings in map_in_order(read, itertools.chain(first_bundles, bundles), len(first_bundles)):
        unsaved += readings
        done, total = done + len(readings), plan.most_tasks
        # Commits come closer toward the end, since the workers have nothing to do during the last one.
        if len(unsaved) >= total - done or time.monotonic() - committed_at > _COMMIT_SECONDS:
            _save(plan.connection, unsaved, report)
            unsaved, committed_at = [], time.monotonic()
        if on_progress and done < total:
            on_progress(done, total)
    if unsaved:
        _save(plan.connection, unsaved, report)
    if on_progress:
        on_progress(done, done)


def _file_count(task: Task) -> int:
    return 1 + sum(state.files for state in task.states.values())


def _read_bundle(rules: Sequence[Rule], tasks: list[Task]) -> list[_Readings]:
    # Each step is done for all tasks before the next, which keeps its code in the CPU's caches.
    claims = [_claims(task, rules) for task in tasks]
    return [(task, _readings(task, its_claims)) for task, its_claims in zip(tasks, claims, strict=True)]


def _claims(task: Task, rules: Sequence[Rule]) -> list[Claim]:
    """Diagnose each glidein that has had the job id."""
    diagnosed: dict[tuple[int, History | None], Glidein] = {}

    def diagnose(files: JobFiles, history: History | None) -> Glidein:
        if (key := (files.parts, history)) not in diagnosed:
            diagnosed[key] = diagnose_or_report(files, history, rules, pulled=bool(task.pulled))
        return diagnosed[key]

    return assign_files(task, diagnose)


def _readings(task: Task, claims: list[Claim]) -> list[_Reading]:
    readings = [_reading(task, claim) for claim in claims]
    files = task.pulled or task.files
    if any(each.problems for each in readings) and files.parts & ~factory_job(files.directory, files.job).parts:
        return []  # The factory's cleaner removed files while they were being read.
    return readings


def _reading(task: Task, claim: Claim) -> _Reading:
    files, known, glidein = claim
    if not glidein:
        return _Reading(files, known)
    if known and not is_entry_directory(files.directory):
        glidein = replace(glidein, entry=known.entry)  # It may have moved here from a directory that named its entry.
    last_event = glidein.history and glidein.history.last_event
    # condor_submit leaves empty files, whose date says nothing once the job has events.
    arrival = (task.pulled or files).arrival() if glidein.nodes or not last_event else None
    latest_known = max(arrival or 0, last_event or 0)
    # Without an event log, a lone node's clock that is far ahead would keep its glidein at the top of every list.
    moment = glidein.ended if glidein.ended and glidein.ended < latest_known + DAY else latest_known
    return _Reading(files, known, to_storable(glidein, moment), glidein.all_problems)


def _save(connection: Connection, unsaved: list[_Readings], report: IndexReport) -> None:
    with transaction(connection):
        for task, readings in unsaved:
            _save_job(connection, task, readings, report)
        sum_up_stale_days(connection)


def _save_job(connection: Connection, task: Task, readings: list[_Reading], report: IndexReport) -> None:
    generations = itertools.count(max((known.generation + 1 for known in task.known), default=0))
    for position, (files, known, storable, problems) in enumerate(readings, 1):
        superseded = position < len(readings)
        if superseded and task.pulled:
            continue
        foreign_parts = (ALL_PARTS if superseded else task.files.parts) & ~files.parts
        columns: dict[str, object] = {"superseded": superseded, "foreign_parts": foreign_parts}
        if storable:
            own_states = {part: state for part, state in task.states.items() if part & files.parts}
            columns["part_states"] = store.dump_states(own_states)
            columns |= {"logs": "pulled", "kept": os.fsencode(task.pulled.directory)} if task.pulled else {}
            columns["origin"] = known.origin if known else None
            generation = known.generation if known else next(generations)
            save_glidein(connection, files, storable, generation, fingerprint=task.fingerprint, **columns)
            report.indexed += 1
            report.nodes += len(storable.rows.runs)
            report.problems += (f"{files.entry}/{files.job}: {problem}" for problem in problems)
        elif known:
            if known.logs == "present":
                columns["logs"] = "removed"
                report.removed += 1
            store.update_glidein(connection, known.id, fingerprint=task.fingerprint, **columns)
