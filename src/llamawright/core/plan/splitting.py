"""How many of a model's layers each of several cards gets."""

import itertools

from ..engines.flags import DEVICES, SPLIT_MODE, TENSOR_SPLIT
from ..errors import BadInput
from ..settings import Service
from .arguments import moves_unseen_tensors
from .hardware import Hardware
from .placement import Placement
from .speaker import Speaker
from .tenants import USUAL_MARGIN, Tenant


def is_split_by_hand(service: Service) -> bool:
    """llama.cpp then gives up on its fit, and loads all onto the cards."""
    return bool(service.flags & set(TENSOR_SPLIT)) or service.argument(SPLIT_MODE) in {"row", "tensor"}


def layers_by_card(tenant: Tenant, sizes: list[int]) -> list[int]:
    """The output counts as a layer. Cards are filled from the last, as layers are offloaded."""
    offloaded = min(tenant.placement.gpu_layers, tenant.shape.layers + 1)
    uses = [tenant.need(Placement(count, tenant.placement.cpu_moe)).gpu for count in range(offloaded + 1)]
    held = [use.total - use.compute for use in uses]
    rooms = [max(1, size - tenant.margin - uses[-1].compute) for size in reversed(sizes)]
    goals = [held[-1] * room / sum(rooms) for room in itertools.accumulate(rooms[:-1])]
    edges = [0, *(min(range(offloaded + 1), key=lambda count: abs(held[count] - goal)) for goal in goals), offloaded]
    return [upper - lower for lower, upper in itertools.pairwise(edges)][::-1]


def split_arguments(speaker: Speaker, tenant: Tenant, hardware: Hardware) -> list[str]:
    """llama.cpp deals out layers by their number, so the last card would get all that have their experts."""
    pool = tenant.pool
    assert pool
    service, free = speaker.service, {gpu.address: pool.free_on(gpu) for gpu in pool.gpus}
    sizes = [free[card.address] for card in hardware.cards]
    is_uneven = tenant.shape.is_moe and 0 < tenant.placement.cpu_moe < tenant.shape.layers
    is_arranged = is_split_by_hand(service) or moves_unseen_tensors(service) or service.flags & set(DEVICES)
    if len(sizes) < 2 or not is_uneven or is_arranged or speaker.engine.spreads_experts:
        return []
    if (order := hardware.toolchain.pci_order) is None:
        if max(sizes) - min(sizes) > USUAL_MARGIN:
            raise BadInput(
                f"{service.setting('extra_args')}: the cards differ in free memory, and {hardware.backend} has no "
                "fixed order of GPUs. Give a --tensor-split in the order of `llama-server --list-devices`."
            )
        sizes = [min(sizes)] * len(sizes)
    speaker.env |= order or {}
    return [TENSOR_SPLIT[0], ",".join(map(str, layers_by_card(tenant, sizes)))]
