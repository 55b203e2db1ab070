"""Gathers the ids of a node's user jobs from its logs, in the order in which a glidein prints them."""

from msgspec import Struct, field

from factory_collector.model.ids import InterruptedJob, JobCluster
from factory_collector.parse import job_ids
from factory_collector.parse.text import Text

# More than any node has slots.
_MOST_INTERRUPTED = 1024


class UserJobs(Struct):
    """A node's user jobs. ``clusters`` is empty until ``fold`` has been called."""

    clusters: tuple[JobCluster, ...] = ()
    startd_name: str | None = None
    _interrupted: dict[str, InterruptedJob] = field(default_factory=dict)
    _of_startd: dict[tuple[str, str | None], None] = field(default_factory=dict)
    _of_starters: dict[str, None] = field(default_factory=dict)
    _startd_knows_all: bool = False

    @property
    def interrupted(self) -> tuple[InterruptedJob, ...]:
        """Those that were running when the node stopped, or when its logs break off."""
        return tuple(self._interrupted.values())[:_MOST_INTERRUPTED]

    def add_startd_log(self, text: Text, is_whole: bool, activations: int) -> None:
        """Take the jobs of a StartdLog, which ``is_whole`` unless it was rotated or cut."""
        data = text.data
        starts = job_ids.starts_in_startd_log(data) if activations else []
        self._of_startd.update(((start.id, start.schedd), None) for start in starts)
        self._startd_knows_all = is_whole and len(starts) >= activations > 0
        self.startd_name = job_ids.startd_name_at(data, starts[0]) if starts else None
        for start in sorted(job_ids.running_at_the_stop(data, starts)):
            slot, line = job_ids.slot_at(data, start.offset), text.line_number(start.offset)
            self._interrupted[start.id] = InterruptedJob(start.id, start.schedd, slot, "startd", line)

    def add_starter_log(self, text: Text, log: str) -> None:
        """Take the jobs of one slot. They reach further back than the StartdLog, which job ads fill quickly."""
        if self._startd_knows_all and not self._interrupted:
            return
        if not (starts := job_ids.starts_in_starter_log(text.data)):
            return
        self._of_starters.update((start.id, None) for start in starts)
        last, slot = starts[-1], log.removeprefix("starter").removeprefix(".") or None
        known = self._interrupted.get(last.id)
        if log.endswith(".old") or (known and slot and known.slot not in (None, slot)):
            return
        if job_ids.ended_by_itself(text.data, last):
            self._interrupted.pop(last.id, None)
        elif known or not (self._startd_knows_all or job_ids.starter_has_exited(text.data)):
            schedd, slot = (known.schedd, known.slot or slot) if known else (None, slot)
            self._interrupted[last.id] = InterruptedJob(last.id, schedd, slot, log, text.line_number(last.offset))

    def fold(self, stdout: Text | None = None) -> None:
        """Keep only ``clusters``, whose size is bounded. The statistics in ``stdout`` stand in for absent logs."""
        if stdout and not self._startd_knows_all:
            self._of_starters.update((start.id, None) for start in job_ids.starts_in_stdout(stdout.data))
        with_schedd = {job for job, _ in self._of_startd} if self._of_starters else ()
        others = ((job, None) for job in self._of_starters if job not in with_schedd)
        self.clusters = job_ids.fold_jobs([*self._of_startd, *others])
        self._of_startd, self._of_starters = {}, {}
