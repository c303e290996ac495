"""Everything that the controller can ask a host to do."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import cleanup, jobs, own_copy, records
from .build import archive, commands, compile
from .containers import images
from .engines import dialect
from .errors import BadInput, Failure
from .host import examination
from .host.capture import capture_machine
from .host.managed import read_service
from .host.network import bind
from .host.root import THIS_MACHINE
from .jobs import Progress, Result
from .layout import Layout, ServiceFolder
from .measure import bench as benches
from .measure import trials
from .models import claims, store
from .plan.types import PlannedBuild, PlannedImage
from .proxmox import converge as containers
from .proxmox.wanted import WantedContainer
from .release import history, keys
from .release.runtimes import runtime_for
from .release.script import last_lines
from .release.switch import How, drain, switch
from .settings import Lxc
from .stored import Gate, Model, Release, Replay, Source, State, Upkeep, Wishes
from .tuning import converge as tuning
from .upkeep import driver, replay
from .upkeep.notify import notify
from .upkeep.units import UpkeepUnits

Request = dict[str, Any]


def claim(layout: Layout, request: Request) -> Result:
    """Make our folders, and note what is about to be added, before it is."""
    wanted = records.typed(State, request["additions"])
    folders = [layout.prefix, *map(Path, wanted.model_folders)]
    created = {str(path) for folder in folders for path in (folder, *folder.parents) if not path.exists()}
    layout.prefix.mkdir(parents=True, exist_ok=True)
    with jobs.bookkeeping(layout):
        changed = _note(layout, wanted, created)
        for folder in [*folders, *layout.folders]:
            folder.mkdir(parents=True, exist_ok=True)
        if "core" in request:
            changed |= own_copy.install(layout, request["core"])
    return {"changed": changed}


def _note(layout: Layout, wanted: State, created: set[str]) -> bool:
    old = records.load(State, layout.state) or State()
    new = State(
        users=sorted({*old.users, *wanted.users}),
        packages=sorted({*old.packages, *wanted.packages}),
        folders=sorted({*old.folders, *created}),
        model_folders=sorted({*old.model_folders, *wanted.model_folders}),
        files=sorted({*old.files, *wanted.files}),
        sources=old.sources,
        container_tools=sorted({*old.container_tools, *wanted.container_tools}),
    )
    if changed := new != old or not layout.state.exists():
        records.save(layout.state, new)
    return changed


def link(layout: Layout, request: Request) -> Result:
    with jobs.bookkeeping(layout):
        commands.link(layout, request["links"])
    return {"changed": True}


def reserve_model(_: Layout, request: Request) -> Result:
    return {"present": store.reserve(records.typed(Model, request["model"]))}


def build_log(layout: Layout, request: Request) -> Result:
    newest = sorted(layout.logs.glob("*.log"), key=lambda path: path.stat().st_mtime)[-1:]
    return {"lines": [line for path in newest for line in last_lines(path, request["lines"])]}


def logs(layout: Layout, request: Request) -> Result:
    def read(name: str, cursor: str | None) -> tuple[list[str], str | None]:
        folder = layout.service(name)
        return runtime_for(folder, history.release_at(folder.current)).log(request["lines"], cursor)

    return {"services": {name: read(name, cursor) for name, cursor in request["cursors"].items()}}


def prune(layout: Layout, request: Request) -> Result:
    return _clean(
        layout, request, lambda state: cleanup.prune(layout, state, request["keep"], models=request["models"])
    )


def uninstall(layout: Layout, request: Request) -> Result:
    return _clean(layout, request, lambda state: cleanup.uninstall(layout, state, models=request["models"]))


def _clean(layout: Layout, request: Request, work_out: Callable[[State], cleanup.Cleanup]) -> Result:
    if (state := records.load(State, layout.state)) is None:
        found = cleanup.Cleanup()
    elif request["check"]:
        found = work_out(state)
    else:
        with jobs.host_lock(layout, f"a clean-up by {request['by']}", Progress(), wait=False):
            (found := work_out(state)).carry_out()
    removed = [label for label, _ in found.removals if label]
    return {"changed": bool(removed), "removed": removed, "kept": found.kept}


def _check_upload(upload: Path) -> None:
    if records.sha256_of(upload) != upload.name:
        upload.unlink()
        raise Failure("the copy from the controller arrived damaged. Run this again.")


def keep_source(layout: Layout, request: Request, _: Progress) -> Result:
    upload = layout.uploads / request["upload"]
    if not layout.build_replay(request["build"]).exists():
        _check_upload(upload)
        replay.keep(layout, request["build"], upload, records.typed(Replay, request["replay"]))
    upload.unlink(missing_ok=True)
    return {"changed": True}


def set_upkeep(layout: Layout, request: Request, _: Progress) -> Result:
    if request["units"]:
        UpkeepUnits(layout).install(request["units"], records.typed(Upkeep, request["upkeep"]))
    else:
        UpkeepUnits(layout).remove()
    return {"changed": True}


def upgrade_driver(_: Layout, request: Request, progress: Progress) -> Result:
    return driver.upgrade(request["packages"], progress)


def _remember(layout: Layout, source: Source, *, has_served: bool) -> None:
    """An upgrade becomes the host's version only once it has passed its check."""
    with jobs.bookkeeping(layout):
        state = records.load(State, layout.state) or State()
        if source.key not in state.sources or (has_served and state.sources[source.key] != source):
            records.save(layout.state, replace(state, sources=state.sources | {source.key: source}))


