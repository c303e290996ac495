"""Put the whole plan for a host together."""

from ..backends.base import Decision, Driver, cards_first
from ..host.facts import Host
from ..settings import Settings
from ..stored import Model, ModelFile, State
from ..urls import without_secrets
from . import packages, refusals, wording
from .builds import plan_build
from .commands import plan_links
from .drivers import plan_driver
from .hardware import Hardware, plan_hardware
from .services import cache_pair, plan_service
from .system_files import system_files
from .types import Plan, PlannedBuild, PlannedModel, PlannedService, Render, Resolved, Work


def plan_host(host: Host, settings: Settings, resolved: Resolved, render: Render, *, build_only: bool) -> Plan:
    decisions: list[Decision] = []
    hardware = {service.name: plan_hardware(host, settings, service, decisions) for service in settings.services}
    builds = _plan_builds(host, settings, hardware, resolved, decisions)
    services: dict[str, PlannedService] = {}
    for service in [] if build_only else settings.services:
        refusals.check_place(host, service)
        model = resolved.models.get(service.name) or _unknown_model(host, service.model)
        parts = builds[service.name], hardware[service.name].toolchain, resolved.sources[service.name], model
        services[service.name] = plan_service(host, service, *parts, render, decisions)
    distinct = list({build.id: build for build in builds.values()}.values())
    # Building needs no driver.
    driver = Driver() if build_only else _plan_driver(host, list(hardware.values()))
    links, link_notes = plan_links(host, distinct) if settings.uses_systemd else ({}, [])
    work = _find_work(
        host, settings, [(each, hardware[each.service]) for each in distinct], services, driver, links, render
    )
    toolchains = [each.toolchain for each in hardware.values()]
    refusals.check_disks(host, settings, work, sum({each.packages_disk for each in toolchains}))
    obstacles = [
        *driver.obstacles,
        *(obstacle for toolchain in toolchains for obstacle in toolchain.obstacles),
        *(packages.subscription_obstacles(host) if work.packages or work.driver_packages else []),
        *refusals.build_obstacles(host, settings, work.builds),
        *([] if build_only else refusals.missing_gpus(host, settings, hardware)),
    ]
    notes = [*resolved.notes, *link_notes, *(note for toolchain in toolchains for note in toolchain.notes)]
    return Plan(
        prefix=host.prefix.path,
        builds=distinct,
        services=services,
        work=work,
        steps=wording.steps(work, services),
        decisions=list(dict.fromkeys(decisions)),
        notes=list(dict.fromkeys(notes + wording.notes(host, settings, distinct))),
        obstacles=list(dict.fromkeys(obstacles)),
    )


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
        pairs = [cache_pair(other) for other in settings.services if kinds[other.name] == kinds[service.name]]
        builds[service.name] = plan_build(host, settings, service, hardware[service.name], pairs, resolved, decisions)
    return builds


def _plan_driver(host: Host, hardware: list[Hardware]) -> Driver:
    gpus = list(dict.fromkeys(gpu for each in hardware for gpu in cards_first(each.gpus)))
    return plan_driver(host, gpus, graphics=any(each.backend == "vulkan" for each in hardware))


def _unknown_model(host: Host, name: str) -> Model:
    return Model("", without_secrets(name), "hub", f"{host.models_folder.path}/UNKNOWN", [ModelFile("model.gguf", 0)])


def _missing_models(host: Host, services: dict[str, PlannedService]) -> list[PlannedModel]:
    stored = {entry.model.folder: entry for entry in host.managed.models}
    models: dict[str, PlannedModel] = {}
    for name, service in services.items():
        entry = stored.get((model := service.release.model).folder)
        if model.origin != "host" and not (entry and entry.whole):
            models.setdefault(model.folder, PlannedModel(model, name, entry.missing if entry else model.size))
    return list(models.values())


def _find_work(
    host: Host,
    settings: Settings,
    builds: list[tuple[PlannedBuild, Hardware]],
    services: dict[str, PlannedService],
    driver: Driver,
    links: dict[str, str],
    render: Render,
) -> Work:
    releases, installed = [service.release for service in services.values()], host.packages or {}
    users = [release.user for release in releases if release.user and release.user not in host.users]
    models, needed = _missing_models(host, services), packages.missing_packages(host, settings, builds)
    rounds = [[name for name in names if name not in installed] for names in (driver.first_packages, driver.packages)]
    repositories = [*driver.repositories, *(each for _, hardware in builds for each in hardware.toolchain.repositories)]
    keys, files = system_files(packages.distinct(repositories), render)
    return Work(
        additions=State(
            users=users,
            packages=[*needed, *rounds[0], *rounds[1]],
            model_folders=[planned.model.folder for planned in models],
            files=[*keys, *files],
        ),
        keys=keys,
        files=files,
        driver=driver,
        driver_packages=list(filter(None, rounds)),
        packages=needed,
        users=users,
        builds=[build for build, _ in builds if build.needed],
        links=links,
        models=models,
        switches=[service.release for service in services.values() if service.change],
    )
