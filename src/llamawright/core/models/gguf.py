"""Read a GGUF file's header, and from it tell whether the file is whole."""

import math
import struct
from dataclasses import dataclass
from typing import IO, Any

from ..errors import BadInput
from ..sizes import MIB, size_text

MAX_HEADER = 256 * MIB  # real ones, vocabulary included, stay under 20 MiB
MAX_ENTRIES = 100_000
MAX_STRINGS = 5_000_000

_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9

# ggml_type: (weights in a block, bytes in a block)
_BLOCKS = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34), 9: (32, 36),
    10: (256, 84), 11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 15: (256, 292),
    16: (256, 66), 17: (256, 74), 18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110), 22: (256, 82),
    23: (256, 136), 24: (1, 1), 25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8), 29: (256, 56), 30: (1, 2),
    34: (256, 54), 35: (256, 66), 39: (32, 17), 40: (64, 36), 41: (128, 18), 42: (64, 18), 43: (1, 1),
}  # fmt: skip


@dataclass(frozen=True)
class Header:
    trained_context: int | None
    parts: int


class _Reader:
    """Reads forwards only, so that a download serves as well as a file."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.position = 0
        self.strings_left = MAX_STRINGS

    def take(self, count: int) -> bytes:
        self.position += count
        if self.position > MAX_HEADER:
            raise BadInput("is damaged: its header claims an impossible size. Get the file again.")
        data = self.stream.read(count)
        if len(data) < count:
            raise BadInput("is truncated: it ends inside its header. Get the file again.")
        return data

    def scalar(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self.take(struct.calcsize(code)))[0]

    def count(self, code: str, most: int) -> int:
        if (count := int(self.scalar(code))) > most:
            raise BadInput("is damaged: its header holds an impossible count. Get the file again.")
        return count

    def string(self) -> bytes:
        return self.take(int.from_bytes(self.take(8), "little"))

    def value(self) -> Any:
        kind = self.scalar("I")
        if kind == _STRING:
            return self.string().decode(errors="replace")
        if kind != _ARRAY:
            return self.scalar(_scalar_code(kind))
        if (kind := self.scalar("I")) != _STRING:
            return self.take(self.scalar("Q") * struct.calcsize(_scalar_code(kind)))
        count = self.count("Q", self.strings_left)
        self.strings_left -= count
        for _ in range(count):
            self.string()
        return None

    def tensor_end(self) -> int:
        self.string()
        weights = math.prod(int(self.scalar("Q")) for _ in range(self.count("I", 4)))
        kind, offset = self.scalar("I"), int(self.scalar("Q"))
        # A fork's own type has no known size, so only its start can be checked.
        block_weights, block_bytes = _BLOCKS.get(kind, (1, 0))
        return offset + weights // block_weights * block_bytes


def _scalar_code(kind: int) -> str:
    if kind not in _SCALARS:
        raise BadInput("is damaged: its header holds an unknown type. Get the file again.")
    return _SCALARS[kind]


def read_header(stream: IO[bytes], size: int, name: str) -> Header:
    """Read no more than the header of a file of `size` bytes. Raises BadInput unless it is a whole GGUF."""
    try:
        return _read_header(_Reader(stream), size)
    except BadInput as error:
        raise BadInput(f"{name} {error}") from error


def _read_header(reader: _Reader, size: int) -> Header:
    if (magic := reader.take(min(size, 4))) != b"GGUF":
        raise BadInput(_what_else(magic + reader.stream.read(252)))
    if (version := reader.scalar("I")) not in {2, 3}:
        raise BadInput(f"has GGUF version {version}, and the engine reads 2 and 3. Get a newer file.")
    tensors, entries = reader.count("Q", MAX_ENTRIES), reader.count("Q", MAX_ENTRIES)
    metadata = {reader.string().decode(errors="replace"): reader.value() for _ in range(entries)}
    numbers = {key: value for key, value in metadata.items() if isinstance(value, int) and value > 0}
    data_size = max([reader.tensor_end() for _ in range(tensors)], default=0)
    padding = -reader.position % numbers.get("general.alignment", 32) if tensors else 0
    if (whole := reader.position + padding + data_size) > size:
        raise BadInput(f"is truncated: it has {size:,} of {whole:,} bytes ({size_text(whole)}). Get the file again.")
    return Header(
        trained_context=numbers.get(f"{metadata.get('general.architecture')}.context_length"),
        parts=numbers.get("split.count", 1),
    )


def _what_else(start: bytes) -> str:
    if not start:
        return "is empty. Get the file again."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not a model. Run `git lfs pull`, or name the model as owner/repo:QUANT."
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "is a web page, not a model. Use the file's download link, or name it as owner/repo:QUANT."
    return "is not a GGUF file. Name a model in GGUF format."
