"""Where a service's files are, and where it listens."""

import dataclasses

from ..core.engines.flags import READING, READING_SEVERAL
from ..core.models.names import hub_name
from .containers import on_the_host, published_port
from .draft import Draft, value_of
from .options import Option
from .scripts import inside

_LOOPBACK = {"127.0.0.1", "localhost"}


def model_files(draft: Draft) -> None:
    given = {_kind(option): option for option in draft.take("model")}
    # With a download, the engine takes -m for the place to keep it.
    if chosen := given.get("repo") or given.get("url") or given.get("path"):
        name = _location(draft, chosen)
        if _kind(chosen) == "repo" and (file := given.pop("file", None)):
            name = f"{name.partition(':')[0]}:{value_of(file)}"
        may_see = _kind(chosen) == "repo" and not draft.peek("vision_projector")
        draft.put("model", name, chosen, "if it is to see images, set `vision_projector` too" * may_see)
    else:
        draft.notes.append((draft.launch.line, "no model is named, so the default would be served. Set `model`."))
    for option in given.values():
        if option is not chosen:
            draft.drop(option, "it does not name the model that is served")
    put_file(draft, "vision_projector")


def put_file(draft: Draft, key: str) -> None:
    if option := draft.last(key):
        draft.put(key, _location(draft, option), option)


def _kind(option: Option) -> str:
    if option.flag in {"-hff", "--hf-file"}:
        return "file"
    return "repo" if "hf" in option.flag else "url" if option.flag.endswith(("mu", "url")) else "path"


def _location(draft: Draft, option: Option) -> str:
    name = value_of(option)
    if _kind(option) != "path" or "://" in name:
        return name
    if container := draft.launch.container:
        if (path := on_the_host(container, inside("/", name))) is None:
            draft.say(option, "names a file in no folder of the host. Copy it out of the container, and set its path")
        else:
            draft.say(option, "is mapped from the container's path to the host's")
        name = path or name
    else:
        name = inside(draft.launch.folder, name)
    if not name.startswith(("/", "~")):
        draft.say(option, "is a relative path, which now starts at the inventory's folder")
    return f"./{name}" if hub_name(name) else name


def argument_on_the_host(draft: Draft, option: Option, value: str) -> str:
    is_file = option.flag in READING + READING_SEVERAL or option.flag.endswith("-file")
    if draft.launch.container and (path := on_the_host(draft.launch.container, value)):
        draft.say(option, "is mapped from the container's path to the host's")
        value = path
    elif is_file:
        value = inside(draft.launch.folder, value)
    if is_file and not value.startswith("/"):
        draft.say(option, "needs a full path, since the service starts in another folder")
    return value


def address(draft: Draft) -> None:
    host, port, container = draft.last("listen"), draft.last("port"), draft.launch.container
    if container and not container.host_network:
        mapping = published_port(container, value_of(port) if port else None)
        if mapping is None:
            draft.notes.append((draft.launch.line, "the server's port is not published, so it stays on loopback."))
        source = Option("the published port", [], draft.launch.line)
        host = dataclasses.replace(source, values=[mapping.address or "0.0.0.0"]) if mapping else None
        port = dataclasses.replace(source, values=[mapping.outside]) if mapping and mapping.outside else port
    if port and len(number := value_of(port)) < 5 and number.isdecimal() and int(number) < 1024:
        draft.drop(port, "a service has no right to a port below 1024")
    elif port:
        draft.put("port", value_of(port), port)
    if host and value_of(host) in _LOOPBACK:
        draft.say(host, "needs no `listen`, since loopback is the default")
    elif host:
        name = "all" if value_of(host) == "0.0.0.0" else value_of(host)
        draft.put("listen", name, host, "clients now need a key, which `connect --show-key` prints")
