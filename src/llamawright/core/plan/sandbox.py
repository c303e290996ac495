"""Let a sandboxed service reach its own files, wherever they are, without changing the user's folders."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from ..backends.base import Toolchain
from ..errors import BadInput
from ..host.facts import Host
from ..settings import Service
from ..stored import Model
from .arguments import files_to_read

# ProtectHome=tmpfs and PrivateTmp put empty folders over these.
_HIDDEN = ["/home", "/root", "/run/user", "/tmp", "/var/tmp"]
# llama.cpp would take options from the config.ini there, past the plan and its guards.
_ENGINES_CONFIG = "/etc/llama.cpp"


@dataclass(frozen=True)
class Sandbox:
    covers: list[str]  # folders that the service's user cannot enter, replaced by empty ones
    shut: list[str]  # folders that it must not read, if they exist
    binds: list[str]  # our files, mounted back inside
    needs: list[str]  # paths whose disks must be mounted first


def plan_sandbox(
    host: Host, service: Service, installed: list[Path], models: dict[str, Model], toolchain: Toolchain
) -> Sandbox:
    closed_at = {str(path): host.prefix.closed_at for path in installed}
    closed_at |= dict.fromkeys([*toolchain.library_folders, *files_to_read(service)])
    for key, model in models.items():
        if (own := host.own_models.get(service.model_names[key])) is None:
            closed_at |= {str(path): host.models_folder.closed_at for path in model.paths}
        elif own.private:
            raise BadInput(
                f"{service.setting(key)}: the service has its own user, who cannot read the model. "
                f"Run: chmod o+r {shlex.join(own.private)}"
            )
        else:
            closed_at |= own.closed_at
    closed_at |= {path: _ENGINES_CONFIG for path in closed_at if Path(path).is_relative_to(_ENGINES_CONFIG)}
    hidden = {path for path in closed_at if any(map(Path(path).is_relative_to, _HIDDEN))}
    blocked = {path: folder for path, folder in closed_at.items() if folder and path not in hidden}
    return Sandbox(
        covers=sorted(set(blocked.values())),
        shut=[_ENGINES_CONFIG] * (_ENGINES_CONFIG not in blocked.values()),
        binds=sorted({*hidden, *blocked}),
        needs=list(dict.fromkeys([host.prefix.path, *(model.folder for model in models.values())])),
    )