def build(layout: Layout, request: Request, progress: Progress) -> Result:
    planned = records.typed(PlannedBuild, request["build"])
    upload = layout.uploads / request["upload"]
    built = archive.installed_builds(layout).get(planned.id)
    changed = built is None
    if built is None:
        _check_upload(upload)
        if planned.compile:
            compile.compile_archive(layout, planned, upload, request["version_args"], progress)
        else:
            upload.replace(layout.build_archive(planned.id))
        built = archive.install(layout, planned.id)
        dialect.remember(layout.builds / planned.id)
    upload.unlink(missing_ok=True)
    if not planned.for_another:
        _remember(layout, planned.source, has_served=False)
    checksum = records.sha256_of(layout.build_archive(planned.id))
    return {"changed": changed, "build": records.plain(built), "sha256": checksum}


def image(layout: Layout, request: Request, progress: Progress) -> Result:
    planned = records.typed(PlannedImage, request["image"])
    log = layout.logs / f"{planned.build}.image.log"
    images.make(layout, planned.recipe, log, progress, layout.build_archive(planned.build))
    dialect.remember(layout.builds / planned.build, planned.image)
    return {"changed": True}


def fetch(_: Layout, request: Request, progress: Progress) -> Result:
    model = records.typed(Model, request["model"])
    if "urls" in request:
        store.download_model(model, request["urls"], request["token"], progress)
    else:
        store.accept_copy(model, request["checksums"], progress)
    return {"changed": True}


def tune(_: Layout, request: Request, progress: Progress) -> Result:
    progress.report("Tuning the system")
    return {"changed": True, "done": tuning.tune(request["owner"], records.typed(Wishes, request["wishes"]))}


def shape_container(_: Layout, request: Request, progress: Progress) -> Result:
    return {"changed": True, "done": containers.converge(records.typed(WantedContainer, request["wanted"]), progress)}


def leave_node(layout: Layout, request: Request) -> Result:
    lxc = records.typed(Lxc, request["lxc"])
    return _clean(layout, request, lambda state: cleanup.leave_node(layout, state, lxc))


def running(layout: Layout, _: Request) -> Result:
    return {"services": {each.name: records.plain(read_service(each)) for each in history.service_folders(layout)}}


def _switch(layout: Layout, release: Release, request: Request, progress: Progress, **how: Any) -> Result:
    how |= {"by": request["by"], "run": request.get("run"), "gate": records.typed(Gate, request["gate"])}
    claims.stake(layout, release)
    try:
        answer = switch(layout.service(release.service), release, progress, How(**how))
    except Failure as error:
        notify(layout, "failed", str(error), release.service)
        raise
    with contextlib.suppress(OSError):  # a full disk must not fail a service that is back
        _remember(layout, release.source, has_served=True)
    return {"changed": True, "release": records.plain(release), "answer": records.plain(answer)}


