"""Whole files, as the owners of the five reference boxes might have saved them."""

from pathlib import Path

import pytest
import yaml

from llamawright.importing.conversion import convert
from llamawright.planning import settings_from

OLD_DESKTOP = r"""docker run -d --name qwen --gpus all --ulimit memlock=-1:-1 --cap-add=IPC_LOCK \
  -p 8081:8080 -v /srv/models:/models:ro \
  ghcr.io/ggml-org/llama.cpp:server-cuda \
  -m /models/moe/qwen-Q4_K_M.gguf --host 0.0.0.0 --port 8080 \
  -ngl 999 --n-cpu-moe 35 --no-mmap --mlock -c 64k -ctk q4_0 -ctv q3_0
"""
GAMING_LAPTOP = r"""#!/bin/bash
# It's the MoE
set -e
export GGML_CUDA_GRAPHS=1
cd /opt/engine && exec ./build/bin/llama-server \
  -m models/qwen-IQ4_XS.gguf -c 80000 -b 1024 -t 6 -tb 8 -np 1 \
  --fit --fit-margin 2048 -fa on -ctk q8_0 -ctv q4_0 -khad -vhad -rtr \
  --spec-stage ngram-mod:n_max=64,n_min=2,ngram_size_n=16 --spec-stage mtp:n_max=3,p_min=0.0 \
  --mtp-requantize-output-tensor q4_0 --prompt-cache cache.bin --slot-save-path slots \
  --temp 0.6 --top_p 0.95 --top-k 20 --min-p 0.0 --jinja --reasoning on \
  --chat-template-kwargs '{"preserve_thinking": true}' --host 0.0.0.0 --port 8888
"""
WORKSTATION = r"""[Unit]
Description=The owner's server

[Service]
Environment="CUDA_VISIBLE_DEVICES=0" LLAMA_ARG_CTX_SIZE=32768
CPUAffinity=0-7 12
ExecStart=/usr/local/bin/llama-server-cuda -hf owner/repo:Q4_K_M \
# --mlock \
  -ngl 99 -ot "blk\.(0|1)\.ffn_.*=CUDA0" -ot ".ffn_.*_exps."=CPU \
  --alias "100%% \"mine\" $$5"
"""
CPU_ONLY = """x-common: &common
  image: ghcr.io/ggml-org/llama.cpp:server
  volumes:
    - {type: bind, source: /srv/models, target: /models}
services:
  chat:
    <<: *common
    cpuset: 0-15
    ports: ["127.0.0.1:9000:8080"]
    command: >
      -m /models/big-00001-of-00003.gguf
      --threads -1 -c 0 --host 0.0.0.0
  embed:
    <<: *common
    ports:
      - {target: 80, published: "9001"}
    environment:
      - LLAMA_ARG_PORT=80
      - LLAMA_ARG_EMBEDDINGS=1
      - HF_TOKEN=${HF_TOKEN}
    command: [--model, /models/e.gguf, --seed, 010]
  web:
    image: ollama/ollama
    environment: {PORT: "${PORT}"}
"""
MINI_PC = r"""me@minipc:~/llama.cpp$ HSA_OVERRIDE_GFX_VERSION=11.0.3 taskset -c 0-7 ./bin/main \
  -m ~/models/mixtral.gguf -ngl 40 --mmap --mlock -ins --color -p "Hello there" -n 512 > log 2>&1 &
"""
SAMPLES = {
    OLD_DESKTOP: """{llama_engine: llama.cpp, llama_backend: cuda, llama_services: {qwen: {
        model: /srv/models/moe/qwen-Q4_K_M.gguf, port: 8081, listen: all, cpu_moe: 35, load_mode: read, memlock: true,
        context: 65536, kv_cache: q4_0}}}""",
    GAMING_LAPTOP: """{llama_engine: ik_llama, llama_services: {chat: {
        model: /opt/engine/models/qwen-IQ4_XS.gguf, context: 80000, batch: 1024, threads: 6, batch_threads: 8, slots: 1,
        fit_margin: 2048, flash_attention: true, kv_cache: q8_0/q4_0, hadamard: true, repack: true,
        speculative: [ngram, mtp], ngram_max: 64, ngram_min: 2, ngram_match: 16, draft_tokens: 3, saved_slots: true,
        temperature: 0.6, top_p: 0.95, top_k: 20, min_p: 0, reasoning: true, listen: all, port: 8888,
        chat_template_args: {preserve_thinking: true}, extra_args: [--mtp-requantize-output-tensor, q4_0]}}}""",
    WORKSTATION: r"""{llama_engine: llama.cpp, llama_services: {chat: {
        model: "owner/repo:Q4_K_M", context: 32768, cpus: "0-7,12", gpus: [0],
        tensor_overrides: ['blk\.(0|1)\.ffn_.*=CUDA0', .ffn_.*_exps.=CPU],
        extra_args: [--alias, '100% "mine" $5']}}}""",
    CPU_ONLY: """{llama_engine: llama.cpp, llama_backend: cpu, llama_services: {
        chat: {model: /srv/models/big-00001-of-00003.gguf, cpus: 0-15, port: 9000},
        embed: {model: /srv/models/e.gguf, port: 9001, listen: all, embeddings: true, extra_args: [--seed, "010"]}}}""",
    MINI_PC: """{llama_engine: llama.cpp, llama_services: {chat: {
        model: ~/models/mixtral.gguf, cpus: 0-7, gpu_layers: 40, load_mode: mmap, memlock: true,
        extra_args: [-n, "512"]}}}""",
}
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "marked": lambda text: text.encode("utf-8-sig"),
    "fenced": lambda text: f"Here's mine:\n```sh\n{text}```\nIt's slow.".encode(),
    "web page": lambda text: text.replace(" --", "\xa0\u2013").replace(" -ngl", " \u2013ngl").encode(),
}


class Loader(yaml.CSafeLoader):
    """Knows Ansible's tag."""


Loader.add_constructor("!unsafe", Loader.construct_scalar)


def variables_of(data):
    variables = yaml.load(convert(data).inventory, Loader)["all"]["vars"]
    settings_from(variables, Path())
    return variables


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("sample", SAMPLES, ids=list("ABCDE"))
def test_a_box_is_read_however_it_was_saved(sample, saved):
    assert variables_of(SAVED[saved](sample)) == yaml.safe_load(SAMPLES[sample])


@pytest.mark.parametrize(
    ("sample", "remark"),
    [
        (OLD_DESKTOP, "line 5: -ctv q3_0 is not in llama.cpp"),
        (GAMING_LAPTOP, "line 4: GGML_CUDA_GRAPHS is left out"),
        (GAMING_LAPTOP, "line 8: --spec-stage loses its p_min"),
        (GAMING_LAPTOP, "line 11: --host becomes `listen`: clients now need a key"),
        (WORKSTATION, "line 9: -ngl is left out"),
        (CPU_ONLY, "line 23: a service that is not llama-server"),
        (MINI_PC, "line 2: -ins is left out"),
    ],
    ids=lambda value: value[:7],
)
def test_what_is_changed_is_said_with_its_line(sample, remark):
    assert remark in "\n".join(convert(sample.encode()).notes)
