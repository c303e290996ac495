"""Actions on the services of a host."""

import time
from pathlib import Path
from typing import Any

from ansible import constants

from .. import undoing
from ..clients import Login, connection
from ..core.errors import BadInput, Failure, nearest
from ..core.host.facts import Deployed
from ..core.jobs import Result
from ..core.records import plain, typed
from ..core.stored import Gate, Release
from ..core.values import number, switch
from ..reports import files_of, running_report, summary_of
from .base import HostAction


class ServiceAction(HostAction):
    def chosen(self, name: str | None) -> list[str]:
        """The named service, or else those of the inventory that the host has."""
        deployed: list[str] = self.known["deployed"]
        if self.known["is_node"]:
            return []
        if not deployed:
            raise BadInput(f"there is no service under {self.layout.prefix}. Run `up`, or check llama_prefix.")
        if name and name not in deployed:
            raise BadInput(f"--service: there is no service {name}. {nearest(name, deployed)}")
        wanted = [service.name for service in self.settings.services if service.name in deployed]
        return [name] if name else wanted or deployed

    def run_mark(self) -> str:
        return undoing.run_mark(Path(constants.DEFAULT_LOCAL_TMP))

    def gate(self, name: str) -> Gate:
        return next((service.gate for service in self.settings.services if service.name == name), Gate())

    def checked(self, result: Result, what_happened: str) -> None:
        release, answer = result["release"], result["answer"]
        effects, _ = answer.pop("effects"), answer.pop("ready_at")
        gap = f"; it was down for {answer['down_seconds']:.1f} s" if answer["down_seconds"] else ""
        gap += ", and requests in flight were cut short after drain_seconds" * answer["cut_requests"]
        what_happened = what_happened if answer["restarted"] else "Checked"
        speed = f" at {answer['tokens_per_second']:.0f} tokens/s" if answer["tokens_per_second"] else ""
        where = f", with {answer['layers_on_gpu']} layers on the GPU" if answer["layers_on_gpu"] else ""
        self.tell("done", f"{what_happened} {release['service']}, and it answered{speed}{where}{gap}")
        if seen := [effect["seen"] for effect in effects if effect["holds"]]:
            self.tell("done", f"Checked {release['service']}'s process: {'; '.join(seen)}")
        self.report(services={release["service"]: {"release": release["id"], "answer": answer, "effects": effects}})


