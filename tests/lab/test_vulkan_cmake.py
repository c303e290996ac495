"""The Vulkan backend's CMake code, with real CMake and g++, on a project that embeds bytes as the engine does."""

import random
import subprocess

import pytest

from llamawright.core.backends.vulkan_cmake import SHADERS_AS_STRINGS
from llamawright.core.engines.base import Shortcuts
from llamawright.core.plan.cmake_hook import cmake_hook
from support.samples import write_files

pytestmark = pytest.mark.usefixtures("local_compiler")

BACKEND = """
add_custom_command(OUTPUT a.comp.cpp VERBATIM
  COMMAND sh -c "cp \\"$0\\" $2" ${CMAKE_CURRENT_SOURCE_DIR}/generated --target-cpp a.comp.cpp)
add_executable(ggml-vulkan main.cpp a.comp.cpp)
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


@pytest.mark.parametrize("size", [12_000, 12_004])
def test_a_shader_keeps_its_bytes_as_a_string(tmp_path, size):
    shader = random.Random(size).randbytes(size)
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(toy CXX)\nadd_subdirectory(vulkan)\n",
        "hook.cmake": cmake_hook(Shortcuts(), SHADERS_AS_STRINGS),
        "vulkan/CMakeLists.txt": BACKEND,
        "vulkan/main.cpp": MAIN,
        "vulkan/generated": generated(shader),
    }
    source = write_files(tmp_path / "a sóurce", files)
    subprocess.run(
        ["cmake", "-GNinja", "-Bout", f"-DCMAKE_PROJECT_INCLUDE={source}/hook.cmake"], cwd=source, check=True
    )
    subprocess.run(["ninja", "-Cout"], cwd=source, check=True)
    assert subprocess.check_output([source / "out/vulkan/ggml-vulkan"]) == shader
    assert "0x" not in (source / "out/vulkan/a.comp.cpp").read_text()
