"""Chooses the line that says why, among a node's clues.

A clue's merit comes from its place, its own words, and whether it is a known cause. One that healthy runs print too has
none. Below a least merit there is no reason at all, because a confident wrong line is worse than none.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from factory_collector.model.glidein import Evidence, Finding, NodeRun, Outcome, Reason, Rule
from factory_collector.parse.matching import compile_pattern
from factory_collector.parse.secrets import redact
from factory_collector.parse.text import QUOTE_CHARACTERS
from factory_collector.parse.wording import GPU, OTHER_RESOURCE, Weight, essence, fit
from factory_collector.read.baseline import UsualLines
from factory_collector.read.facts import Clue, Place

# What each kind of trouble makes of a clue's place. A place that is not listed does not count.
_IN_A_STEP = {Place.DETAIL: 1.5, Place.STEP: 0, Place.EXTRA_LOG: -0.7, Place.EARLIER: -3.5, Place.SCHEDULER: -1.5}
# A wrapper's first error is usually the root of the others. A script's last is the one on which it gave up.
_IN_A_WRAPPER = _IN_A_STEP | {Place.LAST_WORDS: 0}
_IN_A_SCRIPT = _IN_A_STEP | {Place.LAST_WORDS: 0.2}
# Once HTCondor runs, what the scripts wrote lies in the past.
_AFTER_VALIDATION = {Place.EXTRA_LOG: -3, Place.EARLIER: -3.5}
_IN_HTCONDOR = _IN_A_STEP | _AFTER_VALIDATION | {Place.DAEMONS_END: 0.6, Place.DAEMON: -2.5}
_WITHOUT_A_POOL = {Place.UPDATE: 1, Place.DAEMONS_END: 1, Place.DAEMON: -1.5, Place.STEP: -2} | _AFTER_VALIDATION
_IN_USER_JOBS = {Place.USER_JOB: 1, Place.DAEMON: -2.5, Place.STEP: -3} | _AFTER_VALIDATION
_WITHOUT_WORK = {Place.DETAIL: 1, Place.STEP: 0, Place.DAEMON: 0, Place.EXTRA_LOG: 0, Place.EARLIER: 0}
_CUT_OFF = {Place.SCHEDULER: -1, Place.STEP: -1.5, Place.EXTRA_LOG: -3, Place.DAEMONS_END: -1}

# Merits are on the scale of Weight, from 0 for a plain line to 4 for one that names a cause.
_LEAST_MERIT, _LEAST_FOR_A_HINT = 1.9, 2.0
# These lie between the two: such a line is the reason where nothing complains, and is never a hint.
_PLAIN_LAST_WORDS, _PLAIN_LAST_WORDS_IN_STDOUT, _DOUBTFUL_EARLIER_COMPLAINT = 1.97, 1.95, 1.99
_FOLLOW_ON, _FOLLOW_ON_IN_DETAIL, _KNOWN_FOLLOW_ON = 0.5, 0.3, 2.1
_KNOWN, _KNOWN_TO_CAUSE_THE_FAILURE = 6.0, 8.0
# These are added.
_ABOUT_THIS_HOST, _UNUSUAL = 1.2, 2.0
_MOST_HINTS = 2
_REPEATED = 3


def with_reason(run: NodeRun, clues: Sequence[Clue], usual: UsualLines) -> NodeRun:
    """Return the run with its reason and hints, if it is in trouble and some line explains that."""
    places = _places(run, has_own_words=any(clue.place != Place.SCHEDULER for clue in clues))
    if places is None:
        return run
    candidates = [clue for clue in clues if clue.shape not in usual.shapes]
    if places is _WITHOUT_WORK:
        candidates = [clue for clue in candidates if _may_explain_idling(clue, usual)]
    elif places is _IN_USER_JOBS:
        candidates = _what_the_jobs_have_in_common([clue for clue in clues if clue.place in places], usual)
    reason, hints = _choose(candidates, places, has_healthy_runs=bool(usual.runs))
    if Finding.HUNG in run.findings and not (reason and reason.name):
        complaint = [reason.as_evidence()] if reason else []
        last_words = _last_words(run, clues, usual)
        reason = next(iter(last_words), None)
        hints = (*complaint, *(each.as_evidence() for each in last_words), *hints)
        hints = tuple({hint.text: hint for hint in hints if not reason or hint.text != reason.text}.values())
    return replace(run, reason=reason, hints=hints[:_MOST_HINTS], compared_with=usual.runs)


def reason_without_nodes(clues: Sequence[Clue], usual: UsualLines) -> tuple[Reason | None, tuple[Evidence, ...]]:
    """Return why a job was held, or why what it ran did not get as far as a glidein, and hints."""
    return _choose([clue for clue in clues if clue.shape not in usual.shapes], _IN_A_WRAPPER, bool(usual.runs))


def _places(run: NodeRun, has_own_words: bool) -> Mapping[Place, float] | None:
    if run.outcome == Outcome.FAILED and has_own_words:
        return _IN_HTCONDOR if run.validated else _IN_A_SCRIPT if run.script else _IN_A_WRAPPER
    if run.outcome in (Outcome.FAILED, Outcome.MISSING):
        return _IN_A_STEP | {Place.SCHEDULER: 1}
    if Finding.HUNG in run.findings:
        return _IN_A_STEP
    if {Finding.NEVER_JOINED, Finding.LEFT_POOL}.intersection(run.findings):
        return _WITHOUT_A_POOL
    if Finding.BLACK_HOLE in run.findings:
        return _IN_USER_JOBS
    if Finding.IDLE in run.findings:
        return _WITHOUT_WORK
    return _CUT_OFF if run.outcome in (Outcome.LOST, Outcome.KILLED) else None


def _choose(
    clues: Sequence[Clue], places: Mapping[Place, float], has_healthy_runs: bool
) -> tuple[Reason | None, tuple[Evidence, ...]]:
    """Return the best clue as a reason, and the next best as hints. Of equal ones, the first in a log is the root."""
    merits = _merits([clue for clue in clues if clue.place in places], places, has_healthy_runs)
    ranked = sorted(merits, key=lambda clue: -merits[clue])
    if not ranked or merits[ranked[0]] < _LEAST_MERIT:
        return None, ()
    shown = [_as_reason(ranked[0])]
    for clue in ranked[1:10]:
        if merits[clue] >= _LEAST_FOR_A_HINT and (clue.known or not clue.is_follow_on) and len(shown) <= _MOST_HINTS:
            hint = _as_reason(clue)
            if not any(_says_the_same(hint, other) for other in shown):
                shown.append(hint)
    return shown[0], tuple(map(Reason.as_evidence, shown[1:]))


def _merits(clues: Sequence[Clue], places: Mapping[Place, float], has_healthy_runs: bool) -> dict[Clue, float]:
    last_lines = {(clue.file, clue.log, clue.place): clue.quote.line for clue in clues}
    failure = "\n".join(clue.quote.text for clue in clues if clue.place not in (Place.EARLIER, Place.DAEMON)).encode()
    merits = {}
    for clue in clues:
        merit = _own_merit(clue) + places[clue.place] + (_ABOUT_THIS_HOST if clue.hosts else 0)
        if clue.known and clue.known.explains and compile_pattern(clue.known.explains).search(failure):
            merit = _KNOWN_TO_CAUSE_THE_FAILURE
        elif clue.place == Place.LAST_WORDS and clue.weight <= Weight.MILD and not (clue.known or clue.is_follow_on):
            merit = _PLAIN_LAST_WORDS_IN_STDOUT if clue.log == "stdout" else _PLAIN_LAST_WORDS
        elif clue.place == Place.EARLIER and places[Place.EARLIER] < 0:
            # The glidein went on after it, so it counts for little unless healthy runs show that it is unusual.
            merit = merit + _UNUSUAL if has_healthy_runs else min(merit, _DOUBTFUL_EARLIER_COMPLAINT)
        elif clue.place in (Place.STEP, Place.EXTRA_LOG):
            # Without healthy runs, a complaint long before the step's end may well be one that they all make.
            distance = last_lines[clue.file, clue.log, clue.place] - clue.quote.line
            merit -= min(distance // 8, 3) * (0.1 if has_healthy_runs else 0.4)
        merits[clue] = merit
    return merits


def _own_merit(clue: Clue) -> float:
    if clue.is_follow_on:
        return _KNOWN_FOLLOW_ON if clue.known else _FOLLOW_ON_IN_DETAIL if clue.place == Place.DETAIL else _FOLLOW_ON
    if clue.known:
        # The glidein's report of a known cause is worth no more than the step's own line.
        return _KNOWN - _IN_A_STEP[Place.DETAIL] if clue.place == Place.DETAIL else _KNOWN
    if clue.place == Place.DETAIL:
        # A script that reports a plain fact has said why. One that only complains may have said more elsewhere.
        return {Weight.PLAIN: 3, Weight.NAMES_A_CAUSE: 4}.get(clue.weight, 2)
    return clue.weight


def _says_the_same(one: Reason, other: Reason) -> bool:
    return one.text in other.text or other.text in one.text or bool(one.name and one.name == other.name)


def _may_explain_idling(clue: Clue, usual: UsualLines) -> bool:
    """Most idle glideins simply had no work, so few lines count.

    Those are a resource that was not found, and an error that the startd met again and again.
    """
    text = clue.quote.text
    if clue.is_follow_on or not (clue.known or clue.weight >= Weight.MILD):
        return False
    is_repeated = clue.place == Place.DAEMON and clue.weight == Weight.NAMES_A_CAUSE and clue.times >= _REPEATED
    if clue.place == Place.DETAIL or GPU.search(text) or (is_repeated and usual.runs):
        return True
    return bool(OTHER_RESOURCE.search(text)) and bool(usual.runs or (clue.known and clue.place != Place.EARLIER))


def _what_the_jobs_have_in_common(clues: Sequence[Clue], usual: UsualLines) -> list[Clue]:
    """On a healthy node, too, some user's job fails in the same words. What counts is that most jobs here do."""
    times: Counter[str] = Counter()
    for clue in clues:
        times[clue.shape] += clue.times * (clue.place == Place.USER_JOB)
    most = max((times[clue.shape] for clue in clues if clue.shape not in usual.shapes), default=0)
    common = [clue for clue in clues if clue.place != Place.USER_JOB or 3 * times[clue.shape] >= most]
    unusual = [clue for clue in common if clue.shape not in usual.shapes]
    has_telling_line = any(clue.place == Place.USER_JOB and not clue.is_follow_on for clue in unusual)
    return (
        unusual if has_telling_line else [*unusual, *(clue for clue in common if clue.known and times[clue.shape] > 2)]
    )


def _last_words(run: NodeRun, clues: Sequence[Clue], usual: UsualLines) -> list[Reason]:
    """Return the last line of each log of a hung script, the most telling first, or else the script's name.

    Healthy runs may print such a line too, and then go on.
    """
    last = [clue for clue in clues if clue.place == Place.LAST_WORDS]
    last.sort(key=lambda clue: (clue.shape in usual.shapes, -clue.weight, -clue.times, clue.log == "stderr"))
    named = [evidence_as_reason(each) for each in run.evidence if each.finding == Finding.HUNG]
    return [*map(_as_reason, last)] or named


def _as_reason(clue: Clue) -> Reason:
    """Secrets go before the line is tidied, which could part one from the name by which it is known."""
    text = fit(essence(redact(clue.quote.text)), QUOTE_CHARACTERS)
    return evidence_as_reason(Evidence(clue.file, clue.quote.line, text, clue.log), clue.known)


def evidence_as_reason(evidence: Evidence, known: Rule | None = None) -> Reason:
    """Return a line that is already without secrets as a reason."""
    reason = Reason(essence(evidence.text), evidence.file, evidence.log, evidence.line)
    if not known:
        return reason
    return reason._replace(name=known.name or known.finding, owner=known.owner, advice=known.advice or None)
