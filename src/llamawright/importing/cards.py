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
    given = {name: Option(name, [], draft.launch.env[name].line) for name in _VARIABLES if name in env}
    for name in [name for name in given if _NUMBERS.fullmatch(env[name])]:
        if name.startswith("HIP") and env[name] != "0":  # `auto` would take Vulkan, which cannot choose
            draft.put("backend", "rocm", given[name])
        draft.put("gpus", env.pop(name), given.pop(name), "check it, since cards are now numbered in PCI order")
    for name in [name for name in given if env[name] in {"", "-1"}]:
        del env[name]
        if "gpus" in draft.settings or draft.peek("gpu_layers") or "vulkan" in draft.launch.program.lower():
            draft.drop(given[name], "it hides one vendor's GPUs, and `backend` chooses among vendors")
        else:
            draft.put("backend", "cpu", given[name], "it hides the GPUs")
