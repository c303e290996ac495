"""`./lw test --gpu`: the real `up` on this machine's GPU, with runtime none. It changes no driver."""

import os
import subprocess

import pytest

from devtools import kit
from llamawright.core.host.network import bind
from support.command import THIS_MACHINE

pytestmark = pytest.mark.gpu

NO_GPU = dict.fromkeys(["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"], "-1") | {"VK_DRIVER_FILES": "/nonexistent"}


def test_the_gpu_does_the_work_and_the_server_refuses_to_start_without_it(lw):
    variables = {"llama_runtime": "none", "llama_prefix": kit.folder() / "gpu", "llama_source": kit.llama_cpp_source()}
    services = {"chat": {"model": kit.smollm(), "port": bind("127.0.0.1", 0)}}
    lw.configure({**THIS_MACHINE, **variables, "llama_allow_untested_os": True, "llama_services": services})
    plan = lw("plan", "--json").host
    assert plan["builds"][0]["backend"] != "cpu", "this machine has no GPU"
    assert not plan["obstacles"]
    lw("uninstall", "--yes")  # an earlier run's release would need no new check

    chat = lw("up", "--json").host["services"]["chat"]
    print(plan["machine"], chat["answer"])
    assert ("Paris" in chat["answer"]["text"], chat["answer"]["layers_on_gpu"]) == (True, "31/31")
    hidden = subprocess.run([chat["script"]], env=os.environ | NO_GPU, capture_output=True, text=True, timeout=60)
    assert (hidden.returncode, "invalid device" in hidden.stderr) == (1, True)
