"""What the probe finds. None means unknown."""

from dataclasses import dataclass, field

from ..models.on_disk import ModelOnDisk
from ..stored import Build, ContainerRecord, FailedAttempt, HistoryEntry, Model, Release, State, TuningRecord


@dataclass(frozen=True)
class System:
    id: str | None
    version: str | None
    name: str | None
    relatives: list[str]
    codename: str | None
    has_systemd: bool | None
    is_proxmox: bool
    has_subscription: bool


@dataclass(frozen=True)
class Kernel:
    release: str | None
    next_release: str | None
    next_has_initramfs: bool
    with_nvidia: list[str]  # of those two, the ones that have NVIDIA's module
    secure_boot: bool
    container: str | None


@dataclass(frozen=True)
class AptSource:
    file: str
    uri: str
    suite: str
    components: list[str]
    signed_by: str | None


@dataclass(frozen=True)
class Gpu:
    address: str
    vendor: str
    pci_id: str
    architecture: str | None
    integrated: bool
    driver: str | None
    render_node: str | None
    own_memory: int | None = None
    shared_memory: int | None = None  # how much of the RAM it may map
    used_memory: int | None = None

    @property
    def label(self) -> str:
        kind = f"{'Intel' if self.vendor == 'intel' else self.vendor.upper()} {'iGPU' if self.integrated else 'GPU'}"
        return f"the {kind} {self.pci_id}" + (f" ({self.architecture})" if self.architecture else "")


@dataclass(frozen=True)
class GpuUser:
    pid: int
    name: str
    unit: str | None
    sizes: dict[str, int]  # by each GPU's address

    @property
    def size(self) -> int:
        return sum(self.sizes.values())


@dataclass(frozen=True)
class Firewall:
    """One that turns away what it is not told to let in."""

    name: str
    open_ports: list[list[int]]  # the first and last of each range
    is_read: bool


@dataclass(frozen=True)
class NvidiaDriver:
    loaded: str | None
    libraries: str | None
    has_module_source: bool
    in_cdi_file: str | None = None
    is_compute_only: bool = False


@dataclass(frozen=True)
class CudaToolkit:
    root: str
    version: str
    files: str  # where include/ is: the root, or in conda's layout a folder under targets/
    newest_gcc: int | None
    lacks: list[str]


@dataclass(frozen=True)
class RocmToolkit:
    root: str
    version: str
    compiler: str | None
    kernels: list[str]  # the architectures that rocBLAS has
    lacks: list[str]


@dataclass(frozen=True)
class Cpu:
    architecture: str | None
    name: str | None
    flags: list[str]
    allowed: list[int]
    cores: list[list[int]]  # the allowed CPUs, by physical core
    fast: list[int]  # those on performance cores; all of them where there is one kind
    sees_all: bool  # no cpuset narrows them
    quota: float | None  # in CPUs


@dataclass(frozen=True)
class Memory:
    total: int | None
    available: int | None
    limited_by_cgroup: bool


@dataclass(frozen=True)
class Swap:
    path: str
    size: int
    used: int
    priority: int


@dataclass(frozen=True)
class Boot:
    arguments: list[str]  # of the running kernel
    ttm: str  # the module's name
    ttm_is_built_in: bool
    sets_gtt_size: bool  # somebody else gives amdgpu that option
    has_grub: bool
    proxmox_command_line: str | None
    uses_proxmox_tool: bool
    initramfs_size: int | None
    is_fat: bool
    free: int | None


@dataclass(frozen=True)
class Tunables:
    """What tuning may change, as it is now."""

    memory: int | None  # of the machine or container, whatever limit the probe's own session has
    available: int | None
    values: dict[str, str]  # by path in /proc/sys and /sys
    files: dict[str, str]  # ours
    governors: list[str]
    huge_page_size: int
    swaps: list[Swap]
    swap_file_size: int | None
    swap_file_system: str | None
    swap_file_room: int | None
    unit_memlock: int | None  # the most that a unit can be given; None for no limit
    login_memlock: int | None
    boot: Boot
    groups: dict[str, int]
    memberships: dict[str, list[int]]  # of the users asked about that exist
    record: TuningRecord
    held: list[str] = field(default_factory=list)  # packages


@dataclass(frozen=True)
class Effect:
    """A setting, as the running process shows it."""

    setting: str
    holds: bool
    seen: str


@dataclass(frozen=True)
class Inside:
    """A running container, as its node sees it."""

    address: str | None
    host_keys: list[str]
    root_keys: list[str]
    groups: dict[str, int]
    devices: list[str]
    has_ssh: bool
    has_models: bool  # something is in the folder for them


@dataclass(frozen=True)
class Container:
    taken_by: str | None  # what has its id, other than a container on this node
    options: dict[str, str] | None  # None if there is no such container
    raw: dict[str, str]
    pending: dict[str, str | None]
    inside: Inside | None
    record: ContainerRecord
    bridges: list[str]
    storages: dict[str, list[str]]  # by content, the roomiest first; read only when a disk may be needed