def deploy(layout: Layout, request: Request, progress: Progress) -> Result:
    release = records.typed(Release, request["release"])
    dialect.remember(layout.builds / release.build, release.image)
    was_the_inventorys = layout.service(release.service).key_mark.exists()
    key = request.get("key") or (keys.new_key() if was_the_inventorys else None)
    return _switch(layout, release, request, progress, key=key, strict=request["strict"])


def rotate_key(layout: Layout, request: Request, progress: Progress) -> Result:
    folder = layout.service(request["service"])
    current = _current(folder)
    if runtime_for(folder, current).observe().state == "running" and current.runtime != "none":
        return _switch(layout, current, request, progress, key=keys.new_key())
    keys.write_keys(folder, f"{keys.new_key()}\n")
    keys.ensure_key(folder, current)
    return {"changed": True}


def show_key(layout: Layout, request: Request) -> Result:
    return {"key": keys.read_key(layout.service(request["service"]))}


def capture(_: Layout, request: Request) -> Result:
    return {"files": capture_machine(request["toolkit"])}


def examine(layout: Layout, request: Request) -> Result:
    return {"found": records.plain(examination.examine(THIS_MACHINE, layout, request["gpus"]))}


def free_port(_: Layout, __: Request) -> Result:
    return {"port": bind("127.0.0.1", 0)}


def bench(layout: Layout, request: Request, progress: Progress) -> Result:
    wanted = records.typed(benches.Wanted, request["wanted"])
    return {"results": records.plain(benches.bench(layout, layout.service(request["service"]), wanted, progress))}


def trial(layout: Layout, request: Request, progress: Progress) -> Result:
    wanted = records.typed(trials.Round, request["round"])
    return {"verdict": records.plain(trials.run_round(layout, layout.service(request["service"]), wanted, progress))}


def _current(folder: ServiceFolder) -> Release:
    if (current := history.release_at(folder.current)) is None:
        raise BadInput(f"{folder.name} has no working release yet. Run `up`.")
    return current


def rollback(layout: Layout, request: Request, progress: Progress) -> Result:
    folder = layout.service(request["service"])
    if (previous := history.release_at(folder.previous)) is None:
        raise BadInput(f"{folder.name} has no previous release to go back to.")
    return _switch(layout, previous, request, progress, going_back=True)


def control(layout: Layout, request: Request, progress: Progress) -> Result:
    folder = layout.service(request["service"])
    if (current := _current(folder)).runtime == "none":
        raise BadInput(f"{folder.name} has runtime none, so you start and stop it yourself: {folder.script}")
    if request["verb"] != "stop":
        return _switch(layout, current, request, progress, restart=request["verb"] == "restart")
    drain(folder, current, records.typed(Gate, request["gate"]), progress)
    runtime_for(folder, current).stop()
    return {"changed": True}


def drain_services(layout: Layout, request: Request, progress: Progress) -> Result:
    def is_drained(folder: ServiceFolder, gate: Gate) -> bool:
        current = history.release_at(folder.current)
        if current is None or runtime_for(folder, current).observe().state != "running":
            return True
        return drain(folder, current, gate, progress)

    gates = records.typed(dict[str, Gate], request["gates"])
    return {"busy": [name for name, gate in gates.items() if not is_drained(layout.service(name), gate)]}


_AT_ONCE = {
    work.__name__: work
    for work in (
        *(claim, link, reserve_model, logs, prune, uninstall, leave_node, show_key, capture, running),
        *(build_log, examine, free_port),
    )
}
_DETACHED = {
    work.__name__: work
    for work in (
        *(build, image, keep_source, fetch, tune, shape_container, set_upkeep, upgrade_driver),
        *(deploy, rotate_key, rollback, control, drain_services, bench, trial),
    )
}


def perform(name: str, prefix: str, request: Request) -> Result:
    """The operation's result or, for one that is detached, the `job` to wait on."""
    os.umask(0o022)
    layout = Layout(prefix)
    if name in _AT_ONCE:
        return _AT_ONCE[name](layout, request)

    def work(progress: Progress) -> Result:
        with jobs.host_lock(layout, f"{name.replace('_', ' ')} by {request['by']}", progress, wait=True):
            return _DETACHED[name](layout, request, progress)

    return {"job": jobs.start(layout, work)}
