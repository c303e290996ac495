"""What a model's header says about its size. Hosts store it, so it holds facts and no conclusions."""

import dataclasses
from dataclasses import dataclass, field
from itertools import zip_longest

MAX_LAYERS = 1024  # twice what the engines take

# They keep no cache and produce no text, whatever their headers say.
_ENCODERS = frozenset({
    "bert", "clip", "eurobert", "gemma-embedding", "gemma-embedding2", "jina-bert-v2", "jina-bert-v3",
    "modern-bert", "neo-bert", "nomic-bert", "nomic-bert-moe", "t5encoder", "wavtokenizer-dec",
})  # fmt: skip
# They draft from another model's hidden states.
DRAFTERS = frozenset({"dflash", "eagle3"})


@dataclass(frozen=True)
class Shape:
    architecture: str = ""
    # The header's keys, less the architecture's prefix
    numbers: dict[str, int] = field(default_factory=dict)
    arrays: dict[str, list[int]] = field(default_factory=dict)
    vocabulary: int = 0
    # Bytes in each layer
    dense: list[int] = field(default_factory=list)
    experts: list[int] = field(default_factory=list)
    # Bytes outside the layers
    input: int = 0  # tables that tokens are looked up in
    token_table: int = 0  # the part of `input` that is token_embd.weight
    output: int = 0  # all the rest, and so the whole of a projector
    output_matrix: int = 0  # the part of `output` that is output.weight
    fused_experts: bool = False  # gate and up are one tensor

    def number(self, key: str, default: int = 0) -> int:
        return self.numbers.get(key, default)

    def each_layer(self, key: str, default: int = 0) -> list[int]:
        """A key that may hold one value for all layers, or one for each."""
        if key in self.arrays:
            return self.padded(self.arrays[key])
        return [self.number(key, default)] * self.layers

    def largest(self, key: str) -> int:
        return max(self.arrays.get(key) or [self.number(key)])

    def padded(self, values: list[int]) -> list[int]:
        return (values + [0] * self.layers)[: self.layers]

    @property
    def layers(self) -> int:
        """As the engines count them for offloading: with the MTP layers and any loops, without the output."""
        passes = self.number("num_loops", 1) if self.architecture == "nanbeige" else 1
        return min(max(passes * self.number("block_count"), len(self.dense)), MAX_LAYERS)

    @property
    def mtp_layers(self) -> int:
        """They come last."""
        return min(self.number("nextn_predict_layers"), self.layers)

    @property
    def has_mtp(self) -> bool:
        """Some files announce MTP layers whose tensors were left out."""
        return any(self.dense[self.layers - self.mtp_layers :])

    @property
    def is_only_mtp(self) -> bool:
        return self.has_mtp and not any(self.dense[: self.layers - self.mtp_layers])

    @property
    def is_moe(self) -> bool:
        return self.number("expert_count") > 1 or any(self.experts)

    @property
    def pools_tokens(self) -> bool:
        """Those beyond the window, several to a row."""
        return self.architecture in {"deepseek4", "deepseek41"}

    @property
    def keys_are_values(self) -> bool:
        """As in latent attention (MLA)."""
        return bool(self.number("attention.key_length_mla")) or self.pools_tokens

    @property
    def lazy_table(self) -> int:
        """Bytes of n-gram or per-layer embeddings, whose rows llama.cpp can read from disk as it needs them."""
        return self.input - self.token_table if self.architecture in {"deepseek41", "gemma4", "qwen4exp"} else 0

    @property
    def has_cache(self) -> bool:
        return self.architecture not in _ENCODERS

    @property
    def can_generate(self) -> bool:
        is_causal = self.number("attention.causal", 1) or self.architecture in DRAFTERS
        return self.has_cache and bool(is_causal) and self.architecture != "llama-embed"

    @property
    def weights(self) -> int:
        return sum(self.dense) + sum(self.experts) + self.input + self.output


def merged(shapes: list[Shape]) -> Shape:
    """The shape of a split model, whose first part alone has the metadata."""
    return dataclasses.replace(
        shapes[0],
        dense=[sum(parts) for parts in zip_longest(*(shape.dense for shape in shapes), fillvalue=0)],
        experts=[sum(parts) for parts in zip_longest(*(shape.experts for shape in shapes), fillvalue=0)],
        input=sum(shape.input for shape in shapes),
        token_table=sum(shape.token_table for shape in shapes),
        output=sum(shape.output for shape in shapes),
        output_matrix=sum(shape.output_matrix for shape in shapes),
        fused_experts=any(shape.fused_experts for shape in shapes),
    )
