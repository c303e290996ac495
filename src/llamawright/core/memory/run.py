"""The engine settings that decide how much memory a model takes, and the sizes that the engine derives from them."""

from dataclasses import dataclass, replace

from ..models.shape import MAX_LAYERS

# Bytes for 32 values
_CACHE_BYTES = {
    "f32": 128, "f16": 64, "bf16": 64, "f8_e4m3": 32, "q8_0": 34, "q8_KV": 36, "q6_0": 26,
    "q5_1": 24, "q5_0": 22, "q4_1": 20, "q4_0": 18, "iq4_nl": 18,
}  # fmt: skip


@dataclass(frozen=True)
class Run:
    engine: str = "llama.cpp"  # or "ik_llama"
    context: int = 0  # of all slots together; 0 is the trained context
    slots: int | None = None
    batch: int = 2048
    ubatch: int = 512
    cache_types: tuple[str, str] = ("f16", "f16")
    cache_in_ram: bool = False  # even that of layers on the GPU
    whole_windows: bool = False  # a sliding window's layers keep the whole context too
    shared_cache: bool = False  # even where `slots` is set
    flash_attention: bool = True
    gpu_layers: int = MAX_LAYERS + 1
    cpu_moe_layers: int = 0
    unfolding: int | None = None  # the most of an MLA cache that ik_llama unfolds at once, in bytes
    mtp: bool = False
    drafts_only: bool = False  # with `mtp`, for another file's model
    has_drafter: bool = False  # another file drafts from its hidden states
    draft_tokens: int = 3  # counts only with `mtp` or `has_drafter`
    mmap: bool = True
    lazy_above: int | None = None  # a lazy table of more bytes stays on disk

    @property
    def is_ik(self) -> bool:
        return self.engine == "ik_llama"

    @property
    def sequences(self) -> int:
        return self.slots or (1 if self.is_ik else 4)

    @property
    def streams(self) -> int:
        """llama.cpp gives each slot a cache of its own once their number is set. Otherwise they share one."""
        return 1 if self.is_ik or self.shared_cache else self.slots or 1

    @property
    def cells(self) -> int:
        """The tokens that one stream holds."""
        step = 32 if self.is_ik and not self.flash_attention else 256
        return round_up(max(round_up(self.context, step) // self.streams, 1), step)

    @property
    def tokens(self) -> int:
        """How many are computed at once."""
        return max(min(self.context, self.batch, self.ubatch or self.batch), 1)

    def window_cells(self, window: int) -> int:
        """ik_llama masks a window, but keeps the whole context."""
        if self.is_ik or self.whole_windows or not window:
            return self.cells
        return round_up(min(self.cells, window * self.sequences // self.streams + self.tokens), 256)

    def pooled_cells(self, tokens_in_each: int) -> int:
        return round_up(-(-self.cells // tokens_in_each), 256) if tokens_in_each else 0

    def with_slots_apart(self) -> "Run":
        """For a cache that slots cannot share: each gets all that they would have shared."""
        return replace(self, slots=self.sequences, context=self.cells * self.sequences, shared_cache=False)


def round_up(count: int, step: int) -> int:
    return count + -count % step


def cache_bytes(values: int, kind: str) -> int:
    """A fork's own type counts as f16."""
    return values * _CACHE_BYTES.get(kind, 64) // 32


def is_quantised(kind: str) -> bool:
    return kind not in {"f32", "f16", "bf16"}
