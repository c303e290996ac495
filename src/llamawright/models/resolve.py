"""From a service's `model` to a model whose files are known, and known to be whole."""

import dataclasses
import json
import operator
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from ..core.errors import BadInput, Unavailable
from ..core.host.facts import Host
from ..core.models import store
from ..core.models.gguf import Header
from ..core.models.names import check_part_count, hub_name, is_path, part_names
from ..core.models.on_disk import ModelOnDisk, inspect_model, list_parts
from ..core.models.shape import merged
from ..core.plan.arguments import asks_for_mtp
from ..core.records import digest, dumps, typed
from ..core.settings import Service
from ..core.stored import Model, ModelFile
from ..core.urls import checksum_in, without_secrets
from ..places import cache_folder
from . import hub
from .remote import look_at

_SPLIT_ACCENTS = "Its accents are separate characters, as macOS writes them. Type them again, or correct the path."


def resolve_model(
    name: str,
    host: Host,
    kind: hub.Kind = "model",
    *,
    online: bool,
    in_place: bool,
    cached: bool = False,
    ask: Callable[..., str] = operator.call,
) -> Model:
    """`in_place` says that the controller's files stand for the host's, and `cached` that it downloads for the host.

    `ask` may answer from another host's turn.
    """
    if own := host.own_models.get(name):
        if own.found is None:
            raise BadInput(own.problem)
        return _in_place(name, own.found)
    path = Path(name).expanduser() if is_path(name) else None
    known = _fetched_before(key := _key(name, kind), host)
    if path and path.exists() and not (known and known.shape and known.files == list_parts(path)):
        found = typed(ModelOnDisk, json.loads(ask(_on_controller, str(path))))
        if in_place:
            return _in_place(name, found)
        return _kept(
            Model(digest(name), name, "controller", "", found.files, found.trained_context, shape=found.shape), host
        )
    if known := known or (_in_controllers_cache(key) if cached else None):
        return _kept(known, host)
    if path:
        unseen = not host.is_live and not in_place
        fix = "Correct the path." if unicodedata.is_normalized("NFC", name) else _SPLIT_ACCENTS
        raise (Unavailable if unseen else BadInput)(f"{name} is neither on the host nor on the controller. {fix}")
    if not online:
        raise Unavailable(f"{without_secrets(name)} was not looked up.")
    return _kept(typed(Model, json.loads(ask(_remote, name, kind))), host)


def _on_controller(path: str) -> str:
    return dumps(inspect_model(Path(path)))


def _key(name: str, kind: hub.Kind) -> str:
    """One name on the hub may stand for a model, and for its helpers too."""
    is_open = (place := _hub_place(name)) and not (place[1] or "").endswith(".gguf")
    return digest(name, kind) if is_open and kind != "model" else digest(name)


def _in_controllers_cache(key: str) -> Model | None:
    named = (model for model in store.stored_in(cache_folder("models")) if model.key == key)
    return next((model for model in named if all(map(store.is_whole, model.paths, model.files, strict=True))), None)


def _remote(name: str, kind: hub.Kind) -> str:
    return dumps(_from_hub(name, kind) if _hub_place(name) else _from_url(name))


def _in_place(name: str, found: ModelOnDisk) -> Model:
    return Model(digest(name), name, "host", found.folder, found.files, found.trained_context, shape=found.shape)


def _kept(model: Model, host: Host) -> Model:
    """Give a model its folder among ours, named by its content."""
    for file in model.files:
        if re.search(r"[\x00-\x1f\x7f]", file.name) or PurePosixPath(file.name).name in {"", ".."}:
            raise BadInput(f"{file.name!r} cannot be a file's name. Use a link that ends in the model's name.")
    stem = re.sub(r"[^\w.-]+", "_", PurePosixPath(model.files[0].name).stem, flags=re.ASCII).lstrip(".")
    return dataclasses.replace(model, folder=f"{host.models_folder.path}/{stem[:80]}-{digest(model.files)}")


def _fetched_before(key: str, host: Host) -> Model | None:
    """A name stays at the files that the host has: nothing moves by itself, and no network is needed."""
    whole = {entry.model.folder: entry.model for entry in host.managed.models if entry.whole}
    in_use = [
        model for service in host.managed.services.values() if service.current for model in service.current.models
    ]
    known = (model for model in [*in_use, *whole.values()] if model.folder in whole and model.key == key)
    return next((dataclasses.replace(model, shape=whole[model.folder].shape) for model in known), None)


def _hub_place(name: str) -> tuple[str, str | None, str | None] | None:
    """Repository, quant or file, and revision."""
    if named := hub_name(name):
        return *named, None
    return None if checksum_in(name) else hub.parse_link(name)


def kind_of(service: Service, setting: str) -> hub.Kind:
    """A small model that drafts for another may have drafters of its own beside it, which are not meant."""
    if setting != "draft_model":
        return "projector" if setting == "vision_projector" else "model"
    main, draft = (_hub_place(service.model_names[key]) for key in ("model", setting))
    is_beside_it = main and draft and main[0].lower() == draft[0].lower()
    return "drafter" if is_beside_it or "mtp" in service.speculative or asks_for_mtp(service) else "model"


def download_plan(name: str, model: Model) -> tuple[list[str], str | None]:
    """The URL of each part, and the token to send. Either may be secret, so no plan holds them."""
    if place := _hub_place(name):
        return [hub.file_url(place[0], model.commit or "main", file.name) for file in model.files], hub.token()
    return _part_urls(name), None


def _part_urls(url: str) -> list[str]:
    parts = urlsplit(url)
    return [parts._replace(path=path, fragment="").geturl() for path in part_names(parts.path)]


def _from_hub(name: str, kind: hub.Kind) -> Model:
    place = _hub_place(name)
    assert place
    commit, files = hub.look_up(*place, kind)
    model = Model(_key(name, kind), without_secrets(name), "hub", "", files, commit=commit)
    urls, token = download_plan(name, model)
    headers, _ = look_at(urls, token)
    check_part_count(files[0].name, len(files), headers[0].parts)
    return _with_header(model, headers)


def _with_header(model: Model, headers: list[Header]) -> Model:
    shape = merged([header.shape for header in headers])
    return dataclasses.replace(model, trained_context=headers[0].trained_context, shape=shape)


def _from_url(url: str) -> Model:
    checksum, urls = checksum_in(url), _part_urls(url)
    if checksum and len(urls) > 1:
        raise BadInput("one checksum cannot cover a split model. Remove it, or name the model on the hub.")
    headers, files = look_at(urls, None)
    check_part_count(files[0].name, len(files), headers[0].parts)
    if checksum:
        files = [ModelFile(files[0].name, files[0].size, checksum)]
    return _with_header(Model(digest(url), without_secrets(url), "url", "", files), headers)
