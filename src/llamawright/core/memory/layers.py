"""What each layer of a model remembers: keys and values, a window of them, or a state of fixed size."""

from typing import NamedTuple

from ..models.shape import Shape


class Windows(NamedTuple):
    """One layer in each `period` sees the whole context. The header may override `period` and `size`."""

    period: int
    full_first: bool = False
    size: int = 0
    only_with_layers: int = 0


# From load_arch_hparams in llama.cpp's src/models. Other architectures list their layers in the header.
_WINDOWS = {
    "afmoe": Windows(4),
    "cohere2": Windows(4),
    "cohere2moe": Windows(4, full_first=True),
    "exaone-moe": Windows(4, size=128),
    "exaone4": Windows(4, size=4096, only_with_layers=64),
    "gemma2": Windows(2, size=4096),
    "gemma3": Windows(6),
    "gemma3n": Windows(5),
    "gpt-oss": Windows(2),
    "laguna": Windows(4, full_first=True),
    "lfm2": Windows(0),
    "limite": Windows(4),
    "llama4": Windows(4, size=8192),
    "mellum": Windows(4),
    "muse-glimmer": Windows(4),
    "olmo2": Windows(4),
    "plamo3": Windows(8),
    "ricursive": Windows(5),
    "smallthinker": Windows(4, full_first=True),
}
_LAYERS_WITH_OWN_CACHE = {"gemma3n": 20, "gemma4-assistant": 0}
_ATTENTION_INTERVALS = {"minimax-01": 8, "qwen3next": 4, "qwen35": 4, "qwen35moe": 4}
_NO_ATTENTION = {"arwkv7", "mamba", "mamba2", "rwkv6", "rwkv6qwen2", "rwkv7"}
_STATE_BESIDE_ATTENTION = {"falcon-h1"}
_FEED_FORWARD_APART = {"nemotron_h", "nemotron_h_moe"}  # a layer that has one has nothing else


class Layer(NamedTuple):
    keys: int = 0  # values cached for each token
    values: int = 0
    window: int = 0
    state: int = 0  # floats for each sequence
    pools: int = 0  # tokens in each pooled row that it attends to
    pooled: int = 0  # values that it caches for each such row
    rotations: int = 0  # floats that come with a quantised cache, where they are too many to ignore


def layers_of(shape: Shape, *, always_latent: bool) -> list[Layer]:
    """`always_latent` is for an engine that uses MLA even with a file that was converted without it."""
    if not shape.has_cache:
        return [Layer()] * shape.layers
    heads = shape.each_layer("attention.head_count")
    kv_heads = shape.each_layer("attention.head_count_kv") if _has(shape, "attention.head_count_kv") else heads
    state = _state(shape)
    own_cache = _LAYERS_WITH_OWN_CACHE.get(
        shape.architecture, shape.layers - shape.number("attention.shared_kv_layers")
    )
    full, windowed = head_sizes(shape, ""), head_sizes(shape, "_swa")
    rank = shape.number("attention.kv_lora_rank")
    if rank and (shape.number("attention.key_length_mla") or (always_latent and shape.architecture == "deepseek2")):
        # One latent row stands for every head's keys and values.
        kv_heads = [min(count, 1) for count in kv_heads]
        full = windowed = (rank + shape.number("rope.dimension_count"), 0)
    beside = state if shape.architecture in _STATE_BESIDE_ATTENTION else 0
    recurrent = _recurrent(shape, kv_heads) if state and not beside else [False] * shape.layers
    indexer, indexed = _indexer(shape), shape.each_layer("attention.indexer.types", 1)
    borrowing = {index for index, to in enumerate(shape.arrays.get("attention.kv_source_map", [])) if to != index}
    apart = shape.architecture in _FEED_FORWARD_APART
    no_attention = shape.each_layer("feed_forward_length") if apart else [0] * shape.layers
    layers = []
    for index, (count, window) in enumerate(zip(kv_heads, windows_of(shape), strict=True)):
        if index >= own_cache or (no_attention[index] and index < shape.layers - shape.mtp_layers):
            layers.append(Layer())
        elif recurrent[index]:
            layers.append(Layer(state=state))
        else:
            key, value = windowed if window else full
            own, extra = count * (index not in borrowing), indexer if indexed[index] else Layer()
            layers.append(Layer(own * key + extra.keys, own * value + extra.values, window, beside))
    return layers


