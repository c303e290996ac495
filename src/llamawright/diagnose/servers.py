"""Why a running llama-server is slower than it need be, whoever started it."""

import itertools
from collections.abc import Iterator

from ..core.backends.base import cards_first
from ..core.engines.flags import FLAGS, RECORDED, SLEEP
from ..core.host.examination import Server
from ..core.host.facts import Host
from ..core.host.hardware import cpu_list_text
from ..core.plan.hardware import usable_gpus
from ..core.sizes import GIB, MIB, size_text
from .finding import Finding

_SWAP_THAT_MATTERS = 16 * MIB


def _value(server: Server, flags: list[str]) -> str | None:
    return next((value for flag, value in reversed(list(itertools.pairwise(server.argv))) if flag in flags), None)


def _off_the_gpu(host: Host, server: Server, who: str) -> Iterator[Finding]:
    gpus = cards_first(usable_gpus(host))
    if server.devices is None or server.devices:
        return
    if gpus and host.device_groups and not server.visible:
        fix = "Pass it in: `--device` or CDI for a container, and no PrivateDevices= in a unit. `up` does that."
        yield Finding("device-missing", f"{who} cannot see {gpus[0].label}, so it serves from the CPU.", fix)
    elif gpus and server.closed and not any("nvidia" in node for node in server.visible):
        node, gid = next(iter(server.closed.items()))
        fix = f"Give it that group: SupplementaryGroups={gid} in a unit, or --group-add {gid} for a container."
        yield Finding("device-permission", f"{who} is not in the group of {node}, so it serves from the CPU.", fix)
    elif any("vulkan_lvp" in name for name in server.libraries):
        fix = "Install the GPU's Vulkan driver and unset GGML_VK_VISIBLE_DEVICES, or use backend cpu, which is faster."
        yield Finding("software-gpu", f"{who} computes on Mesa's software device.", fix, severity="slow")
    elif gpus:
        fix = "Build it for the GPU, and see that `llama-server --list-devices` names it. `up` does both."
        yield Finding(
            "no-gpu-in-use", f"{who} serves from the CPU, and leaves {gpus[0].label} idle.", fix, severity="slow"
        )


def _shared_memory(host: Host, server: Server, who: str) -> Iterator[Finding]:
    for gpu in (gpu for gpu in cards_first(host.gpus) if gpu.integrated and gpu.shared_memory and server.devices):
        if (size := server.model_size or 0) > (room := (gpu.shared_memory or 0) + (gpu.own_memory or 0)):
            cause = f"{who} has a model of {size_text(size)}, and the iGPU may map only {size_text(room)}."
            pages = (size // GIB + 4) * GIB // 4096
            fix = f"Set `llama_igpu_memory: auto` and run `up --reboot`, or boot with ttm.pages_limit={pages}."
            yield Finding("gtt-too-small", cause, fix, severity="slow")


def _threads(host: Host, server: Server, who: str) -> Iterator[Finding]:
    given = _value(server, RECORDED["threads"]) or ""
    # Left to itself, the engine counts the machine's cores, whatever its cgroup allows.
    threads = int(given) if given.isdecimal() else sum(core[0] in host.cpu.fast for core in host.cpu.cores)
    if threads > (most := max(1, int(min(len(server.cpus) or threads, server.quota or threads)))):
        cause = f"{who} runs {threads} threads, and may use only {most} CPU(s), so each token waits for one."
        yield Finding("threads", cause, f"Set `threads: {most}`, or pass --threads {most}.", severity="slow")
    if set(server.cpus) & (set(host.cpu.allowed) - set(host.cpu.fast)):
        fast = cpu_list_text(host.cpu.fast)
        fix = f"Keep it on the performance cores: `cpus: auto` with no more threads than those, or taskset -c {fast}."
        yield Finding("e-cores", f"{who} may run on efficiency cores, which hold up every token.", fix, severity="slow")


def _memory(server: Server, who: str) -> Iterator[Finding]:
    if server.swapped > _SWAP_THAT_MATTERS:
        fix = "Free some memory and restart it, with `allow_swap: false`, or MemorySwapMax=0 in its unit."
        yield Finding("swapping", f"{who} has {size_text(server.swapped)} in swap.", fix, severity="slow")
    locks = "--mlock" in server.argv or _value(server, FLAGS["load_mode"]) in {"mlock", "mmap+mlock"}
    if locks and not server.locked and server.devices == [] and SLEEP not in server.argv:
        fix = "Lift the limit at each layer: lxc.prlimit.memlock, --ulimit memlock=-1:-1, LimitMEMLOCK=infinity."
        yield Finding("memlock", f"{who} was asked to lock its model, and has locked nothing.", fix, severity="slow")
    if replaced := [name for name in server.replaced if any(part in name for part in ("ggml", "vulkan", "cu", "roc"))]:
        yield Finding("library-stale", f"{who} still runs an old {replaced[0]}.", "Restart it.")


def of_server(host: Host, server: Server, who: str, *, wants_gpu: bool) -> list[Finding]:
    on_gpu = [*_off_the_gpu(host, server, who), *_shared_memory(host, server, who)] if wants_gpu else []
    return [*on_gpu, *_threads(host, server, who), *_memory(server, who)]
