"""Where everything lives on a host."""

from dataclasses import dataclass
from pathlib import Path

from . import launch
from .records import digest

DEFAULT_SERVICE = "chat"
UNIT_FOLDER = Path("/etc/systemd/system")
# Of the folders that outrank that one (systemd.unit(5)), this is one that a reboot empties.
TRIAL_UNIT_FOLDER = Path("/run/systemd/system.control")
QUADLET_FOLDER = Path("/etc/containers/systemd")
COMMAND_FOLDER = Path("/usr/local/bin")
NOUVEAU_BLOCK = Path("/etc/modprobe.d/llamawright-nouveau.conf")
# Debian gives no account an id from 65000 to 65533, and systemd's dynamic users end at 65519.
# Unlike `nobody`, no other process runs as it, so none can tamper with a build.
BUILD_ID = 65529
CONTAINER_ID = 65528  # of servers in containers, each of which sees only its own key
_LONGEST_USER_NAME = 31
SERVER_IN_IMAGE = Path("/engine/llama-server")

NODE_PREFIX = Path("/var/lib/llamawright-node")  # on a Proxmox node, for its containers


def unit_name(service: str) -> str:
    return f"llamawright-{service}.service"


def user_name(service: str) -> str:
    name = f"llamawright-{service}"
    return name if len(name) <= _LONGEST_USER_NAME and "." not in name else f"llamawright-{digest(service)}"


@dataclass(frozen=True)
class ServiceFolder:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def key(self) -> Path:
        return self.path / "api-key"

    @property
    def key_mark(self) -> Path:
        return self.path / "api-key.mark"

    @property
    def releases(self) -> Path:
        return self.path / "releases"

    @property
    def current(self) -> Path:
        return self.path / "current"

    @property
    def previous(self) -> Path:
        return self.path / "previous"

    @property
    def script(self) -> Path:
        return self.current / "run"

    @property
    def failed_attempt(self) -> Path:
        return self.path / "failed.json"

    @property
    def history(self) -> Path:
        return self.path / "history.json"

    @property
    def benches(self) -> Path:
        return self.path / "benches.json"

    @property
    def slots(self) -> Path:
        return self.path / "slots"

    @property
    def compose(self) -> Path:
        return self.path / "compose.yaml"

    @property
    def trial_compose(self) -> Path:
        return self.path / "compose.trial.yaml"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def check_log(self) -> Path:
        return self.path / "check.log"


class Layout:
    def __init__(self, prefix: str | Path) -> None:
        self.prefix = Path(prefix)
        self.state = self.prefix / "llamawright.json"
        self.lock = self.prefix / "llamawright.lock"
        self.upkeep = self.prefix / "llamawright-upkeep.json"
        self.upkeep_notes = self.prefix / "llamawright-upkeep-notes.json"
        self.core = self.prefix / launch.FOLDER
        self.builds = self.prefix / "builds"
        self.jobs = self.prefix / "jobs"
        self.logs = self.prefix / "logs"
        self.services = self.prefix / "services"
        self.uploads = self.prefix / "uploads"
        self.work = self.prefix / "work"
        self.images = f"localhost/llamawright-{digest(str(self.prefix))}"  # their repository, in Docker or Podman
        # Not among `folders`: users may keep their own files there.
        self.default_models = self.prefix / "models"

    @property
    def folders(self) -> list[Path]:
        """The folders that `uninstall` removes whole."""
        return [self.builds, self.core, self.jobs, self.logs, self.services, self.uploads, self.work]

    def service(self, name: str) -> ServiceFolder:
        return ServiceFolder(self.services / name)

    def build_archive(self, build_id: str) -> Path:
        return self.builds / f"{build_id}.tar.gz"

    def build_source(self, build_id: str) -> Path:
        return self.builds / f"{build_id}.source.tar.gz"

    def build_replay(self, build_id: str) -> Path:
        return self.builds / f"{build_id}.replay.json"

    def container_record(self, container_id: int | str) -> Path:
        return self.prefix / f"container-{container_id}.json"

    def server(self, build_id: str) -> Path:
        return self.builds / build_id / "llama-server"
