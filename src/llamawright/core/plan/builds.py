"""What to compile, and how."""

import dataclasses
import re

from ..backends.base import Decision
from ..engines import ENGINES
from ..engines.base import PROGRAMS, CachePair, Engine
from ..errors import BadInput
from ..host.facts import Cpu, Host
from ..records import digest
from ..settings import Service, Settings
from ..stored import Recipe
from .cmake_hook import cmake_hook
from .hardware import Hardware
from .images import toolchain_image
from .packages import missing_to_run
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
    optional = {arg for arg in ours if arg.endswith(("=OFF", "=f16-f16", "=default"))} - set(settings.cmake_args)
    image = toolchain_image(host, settings, hardware, resolved)
    # The release of the OS stands for its compiler and libraries, which may not be installed yet.
    system = f"{host.system.id} {host.system.version}"
    if image:
        system = f"{image.arguments['BASE']} {image.name.rpartition(':')[2]}{'' if hardware.runs_in else ' bundled'}"
    recipe = Recipe(
        engine=engine.name,
        backend=hardware.backend,
        revision=source.revision,
        system=f"{system} {host.cpu.architecture} {toolchain.version}".strip() + _exact_cpu(host.cpu, cmake_args),
        cmake_args=cmake_args,
        cmake_hook=cmake_hook(engine.shortcuts, toolchain.cmake_code),
        env=env | toolchain.build_env,
        programs=PROGRAMS,
    )
    build_id, clean = _choose_id(host, service, recipe, hardware, resolved)
    needed = build_id not in (resolved.shared_builds if resolved.commission else host.managed.builds)
    needed &= not resolved.commission or bool(resolved.commission.builds[service.name].build_host)
    is_new = needed and build_id not in resolved.shared_builds
    if is_new and settings.build_host and _is_native(cmake_args):
        raise BadInput(
            "llama_build_host: a native build is for the CPU that compiles it. Drop that from llama_cmake_args."
        )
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
        needed=needed,
        compile=is_new and not settings.build_host,
        build_host=settings.build_host if is_new else None,
        for_another=resolved.commission is not None,
        clean=clean,
        memory=memory,
        toolchain_image=image and dataclasses.replace(image, clean=clean),
        bundled=toolchain.libraries if image and not hardware.runs_in else [],
        for_image=bool(hardware.runs_in),
    )


def _is_native(cmake_args: list[str]) -> bool:
    return any(re.search(r"=native\b|NATIVE(:BOOL)?=(ON|1|TRUE|YES|Y)$", arg, re.IGNORECASE) for arg in cmake_args)


def _exact_cpu(cpu: Cpu, cmake_args: list[str]) -> str:
    """The user's own -march=native may use anything that this CPU has."""
    return f" native {digest(cpu.name, cpu.flags)}" if _is_native(cmake_args) else ""


def _choose_id(
    host: Host, service: Service, recipe: Recipe, hardware: Hardware, resolved: Resolved
) -> tuple[str, bool]:
    """And whether it is to be a clean build."""
    if commission := resolved.commission:
        wanted = commission.builds[service.name]
        if wanted.build_host and wanted.recipe != recipe:
            options = " ".join(sorted(set(wanted.recipe.cmake_args) ^ set(recipe.cmake_args)))
            raise BadInput(
                f"llama_build_host: {wanted.build_host} would build for {recipe.system}, and this host needs "
                f"{wanted.recipe.system}{f' (they differ in {options})' if options else ''}. Name a host with the "
                "same system, and its toolkit in the same place."
            )
        return wanted.id, wanted.clean
    if salt := resolved.rebuilds.get(service.name):
        return digest(recipe, salt), True
    deployed = host.managed.services.get(service.name)
    current = deployed.current.build if deployed and deployed.current else None
    # A library may come back with its package, which is the lesser mend.
    return sound_build_id(host, recipe, current, trusting=bool(missing_to_run(host, hardware))), False


def sound_build_id(host: Host, recipe: Recipe, current: str | None, *, trusting: bool = False) -> str:
    """A build of this recipe that has its libraries. If all have lost some, an ID that no cache has a copy of."""
    managed = host.managed
    in_use = {each.current.build for each in managed.services.values() if each.current}
    alike = sorted(name for name, build in managed.builds.items() if build.recipe == recipe)
    sound = [name for name in alike if trusting or not managed.libraries[name].missing]
    if sound:
        return min(sound, key=lambda name: (name != current, name not in in_use))
    return digest(recipe, alike) if alike else digest(recipe)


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
