"""Put the whole plan for a host together."""

import dataclasses
from functools import partial

from ..backends.base import Decision, Driver, cards_first
from ..host.facts import Host
from ..proxmox.converge import owner_name
from ..settings import Settings
from ..stored import Model, ModelFile, Wishes
from ..tuning.by_hand import lines_for_host
from ..urls import without_secrets
from . import packages, refusals, wording
from .arguments import cache_pairs
from .attention import with_sound_attention
from .builds import plan_build
from .cards import refuse_partly_shared
from .commands import plan_links
from .container_tools import ToolNeeds, plan_tools
from .differences import differs_only_in_tuning
from .drift import new_firmware
from .drivers import plan_driver
from .fitting import Draft, Fitter
from .hardware import Hardware, plan_hardware
from .images import is_missing, runtime_image
from .node import choose_defaults, plan_node
from .services import plan_service
from .shortfalls import gpu_findings
from .system_files import driver_work
from .types import (
    Bar,
    Commission,
    Node,
    Order,
    Plan,
    PlannedBuild,
    PlannedModel,
    PlannedService,
    Render,
    Resolved,
    Stage,
    Work,
)
from .upkeep import plan_upkeep
from .wishes import Wisher, combined, plan_tuning


def plan_host(
    host: Host, settings: Settings, resolved: Resolved, render: Render, stage: Stage, node: Node | None = None
) -> Plan:
    planner = _Planner(host, settings, resolved, render)
    if stage != "build":
        planner.plan_services(node)
        planner.plan_tuning(node)
    if stage == "tune":
        planner.keep_to_tuning()
    else:
        planner.plan_installing(with_driver=stage == "up")
    if stage == "up":
        planner.plan_upkeep()
    return planner.finish(node)


