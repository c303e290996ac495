"""Run Ninja so that the compilers fit in memory: heavy files apart, and fewer jobs after a kill."""

import contextlib
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..jobs import Progress
from ..plan.types import Jobs
from .workspace import NICENESS, Workspace

_STEP = re.compile(rb"\[(\d+)/(\d+)\] ")
OUT_OF_MEMORY = re.compile(
    rb"\bKilled\b|code=137|signal 9\b|virtual memory exhausted|out of memory allocating|Cannot allocate memory"
)
_FAILED_BATCH = re.compile(rb"FAILED: .*/Unity/")


class OutOfMemory(subprocess.SubprocessError):
    """Even one compiler was too much."""


class BatchFailed(subprocess.SubprocessError):
    """Files that compile apart may clash when they are compiled as one."""


@dataclass
class Ninja:
    space: Workspace
    folder: Path
    log: IO[bytes]
    progress: Progress
    label: str

    def build(self, programs: list[str], jobs: Jobs) -> None:
        objects = self._objects(programs) if jobs.heavy else []
        rounds = []
        for pattern, count in jobs.heavy.items():
            rounds.append(([name for name in objects if re.search(pattern, name)], count))
            objects = [name for name in objects if not re.search(pattern, name)]
        # The light files go first, since what they wait for is light too.
        self._until_it_fits(objects, jobs.most, self.label)
        for targets, count in reversed(rounds):
            self._until_it_fits(targets, count, f"{self.label} (large files)")
        self._until_it_fits(programs, jobs.most, self.label)

    def _objects(self, programs: list[str]) -> list[str]:
        argv = ["ninja", "-C", str(self.folder), "-t", "inputs", *programs]
        return [name for name in shlex.split(self.space.output(argv)) if name.endswith(".o")]

    def _until_it_fits(self, targets: list[str], jobs: int, label: str) -> None:
        while targets:
            try:
                return self._run(targets, jobs, label)
            except OutOfMemory:
                if jobs == 1:
                    raise
                jobs //= 2
                self.log.write(f"Memory ran out. Going on with {jobs} job(s).\n".encode())
        return None

    def _run(self, targets: list[str], jobs: int, label: str) -> None:
        argv = ["ninja", "-C", str(self.folder), f"-j{jobs}", *targets]
        was_killed = batch_failed = False
        with self.space.spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ninja:
            # Where the kernel shares the CPU out by session, `nice` counts only within one.
            with contextlib.suppress(OSError):
                Path(f"/proc/{ninja.pid}/autogroup").write_text(NICENESS, encoding="ascii")
            for line in ninja.stdout or []:
                self.log.write(line)
                if step := _STEP.match(line):
                    self.progress.report(label, int(step[1]), int(step[2]), "steps")
                was_killed |= bool(OUT_OF_MEMORY.search(line))
                batch_failed |= bool(_FAILED_BATCH.match(line))
        if ninja.returncode and (was_killed or ninja.returncode == -signal.SIGKILL):
            raise OutOfMemory
        if ninja.returncode:
            raise BatchFailed if batch_failed else subprocess.CalledProcessError(ninja.returncode, argv)
