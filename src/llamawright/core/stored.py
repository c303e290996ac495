"""The records that hosts keep. Later releases must open these: add fields with defaults, remove none."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from .models.shape import Shape
from .records import digest

BUILD_RECORD = "build.json"
MODEL_RECORD = "llamawright-model.json"
RELEASE_RECORD = "release.json"


@dataclass(frozen=True)
class State:
    """What we added to a host, so that `uninstall` can take away that and no more."""

    users: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    model_folders: list[str] = field(default_factory=list)  # one for each model that we fetched
    files: list[str] = field(default_factory=list)
    sources: dict[str, "Source"] = field(default_factory=dict)  # what each ref was built at, by its key
    uninstalled: bool = False  # only models are left
    container_tools: list[str] = field(default_factory=list)  # that may have images of ours


@dataclass(frozen=True)
class Source:
    """An engine's source, pinned."""

    key: str  # digest of the location and ref as set, which may hold a password
    label: str
    revision: str  # a git commit, or a digest of the files


@dataclass(frozen=True)
class Recipe:
    """Every input of a build."""

    engine: str
    backend: str
    revision: str
    system: str
    cmake_args: list[str]
    cmake_hook: str
    env: dict[str, str]
    programs: list[str]


@dataclass(frozen=True)
class Build:
    id: str
    recipe: Recipe
    version: str
    web_ui: str | None
    files: list[str]
    sizes: dict[str, int] = field(default_factory=dict)
    for_image: bool = False  # its libraries are an image's, not the host's


@dataclass(frozen=True)
class Replay:
    """With its recipe and its source, all that a host needs to make a build again."""

    version_args: list[str]
    memory: dict[str, int]
    build_jobs: int | None


@dataclass(frozen=True)
class ModelFile:
    name: str
    size: int
    sha256: str | None = None
    stamp: str | None = None  # what tells one version from the next where there is no checksum


@dataclass(frozen=True)
class Model:
    key: str  # digest of the setting, which may hold a password
    label: str
    origin: str  # hub, url, controller, or host for the user's own files
    folder: str
    files: list[ModelFile]
    trained_context: int | None = None
    commit: str | None = None
    shape: Shape | None = field(default=None, compare=False)

    @property
    def paths(self) -> list[Path]:
        return [Path(self.folder, Path(file.name).name) for file in self.files]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


@dataclass(frozen=True)
class Claim:
    """In a model's folder, for each prefix that serves it. Hosts may share that folder."""

    host: str
    prefix: str


@dataclass(frozen=True)
class Tuning:
    """What a service's process is given, and is checked for."""

    lock: bool = False
    huge_pages: str = "off"
    cpus: str | None = None
    memory_max: int | None = None
    no_swap: bool = False
    groups: list[int] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # the part of the command line that comes of these
    required: list[str] = field(default_factory=list)  # settings that the user chose, which must hold


@dataclass(frozen=True)
class Image:
    """One that holds a build."""

    tool: str  # docker or podman
    name: str
    cdi_device: str | None = None
    wake: list[list[str]] = field(default_factory=list)  # commands that make that device ready


@dataclass(frozen=True)
class Release:
    """All that a service needs to run, and to be brought back later without the controller."""

    id: str
    service: str
    runtime: str
    user: str | None
    build: str
    engine: str
    backend: str
    source: Source
    model: Model
    argv: list[str]
    env: dict[str, str]
    listen: str
    port: int
    launcher: str  # the unit, Quadlet or script
    tuning: Tuning = field(default_factory=Tuning)
    helpers: list[Model] = field(default_factory=list)  # a draft model, a projector
    embeddings: bool = False
    saves_slots: bool = False
    key_mark: str | None = None  # changes with a key from the inventory, and does not give it away
    # Facts that waver, as they were for this release. Later plans keep to them, so that they restart nothing.
    assumed: dict[str, int] = field(default_factory=dict)
    image: Image | None = None
    compose: str | None = None  # the file that the unit starts
    mounts: list[str] = field(default_factory=list)
    allow_nonsense: bool = False

    @property
    def models(self) -> list[Model]:
        return [self.model, *self.helpers]

    @property
    def url(self) -> str:
        return server_url(self.listen, self.port)

    @property
    def server(self) -> Path:
        return Path(self.argv[0])

    @property
    def threads(self) -> int:
        return int(self.argv[self.argv.index("--threads") + 1])

    def fingerprint(self) -> str:
        return digest(replace(self, id="", assumed={}))