class _Planner:
    def __init__(self, host: Host, settings: Settings, resolved: Resolved, render: Render) -> None:
        self.host, self.settings, self.resolved, self.render = host, settings, resolved, render
        self.decisions: list[Decision] = []
        self.notes, self.obstacles = [*settings.notes, *resolved.notes], list[str]()
        self.hardware = {each.name: plan_hardware(host, settings, each, self.decisions) for each in settings.services}
        refuse_partly_shared([(each, self.hardware[each.name].cards) for each in settings.services])
        self.builds = _plan_builds(host, settings, self.hardware, resolved, self.decisions)
        self.distinct_builds = list({build.id: build for build in self.builds.values()}.values())
        self.images = {
            name: image
            for name, build in self.builds.items()
            if not resolved.commission
            and (image := runtime_image(host, settings, self.hardware[name], build, resolved))
        }
        self.services: dict[str, PlannedService] = {}
        self.work = Work()
        self.memory: list[Bar] = []
        self.lasting_obstacles: list[str] = []  # no work on a container's node can clear these
        self.order: Order | None = None

    def plan_services(self, node: Node | None) -> None:
        drafts = []
        for service in self.settings.services:
            found = self.resolved.models[service.name]
            models = {
                key: found.get(key) or _unknown_model(self.host, name) for key, name in service.model_names.items()
            }
            parts = self.builds[service.name], self.hardware[service.name], self.resolved.sources[service.name]
            drafts.append(Draft(service, *parts, models).suited_to_its_models())
        host = _with_listed_services(self.host, self.settings)
        fit = partial(Fitter, host, node.host if node else host, self.settings)
        drafts = with_sound_attention(drafts, lambda tried: fit(tried, [], [], []), self.decisions)
        self.fitter = fit(drafts, self.decisions, self.notes, self.obstacles)
        for draft in drafts:
            planned = self.images.get(name := draft.service.name)
            self.services[name] = plan_service(self.fitter, draft, planned.image if planned else None, self.render)
            refusals.check_place(self.host, self.settings, self.services[name].release)
        self.memory = self.fitter.budget.bars()
        self.lasting_obstacles += gpu_findings(self.fitter.budget, sure=True)

    def plan_tuning(self, node: Node | None) -> None:
        host, models = self.host, {name: service.release.model for name, service in self.services.items()}
        wisher = Wisher(self.settings, self.hardware, models, self.fitter.on_igpu(), self.decisions)
        lxc = self.settings.lxc
        of_kernel = wisher.of_kernel(*((node.host, owner_name(lxc)) if node and lxc else (host, host.prefix.path)))
        if node:
            self.order = Order(
                of_kernel, choose_defaults(node.host, [*self.hardware.values()], [*models.values()], self.fitter.ram())
            )
        elif host.kernel.container and (lines := lines_for_host(host, of_kernel)):
            # Without its pool, the service would fail its check.
            blocks = lines_for_host(host, Wishes(huge_pages=of_kernel.huge_pages))
            (self.obstacles if blocks else self.notes).append(wording.for_the_host(lines))
        wishes = combined(wisher.of_accounts(host), Wishes() if node or host.kernel.container else of_kernel)
        tuning, obstacles = plan_tuning(host, host.prefix.path, wishes)
        self.work = Work(tuning=tuning)
        self.obstacles += obstacles
        self.notes += wording.reboot_notes(tuning.reboot, "--reboot")

    def keep_to_tuning(self) -> None:
        changed = {name: service.release for name, service in self.services.items() if service.change}
        ready = {
            name for name in changed if differs_only_in_tuning(self.host.managed.services.get(name), changed[name])
        }
        self.work = dataclasses.replace(self.work, switches=[changed[name] for name in sorted(ready)])
        self.notes += [f"{name} gets its own settings from `up`." for name in changed if name not in ready]

    def plan_installing(self, *, with_driver: bool) -> None:
        host, settings, toolchains = self.host, self.settings, [each.toolchain for each in self.hardware.values()]
        driver = _plan_driver(host, list(self.hardware.values())) if with_driver else Driver()
        has_commands = settings.uses_systemd and not self.resolved.commission
        links, link_notes = plan_links(host, self.distinct_builds) if has_commands else ({}, [])
        builds = [(each, self.hardware[each.service]) for each in self.distinct_builds]
        building = {each.toolchain_image.tool for each, _ in builds if each.toolchain_image and each.compile}
        serving = {each.image.tool for each in self.images.values()}
        with_cdi = {each.image.tool for each in self.images.values() if each.image.cdi_device and with_driver}
        tools = plan_tools(host, building, serving, with_cdi)
        work = _find_work(host, settings, builds, self.services, driver, tools, self.render)
        self.work = work = dataclasses.replace(
            work,
            additions=dataclasses.replace(work.additions, container_tools=sorted(building | serving)),
            images=list(
                {(e.image.tool, e.image.name): e for e in self.images.values() if is_missing(host, e)}.values()
            ),
            links=links,
            tuning=self.work.tuning,
        )
        self.notes += [*link_notes, *(note for toolchain in toolchains for note in toolchain.notes)]
        self.lasting_obstacles += [obstacle for toolchain in toolchains for obstacle in toolchain.obstacles]
        self.obstacles += [
            *driver.obstacles,
            *tools.obstacles,
            *(packages.subscription_obstacles(host) if work.packages or work.driver_packages else []),
            *refusals.build_obstacles(host, settings, work),
        ]
        if with_driver:
            self.obstacles += [
                *refusals.missing_gpus(host, settings, self.hardware),
                *refusals.lost_gpus(host, settings, self.hardware),
                *refusals.closed_devices(host, self.hardware),
            ]

    def plan_upkeep(self) -> None:
        host, managed = self.host, self.host.managed
        builds = [each for each in self.distinct_builds if self.settings.rebuilds_itself and not each.toolchain_image]
        firmware = (new_firmware(host, each.release) for each in self.services.values())
        self.work = dataclasses.replace(
            self.work,
            kept_sources=[build for build in builds if build.id not in managed.replayable],
            upkeep=plan_upkeep(host, self.settings, self.render),
            reboot=None if self.work.driver.reboot else next(filter(None, firmware), None),
            updates_core=managed.core not in {None, self.resolved.core},
        )
        self.notes += wording.reboot_notes(self.work.reboot, "--reboot")

    def finish(self, node: Node | None) -> Plan:
        host, settings, lxc = self.host, self.settings, self.settings.lxc
        on_node = plan_node(node, settings, lxc, self.order, self.render) if node and lxc and self.order else None
        if on_node and on_node.work.container and host.is_live:
            self.obstacles = []  # the node's work may clear them, and the container is planned again after it
        else:
            refusals.check_disks(host, settings, self.work, list(self.hardware.values()))
        if on_node:
            self.decisions += on_node.decisions
            self.notes += on_node.notes
            self.obstacles += on_node.obstacles
        is_commissioned = any(build.build_host for build in self.distinct_builds)
        return Plan(
            prefix=host.prefix.path,
            builds=self.distinct_builds,
            services=self.services,
            work=self.work,
            steps=wording.steps(self.work, self.services),
            decisions=list(dict.fromkeys(self.decisions)),
            notes=list(dict.fromkeys(self.notes + wording.notes(host, settings, self.distinct_builds))),
            obstacles=list(dict.fromkeys(self.obstacles + self.lasting_obstacles)),
            memory=self.memory,
            order=self.order,
            node=on_node,
            commission=Commission(host.cpu, host.gpus, host.nvidia, self.builds) if is_commissioned else None,
        )


