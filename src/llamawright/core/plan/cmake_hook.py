"""CMake code that adjusts a build from outside the engine's tree, through CMAKE_PROJECT_INCLUDE."""

from ..engines.base import Shortcuts

MERGE_OPTION = "LLAMAWRIGHT_MERGE"

# A file with options of its own is left out of its target's batches by CMake.
_HOOK = """\
include_guard(GLOBAL)
option({merge} "Compile files in batches, which parses each header once" ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${{CMAKE_BINARY_DIR}}/bin")

function(llamawright_files target pattern)
  get_target_property(folder ${{target}} SOURCE_DIR)
  get_target_property(sources ${{target}} SOURCES)
  list(FILTER sources INCLUDE REGEX "${{pattern}}")
  foreach(source ${{sources}})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${{folder}}")
    set_source_files_properties("${{source}}" TARGET_DIRECTORY ${{target}} PROPERTIES ${{ARGN}})
  endforeach()
endfunction()

function(llamawright_light target pattern)
  if(TARGET ${{target}})
    llamawright_files(${{target}} "${{pattern}}" COMPILE_OPTIONS -O1)
  endif()
endfunction()

function(llamawright_light_target target exceptions)
  if(TARGET ${{target}})
    target_compile_options(${{target}} PRIVATE -O1)
    llamawright_files(${{target}} "${{exceptions}}" COMPILE_OPTIONS -O3)
  endif()
endfunction()

function(llamawright_merge target exceptions)
  if(TARGET ${{target}} AND {merge})
    set_target_properties(${{target}} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
    llamawright_files(${{target}} "[.]cpp$" SKIP_UNITY_BUILD_INCLUSION OFF)
    llamawright_files(${{target}} "${{exceptions}}" SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

function(llamawright_shortcuts)
{calls}
endfunction()
cmake_language(DEFER DIRECTORY "${{CMAKE_SOURCE_DIR}}" CALL llamawright_shortcuts)
"""


def cmake_hook(shortcuts: Shortcuts, backends_code: str) -> str:
    kinds = {"light": shortcuts.light, "light_target": shortcuts.light_targets, "merge": shortcuts.merged}
    calls = [
        f'  llamawright_{kind}({target} "{pattern}")'
        for kind, targets in kinds.items()
        for target, pattern in targets.items()
    ]
    return _HOOK.format(merge=MERGE_OPTION, calls="\n".join([*calls, *backends_code.splitlines()]))
