"""The engines' working buffers. A graph reuses its memory, so its widest step sets the size.

The factors count the tensors that are alive in that step. They were fitted to what the engines report.
"""

from typing import NamedTuple

from ..models.shape import Shape
from .layers import Layer, head_sizes
from .run import Run, cache_bytes, is_quantised

FLOAT = 4
_PATCHES_OF_A_LARGE_IMAGE = 92 * 92  # what llama.cpp reserves for projectors that take images of any size


class Borrowed(NamedTuple):
    """What a GPU copies from RAM at once for a layer. For a prompt, it computes the CPU's layers too."""

    matrix: int = 0
    cache: int = 0


def compute_buffers(shape: Shape, run: Run, layers: list[Layer], borrowed: list[Borrowed]) -> tuple[int, int]:
    """Bytes on the GPU, and in RAM. `borrowed` has an entry for each layer in use."""
    if shape.architecture == "clip":
        return (_projector(shape), 0) if run.gpu_layers else (0, _projector(shape))
    hidden = FLOAT * run.tokens * shape.number("embedding_length")
    masks = _masks(shape, run, layers)
    logits = FLOAT * shape.vocabulary if shape.can_generate else 0
    residuals = shape.number("hyper_connection.count") or 1
    graph = masks + (residuals + (3 if run.gpu_layers else 4)) * hidden + _widest_step(shape, run, layers, borrowed)
    if run.is_ik:  # it makes room for the logits of every token in a batch
        graph = max(graph, run.tokens * logits + hidden)
    inputs = masks + 4 * hidden
    if run.mtp and not run.drafts_only:  # drafts have a context of their own
        graph += masks + _widest_step(shape, run, layers[-1:], borrowed[-1:])
        inputs += masks + 2 * hidden
    output = logits * run.sequences
    return (graph, inputs + output) if run.gpu_layers else (0, graph + output)


def _widest_step(shape: Shape, run: Run, layers: list[Layer], borrowed: list[Borrowed]) -> int:
    row = FLOAT * run.tokens  # one float for each token
    matrix, cache = map(max, zip(Borrowed(), *borrowed, strict=True)) if run.gpu_layers else Borrowed()
    attention = row * _attention(shape, run, layers) + cache + _unpacked_cache(run, layers)
    attention += _pooled_step(shape, run, layers) + _choosing_step(shape, run)
    if run.is_ik and shape.number("attention.kv_lora_rank"):
        attention += _unfolded_latents(shape, run)
    gaps = cache // 2  # that the copies of a cache leave, too small for a matrix
    states = 2 * FLOAT * run.sequences * max((layer.state for layer in layers), default=0)
    return max(attention, _feed_forward(shape, row, matrix) + gaps, states)


def _cells(shape: Shape, run: Run) -> int:
    """An encoder has no cache, and sees only its batch."""
    return run.cells if shape.has_cache else run.tokens


def _masks(shape: Shape, run: Run, layers: list[Layer]) -> int:
    windows = {layer.window for layer in layers if layer.keys}
    cells = sum(map(run.window_cells, windows)) if shape.has_cache else run.tokens
    cells += sum(map(run.pooled_cells, {layer.pools for layer in layers}))
    if shape.architecture == "deepseek4":  # its indexer has a mask of its own
        cells += _pooled_rows(run, layers)
    return _mask_column(run) * cells


def _mask_column(run: Run) -> int:
    return (2 if run.flash_attention else FLOAT) * run.tokens


def _pooled_rows(run: Run, layers: list[Layer]) -> int:
    return max((run.pooled_cells(layer.pools) for layer in layers), default=0)


def _attention(shape: Shape, run: Run, layers: list[Layer]) -> int:
    """Floats for each token."""
    heads, key = shape.largest("attention.head_count"), head_sizes(shape, "")[0]
    cells = _cells(shape, run)
    if rows := _pooled_rows(run, layers):
        cells = rows + run.window_cells(layers[0].window)
    queries, latent = 3 * heads * key, shape.number("attention.key_length_mla")
    if latent and shape.number("attention.indexer.key_length") and not run.is_ik:  # an indexer scores every cell
        queries = max(queries, heads * (2 * key + latent) + cells)
    scores = {"inkling2": heads, "inkling2_loop": heads, "minimax-m3": shape.number("attention.indexer.head_count")}
    return queries + cells * max(2 * scores.get(shape.architecture, 0), 0 if run.flash_attention else heads)


def _choosing_step(shape: Shape, run: Run) -> int:
    """For an indexer of pooled keys. Where slots share the cache, it may have to pool all of them anew."""
    masks, keys = {"glm5-next": (0, 12), "qwen4exp": (1, 3)}.get(shape.architecture, (0, 0))
    regrouping = keys * FLOAT * shape.number("attention.indexer.key_length") * (run.sequences > run.streams)
    return run.cells * (masks * _mask_column(run) + regrouping)


def _pooled_step(shape: Shape, run: Run, layers: list[Layer]) -> int:
    """An indexer scores the pooled rows and masks all but the best. Then they are copied, to follow the window's."""
    key, kind = head_sizes(shape, "")[0], run.cache_types[0]
    choosing, attending, copies = 2, 2, cache_bytes(key, kind)  # the first two in masks
    if shape.architecture == "deepseek41":  # it chooses blocks first, and rotates quantised rows as it reads them
        choosing, attending, copies = 7, 3, 2 * copies + 2 * FLOAT * key * is_quantised(kind)
    copies += 2 * key * bool(run.gpu_layers and run.flash_attention and kind != "f16")
    column = _mask_column(run)
    return _pooled_rows(run, layers) * max(choosing * column + copies, attending * column + copies * run.streams)


def _unpacked_cache(run: Run, layers: list[Layer]) -> int:
    """CUDA and ROCm turn one layer's cache into f16 for flash attention."""
    if not run.gpu_layers or not run.flash_attention:
        return 0
    keys, values = (kind != "f16" for kind in run.cache_types)
    sizes = [(keys * layer.keys + values * layer.values) * run.window_cells(layer.window) for layer in set(layers)]
    return 2 * run.streams * max(sizes, default=0)


def _unfolded_latents(shape: Shape, run: Run) -> int:
    """For a prompt, ik_llama turns one layer's MLA cache back into every head's keys and values."""
    whole = FLOAT * run.cells * shape.largest("attention.head_count") * sum(head_sizes(shape, "_mla"))
    return whole if run.unfolding is None else min(whole, run.unfolding)


def _feed_forward(shape: Shape, row: int, matrix: int) -> int:
    width, dense = shape.number("embedding_length"), shape.largest("feed_forward_length")
    plain = max(0 if all(shape.padded(shape.experts)) else 3 * dense, 7 * shape.number("ssm.inner_size"))
    if not shape.is_moe:
        return row * plain + matrix
    chosen, inner = shape.largest("expert_used_count"), shape.largest("expert_feed_forward_length") or dense
    return max(row * plain, row * 3 * chosen * inner, row * chosen * (inner + max(inner, width)) + matrix)


def _projector(shape: Shape) -> int:
    patches = (shape.number("vision.image_size") // (shape.number("vision.patch_size") or 1)) ** 2
    if shape.number("vision.spatial_merge_size") or shape.number("vision.n_wa_pattern"):
        patches = max(patches, _PATCHES_OF_A_LARGE_IMAGE)
    return FLOAT * patches * (3 * shape.number("vision.embedding_length") + shape.number("vision.feed_forward_length"))
