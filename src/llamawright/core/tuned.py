"""What `autotune` found, from llama_tuned. Anything that the user has set comes first."""

from collections.abc import Mapping
from typing import Any

from . import values
from .engines.flags import FLAGS, PLACING
from .errors import BadInput
from .urls import without_secrets
from .vocabulary import SERVICE_SETTINGS

FORMAT = 1


def model_mark(given: Mapping[str, Any]) -> str:
    """The model that settings were found for."""
    return without_secrets(str(given.get("model") or SERVICE_SETTINGS["model"].default).strip())


def read_tuned(value: Any) -> dict[str, Any]:
    """By service: a `model` and its `settings`."""
    if value is None:
        return {}
    services = value.get("services") if isinstance(value, Mapping) else None
    if isinstance(value, Mapping) and str(value.get("format")) != str(FORMAT):
        raise BadInput(f"llama_tuned: this llamawright reads format {FORMAT} alone. Upgrade it, or remove the block.")
    if not isinstance(services, Mapping) or not all(
        isinstance(each, Mapping) and isinstance(each.get("settings"), Mapping) for each in services.values()
    ):
        raise BadInput("llama_tuned: this is not as `autotune` wrote it. Remove the block, and run that again.")
    return dict(services)


def with_tuned(variables: Mapping[str, Any], service: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    own = (variables.get("llama_services") or {}).get(service) or {}
    services = read_tuned(variables.get("llama_tuned")) | {service: {"model": model_mark(own), "settings": settings}}
    return {**variables, "llama_tuned": {"format": FORMAT, "services": services}}


def left_to_tuning(tuned: Mapping[str, Any], service: Mapping[str, Any], host: Mapping[str, Any]) -> dict[str, Any]:
    """Of the `tuned` settings, those that the service's and the host's own leave open."""
    flags = {word.partition("=")[0] for word in values.arguments(service.get("extra_args") or [])}

    def is_own(key: str) -> bool:
        is_set = any(str(each.get(key)).lower() not in {"none", "auto"} for each in (service, host))
        return is_set or bool(flags & set(FLAGS.get(key, [])))

    taken = set(filter(is_own, tuned)) - {"source"}  # the host's source is for the engine that it had
    would_inherit = (is_own("source") or is_own("ref")) and "source" not in tuned
    if is_own("engine") or service.get("source") or service.get("ref") or would_inherit:
        taken |= {"engine", "source"}
    taken |= set(PLACING) if any(map(is_own, PLACING)) else set()
    taken |= {"flash_attention"} if is_own("kv_cache") else set()
    taken |= {"load_mode", "repack"} if service.get("stream_from_disk") or is_own("huge_pages") else set()
    return {key: value for key, value in tuned.items() if key not in taken}
