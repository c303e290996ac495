"""Well-known models as true headers on sparse files. An engine can budget them, but their weights are all zero."""

import math
import struct
from pathlib import Path

import gguf
from gguf import GGMLQuantizationType as Type


def _string(text):
    return struct.pack("<Q", len(data := text.encode())) + data


def _value(value):
    """Bytes pass as they are, type and all."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return struct.pack("<I", 8) + _string(value)
    if isinstance(value, list):
        items = [_value(item) for item in value]
        kind = items[0][:4] if items else struct.pack("<I", 4)
        return struct.pack("<I", 9) + kind + struct.pack("<Q", len(items)) + b"".join(item[4:] for item in items)
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    if isinstance(value, float):
        return struct.pack("<If", 6, value)
    return struct.pack("<II", 4, value) if 0 <= value < 2**32 else struct.pack("<Iq", 11, value)


def header_bytes(metadata, tensors):
    """The header, and the size of its file. `tensors` maps names to a type and dimensions, the row's length first."""
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(metadata))]
    parts += [_string(key) + _value(value) for key, value in metadata.items()]
    offset = 0
    for name, (kind, *lengths) in tensors.items():
        parts += [_string(name), struct.pack(f"<I{len(lengths)}QIQ", len(lengths), *lengths, kind, offset)]
        block_weights, block_bytes = gguf.GGML_QUANT_SIZES.get(kind, (2, 1))  # a fork's type takes four bits here
        offset += math.prod(lengths) // block_weights * block_bytes
        offset += -offset % 32
    header = b"".join(parts)
    return header, len(header) + -len(header) % 32 + offset


def write_sparse(path, metadata, tensors, parts=1):
    """Returns the file, or the first of its parts."""
    paths, names = [Path(path)], list(tensors)
    if parts > 1:
        paths = [paths[0].with_stem(f"{paths[0].stem}-{part + 1:05}-of-{parts:05}") for part in range(parts)]
    for part, each in enumerate(paths):
        own = {} if part else dict(metadata)
        if parts > 1:
            own["split.no"], own["split.count"] = struct.pack("<IH", 2, part), struct.pack("<IH", 2, parts)
            own["split.tensors.count"] = struct.pack("<Ii", 5, len(names))
        share = names[part * len(names) // parts : (part + 1) * len(names) // parts]
        header, size = header_bytes(own, {name: tensors[name] for name in share})
        with each.open("wb") as file:
            file.write(header)
            file.truncate(size)
    return paths[0]


def _vocabulary(size):
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    rest = b"".join([b"\7\0\0\0\0\0\0\0t%06d" % number for number in range(size - len(tokens))])
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": struct.pack("<IIQ", 9, 8, size) + b"".join(map(_string, tokens)) + rest,
    }


def _write_model(path, architecture, numbers, vocabulary, layers, *, tied=False, parts=1, outside=None):
    width = numbers["embedding_length"]
    numbers = {"block_count": len(layers), "attention.layer_norm_rms_epsilon": 1e-6, **numbers}
    metadata = {"general.architecture": architecture} | {f"{architecture}.{key}": numbers[key] for key in numbers}
    table = Type.Q8_0 if width % 256 else Type.Q6_K
    tensors = {"token_embd": (table, width, vocabulary), **(outside or _norms(width, "output_norm"))}
    if not tied:
        tensors["output"] = (table, width, vocabulary)
    tensors |= {f"blk.{index}.{name}": layer[name] for index, layer in enumerate(layers) for name in layer}
    bare = (".bias", ".ssm_a", ".ssm_d")
    tensors = {name if name.endswith(bare) else f"{name}.weight": tensor for name, tensor in tensors.items()}
    return write_sparse(path, metadata | _vocabulary(vocabulary), tensors, parts)


def _numbers(context, width, feed_forward, heads, kv_heads, head_size):
    return {
        "context_length": context,
        "embedding_length": width,
        "feed_forward_length": feed_forward,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head_size,
        "attention.value_length": head_size,
    }


