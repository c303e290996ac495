"""Keep flash attention out of the cases where an engine gets it wrong."""

import dataclasses
from collections.abc import Callable

from ..backends.base import Decision
from ..engines import ENGINES
from ..engines.flags import FLAGS
from ..errors import BadInput
from ..memory.layers import windows_of
from ..memory.run import is_quantised
from ..settings import Service
from .arguments import is_given, keeps_cache_in_ram
from .fitting import Draft, Fitter
from .placement import number_given
from .tenants import Tenant


def _is_left_to_the_engine(service: Service) -> bool:
    return (service.argument(FLAGS["flash_attention"]) or "").lower() == "auto"


def _is_at_risk(draft: Draft) -> bool:
    service = draft.service
    has_slots = (number_given(service, "slots") or 1) > 1
    is_ours_to_choose = not is_given(service, "flash_attention") or _is_left_to_the_engine(service)
    return ENGINES[service.engine].flash_attention_assumes_one_slot and has_slots and is_ours_to_choose


def _fault(draft: Draft, tenant: Tenant | None) -> str | None:
    if tenant and any(windows_of(tenant.shape)):  # it reads only the cache's end, whichever slots those tokens are from
        return "loses tokens of this model's sliding window"
    if not draft.hardware.toolchain.devices:
        return "aborts on a CPU"
    if keeps_cache_in_ram(draft.service) or (tenant and tenant.placement.gpu_layers < tenant.shape.layers):
        return "aborts on the CPU, which some of this model's attention is left to"
    return None


def _without_flash_attention(draft: Draft, fault: str, decisions: list[Decision]) -> Draft:
    service = draft.service
    reason = f"with several slots, {service.engine}'s {fault}"
    if _is_left_to_the_engine(service):
        raise BadInput(f"{service.setting('extra_args')}: remove --flash-attn auto. It means on, and {reason}.")
    if is_quantised(service.cache_pair[1]):
        raise BadInput(
            f"{service.setting('kv_cache')}: a quantised V cache needs flash attention, and {reason}. Use one slot, "
            f"or {service.cache_pair[0]}/f16. For a version that has mended this, set flash_attention: true."
        )
    decisions.append(Decision(f"{service.name}: flash attention", "off", reason))
    return dataclasses.replace(draft, service=dataclasses.replace(service, flash_attention=False))


def with_sound_attention(
    drafts: list[Draft], try_fitting: Callable[[list[Draft]], Fitter], decisions: list[Decision]
) -> list[Draft]:
    """Without it a service takes more memory, which may push another's layers off the GPU."""
    if not (at_risk := list(filter(_is_at_risk, drafts))):
        return drafts
    tenants = try_fitting(drafts).tenants
    for draft in at_risk:
        if fault := _fault(draft, tenants.get(draft.service.name)):
            sound = _without_flash_attention(draft, fault, decisions)
            return with_sound_attention([sound if each is draft else each for each in drafts], try_fitting, decisions)
    return drafts
