"""What each service's process is given. None of it touches the rest of the host."""

from dataclasses import dataclass, field
from functools import partial

from ..backends.base import Decision, Toolchain
from ..engines import ENGINES
from ..errors import BadInput
from ..host.facts import Host
from ..host.gpus import UNMAPPED_GROUP
from ..settings import Service
from ..sizes import size_text, usable_ram
from ..stored import Model, Tuning
from ..tuning.places import TRANSPARENT
from .cpus import choose_cpus
from .features import loading
from .locking import LOAD_FLAGS, choose_locking, locks_by_hand
from .speaker import Speaker

_WITHOUT_MAPPING = {"--no-mmap", "-rtr", "--run-time-repack"}


def _against_mapping(service: Service) -> list[str]:
    """What makes the engine copy the file."""
    settings = {"load_mode": service.load_mode in {"read", "direct"}, "repack": service.repack}
    return sorted(service.flags & _WITHOUT_MAPPING) + [key for key, copies in settings.items() if copies]


def check_tuning(service: Service) -> None:
    if service.huge_pages == "reserved":
        setting = service.setting("huge_pages")
        if not ENGINES[service.engine].pool_args:
            raise BadInput(f"{setting}: {service.engine} would leave a reserved pool unused. Use transparent.")
        for cause in _against_mapping(service):
            raise BadInput(f"{setting}: with {cause}, the pool would be left unused. Remove one of them.")
    locks = ["memlock"] * (service.memlock is True or locks_by_hand(service))
    for cause in [*_against_mapping(service), *locks] if service.stream_from_disk else []:
        raise BadInput(f"{service.setting('stream_from_disk')}: {cause} needs all of the model in memory. Remove one.")
    if service.load_mode == "direct" and locks:
        raise BadInput(f"{service.setting('load_mode')}: the engine cannot lock what it reads directly. Use read.")
    if service.runtime == "none":
        needs_systemd = {
            "huge_pages": service.huge_pages == "reserved",
            "memory_max": isinstance(service.memory_max, int),
            "stop_units": service.stop_units,
        }
        for key in filter(needs_systemd.get, needs_systemd):
            raise BadInput(f"{service.setting(key)}: that needs runtime systemd.")
    by_hand = sorted(service.flags & LOAD_FLAGS)
    if by_hand and service.memlock not in {"auto", locks_by_hand(service)}:
        raise BadInput(
            f"{service.setting('memlock')}: {' and '.join(by_hand)} in extra_args says otherwise. Remove that."
        )


def tuning_env(host: Host, tuning: Tuning) -> dict[str, str]:
    """Makes malloc ask for huge pages, where the kernel gives them only when asked."""
    must_ask = tuning.huge_pages == "transparent" and host.tunables.values.get(TRANSPARENT) != "always"
    return {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"} if must_ask else {}


def pool_size(host: Host, model: Model) -> int:
    """The engine maps each part whole."""
    page = host.tunables.huge_page_size
    return sum(-(-file.size // page) * page for file in model.files)


@dataclass
class ServiceTuner:
    host: Host
    decisions: list[Decision]
    obstacles: list[str] = field(default_factory=list)
    taken: int = 0  # locked or reserved, for the services so far

    def tune(self, speaker: Speaker, model: Model, need: int, toolchain: Toolchain) -> Tuning:
        service, locking = speaker.service, choose_locking(self.host, speaker.service, model, need, self.taken)
        self._decide(service, "model in memory", "locked" if locking.locks else "not locked", locking.reason)
        self.obstacles += filter(None, [locking.obstacle])
        reserves = service.huge_pages == "reserved"
        self.taken += need * (locking.locks or reserves)
        mode, lock = service.load_mode, locking.locks and not locks_by_hand(service)
        if service.stream_from_disk and not service.flags & LOAD_FLAGS:
            mode = "mmap"
        elif lock and mode is None:
            # A script's check may run beside the user's own copy, and the two then share their pages.
            # But llama.cpp locks a mapping as one span, with the parts that went to a GPU.
            mode = "mmap" if service.runtime == "none" and not toolchain.devices else "read"
        arguments = [*speaker.say(partial(loading, mode=mode, lock=lock)), *speaker.engine.pool_args * reserves]
        required = {
            "memlock": locking.required,
            "huge_pages": reserves,
            "memory_max": isinstance(service.memory_max, int),
            "cpus": service.cpus not in {"auto", "all"},
        }
        return Tuning(
            lock=locking.locks,
            huge_pages=self._huge_pages(service, model),
            cpus=choose_cpus(self.host, service, self.decisions),
            memory_max=self._ceiling(service),
            no_swap=self._no_swap(service),
            groups=self._groups(service, toolchain),
            arguments=arguments,
            required=[name for name, is_set in required.items() if is_set],
        )

    def _decide(self, service: Service, subject: str, choice: str, reason: str) -> None:
        self.decisions.append(Decision(f"{service.name}: {subject}", choice, reason))

    def _huge_pages(self, service: Service, model: Model) -> str:
        mode = self.host.tunables.values.get(TRANSPARENT)
        choice, reason = service.huge_pages, "it is set"
        if choice == "reserved":
            reason += f"; {size_text(pool_size(self.host, model))} for the model"
        elif choice == "auto" and mode == "never":
            choice, reason = "off", "the host has them turned off; `huge_pages: transparent` turns them on"
        elif choice == "auto":
            choice, reason = "transparent", "fewer page faults, and no memory is set aside"
        self._decide(service, "huge pages", choice, reason)
        return choice

    def _ceiling(self, service: Service) -> int | None:
        memory, ceiling = self.host.tunables.memory, service.memory_max
        if isinstance(ceiling, int):
            self._decide(service, "memory ceiling", size_text(ceiling), "it is set")
            return ceiling
        if ceiling == "off" or service.runtime == "none" or not memory:
            return None
        ceiling = usable_ram(memory)
        self._decide(
            service, "memory ceiling", size_text(ceiling), "past it the service restarts, and the host goes on"
        )
        return ceiling

    def _no_swap(self, service: Service) -> bool:
        if no_swap := not service.allow_swap and service.runtime != "none":
            self._decide(service, "swap", "none", "weights that were swapped out would stall every token")
        return no_swap

    def _groups(self, service: Service, toolchain: Toolchain) -> list[int]:
        groups = device_groups(self.host, toolchain) if service.runtime != "none" else []
        if groups:
            self._decide(service, "groups", ", ".join(map(str, groups)), "they own the GPU's device nodes")
        return groups


def device_groups(host: Host, toolchain: Toolchain) -> list[int]:
    return sorted({host.device_groups.get(node, 0) for node in toolchain.device_nodes} - {0, UNMAPPED_GROUP})
