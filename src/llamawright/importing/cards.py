"""The ways in which people keep a server to some of their cards."""

import re

from .draft import Draft
from .options import Option

_VARIABLES = ["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"]
_NUMBERS = re.compile(r"[0-9]{1,2}(, ?[0-9]{1,2})*")


def chosen_cards(draft: Draft, env: dict[str, str]) -> None:
    """Takes from `env` what a setting stands for."""
    if draft.settings.get("backend") in {"vulkan", "cpu"}:  # which heed neither
        return
    for name in (name for name in _VARIABLES if name in env):
        source = Option(name, [], draft.launch.env[name].line)
        if _NUMBERS.fullmatch(env[name]):
            if name.startswith("HIP") and env[name] != "0":  # `auto` would take Vulkan, which cannot choose
                draft.put("backend", "rocm", source)
            draft.put("gpus", env.pop(name), source, "check it, since cards are now numbered in PCI order")
        elif env[name] in {"", "-1"}:
            draft.put("backend", "cpu", source, "it hides every GPU")
            del env[name]
