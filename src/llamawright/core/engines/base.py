"""What llamawright must know about an engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from ..errors import BadInput
from ..host.facts import Cpu
from ..models.shape import Shape

CachePair = tuple[str, str]
PROGRAMS = ["llama-server", "llama-cli", "llama-bench"]


@dataclass(frozen=True)
class Shortcuts:
    """Ways to compile less that leave the engine's files, and the code that computes, as they are.

    Each maps a CMake target to a pattern for files in it.
    """

    light: dict[str, str] = field(default_factory=dict)  # these files are compiled at -O1
    light_targets: dict[str, str] = field(default_factory=dict)  # all but these files are
    merged: dict[str, str] = field(default_factory=dict)  # compiled in batches, but for these files


class Engine(ABC):
    name: str
    git_url: str
    default_ref: str
    command_prefix: str
    backends: tuple[str, ...]
    cache_types: tuple[str, ...]
    key_file_has_comments: bool
    pins_devices: bool  # its --device fails where there is no such device
    reuses_address: bool  # it binds with SO_REUSEADDR
    # Its fit takes no notice of layers, projectors or drafts, and gives up once a MoE has no more experts to move.
    # It may also miss the experts and move whole layers, while its log says that all are on the GPU.
    has_simple_fit: bool
    spreads_experts: bool  # those that it leaves in RAM come from every card, and not just the first layers
    offloads_drafts: bool  # without being given a number of layers
    drafts_share_cache_types: bool  # or else they have f16
    drafts_beside_projector: bool  # or else it drops the drafting, and exits if that has a model
    mixes_latent_caches: bool  # it takes any K and V types for a model whose keys are its values
    flash_attention_assumes_one_slot: bool = False  # on a CPU, and for a sliding window anywhere
    source_flags: str = ""  # a pattern for more that name a model, in place of ours
    spellings: tuple[str, ...]  # what the version that we test with answers to `dialect.ask`
    later_spellings: tuple[str, ...] = ()
    pool_args: tuple[str, ...] = ()  # that load a model into reserved huge pages
    shortcuts: Shortcuts
    # Peak memory of one job, by a pattern for its object file; the empty pattern stands for any.
    memory: dict[str, int]

    def check_backend(self, backend: str) -> None:
        if backend not in self.backends:
            raise BadInput(
                f"{self.name} supports only {' and '.join(self.backends)}, not {backend}. "
                "Use one of those, or llama_engine: llama.cpp."
            )

    def garbles(self, shape: Shape) -> bool:
        """In the version that we test with."""
        return False

    @abstractmethod
    def check_hardware(self, cpu: Cpu, architectures: list[str]) -> None: ...

    @abstractmethod
    def trimming_args(self, web_ui: str) -> tuple[list[str], dict[str, str]]:
        """CMake options that a tree may ignore without harm, and the build's environment."""

    @abstractmethod
    def cpu_args(self, features: dict[str, bool], arm_target: str | None) -> list[str]: ...

    @abstractmethod
    def cache_args(self, backend: str, pairs: list[CachePair]) -> list[str]:
        """CMake options for the attention kernels of these K/V types, and no others."""

    @abstractmethod
    def version_args(self, revision: str, number: int | None) -> list[str]:
        """CMake options that tell the engine its commit and build number, which an archive does not hold."""

    @abstractmethod
    def web_ui_in(self, log: str) -> str | None:
        """Which web UI a build log says was included, if any."""

    @abstractmethod
    def device_test_args(self, devices: list[str]) -> list[str]:
        """Arguments that make the server exit at once, with 0 only if it sees these GPUs."""
