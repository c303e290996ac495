"""What is worth trying, the likeliest gains first. None of it touches the context, or quality unless allowed."""

from dataclasses import dataclass
from typing import Any

from ..core.engines import ENGINES
from ..core.host.facts import Host
from ..core.plan.types import Plan
from ..core.settings import Service
from ..core.sizes import GIB, MIB
from ..core.stored import Release

Change = dict[str, Any]  # None takes a setting back to its default
LONG_PROMPT = 2048


@dataclass(frozen=True)
class Wishes:
    goal: str
    other_source: str | None
    allow_lossy: bool


def with_change(tuned: Change, change: Change) -> Change:
    return {key: value for key, value in (tuned | change).items() if value is not None}


def words_for(change: Change) -> str:
    shown = {
        key: "default" if value is None else str(value).lower() for key, value in change.items() if key != "source"
    }
    return ", ".join(f"{key}: {value}" for key, value in shown.items())


def _each(key: str, *values: object) -> list[Change]:
    return [{key: value} for value in (None, *values)]


def needing_builds(host: Host, untuned: Service, wishes: Wishes) -> dict[str, list[Change]]:
    (other,) = (engine for name, engine in ENGINES.items() if name != untuned.engine)
    # Somebody who names a source may need that very fork, and a ref is the first engine's alone.
    source = wishes.other_source or (other.git_url if untuned.ref else None)
    engines = [{"engine": other.name, "source": source}] if wishes.other_source or not untuned.source else []
    backends = ["rocm"] * ({gpu.vendor for gpu in host.gpus} == {"amd"})
    backends += ["cpu"] * ({(gpu.vendor, gpu.integrated) for gpu in host.gpus} == {("intel", True)})
    return {
        # Each engine repacks in its own way, and may win only with or only without.
        "engine": [{"engine": None, "source": None}, *engines, *(each | {"repack": True} for each in engines)],
        "backend": _each("backend", *backends) if backends else [],
        "KV cache": _each("kv_cache", "q8_0") if wishes.allow_lossy else [],
    }


def keeps_gpu(change: Change, first: Release, tried: Release) -> bool:
    """An engine that cannot use the GPU must not leave it idle unasked."""
    return "backend" in change or (tried.backend == "cpu") == (first.backend == "cpu")


def _feeds_gpu_from_ram(plan: Plan, name: str) -> bool:
    """Each batch of a prompt then copies those weights over, so a larger one gains much, on a long prompt."""
    in_ram = plan.memory[-1].services.get(name, {}) if len(plan.memory) > 1 else {}
    return plan.services[name].release.backend != "cpu" and in_ram.get("experts", 0) > GIB


def _placements(plan: Plan, name: str) -> list[Change]:
    """Less margin lets the engine fit more experts. Or none go there for good, and a cache holds the busy ones."""
    clear: Change = dict.fromkeys(["fit_margin", "cpu_moe", "expert_cache"])
    if plan.services[name].release.backend == "cpu":
        return []
    changes = [clear, clear | {"fit_margin": "512M"}]
    experts = sum(bar.services.get(name, {}).get("experts", 0) for bar in plan.memory[:-1])
    if plan.memory and plan.memory[-1].services[name].get("experts") and experts > GIB:
        changes += [clear | {"cpu_moe": "all", "expert_cache": f"{experts // MIB // share}M"} for share in (1, 2)]
    return changes


def of_settings(host: Host, plan: Plan, name: str, goal: str, prompt_tokens: int) -> dict[str, list[Change]]:
    cores, logical = sum(core[0] in host.cpu.fast for core in host.cpu.cores), len(host.cpu.fast)
    most = int(host.cpu.quota or logical)
    fewer = [count for count in (cores - 1, cores // 2, cores * 3 // 4) if 2 <= count <= most]
    sizes = [size for size in (256, 1024, 2048) if size <= prompt_tokens]
    sizes = [1024, LONG_PROMPT] if _feeds_gpu_from_ram(plan, name) else sizes
    prompts, generation = goal != "generation", goal != "prompt"
    return {
        "placement": _placements(plan, name),
        "repacking": _each("repack", True, False),
        "flash attention": _each("flash_attention", False),
        "batch size": _each("ubatch", *sizes) * prompts,
        "threads": _each("threads", *fewer, *[logical] * (logical <= most)),
        "threads for prompts": _each("batch_threads", *(count for count in (cores, logical) if count <= most))
        * prompts,
        "drafting": _each("speculative", "ngram", "mtp") * generation,
        "load mode": _each("load_mode", "mmap", "read"),
        "huge pages": _each("huge_pages", "off"),
    }
