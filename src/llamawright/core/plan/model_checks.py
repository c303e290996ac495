"""What the headers of a service's models rule out, or call for a word about."""

from ..engines import ENGINES
from ..errors import BadInput
from ..models.shape import DRAFTERS
from . import drafting
from .arguments import shares_cache, uncounted_models
from .fitting import Draft
from .placement import number_given

_STRETCHING = {"--rope-scale", "--rope-freq-scale", "--override-kv"}
_WITHOUT_CHAT = {"dream", "llada", "llada-moe", "rnd1", "kokoro", "tiny-voca"}  # diffusion, and speech


def check_models(draft: Draft) -> None:
    service = draft.service
    drafting.check_model(service, draft.model.shape)
    for key, model in draft.models.items():
        if model.shape and (model.shape.architecture == "clip") != (key == "vision_projector"):
            what = "is no projector. Name the mmproj file" if key == "vision_projector" else "is a vision projector"
            raise BadInput(f"{service.setting(key)}: {model.files[0].name} {what}.")
    shape, (keys, values) = draft.model.shape, service.cache_pair
    if shape and (shape.is_only_mtp or shape.architecture in DRAFTERS):
        raise BadInput(f"{service.setting('model')}: this file only drafts for another. Name it as `draft_model`.")
    if shape and shape.architecture in _WITHOUT_CHAT and service.source is None:
        raise BadInput(f"{service.setting('model')}: {service.engine}'s server cannot chat with {shape.architecture}.")
    is_mixed = shape and shape.keys_are_values and (keys != values or keys == "f8_e4m3")
    if is_mixed and not ENGINES[service.engine].mixes_latent_caches:
        raise BadInput(
            f"{service.setting('kv_cache')}: for this model, {service.engine} needs one type for both K and V, "
            "and not f8_e4m3. Use q8_0, for one."
        )
    if service.embeddings is False and draft.model.shape and not draft.model.shape.can_generate:
        raise BadInput(f"{service.setting('embeddings')}: this model cannot chat. Remove the setting.")


def model_notes(draft: Draft) -> list[str]:
    service, shape, trained, notes = draft.service, draft.model.shape, draft.model.trained_context, []
    if shape and ENGINES[service.engine].garbles(shape):
        notes.append(
            f"{service.name}: the {service.engine} that we test garbles this kind of model. If this one does too, "
            "the release fails its check. Use the other engine."
        )
    notes += [
        f"{service.setting('extra_args')}: the plan cannot count a model that is named there. Set `{key}` instead."
        for key in uncounted_models(service)
    ]
    each = draft.context[0] // (1 if shares_cache(service) else number_given(service, "slots") or 1)
    if trained and each > trained and not service.flags & _STRETCHING:
        notes.append(
            f"{service.setting('context')}: the model was trained for {trained} tokens, so one request can make use "
            f"of no more than that, though memory is set aside for {each}."
        )
    return notes
