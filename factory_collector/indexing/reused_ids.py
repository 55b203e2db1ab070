"""Tells apart the glideins that have had one job id, as they do when a schedd has lost its queue."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from factory_collector.discover.folder import PartStates
from factory_collector.discover.tree import JobFiles, Part
from factory_collector.index.rows import load_history
from factory_collector.index.store import KnownGlidein
from factory_collector.model.glidein import DAY, Glidein, History

Diagnose = Callable[[JobFiles, History | None], Glidein]

# Event logs have local times, which a reader in another time zone shifts by a multiple of this.
_ZONE_STEP = 900
# HTCondor delivers a job's streams right after its folder.
_DELIVERY_SECONDS = 60


class Task(Struct, frozen=True):
    """One job id to read.

    ``known`` are the glideins that the index has under this id, the latest last. ``is_resubmitted`` says that the
    history is of a job after all of them. ``pulled`` are the files to read, if not those in the tree.
    """

    files: JobFiles
    history: History | None
    states: PartStates
    fingerprint: str
    known: tuple[KnownGlidein, ...] = ()
    is_resubmitted: bool = False
    pulled: JobFiles | None = None

    def is_past(self, known: KnownGlidein) -> bool:
        """Tell whether a later job has this glidein's id."""
        return self.is_resubmitted or known is not self.known[-1]

    def is_closed(self, known: KnownGlidein) -> bool:
        """Tell whether nothing more can arrive for this glidein."""
        return self.is_past(known) or known.logs == "removed"

    def reader_of(self, files: JobFiles) -> KnownGlidein | None:
        """Return the glidein as whose these very files were read."""
        return next((each for each in self.known if files.parts and each.has_read(files, self.states)), None)


class Claim(NamedTuple):
    """The files that are one glidein's. Without ``known`` it is new, and without ``glidein`` its reading stays."""

    files: JobFiles
    known: KnownGlidein | None
    glidein: Glidein | None = None


def is_later_job(history: History, known: KnownGlidein) -> bool:
    """Tell whether these events are of a job that was submitted after the known glidein."""
    stored = load_history(known.history)
    if not history.submitted or history.submitted <= (known.started or 0):
        return False
    if not stored or not stored.submitted:
        return bool(known.node_count) and history.submitted > known.time + DAY
    return history.submitted > stored.submitted and not is_zone_shift(history, stored)


def is_zone_shift(one: History, other: History) -> bool:
    """Tell whether two histories may be of one submission, read in different time zones."""
    shift = abs((one.submitted or 0) - (other.submitted or 0))
    return one.file == other.file and shift < DAY and shift % _ZONE_STEP == 0


def assign_files(task: Task, diagnose: Diagnose) -> list[Claim]:
    """Return a claim for each glidein that has had the task's id, the latest last."""
    history, no_files = task.history, task.files.only(0)
    claims = [Claim(no_files, known) for known in task.known]
    if task.pulled:
        return [*claims[:-1], Claim(no_files, task.known[-1], diagnose(task.pulled, history))]
    latest = task.known[-1] if task.known else None
    if latest and history and history.ended and history == load_history(latest.history):
        history = None  # No new glidein inherits the events of a job that has ended.
    earlier, later = [], []
    pieces = _pieces(task, diagnose)
    for files in pieces:
        owner = task.reader_of(files) or _owner(task, files, diagnose, is_newest=files is pieces[-1])
        if owner and not claims[position := task.known.index(owner)].files.parts:
            claims[position] = _claim(task, files, owner, diagnose)
        elif not owner or files.has_returned:
            glidein = _read(task, files, history, diagnose)
            is_older = latest and not task.is_resubmitted and 0 < (_start(glidein) or 0) < (latest.started or 0)
            if is_older or files is not pieces[-1]:
                earlier.append(Claim(files, None, _read(task, files, None, diagnose)))
            else:
                later.append(Claim(files, None, glidein))
    if task.is_resubmitted and not later:
        later.append(Claim(no_files, None, diagnose(no_files, history)))
    if (folder := task.files.only(Part.FOLDER)).parts and len(claims) + len(later) > 1:
        for position, (files, known, _) in enumerate(claims):
            if known and not files.parts and _shares_folder(task, known, diagnose(folder, None)):
                claims[position] = Claim(folder, known)
    return [*earlier, *claims, *later]


def _pieces(task: Task, diagnose: Diagnose) -> list[JobFiles]:
    """Return the files whole, or else the folder and the streams apart, the older glidein's first."""
    files = task.files
    if not files.folder or not files.stdout or task.reader_of(files):
        return [files]
    folder, streams = files.only(Part.FOLDER), files.only(Part.STDOUT | Part.STDERR)
    owner = task.reader_of(folder)
    if not task.states[Part.STDOUT].size:
        # condor_submit empties the streams of the last job with its id, and leaves the folder.
        was_emptied = owner and owner.had_stdout and not owner.has_read(files.only(Part.STDOUT), task.states)
        return [folder, streams] if was_emptied else [files]
    if owner and task.is_closed(owner) and not _is_same(task, owner, streams, diagnose(streams, None)):
        return [folder, streams]
    if abs((streams.arrival() or 0) - (folder.arrival() or 0)) > _DELIVERY_SECONDS:
        for first, second in ((folder, streams), (streams, folder)):
            ended, started = diagnose(first, None).ended, _start(diagnose(second, None))
            if ended and started and ended < started:
                return [first, second]
    return [files]