@dataclass(frozen=True)
class FailedAttempt:
    release: str
    when: str
    cause: str


@dataclass(frozen=True)
class HistoryEntry:
    """One check of a release."""

    when: str
    by: str
    release: str
    build: str
    source: Source
    model: str
    stack: dict[str, str]  # the versions of kernel, driver, firmware, toolkit and Mesa
    cause: str | None = None  # if it failed
    tokens_per_second: float | None = None
    down_seconds: float | None = None
    run: str | None = None  # if it changed the release: the controller's time, and a mark of that run


@dataclass(frozen=True)
class History:
    entries: list[HistoryEntry] = field(default_factory=list)


@dataclass(frozen=True)
class Depth:
    """Repeats at one length of prompt."""

    asked: int
    tokens: int
    cached: int  # the most that any of them took from a cache
    prompt: list[float]
    generation: list[float]
    first_token: list[float]


@dataclass(frozen=True)
class Bench:
    when: str
    release: str  # or the other engine's name
    engine: str
    model: str
    backend: str
    offload: str
    gpu_memory: int | None
    threads: int | None
    depths: list[Depth]
    bandwidth: float | None = None  # bytes a second
    ram_per_token: int | None = None


@dataclass(frozen=True)
class Benches:
    results: list[Bench] = field(default_factory=list)  # the last of each release


@dataclass(frozen=True)
class Gate:
    drain_seconds: int = 60
    max_slowdown: int = 30  # in percent


@dataclass(frozen=True)
class Upkeep:
    notify_command: str | None = field(repr=False)
    self_mend: bool
    gates: dict[str, Gate]


@dataclass
class UpkeepNotes:
    """Digests of what was told and of each service's last mend, so that neither is repeated."""

    told: list[str] = field(default_factory=list)
    tried: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Wishes:
    """What one prefix or container asks of a whole machine."""

    swappiness: int | None = None
    swap_off: bool = False
    swap_file: int = 0
    huge_pages: int = 0  # in bytes, as are the other sizes
    transparent_huge_pages: bool = False
    governor: str | None = None
    gpu_memory: int = 0
    nvidia_nodes: bool = False
    lockers: list[str] = field(default_factory=list)  # users whose logins may lock memory
    memberships: dict[str, list[int]] = field(default_factory=dict)
    hold_driver: bool = False
    groups: list[int] = field(default_factory=list)  # gids that units name, and that have no group but ours


@dataclass(frozen=True)
class Replaced:
    earlier: str | None
    ours: str


@dataclass
class TuningRecord:
    """Everyone's wishes, and how to take back what was done for them."""

    wishes: dict[str, Wishes] = field(default_factory=dict)
    values: dict[str, Replaced] = field(default_factory=dict)
    swaps: dict[str, int] = field(default_factory=dict)  # those turned off, with their priorities
    members: dict[str, list[int]] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    module_options: list[str] = field(default_factory=list)  # in the initramfs
    kernel_arguments: list[str] = field(default_factory=list)
    kept_initramfs: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)


@dataclass
class ContainerRecord:
    """What `uninstall` takes back from a container's configuration."""

    options: dict[str, Replaced] = field(default_factory=dict)
    raw: dict[str, str] = field(default_factory=dict)
    restart_due: bool = False


def server_url(address: str, port: int) -> str:
    """As the host itself reaches it."""
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
