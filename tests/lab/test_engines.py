"""Real builds of each engine and backend, through the roles. None of the guests has a GPU."""

import re
import shutil

import pytest

from devtools import kit
from support.command import Command
from support.fleet import pid_on
from support.memory import CompilerMemory

pytestmark = pytest.mark.full


@pytest.fixture
def lw(tmp_path, shared_cache):
    return Command(tmp_path, shared_cache)


def chat(**settings):
    return {"llama_services": {"chat": {"model": kit.smollm(), **settings}}}


def build_within_budget(lw, guest):
    with CompilerMemory(guest.cgroup) as memory:
        run = lw("build", "--json")
    (build,) = run.host["builds"]
    print(f"{run.err.splitlines()[-2]}; peak {memory.peak >> 20} MiB of {build['memory'] >> 20} MiB")
    if "Compiled" in run.err:  # or else it came from the cache of an earlier run, which checked this
        assert 0 < memory.peak <= build["memory"]
    return build


def assert_mesas_upgrade_is_mended(lw, guest):
    pid = pid_on(guest)
    guest.run("sed -n 's/ trixie main/ trixie-backports main/p' /etc/apt/sources.list > /etc/apt/sources.list.d/b.list")
    guest.install("-t", "trixie-backports", "mesa-vulkan-drivers")
    status = lw("status", "--json").host["services"]["chat"]
    assert (status["mend"], pid_on(guest)) == ("restart", pid)
    assert re.fullmatch(r"Mesa from 25\.0\S+ to 26\S+", *status["changes"])
    run = lw("up", "--json")
    print(status["changes"], status["verified"]["tokens_per_second"], run.err)
    assert ("Compile" in run.err, run.host["services"]["chat"]["answer"]["layers_on_gpu"]) == (False, "31/31")
    assert "(deleted)" not in guest.run(f"grep '[.]so' /proc/{pid_on(guest)}/maps")
    assert lw("status", "--json").host["services"]["chat"]["changes"] == []


def test_vulkan_serves_on_the_software_device_and_never_from_the_cpu(new_guest, lw, engine_git):
    with new_guest() as guest:
        # As lxcfs would: too little memory for two of the largest files at once.
        guest.run("printf 'MemTotal: 3145728 kB\\nMemAvailable: 3000000 kB\\n' > /run/meminfo")
        guest.run("mount --bind /run/meminfo /proc/meminfo; echo theirs > /usr/local/bin/llama-cli-vulkan")
        variables = {**guest.variables(), **engine_git, "llama_backend": "vulkan"}
        lw.configure({**variables, **chat()})
        build = build_within_budget(lw, guest)
        assert build["memory"] < 3000000 * 1024
        guest.run("umount /proc/meminfo")
        lw.attempt("up").assert_refused("no GPU for vulkan", "llvmpipe")

        variables["llama_vulkan_device"] = "llvmpipe"
        lw.configure({**variables, **chat()})
        answer = lw("up", "--json").host["services"]["chat"]["answer"]
        assert ("Paris" in answer["text"], answer["layers_on_gpu"]) == (True, "31/31")
        assert "version: 1.0.0" in guest.run("llama-server-vulkan --version 2>&1", user="guest")

        lw.configure({**variables, **chat(extra_args=["-ngl", "0"])})
        lw.attempt("up").assert_refused("none of the model on the GPU", "was restored", status=1)

        lw.configure({**variables, **chat()})
        assert_mesas_upgrade_is_mended(lw, guest)

        guest.run("rm /usr/share/vulkan/icd.d/lvp_icd*")
        lw.attempt("restart").assert_refused("invalid device: Vulkan0", status=1)
        assert guest.run("ss -Hltn sport = :8080") == ""
        assert "Why     the engine cannot use its vulkan device" in lw.attempt("status").out

        lw("uninstall", "--yes", "--models")
        assert guest.run("cat /usr/local/bin/*; ls /var/cache | grep llama", check=False) == "theirs\n"


