"""Read a GGUF file's header, and from it tell the model's shape and whether the file is whole."""

import math
import re
import struct
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from ..errors import BadInput
from ..sizes import MIB, size_text
from .shape import MAX_LAYERS, Shape

MAX_HEADER = 256 * MIB  # real ones, vocabulary included, stay under 20 MiB
MAX_ENTRIES = 100_000
MAX_STRINGS = 5_000_000
MAX_NUMBERS, MAX_ARRAYS = 512, 64  # in a shape, which must stay small; real models have far fewer

_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_IMPOSSIBLE_COUNT = "is damaged: its header holds an impossible count. Get the file again."

_LAYER = re.compile(r"blk\.([0-9]{1,20})\.(ffn_(?:up|down|gate|gate_up)_(?:ch)?exps)?")  # as --n-cpu-moe matches
_INPUTS = ("token_embd.", "position_embd.", "token_types.", "per_layer_token_embd.")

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
    shape: Shape


class _Tensor(NamedTuple):
    offset: int
    size: int | None  # unknown for a fork's own type
    name: str


class _Numbers(NamedTuple):
    layout: str
    data: bytes


class _Strings(NamedTuple):
    length: int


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
            raise BadInput(_IMPOSSIBLE_COUNT)
        return count

    def string(self) -> str:
        return self.take(int.from_bytes(self.take(8), "little")).decode(errors="replace")

    def skip_strings(self, count: int) -> None:
        """Read in large steps, but never too far: every string still to come takes at least 8 bytes."""
        length_at = struct.Struct("<Q").unpack_from
        data, at = b"", 0
        while count:
            data, at = data[at:] + self.take(8 * count + at - len(data))[max(at - len(data), 0) :], 0
            last = len(data) - 8
            while at <= last:
                at += 8 + length_at(data, at)[0]
                count -= 1
        self.take(at - len(data))

    def value(self) -> Any:
        kind = self.scalar("I")
        if kind == _STRING:
            return self.string()
        if kind != _ARRAY:
            return self.scalar(_scalar_code(kind))
        if (kind := self.scalar("I")) != _STRING:
            code, count = _scalar_code(kind), self.scalar("Q")
            data = self.take(count * struct.calcsize(code))
            return _Numbers(f"<{count}{code}", data) if count <= MAX_LAYERS else None
        count = self.count("Q", self.strings_left)
        self.strings_left -= count
        self.skip_strings(count)
        return _Strings(count)

    def tensor(self) -> _Tensor:
        name, dimensions = self.string(), self.count("I", 4)
        *lengths, kind, offset = struct.unpack(f"<{dimensions}QIQ", self.take(8 * dimensions + 12))
        size = math.prod(lengths) // _BLOCKS[kind][0] * _BLOCKS[kind][1] if kind in _BLOCKS else None
        return _Tensor(offset, size, name)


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
    tensor_count, entries = reader.count("Q", MAX_ENTRIES), reader.count("Q", MAX_ENTRIES)
    metadata = {reader.string(): reader.value() for _ in range(entries)}
    numbers = {key: int(value) for key, value in metadata.items() if isinstance(value, int) and value > 0}
    tensors = [reader.tensor() for _ in range(tensor_count)]
    start = reader.position + (-reader.position % numbers.get("general.alignment", 32) if tensors else 0)
    if (whole := start + max((each.offset + (each.size or 0) for each in tensors), default=0)) > size:
        raise BadInput(f"is truncated: it has {size:,} of {whole:,} bytes ({size_text(whole)}). Get the file again.")
    shape = _shape(metadata, tensors, size - start)
    return Header(shape.number("context_length") or None, numbers.get("split.count", 1), shape)


def _shape(metadata: dict[str, Any], tensors: list[_Tensor], data_size: int) -> Shape:
    architecture = metadata.get("general.architecture")
    architecture = architecture[:64] if isinstance(architecture, str) else ""
    numbers, arrays = _counts(metadata, f"{architecture}.")
    sizes = _sizes(tensors, data_size)
    in_layers = {name: match for name in sizes if (match := _LAYER.match(name))}
    layers = max((int(match[1]) + 1 for match in in_layers.values()), default=0)
    if max(layers, numbers.get("block_count", 0)) > MAX_LAYERS:
        raise BadInput(_IMPOSSIBLE_COUNT)
    dense, experts = [0] * layers, [0] * layers
    for name, match in in_layers.items():
        (experts if match[2] else dense)[int(match[1])] += sizes[name]
    inputs = sum(size for name, size in sizes.items() if name.startswith(_INPUTS))
    tokens = metadata.get("tokenizer.ggml.tokens")
    return Shape(
        architecture,
        numbers,
        arrays,
        vocabulary=tokens.length if isinstance(tokens, _Strings) else numbers.get("vocab_size", 0),
        dense=dense,
        experts=experts,
        input=inputs,
        token_table=sizes.get("token_embd.weight", 0),
        output=sum(sizes.values()) - sum(dense) - sum(experts) - inputs,
        output_matrix=sizes.get("output.weight", 0),
        fused_experts=any(match[2] == "ffn_gate_up_exps" for match in in_layers.values()),
    )


def _counts(metadata: dict[str, Any], prefix: str) -> tuple[dict[str, int], dict[str, list[int]]]:
    """The architecture's whole numbers and short arrays. What no engine could take for a count is left out."""
    own = {key.removeprefix(prefix): metadata[key] for key in metadata if key.startswith(prefix) and len(key) < 128}
    numbers = {key: int(value) for key, value in own.items() if _is_count(value)}
    packed = {key: value for key, value in own.items() if isinstance(value, _Numbers)}
    if len(numbers) > MAX_NUMBERS or len(packed) > MAX_ARRAYS:
        raise BadInput(_IMPOSSIBLE_COUNT)
    arrays = {key: struct.unpack(*value) for key, value in packed.items()}
    return numbers, {key: list(map(int, items)) for key, items in arrays.items() if all(map(_is_count, items))}


def _is_count(value: object) -> bool:
    return isinstance(value, int) and 0 <= value < 2**32


def _sizes(tensors: list[_Tensor], data_size: int) -> dict[str, int]:
    """A tensor ends where the next begins, at the latest. That is all there is to know of a fork's own type."""
    sizes, end = {}, data_size
    for offset, size, name in sorted(tensors, key=lambda tensor: tensor.offset, reverse=True):
        sizes[name] = end - offset if size is None else min(size, end - offset)
        end = offset
    return sizes


def _what_else(start: bytes) -> str:
    if not start:
        return "is empty. Get the file again."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not a model. Run `git lfs pull`, or name the model as owner/repo:QUANT."
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "is a web page, not a model. Use the file's download link, or name it as owner/repo:QUANT."
    return "is not a GGUF file. Name a model in GGUF format."
