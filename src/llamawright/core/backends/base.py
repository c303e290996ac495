"""What a backend is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..host.facts import Gpu, Host
from ..sizes import GIB


@dataclass(frozen=True)
class Decision:
    subject: str
    choice: str
    reason: str


@dataclass(frozen=True)
class Repository:
    name: str
    uri: str
    suite: str
    components: list[str]
    key_url: str | None = None
    signed_by: str | None = None
    priority: int | None = None


@dataclass(frozen=True)
class Trial:
    """A small compile that shows in seconds whether a toolchain works."""

    file: str
    code: str
    argv: list[str]
    advice: dict[str, str]  # for a pattern in its output
    otherwise: str


@dataclass(frozen=True)
class Installer:
    url: str
    sha256: str  # or the URL of a file that has it
    arguments: list[str]


@dataclass(frozen=True)
class Driver:
    """What the kernel's side of a GPU still needs."""

    repositories: list[Repository] = field(default_factory=list)
    first_packages: list[str] = field(default_factory=list)  # must be in before apt chooses the others
    packages: list[str] = field(default_factory=list)
    installer: Installer | None = None
    block_nouveau: bool = False
    load: bool = False
    reboot: str | None = None  # why one is due
    obstacles: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    host: Host
    gpus: list[Gpu]  # all that the backend can see
    cards: list[Gpu]  # those that the service runs on
    architectures: list[str]
    toolkit: str | None
    software_device: bool
    decisions: list[Decision]

    @property
    def card_numbers(self) -> str | None:
        """For a variable that hides the other GPUs, if there is a choice."""
        return None if self.cards == self.gpus else ",".join(str(self.gpus.index(card)) for card in self.cards)


@dataclass(frozen=True)
class Toolchain:
    """A backend's needs on one host. The empty one is the CPU's."""

    version: str = ""
    cmake_args: list[str] = field(default_factory=list)
    cmake_code: str = ""  # runs once the engine's targets are defined
    build_env: dict[str, str] = field(default_factory=dict)
    library_folders: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)  # of the toolkit, that a build may take along
    repositories: list[Repository] = field(default_factory=list)
    build_packages: list[str] = field(default_factory=list)
    run_packages: list[str] = field(default_factory=list)
    packages_disk: int = 0
    build_disk: int = GIB
    trial: Trial | None = None
    # Peak memory of one job, by a pattern for its object file; the empty pattern stands for any.
    memory: dict[str, int] = field(default_factory=dict)
    devices: list[str] = field(default_factory=list)  # as the engine names them
    # Where the engine must choose among them: runs the words after it, if that choice would be right.
    guard: list[str] = field(default_factory=list)
    pci_order: dict[str, str] | None = None  # the variables that number the devices as we do, if any can
    device_nodes: list[str] = field(default_factory=list)
    wake_commands: list[list[str]] = field(default_factory=list)
    service_env: dict[str, str] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Backend:
    name: str
    vendors: list[str]
    architecture_prefix: str | None  # where it compiles for particular GPUs
    plan: Callable[[Request], Toolchain]
    hiding_variables: tuple[str, ...] = ()  # with which its GPUs can be hidden or renumbered
    can_choose_cards: bool = True


def cards_first(gpus: list[Gpu]) -> list[Gpu]:
    """Beside a card, an iGPU would only slow the model down."""
    return [gpu for gpu in gpus if not gpu.integrated] or gpus
