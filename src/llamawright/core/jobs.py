"""Work that goes on when the controller goes away, and the lock that lets one piece of it run at a time."""

import contextlib
import fcntl
import json
import math
import os
import secrets
import shlex
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from .errors import Failure, failure_of
from .layout import Layout
from .records import now

Result = dict[str, Any]


class Progress:
    """Tells whoever waits for a job how far it is."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.label = ""
        self.reported_at = 0.0

    def report(self, label: str, done: int = 0, total: int | None = None, unit: str = "") -> None:
        if label != self.label or time.monotonic() - self.reported_at > 0.25:
            self.label, self.reported_at = label, time.monotonic()
            self.publish({"progress": {"label": label, "done": done, "total": total, "unit": unit}})

    def publish(self, news: Result) -> None:
        if self.path:
            with contextlib.suppress(OSError):  # a full disk must not stop a release from being restored
                draft = self.path.with_suffix(".draft")
                draft.write_text(json.dumps({"pid": os.getpid(), **news}), encoding="utf-8")
                draft.replace(self.path)


def outcome_of(work: Callable[[], Result]) -> Result:
    """The work's result, or its failure in the form that Ansible and our output expect."""
    try:
        return work()
    except OSError as error:
        failure = failure_of(error)
    except Failure as error:
        failure = error
    return {"failed": True, "msg": str(failure), "exit_status": failure.exit_status}


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def host_lock(layout: Layout, purpose: str, progress: Progress, *, wait: bool) -> Iterator[None]:
    """The host's lock. The kernel releases it when its holder dies."""
    with layout.lock.open("a+", encoding="utf-8") as lock:
        deadline = time.monotonic() + (math.inf if wait else 5)
        while not try_lock(lock):
            if time.monotonic() > deadline:
                raise Failure(f"busy with {layout.lock.read_text()}. Wait for that, then run this again.")
            progress.report(f"Waiting for {layout.lock.read_text()}")
            time.sleep(0.2)
        lock.truncate(0)
        with contextlib.suppress(OSError):
            os.write(lock.fileno(), f"{purpose} (process {os.getpid()}, since {now()})".encode())
        try:
            yield
        finally:
            lock.truncate(0)


def holder(layout: Layout) -> str | None:
    with contextlib.suppress(FileNotFoundError), layout.lock.open(encoding="utf-8") as lock:
        if (text := lock.read()) and not try_lock(lock, fcntl.LOCK_SH):
            return text
    return None


@contextlib.contextmanager
def bookkeeping(layout: Layout) -> Iterator[None]:
    """For records that change in an instant, and so need not wait for a build."""
    folder = os.open(layout.prefix, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def start(layout: Layout, work: Callable[[Progress], Result]) -> str:
    """Run `work` in a process of its own, detached from this session. Returns the name to wait on."""
    job = layout.jobs / secrets.token_hex(6)
    with job.with_suffix(".alive").open("w", encoding="utf-8") as alive:
        try_lock(alive)  # inherited by the fork, and so held for exactly as long as the job lives
        if (child := os.fork()) == 0:
            try:
                _detach()
                _run(work, Progress(job.with_suffix(".json")))
            finally:
                os._exit(0)
    os.waitpid(child, 0)
    return str(job)


def _detach() -> None:
    os.setsid()
    os.chdir("/")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    if os.fork():
        os._exit(0)


def _run(work: Callable[[Progress], Result], progress: Progress) -> None:
    def stop(*_: object) -> None:
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, stop)
    try:
        result = outcome_of(lambda: work(progress))
    except KeyboardInterrupt:
        result = {"failed": True, "msg": "the work was stopped on the host. Run this again to finish it."}
    except Exception:
        result = {"failed": True, "msg": f"a fault in llamawright:\n{traceback.format_exc()}"}
    progress.publish({"result": result})


def wait_command(job: str) -> str:
    """Shell that waits a second for a job and prints its news. Python would take CPU from the compilers."""
    alive, news = (shlex.quote(f"{job}.{suffix}") for suffix in ("alive", "json"))
    show = f"cat {news} 2>/dev/null || true"
    return f"if flock -s -w 1 {alive} true; then {show}; echo; echo ended; rm -f {alive} {news}; else {show}; fi"


def read_news(output: str) -> Result:
    """What `wait_command` printed: a job's `result` once it has ended, else its `progress` and `pid`, if any."""
    lines = output.splitlines()
    news: Result = next((json.loads(line) for line in lines if line.startswith("{")), {})
    if "ended" not in lines:
        news.pop("result", None)
    elif "result" not in news:
        raise Failure("the work was killed on the host, or its disk is full. Run this again to finish it.")
    return news
