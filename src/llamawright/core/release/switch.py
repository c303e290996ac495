"""Put a release into service, or else leave the service as it was."""

import contextlib
import dataclasses
import time
from dataclasses import dataclass, field

from .. import records
from ..errors import Failure, failure_of
from ..host.managed import read_service
from ..host.stack import stack_under
from ..jobs import Progress
from ..layout import ServiceFolder
from ..plan import drift
from ..plan.differences import why_restart
from ..stored import FailedAttempt, Gate, HistoryEntry, Release
from . import history, load
from .activation import activate, lenient, restore
from .check import Answer
from .gate import Slower, SpeedGate
from .keys import check_key_file, read_key, write_keys
from .preflight import check_command
from .runtime import text_or_none
from .runtimes import runtime_for


@dataclass(frozen=True)
class How:
    by: str
    gate: Gate = field(default_factory=Gate)
    restart: bool = False
    going_back: bool = False
    key: str | None = field(default=None, repr=False)
    strict: bool = False  # hold a process that started by itself to the speed of its last check
    run: str | None = None  # for the history


def switch(folder: ServiceFolder, release: Release, progress: Progress, how: How) -> Answer:
    check_key_file(folder, release.engine)
    history.store(folder, release)
    return _Switch(folder, release, progress, how).carry_out()


def drain(folder: ServiceFolder, release: Release, gate: Gate, progress: Progress) -> bool:
    return load.drain(release.url, read_key(folder), time.monotonic() + gate.drain_seconds, progress)


class _Switch:
    def __init__(self, folder: ServiceFolder, release: Release, progress: Progress, how: How) -> None:
        self.folder, self.release, self.progress, self.how = folder, release, progress, how
        self.before, self.old_keys = read_service(folder), text_or_none(folder.key)
        self.stack = stack_under(release.server)
        self.changes_key = how.key is not None and self.old_keys != f"{how.key}\n"
        reasons = why_restart(self.before, release), drift.replaced_under(self.before, self.stack)
        self.restarts = how.restart or self.changes_key or any(reasons)
        self.speed_gate = SpeedGate(how.gate)

    def carry_out(self) -> Answer:
        try:
            check_command(self.release)
        except Failure as error:
            left = "The service was not touched." if self.before.current else "Nothing was started."
            raise self._failed(str(error), left) from error
        drained = self._prepare()
        self.progress.report(f"{'Starting and checking' if self.restarts else 'Checking'} {self.folder.name}")
        try:
            answer = self._try()
        except (Failure, OSError, KeyboardInterrupt) as error:
            self.progress.report(f"Restoring {self.folder.name}")
            if self.changes_key and self.old_keys:
                write_keys(self.folder, self.old_keys, self.before.key_mark)
            restored = restore(self.folder, self.release, self.before, anew=self.changes_key)
            if isinstance(error, Slower) and self._is_same_release():  # or every later check would fail too
                self._record(speed=error.speed)
                restored = "It goes on serving, since the release did not change; the host did."
            cause = str(failure_of(error) if isinstance(error, OSError) else error)
            raise self._failed(cause or "the check was interrupted.", restored) from error
        self.folder.failed_attempt.unlink(missing_ok=True)
        self._record(speed=answer.tokens_per_second, down=answer.down_seconds)
        return dataclasses.replace(answer, cut_requests=not drained)

    def _is_same_release(self) -> bool:
        return bool(self.before.current and self.before.current.id == self.release.id)

    def _prepare(self) -> bool:
        """Let what is in flight finish, and time the old release. Returns whether nothing had to be cut short."""
        old, key = self.before.current, read_key(self.folder)
        interrupts = old and self.restarts and self.before.state == "serving" and old.runtime != "none"
        deadline = time.monotonic() + self.how.gate.drain_seconds

        def drained() -> bool:
            return not (old and interrupts) or load.drain(old.url, key, deadline, self.progress)

        is_news = not self._is_same_release() or drift.has_changed(self.before, self.stack)
        if is_news and not self.how.going_back and (interrupts or self.how.strict):
            drained()
            self.speed_gate.look_before(self.before, self.release, key, restarts=bool(interrupts))
        return drained()

    def _try(self) -> Answer:
        folder, release = self.folder, self.release
        if self.how.key:
            write_keys(folder, f"{self.how.key}\n", release.key_mark)
        checked = lenient(release) if self.how.going_back else release
        answer = activate(folder, checked, self.before.current, restart=self.restarts)
        speed = self.speed_gate.measure(release, read_key(folder), answer.tokens_per_second)
        runtime_for(folder, release).keep(release)
        history.promote(folder, release)
        down = answer.down_seconds if self.before.state == "serving" else None
        return dataclasses.replace(answer, tokens_per_second=speed, down_seconds=down, restarted=self.restarts)

    def _record(self, cause: str | None = None, speed: float | None = None, down: float | None = None) -> HistoryEntry:
        release = self.release
        parts = release.id, release.build, release.source, release.model.label, drift.versions(self.stack)
        run = None if cause or self._is_same_release() else self.how.run
        entry = HistoryEntry(records.now(), self.how.by, *parts, cause, speed, down, run)
        with contextlib.suppress(OSError):  # a full disk must not hide what happened
            history.add(self.folder, entry)
        return entry

    def _failed(self, cause: str, outcome: str) -> Failure:
        when = self._record(cause.partition("\n")[0]).when
        with contextlib.suppress(OSError):
            records.save(self.folder.failed_attempt, FailedAttempt(self.release.id, when, cause))
        return Failure(f"{self.folder.name} failed its check: {cause}\n{outcome}")
