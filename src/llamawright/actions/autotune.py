"""The action behind `autotune`: it chooses what to build, and later searches."""

import os
from pathlib import Path
from typing import Any

from ..autotune import host_vars, space
from ..autotune.search import Candidates, Search
from ..core import values
from ..core.errors import BadInput, Failure, concerning
from ..core.host.facts import Host
from ..core.jobs import Result
from ..core.measure.bench import serving_release
from ..core.measure.trials import GOALS, Round, Verdict
from ..core.records import typed
from ..core.tuned import read_tuned, with_tuned
from ..core.urls import is_local, without_secrets
from .look import Looker
from .services import ServiceAction

_MINUTES = 10


class Autotune(Looker, ServiceAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        if self.known["is_node"]:
            return {}
        host = self.look_again()
        name, wishes, seconds = self._service(host), self._wishes(), self._seconds()
        if not self.variables.get("inventory_dir"):
            raise BadInput("-i: the result is kept beside the inventory, so that must be a file or a folder.")
        path = host_vars.file_for(self.inventory_folder, self.host)
        host_vars.text_with(path, {})  # now, so that no search is lost
        candidates = Candidates(host, name, self.settings_with, self.operate("free_port")["port"])
        if arguments["stage"] == "choose":
            self._choose(candidates, wishes)
            return {}
        return self._search(candidates, wishes, seconds, path)

    def _service(self, host: Host) -> str:
        names = self.chosen(self.variable("llamawright_service"))
        if len(names) > 1:
            raise BadInput(f"--service: say which one to tune: {', '.join(names)}.")
        if names[0] not in [service.name for service in self.settings.services]:
            raise BadInput(f"{names[0]} is not in the inventory, so it has no settings to tune.")
        release = serving_release(host.managed.services[names[0]], names[0])
        if "none" in {release.runtime, self.settings.service(names[0]).runtime}:
            raise BadInput("llama_runtime: trials need a memory ceiling, which runtime none cannot give.")
        return names[0]

    def _wishes(self) -> space.Wishes:
        with concerning("--goal"):
            goal = values.choice(GOALS)(self.variable("llamawright_aim") or "both")
        with concerning("--other-source"):
            if source := self.variable("llamawright_other_source"):
                source = os.path.abspath(os.path.expanduser(source)) if is_local(source) else values.location(source)
                if without_secrets(source) != source.partition("#")[0]:
                    raise BadInput("it goes into a file to commit, so it cannot hold a password. Use git's own.")
        return space.Wishes(goal, source, self.allows("allow_lossy"))

    def _seconds(self) -> float:
        with concerning("--minutes"):
            return 60 * values.decimal(0.1, 24 * 60)(self.variable("llamawright_minutes") or _MINUTES)

    def _earlier(self, name: str) -> space.Change:
        entry = read_tuned(self.given.get("llama_tuned")).get(name, {"settings": {}})
        return {key: entry["settings"][key] for key in self.settings.service(name).tuned}

    def _choose(self, candidates: Candidates, wishes: space.Wishes) -> None:
        name, variants, notes = candidates.name, [], []
        if candidates.plan(self._earlier(name)).work.models:
            raise BadInput(f"{name}'s model is not on the host yet. Run `up` first.")
        first, candidates.online = candidates.release(self._earlier(name)), True
        untuned = self.settings_with(name, {}).service(name)
        for changes in space.needing_builds(candidates.host, untuned, wishes).values():
            for change in changes:
                try:
                    release = (
                        candidates.plan(tuned := space.with_change(self._earlier(name), change)).services[name].release
                    )
                    if release.source.revision == "unknown":
                        raise Failure("its source is out of reach. Name a copy with --other-source.")
                except Failure as error:
                    notes.append(f"{space.words_for(change)} was not tried: {error}")
                    continue
                if space.keeps_gpu(change, first, release) and release.build != first.build:
                    variants.append([name, tuned])
        if untuned.source and not wishes.other_source and "engine" not in self._earlier(name):
            notes.append("The other engine was not tried, since a source is set. Name its own with --other-source.")
        self.facts["llamawright_variants"] = variants
        self.report(tuning={"skipped": notes})

    def _search(self, candidates: Candidates, wishes: space.Wishes, seconds: float, path: Path) -> Result:
        name, ansible = candidates.name, os.getppid()

        def end_if_killed() -> None:
            if os.getppid() != ansible:  # its workers outlive it
                raise Failure("the search was stopped.")

        def run_round(wanted: Round) -> Verdict:
            end_if_killed()
            verdict = typed(Verdict, self.operate("trial", service=name, round=wanted)["verdict"])
            end_if_killed()
            return verdict

        def keep(best: space.Change) -> None:
            host_vars.write(path, with_tuned(self.given, name, best)["llama_tuned"])

        search = Search(
            candidates, wishes, seconds, self._earlier(name), run_round, keep, lambda text: self.tell("done", text)
        )
        search.run()
        is_better = search.best != self._earlier(name)
        found = {key: getattr(search, key) for key in ("trials", "untried", "before", "after", "prompt_tokens")}
        self.report(
            tuning={"service": name, "settings": search.best, "file": str(path) if is_better else None, **found}
        )
        return {"changed": is_better}
