"""A memory-hungry project under a real cgroup limit, in the virtual machine."""

import shutil

import pytest

from support.samples import toy_engine
from support.vm import VirtualMachine

pytestmark = pytest.mark.full

# Four jobs of 600 MiB each. Each lets go only once all that have started hold theirs.
HUNGRY = """
foreach(job 1 2 3 4)
  add_custom_target(hungry${job} python3 ${CMAKE_SOURCE_DIR}/hungry.py)
  add_dependencies(llama-server hungry${job})
endforeach()
"""
HOLD_MEMORY = """
import os, time
open(mark := f"{os.getpid()}.growing", "w")
memory = b"x" * (600 << 20)
os.remove(mark)
while any(name.endswith(".growing") and os.path.exists(f"/proc/{name[:-8]}") for name in os.listdir()):
    time.sleep(0.2)
"""
KILLS = "awk '$1 == \"oom_kill\" {print $2}' /sys/fs/cgroup/user.slice/memory.events"


@pytest.mark.usefixtures("new_guest")
def test_a_plain_parallel_build_is_killed_and_ours_finishes(lw, tmp_path):
    if not shutil.which("qemu-system-x86_64"):
        pytest.skip("the virtual machine needs: apt-get install qemu-system-x86 e2fsprogs")
    (source := toy_engine(tmp_path / "toy", cmake=HUNGRY)).joinpath("hungry.py").write_text(HOLD_MEMORY)
    with VirtualMachine() as vm:
        vm.run("systemctl set-property user.slice MemoryMax=1800M")
        for name in ("CMakeLists.txt", "main.cpp", "hungry.py"):
            vm.run(f"cat > {name}", stdin=(source / name).read_bytes())
        assert "Killed" in vm.run("cmake -G Ninja -B plain && ninja -C plain -j8 2>&1", check=False)
        kills = int(vm.run(KILLS))
        variables = {**vm.variables(), "ansible_timeout": 120, "llama_source": source}

        lw.configure(variables)
        assert lw("build", "--json").host["builds"][0]["jobs"] == 1
        assert int(vm.run(KILLS)) == kills > 0

        lw.configure({**variables, "llama_build_jobs": 8, "llama_web_ui": "none"})
        lw("build")
        assert int(vm.run(KILLS)) > kills
        assert "Memory ran out. Going on with" in vm.run("cat /opt/llamawright/logs/*")
