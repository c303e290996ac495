"""llama.cpp, as of version 1.0.0."""

import re

from .base import Engine

# Run by CMake before the project's own files. Code that computes keeps upstream's optimisation;
# option parsing, templates and HTTP take half the time to compile at -O1, and serve no slower.
_HOOK = """\
include_guard(GLOBAL)
function(llamawright_lighten)
  foreach(name llama-common cpp-httplib server-context llama-server-impl llama-cli-impl llama-bench-impl)
    if(TARGET ${name})
      target_compile_options(${name} PRIVATE -O1)
    endif()
  endforeach()
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL llamawright_lighten)
"""


def _version_args(revision: str, number: int | None) -> list[str]:
    return [f"-DLLAMA_BUILD_COMMIT={revision[:9]}", f"-DLLAMA_BUILD_NUMBER={number or 0}"]


def _web_ui_inputs(version: str) -> tuple[list[str], dict[str, str]]:
    # Left alone, the build asks for the UI of its own build number, and then for the latest.
    if version == "none":
        return ["-DLLAMA_USE_PREBUILT_UI=OFF"], {}
    return [], {} if version == "auto" else {"HF_UI_VERSION": version}


def _web_ui_in(log: str) -> str | None:
    if "building without an embedded UI" in log:
        return None
    downloaded = re.search(r"UI: HF download succeeded.*resolved: (\S+)\)", log)
    return downloaded[1] if downloaded else "included"


LLAMA_CPP = Engine(
    name="llama.cpp",
    git_url="https://github.com/ggml-org/llama.cpp",
    default_ref="f5e6915c28f10330885fcb9243a93ae98d3115ab",
    programs=["llama-server", "llama-cli", "llama-bench"],
    cmake_args=["-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF", "-DLLAMA_ALL_WARNINGS=OFF"],
    cmake_hook=_HOOK,
    x86_options={
        "GGML_SSE42": {"sse4_2"},
        "GGML_AVX": {"avx"},
        "GGML_AVX2": {"avx2"},
        "GGML_F16C": {"f16c"},
        "GGML_FMA": {"fma"},
        "GGML_BMI2": {"bmi2"},
        "GGML_AVX_VNNI": {"avx_vnni"},
        "GGML_AVX512": {"avx512f", "avx512cd", "avx512vl", "avx512dq", "avx512bw"},
        "GGML_AVX512_VBMI": {"avx512vbmi"},
        "GGML_AVX512_VNNI": {"avx512_vnni"},
        "GGML_AVX512_BF16": {"avx512_bf16"},
        "GGML_AMX_TILE": {"amx_tile"},
        "GGML_AMX_INT8": {"amx_int8"},
        "GGML_AMX_BF16": {"amx_bf16"},
    },
    cache_types=["f32", "f16", "bf16", "f8_e4m3", "q8_0", "q4_0", "q4_1", "iq4_nl", "q5_0", "q5_1"],
    version_args=_version_args,
    web_ui_inputs=_web_ui_inputs,
    web_ui_in=_web_ui_in,
)
