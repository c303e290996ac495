"""Read one setting's value, in the forms that people type."""

import contextlib
import ipaddress
import json
import re
import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import urlsplit

from .errors import BadInput, nearest
from .readers import LIST, MAPPING, NUMBER, TEXT, Reader, any_case, one_of, takes, text_like
from .sizes import MIB

T = TypeVar("T")
MAX_TEXT = 100_000  # Linux refuses a single argument above 128 KiB
_YES, _NO = ["true", "yes", "on", "1"], ["false", "no", "off", "0"]
_SIZE = text_like(r"[0-9.]+ ?([mgtMGT]([iI]?[bB])?)?")
_DIGITS = text_like("[0-9]+")


@takes(TEXT)
def text(value: object) -> str:
    if not isinstance(value, str):
        raise BadInput(f"{value!r} is not text. Put the value in quotes.")
    if not value.strip():
        raise BadInput("is empty. Give a value, or remove the setting.")
    if re.search(r"[\x00-\x1f\x7f]", value.strip()) or len(value) > 4096:
        raise BadInput("must be one line of at most 4096 characters.")
    return value.strip()


@takes(TEXT)
def location(value: object) -> str:
    """A name, path or URL. The message leaves it out, since it may hold a password."""
    try:
        _ = urlsplit(name := text(value)).port
    except ValueError:
        raise BadInput("is not a valid URL. Check its host and port, and percent-encode any password.") from None
    return name


def choice(names: Iterable[str], aliases: dict[str, str] | None = None) -> Reader[str]:
    known, others = list(names), aliases or {}
    other_forms = [any_case(others), *[{"type": "boolean"}] * ("true" in others)] if others else []

    @takes(*one_of(known), *other_forms)
    def read(value: object) -> str:
        name = str(value).strip().lower()
        name = others.get(name, name)
        if name not in known:
            raise BadInput(f"{value!r} is not supported. {nearest(name, known)}")
        return name

    return read


@takes({"type": "boolean"}, {"enum": [0, 1]}, any_case(_YES + _NO))
def switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _YES + _NO:
        raise BadInput(f"{value!r} is neither true nor false.")
    return word in _YES


def number(lowest: int, highest: int) -> Reader[int]:
    @takes({"type": "integer", "minimum": lowest, "maximum": highest}, _DIGITS)
    def read(value: object) -> int:
        digits = str(value).strip()
        if not re.fullmatch(r"[0-9]{1,12}", digits) or not lowest <= int(digits) <= highest:
            raise BadInput(f"{value!r} is not a whole number from {lowest} to {highest}.")
        return int(digits)

    return read


@takes(*number(0, 100).forms, text_like("[0-9]+ *%"))
def percent(value: object) -> int:
    return number(0, 100)(str(value).strip().removesuffix("%"))


@takes(TEXT)
def script(value: object) -> str:
    """The message leaves it out, since it may hold a token."""
    if not isinstance(value, str) or not value.strip() or "\0" in value or len(value.encode()) > MAX_TEXT:
        raise BadInput(f"must be a shell command, as text of at most {MAX_TEXT} bytes.")
    return value.strip()


def size(value: object, bare_unit: str = "") -> int:
    """Bytes, in whole MiB. G, GB and GiB all mean 2**30, as they do to systemd and Proxmox."""
    found = re.fullmatch(r"([0-9]{1,8}(?:\.[0-9]{1,4})?) ?(?:([mgt])(?:i?b)?)?", str(value).strip().lower())
    if not found or not (found[2] or bare_unit):
        raise BadInput(f"{value!r} is not a size, such as 512M or 16G.")
    return int(float(found[1]) * 1024 ** "mgt".index(found[2] or bare_unit)) * MIB


def size_from(smallest: str, bare_unit: str = "") -> Reader[int]:
    @takes(_SIZE, *[NUMBER] * bool(bare_unit))
    def read(value: object) -> int:
        if (found := size(value, bare_unit)) < size(smallest):
            raise BadInput(f"{value!r} is less than {smallest}.")
        return found

    return read


def word_or(words: Iterable[str], otherwise: Reader[T]) -> Reader[str | T]:
    """One of a few words, or else a value. YAML reads a bare `off` as false."""
    known = list(words)

    @takes(*one_of(known), *otherwise.forms)
    def read(value: object) -> str | T:
        word = "off" if value is False else str(value).strip().lower()
        try:
            return word if word in known else otherwise(value)
        except BadInput as error:
            raise BadInput(f"{error} It may also be {' or '.join(known)}.") from None

    return read


def matching(pattern: str, what: str) -> Reader[str]:
    @takes(text_like(pattern), NUMBER)
    def read(value: object) -> str:
        if isinstance(value, bool) or not re.fullmatch(pattern, word := str(value).strip(), re.ASCII):
            raise BadInput(f"{value!r} is not {what}.")
        return word

    return read


