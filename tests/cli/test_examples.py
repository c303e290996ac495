"""The example inventories, planned for their machines with true headers in place of the hub's files."""

import json

import pytest

from support import headers
from support.command import ROOT
from support.samples import write_files, write_gguf
from support.sysroots import CPU_ONLY, GAMING_LAPTOP, MINI_PC, OLD_DESKTOP, WORKSTATION

EXAMPLES = ROOT / "inventory/examples"
MODELS = {
    "unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M": headers.qwen35_35b_a3b,
    "unsloth/Qwen3.6-35B-A3B-MTP-GGUF:UD-IQ4_XS": lambda path: headers.qwen35_35b_a3b(path, mtp=True),
    "MaziyarPanahi/Mixtral-8x22B-Instruct-v0.1-GGUF:Q3_K_M": headers.mixtral_8x22b,
    "ggml-org/Qwen3.5-0.8B-GGUF": write_gguf,
}
MACHINES = {
    "old-desktop": OLD_DESKTOP | {"nvidia-smi.csv": "00000000:01:00.0, 6.1, 6144, 6144"},
    "gaming-laptop": GAMING_LAPTOP | {"nvidia-smi.csv": "00000000:01:00.0, 7.5, 6144, 6144"},
    "workstation": WORKSTATION | {"nvidia-smi.csv": "00000000:01:00.0, 8.6, 12288, 12288"},
    "cpu-only": CPU_ONLY,
    "mini-pc": MINI_PC,
}
# For an example and a host: its build, and what its plan must hold
EXPECTED = {
    ("old-desktop", "old-desktop"): ("llama.cpp cuda", ["--n-cpu-moe 35", "--load-mode mlock", "--cache-type-v q4_0"]),
    ("gaming-laptop", "gaming-laptop"): (
        "ik_llama cuda",
        [
            "--n-gpu-layers 999 --cpu-moe ",
            "leave 2.0 GiB free",
            "--spec-type mtp:n_max=3",
            "--v-cache-hadamard",
            "--no-mmap --mlock",
        ],
    ),
    ("workstation", "workstation"): ("llama.cpp cuda", ["--fit on --fit-target 1024", "--cache-type-k q8_0"]),
    ("cpu-only", "cpu-only"): ("llama.cpp cpu", ["--threads 8 ", "--load-mode mlock", '"cpus": "0-15"']),
    ("mini-pc", "mini-pc"): ("llama.cpp rocm", ["--device ROCm0", f"pages_limit={96 * 2**18}"]),
    ("fleet", "gaming-laptop"): ("ik_llama cuda", ["--host 0.0.0.0", "--metrics"]),
    ("fleet", "cpu-only"): ("llama.cpp cpu", ["--port 8080", "--port 8081"]),
}


def test_every_example_is_planned():
    assert {path.stem for path in EXAMPLES.iterdir()} == {example for example, _ in EXPECTED}


@pytest.mark.parametrize(("example", "host"), EXPECTED)
def test_an_example_fits_its_machine(lw, tmp_path, example, host):
    text = (EXAMPLES / f"{example}.yml").read_text()
    for number, (name, write) in enumerate(MODELS.items()):
        if name in text:
            write(tmp_path / f"model{number}.gguf")
            text = text.replace(name, f"model{number}.gguf")
    lw.inventory = write_files(tmp_path, {"hosts.yml": text}) / "hosts.yml"
    plan = lw("plan", "--json", "--limit", host, "--sysroot", write_files(tmp_path / "root", MACHINES[host])).host
    (build,), (wanted_build, wanted) = plan["builds"], EXPECTED[example, host]
    assert (f"{build['engine']} {build['backend']}", plan["obstacles"]) == (wanted_build, [])
    assert [note for note in plan["notes"] if "cannot look up" in note and "hub" in note] == []
    said = " ".join([*(word for service in plan["services"].values() for word in service["argv"]), json.dumps(plan)])
    assert [each for each in wanted if each not in said] == []
