"""What all our actions share: settings, talking to the host, and telling the user."""

import dataclasses
import getpass
import json
import shlex
import socket
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from .. import events
from ..checksums import checksum_of
from ..core import launch
from ..core.errors import BadInput, Failure, concerning
from ..core.jobs import Result, outcome_of, read_news, wait_command
from ..core.layout import Layout
from ..core.records import plain
from ..core.settings import Settings
from ..core.sizes import MIB
from ..core.tuned import with_tuned
from ..core.values import switch
from ..output.tense import in_the_past
from ..planning import settings_from, structured
from . import host_copy

UPLOAD_MIB = 32  # in memory at once, for all hosts together
SECONDS_BETWEEN_LINES = 20
_NOT_FOUND = 127  # the shell's status
# Without these, a link that is cut leaves ssh waiting for a quarter of an hour or more.
_KEEP_ALIVE = "-o ServerAliveInterval=10 -o ServerAliveCountMax=6"


class HostAction(ActionBase):  # type: ignore[misc]
    def perform(self, arguments: dict[str, Any]) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.host = str(self.variables["inventory_hostname"])
        self.facts: dict[str, Any] = {}
        self._last_line_at = 0.0
        if self._connection.transport == "ssh":
            options = self._connection.get_option("ssh_extra_args") or ""
            self._connection.set_option("ssh_extra_args", f"{options} {_KEEP_ALIVE}")
        try:
            result = outcome_of(lambda: self.perform(plain(self._task.args)))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result | {"ansible_facts": self.facts} if self.facts else result

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @cached_property
    def known(self) -> dict[str, Any]:
        """What the plan role found."""
        return dict(plain(self.variables["ansible_facts"]["llamawright"]))

    @property
    def layout(self) -> Layout:
        return Layout(self.known["prefix"])

    @property
    def inventory_folder(self) -> Path:
        return Path(self.variables.get("inventory_dir") or ".")

    def variable(self, name: str) -> Any:
        if name not in self.variables:
            return None
        try:
            value = self._templar.template(self._templar.resolve_variable_expression(name))
            return json.loads(json.dumps(value, default=str))
        except (AnsibleError, TypeError) as error:
            advice = "" if "decrypt" in str(error).lower() else " To keep {{ as text, put !unsafe before the value."
            raise BadInput(f"{name}: {error}{advice}") from error

    def allows(self, name: str) -> bool:
        """One of the switches that the command, or a playbook, passes as llamawright_NAME."""
        return switch(self.variable(f"llamawright_{name}") or False)

    @cached_property
    def given(self) -> dict[str, Any]:
        names = [str(name) for name in self.variables if name.lower().startswith("llama_")]
        return {name: structured(name, self.variable(name)) for name in names}

    def settings_with(self, service: str, tuned: dict[str, Any]) -> Settings:
        """As if `autotune` had found these for the service."""
        return settings_from(with_tuned(self.given, service, tuned), self.inventory_folder, self.host)

    @cached_property
    def settings(self) -> Settings:
        settings = settings_from(self.given, self.inventory_folder, self.host)
        variants = self.variables["ansible_facts"].get("llamawright_variants") if self.allows("builds_variants") else []
        extra = [
            dataclasses.replace(
                self.settings_with(name, tuned).service(name), name=f"{name}-variant{number}", variant_of=name
            )
            for number, (name, tuned) in enumerate(plain(variants or []))
        ]
        return dataclasses.replace(settings, services=[*settings.services, *extra])

    def tell(self, kind: str, text: str) -> None:
        if not events.emit(kind, self.host, text=text):
            self._display.display(f"{self.host}: {text}")

    def tell_done(self, step: str) -> None:
        self.tell("done", f"On {self._task.delegate_to}: " * bool(self._task.delegate_to) + in_the_past(step))

    def report(self, **report: object) -> None:
        events.emit("report", self.host, report=report)

    def progress(self, label: str, done: int = 0, total: int | None = None, unit: str = "", pid: int = 0) -> None:
        heard = events.emit("progress", self.host, label=label, done=done, total=total, unit=unit, pid=pid)
        if not heard and total and time.monotonic() - self._last_line_at > SECONDS_BETWEEN_LINES:
            self._last_line_at = time.monotonic()
            self._display.display(f"{self.host}: {label}: {done / total:.0%}")

    @cached_property
    def _python(self) -> str:
        """The inventory's choice. Where Ansible would search for one, every supported system has it in one place."""
        delegate = self._task.delegate_to
        variables = self.variables["ansible_delegated_vars"][delegate] if delegate else self.variables
        chosen = self._templar.template(constants.config.get_config_value("INTERPRETER_PYTHON", variables=variables))
        return "/usr/bin/python3" if not chosen or chosen.startswith("auto") else str(chosen)

    def call(self, entry: str, prefixes: list[str], **arguments: object) -> Result:
        """Not through a module: Ansible takes a second, and 20 MB for each host, to pack one that imports core."""
        command = f"{self._compute_environment_string()} {self._python} {host_copy.ARGUMENTS}"
        for message in host_copy.messages(entry, plain(arguments), prefixes):
            done = self._low_level_execute_command(command, in_data=message)
            _, started, answer = str(done["stdout"]).partition(launch.STARTED)
            if started and not done["rc"]:
                return _unless_failed(json.loads(answer))
            if done["rc"]:
                break
        if done["rc"] == _NOT_FOUND:
            raise NoPython(f"{self._python} is not there.")
        if host_copy.TOO_OLD in done["stderr"]:
            raise BadInput(f"{host_copy.TOO_OLD}. Upgrade the system, or set ansible_python_interpreter.")
        cause = "a fault in llamawright" if started else f"cannot run {self._python}"
        raise Failure(f"{cause}:\n{done['stderr'] or done['stdout']}".strip())

    def operate(self, name: str, **request: object) -> Result:
        """Have the host do one of core's operations, and show its progress until it ends."""
        prefix, request = str(self.layout.prefix), request | {"by": f"{getpass.getuser()}@{socket.gethostname()}"}
        result = self.call("operate", [prefix], name=name, prefix=prefix, request=request)
        while "job" in result:
            news = read_news(self.shell(wait_command(result["job"])))
            if "progress" in news:
                self.progress(**news["progress"], pid=news["pid"])
            result = news.get("result", result)
        return _unless_failed(result)

    def shell(self, command: str, data: bytes = b"\n") -> str:
        """With input, ssh asks for no terminal."""
        done = self._low_level_execute_command(f"({command}) && cat >/dev/null", in_data=data)
        if done["rc"]:
            raise Failure((done["stderr"] + done["stdout"]).strip())
        return str(done["stdout"])

    def send(self, archive: Path, label: str) -> str:
        """Returns its name among the uploads, which is its checksum."""
        self.upload(archive, self.layout.uploads / (checksum := checksum_of(archive)), label)
        return checksum

    def upload(
        self, source: Path, target: Path, label: str, present: int = 0, see: Callable[[bytes], None] | None = None
    ) -> None:
        """Copy a file straight to its place, from where an earlier copy stopped. `see` gets all of it, in pieces."""
        size = source.stat().st_size
        piece = max(UPLOAD_MIB // len(self.variables["ansible_play_batch"]), 1) * MIB
        with source.open("rb") as file:
            file.seek(0 if see else present if present == size else present // MIB * MIB)
            while chunk := file.read(piece):
                if see:
                    see(chunk)
                if file.tell() > present:
                    start = (file.tell() - len(chunk)) // MIB
                    write = f"dd of={shlex.quote(str(target))} bs=1M seek={start} conv=notrunc status=none"
                    with concerning(f"cannot copy {source}"):
                        self.shell(write, chunk)
                self.progress(label, file.tell(), size, "bytes")


def _unless_failed(result: Result) -> Result:
    if result.get("failed"):
        kind = BadInput if result.get("exit_status") == BadInput.exit_status else Failure
        raise kind(result["msg"])
    return result


class NoPython(Failure):
    """The host cannot take a call yet."""
