"""Read `docker run`, and map a container's paths and ports back to the host's."""

import posixpath
import re
from collections import deque
from pathlib import PurePosixPath

from .launch import Container, Launch, Notes, Published, Scope, Word, fault

_SWITCHES = re.compile(
    r"-[ditPq]+|--(rm|detach|interactive|tty|init|privileged|read-only|publish-all|quiet|replace|no-healthcheck"
    r"|oom-kill-disable|sig-proxy|no-hosts|rmi|env-host)"
)
_DEFAULT_PORTS = ["8080", "9931"]  # before llama.cpp 1.0.0, and since
_BACKEND_WORDS = {"cuda": r"cuda|\bcu1[0-9]", "rocm": "rocm", "vulkan": "vulkan|intel", "cpu": r"cpu|^server(-b\d+)?$"}


def read_run(words: list[Word], launch: Launch, around: Scope, notes: Notes) -> Launch | None:
    """`words` follow `docker`. None for its other commands."""
    rest = deque(words[1:] if words and words[0].text == "container" else words)
    if not rest or (word := rest.popleft()).text not in {"run", "create"}:
        return None
    container = launch.container = Container()
    while rest and (word := rest.popleft()).text.startswith("-"):
        flag, joined, value = word.text.partition("=")
        if _SWITCHES.fullmatch(flag):
            continue
        if attached := re.fullmatch(r"-[dit]*([a-z])=?(.*)", word.text, re.DOTALL):
            flag, joined, value = f"-{attached[1]}", attached[2], attached[2]
        value = value if joined or not rest else rest.popleft().text
        if flag in {"-e", "--env"}:
            name, has_value, text = value.partition("=")
            if given := Word(text, word.line) if has_value else around.env.get(name):
                launch.env[name] = given
            else:
                notes.append((word.line, "a variable without a value is left out."))
        else:
            _apply(flag, Word(value, word.line), launch, container, notes)
    if word.text.startswith("-") or word is words[0]:
        raise fault(words[-1].line, "the command ends before it names an image. Is a backslash missing here?")
    container.image = word.text
    launch.arguments += rest
    return launch


def _apply(flag: str, value: Word, launch: Launch, container: Container, notes: Notes) -> None:
    match flag:
        case "-p" | "--publish":
            container.ports.append(published(value.text))
        case "-v" | "--volume":
            add_volume(container, value.text, launch.folder)
        case "--mount":
            keys = {key: text for key, _, text in (part.partition("=") for part in value.text.split(","))}
            target = keys.get("target") or keys.get("dst") or keys.get("destination")
            add_volume(container, f"{keys.get('source') or keys.get('src')}:{target}", launch.folder)
        case "--network" | "--net":
            container.host_network = value.text == "host"
        case "--name":
            launch.name = value.text
        case "--cpuset-cpus":
            launch.cpus = value
        case "--entrypoint":
            launch.arguments = [value]
        case "--env-file":
            notes.append((value.line, "the file of variables is not read. Add its options by hand."))


def is_our_container(launch: Launch) -> bool:
    image = launch.container.image if launch.container else ""
    return bool(
        re.search(r"(?<!o)llama[._-]?(cpp|server)|ik[-_]llama", image, re.IGNORECASE)
        or any(name.startswith("LLAMA_ARG_") for name in launch.env)
        or any(re.search(r"\.gguf\b|llama-server|^-hf$", word.text) for word in launch.arguments)
    )


def published(text: str) -> Published:
    address, outside, inside = ["", "", *text.partition("/")[0].rsplit(":", 2)][-3:]
    return Published(address, outside, inside)


def add_volume(container: Container, text: str, folder: str = "") -> None:
    """A named volume has no path that we could know."""
    source, target, *_ = [*text.split(":"), ""]
    if source.startswith(("/", ".", "~")) and target:
        container.mounts[posixpath.normpath(target)] = source if source[0] == "~" else posixpath.join(folder, source)


def on_the_host(container: Container, path: str) -> str | None:
    if not path.startswith("/") or len(path) > 4096 or path.count("/") > 40:
        return None
    inner = PurePosixPath(path)
    mount = next((each for each in (inner, *inner.parents) if str(each) in container.mounts), None)
    return str(container.mounts[str(mount)] / inner.relative_to(mount)) if mount else None


def published_port(container: Container, inside: str | None) -> Published | None:
    matching = [each for each in container.ports if each.inside in ([inside] if inside else _DEFAULT_PORTS)]
    return next(iter(matching or container.ports * (inside is None)), None)


def backend_of(image: str) -> str | None:
    tag = posixpath.basename(image).partition("@")[0].rpartition(":")[2].lower()
    return next((backend for backend, words in _BACKEND_WORDS.items() if re.search(words, tag)), None)
