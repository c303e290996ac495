"""What to compile, how, and with how many compilers at once."""

import math

from ..backends import BACKENDS
from ..backends.base import Backend
from ..engines import ENGINES
from ..engines.base import Engine
from ..errors import BadInput
from ..host.facts import Cpu, Host
from ..records import digest
from ..settings import Service, Settings
from ..sizes import MIB, size_text
from ..stored import Recipe
from .types import Decision, PlannedBuild, Resolved

HEADROOM = 256 * MIB

# One flat folder that runs from anywhere
_RELOCATABLE = ["-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON", "-DCMAKE_INSTALL_RPATH=$ORIGIN"]


def plan_build(
    host: Host, settings: Settings, service: Service, resolved: Resolved, decisions: list[Decision]
) -> PlannedBuild:
    engine, source = ENGINES[service.engine], resolved.sources[service.name]
    backend = _choose_backend(service, decisions)
    web_ui_args, env = engine.web_ui_inputs(settings.web_ui)
    cmake_args = [
        "-DCMAKE_BUILD_TYPE=Release",
        *_RELOCATABLE,
        *engine.cmake_args,
        *_cpu_args(host.cpu, engine, decisions),
        *backend.cmake_args,
        *web_ui_args,
    ]
    # The release of the OS stands for its compiler and libraries, which are not installed yet.
    system = f"{host.system.id} {host.system.version} {host.cpu.architecture}"
    recipe = Recipe(
        engine.name,
        backend.name,
        source.revision,
        system,
        cmake_args,
        engine.cmake_hook,
        env,
        engine.programs,
    )
    build_id = digest(recipe)
    needed = build_id not in host.managed.builds
    must_compile = needed and build_id not in resolved.shared_builds
    jobs = _choose_jobs(host, settings, backend, decisions, must_compile=must_compile)
    return PlannedBuild(
        build_id,
        engine.name,
        backend.name,
        cmake_args,
        jobs,
        service.name,
        source,
        recipe,
        needed,
        must_compile,
    )


def _choose_backend(service: Service, decisions: list[Decision]) -> Backend:
    reason = "it is the only backend that llamawright builds" if service.backend == "auto" else "it is set"
    decisions.append(Decision("backend", "cpu", reason))
    return BACKENDS["cpu"]


def _cpu_args(cpu: Cpu, engine: Engine, decisions: list[Decision]) -> list[str]:
    """Spelled out in place of -march=native, so that a build's name says which CPUs can run it."""
    if not cpu.flags:
        decisions.append(Decision("instructions", "the engine's baseline", "the CPU's features are unknown"))
        return ["-DGGML_NATIVE=OFF"]
    if cpu.architecture == "aarch64":
        extensions = {"asimddp": "dotprod", "asimdhp": "fp16", "i8mm": "i8mm", "sve": "sve"}
        found = [name for flag, name in extensions.items() if flag in cpu.flags]
        target = "+".join(["armv8.2-a", *found]) if found else "armv8-a"
        decisions.append(Decision("instructions", target, "the CPU reports these"))
        return ["-DGGML_NATIVE=OFF", f"-DGGML_CPU_ARM_ARCH={target}"]
    usable = {option: flags <= set(cpu.flags) for option, flags in engine.x86_options.items()}
    names = " ".join(option.removeprefix("GGML_") for option, present in usable.items() if present)
    decisions.append(Decision("instructions", names or "plain x86-64", "the CPU reports these"))
    return ["-DGGML_NATIVE=OFF", *(f"-D{name}={'ON' if on else 'OFF'}" for name, on in usable.items())]


def _choose_jobs(
    host: Host, settings: Settings, backend: Backend, decisions: list[Decision], *, must_compile: bool
) -> int:
    cpus = min(len(host.cpu.allowed) or 1, math.ceil(host.cpu.quota or 2**16))
    if settings.build_jobs:
        jobs, reason = settings.build_jobs, "llama_build_jobs is set"
    elif (available := host.memory.available) is None:
        jobs, reason = min(cpus, 2), "the free memory is unknown"
    else:
        free = f"{size_text(available)} free{' under the cgroup limit' * host.memory.limited_by_cgroup}"
        if must_compile and available < backend.memory_per_job and host.is_root is not None:
            raise BadInput(
                f"the compiler needs {size_text(backend.memory_per_job)} of memory, and there is {free}. "
                "Stop something or add memory; with enough swap, set llama_build_jobs: 1."
            )
        jobs = max(1, min(cpus, (available - HEADROOM) // backend.memory_per_job))
        reason = f"{cpus} CPUs, and {free} at {size_text(backend.memory_per_job)} a job"
    decisions.append(Decision("compile jobs", str(jobs), reason))
    return jobs
