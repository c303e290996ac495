"""A service as a systemd unit."""

import os
import re
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from .. import records
from ..commands import run
from ..errors import BadInput
from ..layout import QUADLET_FOLDER, TRIAL_UNIT_FOLDER, UNIT_FOLDER, Layout, ServiceFolder, unit_name
from ..stored import Release
from .check import Answer
from .runtime import Running, Runtime, command_line, texts_of

_CURSOR = "-- cursor: "


def displaced_units(unit: str | None) -> set[str]:
    return set(re.findall("^Conflicts=(.*)", unit or "", re.MULTILINE))


def _folder_in(launcher: str) -> Path | None:
    return Path(found[1]) if (found := re.search(r"^# Folder: (.*)", launcher, re.MULTILINE)) else None


def check_unmoved(folder: ServiceFolder, release: Release | None) -> None:
    """Units, links and tuning all know a prefix by its path, so they would pass for another's, and be left behind."""
    if release and (old := _folder_in(release.launcher)) and old != folder.path:
        raise BadInput(
            f"llama_prefix: {folder.path.parents[1]} was moved or copied from {old.parents[1]}, where {folder.name} "
            "was installed. Move it back, or mount it there with `mount --bind`; a link will not do. "
            "llama_models_dir puts the models alone on another disk."
        )


def launcher_paths(service: str) -> list[Path]:
    """Each gives systemd a unit of the same name."""
    return [UNIT_FOLDER / unit_name(service), (QUADLET_FOLDER / unit_name(service)).with_suffix(".container")]


def launchers_on_host() -> list[Path]:
    return [path for pattern in launcher_paths("*") for path in pattern.parent.glob(pattern.name)]


def foreign_services(layout: Layout) -> list[str]:
    names = (path.stem.removeprefix("llamawright-") for path in launchers_on_host())
    return [name for name in names if Systemd(layout.service(name)).is_foreign()]


def _displaced_by(files: dict[Path, str]) -> set[str]:
    return {unit for text in files.values() for unit in displaced_units(text)}


def _bring_back(units: set[str]) -> None:
    """Those that would start at boot, and that no other unit of ours displaces."""
    for unit in units - _displaced_by(texts_of(launchers_on_host())):
        if run("systemctl", "is-enabled", unit, check=False).strip() == "enabled":
            run("systemctl", "start", "--no-block", unit, check=False)


def _replace(old: Iterable[Path], new: dict[Path, str]) -> None:
    for path, text in new.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        records.write_file(path, text)
    for path in set(old) - set(new):
        path.unlink(missing_ok=True)


