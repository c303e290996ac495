"""Run one of our playbooks, and gather what became of each host."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import events
from .core.errors import BadInput, Failure
from .core.records import plain
from .credentials import Credentials, advice_on, wants_password
from .inventory import Inventory
from .literal_yaml import write_literal_yaml
from .output.progress import ProgressView
from .places import COLLECTION, COLLECTIONS
lazy from .diagnose.logs import diagnose_text

_ALL_OR_NONE = {"up", "tune_os", "rebuild", "upgrade", "upgrade_driver"}


@dataclass
class Outcome:
    hosts: dict[str, dict[str, Any]] = field(default_factory=dict)
    error: str | None = None  # one that belongs to no host
    statuses: dict[str | None, int] = field(default_factory=dict)  # of each host that failed, and of that error

    @property
    def exit_status(self) -> int:
        return max(self.statuses.values(), default=0)

    @property
    def errors(self) -> list[str]:
        return [error for error in [self.error, *(host.get("error") for host in self.hosts.values())] if error]

    def take(self, event: events.Event) -> None:
        report = self.hosts.setdefault(event["host"], {"changed": False})
        if event["kind"] == "report":
            _merge(report, event["report"])
        elif event["kind"] == "failed":
            report["error"] = _with_advice(event["text"])
            self.statuses[event["host"]] = event["exit_status"]
            if "\n  | " in event["text"]:  # it quotes a log
                report["findings"] = plain(diagnose_text(event["text"]))
        elif event["kind"] == "unreachable":
            cause = re.sub(r"^.*via ssh: ", "", event["text"].strip().splitlines()[-1]).rstrip(".")
            advice = advice_on(event["text"]) or "Check ansible_host and ansible_user, or leave it out with --limit."
            # A host that never answered is a fault in the inventory; one that drops out is not.
            report |= {"error": f"is unreachable ({cause}). {advice}", "unreachable": True}
            self.statuses[event["host"]] = 1 if "prefix" in report else BadInput.exit_status


def _with_advice(error: str) -> str:
    return f"{error}\n{advice}" if (advice := advice_on(error)) else error


def _merge(report: dict[str, Any], news: dict[str, Any]) -> None:
    for key, value in news.items():
        if isinstance(value, dict) and isinstance(report.get(key), dict):
            _merge(report[key], value)
        elif key != "steps" or key not in report:  # later plans list only what is left
            report[key] = value


@dataclass
class Runner:
    inventory: Inventory
    credentials: Credentials = field(default_factory=Credentials)
    limit: str | None = None
    verbose: bool = False
    as_json: bool = False
    on_first_change: Callable[[], None] | None = None
    on_report: Callable[[str, dict[str, Any]], None] | None = None

    def run(self, playbook: str, *, check: bool = False, **variables: object) -> Outcome:
        outcome = self._run_once(playbook, self.limit, check, variables)
        while self.credentials.ask_after(outcome.errors):
            # One host stops all of `up`. In any other task the rest are done, and must not be done twice.
            hosts = [host for host, report in outcome.hosts.items() if wants_password(report.get("error", ""))]
            if playbook in _ALL_OR_NONE or not hosts:
                outcome = self._run_once(playbook, self.limit, check, variables)
                continue
            again = self._run_once(playbook, ",".join(hosts), check, variables)
            others = {host: status for host, status in outcome.statuses.items() if host not in hosts}
            outcome = Outcome(outcome.hosts | again.hosts, again.error, others | again.statuses)
        return outcome

    def _run_once(self, playbook: str, limit: str | None, check: bool, variables: dict[str, object]) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="llamawright-") as folder:
            scratch = Path(folder)
            write_literal_yaml(scratch / "vars.yml", {f"llamawright_{k}": v for k, v in variables.items()})
            argv = [
                *(sys.executable, "-P", "-u", "-m", "llamawright.ansible_playbook"),
                f"--inventory={self.inventory.argument(scratch)}",
                f"--extra-vars=@{scratch / 'vars.yml'}",
                *([f"--limit={limit}"] if limit else []),
                *(["--check", "--diff"] if check else []),
                *self.credentials.arguments(scratch),
                str(COLLECTION / "playbooks" / f"{playbook}.yml"),
            ]
            return self._watch(argv, scratch)

    def _watch(self, argv: list[str], scratch: Path) -> Outcome:
        outcome, log_path = Outcome(), scratch / "errors.log"
        (scratch / "events").touch()
        env = _environment(scratch) | self.inventory.environment()
        with (
            ProgressView(live=not self.verbose, show_logs=not self.as_json) as view,
            log_path.open("wb") as log,
            _ansible(argv, env, sys.stderr if self.verbose else subprocess.DEVNULL, log) as ansible,
        ):
            for event in _follow(scratch / "events", ansible):
                if event["kind"] == "question":
                    with view.paused():
                        Path(event["reply"]).write_text(self.credentials.answer_ssh(event["text"]), "utf-8")
                else:
                    outcome.take(event)
                    view.take(event)
                if self.on_report and event["kind"] == "report":
                    with view.paused():
                        self.on_report(event["host"], outcome.hosts[event["host"]])
                if self.on_first_change and any(host["changed"] for host in outcome.hosts.values()):
                    self.on_first_change()
                    self.on_first_change = None
        complaints = log_path.read_text(encoding="utf-8", errors="replace")
        if self.verbose:
            print(complaints, end="", file=sys.stderr)
        if not outcome.hosts or (ansible.returncode and not outcome.exit_status):
            outcome.error = _with_advice(_first_complaint(complaints))
            outcome.statuses[None] = (Failure if outcome.hosts else BadInput).exit_status
        return outcome


@contextlib.contextmanager
def _ansible(argv: list[str], env: dict[str, str], stdout: Any, stderr: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.terminate()


def _follow(path: Path, ansible: subprocess.Popen[bytes]) -> Iterator[events.Event]:
    with path.open("rb") as file:
        unfinished = b""
        while True:
            ended = ansible.poll() is not None
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            yield from map(json.loads, lines)
            if ended:
                return
            time.sleep(0.02)


def _first_complaint(stderr: str) -> str:
    messages = re.findall(r"^\[(?:ERROR|WARNING)\]: (.*)", stderr, re.MULTILINE)
    telling = [message for message in messages if "'auto' plugin" not in message]
    if any(re.search("leaves us with no hosts|no hosts matched", message) for message in messages):
        return "--limit matches no host of the inventory."
    if not messages or "hosts list is empty" in messages[0]:
        return stderr.strip()[-500:] if "Traceback" in stderr else "the inventory has no hosts. Add one under `hosts`."
    # A file with no extension may be either YAML or INI.
    readings = re.findall(r"Failed to parse inventory with '(?:[\w.]+\.)?(\w+)' plugin: (.*)", "\n".join(telling))
    as_read = " ".join(
        f"As {form.upper()}: {fault.removeprefix('Failed to parse inventory: ')}" for form, fault in readings
    )
    otherwise = f"the inventory cannot be read. {as_read}" if readings else (telling or messages)[0]
    return str(next(filter(advice_on, telling), otherwise))


def _environment(scratch: Path) -> dict[str, str]:
    askpass = scratch / "askpass"
    askpass.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m llamawright.askpass "$@"\n', "utf-8")
    askpass.chmod(0o700)
    defaults = {
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_INVENTORY_PLUGIN_EXTS": ".yml,.yaml,.json,.YML,.YAML",
        "ANSIBLE_FORKS": "20",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
        "ANSIBLE_LOCAL_TEMP": str(scratch / "ansible"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    required = {
        events.VARIABLE: str(scratch / "events"),
        "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(
            [str(COLLECTIONS), os.environ.get("ANSIBLE_COLLECTIONS_PATH", "~/.ansible/collections")]
        ),
        "ANSIBLE_CALLBACKS_ENABLED": "llamawright.llm.events",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
        "ANSIBLE_DUPLICATE_YAML_DICT_KEY": "error",
        "ANSIBLE_NOCOLOR": "true",
        "ANSIBLE_FORCE_COLOR": "false",
        # Ansible hands ssh a password through its own `ansible` command.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        # A module on this machine would inherit it, and read its own code from stdin one byte at a time.
        "PYTHONUNBUFFERED": "",
        "SSH_ASKPASS": str(askpass),
        "SSH_ASKPASS_REQUIRE": "force",
    }
    # Ansible refuses to start in any other encoding, and minimal hosts and cron jobs set none.
    return {**defaults, **os.environ, **required, "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"}
