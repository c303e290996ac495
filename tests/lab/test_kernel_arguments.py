"""Kernel arguments in a guest, which can write its boot files but never boots from them."""

import pytest

from devtools.lab.images import small_service
from support.command import Command
from support.fleet import ENDLESS, holding_up
from support.node import ProxmoxGuest

OURS = "ttm.pages_limit=262144"
BUILT_IN = """
touch /boot/vmlinuz-6.17.0; mkdir -p /usr/lib/modules/6.17.0 /etc/kernel
echo kernel/drivers/gpu/drm/ttm/ttm.ko > /usr/lib/modules/6.17.0/modules.builtin
"""
# Each stand-in writes the line that its loader would boot with, read from where the real one reads it.
GRUB = """
echo 'GRUB_CMDLINE_LINUX_DEFAULT="quiet iommu=pt"' > /etc/default/grub
cat > /usr/sbin/update-grub <<'END'
#!/bin/sh
for file in /etc/default/grub /etc/default/grub.d/*.cfg; do [ ! -e $file ] || . $file; done
echo $GRUB_CMDLINE_LINUX_DEFAULT > /boot/line
END
chmod +x /usr/sbin/update-grub
"""
PROXMOX_BOOT_TOOL = """
echo 'quiet iommu=pt' > /etc/kernel/cmdline; echo 1234-ABCD > /etc/kernel/proxmox-boot-uuids
printf '#!/bin/sh\\n[ $1 = refresh ] && head -1 /etc/kernel/cmdline > /boot/line\\n' > /usr/sbin/proxmox-boot-tool
chmod +x /usr/sbin/proxmox-boot-tool
"""


@pytest.mark.usefixtures("new_guest")
@pytest.mark.parametrize("loader", [GRUB, PROXMOX_BOOT_TOOL], ids=["grub", "proxmox-boot-tool"])
def test_ours_are_added_and_taken_out_and_the_others_stay(lw, model, loader):
    with ProxmoxGuest() as host:
        host.add_gpu()
        host.run(BUILT_IN + loader)
        lw.configure({**host.variables(), "llama_igpu_memory": "1G", "llama_services": {"chat": {"model": model}}})
        lw.attempt("tune-os").assert_refused(OURS, "--yes")
        assert "A reboot is due" in lw("tune-os", "--yes").out
        assert host.run("cat /boot/line") == f"quiet iommu=pt {OURS}\n"
        assert lw("tune-os", "--json").host["changed"] is False
        lw("uninstall", "--yes")
        assert (
            host.run("cat /boot/line; find /etc /opt /var/lib/llama* -iname '*llama*'", check=False)
            == "quiet iommu=pt\n"
        )


def test_a_request_in_flight_holds_up_the_reboot(tmp_path, shared_cache, build_for, engine_git):
    lw, boot_id = Command(tmp_path, shared_cache), "cat /proc/sys/kernel/random/boot_id"
    with ProxmoxGuest() as host:
        build_for(host, engine_git)
        host.add_gpu()
        host.run(f"{BUILT_IN}{GRUB}touch /boot/initrd.img-6.17.0")
        variables = {**host.variables(), **engine_git, "llama_services": {"chat": small_service(**ENDLESS)}}
        lw.configure(variables)
        lw("up")
        lw.configure(variables | {"llama_igpu_memory": "1G"})
        boot = host.run(boot_id)
        with holding_up(lw, ["tune-os", "--yes", "--reboot"], host.run) as tuning:
            assert host.run(boot_id) == boot
        assert "Rebooted the host" in tuning.result().err
        assert host.run(boot_id) != boot
