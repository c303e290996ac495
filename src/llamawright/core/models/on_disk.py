"""Inspect a model that is on a disk already."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import BadInput
from ..stored import ModelFile
from .gguf import read_header
from .names import check_part_count, part_names


@dataclass(frozen=True)
class ModelOnDisk:
    folder: str
    files: list[ModelFile]
    trained_context: int | None


def list_parts(path: Path) -> list[ModelFile]:
    files = []
    for part in map(path.with_name, part_names(path.name)):
        if part.is_dir():
            raise BadInput(f"{part} is a folder. Name the GGUF file in it.")
        if not part.is_file():
            raise BadInput(f"{part} is missing. Put every part of the model in that folder.")
        status = part.stat()
        files.append(ModelFile(part.name, status.st_size, stamp=str(status.st_mtime_ns)))
    return files


def inspect_model(path: Path) -> ModelOnDisk:
    files = list_parts(path)
    headers = []
    for file in files:
        with (part := path.with_name(file.name)).open("rb") as stream:
            headers.append(read_header(stream, file.size, str(part)))
    check_part_count(str(path), len(files), headers[0].parts)
    return ModelOnDisk(str(path.parent.resolve()), files, headers[0].trained_context)
