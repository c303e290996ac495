"""The search: one kind of setting at a time, each starting from the best so far."""

import dataclasses
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import Failure
from ..core.host.facts import Host
from ..core.measure.trials import Round, Showing, Verdict
from ..core.plan.types import Plan
from ..core.settings import Settings
from ..core.stored import Release
from ..planning import Purpose, make_plan
from . import space
from .space import Change, Wishes

_DEFAULTS_SAID_ALOUD = [["--flash-attn", "on"], ["--repack"]]


@dataclass
class Candidates:
    """Plans a service with other settings, as a trial: under a memory ceiling, and on a loopback port of its own."""

    host: Host
    name: str
    settings_with: Callable[[str, Change], Settings]
    port: int
    online: bool = False

    def plan(self, tuned: Change) -> Plan:
        settings = self.settings_with(self.name, tuned)
        service = settings.service(self.name)
        ceiling = "auto" if service.memory_max == "off" else service.memory_max
        trial = dataclasses.replace(service, port=self.port, listen="127.0.0.1", memory_max=ceiling)
        services = [trial if each is service else each for each in settings.services]
        plan = make_plan(
            self.host, dataclasses.replace(settings, services=services), Purpose(preview=True, online=self.online)
        )
        for obstacle in plan.obstacles:
            raise Failure(obstacle)
        return plan

    def release(self, tuned: Change) -> Release:
        plan = self.plan(tuned)
        release = plan.services[self.name].release
        if release.build not in self.host.managed.builds or plan.work.images:
            raise Failure("it has not been built")
        return release


def _essence(release: Release) -> object:
    """Two releases that differ only in spelling out a default are one."""
    words = "\0".join(["", *release.argv, ""])
    threads = str(release.threads)
    for default in [*_DEFAULTS_SAID_ALOUD, ["--threads-batch", threads]]:
        words = words.replace("\0".join(["", *default, ""]), "\0")
    return words, release.env, release.image


def _speeds(showing: Showing) -> dict[str, float | None]:
    both = {"prompt": showing.prompt, "generation": showing.generation}
    return {kind: statistics.median(speeds) if speeds else None for kind, speeds in both.items()}


@dataclass
class Search:
    candidates: Candidates
    wishes: Wishes
    seconds: float
    best: Change
    run_round: Callable[[Round], Verdict]
    keep: Callable[[Change], None]
    tell: Callable[[str], None]
    prompt_tokens: int | None = None
    trials: list[dict[str, Any]] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    before: dict[str, float | None] | None = None
    after: dict[str, float | None] | None = None

    def run(self) -> None:
        self.deadline, host, name = time.monotonic() + self.seconds, self.candidates.host, self.candidates.name
        untuned = self.candidates.settings_with(name, {}).service(name)
        for subject, changes in space.needing_builds(host, untuned, self.wishes).items():
            self._try(subject, changes)

        def of_settings() -> dict[str, list[Change]]:
            plan = self.candidates.plan(self.best)
            return space.of_settings(host, plan, name, self.wishes.goal, self.prompt_tokens or 1024)

        for subject in of_settings():
            self._try(subject, of_settings()[subject])

    def _contenders(self, changes: list[Change]) -> list[tuple[Change, Release]]:
        """What the plan refuses, or the user has settled, or would leave the GPU idle, does not run."""
        found: list[tuple[Change, Release]] = [({}, first := self.candidates.release(self.best))]
        for change in changes:
            try:
                release = self.candidates.release(space.with_change(self.best, change))
            except Failure:
                continue
            is_new = all(_essence(release) != _essence(other) for _, other in found)
            found += [(change, release)] if is_new and space.keeps_gpu(change, first, release) else []
        return found

    def _note_speeds(self, verdict: Verdict) -> None:
        """Prompts of two lengths cannot be compared, so a longer one is kept only with the batch that won on it."""
        holder, is_longer = _speeds(verdict.showings[0]), self.prompt_tokens not in {None, verdict.prompt_tokens}
        if is_longer and not verdict.winner:
            return
        self.prompt_tokens = verdict.prompt_tokens
        self.before = (self.before or holder) | ({"prompt": holder["prompt"]} if is_longer else {})
        self.after = _speeds(verdict.showings[verdict.winner]) if verdict.is_finished or verdict.winner else self.after

    def _try(self, subject: str, changes: list[Change]) -> None:
        if len(contenders := self._contenders(changes)) < 2:
            return
        if self.untried or (left := self.deadline - time.monotonic()) <= 0:
            self.untried.append(subject)
            return
        label, releases = f"Trying {subject} ({left / 60:.0f} min left)", [release for _, release in contenders]
        gate = self.candidates.settings_with(self.candidates.name, {}).service(self.candidates.name).gate
        batches = [change["ubatch"] for change, _ in contenders if change.get("ubatch")]
        tokens = max(self.prompt_tokens or 0, *batches) if batches else self.prompt_tokens
        verdict = self.run_round(Round(label, releases, self.wishes.goal, left, tokens, gate))
        self._note_speeds(verdict)
        change = contenders[verdict.winner][0]
        for number, ((tried, _), showing) in enumerate(zip(contenders, verdict.showings, strict=True)):
            row = {"subject": subject, "change": space.words_for(tried) or "the best so far", "fault": showing.fault}
            self.trials.append(row | _speeds(showing) | {"turns": len(showing.prompt), "won": number == verdict.winner})
        if verdict.winner:
            self.best = space.with_change(self.best, change)
            self.keep(self.best)  # at once, since Ctrl-C gives no later chance
        self.untried += [] if verdict.is_finished else [subject]
        outcome = space.words_for(change) if verdict.winner else "no gain beyond the noise"
        self.tell(f"Tried {subject}: {outcome if verdict.is_finished or verdict.winner else 'the time ran out'}")
