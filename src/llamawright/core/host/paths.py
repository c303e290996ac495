"""Folders and model files on the live host: room in them, and who can reach them."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from ..errors import BadInput
from ..launch import open_to_others
from ..models.on_disk import ModelOnDisk, inspect_model, list_parts
from ..stored import Model
from .facts import Folder, OwnModel
from .root import THIS_MACHINE


def expand(name: str) -> Path:
    """`~` is the home of the user who logged in, with or without sudo."""
    if name.startswith("~/") and os.geteuid() == 0:
        name = f"~{os.environ.get('SUDO_USER', '')}{name[1:]}"
    return Path(os.path.expanduser(name))


def closed_at(path: Path) -> str | None:
    """The outermost folder above a path that other users cannot enter."""
    for folder in reversed(path.parents):
        if folder.is_dir() and not folder.stat().st_mode & stat.S_IXOTH:
            return str(folder)
    return None


def _mount_points(table: str) -> set[Path]:
    fields = re.findall(r"^[ \t]*[^#\s]\S*[ \t]+(/\S+)", THIS_MACHINE.text(table), re.MULTILINE)
    return {Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)) for field in fields}


def _unmounted_above(path: Path) -> str | None:
    missing = _mount_points("/etc/fstab") - _mount_points("/proc/mounts")
    return next((str(folder) for folder in (path, *path.parents) if folder in missing), None)


def read_folder(name: str) -> Folder:
    path = expand(name).resolve()
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    if not existing.is_dir():
        raise BadInput(f"{existing} is a file, so {path} cannot be a folder. Choose another.")
    disk = os.statvfs(existing)
    return Folder(
        path=str(path),
        device=existing.stat().st_dev,
        free=disk.f_bavail * disk.f_frsize,
        writable=os.access(existing, os.W_OK),
        noexec=bool(disk.f_flag & os.ST_NOEXEC),
        unmounted=_unmounted_above(path),
        closed_at=closed_at(path / "file"),
        open_at=str(shared) if (shared := open_to_others(path, 0)) else None,
    )


def read_own_model(name: str, known: Iterable[Model]) -> OwnModel | None:
    """The model at a path, or None if the host has nothing there."""
    path = expand(name)
    if not path.is_absolute():
        return None
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        found = _recognise(path, known) or inspect_model(path)
    except BadInput as error:
        return OwnModel(problem=str(error))
    parts = [Path(found.folder, file.name) for file in found.files]
    return OwnModel(
        found=found,
        closed_at={str(each): closed_at(each) for part in parts for each in (part, part.resolve())},
        private=[str(part) for part in parts if _is_private(part)],
    )


def _recognise(path: Path, known: Iterable[Model]) -> ModelOnDisk | None:
    """Spares a run that changes nothing from reading the header again."""
    folder, files = str(path.parent.resolve()), list_parts(path)
    for model in known:
        if (model.folder, model.files) == (folder, files) and model.shape:
            return ModelOnDisk(folder, files, model.trained_context, model.shape)
    return None


def _is_private(path: Path) -> bool:
    # Whether an ACL lets the service in shows in the release's check.
    return not path.stat().st_mode & stat.S_IROTH and "system.posix_acl_access" not in os.listxattr(path)
