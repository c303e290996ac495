"""`./lw test --gpu`: the real `up` on this machine's GPU, with runtime none. It changes no driver."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from devtools import kit
from llamawright.core.host.network import bind
from llamawright.core.release.check import request, verify
from llamawright.core.sizes import GIB, MIB
from support.ballast import Card
from support.command import THIS_MACHINE, Command
from support.memory import kilobytes

pytestmark = pytest.mark.gpu

NO_GPU = dict.fromkeys(["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"], "-1") | {"VK_DRIVER_FILES": "/nonexistent"}
SOURCES = {"llama.cpp": kit.llama_cpp_source, "ik_llama": kit.ik_llama_source}
BUILDS = [("llama.cpp", "auto"), ("llama.cpp", "vulkan"), ("ik_llama", "auto")]
EXPERTS = 176  # 15 GB, more than either card takes


class Box:
    def __init__(self, folder, engine, backend):
        self.lw, self.engine, self.backend = Command(folder, kit.folder() / "gpu-cache"), engine, backend
        self.prefix = kit.folder() / f"gpu-{engine}-{backend}"
        self.configure(kit.smollm())
        self.backend = self.lw.attempt("plan", "--json").host["builds"][0]["backend"]

    def configure(self, model, **settings):
        variables = {"llama_runtime": "none", "llama_prefix": self.prefix, "llama_allow_untested_os": True}
        variables |= {
            "llama_engine": self.engine,
            "llama_source": SOURCES[self.engine](),
            "llama_backend": self.backend,
        }
        services = {"chat": {"model": model, "port": bind("127.0.0.1", 0), **settings}}
        self.lw.configure({**THIS_MACHINE, **variables, "llama_services": services})


@pytest.fixture(params=BUILDS, ids="-".join)
def box(request, tmp_path):
    box = Box(tmp_path, *request.param)
    if box.engine == "ik_llama" and box.backend == "cpu":
        pytest.skip("ik_llama can use no GPU here")
    assert box.backend != "cpu", "this machine has no GPU"
    return box


@pytest.fixture
def card(box):
    if not shutil.which("nvidia-smi"):
        pytest.skip("the ballast is for NVIDIA's GPUs")
    if (card := Card()).free() < 13 * GIB:
        pytest.skip("the ballast needs a GPU with 13 GiB free")
    return card


@contextlib.contextmanager
def serving(chat):
    """Gives the process, once it has read a long prompt, and its timings."""
    url, key = chat["url"].removesuffix("/v1"), Path(chat["key_file"]).read_text().strip()
    with subprocess.Popen([chat["script"]]) as server:
        try:
            verify(url, key, 0, lambda: server.poll() is None)
            body = {"prompt": list(range(100, 4196)), "n_predict": 64, "ignore_eos": True}
            yield server, json.loads(request(f"{url}/completion", 300, body, key)[1])["timings"]
        finally:
            server.kill()


def test_the_gpu_does_the_work_and_the_server_refuses_to_start_without_it(box):
    report = box.lw("up", "--json").host
    chat = report["services"]["chat"]
    print(report["machine"], chat["answer"])
    assert ("Paris" in chat["answer"]["text"], chat["answer"]["layers_on_gpu"]) == (True, "31/31")
    hidden = subprocess.run([chat["script"]], env=os.environ | NO_GPU, capture_output=True, text=True, timeout=60)
    refusal = "invalid device" if box.engine == "llama.cpp" else "buffer type"
    assert (hidden.returncode, refusal in (hidden.stdout + hidden.stderr).lower()) == (1, True), hidden


@pytest.mark.parametrize("free", [6, 12])
def test_a_large_moe_fills_a_small_card_and_the_rest_is_locked(box, card, free):
    box.configure(kit.upcycled_smollm(EXPERTS), context=8192, memlock=True)
    with card.leaving(free * GIB):
        report = box.lw("up", "--json").host
        chat, (on_gpu, in_ram) = report["services"]["chat"], (bar["services"]["chat"] for bar in report["memory"])
        with serving(chat) as (server, timings):
            taken = free * GIB - card.free()
            locked = kilobytes(Path(f"/proc/{server.pid}/status").read_text(), "VmLck") * 1024
    print(on_gpu, in_ram, f"took {taken // MIB} MiB, locked {locked // MIB} MiB", timings)
    assert ("Paris" in chat["answer"]["text"], chat["answer"]["layers_on_gpu"]) == (True, "31/31")
    assert (free - 2) * GIB < taken < free * GIB - 256 * MIB
    assert sum(on_gpu.values()) == pytest.approx(taken, abs=GIB)
    assert in_ram["experts"] - GIB < locked < in_ram["experts"] + 2 * GIB


def test_a_placement_by_hand_takes_what_the_plan_says(box, card):
    box.configure(kit.upcycled_smollm(EXPERTS), context=8192, gpu_layers="all", cpu_moe=21)
    with card.leaving(6 * GIB):
        report = box.lw("up", "--json").host
        with serving(report["services"]["chat"]):
            taken = 6 * GIB - card.free()
    planned = sum(report["memory"][0]["services"]["chat"].values())
    print(f"planned {planned // MIB} MiB, took {taken // MIB} MiB")
    assert planned == pytest.approx(taken, rel=0.05)


def test_all_layers_on_a_card_that_cannot_hold_them_are_refused(box, card):
    box.configure(kit.upcycled_smollm(EXPERTS), gpu_layers="all")
    with card.leaving(6 * GIB):
        box.lw.attempt("up").assert_refused("of GPU memory", "leaving placement to the engine")
