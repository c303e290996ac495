"""Look up what the settings name, and hand it to the planner."""

import dataclasses
import fcntl
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from .core.errors import BadInput, Unavailable, concerning, nearest
from .core.host.facts import Host
from .core.host.probe import Questions
from .core.models.names import is_path
from .core.plan import refusals
from .core.plan.planner import plan_host
from .core.plan.service_checks import check_cache_types, check_service, unknown_cache_types
from .core.plan.types import Commission, Node, Plan, Resolved, Stage
from .core.records import digest, write_file
from .core.settings import Service, Settings, read_settings
from .core.stored import Model, Source, State
from .core.urls import is_local
from .core.vocabulary import read_hostname
from .models.resolve import kind_of, resolve_model
from .places import COLLECTION, cache_folder
from .sources.resolve import Origin, known_source, packed_source, resolve_source, tensor_types
from .sources.upgrades import upgraded
from .templates import render

_STRUCTURED = {f"llama_{name}" for name in ("services", "lxc", "users", "gpu_archs", "cmake_args")}


@dataclass(frozen=True)
class Purpose:
    stage: Stage = "up"
    preview: bool = False  # nothing will be done, so what cannot be looked up is only noted
    online: bool = True
    sysroot: bool = False
    stopped: bool = False  # the host is a container that we cannot look into yet
    core: str | None = None  # our version of it
    run_folder: Path | None = None  # shared by all hosts of this run, and by no other run
    rebuild: bool = False
    upgrade: bool = False
    ref: str | None = None  # to upgrade to
    service: str | None = None  # the only one to rebuild or upgrade
    commission: Commission | None = None  # the host compiles for another

    def moves(self, service: Service) -> bool:
        return self.service in {None, service.name}