class Switch(ServiceAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        releases = typed(list[Release], arguments["releases"])
        for release in [] if self.check_mode else releases:
            self._switch(release)
        return {"changed": True, "diff": [diff for each in releases if self._task.diff for diff in self._diffs(each)]}

    def _switch(self, release: Release) -> None:
        service = self.settings.service(release.service)
        how = {"key": service.api_key, "gate": service.gate, "strict": self.allows("strict"), "run": self.run_mark()}
        try:
            result = self.operate("deploy", release=release, **how)
        except Failure:
            now = typed(dict[str, Deployed], self.operate("running")["services"])
            self.report(running=running_report(now), services={service.name: {"failed": True}})
            raise
        self.checked(result, "Installed" if release.runtime == "none" else "Started")
        self.report(
            running={service.name: summary_of(release, "installed" if release.runtime == "none" else "serving")}
        )

    def _diffs(self, release: Release) -> list[dict[str, str]]:
        old, new = self.known["launchers"].get(release.service, {}), files_of(str(self.layout.prefix), release)
        return [
            {"before_header": path, "after_header": path, "before": old.get(path, ""), "after": new.get(path, "")}
            for path in old | new
        ]


class Control(ServiceAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        verb = arguments["verb"]
        names = (self._last_switched if verb == "rollback" else self.chosen)(arguments["service"])
        for name in [] if self.check_mode else names:
            operation = "rollback" if verb == "rollback" else "control"
            result = self.operate(operation, verb=verb, service=name, gate=self.gate(name), run=self.run_mark())
            if verb == "stop":
                self.tell("done", f"Stopped {name} until `start`, `up` or the next boot")
            else:
                self.checked(result, "Rolled back" if verb == "rollback" else f"{verb.capitalize()}ed")
        return {"changed": bool(names)}

    def _last_switched(self, service: str | None) -> list[str]:
        everyone = self.variables["hostvars"]
        facts = {host: everyone[host]["ansible_facts"]["llamawright"] for host in self.variables["ansible_play_hosts"]}
        places = undoing.to_undo({host: plain(each.get("switches", {})) for host, each in facts.items()}, service)
        if not (names := [name for host, name in places if host == self.host]) and self.known["deployed"]:
            self.tell("done", "Left as it is, since the last run changed nothing here that can be undone")
        return names


class Drain(ServiceAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        places = self.known["places"]
        # A script is its user's to start and stop.
        gates = {name: self.gate(name) for name, place in places.items() if not place["script"]}
        for name in self.operate("drain_services", gates=gates)["busy"] if gates and not self.check_mode else []:
            self.tell("done", f"Gave up on {name}'s requests in flight after drain_seconds")
        return {"changed": False}


class Connect(ServiceAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        names, rotates = self.chosen(arguments["service"]), switch(arguments["rotate"])
        for service in self.settings.services if rotates else []:
            if service.api_key and service.name in names:
                raise BadInput(
                    f"{service.setting('api_key')}: this key is the inventory's. Change it there, and run `up`."
                )
        if rotates and len(names) > 1:
            raise BadInput(f"--service: say whose key to rotate: {', '.join(names)}.")
        for name in names:
            if (place := self.known["places"].get(name)) is None:
                raise BadInput(f"{name} has no working release yet. Run `up`.")
            if rotates:
                self.operate("rotate_key", service=name, gate=self.gate(name))
                again = " Start its script again, since a running server keeps the old one." * bool(place["script"])
                self.tell("done", f"Gave {name} a new key.{again}")
            key = self.operate("show_key", service=name)["key"] if switch(arguments["show_key"]) else None
            self.report(services={name: connection(place, self._login(), key)})
        return {"changed": rotates}

    def _login(self) -> Login | None:
        if self._connection.transport == "local":
            return None
        user, port = self.variable("ansible_user"), self.variable("ansible_port")
        return Login(self.variable("ansible_host") or self.host, user, port)


class Logs(ServiceAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        lines, follow = number(1, 100_000)(arguments["lines"]), switch(arguments["follow"])
        if self.known["is_node"]:
            return {}
        if switch(arguments["build"]):
            self._show("build", self.operate("build_log", lines=lines)["lines"])
            return {}
        cursors = dict.fromkeys(self.chosen(arguments["service"]))
        while True:
            for name, (news, cursor) in self.operate("logs", cursors=cursors, lines=lines)["services"].items():
                cursors[name] = cursor
                self._show(name, news)
            if not follow:
                return {}
            time.sleep(1)

    def _show(self, name: str, lines: list[str]) -> None:
        if lines:
            self.tell("log", "\n".join(f"{name} | {line}" for line in lines))
        self.report(logs={name: lines})


class Clean(HostAction):
    def perform(self, arguments: dict[str, Any]) -> Result:
        if not self.check_mode and not switch(arguments.get("confirmed", True)):
            raise BadInput("this removes every service. To go ahead, pass -e llamawright_confirmed=true.")
        if problem := self.known["missing_disk"]:  # what is on it would be forgotten, and not removed
            raise BadInput(problem)
        keep = [service.name for service in self.settings.services]
        # Only a list of services can say that one is gone.
        if switch(arguments.get("keep_services", False)) or self.variables.get("llama_services") is None:
            keep += self.known["deployed"]
        result: Result = {"changed": False, "removed": [], "kept": []}
        if self.known["installed"]:
            models = switch(arguments["models"])
            result = self.operate(arguments["verb"], keep=keep, models=models, check=self.check_mode)
        result["kept"] += self.known["elsewhere"]
        self.report(prefix=self.known["prefix"], removed=result["removed"], kept=result["kept"])
        return {name: result[name] for name in ("changed", "removed", "kept")}
