"""Asks a site what is new in the sandboxes of several jobs, and reads the answer of look_at_site.sh."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.index.permissions import make_directory, make_file
from factory_collector.remote.fetch import MOST_FILES, name_at_factory
from factory_collector.remote.gaps import Stretch, join_stretches
from factory_collector.remote.merge import RECORDS
from factory_collector.remote.route import Route
from factory_collector.remote.session import Session, SiteError, open_session
from glidein_plugin.common import names

STREAM_PREFIXES = (names.STDOUT_PREFIX, names.STDERR_PREFIX, names.MESSAGES_PREFIX)
# All other logs are written anew each time that the launcher saves them.
_SAVED_PREFIXES = [prefix for prefix in names.LOG_PREFIXES if prefix not in (*RECORDS, *STREAM_PREFIXES)]
_STAMP = re.compile(r"[0-9]{1,18}(?::[0-9]{1,18}){0,2}")
_OFFSET = re.compile(r"[0-9]{1,17}")
_MOST_STRETCHES = 100
# A site that sends a byte now and then is given up after so many timeouts.
_TIMEOUTS_FOR_ALL = 10


class Question(NamedTuple):
    """One job to look at. ``stamps`` has those of the files that the factory has, by their names at the site."""

    route: Route
    stamps: Mapping[str, str]


class SentFile(NamedTuple):
    """What is new in one file. ``path`` holds it, behind a gap if it starts at a later ``offset`` than 0."""

    stamp: str
    path: Path
    offset: int


class Answer(Struct):
    """What the site says of one job.

    Attributes:
        result: "seen", "gone" without a sandbox, "single" without a launch of several runs, or else "failed".
        is_another_run: the job was held and released, so the files that the factory has are of an earlier run.
        files: those that have changed, by their names at the site.
    """

    result: str = "failed"
    problem: str | None = None
    is_another_run: bool = False
    files: dict[str, SentFile] = field(default_factory=dict)


class AnswerReader:
    """Reads the jobs' answers, in the order in which they were asked for."""

    def __init__(self, session: Session, most_bytes: int) -> None:
        self.session = session
        self._most_bytes = self._limit = most_bytes
        self._kind, self._subject = session.next_part()

    def read_job(self, job: str, into: Path) -> Answer:
        """Read the next job's answer, and write its files below an empty directory."""
        answer, self._limit = Answer(), self.session.received + self._most_bytes
        self._expect("job")
        answer.is_another_run = self._accept("another_run")
        while self._kind in ("private", "file"):
            if len(answer.files) >= MOST_FILES:
                raise SiteError(f"{self.session.site} sent more than {MOST_FILES:,} files")
            self._read_file(answer, job, into)
        if self._kind == "unreadable":
            answer.problem = f"cannot read {self._subject} at {self.session.site}"
        elif self.session.received > self._limit:
            answer.problem = f"what is new in its logs exceeds {self._most_bytes / 1e6:g} MB; see --max-mb"
        else:
            answer.result = self._kind
        self._expect("seen", "gone", "single", "unreadable")
        return answer

    def _read_file(self, answer: Answer, job: str, into: Path) -> None:
        is_private = self._accept("private")
        name, _, stamp = self._expect("file").partition(" ")
        path = into / name_at_factory(name, job, self.session.site)
        stretches = self._read_stretches()
        if self._accept("vanished") or self.session.received > self._limit:
            return
        if not stretches or not _STAMP.fullmatch(stamp) or name in answer.files:
            raise self._nonsense()
        if len(stretches) > 1:
            stretches[0], stretches[-1] = stretches[0].to_last_newline(), stretches[-1].from_next_line()
        # Stretches disagree only if the file was replaced while it was read. The next look takes it.
        if (text := join_stretches(stretches)) is not None:
            make_directory(path.parent, like=into)
            make_file(path, like=into, private=is_private)
            path.write_bytes(text)
            answer.files[name] = SentFile(stamp, path, stretches[0].offset)

    def _read_stretches(self) -> list[Stretch]:
        """What passes the job's limit is read and dropped, so that the other jobs' answers are not lost."""
        stretches: list[Stretch] = []
        while self._kind == "at":
            if not _OFFSET.fullmatch(self._subject) or len(stretches) >= _MOST_STRETCHES:
                raise self._nonsense()
            chunks = (chunk for chunk in self.session.body() if self.session.received <= self._limit)
            stretches.append(Stretch(int(self._subject), b"".join(chunks)))
            self._expect("at")
        return stretches

    def _accept(self, kind: str) -> bool:
        if is_next := self._kind == kind:
            self._expect(kind)
        return is_next

    def _expect(self, *kinds: str) -> str:
        """Pass over a part that must be of one of these kinds, and return its subject."""
        if self._kind not in kinds:
            raise self._nonsense()
        subject = self._subject
        self._kind, self._subject = self.session.next_part()
        return subject

    def _nonsense(self) -> SiteError:
        return SiteError(f"{self.session.site} sent an answer that cannot be understood")


@contextmanager
def ask_site(login: Route, questions: Sequence[Question], timeout: int, most_bytes: int) -> Iterator[AnswerReader]:
    """Log in once, and ask about all these jobs. ``most_bytes`` holds for each."""
    request = {
        "sandbox_ids": [each.route.sandbox_id for each in questions],
        "glites": [each.route.glite for each in questions],
        "stamps": [" ".join(f"{name}={stamp}" for name, stamp in each.stamps.items()) for each in questions],
        "stream_prefixes": list(STREAM_PREFIXES),
        "saved_prefixes": _SAVED_PREFIXES,
    }
    with open_session(login, request, timeout, "look_at_site.sh") as session:
        session.most_seconds = _TIMEOUTS_FOR_ALL * timeout
        yield AnswerReader(session, most_bytes)
