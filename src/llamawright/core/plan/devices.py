"""The memory that a host's services can have, and how fast it is."""

import math
from dataclasses import dataclass, replace

from ..host.facts import Gpu, GpuUser, Host
from ..settings import Settings
from ..sizes import GIB, MIB
from ..stored import Release
from ..tuning.gpu_memory import current_limit
from .hardware import Hardware

_GB = 10**9
_STEP = 256 * MIB
_OTHERS = "others"


@dataclass(frozen=True)
class GpuPool:
    """The GPUs that a service spreads over."""

    gpus: tuple[Gpu, ...]
    size: int | None
    held: tuple[int, ...]  # by other programs, on each
    bandwidth: float
    outside_ram: int = 0  # of an iGPU's size: what the BIOS gave it

    @property
    def others(self) -> int:
        return sum(self.held)

    def free_on(self, gpu: Gpu) -> int:
        return (gpu.own_memory or 0) - self.held[self.gpus.index(gpu)]

    @property
    def is_shared(self) -> bool:
        """Its memory is the host's RAM."""
        return all(gpu.integrated for gpu in self.gpus) and bool(self.gpus)

    @property
    def driver_overhead(self) -> int:
        """What a server takes beyond its buffers. NVIDIA's context grows with the chip, for which memory stands."""
        count = max(1, len(self.gpus))
        if not any(gpu.vendor == "nvidia" for gpu in self.gpus):
            return count * 192 * MIB
        # An H200 takes 525 MiB for the context, and 175 more once it computes. Contexts of 107 and 256 MiB have
        # been reported for an RTX 4060 Ti and a 3090.
        return count * (175 * MIB + min(525 * MIB, (self.size or 0) // count // 85))


def most_for_igpu(memory: int) -> int:
    return (memory - max(GIB, min(4 * GIB, memory // 4), memory // 10)) // GIB * GIB


def ram_bandwidth(host: Host, settings: Settings) -> float:
    """About what two channels deliver. CPUs with these instructions came with DDR5."""
    has_ddr5 = {"avx_vnni", "avx512_bf16"} & set(host.cpu.flags)
    return (settings.memory_bandwidth or (35 if has_ddr5 else 20)) * _GB


def strangers(host: Host, settings: Settings) -> list[GpuUser]:
    """Programs on the GPU that are not ours, and that no service is to stop."""
    stopped = {unit for service in settings.services for unit in service.stop_units}
    ours = {each.pid for each in host.managed.services.values()}
    return [user for user in host.gpu_users if user.pid not in ours and user.unit not in stopped]


def held_key(gpu: Gpu) -> str:
    """Where a release records what its plan left to other programs."""
    return f"{_OTHERS} on {gpu.address}"


def _left_by(release: Release, host: Host, gpu: Gpu) -> int | None:
    """None for a release that is not on this GPU. New hardware can give a card another address."""
    if release.backend == "cpu" or any(held_key(each) in release.assumed for each in host.gpus):
        return release.assumed.get(held_key(gpu))
    return max((size for key, size in release.assumed.items() if key.startswith(_OTHERS)), default=0)


def _held_by_others(host: Host, settings: Settings, gpu: Gpu) -> int:
    left = [(each.pid, _left_by(each.current, host, gpu)) for each in host.managed.services.values() if each.current]
    ours = [(pid, size) for pid, size in left if size is not None]
    assumed = max((size for _, size in ours), default=0)
    # In a container, or without root, the driver may not say which part is ours.
    if not {pid for pid, _ in ours if pid} <= {user.pid for user in host.gpu_users if user.size}:
        return assumed
    staying = strangers(host, settings)
    leaving = sum(user.sizes.get(gpu.address, 0) for user in host.gpu_users if user not in staying)
    held = math.ceil(max(0, (gpu.used_memory or 0) - leaving) / _STEP) * _STEP
    return assumed if ours and abs(held - assumed) <= 2 * _STEP else held


def _shared_size(machine: Host, settings: Settings, gpu: Gpu, backend: str) -> tuple[int | None, int]:
    """And the part of it that is not RAM."""
    own, wanted = gpu.own_memory or 0, settings.igpu_memory if gpu.vendor == "amd" else "keep"
    if (memory := machine.tunables.memory) is None:
        return None, own
    limit = (current_limit(machine) if gpu.vendor == "amd" else None) or memory // 2
    limit = wanted if isinstance(wanted, int) else limit
    # The kernel gives ROCm the BIOS's share or mapped RAM, whichever is larger, and never both.
    if backend == "rocm" and own >= limit:
        return own, own
    limit = max(limit, most_for_igpu(memory)) if wanted == "auto" else limit
    return (limit, 0) if backend == "rocm" else (limit + own, own)


def gpu_pool(host: Host, machine: Host, settings: Settings, hardware: Hardware) -> GpuPool | None:
    """`machine` is a container's node, or else the host."""
    if not hardware.toolchain.devices:
        return None
    gpus, ram = sorted(hardware.cards, key=hardware.gpus.index), ram_bandwidth(host, settings)
    held = tuple(_held_by_others(host, settings, gpu) for gpu in gpus)
    if gpus and gpus[0].integrated:
        # AMD's gets more out of the same RAM than the cores do, and Strix Halo has four channels.
        is_wide = gpus[0].architecture == "gfx1151" and not settings.memory_bandwidth
        factor = 1 if gpus[0].vendor == "intel" else 4.5 if is_wide else 1.5
        size, outside_ram = _shared_size(machine, settings, gpus[0], hardware.backend)
        return GpuPool(tuple(gpus), size, held, ram * factor, outside_ram)
    gpus = [replace(gpu, own_memory=settings.gpu_memory or gpu.own_memory) for gpu in gpus]
    sizes = [gpu.own_memory or 0 for gpu in gpus] or [settings.gpu_memory or 0]
    # Cards have about 30 GB/s for each GiB, and deliver some three quarters of it.
    bandwidth = min(max(22 * (min(sizes) or 8 * GIB) / GIB, 100), 1000) * _GB
    return GpuPool(tuple(gpus), sum(sizes) if all(sizes) else None, held, bandwidth)
