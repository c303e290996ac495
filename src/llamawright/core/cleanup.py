"""`prune` and `uninstall`: delete only what our own records name."""

import contextlib
import pwd
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from . import records, strays
from .build.archive import installed_builds
from .build.commands import our_commands
from .commands import run
from .containers import TOOLS
from .containers.base import Tool
from .errors import BadInput, Failure
from .host.proxmox import ContainerQuestion, read_container
from .host.root import THIS_MACHINE
from .host.system import read_packages
from .layout import NOUVEAU_BLOCK, Layout, ServiceFolder, unit_name, user_name
from .models import claims, store
from .proxmox import converge as containers
from .release import history
from .release.runtimes import runtime_for
from .release.systemd import check_unmoved, foreign_services
from .settings import Lxc
from .sizes import size_text
from .stored import Release, State, Wishes
from .tuning import converge as tuning
from .upkeep.units import UpkeepUnits


@dataclass
class Cleanup:
    """What would go, worked out first so that it can be shown without being done."""

    removals: list[tuple[str, Callable[[], object]]] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    def delete(self, label: str, path: Path) -> None:
        self.removals.append((label, partial(_delete, path)))

    def carry_out(self) -> None:
        for _, remove in self.removals:
            remove()


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _remove_service(folder: ServiceFolder) -> None:
    runtime_for(folder, history.release_at(folder.current)).remove()
    shutil.rmtree(folder.path)


def _remove_user(name: str) -> None:
    with contextlib.suppress(KeyError):
        pwd.getpwnam(name)
        run("userdel", name)


def _releases_in_use(folder: ServiceFolder) -> list[Release]:
    return list(filter(None, map(history.release_at, (folder.current, folder.previous))))


def _add_services(cleanup: Cleanup, layout: Layout, folders: list[ServiceFolder], users: Collection[str]) -> None:
    for folder in folders:
        check_unmoved(folder, release := history.release_at(folder.current))
        cleanup.removals.append((f"service {folder.name}", partial(_remove_service, folder)))
        if release and release.runtime == "none" and (pid := runtime_for(folder, release).observe().pid):
            cleanup.kept.append(f"process {pid}, which you started from {folder.name}'s script")
    taken = {user_name(name): unit_name(name) for name in foreign_services(layout)}
    cleanup.kept += [f"user {user}, which another's {taken[user]} may run as" for user in users if user in taken]
    cleanup.removals += [(f"user {user}", partial(_remove_user, user)) for user in users if user not in taken]


def _add_strays(cleanup: Cleanup, layout: Layout, paths: list[Path]) -> None:
    home = strays.new_home(layout)
    for path in paths:
        target = home / path.relative_to(layout.prefix)
        cleanup.removals.append(("", partial(strays.move, path, home, target)))
        cleanup.kept.append(f"your {path}, as {target}")


def _add_models(cleanup: Cleanup, layout: Layout, state: State, in_use: list[Release], *, remove: bool) -> None:
    needed = claims.folders_of(in_use)
    stored = [] if state.uninstalled else filter(None, map(history.release_at, layout.services.glob("*/releases/*")))
    claimed = claims.folders_of(stored) | {Path(folder).resolve() for folder in state.model_folders}
    cleanup.removals.append(("", partial(claims.give_up, layout, claimed - needed)))
    for model in store.stored_models(map(Path, state.model_folders)):
        if Path(model.folder).resolve() in needed:
            continue
        label = f"model {model.label} ({size_text(model.size)}) in {model.folder}"
        if others := claims.of_others(layout, Path(model.folder)):
            path, claim = next(iter(others.items()))
            cleanup.kept.append(f"{label}, which {claim.prefix} on {claim.host} uses; if that is gone, delete {path}")
        elif remove:
            cleanup.removals.append((label, partial(store.remove, model)))
            cleanup.kept += [f"{path.resolve()}, where you moved it" for path in model.paths if path.is_symlink()]
        else:
            cleanup.kept.append(f"{label}; --models removes it")


def _add_images(cleanup: Cleanup, layout: Layout, state: State, in_use: list[Release]) -> None:
    """A toolchain stays with the builds that were made in it, as a host's compiler does."""
    builds, needed = installed_builds(layout), {(each.image.tool, each.image.name) for each in in_use if each.image}
    systems = " ".join(builds[each.build].recipe.system for each in in_use if each.build in builds).split()
    for tool in (TOOLS[name] for name in state.container_tools if TOOLS[name].is_installed()):
        try:
            unused = [name for name in tool.images(layout.images) if (tool.name, name) not in needed]
        except Failure as error:
            cleanup.kept.append(f"any images named {layout.images}, since {error}")
            continue
        for name in (name for name in unused if name.rpartition(":")[2] not in systems):
            cleanup.removals.append((f"{tool.name} image {name}", partial(_remove_image, cleanup, tool, name)))


def _remove_image(cleanup: Cleanup, tool: Tool, name: str) -> None:
    """Somebody else's container may use it, and that must not stop the rest."""
    try:
        tool.remove(name)
    except Failure as error:
        cleanup.removals = [each for each in cleanup.removals if not each[0].endswith(name)]
        cleanup.kept.append(f"{tool.name} image {name}: {error}")


