"""The slow work, done while the old release still serves."""

import contextlib
import dataclasses
import os
import shutil
import time
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..checksums import checksum_of, hashing_on_the_way
from ..core.engines import ENGINES
from ..core.errors import BadInput, Failure, concerning
from ..core.jobs import Progress, Result
from ..core.models import store
from ..core.plan.types import PlannedBuild, PlannedImage, PlannedModel
from ..core.plan.wording import image_step
from ..core.records import sha256_of, typed
from ..core.sizes import size_text
from ..core.stored import Model
from ..models.resolve import download_plan
from ..places import cache_folder, cache_turn
from ..sources.resolve import Origin, packed_source
from . import host_copy
from .base import HostAction


class Claim(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        if self.check_mode:
            return {"changed": not self.known["has_core"]}
        core = {} if self.known["has_core"] else {"core": host_copy.files()}
        return {"changed": self.operate("claim", **core, **arguments)["changed"]}


def source_of(action: HostAction, build: PlannedBuild) -> tuple[Path, list[str]]:
    """The archive, and the options that tell CMake its version."""
    archive, number = packed_source(Origin.of(action.settings.service(build.service)), build.source)
    return archive, ENGINES[build.recipe.engine].version_args(build.source.revision, number)


class BuildEngines(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        for build in [] if self.check_mode else typed(list[PlannedBuild], arguments["builds"]):
            self._build(build)
        for image in [] if self.check_mode else typed(list[PlannedImage], arguments["images"]):
            self.operate("image", image=image)
            self.tell_done(image_step(image))
        return {"changed": True}

    def _build(self, build: PlannedBuild) -> None:
        started, kept = time.monotonic(), cache_folder("builds") / self.layout.build_archive(build.id).name
        if build.build_host and not kept.exists():
            raise Failure(f"llama_build_host: {build.build_host} has not made build {build.id}. Run `build`.")
        archive, version_args = source_of(self, build) if build.compile else (kept, [])
        checksum = self.send(archive, f"Copying {build.recipe.engine}")
        result = self.operate("build", build=build, upload=checksum, version_args=version_args)
        if build.compile:
            self._keep_for_other_hosts(build.id, result["sha256"])
        else:
            os.utime(kept)  # the cache drops its oldest
        how = f"Compiled {build.recipe.engine}" if build.compile else f"Copied the controller's {build.recipe.engine}"
        web_ui = f"web UI: {result['build']['web_ui']}" if result["build"]["web_ui"] else "no web UI"
        how = f"On {self._task.delegate_to}: {how}" if self._task.delegate_to else how
        self.tell("done", f"{how} for {build.recipe.backend} in {time.monotonic() - started:.0f} s ({web_ui})")

    def _keep_for_other_hosts(self, build_id: str, checksum: str) -> None:
        archive = self.layout.build_archive(build_id)
        # This only saves time. It fails where the login user cannot read the prefix.
        with cache_turn("builds") as folder, contextlib.suppress(AnsibleError):
            draft = folder / f"{build_id}.partial"
            self._connection.fetch_file(str(archive), str(draft))
            if sha256_of(draft) == checksum:
                draft.replace(folder / archive.name)


class LinkCommands(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        if not self.check_mode:
            self.operate("link", **arguments)
            self.tell("done", f"Put {', '.join(Path(link).name for link in arguments['links'])} on the PATH")
        return {"changed": True}


class _Shown(Progress):
    def __init__(self, action: HostAction) -> None:
        super().__init__()
        self.action = action

    def publish(self, news: Result) -> None:
        self.action.progress(**news["progress"])


class FetchModels(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        for planned in [] if self.check_mode else typed(list[PlannedModel], arguments["models"]):
            service, model = self.settings.service(planned.service), planned.model
            is_copied = model.origin == "controller" or self.settings.download_on == "controller"
            name = service.model_names[planned.setting]
            with concerning(service.setting(planned.setting)):
                if is_copied:
                    folder = Path(name).expanduser().parent if model.origin == "controller" else self._keep(name, model)
                    self.operate("fetch", model=model, checksums=self._copy(folder, model))
                else:
                    urls, token = download_plan(name, model)
                    self.operate("fetch", model=model, urls=urls, token=token)
            verb = "Copied" if is_copied else "Downloaded"
            self.tell("done", f"{verb} {model.label} ({size_text(model.size)})")
        return {"changed": True}

    def _keep(self, name: str, model: Model) -> Path:
        """Download a model to the controller, unless another host's turn has."""
        self.progress(f"Downloading {model.label} to the controller")
        with cache_turn("models", evict=False) as cache:
            here = dataclasses.replace(model, folder=str(cache / Path(model.folder).name))
            missing = model.size - sum(store.reserve(here))
            if missing > (free := shutil.disk_usage(cache).free):
                raise BadInput(f"the controller's {cache} has {size_text(free)} free, and needs {size_text(missing)}.")
            store.download_model(here, *download_plan(name, model), _Shown(self))
        return Path(here.folder)

    def _copy(self, folder: Path, model: Model) -> list[str]:
        present = self.operate("reserve_model", model=model)["present"]
        checksums = []
        for file, path, size in zip(model.files, model.paths, present, strict=True):
            source = folder / path.name
            with contextlib.nullcontext() if file.sha256 else hashing_on_the_way(source) as see:
                self.upload(source, store.partial_path(path), f"Copying {file.name}", size, see)
            checksums.append(file.sha256 or checksum_of(source))
        return checksums
