"""One service's need of memory, at each placement that it could have."""

import bisect
import dataclasses
import re
from dataclasses import dataclass

from ..engines import dialect
from ..engines.flags import ATTENTION_LIMIT, DRAFT_CONTEXT, FLAGS, LATENT_MODE, LAZY_MODE, OFF, WHOLE_WINDOWS
from ..memory.estimate import Estimate, Use, estimate
from ..memory.run import Run
from ..models.shape import DRAFTERS, Shape
from ..settings import Service
from ..sizes import GIB, MIB
from .arguments import (
    asks_for_mtp,
    draft_cache_pair,
    keeps_cache_in_ram,
    keeps_helper_in_ram,
    placed_by_hand,
    shares_cache,
)
from .devices import GpuPool
from .locking import locks_by_hand
from .placement import ON_CPU, Placement, choices, number_given
from .speaker import Speaker

PROGRAM = 64 * MIB  # the server's own code and heap
USUAL_MARGIN = GIB


def _number(service: Service, flags: list[str]) -> int:
    return int(given) if re.fullmatch("[0-9]{1,9}", given := service.argument(flags) or "") else 0


def _lazy_above(speaker: Speaker, pool: GpuPool | None) -> int | None:
    service, mode = speaker.service, speaker.service.argument(LAZY_MODE) or "auto"
    is_mapped = service.stream_from_disk or service.load_mode == "mmap"
    # A mapping is locked as one span, table and all.
    may_map = is_mapped or locks_by_hand(service) or (service.runtime == "none" and not (pool or service.load_mode))
    if not speaker.has(dialect.LAZY_TABLES) or (may_map and service.memlock and not service.stream_from_disk):
        return None
    return {"on": 0, "auto": None if pool and pool.is_shared and not is_mapped else 4 * GIB}.get(mode)


def run_of(speaker: Speaker, context: int, pool: GpuPool | None, draft: Shape | None) -> Run:
    service = speaker.service
    sizes = {key: size for key in ("slots", "batch", "ubatch") if (size := number_given(service, key))}
    flash_off = service.flags & {"-no-fa", "--no-flash-attn"} or service.argument(FLAGS["flash_attention"]) in OFF
    mtp = "mtp" in service.speculative or asks_for_mtp(service)
    run = Run(
        engine=service.engine,
        context=context,
        cache_types=service.cache_pair,
        cache_in_ram=keeps_cache_in_ram(service),
        whole_windows=bool(service.flags & set(WHOLE_WINDOWS)),
        shared_cache=shares_cache(service),
        flash_attention=service.flash_attention is not False and not flash_off,
        mmap=service.stream_from_disk or service.load_mode == "mmap",  # the plan may yet lock a copy
        lazy_above=_lazy_above(speaker, pool),
        unfolding=0 if service.argument(LATENT_MODE) == "1" else _number(service, ATTENTION_LIMIT) * MIB or None,
        mtp=mtp,
        has_drafter=bool(draft and (mtp or draft.architecture in DRAFTERS)),
        draft_tokens=number_given(service, "draft_tokens") or Run.draft_tokens,
    )
    return dataclasses.replace(run, **sizes)  # type: ignore[arg-type]


@dataclass
class Tenant:
    service: Service
    file: str
    shape: Shape
    run: Run
    pool: GpuPool | None
    helpers: dict[str, Shape]  # a draft model or a projector, by its setting
    step: int = 0  # among its choices

    def __post_init__(self) -> None:
        self.choices = choices(self.service, self.shape) if self.pool else [ON_CPU]
        parts = [estimate(shape, self._helpers_run(key)) for key, shape in self.helpers.items()]
        self.helpers_gpu, self.helpers_ram = (
            sum(each.gpu.total for each in parts),
            sum(each.ram.total for each in parts),
        )

    def _helpers_run(self, key: str) -> Run:
        on_gpu = bool(self.pool) and not keeps_helper_in_ram(self.service, key)
        is_mtp = key == "draft_model" and self.run.mtp
        run = dataclasses.replace(self.run, mtp=is_mtp, drafts_only=is_mtp, gpu_layers=Run.gpu_layers * on_gpu)
        run = dataclasses.replace(run, has_drafter=False, cache_types=draft_cache_pair(self.service))
        context = _number(self.service, DRAFT_CONTEXT) or run.context // run.sequences
        return dataclasses.replace(run, context=context, slots=1) if run.is_ik else run

    @property
    def placement(self) -> Placement:
        return self.choices[self.step]

    @property
    def margin(self) -> int:
        """What it leaves free on its GPUs. A placement by hand may use that up."""
        given = self.service.fit_margin or (number_given(self.service, "fit_margin") or 0) * MIB
        return 0 if placed_by_hand(self.service) else given or USUAL_MARGIN

    def need(self, placement: Placement | None = None) -> Estimate:
        return estimate(self.shape, (placement or self.placement).applied(self.run))

    def gpu_parts(self, placement: Placement | None = None) -> dict[str, int]:
        if self.pool is None:
            return {}
        use = self.need(placement).gpu
        use = dataclasses.replace(use, compute=use.compute * max(1, len(self.pool.gpus)))  # each has its own buffer
        parts = _parts(use, self.helpers_gpu, self.pool.driver_overhead)
        return parts | {"experts": parts["experts"] + (self.service.expert_cache or 0) * self.shape.is_moe}

    def ram_parts(self) -> dict[str, int]:
        use = self.need().ram
        if self.service.huge_pages == "reserved":  # the pool holds the whole file
            use = dataclasses.replace(use, dense=self.shape.weights, experts=0)
        return _parts(use, self.helpers_ram, PROGRAM)

    def gpu_total(self, placement: Placement | None = None) -> int:
        return sum(self.gpu_parts(placement).values())

    def grow(self, room: int, *, with_experts: bool) -> None:
        end = len(self.choices) if with_experts else min(len(self.choices), self.shape.layers + 1)
        self.step = max(self.step, bisect.bisect_right(self.choices, room, hi=end, key=self.gpu_total) - 1)


def _parts(use: Use, helpers: int, overhead: int) -> dict[str, int]:
    return {
        "weights": use.dense + helpers,
        "experts": use.experts,
        "cache": use.kv + use.recurrent,
        "compute": use.compute + overhead,
    }


def share_out(tenants: list[Tenant]) -> None:
    """Everyone's layers come before anyone's experts, and small models before large ones."""
    for pool in {tenant.pool for tenant in tenants if tenant.pool}:
        sharing = sorted((each for each in tenants if each.pool == pool), key=lambda each: each.shape.weights)
        margin = max(each.margin for each in sharing) * max(1, len(pool.gpus))
        for with_experts in (False, True):
            for tenant in sharing:
                others = sum(each.gpu_total() for each in sharing if each is not tenant) + pool.others + margin
                tenant.grow((pool.size or 2**60) - others, with_experts=with_experts)