def test_vulkan_serves_on_debian_12_whose_headers_are_older_than_the_engines(new_guest, lw, engine_git):
    with new_guest("bookworm") as guest:
        vulkan = {"llama_backend": "vulkan", "llama_vulkan_device": "llvmpipe"}
        lw.configure({**guest.variables(), **engine_git, **vulkan, **chat()})
        build_within_budget(lw, guest)
        answer = lw("up", "--json").host["services"]["chat"]["answer"]
        assert ("Paris" in answer["text"], answer["layers_on_gpu"]) == (True, "31/31")


def test_cuda_is_compiled_for_the_named_architectures_alone(new_guest, lw, engine_git):
    if not shutil.which("micromamba"):
        pytest.skip("the CUDA toolkit comes from conda-forge, through micromamba")
    with new_guest("bookworm", share=[toolkit := kit.cuda_toolkit()]) as guest:
        cuda = {"llama_backend": "cuda", "llama_toolkit": toolkit, "llama_gpu_archs": ["sm_61", "8.6"]}
        lw.configure({**guest.variables(), **engine_git, **cuda, **chat(kv_cache="q8_0/q4_0")})
        build = build_within_budget(lw, guest)
        listing = guest.run(f"{toolkit}/bin/cuobjdump --list-elf --list-ptx {build['path']}/libggml-cuda.so")
        assert set(re.findall(r"sm_\d+\.\w+", listing)) == {"sm_61.cubin", "sm_86.cubin"}
        assert "-DGGML_CUDA_FA_QUANTS=q8_0-q4_0" in build["cmake_args"]

        # The toolkit's stub loads like a driver, and finds no GPU.
        guest.run(f"cp {toolkit}/targets/*/lib/stubs/libcuda.so /usr/lib/libcuda.so.1 && ldconfig")
        lw.attempt("up").assert_refused("invalid device: CUDA0", "nothing is left running", status=1)


def test_hip_is_compiled_for_an_apu_that_rocblas_lacks(new_guest, lw, engine_git):
    with new_guest("forky") as guest:
        rocm = {"llama_backend": "rocm", "llama_gpu_archs": "gfx1103", "llama_allow_untested_os": True}
        lw.configure({**guest.variables(), **engine_git, **rocm, **chat()})
        build = build_within_budget(lw, guest)
        targets = guest.run(f"grep -aoh 'amdgcn-amd-amdhsa--gfx[0-9a-f]*' {build['path']}/libggml-hip.so")
        assert set(targets.split()) == {"amdgcn-amd-amdhsa--gfx1102"}
        assert lw("plan", "--json").host["services"]["chat"]["env"]["HSA_OVERRIDE_GFX_VERSION"] == "11.0.2"
        lw.attempt("up").assert_refused("invalid device: ROCm0", status=1)


def test_ik_llama_serves_and_takes_turns_with_llama_cpp(new_guest, lw, engine_git):
    with new_guest() as guest:
        ik = {
            **guest.variables(),
            "llama_engine": "ik_llama",
            "llama_backend": "cpu",
            "llama_source": kit.ik_llama_source(),
            **chat(),
        }
        lw.configure(ik)
        build_within_budget(lw, guest)
        assert "Paris" in lw("up", "--json").host["services"]["chat"]["answer"]["text"]
        if "avx512_vnni" in guest.run("cat /proc/cpuinfo"):
            assert "HAVE_FANCY_SIMD is defined" in lw("logs", "-n", "500").out

        test = "ik-llama-server-cpu --override-tensor none={} --version >/dev/null 2>&1; echo $?"
        assert [guest.run(test.format(device)).strip() == "0" for device in ("CPU", "CUDA0")] == [True, False]

        lw.configure(ik | chat(model=kit.granite()))
        lw.attempt("up").assert_refused("talks nonsense", "was restored, and is serving", status=1)

        lw.configure({**guest.variables(), **engine_git, **chat()})
        assert "Paris" in lw("up", "--json").host["services"]["chat"]["answer"]["text"]
        closing = "ss -Htn state time-wait sport = :8080"
        guest.run("curl -s -H 'Connection: close' --ignore-content-length 127.0.0.1:8080/health")
        (connection, *_) = reversed(guest.run(closing).splitlines())
        lw("rollback")
        assert connection in guest.run(closing)  # so the switch did not wait for it
        assert "ik_llama" in lw("status").out
        assert len(guest.run("ls /usr/local/bin/*llama-*-cpu").split()) == 6