def prune(layout: Layout, state: State, wanted: Collection[str], *, models: bool) -> Cleanup:
    cleanup = Cleanup()
    if state.uninstalled:
        return uninstall(layout, state, models=models)
    folders = history.service_folders(layout)
    staying = [folder for folder in folders if folder.name in wanted]
    in_use = [release for folder in staying for release in _releases_in_use(folder)]
    users = {release.user for release in in_use}
    idle_users = [user for user in state.users if user not in users]
    going = [folder for folder in folders if folder not in staying]
    _add_strays(cleanup, layout, [path for folder in going for path in strays.in_service(folder)])
    _add_services(cleanup, layout, going, idle_users)
    _add_images(cleanup, layout, state, in_use)
    for label, path in _unused_paths(layout, staying, in_use):
        cleanup.delete(label, path)
    _add_models(cleanup, layout, state, in_use, remove=models)
    if idle_users:  # last, since the disk may be full until now
        remaining = replace(state, users=sorted(set(state.users) - set(idle_users)))
        cleanup.removals.append(("", partial(records.save, layout.state, remaining)))
    return cleanup


def _unused_paths(layout: Layout, services: list[ServiceFolder], in_use: list[Release]) -> Iterator[tuple[str, Path]]:
    releases, builds = {release.id for release in in_use}, {release.build for release in in_use}
    builds |= {target.parent.name for target in our_commands(layout).values()}
    for folder in services:
        for path in sorted(folder.releases.iterdir()):
            if path.name not in releases:
                yield f"release {path.name} of {folder.name}", path
    for path in sorted([*layout.builds.glob("*"), *layout.logs.glob("*")]):
        if strays.build_of(path) not in {None, *builds}:
            yield f"build {path.name}" if path.is_dir() else "", path
    for path in [*layout.uploads.glob("*"), *layout.work.glob("*/tree")]:
        yield f"unfinished work {path}", path


def _add_tuning(cleanup: Cleanup, owner: str) -> None:
    host = tuning.look()
    if owner in host.tunables.record.wishes:
        changes = tuning.work_out(host, owner, Wishes()).changes
        if changes.obstacles:
            raise BadInput("\n".join(changes.obstacles))
        cleanup.removals.append(("", partial(tuning.tune, owner, Wishes())))
        cleanup.removals += [(f"tuning: {text}", lambda: None) for text in dict.fromkeys(changes.texts)]


def leave_node(layout: Layout, state: State, lxc: Lxc) -> Cleanup:
    """The container stays, with its disks. The node's prefix goes with the last one that we look after."""
    cleanup, record = Cleanup(), layout.container_record(lxc.id)
    found = read_container(ContainerQuestion(lxc.id, "/"))
    changes = containers.work_out_leaving(found, lxc)
    cleanup.removals += [
        (change.text and f"container {lxc.id}: {change.text}", change.make) for change in changes.items
    ]
    _add_tuning(cleanup, containers.owner_name(lxc))
    cleanup.delete("", record)
    if found.options is not None:
        cleanup.kept.append(f"container {lxc.id} and its disks; `pct destroy {lxc.id}` on {lxc.node} removes them")
    owners = {owner for owner in tuning.look().tunables.record.wishes if not owner.startswith("/")}  # no prefix
    others = set(layout.prefix.glob(layout.container_record("*").name)) - {record}
    if not (others or owners - {containers.owner_name(lxc)}):
        last = uninstall(layout, state, models=False)
        cleanup.removals += last.removals
        cleanup.kept += last.kept
    return cleanup


def uninstall(layout: Layout, state: State, *, models: bool) -> Cleanup:
    cleanup = Cleanup()
    if not state.uninstalled:  # or else any folder with one of our names is the user's by now
        if (units := UpkeepUnits(layout)).read() or layout.upkeep.exists():
            cleanup.removals.append(("the units that watch for failures and package upgrades", units.remove))
        _add_strays(cleanup, layout, strays.in_prefix(layout))
        _add_services(cleanup, layout, history.service_folders(layout), state.users)
        _add_images(cleanup, layout, state, [])
        cleanup.kept += [f"any base image that {name} pulled; see `{name} images`" for name in state.container_tools]
        _add_tuning(cleanup, str(layout.prefix))
        for path in [*our_commands(layout), *filter(Path.exists, map(Path, state.files))]:
            cleanup.delete(str(path), path)
        for path in layout.folders:
            cleanup.delete(f"builds and logs in {layout.prefix}" if path == layout.builds else "", path)
    _add_models(cleanup, layout, state, [], remove=models)
    cleanup.removals.append(("", partial(_vacate, layout, state)))
    if packages := sorted(set(state.packages) & set(read_packages(THIS_MACHINE) or [])):
        cleanup.kept.append(f"packages, which others may need; to remove: apt-get purge {' '.join(packages)}")
    if NOUVEAU_BLOCK.exists():
        cleanup.kept.append(f"NVIDIA's driver, and {NOUVEAU_BLOCK}, which it needs")
    return cleanup


def _vacate(layout: Layout, state: State) -> None:
    layout.lock.unlink()
    # While models stay, so does the record that lets a later uninstall find them.
    if store.stored_models(map(Path, state.model_folders)):
        records.save(layout.state, replace(state, users=[], files=[], sources={}, container_tools=[], uninstalled=True))
        return
    layout.state.unlink()
    for folder in sorted(state.folders, reverse=True):
        with contextlib.suppress(OSError):  # not empty
            Path(folder).rmdir()
