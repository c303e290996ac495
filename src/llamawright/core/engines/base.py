"""What llamawright must know about an engine."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Engine:
    name: str
    git_url: str
    default_ref: str
    programs: list[str]
    cmake_args: list[str]
    cmake_hook: str
    # CMake option: the flags in /proc/cpuinfo that it needs
    x86_options: dict[str, set[str]]
    cache_types: list[str]
    # CMake options that tell the engine its commit and build number, which an archive does not hold
    version_args: Callable[[str, int | None], list[str]]
    # CMake options and build environment for a value of llama_web_ui
    web_ui_inputs: Callable[[str], tuple[list[str], dict[str, str]]]
    # Which web UI a build log says was included, if any
    web_ui_in: Callable[[str], str | None]
