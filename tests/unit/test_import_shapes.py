"""One shape of a pasted command at a time."""

import pytest
import yaml
from test_import_samples import variables_of

from llamawright.core.errors import BadInput
from llamawright.importing.conversion import convert

RUN = "llama-server -m /m.gguf"
IMAGE = "ghcr.io/ggml-org/llama.cpp:full"
COMPOSE = f"services:\n  chat:\n    image: {IMAGE}\n"


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (f"$ sudo -u llm env A=1 nohup {RUN} --ctx-size=4096 2>&1 | tee log &", "context: 4096, env: {A: '1'}"),
        (f"# {RUN} -fa -t 4 \\", "flash_attention: true, threads: 4"),
        (f"[me@box ~]$ {RUN} \\ # it's big\n  # --mlock \\\n\n  -t 4 \\ \n> -b 64", "threads: 4, batch: 64"),
        (f"numactl --physcpubind=0-3 -m 0 {RUN}", "cpus: 0-3"),
        (f"taskset 0x5 {RUN}", "cpus: '0,2'"),
        (f"bash -c '{RUN} -ngl 0'", "backend: cpu"),
        ("-m /m.gguf -ngl 99 --fit on", ""),
        (f"{RUN} -ot \u201ca b\u201d=CPU -ot x(1|2)=CUDA0", "tensor_overrides: [a b=CPU, x(1|2)=CUDA0]"),
        (f"{RUN} --chat-template-kwargs \u2018{{\u201ca\u201d: 1}}\u2019", "chat_template_args: {a: 1}"),
        (
            f"{RUN} -lm mlock -cram 0 -cmoe -fitt 512",
            "load_mode: read, memlock: true, prompt_cache: 'off', cpu_moe: all",
        ),
        (f"{RUN} --fit -ngl 20 -ctk q6_0", "engine: ik_llama, kv_cache: q6_0/f16"),
        (f"{RUN} --spec-type ngram-mod,draft-mtp --spec-draft-n-max 3", "speculative: [ngram, mtp], draft_tokens: 3"),
        (
            f"{RUN} --spec-type ngram-mod -mtp --draft-min 2",
            "engine: ik_llama, speculative: [ngram, mtp], ngram_min: 2",
        ),
        (f"{RUN} --spec-type mtp:n_max=1", "engine: ik_llama, speculative: [mtp], draft_tokens: 1"),
        (f"{RUN} -md /d.gguf --draft-min 2", "draft_model: /d.gguf, extra_args: [--spec-draft-n-min, '2']"),
        (f"{RUN} --spec-type ngram-simple", "extra_args: [--spec-type, ngram-simple]"),
        (f"{RUN} --draft-max 8 --tools all --agent --connect", ""),
        (f"{RUN} --seed -1 --alias -p", "extra_args: [--seed, '-1', --alias, -p]"),
        (f"LLAMA_ARG_THREADS=2 LLAMA_ARG_UI=0 {RUN} -t 3", "threads: 3, extra_args: [--no-ui]"),
        ("llama serve -m /m.gguf -t 2", "threads: 2"),
        ("# llama serve -m /m.gguf", ""),
        ("/app/llama cli -m /m.gguf", ""),
        (f"while true; do {RUN} -t 2; sleep 1; done", "threads: 2"),
        (f"until timeout 8h {RUN}; do sleep 1; done", ""),
        ("(cd / && ./llama-server -m m.gguf -ot x(1|2)=CPU -t 2) &", "tensor_overrides: [x(1|2)=CPU], threads: 2"),
        ("pushd /\nllama-server -m m.gguf", ""),
        (f"CUDA_VISIBLE_DEVICES=1,0 {RUN}", "gpus: [1, 0]"),
        (f"CUDA_VISIBLE_DEVICES= {RUN}", "backend: cpu"),
        (f"Environment=A=1\nEnvironment=\nCPUAffinity=0\nCPUAffinity=4 5\nExecStart={RUN}", "cpus: '0,4,5'"),
        (f"[Service]\nExecStart={RUN} -t $N\n[Service]\nExecStart=\nExecStart={RUN} -t 2", "threads: 2"),
        ("cd /\npushd build\nmake\npopd\nllama-server -m m.gguf", ""),
        (f"if ! nvidia-smi; then export CUDA_VISIBLE_DEVICES=-1; fi\n{RUN}", ""),
        (f"if a\nthen\n A=1\nelif b; then B=1\nelse\n export C=1\n {RUN}\nfi", "env: {C: '1'}"),
        (f"HIP_VISIBLE_DEVICES=1 {RUN}", "backend: rocm, gpus: [1]"),
        (
            f"cd /a; {RUN} --split-mode graph --lora-scaled c 0.5",
            "engine: ik_llama, extra_args: [--split-mode, graph, --lora-scaled, /a/c, '0.5']",
        ),
        (
            f"{RUN} --draft-params '-m /d.gguf -c 99'",
            "engine: ik_llama, extra_args: [--draft-params, -m /d.gguf -c 99]",
        ),
        (f"HIP_VISIBLE_DEVICES=-1 CUDA_VISIBLE_DEVICES=0 {RUN}", "gpus: [0]"),
        (f"CUDA_VISIBLE_DEVICES= {RUN} -ngl 99", ""),
        (f"llama-server --version\n{RUN}", ""),
        ("llama-server -hf a/b -hff c.gguf", "model: 'a/b:c.gguf'"),
        ("llama-server -m models/blob", "model: ./models/blob"),
        (f"podman run --rm -it --network=host {IMAGE} --server -m /m.gguf --host 0.0.0.0", "listen: all"),
        (f"docker run {IMAGE} -m /m.gguf --host 0.0.0.0", ""),
        (
            f"docker run -p10.0.0.2:81:8080 -v /:/a --mount type=bind,src=/t,dst=/a/b {IMAGE}-vulkan "
            "-m /a/m.gguf --lora /a/b/l",
            "backend: vulkan, listen: 10.0.0.2, extra_args: [--lora, /t/l]",
        ),
        (f"{COMPOSE}    entrypoint: [sh, -c]\n    command: ['{RUN} -t 2']", "threads: 2"),
        (f"{COMPOSE}    environment: {{LLAMA_ARG_MODEL: /m.gguf}}\n    command:\n    - -t 2", "threads: 2"),
    ],
)
def test_a_shape_is_read(text, settings):
    variables = variables_of(text.encode())
    found = variables.pop("llama_services")["chat"] | {name[6:]: value for name, value in variables.items()}
    assert found == {"model": "/m.gguf", "engine": "llama.cpp"} | yaml.safe_load(f"{{{settings}}}")


