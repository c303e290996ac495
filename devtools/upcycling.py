"""A MoE of any size that answers as a small dense model does, since every expert is a copy of its one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

EXPERTS_USED = 8
# It has Llama's layers, and both engines run it. The tested ik_llama garbles Llama's own MoE.
_ARCHITECTURE = "ernie4_5-moe"
_FEED_FORWARD = ("ffn_gate.weight", "ffn_up.weight", "ffn_down.weight")


def upcycle(dense: Path, target: Path, experts: int) -> None:
    """The router shares a weight of one among the experts that it picks, so which it picks does not matter."""
    reader, writer = gguf.GGUFReader(dense), gguf.GGUFWriter(target, _ARCHITECTURE)
    for name, field in reader.fields.items():
        if not name.startswith("GGUF.") and name != "general.architecture":
            key = name.replace("llama.", f"{_ARCHITECTURE}.")
            writer.add_key_value(key, field.contents(), field.types[0], field.types[-1])
    writer.add_expert_feed_forward_length(reader.fields["llama.feed_forward_length"].contents())
    writer.add_interleave_moe_layer_step(1)
    writer.add_leading_dense_block_count(0)
    writer.add_expert_count(experts)
    writer.add_expert_used_count(EXPERTS_USED)
    tensors = list(_tensors(reader, experts))
    for name, data, kind in tensors:
        writer.add_tensor_info(name, data.shape, data.dtype, data.nbytes, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _, data, _ in tensors:
        writer.write_tensor_data(np.ascontiguousarray(data))
    writer.close()


def _tensors(reader: gguf.GGUFReader, experts: int) -> Iterator[tuple[str, NDArray[Any], gguf.GGMLQuantizationType]]:
    random = np.random.default_rng(0)
    for tensor in reader.tensors:
        name, data = tensor.name, tensor.data
        if name.endswith("ffn_norm.weight"):
            router = random.standard_normal((experts, len(data)), dtype=np.float32) / len(data)
            yield name.replace("ffn_norm", "ffn_gate_inp"), router, gguf.GGMLQuantizationType.F32
        if name.endswith(_FEED_FORWARD):
            name, data = name.replace(".weight", "_exps.weight"), np.broadcast_to(data, (experts, *data.shape))
        yield name, data, tensor.tensor_type
