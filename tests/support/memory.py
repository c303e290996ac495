"""Watch the memory of a guest's compilers from outside it."""

import contextlib
import os
import threading
from pathlib import Path

from llamawright.core.build.workspace import BUILD_ID


class CompilerMemory:
    def __init__(self, cgroup):
        self.cgroup, self.peak = cgroup, 0
        self.done = threading.Event()
        self.thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.thread.join()

    def _watch(self):
        while not self.done.wait(0.25):
            with contextlib.suppress(OSError):
                pids = [pid for procs in self.cgroup.rglob("cgroup.procs") for pid in procs.read_text().split()]
                self.peak = max(self.peak, sum(map(_resident_if_compiler, pids)))


def _resident_if_compiler(pid):
    with contextlib.suppress(OSError):
        if os.stat(f"/proc/{pid}").st_uid == BUILD_ID:
            return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0
