"""The Vulkan backend's CMake code, with real CMake and g++, on a project that embeds bytes as the engine does."""

import os
import random
import shutil
import subprocess

import pytest

from llamawright.core.backends.vulkan_cmake import SHADER_WRAPPER
from llamawright.core.engines.base import Shortcuts
from llamawright.core.plan.cmake_hook import cmake_hook
from support.samples import write_files

pytestmark = pytest.mark.usefixtures("local_compiler")

BACKEND = """
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(cpp ${CMAKE_CURRENT_BINARY_DIR}/a.comp.cpp)
add_custom_command(OUTPUT ${cpp} VERBATIM
  COMMAND ${here}/generator --glslc ${here}/glslc --source ${here}/shaders/a.comp --target-cpp ${cpp})
add_executable(ggml-vulkan main.cpp ${cpp})
"""
GENERATOR = """#!/bin/sh
echo >> "$HOME/runs"
cp "$4" "$6"
! test -e "$HOME/fail"
"""
MAIN = """
#include <cstdio>
extern const unsigned char a_data[];
extern const unsigned long a_len;
int main() { std::fwrite(a_data, 1, a_len, stdout); }
"""


def generated(shader):
    numbers = "".join(f"{byte:#x}," + "\n" * (count % 12 == 0) for count, byte in enumerate(shader, 1))
    declared = "extern const unsigned char a_data[];\nextern const unsigned long a_len;\n"
    length = f"const unsigned long a_len = {len(shader)};\n"
    return f"{declared}{length}const unsigned char a_data[{len(shader)}] = {{\n{numbers}}};\n"


class Project:
    def __init__(self, home, shader):
        files = {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(toy CXX)\nadd_subdirectory(vulkan)\n",
            "hook.cmake": cmake_hook(Shortcuts(), SHADER_WRAPPER),
            "vulkan/CMakeLists.txt": BACKEND,
            "vulkan/main.cpp": MAIN,
            "vulkan/generator": GENERATOR,
            "vulkan/glslc": '#!/bin/sh\ncat "$HOME/version"\n',
            "vulkan/shaders/a.comp": generated(shader),
            "vulkan/shaders/included.glsl": "",
        }
        self.home, self.source = write_files(home, {"version": "1", "runs": ""}), write_files(home / "a sóurce", files)
        for program in ("generator", "glslc"):
            (self.source / "vulkan" / program).chmod(0o755)

    def build(self, **env):
        """From nothing. Gives the shader's bytes, and how often the generator has run in all."""
        shutil.rmtree(self.source / "out", ignore_errors=True)
        options = {"cwd": self.source, "check": True, "env": os.environ | {"HOME": str(self.home)} | env}
        subprocess.run(["cmake", "-GNinja", "-Bout", f"-DCMAKE_PROJECT_INCLUDE={self.source}/hook.cmake"], **options)
        subprocess.run(["ninja", "-Cout"], **options)
        return subprocess.check_output([self.source / "out/vulkan/ggml-vulkan"]), (self.home / "runs").stat().st_size


@pytest.mark.parametrize("size", [12_000, 12_004])
def test_a_shader_keeps_its_bytes_as_a_string(tmp_path, size):
    project = Project(tmp_path, shader := random.Random(size).randbytes(size))
    assert project.build() == (shader, 1)
    assert "0x" not in (project.source / "out/vulkan/a.comp.cpp").read_text()


def test_shaders_are_kept_until_anything_that_makes_them_changes(tmp_path):
    project = Project(tmp_path, b"old!")
    assert [project.build(), project.build(), project.build(CCACHE_RECACHE="1")] == [(b"old!", n) for n in (1, 1, 2)]
    inputs = [project.source / "vulkan" / name for name in ("shaders/included.glsl", "generator", "glslc")]
    for runs, path in enumerate([*inputs, tmp_path / "version"], 3):
        path.write_text(path.read_text() + "\n")
        assert project.build() == (b"old!", runs), path
    (project.source / "vulkan/shaders/a.comp").write_text(generated(b"new!"))
    assert project.build() == (b"new!", 7)
    (kept,) = tmp_path.glob("shaders-1/*/*")
    kept.write_bytes(kept.read_bytes()[:-20])
    assert [project.build(), project.build()] == [(b"new!", 8)] * 2
    hook = project.source / "hook.cmake"
    hook.write_text(hook.read_text().replace("set -e\n", "set -e\n\n"))
    assert project.build() == (b"new!", 9)


def test_what_a_failed_generator_left_is_not_kept(tmp_path):
    project = Project(tmp_path, b"half")
    (tmp_path / "fail").touch()
    with pytest.raises(subprocess.CalledProcessError):
        project.build()
    assert not list(tmp_path.glob("shaders-1/*/*"))
