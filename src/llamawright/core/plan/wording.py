"""A plan's work and side remarks, in words."""

from ..host.facts import Host
from ..settings import Settings
from ..sizes import size_text
from .types import PlannedBuild, PlannedImage, PlannedService, Work


def driver_steps(work: Work) -> list[str]:
    """The steps that need the user's consent."""
    found = [f"Install the GPU driver: {', '.join(names)}" for names in work.driver_packages]
    found += [f"Run NVIDIA's installer, {work.driver.installer.url}"] if work.driver.installer else []
    return found + ["Block nouveau, and rebuild the initramfs"] * work.driver.block_nouveau


def steps(work: Work, services: dict[str, PlannedService]) -> list[str]:
    found = [f"Remove {path}, since you have added that source too" for path in work.clashing if ".sources" in path]
    found += [f"Add the apt source {path}" for path in work.files if path.endswith(".sources")]
    found += driver_steps(work) + ["Load NVIDIA's driver"] * work.driver.load
    found += [f"Reboot, if --reboot allows it: {work.driver.reboot}"] if work.driver.reboot else []
    found += work.tuning.steps + work.container_steps
    found += [f"Write {path}, unless it is there" for path in work.settings]
    found += [f"Install {', '.join(work.packages)}"] if work.packages else []
    for build in work.builds:
        what = f"{build.recipe.engine} for {build.recipe.backend} from {build.source.label}"
        if build.build_host:
            found.append(f"On {build.build_host}: Compile {what}")
        where = f", in a {build.toolchain_image.tool} container" if build.toolchain_image else ""
        found.append(f"Compile {what}{where}" if build.compile else f"Copy the controller's build of {what}")
    found += [image_step(each) for each in work.images]
    found += [f"Keep the source of build {build.id}, for llama_self_mend" for build in work.kept_sources]
    found += [f"Link {', '.join(work.links)}"] if work.links else []
    for planned in work.models:
        verb = "Copy" if planned.model.origin == "controller" else "Download"
        found.append(
            f"{verb} {planned.model.label} ({size_text(planned.missing) if planned.model.size else 'size unknown'})"
        )
    found += [f"Add the user {user}" for user in work.users]
    for name, service in services.items():
        if service.release in work.switches:
            verb = "Install and check" if service.release.runtime == "none" else "Start and check"
            found.append(f"{verb if service.restarts else 'Check'} {name} on {service.release.url}: {service.change}")
    if work.upkeep is not None:
        found.append(upkeep_step(work.upkeep))
    return found or ["Update the host's copy of llamawright"] * work.updates_core


def image_step(planned: PlannedImage) -> str:
    return f"Make the {planned.image.tool} image {planned.image.name}, on {planned.recipe.arguments['BASE']}"


def upkeep_step(units: dict[str, str]) -> str:
    return f"{'Write' if units else 'Remove'} the units that watch for failures and package upgrades"


def other_prefixes(host: Host) -> list[str]:
    return [
        f"what another runtime put in {path}; `uninstall` with that as llama_prefix removes it"
        for path in host.other_prefixes
    ]


def notes(host: Host, settings: Settings, builds: list[PlannedBuild]) -> list[str]:
    found = [f"This host still has {text}." for text in other_prefixes(host)]
    for name, deployed in host.managed.services.items():
        if name not in {service.name for service in settings.services}:
            found.append(f"{name} is not in the inventory; `prune` removes it.")
        if deployed.stale and deployed.current and deployed.current.runtime == "none":
            found.append(f"Process {deployed.pid} runs an older release of {name}. Start its script again.")
    built = [host.managed.builds[build.id] for build in builds if not build.needed]
    if settings.web_ui != "none" and any(build.web_ui is None for build in built):
        found.append(
            "The build has no web UI, since the host could not download it; the API works. "
            "Once it can, set llama_web_ui: latest."
        )
    return found


def reboot_notes(reason: str | None, option: str) -> list[str]:
    return [f"A reboot is due: {reason}. `up {option}` does it."] if reason else []


def for_the_host(lines: list[str]) -> str:
    intro = "A container cannot set these. Name its Proxmox node in llama_lxc, or run as root on its host:"
    return "\n    ".join([intro, *lines])
