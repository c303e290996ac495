"""Compile an engine into a build archive."""

import contextlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import IO

from .. import records
from ..engines import ENGINES
from ..errors import BadInput, Failure
from ..jobs import Progress
from ..layout import Layout
from ..plan.types import PlannedBuild
from ..stored import BUILD_RECORD, Build
from .log import lines_that_matter
from .workspace import Workspace, workspace

_STEP = re.compile(rb"\[(\d+)/(\d+)\] ")


def compile_archive(
    layout: Layout, planned: PlannedBuild, source: Path, version_args: list[str], progress: Progress
) -> None:
    log_path = layout.logs / f"{planned.id}.log"
    draft = layout.uploads / f"{planned.id}.packing"
    with workspace(layout, f"{planned.engine}-{planned.backend}") as space, log_path.open("wb", 0) as log:
        compilation = _Compilation(space, planned, log, progress)
        try:
            compilation.unpack(source)
            compilation.configure(version_args)
            compilation.compile()
            compilation.pack(draft, ENGINES[planned.engine].web_ui_in(log_path.read_text(errors="replace")))
        except subprocess.CalledProcessError as error:
            raise _explain(planned, log_path) from error
        shutil.rmtree(space.tree)
    draft.replace(layout.build_archive(planned.id))


def _explain(planned: PlannedBuild, log: Path) -> Failure:
    lines = "".join(f"\n  | {line}" for line in lines_that_matter(log))
    if "No space left" in lines:
        return BadInput(
            "llama_prefix: the disk filled up during the build. Free some space, and run this again."
        )
    return Failure(f"{planned.engine} did not build.{lines}\nThe whole log is in {log}.")


class _Compilation:
    def __init__(self, space: Workspace, planned: PlannedBuild, log: IO[bytes], progress: Progress) -> None:
        self.space, self.planned, self.log, self.progress = space, planned, log, progress
        self.recipe = planned.recipe
        self.source, self.output = space.tree / "source", space.tree / "build"
        self.hook = space.tree / "hook.cmake"
        space.env |= self.recipe.env

    def _run(self, *argv: str | Path) -> None:
        self.log.write(f"$ {shlex.join(map(str, argv))}\n".encode())
        self.space.run(list(map(str, argv)), self.log)

    def unpack(self, archive: Path) -> None:
        unpacked = self.space.tree / f"unpacked-{self.planned.id}"
        if unpacked.exists():
            return
        self.progress.report(f"Unpacking {self.planned.engine}")
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.space.tree)
        self._run("mkdir", "-p", self.source)
        with archive.open("rb") as stream:
            self.space.run(["tar", "-xzf", "-", "-C", str(self.source)], self.log, stdin=stream)
        self.space.write(self.hook, self.recipe.cmake_hook, self.log)
        self._run("touch", unpacked)

    def configure(self, version_args: list[str]) -> None:
        self.progress.report(f"Configuring {self.planned.engine}")
        ours = ["-G", "Ninja", f"-DCMAKE_PROJECT_INCLUDE={self.hook}", *version_args]
        self._run("cmake", "-S", self.source, "-B", self.output, *ours, *self.recipe.cmake_args)

    def compile(self) -> None:
        argv = ["ninja", "-C", str(self.output), f"-j{self.planned.jobs}", *self.recipe.programs]
        with self.space.spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ninja:
            for line in ninja.stdout or []:
                self.log.write(line)
                if step := _STEP.match(line):
                    self.progress.report(
                        f"Compiling {self.planned.engine}", int(step[1]), int(step[2]), "steps"
                    )
        if ninja.returncode:
            raise subprocess.CalledProcessError(ninja.returncode, argv)

    def pack(self, archive: Path, web_ui: str | None) -> None:
        self.progress.report(f"Packing {self.planned.engine}")
        programs = self.output / "bin"
        build = Build(self.planned.id, self.recipe, self._version(programs), web_ui, self._files(programs))
        self.space.write(programs / BUILD_RECORD, records.dumps(build), self.log)
        with archive.open("wb") as stream:
            tar = ["tar", "-czf", "-", "--hard-dereference", "-C", str(programs), "--", BUILD_RECORD]
            self.space.run([*tar, *build.files], self.log, stdout=stream)

    def _files(self, programs: Path) -> list[str]:
        return sorted({*self.recipe.programs, *(path.name for path in programs.glob("lib*.so*"))})

    def _version(self, programs: Path) -> str:
        argv = [str(programs / "llama-server"), "--version"]
        with self.space.spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            output = server.communicate()[0]
        self.log.write(output)
        if (version := re.search(rb"^version: (.+)", output, re.MULTILINE)) is None:
            raise subprocess.CalledProcessError(server.returncode, argv)
        return version[1].decode(errors="replace")
