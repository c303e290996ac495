"""All of a host's services in its GPUs and RAM: what each takes, and whether they fit."""

from dataclasses import dataclass, field

from ..sizes import usable_ram
from .caches import Caches, size_caches
from .devices import GpuPool
from .tenants import Tenant, share_out
from .types import Bar


@dataclass
class Budget:
    tenants: list[Tenant]
    memory: int | None
    swap: int = 0
    caches: dict[str, Caches] = field(default_factory=dict)

    def __post_init__(self) -> None:
        share_out(self.tenants)
        left = max(0, usable_ram(self.memory) - sum(map(self.most_ram_of, self.tenants))) if self.memory else None
        for tenant in self.tenants:
            share = None if left is None else left // len(self.tenants)
            if isinstance(ceiling := tenant.service.memory_max, int):
                share = min(ceiling - self.ram_of(tenant), ceiling if share is None else share)
            self.caches[tenant.service.name] = size_caches(tenant, share)

    def sharing(self, pool: GpuPool) -> list[Tenant]:
        return [tenant for tenant in self.tenants if tenant.pool == pool]

    def ram_parts(self, tenant: Tenant) -> dict[str, int]:
        parts, pool = tenant.ram_parts(), tenant.pool
        if pool and pool.is_shared:
            reserved = pool.outside_ram // len(self.sharing(pool))
            parts["iGPU"] = max(0, tenant.gpu_total() - reserved)
        return parts

    def ram_of(self, tenant: Tenant) -> int:
        return sum(self.ram_parts(tenant).values())

    def most_ram_of(self, tenant: Tenant) -> int:
        """Where the GPU's memory is unknown, all of the weights may end up in RAM."""
        return max(self.ram_of(tenant), tenant.shape.weights if tenant.pool and tenant.pool.size is None else 0)

    def must_hold(self, tenant: Tenant) -> int:
        streamed = tenant.need().ram.dense + tenant.need().ram.experts if tenant.service.stream_from_disk else 0
        return self.ram_of(tenant) - streamed + (tenant.service.prompt_cache or 0)

    def gpu_excess(self, tenant: Tenant) -> int:
        if not (pool := tenant.pool) or pool.size is None:
            return 0
        return max(0, sum(each.gpu_total() for each in self.sharing(pool)) + pool.others - pool.size)

    def ram_excess(self) -> int:
        swappable = min(self.swap, sum(self.must_hold(each) for each in self.tenants if each.service.allow_swap))
        return (
            max(0, sum(map(self.must_hold, self.tenants)) - swappable - usable_ram(self.memory)) if self.memory else 0
        )

    def is_over_its_ceiling(self, tenant: Tenant) -> bool:
        ceiling, uncounted = tenant.service.memory_max, self.ram_parts(tenant).get("iGPU", 0)
        return (
            isinstance(ceiling, int) and not tenant.service.allow_swap and self.must_hold(tenant) - uncounted > ceiling
        )

    def fits(self, tenant: Tenant) -> bool:
        return not (self.ram_excess() or self.gpu_excess(tenant) or self.is_over_its_ceiling(tenant))

    def bars(self) -> list[Bar]:
        bars = []
        for pool in dict.fromkeys(tenant.pool for tenant in self.tenants if tenant.pool):
            uses = {tenant.service.name: tenant.gpu_parts() for tenant in self.sharing(pool)}
            # The engines spread layers in proportion to free memory.
            weights = [max(1, pool.free_on(gpu)) for gpu in pool.gpus] or [1]
            for gpu, weight, held in zip(pool.gpus or [None], weights, pool.held or [0], strict=True):
                share = weight / sum(weights)
                parts = {name: {part: int(whole * share) for part, whole in use.items()} for name, use in uses.items()}
                label = gpu.label.removeprefix("the ") if gpu else "GPU"
                size = gpu.own_memory if gpu and len(pool.gpus) > 1 and pool.size else pool.size
                bars.append(Bar(label, size, held, parts))
        uses = {
            tenant.service.name: self.ram_parts(tenant) | {"prompt cache": self.caches[tenant.service.name].size}
            for tenant in self.tenants
        }
        return [*bars, Bar("RAM", self.memory, 0, uses)] if uses else []


def tokens_per_second(tenant: Tenant, ram_bandwidth: float) -> float | None:
    """Each token reads the active weights once, so memory bandwidth sets the pace."""
    need, pool = tenant.need(), tenant.pool
    if not tenant.shape.can_generate or tenant.service.stream_from_disk or (pool and pool.size is None):
        return None
    seconds = need.active_ram / ram_bandwidth + (need.active_gpu / pool.bandwidth if pool else 0)
    return float(f"{1 / seconds:.2g}") if seconds else None
