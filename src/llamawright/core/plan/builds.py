"""What to compile, and how."""

import re

from ..backends.base import Decision
from ..engines import ENGINES
from ..engines.base import PROGRAMS, CachePair, Engine
from ..host.facts import Cpu, Host
from ..records import digest
from ..settings import Service, Settings
from ..stored import Recipe
from .cmake_hook import cmake_hook
from .hardware import Hardware
from .parallelism import plan_jobs
from .types import PlannedBuild, Resolved

# ggml's name for each feature, and the flags in /proc/cpuinfo that it needs
_X86 = {
    "SSE42": "sse4_2",
    "AVX": "avx",
    "AVX2": "avx2",
    "F16C": "f16c",
    "FMA": "fma",
    "BMI2": "bmi2",
    "AVX_VNNI": "avx_vnni",
    "AVX512": "avx512f avx512cd avx512vl avx512dq avx512bw",
    "AVX512_VBMI": "avx512vbmi",
    "AVX512_VNNI": "avx512_vnni",
    "AVX512_BF16": "avx512_bf16",
    "AMX_TILE": "amx_tile",
    "AMX_INT8": "amx_int8",
    "AMX_BF16": "amx_bf16",
}
_ARM = {"asimddp": "dotprod", "asimdhp": "fp16", "i8mm": "i8mm", "sve": "sve"}


def plan_build(
    host: Host,
    settings: Settings,
    service: Service,
    hardware: Hardware,
    cache_pairs: list[CachePair],
    resolved: Resolved,
    decisions: list[Decision],
) -> PlannedBuild:
    engine, source, toolchain = ENGINES[service.engine], resolved.sources[service.name], hardware.toolchain
    trimming, env = engine.trimming_args(settings.web_ui)
    caches = engine.cache_args(hardware.backend, cache_pairs)
    ours = [
        "-DCMAKE_BUILD_TYPE=Release",
        # One flat folder that runs from anywhere
        "-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON",
        f"-DCMAKE_INSTALL_RPATH={';'.join(['$ORIGIN', *toolchain.library_folders])}",
        *trimming,
        "-DGGML_NATIVE=OFF",
        *_cpu_args(host.cpu, engine, decisions),
        *toolchain.cmake_args,
        *caches,
    ]
    cmake_args = _overridden(ours, settings.cmake_args)
    # Ignoring one of ours that turns something off, or asks for what every tree has, does no harm.
    optional = {arg for arg in ours if arg.endswith(("=OFF", "=f16-f16"))} - set(settings.cmake_args)
    recipe = Recipe(
        engine=engine.name,
        backend=hardware.backend,
        revision=source.revision,
        # The release of the OS stands for its compiler and libraries, which may not be installed yet.
        system=f"{host.system.id} {host.system.version} {host.cpu.architecture} {toolchain.version}".strip(),
        cmake_args=cmake_args,
        cmake_hook=cmake_hook(engine.shortcuts),
        env=env | toolchain.build_env,
        programs=PROGRAMS,
    )
    build_id = digest(recipe)
    memory = {
        key: max(engine.memory.get(key, 0), toolchain.memory.get(key, 0)) for key in engine.memory | toolchain.memory
    }
    return PlannedBuild(
        id=build_id,
        service=service.name,
        source=source,
        recipe=recipe,
        required_options=[option_name(arg) for arg in cmake_args if arg not in optional],
        jobs=plan_jobs(host, settings.build_jobs, memory, decisions),
        trial=toolchain.trial,
        disk=toolchain.build_disk,
        needed=build_id not in host.managed.builds,
        compile=build_id not in {*host.managed.builds, *resolved.shared_builds},
    )


def option_name(argument: str) -> str:
    return re.split("[:=]", argument[2:])[0]


def _overridden(ours: list[str], users: list[str]) -> list[str]:
    """The user's -DNAME replaces ours, and their -UNAME drops it."""
    replaced = set(map(option_name, users))
    return [arg for arg in ours if option_name(arg) not in replaced] + [arg for arg in users if arg[:2] == "-D"]


def _cpu_args(cpu: Cpu, engine: Engine, decisions: list[Decision]) -> list[str]:
    """Spelled out in place of -march=native, so that a build's name says which CPUs can run it."""
    if not cpu.flags:
        decisions.append(Decision("instructions", "the engine's baseline", "the CPU's features are unknown"))
        return []
    features, arm_target = {}, None
    if cpu.architecture == "aarch64":
        found = [name for flag, name in _ARM.items() if flag in cpu.flags]
        arm_target = "+".join(["armv8.2-a", *found]) if found else "armv8-a"
    else:
        features = {name: set(flags.split()) <= set(cpu.flags) for name, flags in _X86.items()}
    names = arm_target or " ".join(name for name, present in features.items() if present) or "plain x86-64"
    decisions.append(Decision("instructions", names, "the CPU reports these"))
    return engine.cpu_args(features, arm_target)