def _words(value: object) -> list[str]:
    if isinstance(value, bool | dict):
        raise BadInput(f"{value!r} is neither a name nor a list of them.")
    return re.findall(r"[^\s,;]+", " ".join(map(str, value if isinstance(value, list) else [value])))


@takes(TEXT, NUMBER, LIST)
def cpu_list(value: object) -> str:
    read = matching(r"[0-9]{1,4}(-[0-9]{1,4})?(,[0-9]{1,4}(-[0-9]{1,4})?){0,999}", "a list of CPUs, such as 0-7,16")
    return read(",".join(_words(value)))


@takes(TEXT, NUMBER, LIST)
def gpu_numbers(value: object) -> list[int]:
    return list(dict.fromkeys(map(number(0, 63), _words(value))))


@takes(TEXT, NUMBER, LIST)
def user_names(value: object) -> list[str]:
    return sorted(set(map(matching(r"[A-Za-z_][\w.-]{0,31}", "a user's name"), _words(value))))


@takes(TEXT)
def network_address(value: object) -> str:
    try:
        address = ipaddress.IPv4Interface(text(value))
    except ValueError:
        raise BadInput(f"{value!r} is not an IPv4 address, such as 192.168.1.50/24.") from None
    if "/" not in str(value):
        raise BadInput(f"{value!r} lacks its network's length, as in {address.ip}/24.")
    return str(address)


@takes(TEXT)
def plain_address(value: object) -> str:
    try:
        return str(ipaddress.IPv4Address(text(value)))
    except ValueError:
        raise BadInput(f"{value!r} is not an IPv4 address, such as 192.168.1.1.") from None


@takes(*number(256, 2**24).forms, text_like("[0-9]+ ?[kK]"))
def tokens(value: object) -> int:
    thousands = re.fullmatch(r"([0-9]{1,6}) ?k", str(value).strip(), re.IGNORECASE)
    return number(256, 2**24)(int(thousands[1]) * 1024 if thousands else value)


@takes(TEXT)
def cache_types(value: object) -> tuple[str, str]:
    parts = [part.strip().lower() for part in text(value).split("/")]
    if len(parts) > 2 or not all(parts):
        raise BadInput(f"{value!r} is not one type (q8_0), or one for keys and one for values (q8_0/q4_0).")
    return parts[0], parts[-1]


@takes(TEXT, LIST)
def arguments(value: object) -> list[str]:
    if isinstance(value, str):
        try:
            value = shlex.split(value)
        except ValueError as error:
            raise BadInput(f"cannot be split into arguments: {error}. Write it as a list.") from error
    if not isinstance(value, list):
        raise BadInput('must be a list, such as [--temp, "0.6"].')
    for item in value:
        # YAML reads a bare `on` as true and bare JSON as a mapping; the spelling is lost by now.
        if isinstance(item, bool) or not isinstance(item, str | int | float):
            raise BadInput(f"{item!r} is not text. Put that argument in quotes.")
        if "\0" in str(item) or len(str(item).encode()) > MAX_TEXT:
            raise BadInput(f"an argument holds a NUL, or is longer than {MAX_TEXT} bytes.")
    return [str(item) for item in value]


@takes(TEXT, LIST)
def cmake_options(value: object) -> list[str]:
    options = arguments(value)
    for option in options:
        if not re.fullmatch(r"-D[\w.-]+(:\w+)?=.*|-U[\w.-]+", option):
            raise BadInput(f"{option!r} is neither -DNAME=VALUE nor -UNAME.")
    return options


@takes(TEXT, NUMBER, LIST)
def gpu_architectures(value: object) -> list[str]:
    names = []
    for word in map(str.lower, _words(value)):
        nvidia = re.fullmatch(r"(?:sm_?)?([5-9]|1[0-9])\.?([0-9])a?", word)
        if not nvidia and not re.fullmatch(r"gfx[0-9a-f]{3,4}", word):
            raise BadInput(f"{word!r} is not an architecture, such as sm_86 (from sm_50 on) or gfx1103.")
        names.append(f"sm_{nvidia[1]}{nvidia[2]}" if nvidia else word)
    return sorted(set(names))


@takes(TEXT)
def folder(value: object) -> str:
    path = PurePosixPath(text(value))
    if not (path.is_absolute() or path.parts[:1] == ("~",)) or ".." in path.parts or len(path.parts) < 2:
        raise BadInput(f"{value!r} must be a folder's full path, such as /opt/llamawright or ~/llamawright.")
    # systemd refuses a program whose path has these, or CMake misreads them.
    if found := re.search(r"""["'\\$;#*?\[\]`]""", str(path)):
        raise BadInput(f"{value!r} holds {found[0]}, which the build or systemd cannot take. Choose another.")
    return str(path)


