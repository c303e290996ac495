"""`./lw build` against upstream's documented build of the same source, on this machine."""

import dataclasses
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from llamawright.core.backends.vulkan_cmake import LAYER_SETTINGS
from llamawright.core.engines.base import Shortcuts
from llamawright.core.errors import BadInput, nearest
from llamawright.core.layout import Layout
from llamawright.core.plan.cmake_hook import cmake_hook
from llamawright.core.sizes import size_text
from llamawright.literal_yaml import write_literal_yaml
from llamawright.places import CLONE

from .. import kit
from .cost import Cost, cost_of
from .turns import speeds


@dataclass(frozen=True)
class Case:
    source: Callable[[], Path]
    settings: dict[str, object]
    upstream_options: list[str] = field(default_factory=list)
    can_serve: bool = True
    upstream_code: str = ""  # of CMake, without which upstream's build would fail


def _cuda() -> Case:
    """The all-quants recipe that guides give for an RTX 3060."""
    toolkit = kit.cuda_toolkit()
    options = [
        *("-DGGML_CUDA=ON", "-DCMAKE_CUDA_ARCHITECTURES=86", "-DGGML_CUDA_FA_ALL_QUANTS=ON"),
        *(f"-DCMAKE_CUDA_COMPILER={toolkit}/bin/nvcc", f"-DCUDAToolkit_ROOT={next(toolkit.glob('targets/*'))}"),
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
    ]
    settings: dict[str, object] = {"backend": "cuda", "gpu_archs": "sm_86", "toolkit": str(toolkit)}
    return Case(kit.llama_cpp_source, settings, options, can_serve=False)


def _vulkan() -> Case:
    options = ["-DGGML_VULKAN=ON"]
    return Case(kit.llama_cpp_source, {"backend": "vulkan"}, options, can_serve=False, upstream_code=LAYER_SETTINGS)


_CASES: dict[str, Callable[[], Case]] = {
    "cpu": lambda: Case(kit.llama_cpp_source, {"backend": "cpu"}),
    "cuda": _cuda,
    "vulkan": _vulkan,
    "ik": lambda: Case(kit.ik_llama_source, {"backend": "cpu", "engine": "ik_llama"}),
}


def _upstream(case: Case, folder: Path) -> Cost:
    source, output = kit.unpacked(case.source(), folder / "source"), str(folder / "upstream")
    # Without its compiler cache, which on a first build only costs time.
    configure = ["cmake", "-S", str(source), "-B", output, "-DGGML_CCACHE=OFF", *case.upstream_options]
    if case.upstream_code:
        (hook := folder / "hook.cmake").write_text(cmake_hook(Shortcuts(), case.upstream_code), "utf-8")
        configure.append(f"-DCMAKE_PROJECT_INCLUDE={hook}")
    jobs = str(len(os.sched_getaffinity(0)))
    return cost_of(configure, ["cmake", "--build", output, "--config", "Release", "-j", jobs], env=dict(os.environ))


def _ours(case: Case, folder: Path) -> Cost:
    """The whole command. Any earlier build is taken away, but not the compiler cache."""
    settings = {"runtime": "none", "prefix": str(folder / "ours"), "source": str(case.source()), **case.settings}
    host = {"ansible_connection": "local", **{f"llama_{name}": value for name, value in settings.items()}}
    write_literal_yaml(folder / "hosts.yml", {"all": {"hosts": {"localhost": host}}})
    for path in (Layout(folder / "ours").builds, folder / "cache/llamawright/builds-1"):
        shutil.rmtree(path, ignore_errors=True)
    argv = [sys.executable, f"{CLONE}/tasks.py", "build", "-i", str(folder / "hosts.yml")]
    return cost_of(argv, env={**os.environ, "XDG_CACHE_HOME": str(folder / "cache")})


def _measure_case(name: str, case: Case) -> dict[str, Any]:
    result: dict[str, Any] = {}
    with tempfile.TemporaryDirectory(dir=kit.folder()) as scratch:
        (folder := Path(scratch)).chmod(0o755)
        for label, build in {"cold": _ours, "warm": _ours, "upstream": _upstream}.items():
            print(f"{name}: {label} build", file=sys.stderr)
            result[label] = dataclasses.asdict(build(case, folder))
        if case.can_serve:
            print(f"{name}: serving", file=sys.stderr)
            ours = next(Layout(folder / "ours").builds.glob("*/llama-server"))
            servers = {"ours": ours, "upstream": folder / "upstream/bin/llama-server"}
            result["tokens_per_second"] = speeds(servers, kit.smollm())
    return result


def _ratios(name: str, result: dict[str, Any]) -> dict[str, float]:
    upstream, suffix = result["upstream"], "" if name == "cpu" else f"_{name}"
    ratios = {
        f"cold_{name}": upstream["cpu_seconds"] / result["cold"]["cpu_seconds"],
        f"cold_wall{suffix}": upstream["wall_seconds"] / result["cold"]["wall_seconds"],
        f"warm{suffix}": upstream["wall_seconds"] / result["warm"]["wall_seconds"],
        f"memory{suffix}": upstream["peak_memory"] / result["cold"]["peak_memory"],
    }
    for kind, ours in result.get("tokens_per_second", {}).get("ours", {}).items():
        theirs = result["tokens_per_second"]["upstream"][kind]
        ratios[kind + suffix] = statistics.median(ours) / statistics.median(theirs)
    return {label: round(ratio, 2) for label, ratio in ratios.items()}


def measure(*, full: bool, only: str | None) -> dict[str, Any]:
    if only and only not in _CASES:
        raise BadInput(f"--only: there is no case {only}. {nearest(only, _CASES)}")
    cases = {name: _measure_case(name, _CASES[name]()) for name in ([only] if only else _CASES if full else ["cpu"])}
    return {
        "ratios": {k: v for name, result in cases.items() for k, v in _ratios(name, result).items()},
        "cases": cases,
    }


def report(results: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(results, indent=2))
        return
    table = Table("Build", "CPU-seconds", "Wall seconds", "Peak memory", box=None)
    lines = []
    for name, result in results["cases"].items():
        for label in ("upstream", "cold", "warm"):
            cost = Cost(**result[label])
            table.add_row(
                f"{name} {label}", f"{cost.cpu_seconds:.0f}", f"{cost.wall_seconds:.0f}", size_text(cost.peak_memory)
            )
        for server, kinds in result.get("tokens_per_second", {}).items():
            for kind, rounds in kinds.items():
                low, median, high = statistics.quantiles(rounds)
                lines.append(f"{name} {server}, {kind}: {median:.0f} tokens/s (quartiles {low:.0f} to {high:.0f})")
    ratios = ", ".join(f"{label} {ratio}" for label, ratio in results["ratios"].items())
    Console().print(table, *lines, f"Times better than upstream: {ratios}", sep="\n")