def _with_listed_services(host: Host, settings: Settings) -> Host:
    """One that has left the inventory runs on until it is pruned, and holds memory as any other program does."""
    names = {service.name for service in settings.services}
    listed = {name: deployed for name, deployed in host.managed.services.items() if name in names}
    return dataclasses.replace(host, managed=dataclasses.replace(host.managed, services=listed))


def _plan_builds(
    host: Host, settings: Settings, hardware: dict[str, Hardware], resolved: Resolved, decisions: list[Decision]
) -> dict[str, PlannedBuild]:
    """Services that differ only in their cache types share a build that has them all."""
    kinds = {
        service.name: (service.engine, hardware[service.name].backend, resolved.sources[service.name].revision)
        for service in settings.services
    }
    builds = {}
    for service in settings.services:
        beside = (each for each in settings.services if not (each.variant_of or each.name == service.variant_of))
        sharing = [other for other in (service, *beside) if kinds[other.name] == kinds[service.name]]
        pairs = [pair for other in sharing for pair in cache_pairs(other)]
        builds[service.name] = plan_build(host, settings, service, hardware[service.name], pairs, resolved, decisions)
    return builds


def _plan_driver(host: Host, hardware: list[Hardware]) -> Driver:
    gpus = list(dict.fromkeys(gpu for each in hardware for gpu in cards_first(each.gpus)))
    return plan_driver(host, gpus, graphics=any(each.backend == "vulkan" for each in hardware))


def _unknown_model(host: Host, name: str) -> Model:
    return Model("", without_secrets(name), "hub", f"{host.models_folder.path}/UNKNOWN", [ModelFile("model.gguf", 0)])


def _missing_models(host: Host, settings: Settings, services: dict[str, PlannedService]) -> list[PlannedModel]:
    stored = {entry.model.folder: entry for entry in host.managed.models}
    models: dict[str, PlannedModel] = {}
    for name, service in services.items():
        for key, model in zip(settings.service(name).model_names, service.release.models, strict=True):
            entry = stored.get(model.folder)
            if model.origin != "host" and not (entry and entry.whole):
                models.setdefault(model.folder, PlannedModel(model, name, key, entry.missing if entry else model.size))
    return list(models.values())


def _find_work(
    host: Host,
    settings: Settings,
    builds: list[tuple[PlannedBuild, Hardware]],
    services: dict[str, PlannedService],
    driver: Driver,
    tools: ToolNeeds,
    render: Render,
) -> Work:
    releases = [service.release for service in services.values()]
    users = [release.user for release in releases if release.user and release.user not in host.users]
    models, needed = (
        _missing_models(host, settings, services),
        packages.missing_packages(host, settings, builds) + tools.packages,
    )
    repositories = [each for _, hardware in builds for each in hardware.toolchain.repositories] + tools.repositories
    work = driver_work(host, driver, repositories, render)
    return dataclasses.replace(
        work,
        additions=dataclasses.replace(
            work.additions,
            users=users,
            packages=[*needed, *work.additions.packages],
            model_folders=[planned.model.folder for planned in models],
        ),
        packages=needed,
        settings=tools.files,
        users=users,
        builds=[build for build, _ in builds if build.needed],
        models=models,
        switches=[service.release for service in services.values() if service.change],
    )