def _norms(width, *names):
    return dict.fromkeys(names, (Type.F32, width))


def _attention(kind, width, queries, keys):
    return {
        "attn_norm": (Type.F32, width),
        "attn_q": (kind, width, queries),
        "attn_k": (kind, width, keys),
        "attn_v": (kind, width, keys),
        "attn_output": (kind, queries, width),
    }


def _feed_forward(kind, width, inner, suffix="", *count):
    up, down = (kind, width, inner, *count), (kind, inner, width, *count)
    return {f"ffn_gate{suffix}": up, f"ffn_up{suffix}": up, f"ffn_down{suffix}": down}


def _experts(kind, width, inner, count):
    return {"ffn_gate_inp": (Type.F32, width, count), **_feed_forward(kind, width, inner, "_exps", count)}


def _write_qwen35(path, architecture, numbers, kind, count, value_heads, feed_forward, mtp):
    """Three gated delta-net layers, then one of attention."""
    width, inner = numbers["embedding_length"], 128 * value_heads
    queries, keys = 256 * numbers["attention.head_count"], 256 * numbers["attention.head_count_kv"]
    shared = _norms(width, "attn_norm", "post_attention_norm") | feed_forward
    attention = shared | _attention(kind, width, queries, keys) | _norms(256, "attn_q_norm", "attn_k_norm")
    attention["attn_q"] = (kind, width, 2 * queries)  # with its gate
    delta_net = shared | {
        "attn_qkv": (kind, width, 4096 + inner),
        "attn_gate": (kind, width, inner),
        "ssm_conv1d": (Type.F32, 4, 4096 + inner),
        "ssm_alpha": (kind, width, value_heads),
        "ssm_beta": (kind, width, value_heads),
        "ssm_norm": (Type.F32, 128),
        "ssm_out": (kind, inner, width),
        **_norms(value_heads, "ssm_dt.bias", "ssm_a"),
    }
    layers = [delta_net, delta_net, delta_net, attention] * (count // 4)
    numbers = numbers | {
        "rope.dimension_count": 64,
        "rope.dimension_sections": [11, 11, 10, 0],
        "full_attention_interval": 4,
        "ssm.conv_kernel": 4,
        "ssm.state_size": 128,
        "ssm.group_count": 16,
        "ssm.time_step_rank": value_heads,
        "ssm.inner_size": inner,
    }
    if mtp:
        numbers["nextn_predict_layers"] = 1
        extra = {"nextn.eh_proj": (kind, 2 * width, width), **_norms(width, "nextn.enorm", "nextn.hnorm")}
        layers = [{} if mtp == "only" else layer for layer in layers] + [attention | extra]
    return _write_model(path, architecture, numbers, 248_320, layers)


def qwen35_35b_a3b(path, *, mtp=False):
    """A hybrid MoE of 20 GB: 40 layers, 30 of them recurrent, and 8 of 256 experts. `mtp` may be "only"."""
    numbers = _numbers(262_144, 2048, 0, 16, 2, 256) | {
        "expert_count": 256,
        "expert_used_count": 8,
        "expert_feed_forward_length": 512,
        "expert_shared_feed_forward_length": 512,
    }
    del numbers["feed_forward_length"]
    feed_forward = _experts(Type.Q4_K, 2048, 512, 256) | _feed_forward(Type.Q8_0, 2048, 512, "_shexp")
    feed_forward |= _norms(2048, "ffn_gate_inp_shexp")
    return _write_qwen35(path, "qwen35moe", numbers, Type.Q8_0, 40, 32, feed_forward, mtp)


def qwen35_27b(path, *, mtp=False):
    """A dense hybrid of 13 GB: 64 layers, 48 of them recurrent."""
    numbers, feed_forward = _numbers(262_144, 5120, 17_408, 24, 4, 256), _feed_forward(Type.Q3_K, 5120, 17_408)
    return _write_qwen35(path, "qwen35", numbers, Type.Q4_K, 64, 48, feed_forward, mtp)


def mixtral_8x22b(path, *, parts=1):
    """A MoE of 75 GB: 56 layers, and 2 of 8 experts."""
    numbers = _numbers(65_536, 6144, 16_384, 48, 8, 128) | {"expert_count": 8, "expert_used_count": 2}
    layer = _attention(Type.Q4_K, 6144, 6144, 1024) | _norms(6144, "ffn_norm") | _experts(Type.IQ4_XS, 6144, 16_384, 8)
    return _write_model(path, "llama", numbers, 32_768, [layer] * 56, parts=parts)


def gemma3_12b(path):
    """Dense, 7 GB, with tied embeddings. Five layers in six see a window of 1,024 tokens."""
    numbers = _numbers(131_072, 3840, 15_360, 16, 8, 256) | {"attention.sliding_window": 1024}
    layer = _attention(Type.Q4_K, 3840, 4096, 2048) | _feed_forward(Type.Q4_K, 3840, 15_360)
    layer |= _norms(3840, "post_attention_norm", "ffn_norm", "post_ffw_norm") | _norms(
        256, "attn_q_norm", "attn_k_norm"
    )
    return _write_model(path, "gemma3", numbers, 262_208, [layer] * 48, tied=True)


def gemma4_with_a_large_table(path):
    """Not a released model: four small layers, and a table of per-layer embeddings of 5 GiB."""
    numbers = _numbers(8192, 512, 1024, 4, 2, 128) | {
        "attention.sliding_window": 512,
        "attention.sliding_window_pattern": [True, False] * 2,
        "attention.key_length_swa": 128,
        "attention.value_length_swa": 128,
        "embedding_length_per_layer_input": 2560,
    }
    layer = _attention(Type.Q8_0, 512, 512, 256) | _feed_forward(Type.Q8_0, 512, 1024)
    layer |= _norms(512, "post_attention_norm", "ffn_norm", "post_ffw_norm", "post_norm")
    layer |= _norms(128, "attn_q_norm", "attn_k_norm")
    layer |= {"inp_gate": (Type.Q8_0, 512, 2560), "proj": (Type.Q8_0, 2560, 512)}
    outside = _norms(512, "output_norm") | _norms(2560, "per_layer_proj_norm") | _norms(64, "rope_freqs")
    outside |= {"per_layer_token_embd": (Type.F16, 10_240, 2**18), "per_layer_model_proj": (Type.Q8_0, 512, 10_240)}
    return _write_model(path, "gemma4", numbers, 2**18, [layer] * 4, outside=outside)


def gpt_oss_20b(path):
    """A MoE of 12 GB with 4 of 32 experts. Every other layer sees a window of 128 tokens."""
    numbers = _numbers(131_072, 2880, 2880, 64, 8, 64) | {
        "attention.sliding_window": 128,
        "expert_count": 32,
        "expert_used_count": 4,
        "expert_feed_forward_length": 2880,
    }
    layer = _attention(Type.Q8_0, 2880, 4096, 512) | _experts(Type.MXFP4, 2880, 2880, 32)
    layer |= _norms(2880, "post_attention_norm", "attn_output.bias") | _norms(64, "attn_sinks")
    layer |= _norms(4096, "attn_q.bias") | _norms(512, "attn_k.bias", "attn_v.bias") | _norms(32, "ffn_gate_inp.bias")
    layer |= {f"ffn_{name}_exps.bias": (Type.F32, 2880, 32) for name in ("gate", "up", "down")}
    return _write_model(path, "gpt-oss", numbers, 201_088, [layer] * 24)


def deepseek_v2_lite(path):
    """A MoE of 9 GB with latent attention (MLA), one dense layer, and 6 of 64 experts."""
    numbers = _numbers(163_840, 2048, 10_944, 16, 1, 576) | {
        "attention.value_length": 512,
        "attention.key_length_mla": 192,
        "attention.value_length_mla": 128,
        "attention.kv_lora_rank": 512,
        "rope.dimension_count": 64,
        "leading_dense_block_count": 1,
        "expert_count": 64,
        "expert_used_count": 6,
        "expert_shared_count": 2,
        "expert_weights_scale": 1.0,
        "expert_feed_forward_length": 1408,
    }
    attention = _norms(2048, "attn_norm", "ffn_norm") | {
        "attn_q": (Type.Q4_0, 2048, 3072),
        "attn_kv_a_norm": (Type.F32, 512),
        "attn_kv_a_mqa": (Type.Q4_0, 2048, 576),
        "attn_k_b": (Type.Q8_0, 128, 512, 16),
        "attn_v_b": (Type.Q8_0, 512, 128, 16),
        "attn_output": (Type.Q4_0, 2048, 2048),
    }
    first = attention | _feed_forward(Type.Q4_0, 2048, 10_944)
    others = attention | _experts(Type.Q4_0, 2048, 1408, 64) | _feed_forward(Type.Q4_0, 2048, 2816, "_shexp")
    return _write_model(path, "deepseek2", numbers, 102_400, [first] + [others] * 26)


def _deepseek_numbers(experts, chosen, inner, indexer_heads, top):
    return {
        "rope.dimension_count": 64,
        "expert_count": experts,
        "expert_used_count": chosen,
        "expert_shared_count": 1,
        "expert_weights_scale": 1.5,
        "expert_weights_norm": True,
        "expert_feed_forward_length": inner,
        "attention.indexer.head_count": indexer_heads,
        "attention.indexer.key_length": 128,
        "attention.indexer.top_k": top,
    }


def _deepseek_experts(width, inner, count):
    shared = _feed_forward(Type.Q8_0, width, inner, "_shexp") | _norms(count, "exp_probs_b.bias")
    return _experts(Type.Q4_K, width, inner, count) | shared


def _queries(width, rank, queries):
    """Through a narrow matrix."""
    norms = _norms(width, "attn_norm", "ffn_norm") | _norms(rank, "attn_q_a_norm") | _norms(512, "attn_kv_a_norm")
    return norms | {"attn_q_a": (Type.Q8_0, width, rank), "attn_q_b": (Type.Q8_0, rank, queries)}


def _indexer(width, rank, heads):
    return {"indexer.proj": (Type.Q8_0, width, heads), "indexer.attn_q_b": (Type.Q8_0, rank, 128 * heads)}


def deepseek_v32(path):
    """A MoE of 390 GB with latent attention, in which an indexer chooses 2,048 tokens to attend to."""
    numbers = _numbers(163_840, 7168, 18_432, 128, 1, 576) | _deepseek_numbers(256, 8, 2048, 64, 2048)
    numbers |= {
        "attention.value_length": 512,
        "attention.key_length_mla": 192,
        "attention.value_length_mla": 128,
        "attention.q_lora_rank": 1536,
        "attention.kv_lora_rank": 512,
        "leading_dense_block_count": 3,
        "expert_gating_func": 2,
    }
    attention = _queries(7168, 1536, 128 * 192) | _indexer(7168, 1536, 64)
    attention |= _norms(128, "indexer.k_norm", "indexer.k_norm.bias") | {
        "indexer.attn_k": (Type.Q8_0, 7168, 128),
        "attn_kv_a_mqa": (Type.Q8_0, 7168, 576),
        "attn_k_b": (Type.Q8_0, 128, 512, 128),
        "attn_v_b": (Type.Q8_0, 512, 128, 128),
        "attn_output": (Type.Q8_0, 128 * 128, 7168),
    }
    first, others = _feed_forward(Type.Q4_K, 7168, 18_432), _deepseek_experts(7168, 2048, 256)
    return _write_model(path, "deepseek32", numbers, 129_280, [attention | first] * 3 + [attention | others] * 58)


def _mixer(name, width, rows, scales):
    return {f"{name}_fn": (Type.F32, 4 * width, rows), f"{name}_base": (Type.F32, rows)} | _norms(
        scales, f"{name}_scale"
    )


def _deepseek4(width, rank, ratios, experts, inner, indexer_heads):
    """The numbers, and what every layer has."""
    numbers = _numbers(1_048_576, width, 0, 64, 1, 512) | _deepseek_numbers(experts, 6, inner, indexer_heads, 512)
    del numbers["feed_forward_length"]
    numbers |= {
        "attention.q_lora_rank": rank,
        "attention.sliding_window": 128,
        "attention.output_group_count": 8,
        "attention.output_lora_rank": 1024,
        "attention.compress_ratios": ratios,
        "attention.compress_rope_freq_base": 160_000.0,
        "hyper_connection.count": 4,
        "hyper_connection.sinkhorn_iterations": 20,
        "hyper_connection.epsilon": 1e-6,
        "hash_layer_count": 0,
        "swiglu_clamp_exp": 10.0,
        "expert_gating_func": 4,
    }
    layer = _queries(width, rank, 64 * 512) | _deepseek_experts(width, inner, experts) | _norms(64, "attn_sinks")
    layer |= _mixer("hc_attn", width, 24, 3) | _mixer("hc_ffn", width, 24, 3)
    return numbers, layer | {
        "attn_kv": (Type.Q8_0, width, 512),
        "attn_output_a": (Type.Q8_0, 4096, 8192),
        "attn_output_b": (Type.Q8_0, 8192, width),
    }


def _compressor(name, head, row, ratio):
    matrices = {f"{name}_compressor_{part}": (Type.Q8_0, 4096, row) for part in ("kv", "gate")}
    return matrices | {f"{name}_compressor_ape": (Type.F32, row, ratio), f"{name}_compressor_norm": (Type.F32, head)}


def deepseek_v4_flash(path):
    """A MoE of 165 GB. Each layer sees a window of 128 tokens, and most one row for every 4 or 128 before it."""
    ratios = [0, 0, *[4, 128] * 20, 4]
    numbers, layer = _deepseek4(4096, 1024, ratios, 256, 2048, 64)
    indexed = _compressor("attn", 512, 1024, 4) | _compressor("indexer", 128, 256, 4) | _indexer(4096, 1024, 64)
    layers = [layer | {0: {}, 4: indexed, 128: _compressor("attn", 512, 512, 128)}[ratio] for ratio in ratios]
    outside = _norms(4096, "output_norm") | _mixer("output_hc", 4096, 4, 1)
    return _write_model(path, "deepseek4", numbers, 129_280, layers, outside=outside)


def deepseek_v41_flash(path):
    """Four layers keep a row for every token or two, which the later ones read. Without its n-gram tables."""
    ratios, keepers, choosers = [0, 0, *[2] * 18, *[1] * 20], [2, 8, 14, 20], [2, 8, 14, 20, 24, 28, 32, 36]
    numbers, layer = _deepseek4(5120, 1280, ratios, 384, 2304, 32)
    numbers |= {
        "attention.kv_source_layers": keepers,
        "attention.indexer.source_layers": choosers,
        "attention.indexer.candidate_source_layer": struct.pack("<Ii", 5, 20),
        "attention.indexer.candidate_top_k_blocks": 2048,
        "attention.indexer.candidate_block_size": 8,
    }
    layers = [layer | (_indexer(5120, 1280, 32) if index in choosers else {}) for index in range(len(ratios))]
    for index in keepers:
        layers[index] |= {f"attn_compressor_{part}": (Type.Q8_0, 5120, 512) for part in ("kv", "gate")[: ratios[index]]}
        layers[index] |= _norms(512, "attn_compressor_norm") | _norms(128, "indexer.k_norm")
        layers[index]["indexer.attn_k"] = (Type.Q8_0, 512, 128)
    return _write_model(path, "deepseek41", numbers, 129_280, layers)
