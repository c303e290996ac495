"""The records that hosts keep. Later releases must open these: add fields with defaults, remove none."""

from dataclasses import dataclass, field
from pathlib import Path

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

    @property
    def paths(self) -> list[Path]:
        return [Path(self.folder, Path(file.name).name) for file in self.files]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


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
    launcher: str  # the unit, or the script

    @property
    def url(self) -> str:
        return server_url(self.listen, self.port)


@dataclass(frozen=True)
class FailedAttempt:
    release: str
    when: str
    cause: str


def server_url(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