@dataclass(frozen=True)
class Folder:
    """A folder that we write to, or will create."""

    path: str
    device: int | None = None
    free: int | None = None
    writable: bool | None = None
    noexec: bool = False
    unmounted: str | None = None  # a mount point on the way that /etc/fstab names, and that has no disk now
    closed_at: str | None = None  # the outermost folder on the way that other users cannot enter
    open_at: str | None = None  # the first one on the way that others can write to


@dataclass(frozen=True)
class ContainerTool:
    """Docker or Podman, where it is installed. It is asked only if a service wants it."""

    lacks: list[str]  # of our names for its parts
    problem: str | None = None
    images: list[str] | None = None  # ours
    has_cdi: bool | None = None
    folder: Folder | None = None  # for images


@dataclass(frozen=True)
class Listener:
    address: str
    port: int
    program: str | None
    service: str | None = None  # one of ours


@dataclass(frozen=True)
class OwnModel:
    """A model that the host has at the path which the user named."""

    found: ModelOnDisk | None = None
    problem: str | None = None
    # Each part and what it links to, with the outermost folder on the way that other users cannot enter
    closed_at: dict[str, str | None] = field(default_factory=dict)
    private: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StoredModel:
    model: Model
    missing: int  # bytes
    whole: bool


@dataclass(frozen=True)
class Part:
    """Of the software under a service."""

    version: str
    since: float = 0  # when it was installed, where that matters


@dataclass(frozen=True)
class Libraries:
    """Those that a build loads."""

    missing: list[str]
    toolkit: Part | None


@dataclass(frozen=True)
class Deployed:
    """A service as it is now."""

    current: Release | None
    previous: Release | None
    files: dict[str, str]  # that start it
    state: str  # serving, loading, stopped, failed, or installed for runtime none
    pid: int | None
    port: int | None  # of that process
    enabled: bool
    stale: bool  # it runs something other than its current release
    has_key: bool
    failed_attempt: FailedAttempt | None
    key_mark: str | None = None
    held: int = 0  # memory that a restart would free
    effects: list[Effect] = field(default_factory=list)
    started: float | None = None  # when the process did
    retrying: bool = False  # it has failed, and systemd has not given up yet
    cause: str | None = None  # of that failure
    history: list[HistoryEntry] = field(default_factory=list)
    edited: bool = False  # those files are not its current release's

    @property
    def verified(self) -> HistoryEntry | None:
        """The last check that the current release passed."""
        passed = (entry for entry in reversed(self.history) if not entry.cause)
        return next((entry for entry in passed if self.current and entry.release == self.current.id), None)


@dataclass(frozen=True)
class Managed:
    """Everything of ours on the host."""

    state: State | None = None
    builds: dict[str, Build] = field(default_factory=dict)
    models: list[StoredModel] = field(default_factory=list)
    services: dict[str, Deployed] = field(default_factory=dict)
    foreign_units: list[str] = field(default_factory=list)  # with names like ours
    in_the_way: list[str] = field(default_factory=list)  # other people's files under our names
    commands: dict[str, str] = field(default_factory=dict)  # names like ours on the PATH, and where they lead
    blocks_nouveau: bool = False
    dialects: dict[str, list[str] | None] = field(default_factory=dict)  # of each build
    libraries: dict[str, Libraries] = field(default_factory=dict)  # likewise
    replayable: list[str] = field(default_factory=list)  # builds whose source is here
    core: str | None = None  # the version of our copy
    upkeep_files: dict[str, str] = field(default_factory=dict)
    upkeep_mark: str | None = None
    busy: str | None = None  # who holds the lock


@dataclass(frozen=True)
class Host:
    system: System
    cpu: Cpu
    memory: Memory
    prefix: Folder
    models_folder: Folder
    system_folder: Folder
    packages: dict[str, str] | None  # with their versions
    users: list[str]
    apt_sources: list[AptSource]
    kernel: Kernel
    gpus: list[Gpu]
    nvidia: NvidiaDriver
    cuda_toolkits: list[CudaToolkit]
    rocm_toolkits: list[RocmToolkit]
    tunables: Tunables
    device_groups: dict[str, int] = field(default_factory=dict)
    closed_devices: list[str] = field(default_factory=list)  # no group opens these to a service
    is_root: bool | None = None
    addresses: list[str] | None = None  # of those asked about, the ones that the host has
    interfaces: dict[str, list[str]] = field(default_factory=dict)
    firewall: Firewall | None = None
    gpu_users: list[GpuUser] = field(default_factory=list)
    listeners: list[Listener] = field(default_factory=list)
    own_models: dict[str, OwnModel] = field(default_factory=dict)
    managed: Managed = field(default_factory=Managed)
    container: Container | None = None  # the one asked about, on a Proxmox node
    guests: list[str] = field(default_factory=list)  # that run on a Proxmox node, if asked for
    stack: dict[str, Part] = field(default_factory=dict)
    booted: float = 0
    container_tools: dict[str, ContainerTool] = field(default_factory=dict)
    has_cdi_tool: bool = False  # NVIDIA's
    controllers: list[str] | None = None  # of cgroups
    other_prefixes: list[str] = field(default_factory=list)  # in use, and the default for another runtime

    @property
    def is_live(self) -> bool:
        """Or else it was read from a folder or foreseen, and what it lacks is unknown."""
        return self.is_root is not None
