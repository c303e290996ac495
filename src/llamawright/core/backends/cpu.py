"""Computing on the CPU."""

from ..sizes import GIB, MIB
from .base import Backend

CPU = Backend(
    name="cpu",
    cmake_args=[],
    build_packages=["g++", "cmake", "ninja-build", "libssl-dev"],
    run_packages=["libgomp1"],
    memory_per_job=800 * MIB,  # the largest compiler, measured with gcc 12, took 620 MiB
    build_disk=GIB,
)
