"""Fit all of a host's services into its memory, and say so to each one's engine."""

import dataclasses
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..backends.base import Decision
from ..engines.flags import FLAGS
from ..host.facts import Host
from ..models.shape import Shape
from ..settings import Service, Settings
from ..sizes import size_text
from ..stored import Model, Source
from ..vocabulary import DEFAULT_CONTEXT
from . import placement
from .arguments import asks_for_fit, is_given, placed_by_hand
from .budget import Budget, tokens_per_second
from .cards import narrowing_flag
from .devices import gpu_pool, ram_bandwidth, strangers
from .hardware import Hardware
from .service_tuning import ServiceTuner
from .shortfalls import gpu_findings, ram_obstacles
from .speaker import Speaker
from .splitting import is_split_by_hand, split_arguments
from .tenants import USUAL_MARGIN, Tenant, run_of
from .types import PlannedBuild


@dataclass(frozen=True)
class Draft:
    """What is known of a service before its memory is."""

    service: Service
    build: PlannedBuild
    hardware: Hardware
    source: Source
    models: dict[str, Model]  # by their settings

    @property
    def model(self) -> Model:
        return self.models["model"]

    @property
    def context(self) -> tuple[int, str]:
        """And why."""
        if self.service.context:
            return self.service.context, "it is set"
        if (trained := self.model.trained_context) and trained <= DEFAULT_CONTEXT:
            return trained, "the model was trained for that much"
        return DEFAULT_CONTEXT, f"the default{f'; the model allows {trained}' if trained else ''}"

    @property
    def drafter(self) -> Shape | None:
        return self.models["draft_model"].shape if "draft_model" in self.models else None

    def suited_to_its_models(self) -> "Draft":
        service, shape = self.service, self.model.shape
        needs: dict[str, Any] = {}
        if shape and not shape.can_generate:  # an encoder refuses any input that it cannot compute at once
            needs |= dict.fromkeys(["batch", "ubatch"], self.context[0])
        if shape and shape.architecture == "minimax-m3":  # slots that share a cache lose its sparse attention
            needs["slots"] = 1
        needs = {key: value for key, value in needs.items() if not is_given(service, key)}
        if self.drafter and self.drafter.is_only_mtp and not service.flags & set(FLAGS["speculative"]):
            needs["speculative"] = [*service.speculative, "mtp"]
        return dataclasses.replace(self, service=dataclasses.replace(service, **needs))


