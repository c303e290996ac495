"""Where a model's layers and experts go, and the flags that put them there."""

import dataclasses
import itertools
import re
import warnings
from dataclasses import dataclass

from ..backends.base import Toolchain
from ..engines import ENGINES, dialect
from ..engines.flags import ALL_EXPERTS, CHECKPOINTS, DENSE_IN_RAM, DEVICES, DRAFT_LAYERS, FIT, FLAGS, PLACING
from ..errors import BadInput
from ..memory.run import Run
from ..models.shape import Shape
from ..settings import Service
from ..sizes import MIB
from .arguments import is_given, placed_by_hand
from .speaker import Speaker

EVERY_LAYER = 999
_VERBOSITY = ["--log-verbosity", "--verbosity", "-lv"]
_EXPERT_TENSORS = ["ffn_up_exps", "ffn_gate_exps", "ffn_down_exps"]
_FUSED_EXPERT_TENSORS = ["ffn_gate_up_exps", "ffn_gate_up_exps", "ffn_down_exps"]  # in thirds, like those


@dataclass(frozen=True)
class Placement:
    gpu_layers: int
    cpu_moe: int

    def applied(self, run: Run) -> Run:
        return dataclasses.replace(run, gpu_layers=self.gpu_layers, cpu_moe_layers=self.cpu_moe)

    def text(self, shape: Shape) -> str:
        layers = "all" if self.gpu_layers > shape.layers else f"{self.gpu_layers} of {shape.layers + 1}"
        experts = "all" if self.cpu_moe >= shape.layers else f"{self.cpu_moe} layers'"
        return f"{layers} layers on the GPU" + f", {experts} experts on the CPU" * bool(self.cpu_moe and shape.is_moe)


ON_CPU = Placement(0, 0)


def number_given(service: Service, key: str) -> int | None:
    """From its setting, or from its flag in `extra_args`."""
    value = getattr(service, key) if service.is_set(key) else service.argument(FLAGS[key])
    if value == "all" or (key == "cpu_moe" and service.flags & set(ALL_EXPERTS)):
        return EVERY_LAYER
    return int(str(value)) if re.fullmatch("[0-9]{1,9}", str(value)) else None


def _overrides(service: Service, layers: int) -> list[str]:
    """With `cpu_moe` as one of them, in the order that the engine tries them."""
    count = min(number_given(service, "cpu_moe") or 0, layers)
    experts = [_experts_pattern(count, layers)] * bool(count)
    patterns = [*service.tensor_overrides, *experts * service.is_set("cpu_moe")]
    for word, value in itertools.pairwise([*service.extra_args, ""]):
        flag = word.replace("_", "-")
        patterns += [value] if flag in FLAGS["tensor_overrides"] else experts if flag in FLAGS["cpu_moe"] else []
    if ENGINES[service.engine].spreads_experts and count < layers:  # it does that last
        patterns.sort(key=experts.__contains__)
    return [each for pattern in patterns for each in pattern.split(",")]


def _experts_pattern(count: int, layers: int) -> str:
    return rf"blk\.({'[0-9]+' if count >= layers else '|'.join(map(str, range(count)))})\.ffn_.*_exps=CPU"


def _experts_in_ram(service: Service, shape: Shape) -> int:
    """About how many layers' experts stay on the CPU. The first pattern that matches counts."""
    rules = [each.rpartition("=") for each in _overrides(service, shape.layers)]
    tensors = _FUSED_EXPERT_TENSORS if shape.fused_experts else _EXPERT_TENSORS
    names = [f"blk.{layer}.{tensor}.weight" for layer in range(shape.layers) for tensor in tensors]
    try:
        with warnings.catch_warnings(action="ignore"):  # C++'s dialect is not quite Python's
            places = [next((to for pattern, _, to in rules if re.search(pattern, name)), "") for name in names]
    except re.error:
        return number_given(service, "cpu_moe") or 0
    return sum(place == "CPU" or place.endswith("_Host") for place in places) // len(tensors)


def choices(service: Service, shape: Shape) -> list[Placement]:
    """From the least GPU memory to the most. As the engines do: whole layers without their experts, then experts."""
    layers = number_given(service, "gpu_layers")
    if placed_by_hand(service):
        # Without its fit, `auto` is all. Dense weights are moved so that all fit.
        if layers is None and (is_given(service, "gpu_layers") or service.flags & set(DENSE_IN_RAM)):
            layers = EVERY_LAYER
        experts = _experts_in_ram(service, shape)
        return [Placement(count, experts) for count in ([layers] if layers is not None else range(1, shape.layers + 2))]
    experts = shape.layers * shape.is_moe
    without_experts = [Placement(count, experts) for count in range(1, shape.layers + 2)]
    return without_experts + [Placement(shape.layers + 1, count) for count in reversed(range(experts))]


