"""Make a GGUF of SmolLM2-135M-Instruct with numpy alone; the engine's own converter needs torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
import numpy as np
from numpy.typing import NDArray

from llamawright.core.errors import Failure

REPO, COMMIT = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def convert(downloads: Path, target: Path) -> None:
    try:
        paths = [
            Path(huggingface_hub.hf_hub_download(REPO, name, revision=COMMIT, local_dir=downloads)) for name in FILES
        ]
    except Exception as error:  # the library's HTTP client, and so its errors, differ between versions
        raise Failure(f"cannot download {REPO}: {error}") from error
    config, tokenizer, tokenizer_config = (json.loads(path.read_bytes()) for path in paths[:3])
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, tokenizer, tokenizer_config["chat_template"])
    _add_weights(writer, config, paths[3])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name(REPO.partition("/")[2])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], chat: str) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat)


def _tensors(safetensors: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    content = np.memmap(safetensors, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if name != "__metadata__":
            first, last = (start + offset for offset in entry["data_offsets"])
            # bfloat16 is the upper half of a float32.
            yield (name, (content[first:last].view("<u2").astype("<u4") << 16).view("<f4").reshape(entry["shape"]))


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], safetensors: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    # The engine rotates neighbouring rows of a head, where transformers pairs its two halves.
    paired = np.arange(head_size).reshape(2, -1).T.ravel()
    for name, weights in _tensors(safetensors):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights.reshape(-1, head_size, weights.shape[1])[:, paired].reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(str(names.get_name(name, [".weight"])), gguf.quantize(weights, kind), raw_dtype=kind)