class Systemd(Runtime):
    """Containers are started by a unit too, so this knows their files, and leaves none of them stale."""

    def __init__(self, folder: ServiceFolder) -> None:
        super().__init__(folder)
        self.unit = unit_name(folder.name)
        self.unit_file, self.quadlet = launcher_paths(folder.name)
        self.trial_file = TRIAL_UNIT_FOLDER / self.unit
        self._kept = [self.unit_file, self.quadlet, folder.compose]
        self._trials = [self.trial_file, folder.trial_compose]

    def files(self, release: Release) -> dict[Path, str]:
        return {self.unit_file: release.launcher}

    def _trial_files(self, release: Release) -> dict[Path, str]:
        return {self.trial_file: release.launcher}

    def _server(self, main_pid: int) -> int | None:
        return main_pid or None

    def _is_enabled(self, unit_file_state: str) -> bool:
        return unit_file_state == "enabled"

    def _launcher(self) -> str | None:
        return next(iter(texts_of([self.unit_file, self.quadlet, self.trial_file]).values()), None)

    def exists(self) -> bool:
        return self._launcher() is not None

    def is_foreign(self) -> bool:
        """Another prefix on this host, or the user, may have a unit of the same name."""
        if (text := self._launcher()) is None:
            return False
        return owner != self.folder.path if (owner := _folder_in(text)) else not self.folder.current.exists()

    def _show(self) -> dict[str, str]:
        wanted = "--property=LoadState,ActiveState,SubState,MainPID,UnitFileState,NeedDaemonReload"
        answer = run("systemctl", "show", wanted, self.unit, check=os.geteuid() == 0)
        if not answer:
            raise PermissionError("only root can ask systemd on a host without D-Bus")
        return dict(line.split("=", 1) for line in answer.splitlines())

    def observe(self) -> Running:
        shown = self._show()
        state = {"inactive": "stopped", "deactivating": "stopped", "failed": "failed"}.get(shown["ActiveState"])
        retrying = shown["SubState"].startswith("auto-restart") or shown["SubState"].endswith("before-auto-restart")
        return Running(
            state="failed" if retrying else state or "running",
            files=texts_of(self._kept),
            pid=self._server(int(shown["MainPID"])),
            enabled=self._is_enabled(shown["UnitFileState"]),
            retrying=retrying,
            on_trial=self.trial_file.exists(),
        )

    def install(self, release: Release) -> None:
        """So that a host which reboots in the middle of a switch comes back with the release that it had."""
        old = texts_of(self._trials)
        new = {} if texts_of(self._kept) == self.files(release) else self._trial_files(release)
        _replace(self._trials, new)
        if old or new or not self._is_loaded():
            run("systemctl", "daemon-reload")
        _bring_back(_displaced_by(old) - displaced_units(release.launcher))

    def _is_loaded(self) -> bool:
        """As its files are now."""
        shown = self._show()
        return (shown["LoadState"], shown["NeedDaemonReload"]) == ("loaded", "no")

    def keep(self, release: Release) -> None:
        old, new = texts_of(self._kept), self.files(release)
        if old != new:
            _replace([], new)
        _replace(self._trials, {})
        if old.keys() - new.keys():
            run("systemctl", "disable", "--no-reload", self.unit, check=False)
            _replace(old.keys() - new.keys(), {})
        if old != new or not self.observe().enabled:
            run("systemctl", *(["enable", self.unit] if self.unit_file in new else ["daemon-reload"]))  # both reload
        _bring_back(_displaced_by(old) - displaced_units(release.launcher))

    def start(self, release: Release) -> Answer:
        since = f"--since=@{time.time():.6f}"
        was_running = self.observe().state == "running"
        run("systemctl", "start", self.unit, check=False)  # the check says why, with the log
        pid = int(self._show()["MainPID"])

        def log() -> list[str]:
            run("journalctl", "--sync", check=False)
            return self._journal(since, "--output=cat")

        def is_alive() -> bool:
            return bool(pid and command_line(pid))

        return self._verify(
            release, release.url, lambda: self._server(pid), is_alive, log, just_started=not was_running
        )

    def stop(self) -> None:
        # A Quadlet whose Podman was removed gives no unit.
        run("systemctl", "stop", self.unit, check=self._show()["LoadState"] != "not-found")
        run("systemctl", "reset-failed", self.unit, check=False)

    def remove(self) -> None:
        if self.is_foreign():
            return
        if self.exists() or self.observe().pid:
            self.stop()
            displaced = _displaced_by(texts_of([*self._kept, *self._trials]))
            _replace(self._trials, {})
            run("systemctl", "disable", self.unit, check=False)
            _replace(self._kept, {})
            run("systemctl", "daemon-reload")
            _bring_back(displaced)
        shutil.rmtree(Path("/var/cache", self.unit.removesuffix(".service")), ignore_errors=True)

    def log(self, lines: int, cursor: str | None = None) -> tuple[list[str], str | None]:
        start = f"--after-cursor={cursor}" if cursor else f"--lines={lines}"
        found = self._journal(start, "--output=short-iso", "--no-hostname", "--show-cursor")
        if found and found[-1].startswith(_CURSOR):
            cursor = found.pop().removeprefix(_CURSOR)
        return found, cursor

    def _journal(self, *options: str) -> list[str]:
        return run("journalctl", "--quiet", "--no-pager", f"--unit={self.unit}", *options).splitlines()
