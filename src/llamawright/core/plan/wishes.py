"""What the plan needs of the whole machine, and nothing else."""

import dataclasses
import math
from dataclasses import dataclass

from ..backends.base import Decision
from ..errors import BadInput, nearest
from ..host.facts import Host
from ..settings import Settings
from ..sizes import GIB, size_text
from ..stored import Model, Wishes
from ..tuning import converge
from ..tuning.accounts import own_group
from ..tuning.gpu_memory import amd_igpus, current_limit
from ..tuning.places import TRANSPARENT
from .devices import most_for_igpu
from .hardware import Hardware
from .service_tuning import device_groups, pool_size
from .types import PlannedTuning


@dataclass
class Wisher:
    settings: Settings
    hardware: dict[str, Hardware]
    models: dict[str, Model]
    on_igpu: int  # what the services put there
    decisions: list[Decision]

    def of_accounts(self, host: Host) -> Wishes:
        """These belong to a container itself."""
        users = self.settings.users
        for user in set(users) - host.tunables.memberships.keys() if host.is_live else []:
            raise BadInput(f"llama_users: this host has no user {user}.")
        gids = sorted({gid for each in self.hardware.values() for gid in device_groups(host, each.toolchain)})
        may_lock = any(service.memlock is not False for service in self.settings.services)
        memberships = dict.fromkeys(users, gids) if gids else {}
        # systemd will not start a unit whose SupplementaryGroups= has a gid with no group.
        has_units = any(service.runtime == "systemd" for service in self.settings.services)
        named = {gid for name, gid in host.tunables.groups.items() if name != own_group(gid)}
        return Wishes(
            lockers=list(users) * may_lock,
            memberships=memberships,
            hold_driver=self.settings.hold_driver,
            groups=[gid for gid in gids if has_units and gid not in named],
        )

    def of_kernel(self, machine: Host, owner: str) -> Wishes:
        """`machine` is a container's node, where there is one."""
        settings, now = self.settings, machine.tunables
        kinds = {service.name: service.huge_pages for service in settings.services}
        mode, earlier = now.values.get(TRANSPARENT), now.record.wishes.get(owner, Wishes())
        is_off = mode == "never" or (mode == "madvise" and TRANSPARENT in now.record.values)
        wishes = Wishes(
            swappiness=settings.swappiness,
            swap_off=settings.host_swap == "off",
            swap_file=settings.host_swap if isinstance(settings.host_swap, int) else 0,
            huge_pages=sum(pool_size(machine, self.models[name]) for name in kinds if kinds[name] == "reserved"),
            transparent_huge_pages=is_off and "transparent" in kinds.values(),
            governor=self._governor(machine),
            gpu_memory=self._gpu_memory(machine, earlier.gpu_memory),
        )
        if not all(model.size for model in self.models.values()):  # no reason to take anything back
            wishes = dataclasses.replace(wishes, huge_pages=earlier.huge_pages * ("reserved" in kinds.values()))
        chosen = {
            "swappiness": wishes.swappiness,
            "host swap": "off" if wishes.swap_off else size_text(wishes.swap_file) if wishes.swap_file else None,
            "CPU governor": wishes.governor,
        }
        self.decisions += [
            Decision(name, str(value), "it is set") for name, value in chosen.items() if value is not None
        ]
        return wishes

    def _governor(self, machine: Host) -> str | None:
        wanted, offered = self.settings.cpu_governor, machine.tunables.governors
        if wanted and not offered:
            self.decisions.append(Decision("CPU governor", "left alone", "the kernel does not set this CPU's speed"))
            return None
        if wanted and wanted not in offered:
            raise BadInput(f"llama_cpu_governor: this CPU has no governor {wanted}. {nearest(wanted, offered)}")
        return wanted

    def _gpu_memory(self, machine: Host, earlier: int) -> int:
        wanted, memory, igpus = self.settings.igpu_memory, machine.tunables.memory, amd_igpus(machine)
        if wanted == "keep" or not igpus or not memory:
            return 0
        most = most_for_igpu(memory)
        if isinstance(wanted, int):
            if wanted > most:
                raise BadInput(f"llama_igpu_memory: the system needs some too. Use at most {size_text(most)}.")
            self.decisions.append(Decision("iGPU memory", size_text(wanted), "it is set"))
            return wanted
        needed = math.ceil(self.on_igpu * 1.05 / GIB + 1) * GIB
        # Once we have raised it, the limit in effect no longer tells what it would be without us.
        record = machine.tunables.record
        usual = (None if record.module_options or record.kernel_arguments else current_limit(machine)) or memory // 2
        limit = min(most, needed) if self.on_igpu and needed > (igpus[0].own_memory or 0) else 0
        reason = f"{size_text(self.on_igpu)} of models and caches outgrow {size_text(usual)}; this reserves nothing"
        if limit < min(most, earlier):
            limit, reason = min(most, earlier), "a release that is restored may need it, and it reserves nothing"
        if limit <= usual:
            return 0
        self.decisions.append(Decision("iGPU memory", size_text(limit), reason))
        return limit


def combined(accounts: Wishes, kernel: Wishes) -> Wishes:
    return dataclasses.replace(
        kernel,
        lockers=accounts.lockers,
        memberships=accounts.memberships,
        hold_driver=accounts.hold_driver,
        groups=accounts.groups,
    )


def plan_tuning(host: Host, owner: str, wishes: Wishes) -> tuple[PlannedTuning, list[str]]:
    """And what is in its way."""
    tuner = converge.work_out(host, owner, wishes)
    risky = [change.text for change in tuner.changes.items if change.risky]
    steps = list(dict.fromkeys(tuner.changes.texts))
    return PlannedTuning(owner, wishes, steps, risky, tuner.files, tuner.reboot), tuner.changes.obstacles
