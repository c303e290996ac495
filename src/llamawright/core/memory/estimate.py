"""What an engine allocates for a model, on the GPU and in RAM. The driver's and the program's own needs are extra."""

import dataclasses
from collections import Counter
from dataclasses import dataclass

from ..models.shape import Shape
from .compute import Borrowed, compute_buffers
from .layers import Layer, layers_of, pooling_layers
from .run import Run, cache_bytes, is_quantised

__all__ = ["CHECKPOINTS", "Estimate", "Run", "Use", "estimate"]

CHECKPOINTS = 32  # for each slot, by default, in both engines


@dataclass(frozen=True)
class Use:
    dense: int = 0
    experts: int = 0
    kv: int = 0
    recurrent: int = 0
    compute: int = 0  # with the output buffer

    @property
    def total(self) -> int:
        return self.dense + self.experts + self.kv + self.recurrent + self.compute


@dataclass(frozen=True)
class Estimate:
    gpu: Use
    ram: Use
    # The weights that are read for each generated token
    active_gpu: int
    active_ram: int
    # RAM that the server takes as conversations grow. It is not in `ram`.
    checkpoint: int
    checkpoints: int


def estimate(shape: Shape, run: Run) -> Estimate:
    run = dataclasses.replace(
        run,
        context=run.context or shape.number("context_length") or 4096,
        mtp=run.mtp and shape.has_mtp,
        flash_attention=run.flash_attention and shape.architecture != "grok",
    )
    if shape.pools_tokens and not run.is_ik:
        run, layers = run.with_slots_apart(), pooling_layers(shape)
    else:
        layers = layers_of(shape, always_latent=run.is_ik)
    trunk = shape.layers - shape.mtp_layers
    if not (run.flash_attention or run.is_ik):  # its transposed rows of values are all as long as the longest
        longest = max((layer.values for layer in layers), default=0)
        layers = [layer._replace(values=longest if layer.values else 0) for layer in layers]
    if run.drafts_only:
        layers = [Layer()] * trunk + layers[trunk:]
    # llama.cpp offloads the output first, and ik_llama last.
    first_on_gpu = shape.layers - run.gpu_layers + (0 if run.is_ik else 1)
    output_on_gpu = run.gpu_layers > (shape.layers if run.is_ik else 0)
    # llama.cpp keeps a state for each drafted token, to go back to.
    goes_back = (run.mtp or run.has_drafter) and not run.is_ik and shape.architecture != "qwen3next"
    states = run.sequences * (1 + run.draft_tokens * goes_back)

    gpu: Counter[str] = Counter()
    is_lazy = run.lazy_above is not None and shape.lazy_table > run.lazy_above
    tables = shape.input - shape.lazy_table * is_lazy
    ram: Counter[str] = Counter(dense=tables)
    dense, experts = shape.padded(shape.dense), shape.padded(shape.experts)
    borrowed = []
    for index, layer in enumerate(layers if run.mtp else layers[:trunk]):
        side = gpu if index >= first_on_gpu else ram
        side["dense"] += dense[index]
        experts_side = ram if index < run.cpu_moe_layers else side
        experts_side["experts"] += experts[index]
        # llama.cpp's drafts have cache types of their own.
        types = run.cache_types if index < trunk or run.is_ik else ("f16", "f16")
        kv = _token_bytes(layer, types) * run.window_cells(layer.window) * run.streams
        kv += cache_bytes(layer.pooled, types[0]) * run.pooled_cells(layer.pools) * run.streams
        cache_side = ram if run.cache_in_ram else side
        cache_side["kv"] += kv + 4 * layer.rotations * is_quantised(types[0])
        cache_side["recurrent"] += 4 * layer.state * states
        matrix = experts[index] // 3 * (1 + shape.fused_experts) or dense[index] // 3  # gate, up or down
        lends_matrix = (experts_side if experts[index] else side) is ram
        borrowed.append(Borrowed(matrix if lends_matrix else 0, kv if cache_side is ram else 0))

    tied = shape.token_table if shape.has_cache and not shape.output_matrix else 0
    copied = output_on_gpu or (run.is_ik and not run.mmap)  # or else the table itself is the output matrix
    (gpu if output_on_gpu else ram)["dense"] += shape.output + (tied if copied else 0)
    gpu["compute"], ram["compute"] = compute_buffers(shape, run, layers, borrowed)

    checkpoint = _checkpoint(layers[:trunk], run)
    return Estimate(
        Use(**gpu),
        Use(**ram),
        active_gpu=gpu["dense"] + _chosen(shape, gpu["experts"]),
        active_ram=ram["dense"] - tables + (0 if copied else tied) + _chosen(shape, ram["experts"]),
        checkpoint=checkpoint,
        checkpoints=checkpoint * CHECKPOINTS * run.sequences,
    )


def _token_bytes(layer: Layer, types: tuple[str, str]) -> int:
    return cache_bytes(layer.keys, types[0]) + cache_bytes(layer.values, types[1])


def _chosen(shape: Shape, experts: int) -> int:
    count = shape.number("expert_count") or 1
    return experts * min(shape.largest("expert_used_count") or count, count) // count


def _checkpoint(layers: list[Layer], run: Run) -> int:
    """A copy of what cannot be wound back: one sequence's states and windows."""
    windows = sum(_token_bytes(layer, run.cache_types) * min(layer.window, run.cells) for layer in layers)
    return sum(4 * layer.state for layer in layers) + (0 if run.is_ik else windows)
