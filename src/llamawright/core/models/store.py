"""The models that we downloaded or copied. Each has a folder, with a record that lists its files."""

import contextlib
import dataclasses
import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from .. import records
from ..errors import BadInput, Failure
from ..http import download
from ..jobs import Progress, try_lock
from ..sizes import MIB
from ..stored import MODEL_RECORD, Model, ModelFile
from .gguf import read_header

_TURN = ".download.lock"


def partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def stored_models(folders: Iterable[Path]) -> list[Model]:
    """Each is where its record is now. The owner may have moved it, and may have left a link."""
    places = (folder.parent.resolve() / folder.name for folder in folders)  # as the plan names them
    found = {folder: records.load(Model, folder / MODEL_RECORD) for folder in places}
    return [dataclasses.replace(model, folder=str(folder)) for folder, model in found.items() if model]


def is_whole(path: Path, file: ModelFile) -> bool:
    return path.is_file() and path.stat().st_size == file.size


def bytes_present(path: Path, file: ModelFile) -> int:
    if is_whole(path, file):
        return file.size
    return min(file.size, partial_path(path).stat().st_size) if partial_path(path).is_file() else 0


def folders_in(models_folder: Path) -> list[Path]:
    return [path.parent for path in sorted(models_folder.glob(f"*/{MODEL_RECORD}"))]


def stored_in(models_folder: Path) -> list[Model]:
    return stored_models(folders_in(models_folder))


def _take_unchanged_parts(model: Model) -> None:
    """Publishers upload the first part anew for a chat template alone."""
    others = (
        each for other in stored_in(Path(model.folder).parent) for each in zip(other.paths, other.files, strict=True)
    )
    whole = {file.sha256: path for path, file in others if file.sha256 and is_whole(path, file)}
    for path, file in zip(model.paths, model.files, strict=True):
        if file.sha256 in whole:
            with contextlib.suppress(OSError):  # it is there, or the disk has no hard links
                os.link(whole[file.sha256], path)


def reserve(model: Model) -> list[int]:
    """Record a model before its first byte arrives. Returns how much of each file is here."""
    Path(model.folder).mkdir(exist_ok=True)
    records.save(Path(model.folder, MODEL_RECORD), model)
    _take_unchanged_parts(model)
    return [bytes_present(path, file) for path, file in zip(model.paths, model.files, strict=True)]


def download_model(model: Model, urls: list[str], token: str | None, progress: Progress) -> None:
    reserve(model)
    finished = 0

    def report(size: int) -> None:
        progress.report(f"Downloading {model.label}", finished + size, model.size, "bytes")
        if finished + size > model.size:
            raise BadInput(f"{model.label} has grown since it was looked up. Run this again.")

    # Containers and hosts may share the folder, and the host's lock does not reach the others.
    with (turn := Path(model.folder, _TURN)).open("a", encoding="utf-8") as lock:
        while not try_lock(lock):
            progress.report(f"Waiting for another host's download of {model.label}")
            time.sleep(0.2)
        for path, file, url in zip(model.paths, model.files, urls, strict=True):
            if not is_whole(path, file):
                checksum = download(url, token, partial_path(path), report, progress.report)
                _accept(path, file, checksum, file.sha256)
            finished += file.size
    turn.unlink(missing_ok=True)


def accept_copy(model: Model, checksums: list[str], progress: Progress) -> None:
    """Check what the controller copied here against the controller's checksums."""
    checked = 0
    for path, file, expected in zip(model.paths, model.files, checksums, strict=True):
        if not is_whole(path, file):
            checksum = hashlib.sha256()
            with partial_path(path).open("rb") as stream:
                while chunk := stream.read(MIB):
                    checksum.update(chunk)
                    progress.report(f"Checking {model.label}", checked + stream.tell(), model.size, "bytes")
            _accept(path, file, checksum.hexdigest(), expected)
        checked += file.size
        partial_path(path).unlink(missing_ok=True)  # another run finished first


def _accept(path: Path, file: ModelFile, checksum: str, expected: str | None) -> None:
    partial = partial_path(path)
    try:
        if expected not in {None, checksum}:
            raise Failure(
                f"{path.name} arrived with SHA-256 {checksum}, not {expected}, and was discarded. "
                "Check the source, then run this again."
            )
        if not is_whole(partial, file):
            raise BadInput(f"{path.name} changed while it was fetched. Run this again.")
        with partial.open("rb") as stream:
            read_header(stream, file.size, path.name)
            os.fsync(stream.fileno())
    except Failure:
        partial.unlink()
        raise
    partial.chmod(0o644)
    partial.replace(path)


def remove(model: Model) -> None:
    ours = [Path(model.folder, name) for name in (_TURN, MODEL_RECORD)]
    for path in [*model.paths, *map(partial_path, model.paths), *ours]:
        path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # the user may have put something there
        Path(model.folder).rmdir()
