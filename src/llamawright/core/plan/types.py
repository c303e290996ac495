"""A plan, and what goes into it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..backends.base import Decision, Driver, Trial
from ..stored import Model, Recipe, Release, Source, State

# Fills in a file from templates/
Render = Callable[[str, dict[str, object]], str]


@dataclass(frozen=True)
class Resolved:
    """What the controller found out for each service. A model is absent if it could not be looked up."""

    sources: dict[str, Source]
    models: dict[str, Model]
    shared_builds: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Jobs:
    most: int
    heavy: dict[str, int]  # fewer, for the object files that match each pattern
    memory: int  # the most that all compilers together should take


@dataclass(frozen=True)
class PlannedBuild:
    id: str
    service: str  # one that needs it
    source: Source
    recipe: Recipe
    required_options: list[str]
    jobs: Jobs
    trial: Trial | None
    disk: int
    needed: bool
    compile: bool  # or else the controller has it


@dataclass(frozen=True)
class PlannedModel:
    model: Model
    service: str
    missing: int


@dataclass(frozen=True)
class PlannedService:
    argv: list[str]
    env: dict[str, str]
    cpus: str
    release: Release
    change: str | None  # why it must be switched


@dataclass(frozen=True)
class Work:
    """What the roles have to do."""

    additions: State
    keys: dict[str, str]
    files: dict[str, str]
    driver: Driver
    driver_packages: list[list[str]]  # one run of apt for each
    packages: list[str]
    users: list[str]
    builds: list[PlannedBuild]
    links: dict[str, str]
    models: list[PlannedModel]
    switches: list[Release]


@dataclass(frozen=True)
class Plan:
    prefix: str
    builds: list[PlannedBuild]
    services: dict[str, PlannedService]
    work: Work
    steps: list[str]  # the work, in words
    decisions: list[Decision]
    notes: list[str]
    obstacles: list[str]  # a preview shows them, and `up` stops at them
