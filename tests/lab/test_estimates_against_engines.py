"""Our budget beside the engines' own: what they allocate for real models, and what they foresee for large ones."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import pytest

from devtools import kit
from devtools.lab.guest import Guest
from devtools.lab.images import lab_folder
from llamawright.core.memory.estimate import Run, estimate
from llamawright.core.models.gguf import read_header
from llamawright.core.sizes import MIB
from support import headers
from support.command import ROOT, Command
from support.samples import write_files
from support.sysroots import two_cards

CPU = Run(gpu_layers=0)
Q8, Q4, MIXED = ("q8_0", "q8_0"), ("q4_0", "q4_0"), ("q8_0", "f16")
PLACING = {"--n-gpu-layers", "--n-cpu-moe", "--tensor-split"}
# Granite's graph has too many nodes for llama.cpp 1.0.0 when both caches are quantised and rotated.
NO_ROTATION = "LLAMA_ATTN_ROT_DISABLE=1"


@dataclass
class Engine:
    guest: Guest
    server: str
    folder: Path  # that the guest sees too

    def log(self, model, run, *more, until, environment=""):
        """The server is killed at the line `until`, so that it never loads a sparse file."""
        words = [self.server, "-m", model, "-c", run.context, "-ub", run.ubatch, "--port", "0", *more]
        words += ["-ctk", run.cache_types[0], "-ctv", run.cache_types[1], "-fa", "on" if run.flash_attention else "off"]
        words += ["-np", run.slots] if run.slots else []
        words += ["-nkvo"] * run.cache_in_ram + ["--swa-full"] * run.whole_windows + ["-kvu"] * run.shared_cache
        words += [] if run.is_ik else ["-lv", "4", "--no-repack"]
        start = f"exec 3< <({environment} exec {shlex.join(map(str, words))} 2>&1)"
        script = f"{start}; server=$!; timeout 60 sed -E '/{until}/q' <&3; kill -9 $server"
        log = self.guest.run(f"bash -c {shlex.quote(script)}", check=False)
        assert re.search(until, log), log[-3000:]
        return log

    def share(self, model):
        if not (link := self.folder / model.name).exists():
            os.link(model, link)
        return link


@pytest.fixture(scope="module")
def build(new_guest, shared_cache, tmp_path_factory):
    with tempfile.TemporaryDirectory(dir=lab_folder()) as folder, new_guest(share=[folder]) as guest:

        def build(variables):
            lw = Command(tmp_path_factory.mktemp("estimates"), shared_cache)
            lw.configure({**guest.variables(), **variables})
            (built,) = lw("build", "--json").host["builds"]
            return Engine(guest, f"{built['path']}/llama-server", Path(folder))

        yield build


@pytest.fixture(scope="module")
def llama_cpp(build, engine_git):
    return build(engine_git)


@pytest.fixture(scope="module")
def ik_llama(build):
    return build({"llama_engine": "ik_llama", "llama_backend": "cpu", "llama_source": kit.ik_llama_source()})


@pytest.fixture(scope="module")
def paper_gpu(llama_cpp, engine_git):
    if not shutil.which("cc"):
        pytest.skip("the stand-in for a GPU needs: apt-get install gcc")
    repository = engine_git["llama_source"].removeprefix("file://")
    script = 'git -C "$0" archive v1 ggml/include "ggml/src/*.h" | tar x && cc -shared -fPIC -Iggml/{src,include} "$1"'
    subprocess.run(["bash", "-c", script, repository, ROOT / "devtools/paper_gpu.c"], cwd=llama_cpp.folder, check=True)
    return llama_cpp.folder / "a.out"


def ours(model, run):
    with model.open("rb") as stream:
        return estimate(read_header(stream, model.stat().st_size, model.name).shape, run)


def assert_allocated(engine, model, run, *more, environment=""):
    log = engine.log(engine.share(model), run, *more, until="compute buffer size =", environment=environment)
    theirs = Counter()
    for kind, size in re.findall(r"(\w+) buffer size = +([\d.]+) MiB", log):
        theirs[kind] += float(size)
    use = ours(model, run).ram
    print(f"{use.total / MIB / theirs.total() - 1:+.1%}")
    assert use.kv / MIB == pytest.approx(theirs["KV"], rel=0.01)
    assert use.compute / MIB == pytest.approx(theirs["compute"] + theirs["output"], rel=0.15)
    assert use.total / MIB == pytest.approx(theirs.total(), rel=0.05)


real_models = pytest.mark.parametrize("model", [kit.smollm, pytest.param(kit.granite, marks=pytest.mark.full)])
real_runs = pytest.mark.parametrize(
    "run",
    [
        replace(CPU, context=2000),
        replace(CPU, context=8192, flash_attention=False),
        replace(CPU, context=10_000, slots=3, cache_types=MIXED),
        replace(CPU, context=16_384, cache_types=Q8, ubatch=2048),
        replace(CPU, context=32_768, slots=1, cache_types=Q4),
    ],
    ids=lambda run: str(run.context),
)


@real_models
@real_runs
def test_what_llama_cpp_allocates(llama_cpp, model, run):
    assert_allocated(llama_cpp, model(), run, "--fit", "off", environment=NO_ROTATION if model is kit.granite else "")


@pytest.mark.full
@real_models
@real_runs
def test_what_ik_llama_allocates(ik_llama, model, run):
    assert_allocated(ik_llama, model(), replace(run, engine="ik_llama"))


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "unfolding"), [([], None), (["-amb", "512"], 512 * MIB), (["-mla", "1"], 0)], ids=str
)
def test_what_ik_llama_takes_to_unfold_a_latent_cache(ik_llama, flags, unfolding):
    model = headers.deepseek_v2_lite(ik_llama.folder / "sparse.gguf")
    run = replace(CPU, engine="ik_llama", context=131_072, unfolding=unfolding)
    log = ik_llama.log(model, run, *flags, until="compute buffer size =")
    theirs = float(re.findall(r"compute buffer size = +([\d.]+) MiB", log)[0])
    print(ours(model, run).ram.compute // MIB, theirs)
    assert ours(model, run).ram.compute / MIB == pytest.approx(theirs, rel=0.3)


def test_llama_cpp_reads_all_of_a_model_but_its_large_table(llama_cpp):
    model = headers.gemma4_with_a_large_table(llama_cpp.folder / "sparse.gguf")
    run = replace(CPU, context=512, lazy_above=4096 * MIB)
    log = llama_cpp.log(model, run, "--load-mode", "mlock", "--fit", "off", until="compute buffer size =")
    sizes = {name: float(size) for name, size in re.findall(r"(\w+) model buffer size = +([\d.]+) MiB", log)}
    assert sizes == pytest.approx({"CPU": ours(model, run).ram.dense / MIB, "CPU_Mapped": 5120}, abs=2)


def foreseen(engine, model, run, *more, environment=""):
    """MiB of weights, caches and compute buffers on each device."""
    more = [*more, "--spec-type", "draft-mtp"] if run.mtp else more
    log = engine.log(model, run, *more, until="projected to use", environment=environment)
    devices = {}
    for name, *sizes in re.findall(r"- (\w+) .*= +(\d+) \+ +(\d+) \+ +(\d+)", log):
        weights, caches, compute = map(int, sizes)
        before = devices.get(name, (0, 0, 0))  # MTP has a row of its own, on the same weights
        devices[name] = (weights, before[1] + caches, before[2] + compute)
    return devices


def assert_foreseen(use, theirs):
    weights, caches, compute = theirs
    print(f"{use.total / MIB / sum(theirs) - 1:+.1%}")
    assert (use.dense + use.experts) / MIB == pytest.approx(weights, abs=2)
    assert (use.kv + use.recurrent) / MIB == pytest.approx(caches, rel=0.01, abs=2)
    assert use.compute / MIB == pytest.approx(compute, rel=0.3)
    assert use.total / MIB == pytest.approx(sum(theirs), rel=0.05)


@pytest.mark.parametrize(
    "write", [headers.qwen35_35b_a3b, headers.gemma3_12b, headers.gpt_oss_20b, headers.deepseek_v2_lite]
)
def test_what_llama_cpp_foresees(llama_cpp, write):
    model = write(llama_cpp.folder / "sparse.gguf")
    # In the first, a hybrid's caches are nearly all recurrent state; in the last, nearly all keys and values.
    for run in replace(CPU, context=512, flash_attention=False), replace(CPU, context=131_072, slots=2, cache_types=Q8):
        assert_foreseen(ours(model, run).ram, foreseen(llama_cpp, model, run)["Host"])


def test_what_llama_cpp_foresees_with_mtp_in_a_file_of_its_own(llama_cpp):
    model = headers.qwen35_35b_a3b(llama_cpp.folder / "sparse.gguf")
    mtp = headers.qwen35_35b_a3b(llama_cpp.folder / "mtp.gguf", mtp="only")
    run = replace(CPU, context=32_768, mtp=True)
    log = llama_cpp.log(model, run, "-md", mtp, "--spec-type", "draft-mtp", until="projected to use")
    rows = [list(map(int, row)) for row in re.findall(r"- Host .*= +(\d+) \+ +(\d+) \+ +(\d+)", log)]
    assert_foreseen(ours(model, replace(run, has_drafter=True)).ram, rows[0])
    draft = ours(mtp, replace(run, drafts_only=True)).ram
    assert [(draft.dense + draft.experts) // MIB, draft.kv // MIB] == rows[1][:2]


@pytest.mark.parametrize(
    ("write", "run"),
    [
        (headers.qwen35_35b_a3b, Run(context=65_536, cpu_moe_layers=34, cache_types=Q4)),
        (lambda path: headers.qwen35_27b(path, mtp=True), Run(context=16_000, gpu_layers=20, slots=1, mtp=True)),
        (headers.gemma3_12b, Run(context=131_072, cache_types=Q8)),
        (headers.mixtral_8x22b, Run(context=8192, gpu_layers=10)),
        (headers.gemma3_12b, Run(context=131_072, slots=1, cache_in_ram=True)),
        (headers.qwen35_35b_a3b, Run(context=131_072, cpu_moe_layers=34, cache_types=Q8, cache_in_ram=True)),
        (headers.gemma3_12b, Run(context=32_768, whole_windows=True)),
        (headers.gemma3_12b, Run(context=131_072, slots=8, shared_cache=True, ubatch=2048)),
    ],
    ids=[
        *("experts in RAM", "some layers and MTP", "all layers", "some layers of experts", "cache in RAM"),
        *("states too", "whole windows", "slots that share"),
    ],
)
def test_what_llama_cpp_foresees_on_a_gpu(llama_cpp, paper_gpu, write, run):
    model = write(llama_cpp.folder / "sparse.gguf")
    placement = ["--device", "Paper0", "-ngl", run.gpu_layers, "--n-cpu-moe", run.cpu_moe_layers]
    theirs = foreseen(llama_cpp, model, run, *placement, environment=f"GGML_BACKEND_PATH={paper_gpu}")
    assert_foreseen(ours(model, run).gpu, theirs["Paper0"])
    assert_foreseen(ours(model, run).ram, theirs["Host"])


@pytest.mark.parametrize("sizes", [(8192, 8192), (12288, 6144), (6144, 12288)], ids=str)
def test_each_of_two_cards_holds_its_share_of_a_moe(llama_cpp, paper_gpu, lw, tmp_path, sizes):
    model = headers.qwen35_35b_a3b(llama_cpp.folder / "sparse.gguf")
    chat = {"model": str(model), "context": 32_768, "extra_args": "--fit off"}
    lw.configure({"ansible_connection": "local", "llama_services": {"chat": chat}})
    sysroot = write_files(tmp_path / "box", two_cards(sizes))
    argv = lw("plan", "--sysroot", sysroot, "--json").host["services"]["chat"]["argv"]
    placement = [word for flag, value in pairwise(argv) if flag in PLACING for word in (flag, value)]
    more = ["--device", "Paper0,Paper1", *placement]
    theirs = foreseen(llama_cpp, model, Run(context=32_768), *more, environment=f"GGML_BACKEND_PATH={paper_gpu}")
    free = [size - sum(theirs[f"Paper{number}"]) for number, size in enumerate(sizes)]
    print(placement, theirs, free)
    assert all(800 < each < 2000 for each in free)  # the margin and the driver's share, give or take a layer