@dataclass
class Fitter:
    host: Host
    machine: Host  # a container's node, or else the host
    settings: Settings
    drafts: list[Draft]
    decisions: list[Decision]
    notes: list[str]
    obstacles: list[str]

    def __post_init__(self) -> None:
        self.tuner = ServiceTuner(self.host, self.decisions, self.obstacles)
        self.tenants = {each.service.name: tenant for each in self.drafts if (tenant := self._tenant(each))}
        swap = sum(each.size for each in self.host.tunables.swaps) * (self.settings.host_swap != "off")
        self.budget = Budget(list(self.tenants.values()), self.host.tunables.memory, swap)
        self.obstacles += ram_obstacles(self.budget)
        self.notes += gpu_findings(self.budget, sure=False) + self._name_strangers()

    def _tenant(self, draft: Draft) -> Tenant | None:
        if (shape := draft.model.shape) is None:
            return None
        helpers = {key: model.shape for key, model in draft.models.items() if key != "model" and model.shape}
        pool = gpu_pool(self.host, self.machine, self.settings, draft.hardware)
        speaker = Speaker(draft.service, self.host.managed.dialects.get(draft.build.id))
        run = run_of(speaker, draft.context[0], pool, draft.drafter)
        return Tenant(draft.service, draft.model.files[0].name, shape, run, pool, helpers)

    def _name_strangers(self) -> list[str]:
        notes = []
        for user in strangers(self.host, self.settings) if any(each.pool for each in self.tenants.values()) else []:
            holds = f"holds {size_text(user.size)} of GPU memory, which the plan leaves to it"
            holds = holds if user.size else "may take GPU memory at its next request"
            unit = user.unit and user.unit.removesuffix(".service")
            way = f" `stop_units: [{unit}]` in a service stops it." if unit and "llamawright" not in unit else ""
            notes.append(f"{user.name} (process {user.pid}) {holds}.{way}")
        return notes

    def ram(self, draft: Draft | None = None) -> int:
        """What one service may need, or all."""
        if draft is None:
            return sum(map(self.ram, self.drafts))
        tenant = self.tenants.get(draft.service.name)
        return self.budget.most_ram_of(tenant) if tenant else draft.model.size

    def on_igpu(self) -> int:
        """Of the services that can map RAM to it."""
        pools = ((each, each.pool) for each in self.tenants.values() if each.pool)
        return sum(each.gpu_total() for each, pool in pools if pool.is_shared and pool.size != pool.outside_ram)

    def speed(self, service: Service) -> float | None:
        tenant = self.tenants.get(service.name)
        return tokens_per_second(tenant, ram_bandwidth(self.host, self.settings)) if tenant else None

    def arguments(self, speaker: Speaker, draft: Draft) -> list[str]:
        name, toolchain = draft.service.name, draft.hardware.toolchain
        if flag := narrowing_flag(draft.service, draft.hardware.cards):
            speaker.note("extra_args", f"{flag} leaves out a card, but the plan counts the memory of them all.")
        words = placement.device_arguments(speaker, toolchain)
        words += self._place(speaker, self.tenants.get(name), draft.hardware) if toolchain.devices else []
        words += placement.expert_cache_arguments(speaker, draft.model.shape) if toolchain.devices else []
        words += placement.plain_ram_arguments(speaker) if self._would_overfill_gtt(draft) else []
        caches = self.budget.caches.get(name)
        size, checkpoints = (caches.prompt_cache, caches.checkpoints) if caches else (draft.service.prompt_cache, None)
        if said := speaker.say(partial(placement.cache_arguments, prompt_cache=size, checkpoints=checkpoints)):
            reason = "it is set" if draft.service.prompt_cache is not None else "that is what the memory has left"
            self.decisions.append(
                Decision(
                    f"{name}: prompt cache and checkpoints", size_text(caches.size if caches else size or 0), reason
                )
            )
        return words + said

    def _would_overfill_gtt(self, draft: Draft) -> bool:
        """Vulkan gets the CPU's weights their memory from the driver, and AMD's loses the device past its cap."""
        cards = [gpu for gpu in draft.hardware.cards if gpu.vendor == "amd" and draft.hardware.backend == "vulkan"]
        cap = next((gpu.shared_memory for gpu in cards), None) or (self.machine.tunables.memory or 0) // 2
        on_cpu = sum(self.ram(each) for each in self.drafts if each.hardware.backend == "vulkan")
        return any(gpu.integrated or on_cpu > 0.9 * cap for gpu in cards)

    def _place(self, speaker: Speaker, tenant: Tenant | None, hardware: Hardware) -> list[str]:
        service, by_hand = speaker.service, placed_by_hand(speaker.service)
        sharing = self.budget.sharing(tenant.pool) if tenant and tenant.pool else []
        # The first to start would take it all.
        is_contested = len(sharing) > 1 and any(each.placement != each.choices[-1] for each in sharing)
        has_size = bool(tenant and tenant.pool and tenant.pool.size)
        cannot_fit = speaker.engine.has_simple_fit or (is_split_by_hand(service) and len(hardware.cards) > 1)
        is_ours = is_contested or service.expert_cache or (cannot_fit and has_size)
        fits = not is_ours if (asked := asks_for_fit(service)) is None else asked
        margin = tenant.margin if tenant else service.fit_margin or USUAL_MARGIN
        if fits and not by_hand and placement.has_fit(speaker):
            unseen = tenant.helpers_gpu if tenant and speaker.engine.has_simple_fit else 0
            words = placement.by_the_engine(speaker, margin + unseen)
            choice = tenant.placement.text(tenant.shape) if tenant and has_size else "as much as fits on the GPU"
            reason = f"the engine fits it, and leaves {size_text(margin)} free"
        else:
            layers = placement.number_given(service, "gpu_layers") or placement.EVERY_LAYER
            chosen = tenant.placement if tenant else placement.Placement(layers, 0)
            words = placement.as_placed(speaker, chosen, tenant.shape if tenant else None)
            words += split_arguments(speaker, tenant, hardware) if tenant else []
            choice = chosen.text(tenant.shape) if tenant else "as set" if by_hand else "all on the GPU"
            if by_hand:
                reason = f"{by_hand[0]} is set"
            elif not has_size:
                reason = (
                    "the GPU's memory is unknown; set llama_gpu_memory" if tenant else "the model's size is unknown"
                )
            else:
                reason = "it shares the GPU" if is_contested else f"planned to leave {size_text(margin)} free"
        self.decisions.append(Decision(f"{service.name}: placement", choice, reason))
        return words
