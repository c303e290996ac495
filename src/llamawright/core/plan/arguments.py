"""What `extra_args` imply for the plan."""

import re

from .. import values
from ..engines import ENGINES
from ..engines.flags import (
    CACHE_IN_RAM,
    DENSE_IN_RAM,
    DRAFT_DEVICES,
    DRAFT_LAYERS,
    DRAFT_OPTIONS,
    FIT,
    FLAGS,
    MORE_CACHE_TYPES,
    OFF,
    PROJECTOR_DEVICE,
    PROJECTOR_IN_RAM,
    READING,
    READING_SEVERAL,
    SHARED_CACHE,
)
from ..settings import Service


def is_given(service: Service, key: str) -> bool:
    """As a setting, or by its flag."""
    return service.is_set(key) or bool(service.flags & set(FLAGS[key]))


def keeps_cache_in_ram(service: Service) -> bool:
    return bool(service.flags & set(CACHE_IN_RAM))


def shares_cache(service: Service) -> bool:
    """Though the number of slots is set."""
    return bool(service.flags & set(SHARED_CACHE))


def keeps_helper_in_ram(service: Service, key: str) -> bool:
    if key == "vision_projector":
        return bool(service.flags & set(PROJECTOR_IN_RAM)) or service.argument(PROJECTOR_DEVICE) == "none"
    return service.argument(DRAFT_LAYERS) == "0" or service.argument(DRAFT_DEVICES) == "none"


def moves_unseen_tensors(service: Service) -> bool:
    """The plan follows only the experts to the CPU."""
    return is_given(service, "tensor_overrides") or bool(service.flags & set(DENSE_IN_RAM))


def files_to_read(service: Service) -> list[str]:
    """Beside its models. A sandbox or a container would hide them."""
    names = [value for flag, value in service.argument_pairs if flag in READING]
    lists = [value for flag, value in service.argument_pairs if flag in READING_SEVERAL]
    names += [re.sub(r":-?[0-9.]+$", "", name) for each in lists for name in each.split(",")]
    return values.paths([*service.mounts, *(name for name in names if re.fullmatch("/.+", name))])


def names_method(service: Service, text: str) -> bool:
    """Of drafting."""
    return any(text in value for flag, value in service.argument_pairs if flag in FLAGS["speculative"])


def asks_for_mtp(service: Service) -> bool:
    return bool(service.flags & {"-mtp", "--multi-token-prediction"}) or names_method(service, "mtp")


def uncounted_models(service: Service) -> list[str]:
    """The settings for those that `extra_args` name, and whose headers the plan has therefore not read."""
    keys = [key for key in ("draft_model", "vision_projector") if service.flags & set(FLAGS[key])]
    names_draft = re.search(r"(^| )(-m|--model) ", service.argument(DRAFT_OPTIONS) or "")
    return keys + ["draft_model"] * bool(names_draft)


def _more_cache_pair(service: Service, whose: str) -> tuple[str, str]:
    engine = ENGINES[service.engine]
    known = {name.lower(): name for name in engine.cache_types}
    usual = ("f16", "f16") if whose == "draft" and not engine.drafts_share_cache_types else service.cache_pair
    given = [(service.argument([each.format(half) for each in MORE_CACHE_TYPES[whose]]) or "").lower() for half in "kv"]
    keys, values = (known.get(name.partition(",")[0], otherwise) for name, otherwise in zip(given, usual, strict=True))
    return keys, values


def draft_cache_pair(service: Service) -> tuple[str, str]:
    return _more_cache_pair(service, "draft")


def cache_pairs(service: Service) -> list[tuple[str, str]]:
    """All that its build needs kernels for."""
    flags = {whose: {each.format(half) for each in forms for half in "kv"} for whose, forms in MORE_CACHE_TYPES.items()}
    return [service.cache_pair, *(_more_cache_pair(service, whose) for whose in flags if service.flags & flags[whose])]


def asks_for_fit(service: Service) -> bool | None:
    """What `extra_args` say of the engine's own fit, if anything."""
    if service.flags & set(FIT):
        return service.argument(FIT) not in OFF
    return True if service.argument(FLAGS["gpu_layers"]) in {"auto", "-1"} else None


def placed_by_hand(service: Service) -> list[str]:
    keys = [key for key in ("gpu_layers", "cpu_moe") if is_given(service, key)]
    keys += ["tensor_overrides"] * moves_unseen_tensors(service)
    is_moot = ENGINES[service.engine].has_simple_fit or service.argument(FLAGS["gpu_layers"]) in {"auto", "-1"}
    return [] if keys == ["gpu_layers"] and asks_for_fit(service) and is_moot and not service.gpu_layers else keys
