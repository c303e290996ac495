"""What the probe finds. None means unknown."""

from dataclasses import dataclass, field

from ..models.on_disk import ModelOnDisk
from ..stored import Build, FailedAttempt, Model, Release, State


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

    @property
    def label(self) -> str:
        kind = f"{'Intel' if self.vendor == 'intel' else self.vendor.upper()} {'iGPU' if self.integrated else 'GPU'}"
        return f"the {kind} {self.pci_id}" + (f" ({self.architecture})" if self.architecture else "")


@dataclass(frozen=True)
class NvidiaDriver:
    loaded: str | None
    libraries: str | None
    has_module_source: bool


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
    cores: int | None  # physical performance cores among `allowed`
    quota: float | None  # in CPUs


@dataclass(frozen=True)
class Memory:
    total: int | None
    available: int | None
    limited_by_cgroup: bool


@dataclass(frozen=True)
class Folder:
    """A folder that we write to, or will create."""

    path: str
    device: int | None = None
    free: int | None = None
    writable: bool | None = None
    closed_at: str | None = None  # the outermost folder on the way that other users cannot enter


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
class Deployed:
    """A service as it is now."""

    current: Release | None
    previous: Release | None
    launcher: str | None
    state: str  # serving, loading, stopped, failed, or installed for runtime none
    pid: int | None
    port: int | None  # of that process
    enabled: bool
    stale: bool  # it runs something other than its current release
    has_key: bool
    failed_attempt: FailedAttempt | None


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
    device_groups: dict[str, int] = field(default_factory=dict)
    is_root: bool | None = None
    addresses: list[str] | None = None  # of those asked about, the ones that the host has
    listeners: list[Listener] = field(default_factory=list)
    own_models: dict[str, OwnModel] = field(default_factory=dict)
    managed: Managed = field(default_factory=Managed)
