"""Run a call with the host's copy of core, or else with the one that the call brings.

The controller sends this file's text with the call, so it imports nothing of ours.
"""

import gc
import glob
import hashlib
import importlib
import os
import stat
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

FOLDER = "llamawright-core"
STARTED = "llamawright took the call"  # without this line, nothing was done, and the call must bring core


def files_of(package: Path) -> dict[str, bytes]:
    names = sorted(glob.glob("**/*.py", root_dir=package, recursive=True))
    return {name: (package / name).read_bytes() for name in names}


def version_of(package: Path) -> str:
    return hashlib.sha256(b"\0".join(name.encode() + text for name, text in files_of(package).items())).hexdigest()[:12]


def open_to_others(folder: Path, user: int) -> Path | None:
    """The first folder on the way where somebody other than root and that user could swap the code."""
    for path in filter(Path.exists, [*reversed(folder.parents), folder]):
        status = path.stat()
        is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not status.st_mode & stat.S_ISVTX
        if is_shared or status.st_uid not in {0, user}:
            return path
    return None


class _Brought:
    """Imports core from memory, so that looking at a host writes nothing there."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = {f"core/{name}": text for name, text in files.items()}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for path, is_package in ((f"{stem}/__init__.py", True), (f"{stem}.py", False)):
            if path in self.files:
                return ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, _: ModuleSpec) -> None:
        """Python's usual one will do."""

    def exec_module(self, module: ModuleType) -> None:
        path = vars(module)["__spec__"].origin
        exec(compile(self.files[path], path, "exec"), vars(module))


def _own_copy(prefixes: list[str], version: str) -> Path | None:
    for prefix in prefixes:
        folder = Path(os.path.realpath(os.path.expanduser(prefix)), FOLDER)
        is_safe = os.access(folder, os.X_OK) and not open_to_others(folder, os.geteuid())
        if is_safe and version_of(folder / "core") == version:
            return folder
    return None


def launch(call: dict[str, Any]) -> None:
    if "files" in call:
        sys.meta_path.insert(0, _Brought(call["files"]))
    elif folder := _own_copy(call["prefixes"], call["version"]):
        sys.path.insert(0, str(folder))
    else:
        return
    gc.set_threshold(200_000)  # imports make little garbage
    entry = importlib.import_module("core.entry")
    print(STARTED, flush=True)
    entry.answer_call(call["entry"], call["arguments"])