@takes(TEXT, LIST)
def paths(value: object) -> list[str]:
    names = map(matching(r"/.+", "a full path"), value if isinstance(value, list) else [value])
    return list(dict.fromkeys(str(PurePosixPath(name)) for name in names))


@takes(TEXT)
def listen_address(value: object) -> str:
    """An IP address, or an interface's name."""
    name = text(value).strip("[]")
    name = {"localhost": "127.0.0.1", "all": "0.0.0.0", "*": "0.0.0.0"}.get(name.lower(), name)
    with contextlib.suppress(ValueError):
        if "%" not in name and not (address := ipaddress.ip_address(name)).is_multicast:
            return str(address)
    return matching(r"[A-Za-z][\w.@-]{0,14}", "an IP address, an interface such as eth0, or all")(name)


def decimal(lowest: float, highest: float) -> Reader[float]:
    @takes({"type": "number", "minimum": lowest, "maximum": highest}, text_like("[0-9.e-]+"))
    def read(value: object) -> float:
        if not re.fullmatch(r"-?([0-9]{1,6}\.?[0-9]*|\.[0-9]+)(e-[0-9]+)?", digits := str(value).strip()[:40]) or not (
            lowest <= float(digits) <= highest
        ):
            raise BadInput(f"{value!r} is not a number from {lowest:g} to {highest:g}.")
        return float(digits)

    return read


def unless_auto(read: Reader[T]) -> Reader[T | None]:
    @takes(*one_of(["auto"]), *read.forms)
    def read_or_none(value: object) -> T | None:
        return None if str(value).strip().lower() == "auto" else read(value)

    return read_or_none


@takes(_SIZE, {"enum": [0]}, any_case(["false"]), *one_of(["off"]))
def size_or_off(value: object) -> int:
    return 0 if str(value).strip().lower() in {"0", "off", "false"} else size(value)


def choices(names: list[str]) -> Reader[list[str]]:
    @takes(*one_of([*names, "off"]), TEXT, LIST)
    def read(value: object) -> list[str]:
        return [] if str(value).lower() in {"false", "off"} else list(map(choice(names), _words(value)))

    return read


@takes(NUMBER, TEXT)
def bandwidth(value: object) -> float:
    return decimal(1, 10_000)(re.sub(r"(?i) ?gb/s\s*$", "", str(value)))


@takes(TEXT, NUMBER, LIST)
def unit_names(value: object) -> list[str]:
    names = map(matching(r"(?!llamawright)\w[\w@.-]{0,200}", "another program's unit, such as ollama"), _words(value))
    return sorted({f"{name.removesuffix('.service')}.service" for name in names})


@takes(TEXT, LIST)
def tensor_overrides(value: object) -> list[str]:
    """In their order, since the first that matches counts."""
    rules = [rule for each in (value if isinstance(value, list) else [value]) for rule in text(each).split(",")]
    return list(map(matching(r"[^=]+=\w+", "PATTERN=DEVICE, such as exps=CPU; a pattern cannot hold a comma"), rules))


@takes(MAPPING, TEXT)
def json_object(value: object) -> str:
    try:
        found = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise BadInput(f"is not JSON ({error}). Write it as a mapping, such as {{enable_thinking: false}}.") from None
    if not isinstance(found, dict):
        raise BadInput("must be a mapping, such as {enable_thinking: false}.")
    return arguments([json.dumps(found)])[0]


@takes(MAPPING)
def environment(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise BadInput("must map names to values, as in {GGML_CUDA_DISABLE_GRAPHS: 1}.")
    names = map(matching(r"[A-Za-z_]\w{0,200}", "a variable's name"), value)
    return dict(zip(names, arguments(list(value.values())), strict=True))


@takes(TEXT)
def api_key(value: object) -> str:
    """The message leaves the value out."""
    if not isinstance(value, str) or not re.fullmatch(r"[\w.~+/=:@!$%^&*-]{16,512}", value.strip(), re.ASCII):
        raise BadInput("must be 16 to 512 letters, digits and signs, without spaces, commas, quotes or #.")
    return value.strip()


@takes({"type": "boolean"}, {"enum": ["auto", "none", "latest"]}, TEXT)
def web_ui(value: object) -> str:
    if isinstance(value, bool):
        return "auto" if value else "none"
    version = text(value).lower()
    if not re.fullmatch(r"auto|none|latest|[bv][0-9][0-9.]*", version):
        raise BadInput(f"{value!r} is not auto, none, latest, or one of upstream's tags, such as b9222.")
    return version