def structured(name: str, value: object) -> object:
    """An INI inventory, and `-e NAME=VALUE`, hand over a list or mapping as text unless it is a Python literal."""
    if not (name in _STRUCTURED and isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return value
    try:
        return yaml.load(value, Loader=yaml.CSafeLoader)
    except yaml.YAMLError:  # whose words quote the text, which may hold a key
        raise BadInput(f"{name}: is neither JSON nor YAML. Check its brackets and quotes.") from None


def settings_from(variables: Mapping[str, object], base: Path, host: str = "localhost") -> Settings:
    """Relative paths start at `base`, the inventory's folder."""

    def full(path: str) -> str:
        return path if path.startswith("~/") else os.path.abspath(base / path)

    settings = read_settings(variables)
    services = [
        dataclasses.replace(
            service,
            **{key: full(name) for key, name in service.model_names.items() if is_path(name)},  # type: ignore[arg-type]
            source=full(service.source) if service.source and is_local(service.source) else service.source,
        )
        for service in settings.services
    ]
    for service in services:
        check_service(service)
    if (lxc := settings.lxc) and lxc.hostname is None:
        with concerning("llama_lxc.hostname"):
            lxc = dataclasses.replace(lxc, hostname=read_hostname(host.replace("_", "-")))
    return dataclasses.replace(settings, services=services, lxc=lxc)


def questions_for(settings: Settings, *, models: bool, plans: bool = True) -> Questions:
    return Questions(
        prefix=settings.prefix,
        models_dir=settings.models_dir,
        uses_systemd=settings.uses_systemd,
        model_paths=[
            name for each in settings.services for name in each.model_names.values() if models and is_path(name)
        ],
        addresses=["127.0.0.1", *(service.listen for service in settings.services)],  # trials listen on the first
        ports=[service.port for service in settings.services],
        toolkit=settings.toolkit,
        users=settings.users,
        runtimes=[service.runtime for service in settings.services if plans],
    )


def make_plan(host: Host, settings: Settings, purpose: Purpose, node: Node | None = None) -> Plan:
    refusals.check_host(host, settings)
    if purpose.service not in {None, *(names := [service.name for service in settings.services])}:
        raise BadInput(f"--service: there is no service {purpose.service}. {nearest(str(purpose.service), names)}")
    lookup, run = _Lookup(host, settings, purpose), digest(str(purpose.run_folder))
    models = {} if purpose.stage == "build" else {each.name: lookup.models_of(each) for each in settings.services}
    resolved = Resolved(
        sources={service.name: lookup.source(service) for service in settings.services},
        models=models,
        shared_builds=[path.name.partition(".")[0] for path in cache_folder("builds").glob("*.tar.gz")],
        notes=lookup.notes,
        core=purpose.core,
        rebuilds={each.name: run for each in settings.services if purpose.rebuild and purpose.moves(each)},
        commission=purpose.commission,
        container_files=_container_files(),
    )
    for service in filter(unknown_cache_types, settings.services):
        lookup.check_forks_cache_types(service, resolved.sources[service.name])
    plan = plan_host(host, settings, resolved, render, purpose.stage, node)
    if plan.obstacles and not purpose.preview:
        raise BadInput("\n".join(plan.obstacles))
    for build in plan.work.builds:
        if (
            build.compile or build.build_host
        ) and not purpose.preview:  # now, so that a bad source is found before any change
            with concerning("llama_source"):
                packed_source(Origin.of(settings.service(build.service)), build.source)
    return plan


def _container_files() -> dict[str, str]:
    folder = COLLECTION / "containers"
    paths = [folder / "install.sh", *folder.glob("*/*.Containerfile")]
    return {str(path.relative_to(folder)): path.read_text(encoding="utf-8") for path in paths}


class _Lookup:
    """Each source and model is looked up once, however many services use it."""

    def __init__(self, host: Host, settings: Settings, purpose: Purpose) -> None:
        self.host, self.purpose, self.downloads_here = host, purpose, settings.download_on == "controller"
        self.notes: list[str] = []
        self.sources: dict[Origin, Source] = {}
        self.models: dict[tuple[str, str], Model | None] = {}

    def _go_on_without(self, error: Unavailable) -> None:
        if not self.purpose.preview:
            raise error
        self.notes.append(str(error))

    def _ask_once(self, question: Callable[..., str], *arguments: str) -> str:
        """A branch or a model may move during a run, and every host must get the same."""
        if (folder := self.purpose.run_folder) is None:
            return question(*arguments)
        answer = folder / f"llamawright-{digest(question.__name__, arguments)}"
        with answer.with_suffix(".lock").open("w", encoding="utf-8") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not answer.exists():
                write_file(answer, question(*arguments))
        return answer.read_text(encoding="utf-8")

    def source(self, service: Service) -> Source:
        if self.purpose.commission:
            return self.purpose.commission.builds[service.name].source
        deployed = self.host.managed.services.get(service.name)
        current = deployed.current.source if deployed and deployed.current else None
        with concerning("llama_source"):
            origin = Origin.of(service)
            if self.purpose.upgrade and self.purpose.moves(service):
                source, note = upgraded(service, self.purpose.ref, current, self._ask_once)
                self.notes.append(note)
                return source
        in_use = [each.current.source for each in self.host.managed.services.values() if each.current]
        in_use = [*filter(None, [current]), *in_use, *(self.host.managed.state or State()).sources.values()]
        if known := known_source(origin, in_use, is_default=service.ref is None):
            return known
        if origin not in self.sources:
            try:
                with concerning("llama_source"):
                    online = self.purpose.online and not self.purpose.sysroot
                    self.sources[origin] = resolve_source(origin, online=online, ask=self._ask_once)
            except Unavailable as error:
                self._go_on_without(error)
                self.sources[origin] = origin.pinned("unknown")
        return self.sources[origin]

    def check_forks_cache_types(self, service: Service, source: Source) -> None:
        if source.revision == "unknown" or (self.purpose.sysroot and Origin.of(service).ref):
            return  # the build is asked before the switch
        with concerning("llama_source"):
            types = tensor_types(packed_source(Origin.of(service), source)[0])
        # turbo3 may be GGML_TYPE_TURBO3_0.
        check_cache_types(service, [name for each in types for name in (each, each.rpartition("_")[0])])

    def models_of(self, service: Service) -> dict[str, Model]:
        found = {key: self._model(service, key, name) for key, name in service.model_names.items()}
        return {key: model for key, model in found.items() if model}

    def _model(self, service: Service, key: str, name: str) -> Model | None:
        with concerning(service.setting(key)):
            kind = kind_of(service, key)
        if (name, kind) not in self.models:
            self.models[name, kind] = None
            how = {"online": self.purpose.online, "in_place": self.purpose.sysroot, "cached": self.downloads_here}
            try:
                with concerning(service.setting(key)):
                    self.models[name, kind] = resolve_model(name, self.host, kind, **how, ask=self._ask_once)
            except Unavailable as error:
                if not (self.purpose.stopped and is_path(name)):  # it may be in the container
                    self._go_on_without(error)
        return self.models[name, kind]
