"""A plan, and what goes into it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from ..backends.base import Decision, Driver, Trial
from ..containers.base import ImageRecipe
from ..host.facts import Cpu, Gpu, Host, NvidiaDriver
from ..proxmox.wanted import Defaults, WantedContainer
from ..stored import Image, Model, Recipe, Release, Source, State, Wishes

# Fills in a file from templates/
Render = Callable[[str, dict[str, object]], str]
Stage = Literal["up", "build", "tune"]


@dataclass(frozen=True)
class Resolved:
    """What the controller found out for each service. A model is absent if it could not be looked up."""

    sources: dict[str, Source]
    models: dict[str, dict[str, Model]]  # by service, then by setting
    shared_builds: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    core: str | None = None  # the version that the host should have a copy of
    rebuilds: dict[str, str] = field(default_factory=dict)  # by service: what sets this build apart from the others
    commission: "Commission | None" = None
    container_files: dict[str, str] = field(default_factory=dict)  # by their paths in containers/


@dataclass(frozen=True)
class Commission:
    """What a host asks its llama_build_host to compile, and the hardware that it is for."""

    cpu: Cpu
    gpus: list[Gpu]
    nvidia: NvidiaDriver
    builds: dict[str, "PlannedBuild"]  # by service


MENDS = {
    "nothing": "nothing",
    "restart": "a restart",
    "cdi": "a new CDI file, which a restart writes",
    "reboot": "a reboot",
    "driver": "NVIDIA's driver",
    "libraries": "new NVIDIA libraries in the container",
    "packages": "its packages",
    "rebuild": "a rebuild",
}


@dataclass(frozen=True)
class Drift:
    changes: list[str] = field(default_factory=list)  # since the last check
    faults: list[str] = field(default_factory=list)
    mend: str = "nothing"  # one of MENDS

    @property
    def summary(self) -> str:
        return "; ".join(self.changes + self.faults)


@dataclass(frozen=True)
class Node:
    """The Proxmox node of a host that is a container."""

    host: Host
    keys: list[str]  # the public ones that should let us into the container


@dataclass(frozen=True)
class Order:
    """What a container's plan asks of its node."""

    wishes: Wishes
    defaults: Defaults


@dataclass(frozen=True)
class PlannedTuning:
    owner: str = ""
    wishes: Wishes = field(default_factory=Wishes)
    steps: list[str] = field(default_factory=list)
    risky: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    reboot: str | None = None  # why one is due


@dataclass(frozen=True)
class Jobs:
    most: int
    heavy: dict[str, int]  # fewer, for the object files that match each pattern
    memory: int  # the most that all compilers together should take


@dataclass(frozen=True)
class PlannedBuild:
    id: str
    service: str  # one that needs it
    source: Source
    recipe: Recipe
    required_options: list[str]
    jobs: Jobs
    trial: Trial | None
    disk: int
    needed: bool
    compile: bool  # or else it is copied from the controller
    build_host: str | None = None  # which must compile it first
    for_another: bool = False  # this is the build host
    clean: bool = False  # nothing comes from the compiler cache
    memory: dict[str, int] = field(default_factory=dict)  # what `jobs` was worked out from
    toolchain_image: ImageRecipe | None = None  # to compile in
    bundled: list[str] = field(default_factory=list)  # that image's libraries, for a build that runs on the host
    for_image: bool = False


@dataclass(frozen=True)
class PlannedImage:
    image: Image
    recipe: ImageRecipe
    build: str


@dataclass(frozen=True)
class PlannedModel:
    model: Model
    service: str
    setting: str
    missing: int


@dataclass(frozen=True)
class PlannedService:
    argv: list[str]
    env: dict[str, str]
    cpus: str
    release: Release
    change: str | None  # why it must be switched
    tokens_per_second: float | None  # an estimate
    restarts: bool = True  # or else a switch only checks it
    drift: Drift = field(default_factory=Drift)
    ram_per_token: int | None = None  # what generating one reads


@dataclass(frozen=True)
class Bar:
    """One device's memory, as estimated."""

    device: str
    size: int | None
    others: int  # what other programs hold
    services: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Work:
    """What the roles have to do."""

    additions: State = field(default_factory=State)
    keys: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    clashing: list[str] = field(default_factory=list)  # files of ours that apt must be rid of
    settings: dict[str, str] = field(default_factory=dict)  # files for packages to come, unless they are there
    driver: Driver = field(default_factory=Driver)
    driver_packages: list[list[str]] = field(default_factory=list)  # one run of apt for each
    tuning: PlannedTuning = field(default_factory=PlannedTuning)
    container: WantedContainer | None = None  # on a node, if it must change
    container_steps: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    users: list[str] = field(default_factory=list)
    builds: list[PlannedBuild] = field(default_factory=list)
    images: list[PlannedImage] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    models: list[PlannedModel] = field(default_factory=list)
    switches: list[Release] = field(default_factory=list)
    kept_sources: list[PlannedBuild] = field(default_factory=list)  # for the host to mend itself with
    upkeep: dict[str, str] | None = None  # its units; none at all to remove them
    reboot: str | None = None  # why one is due, though the services work without it
    updates_core: bool = False


@dataclass(frozen=True)
class Plan:
    prefix: str
    builds: list[PlannedBuild]
    services: dict[str, PlannedService]
    work: Work
    steps: list[str]  # the work, in words
    decisions: list[Decision]
    notes: list[str]
    obstacles: list[str]  # a preview shows them, and `up` stops at them
    memory: list[Bar] = field(default_factory=list)
    order: Order | None = None
    node: "Plan | None" = None
    commission: Commission | None = None