def _indexer(shape: Shape) -> Layer:
    """What sparse attention keeps for each token, to choose tokens by."""
    key = shape.number("attention.indexer.key_length")
    if shape.architecture == "minimax-m3":  # with a row of values that nothing reads
        return Layer(key, head_sizes(shape, "")[1])
    return Layer(key * {"glm5-next": 3, "qwen4exp": 2}.get(shape.architecture, 1))  # raw, and pooled


def pooling_layers(shape: Shape) -> list[Layer]:
    """As llama_kv_cache_dsv4. Keys serve as values, and a state holds the values and scores of a row in the making."""
    key, indexer = head_sizes(shape, "")[0], shape.number("attention.indexer.key_length")
    keepers = shape.arrays.get("attention.kv_source_layers")
    layers = []
    for index, tokens in enumerate(shape.each_layer("attention.compress_ratios")):
        if not tokens or (keepers is not None and index not in keepers):
            pooled = state = 0
        elif keepers is not None:
            pooled, state = key + indexer, 2 * tokens * key
        elif tokens == 4:  # these rows overlap, and only they are indexed
            pooled, state = key + indexer, 8 * tokens * (key + indexer)
        else:
            pooled, state = key, 2 * tokens * key
        rotations = key**2 * (2 if pooled and keepers is None else 1)
        layers.append(Layer(key, 0, shape.number("attention.sliding_window"), state, tokens, pooled, rotations))
    return layers


def head_sizes(shape: Shape, suffix: str) -> tuple[int, int]:
    usual = shape.number("embedding_length") // (shape.largest("attention.head_count") or 1)
    key, value = (
        shape.number(f"attention.{name}{suffix}", shape.number(f"attention.{name}", usual))
        for name in ("key_length", "value_length")
    )
    return key, value


def _has(shape: Shape, key: str) -> bool:
    return key in shape.numbers or key in shape.arrays


def windows_of(shape: Shape) -> list[int]:
    known, pattern = _WINDOWS.get(shape.architecture), "attention.sliding_window_pattern"
    if known and known.only_with_layers not in {0, shape.layers - shape.mtp_layers}:
        return [0] * shape.layers
    size = shape.number("attention.sliding_window", known.size if known else 0)
    if pattern in shape.arrays:
        return [size if slides else 0 for slides in shape.each_layer(pattern)]
    if known is None:
        return [0] * shape.layers  # many headers name a window that the engine does not use
    period = shape.number(pattern, known.period)
    full = 0 if known.full_first else period - 1
    return [0 if period and index % period == full else size for index in range(shape.layers)]


def _state(shape: Shape) -> int:
    number, width = shape.number, shape.number("embedding_length")
    history = max(number("ssm.conv_kernel", 4) - 1, 0)
    if head := number("wkv.head_size"):
        return width * (number("token_shift_count", 2) + head)
    if shape.architecture == "minimax-01":
        return shape.largest("attention.head_count") * head_sizes(shape, "")[0] ** 2
    if length := number("shortconv.l_cache"):
        return width * (length - 1)
    if head := number("kda.head_dim"):
        return shape.largest("attention.head_count") * head * (3 * history + head)
    inner, size = number("ssm.inner_size"), number("ssm.state_size")
    return history * (inner + 2 * number("ssm.group_count") * size) + inner * size


def _recurrent(shape: Shape, kv_heads: list[int]) -> list[bool]:
    if shape.architecture in _NO_ATTENTION:
        return [True] * shape.layers
    if _has(shape, "attention.recurrent_layers"):
        return list(map(bool, shape.each_layer("attention.recurrent_layers")))
    if interval := shape.number("full_attention_interval", _ATTENTION_INTERVALS.get(shape.architecture, 0)):
        trunk = shape.layers - shape.mtp_layers
        return [index < trunk and (index + 1) % interval != 0 for index in range(shape.layers)]
    return [not count for count in kv_heads]
