"""What does not fit a budget, and what would instead."""

import dataclasses
import re
from collections.abc import Iterator

from ..models.shape import Shape
from ..sizes import size_text, usable_ram
from .arguments import moves_unseen_tensors, placed_by_hand
from .budget import Budget
from .tenants import Tenant

_TOLERANCE = 1.05  # of the estimate
# Bits for each weight, about
_QUANTS = {"Q6_K": 6.6, "Q5_K_M": 5.7, "Q4_K_M": 4.9, "IQ4_XS": 4.3, "Q3_K_M": 3.9, "IQ3_XXS": 3.1, "IQ2_XXS": 2.1}


def gpu_findings(budget: Budget, *, sure: bool) -> list[str]:
    return [text for tenant in budget.tenants for text, is_sure in _gpu_findings(budget, tenant) if is_sure == sure]


def ram_obstacles(budget: Budget) -> list[str]:
    obstacles = [
        f"{each.service.setting('memory_max')}: the service needs {size_text(budget.must_hold(each))}. Raise it."
        for each in filter(budget.is_over_its_ceiling, budget.tenants)
    ]
    if budget.memory and (excess := budget.ram_excess()):
        tenant, usable = max(budget.tenants, key=budget.must_hold), usable_ram(budget.memory)
        who = "it needs" if len(budget.tenants) == 1 else "the services need"
        stream = " `stream_from_disk: true` reads the rest from disk for each token, slowly."
        obstacles.append(
            f"llama_services.{tenant.service.name}: {who} {size_text(usable + excess)} of RAM, and the host has "
            f"{size_text(usable)} to give. {_advice(budget, tenant)}{stream * (not tenant.service.stream_from_disk)}"
        )
    return obstacles


def _gpu_findings(budget: Budget, tenant: Tenant) -> Iterator[tuple[str, bool]]:
    """And whether each is sure enough to stop at."""
    by_hand, need = placed_by_hand(tenant.service), tenant.gpu_total()
    cause = f"placed by `{by_hand[0]}`, it" if by_hand else "even one layer"
    asks = f"llama_services.{tenant.service.name}: {cause} needs {size_text(need)} of GPU memory"
    if tenant.pool and tenant.pool.size is None and by_hand:
        yield f"{asks}, and will crash with less. The GPU's is unknown; llama_gpu_memory tells it.", False
    elif tenant.pool and tenant.pool.size is None and budget.sharing(tenant.pool)[1:2] == [tenant]:
        yield "Several services share a GPU of unknown size, and each may take it all. Set llama_gpu_memory.", False
    elif excess := budget.gpu_excess(tenant):
        is_sure = need > (need - excess) * _TOLERANCE and not moves_unseen_tensors(tenant.service)
        yield f"{asks}, and {size_text(max(0, need - excess))} is free. {_advice(budget, tenant)}", is_sure


def _with(budget: Budget, tenant: Tenant, **changes: object) -> Tenant | None:
    """The tenant with those changes, if all then fits."""
    changed = dataclasses.replace(tenant, step=0, **changes)  # type: ignore[arg-type]
    others = [dataclasses.replace(each, step=0) for each in budget.tenants if each is not tenant]
    return changed if Budget([changed, *others], budget.memory, budget.swap).fits(changed) else None


def _ways_out(budget: Budget, tenant: Tenant) -> Iterator[str]:
    run, shape, service = tenant.run, tenant.shape, tenant.service
    if placed_by_hand(service):
        free = dataclasses.replace(service, gpu_layers=None, cpu_moe=None, tensor_overrides=[], extra_args=[])
        if fitted := _with(budget, tenant, service=free):
            yield f"leaving placement to the engine ({fitted.placement.text(shape)})"
    for name in ("q8_0", "q4_0"):
        types = (name, name if run.flash_attention else "f16")  # a quantised V cache needs it
        if _with(budget, tenant, run=dataclasses.replace(run, cache_types=types)):
            yield f"kv_cache: {'/'.join(dict.fromkeys(types))}"
            break
    contexts = (2**power for power in range(run.context.bit_length() - 1, 9, -1))
    if context := next((n for n in contexts if _with(budget, tenant, run=dataclasses.replace(run, context=n))), None):
        yield f"context: {context}"
    named = re.findall(r"Q([1-8])_|F(16|32)", tenant.file.upper())
    bits = float("".join(named[-1])) + 0.7 if named else _QUANTS["Q4_K_M"]
    for name, smaller in _QUANTS.items():
        if smaller < bits - 0.3 and _with(budget, tenant, shape=_scaled(shape, smaller / bits)):
            example = f", such as {name}" if named else ""
            yield f"a quant of about {size_text(shape.weights * smaller / bits)}{example}"
            break


def _advice(budget: Budget, tenant: Tenant) -> str:
    ways = list(_ways_out(budget, tenant))
    crowded = tenant.pool and tenant.pool.size and tenant.pool.others > tenant.pool.size // 2
    otherwise = "Stop the programs that hold the GPU." if crowded else "Choose a smaller model."
    return f"It would fit with {', or '.join(ways)}." if ways else otherwise


def _scaled(shape: Shape, factor: float) -> Shape:
    dense, experts = ([int(size * factor) for size in sizes] for sizes in (shape.dense, shape.experts))
    return dataclasses.replace(shape, dense=dense, experts=experts)