def has_fit(speaker: Speaker) -> bool:
    return speaker.has(dialect.FIT_TARGET) or speaker.has(dialect.FIT_MARGIN)


def device_arguments(speaker: Speaker, toolchain: Toolchain) -> list[str]:
    if not toolchain.devices:
        for key in filter(speaker.service.is_set, ["gpus", *PLACING]):
            speaker.note(key, "has no effect, since the service runs on the CPU.")
        return []
    pins = not toolchain.guard and speaker.engine.pins_devices and not speaker.service.flags & set(DEVICES)
    is_quiet = speaker.has(dialect.TRACE_LEVEL) and speaker.service.argument(_VERBOSITY) in {"0", "1", "2", "3"}
    if is_quiet or "--log-disable" in speaker.service.flags:
        raise BadInput(
            f"{speaker.service.setting('extra_args')}: only the log tells whether the model is on the GPU. "
            "Remove the flag that quietens it."
        )
    # Newer versions tell how many layers went to the GPU only from this level on.
    tells = ["--log-verbosity", "4"] * speaker.has(dialect.TRACE_LEVEL)
    has_draft = speaker.service.draft_model and not speaker.engine.offloads_drafts
    drafts = [DRAFT_LAYERS[0], str(EVERY_LAYER)] * bool(has_draft and not speaker.service.flags & set(DRAFT_LAYERS))
    return ["--device", ",".join(toolchain.devices)] * pins + tells + drafts


def by_the_engine(speaker: Speaker, margin: int) -> list[str]:
    service = speaker.service
    if speaker.has(dialect.FIT_TARGET):
        fit, target = ["--fit", "on"], "--fit-target"
    else:
        fit, target = ["--fit"], "--fit-margin"
    words = fit * (not service.flags & set(FIT)) + [target, str(margin // MIB)] * (
        not service.flags & set(FLAGS["fit_margin"])
    )
    # ik_llama offloads nothing unless it is given a number, which its fit then ignores.
    return ["--n-gpu-layers", str(EVERY_LAYER)] * (target == "--fit-margin") + words


def as_placed(speaker: Speaker, placement: Placement, shape: Shape | None) -> list[str]:
    service, layers = speaker.service, shape.layers if shape else EVERY_LAYER - 1
    words = ["--fit", "off"] * (speaker.has(dialect.FIT_TARGET) and not service.flags & set(FIT))
    if not service.flags & set(FLAGS["gpu_layers"]):
        words += ["--n-gpu-layers", str(EVERY_LAYER if placement.gpu_layers > layers else placement.gpu_layers)]
    # Patterns come first, since the first match counts.
    overrides = list(service.tensor_overrides)
    experts = (service.is_set("cpu_moe") and number_given(service, "cpu_moe")) or 0
    experts = experts if placed_by_hand(service) else placement.cpu_moe
    if experts and shape and not shape.is_moe:
        speaker.note("cpu_moe", "has no effect, since the model has no experts.")
    if experts and not speaker.has(dialect.CPU_MOE):
        overrides, experts = [*overrides, _experts_pattern(experts, layers)], 0
    words += ["--override-tensor", ",".join(overrides)] * bool(overrides)
    return words + (["--cpu-moe"] if experts >= layers else ["--n-cpu-moe", str(experts)] * bool(experts))


def expert_cache_arguments(speaker: Speaker, shape: Shape | None) -> list[str]:
    if not (size := speaker.service.expert_cache):
        return []
    if not speaker.has(dialect.EXPERT_CACHE):
        speaker.refuse("expert_cache")
    if shape and not shape.is_moe:  # the engine would exit
        speaker.note("expert_cache", "has no effect, since the model has no experts.")
        return []
    return [FLAGS["expert_cache"][0], str(size // MIB)]


def cache_arguments(speaker: Speaker, prompt_cache: int | None, checkpoints: int | None) -> list[str]:
    """None leaves the engine's own amount."""
    service, words = speaker.service, []
    if service.prompt_cache and not speaker.has(dialect.PROMPT_CACHE):
        speaker.refuse("prompt_cache")
    if (
        prompt_cache is not None
        and speaker.has(dialect.PROMPT_CACHE)
        and not service.flags & set(FLAGS["prompt_cache"])
    ):
        words += ["--cache-ram", str(prompt_cache // MIB)]
    if checkpoints is not None and speaker.has(dialect.CHECKPOINTS) and not service.flags & set(CHECKPOINTS):
        words += ["--ctx-checkpoints", str(checkpoints)]
    return words


def plain_ram_arguments(speaker: Speaker) -> list[str]:
    """Out of the driver's buffers the weights would be repacked, and then no prompt could use the GPU for them."""
    service = speaker.service
    if not speaker.has(dialect.NO_HOST) or dialect.NO_HOST in service.flags:
        return []
    return [dialect.NO_HOST, *[dialect.NO_REPACK] * (not is_given(service, "repack"))]
