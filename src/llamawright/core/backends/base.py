"""What llamawright must know about a backend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backend:
    name: str
    cmake_args: list[str]
    build_packages: list[str]
    run_packages: list[str]
    memory_per_job: int
    build_disk: int
