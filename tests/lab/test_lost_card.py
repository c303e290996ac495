"""A Radeon card beside an iGPU, under real systemd. The engine is a toy, and both GPUs are written files."""

from devtools.lab.machine import wait_until
from support.fleet import UNIT, Fleet, answers, pid_on
from support.runtimes import RADEON
from support.toy_server import toy_server

CARD = "/sys/bus/pci/devices/0000:03:00.0"
BOTH = f"""{RADEON}
echo PCI_ID=1002:1900 >> uevent
mknod -m 666 /dev/dri/renderD129 c 1 5; mkdir -p {CARD}/drm/renderD129; cd {CARD}
echo 0x030000 > class; echo 0x1002 > vendor; echo 0x744c > device; printf 'DRIVER=amdgpu\\nPCI_ID=1002:744C\\n' > uevent
"""


def test_a_service_waits_for_its_card_and_is_restarted_once_it_has_lost_it(new_guest, lw, tmp_path):
    with new_guest(with_python=True) as guest:
        guest.run(BOTH)
        Fleet(lw, [guest], {"llama_source": toy_server(tmp_path / "toy")}).configure()
        assert lw("up", "--json").host["services"]["chat"]["backend"] == "vulkan"

        guest.run(f"rm -r {CARD}/drm; ! systemctl restart {UNIT}")
        assert not answers(guest)
        assert "Not starting: the engine cannot use its vulkan device" in guest.run(f"journalctl -u {UNIT}")

        guest.run(f"mkdir -p {CARD}/drm/renderD129")
        wait_until(lambda: answers(guest), "the next try")

        pid, complaint = pid_on(guest), "decode() failed: vk::Queue::submit: ErrorDeviceLost"
        as_the_service = f"echo $$ > /sys/fs/cgroup/system.slice/{UNIT}/cgroup.procs"
        guest.run(f"{as_the_service}; systemd-cat sh -c \"echo '{complaint}'; sleep 1\"")
        chat = lw.attempt("status", "--json").host["services"]["chat"]
        assert (chat["state"], "lost its GPU" in chat["cause"]) == ("failed", True)
        lw("up")
        assert (lw("status", "--json").host["services"]["chat"]["state"], pid_on(guest) != pid) == ("serving", True)
