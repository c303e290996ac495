"""Put the whole plan for a host together."""

from ..backends import BACKENDS
from ..host.facts import Host
from ..settings import Settings
from ..sizes import size_text
from ..stored import Model, ModelFile, State
from ..urls import without_secrets
from . import refusals
from .builds import plan_build
from .services import plan_service
from .types import Decision, Plan, PlannedBuild, PlannedModel, PlannedService, Render, Resolved, Work


def plan_host(
    host: Host, settings: Settings, resolved: Resolved, render: Render, *, build_only: bool
) -> Plan:
    decisions: list[Decision] = []
    builds: dict[str, PlannedBuild] = {}
    services: dict[str, PlannedService] = {}
    for service in settings.services:
        build = plan_build(host, settings, service, resolved, decisions)
        builds.setdefault(build.id, build)
        if not build_only:
            refusals.check_place(host, service)
            model = resolved.models.get(service.name) or _unknown_model(host, service.model)
            source = resolved.sources[service.name]
            services[service.name] = plan_service(host, service, build, source, model, render, decisions)
    work = _find_work(host, settings, list(builds.values()), services)
    refusals.check_disks(host, settings, work)
    return Plan(
        prefix=host.prefix.path,
        builds=list(builds.values()),
        services=services,
        work=work,
        steps=_describe(work, services),
        decisions=list(dict.fromkeys(decisions)),
        notes=[*resolved.notes, *_notes(host, settings, builds)],
    )


def _unknown_model(host: Host, label: str) -> Model:
    return Model(
        "", without_secrets(label), "hub", f"{host.models_folder.path}/UNKNOWN", [ModelFile("model.gguf", 0)]
    )


def _find_work(
    host: Host, settings: Settings, builds: list[PlannedBuild], services: dict[str, PlannedService]
) -> Work:
    releases = [service.release for service in services.values()]
    stored = {entry.model.folder: entry for entry in host.managed.models}
    models: dict[str, PlannedModel] = {}
    for release in releases:
        entry = stored.get(release.model.folder)
        if release.model.origin != "host" and not (entry and entry.whole):
            missing = entry.missing if entry else release.model.size
            models.setdefault(release.model.folder, PlannedModel(release.model, release.service, missing))
    users = [release.user for release in releases if release.user and release.user not in host.users]
    packages = _missing_packages(host, settings, builds)
    return Work(
        additions=State(users, packages, model_folders=[host.models_folder.path] if models else []),
        packages=packages,
        users=users,
        builds=[build for build in builds if build.needed],
        models=list(models.values()),
        switches=[service.release for service in services.values() if service.change],
    )


def _missing_packages(host: Host, settings: Settings, builds: list[PlannedBuild]) -> list[str]:
    required, helpful = set(), set()
    for build in builds:
        required |= {*BACKENDS[build.backend].run_packages}
        if build.needed:
            helpful |= {"ca-certificates", "curl"}  # for downloads, and for the line that `up` prints
        if build.compile:
            required |= {*BACKENDS[build.backend].build_packages}
            helpful |= {"ccache"}
    installed = set(host.packages or [])
    # What only helps is no reason to ask for root.
    if required - installed or host.is_root or settings.uses_systemd:
        required |= helpful
    return sorted(required - installed)


def _describe(work: Work, services: dict[str, PlannedService]) -> list[str]:
    steps = [f"Install {', '.join(work.packages)}"] if work.packages else []
    for build in work.builds:
        what = f"{build.engine} for {build.backend} from {build.source.label}"
        steps.append(f"Compile {what}" if build.compile else f"Copy the controller's build of {what}")
    for planned in work.models:
        verb = "Copy" if planned.model.origin == "controller" else "Download"
        size = size_text(planned.missing) if planned.model.size else "size unknown"
        steps.append(f"{verb} {planned.model.label} ({size})")
    steps += [f"Add the user {user}" for user in work.users]
    for name, service in services.items():
        if service.change:
            verb = "Install" if service.release.runtime == "none" else "Start"
            steps.append(f"{verb} and check {name} on {service.release.url}: {service.change}")
    return steps


def _notes(host: Host, settings: Settings, builds: dict[str, PlannedBuild]) -> list[str]:
    wanted = {service.name for service in settings.services}
    notes = [
        f"{name} is not in the inventory; `prune` removes it."
        for name in host.managed.services
        if name not in wanted
    ]
    for name, deployed in host.managed.services.items():
        if deployed.stale and deployed.current and deployed.current.runtime == "none":
            notes.append(f"Process {deployed.pid} runs an older release of {name}. Start its script again.")
    built = [host.managed.builds[build_id] for build_id in builds if build_id in host.managed.builds]
    if settings.web_ui != "none" and any(build.web_ui is None for build in built):
        notes.append(
            "The build has no web UI, since the host could not download it; the API works. "
            "Once it can, set llama_web_ui: latest."
        )
    return notes
