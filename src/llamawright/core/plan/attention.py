"""Keep flash attention out of the cases where an engine gets it wrong."""

import dataclasses

from ..backends.base import Decision
from ..engines import ENGINES
from ..errors import BadInput
from ..memory.layers import windows_of
from ..memory.run import is_quantised
from .arguments import is_given
from .fitting import Draft
from .placement import number_given


def _fault(draft: Draft) -> str | None:
    service, shape = draft.service, draft.model.shape
    if not ENGINES[service.engine].flash_attention_assumes_one_slot or (number_given(service, "slots") or 1) == 1:
        return None
    if shape and any(windows_of(shape)):  # it reads only the cache's end, whichever slots those tokens are from
        return "loses tokens of this model's sliding window"
    return None if draft.hardware.toolchain.devices else "aborts on a CPU"


def with_sound_attention(draft: Draft, decisions: list[Decision]) -> Draft:
    service = draft.service
    if is_given(service, "flash_attention") or not (fault := _fault(draft)):
        return draft
    reason = f"with several slots, {service.engine}'s {fault}"
    if is_quantised(service.cache_pair[1]):
        raise BadInput(
            f"{service.setting('kv_cache')}: a quantised V cache needs flash attention, and {reason}. Use one slot, "
            f"or {service.cache_pair[0]}/f16. For a version that has mended this, set flash_attention: true."
        )
    decisions.append(Decision(f"{service.name}: flash attention", "off", reason))
    return dataclasses.replace(draft, service=dataclasses.replace(service, flash_attention=False))
