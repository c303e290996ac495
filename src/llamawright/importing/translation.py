"""From one start of a server to one service's settings."""

import json
import re

from ..core.engines import ENGINES
from ..core.engines.flags import PLAIN, SPLIT_MODE
from . import known_flags as known
from . import memory, places
from .cards import chosen_cards
from .containers import backend_of
from .draft import SETTINGS, Draft, is_on, value_of
from .launch import Launch, Notes, fault
from .options import Option, options_in, split_environment
from .speculation import speculation

_AUTOMATIC = {"context": {"0", "-1"}, **{key: {"0", "-1", "auto"} for key in ("threads", "batch_threads", "slots")}}
_IK_CACHE_TYPES = set(ENGINES["ik_llama"].cache_types) - set(ENGINES["llama.cpp"].cache_types)
_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\xa0", '"" ')


def service_from(launch: Launch, notes: Notes) -> dict[str, object]:
    from_env, env = split_environment(launch.env, notes)
    given = options_in(launch.arguments, notes)
    sign = _sign_of_ik_llama(launch, from_env + given)
    # ik_llama lets its variables win over its command line.
    draft = Draft(launch, given + from_env if sign else from_env + given, notes)
    draft.settings["engine"] = "ik_llama" if sign else "llama.cpp"
    notes += [(launch.line, f"the engine is ik_llama, going by {sign}.")] * bool(sign)
    if launch.container:
        notes.append((launch.line, "the container becomes a systemd service, so its other options are left out."))
        if backend := backend_of(launch.container.image):
            draft.put("backend", backend, Option("the image's tag", [], launch.line))
    if launch.cpus:
        draft.put("cpus", launch.cpus.text, Option("the CPU affinity", [], launch.cpus.line))
    chosen_cards(draft, env)
    for step in (places.model_files, places.address, _numbers, _switches, _template_arguments):
        step(draft)
    for step in (memory.placement, memory.caches, memory.loading, speculation):
        step(draft)
    settings = draft.settings | {key: each for key, each in {"env": env, "extra_args": _rest(draft)}.items() if each}
    return {key: settings[key] for key in ["model", *SETTINGS] if key in settings}


def _sign_of_ik_llama(launch: Launch, options: list[Option]) -> str | None:
    names = [launch.program, launch.folder, launch.container.image if launch.container else ""]
    if re.search(r"(?<![a-z])ik[-_]?llama|ikawrakow", " ".join(names), re.IGNORECASE):
        return "its name"
    for option in options:
        key, value = known.KEY_OF.get(option.flag), " ".join(option.values)
        its_own = {
            "kv_cache": value in _IK_CACHE_TYPES,
            "speculative": ":" in value or value == "mtp",
            "fit": not value,
        }
        splits_its_way = option.flag in SPLIT_MODE and value in {"graph", "attn"}
        if option.flag in known.IK_ONLY or its_own.get(key or "") or splits_its_way:
            return option.flag
    return None


def _numbers(draft: Draft) -> None:
    for key in ("context", "threads", *PLAIN):
        if not (option := draft.last(key)):
            continue
        if (value := value_of(option)) in _AUTOMATIC.get(key, ()):
            draft.drop(option, f"{value} is no amount, so the plan chooses `{key}`")
        else:
            draft.put(key, 0 if (key, value) == ("top_k", "-1") else value, option)


def _switches(draft: Draft) -> None:
    for key in ("repack", "embeddings", "metrics"):
        if option := draft.last(key):
            draft.put(key, is_on(option), option)
    for option in draft.take("hadamard"):
        draft.put("hadamard", is_on(option), option, "it covers both K and V")
    if option := draft.last("reasoning"):
        draft.put("reasoning", value_of(option), option)
    if option := draft.last("saved_slots"):
        draft.put("saved_slots", True, option, "they go to the service's own folder")


def _template_arguments(draft: Draft) -> None:
    if option := draft.last("chat_template_args"):
        text = value_of(option)
        draft.put("chat_template_args", text := text if '"' in text else text.translate(_STRAIGHT_QUOTES), option)
        draft.settings["chat_template_args"] = json.loads(text)


def _rest(draft: Draft) -> list[str]:
    words = []
    for option in draft.left_over():
        if reason := known.DROPPED.get(option.flag):
            draft.drop(option, reason)
        elif option.flag in known.GONE_FROM_LLAMA_CPP and draft.settings["engine"] == "llama.cpp":
            draft.drop(option, "llama.cpp no longer has it")
        else:
            if option.flag in known.TAKE_TEXT and not option.values:
                raise fault(option.line, f"{option.flag} lacks its value. Is a backslash missing?")
            draft.say(option, "goes to `extra_args`, since no setting stands for it")
            first = [places.argument_on_the_host(draft, option, value) for value in option.values[:1]]
            words += [option.flag, *first, *option.values[1:]]  # a second is a number, as an adapter's scale
    return words