def _owner(task: Task, files: JobFiles, diagnose: Diagnose, *, is_newest: bool) -> KnownGlidein | None:
    """Return the known glidein to which files belong that are new or have changed."""
    if not task.known:
        return None
    latest, glidein = task.known[-1], _read(task, files, task.history, diagnose)
    if not glidein.nodes:
        is_new = latest.logs == "removed" and files.has_returned and not latest.parts & ~files.parts
        return None if is_new or task.is_resubmitted else latest
    same = next((known for known in reversed(task.known) if _is_same(task, known, files, glidein)), None)
    is_awaited = is_newest and not latest.node_count and not task.is_resubmitted
    return same or (latest if is_awaited else None)


def _is_same(task: Task, known: KnownGlidein, files: JobFiles, glidein: Glidein) -> bool:
    """Tell whether a reading of these files is of the known glidein, by its hosts and its times."""
    if not known.node_count:
        return False
    history, started = load_history(known.history), _start(glidein)
    if history and not history.ended and not task.is_closed(known):
        return True  # A job that was held or evicted runs again, at another time and on other hosts.
    # A job's streams alone may name its nodes otherwise than its folder does.
    is_comparable = bool(files.folder) == known.had_folder or task.is_closed(known)
    if is_comparable and (started or files.folder) and known.nodes.isdisjoint(run.node for run in glidein.nodes):
        return False
    if not started or not known.started:
        return True
    return started <= (known.ended or known.time) and known.started <= (glidein.ended or started)


def _claim(task: Task, files: JobFiles, known: KnownGlidein, diagnose: Diagnose) -> Claim:
    """Give files to a known glidein, and read them again unless that would lose something.

    The factory's cleaner takes a glidein's files one by one, and a reading of all of them is better than of the rest.
    """
    is_unchanged = known.has_read(files, task.states)
    if known.node_count and not files.has_returned and not is_unchanged:
        return Claim(files.only(0), known)
    has_lost = bool(known.parts & ~files.parts)
    if has_lost and (is_unchanged or (known.had_folder and not files.folder)):
        return Claim(files, known)
    glidein = _read(task, files, load_history(known.history) if task.is_past(known) else task.history, diagnose)
    size = task.states[Part.FOLDER].size if files.folder else 0
    size_before = size if known.folder_size is None else known.folder_size
    has_grown = len(glidein.nodes) > known.node_count or size > size_before
    is_partly_restored = known.logs == "removed" and size < size_before
    return Claim(files, known, None if (has_lost or is_partly_restored) and not has_grown else glidein)


def _read(task: Task, files: JobFiles, history: History | None, diagnose: Diagnose) -> Glidein:
    """Diagnose files without the runs of earlier glideins.

    HTCondor delivers into a folder that an earlier glidein has left, whose runs then look like earlier attempts.
    """
    glidein = diagnose(files, history)
    for known in task.known:
        first = _first_attempt_after(task, known, glidein)
        if first > 1:
            runs = (replace(run, attempt=run.attempt - first + 1) for run in glidein.nodes if run.attempt >= first)
            glidein = replace(glidein, nodes=tuple(runs))
            glidein = replace(glidein, started=_start(glidein))
    return glidein


def _first_attempt_after(task: Task, known: KnownGlidein, glidein: Glidein) -> int:
    """Return the first attempt in a folder that began when a known glidein was over for good, or else 1."""
    history = load_history(known.history)
    # A day is added because a node's clock may be ahead of the event log's.
    over = known.ended if task.is_closed(known) else history and history.ended and history.ended + DAY
    if not over or not known.had_folder:
        return 1
    return min((run.attempt for run in glidein.nodes if (run.started or 0) > over), default=1)


def _shares_folder(task: Task, known: KnownGlidein, folder: Glidein) -> bool:
    """Tell whether a later glidein was delivered into this one's folder, and overwrote none of its nodes' files."""
    first = _first_attempt_after(task, known, folder)
    own = [run for run in folder.nodes if run.attempt < first and (run.started or 0) >= (known.started or 0)]
    later = {run.node for run in folder.nodes if run.attempt >= first}
    return bool(own) and later.isdisjoint(run.node for run in folder.nodes if run.attempt < first)


def _start(glidein: Glidein) -> int | None:
    """Unlike ``glidein.started``, this never comes from the events, which may be another job's."""
    return min((run.started for run in glidein.nodes if run.started), default=None)
