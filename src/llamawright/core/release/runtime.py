"""What a way of running a service must offer."""

import dataclasses
import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import Failure
from ..host.root import THIS_MACHINE
from ..layout import ServiceFolder
from ..stored import Release
from . import check
from .effects import check_effects
from .keys import read_key

LINES_AFTER_FAILURE = 15


@dataclass(frozen=True)
class Running:
    state: str  # running, stopped, failed or installed
    files: dict[Path, str]
    pid: int | None
    enabled: bool
    retrying: bool = False
    on_trial: bool = False  # a switch was cut short

    @property
    def argv(self) -> list[str]:
        return command_line(self.pid) if self.pid else []

    @property
    def port(self) -> int | None:
        ports = [value for flag, value in itertools.pairwise(self.argv) if flag == "--port"]
        return int(ports[-1]) if ports and ports[-1].isdecimal() else None


def command_line(pid: int) -> list[str]:
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes().decode(errors="replace").split("\0")[:-1]
    except OSError:
        return []


def text_or_none(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None


def texts_of(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: text for path in paths if (text := text_or_none(path)) is not None}


def find_server(folder: ServiceFolder, user: int | None = None) -> int | None:
    """A process that is no child of systemd's is known by its key's path."""
    for pid in (int(process.name) for process in Path("/proc").glob("[0-9]*")):
        argv = command_line(pid)
        is_server = str(folder.key) in argv and argv[0].endswith("/llama-server")
        if is_server and (user is None or f"\nUid:\t{user}\t" in THIS_MACHINE.text(f"/proc/{pid}/status")):
            return pid
    return None


class Runtime(ABC):
    def __init__(self, folder: ServiceFolder) -> None:
        self.folder = folder

    @abstractmethod
    def files(self, release: Release) -> dict[Path, str]:
        """Those that start the release once it is kept."""

    @abstractmethod
    def observe(self) -> Running: ...

    @abstractmethod
    def install(self, release: Release) -> None:
        """Put the release's launcher in place until the next boot at most, and start nothing."""

    @abstractmethod
    def keep(self, release: Release) -> None:
        """Make the installed release the one that starts at boot."""

    @abstractmethod
    def start(self, release: Release) -> check.Answer:
        """Start the installed release and check it. Raises Failure, with its log, if it does not serve."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def remove(self) -> None:
        """Stop the service, and take away all that `install` put outside its folder."""

    @abstractmethod
    def log(self, lines: int, cursor: str | None = None) -> tuple[list[str], str | None]:
        """The last lines, or those after `cursor`, and the cursor for the next call."""

    def _verify(
        self,
        release: Release,
        url: str,
        pid: Callable[[], int | None],
        is_alive: Callable[[], bool],
        log: Callable[[], list[str]],
        *,
        just_started: bool = True,
    ) -> check.Answer:
        """`log` gives the lines since `start` was called."""
        try:
            size = sum(model.size for model in release.models)
            kind = {"embeddings": release.embeddings, "allow_nonsense": release.allow_nonsense}
            is_new_on_gpu = release.backend != "cpu" and just_started
            answer = check.verify(url, read_key(self.folder), size, is_alive, **kind, on_gpu=is_new_on_gpu)
            answer = dataclasses.replace(answer, effects=check_effects(pid() or 0, release))
            if not is_new_on_gpu:
                return answer
            return dataclasses.replace(answer, layers_on_gpu=check.layers_on_gpu(log()))
        except Failure as error:
            lines = [line[:300] for line in log() if line.strip()]
            # ik_llama follows an error with hundreds of lines of usage.
            errors = [line for line in lines[:-LINES_AFTER_FAILURE] if re.search(r"\berror\b", line, re.IGNORECASE)]
            shown = "".join(f"\n  | {line}" for line in errors[:3] + lines[-LINES_AFTER_FAILURE:])
            raise Failure(f"{error}.{shown}") from error