def test_two_servers_get_a_name_and_a_port_each():
    services = variables_of(f"{RUN} &\n{RUN} -rtr".encode())["llama_services"]
    assert (services["chat"]["engine"], services["chat-2"]["engine"]) == ("llama.cpp", "ik_llama")
    assert services["chat-2"]["port"] == 8081


@pytest.mark.parametrize(
    "text",
    [
        f"A=1 bash -c '{RUN}' &\n{RUN}",
        f"(export A=1; {RUN}) &\n{RUN}",
        f"export A=1\n{RUN} &\n(unset A; {RUN})",
        f"[Service]\nExecStart={RUN}\n[Service]\nEnvironment=A=1\n[Unit]\n[Service]\nExecStart={RUN}",
    ],
)
def test_a_variable_of_the_first_server_does_not_reach_the_second(text):
    services = variables_of(text.encode())["llama_services"]
    assert [service.get("env") for service in services.values()] == [{"A": "1"}, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{RUN} \\\n -c 4096\n -t 4", "^line 2: .*line 3.*backslash"),
        (f"{RUN} \\\n -c\n 4096", "^line 2: -c lacks its value"),
        (f"{RUN} \\\n -a\n mine -t 2", "^line 2: -a lacks its value"),
        (f"{COMPOSE}\tports: []", "^line 4: .*tabs"),
        (f"docker run \\\n -p 1:2\n {IMAGE}", "^line 2: .*image"),
        (f"{RUN} \\\n -t $(nproc)", r"^line 2: \$\(nproc\)"),
        (f'{RUN} \\\n --port "${{PORT}}"', r"^line 2: \$\{PORT\}"),
        (f"{RUN} \\\n -t `nproc`", "^line 2: a backtick"),
        (f"{RUN} \\\n --port <port> -t 2", "^line 2: the text in <>"),
        (f"{RUN} \\\n -a 'b", "^line 2: a quote"),
        (f"{RUN} \\\n -t many", "^line 2: -t: 'many'"),
        ("llama-server -m C:\\m.gguf", "^line 1: .*Windows"),
        (f"{COMPOSE}    command: >\n      -m /m.gguf\n      --port ${{PORT}}", "^line 6: "),
        (f"{COMPOSE}   ports: []", "^line 4: .*YAML"),
        (f"[Service]\nExecStart={RUN} \\\n --port ${{PORT}}", "^line 3: "),
        (f"[Service]\nExecStart={RUN}\n -t 4", "^line 2: .*backslash"),
        ("[Service]\nExecStart=llama-server -m %h/m.gguf", "^line 2: .*%"),
        ("(" * 11 + RUN, "^line 1: .*brackets"),
        ("llama download -hf a/b", "nothing .* starts llama-server"),
        ("sudo pkill llama-server", "nothing .* starts llama-server"),
    ],
)
def test_what_cannot_be_known_is_refused_with_its_line(text, message):
    with pytest.raises(BadInput, match=message):
        convert(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        *(f"{RUN} --api-key{joint}hunter2" for joint in [" ", "=", " -", "", " a$", " $", "\n", " '", " a ", ":"]),
        f"export LLAMA_API_KEY=hunter2 HUGGING_FACE_HUB_TOKEN=hunter2\n{RUN} -hft hunter2 --connect-code hunter2",
        f"X=hf_hunter2hunter2hunter2 https_proxy=http://me:hunter2@proxy:3128 {RUN}",
        "llama-server -mu 'https://me:hunter2/x@host/m.gguf' -mmu 'https://host/p.gguf?token=hunter2'",
        f"docker run -e LLAMA_ARG_API_KEY=hunter2 {IMAGE}",
        f"{COMPOSE}    command: ['--api-key hunter2']",
        f"{COMPOSE}    command: [--api-key, *hunter2]",
        f"[Service]\nEnvironment='HF_TOKEN=hunter2'\nExecStart={RUN}",
    ],
)
def test_no_secret_is_repeated(text):
    try:
        said = repr(convert(text.encode()))
    except BadInput as error:
        said = str(error)
    assert "hunter2" not in said
