"""`./lw up` against a conventional playbook, on real guests over ssh."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llamawright.core.errors import Failure
from llamawright.literal_yaml import write_literal_yaml
from llamawright.places import CLONE

from .. import kit
from ..lab.guest import Guest, why_no_guests
from ..lab.images import build_cache

ROUNDS = 5
_UNITS = {"ours": "llamawright-chat.service", "conventional": "conventional.service"}


class _Fleet:
    def __init__(self, folder: Path, guests: list[Guest]) -> None:
        self.folder, self.guests, self.context = folder, guests, 1024
        self.env = {**os.environ, "XDG_CACHE_HOME": str(build_cache()), "LC_ALL": "C.UTF-8"}
        self.env |= {
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_FORKS": "20",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.archive = ""

    def _inventory(self, count: int) -> str:
        chat = {"model": str(kit.smollm()), "context": self.context, "threads": 1}
        ours = {"llama_source": str(kit.llama_cpp_source()), "llama_backend": "cpu", "llama_services": {"chat": chat}}
        theirs = {"archive": self.archive, "model": chat["model"], "keys": str(self.folder), "context": self.context}
        hosts = {f"box{number}": guest.variables() for number, guest in enumerate(self.guests[:count])}
        write_literal_yaml(path := self.folder / "hosts.yml", {"all": {"hosts": hosts, "vars": ours | theirs}})
        return str(path)

    def _run(self, count: int, *argv: str) -> tuple[float, str]:
        argv = (sys.executable, *argv, "-i", self._inventory(count))
        started = time.monotonic()
        done = subprocess.run(argv, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"{' '.join(argv)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return time.monotonic() - started, done.stdout

    def lw(self, task: str, count: int) -> tuple[float, dict[str, Any]]:
        seconds, output = self._run(count, f"{CLONE}/lw", task, "--json")
        return seconds, json.loads(output)["hosts"]

    def ours(self, count: int, *, changes: bool) -> float:
        seconds, hosts = self.lw("up", count)
        if any(host["changed"] != changes for host in hosts.values()):
            raise Failure(f"`up` changed {'nothing' if changes else 'something'}.")
        return seconds

    def conventional(self, count: int, *, changes: bool) -> float:
        seconds, output = self._run(
            count, "-m", "ansible", "playbook", str(Path(__file__).with_name("conventional.yml"))
        )
        if output.count("changed=0") != (0 if changes else count):
            raise Failure(f"the conventional playbook changed {'nothing' if changes else 'something'}:\n{output}")
        return seconds

    def in_turns(self, count: int, before: Callable[[], object] | None = None) -> dict[str, float]:
        """Medians. `before` makes a change, which both must then find."""
        rounds: dict[str, list[float]] = {"ours": [], "conventional": []}
        for number in range(ROUNDS):
            print(f"{count} host(s), {before.__name__ if before else 'no change'}: round {number + 1}", file=sys.stderr)
            if before:
                before()
            rounds["ours"].append(self.ours(count, changes=bool(before)))
            rounds["conventional"].append(self.conventional(count, changes=bool(before)))
        return {name: round(statistics.median(seconds), 2) for name, seconds in rounds.items()}

    def edit_units(self) -> None:
        self.guests[0].run("; ".join(f"echo '# mine' >> /etc/systemd/system/{unit}" for unit in _UNITS.values()))

    def change_context(self) -> None:
        self.context += 256


def _median(run: Callable[[], float]) -> float:
    return round(statistics.median(run() for _ in range(ROUNDS)), 2)


def _alone(fleet: _Fleet, count: int) -> dict[str, float]:
    up, status = _median(lambda: fleet.ours(count, changes=False)), _median(lambda: fleet.lw("status", count)[0])
    return {"up": up, "status": status}


def measure(*, full: bool) -> dict[str, Any]:
    if reason := why_no_guests():
        raise Failure(reason)
    counts = [1, 4, *[10, 20] * full]
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        print(f"Setting up {counts[-1]} guests", file=sys.stderr)
        fleet = _Fleet(Path(scratch), [stack.enter_context(Guest(with_python=True)) for _ in range(counts[-1])])
        (build,) = fleet.lw("up", counts[-1])[1]["box0"]["builds"]
        fleet.archive = str(build_cache() / f"llamawright/builds-1/{build['id']}.tar.gz")
        fleet.conventional(4, changes=True)
        print("Timing", file=sys.stderr)
        by_hosts = {count: _alone(fleet, count) for count in counts}
        seconds = {"no_change": fleet.in_turns(1), "four_hosts": fleet.in_turns(4)}
        seconds |= {
            "hand_edit": fleet.in_turns(1, fleet.edit_units),
            "settings": fleet.in_turns(1, fleet.change_context),
        }
        history = fleet.lw("status", 1)[1]["box0"]["services"]["chat"]["history"]
    return {
        "ratios": {name: round(each["conventional"] / each["ours"], 2) for name, each in seconds.items()},
        "seconds": seconds,
        "by_hosts": by_hosts,
        "down_seconds": statistics.median(entry["down_seconds"] for entry in history[-ROUNDS:]),
    }


def report(results: dict[str, Any], *, as_json: bool) -> None:
    lines = [
        f"{name}: {each['ours']} s against {each['conventional']} s, {results['ratios'][name]} times faster"
        for name, each in results["seconds"].items()
    ]
    lines += [
        f"{count} hosts: up {each['up']} s, status {each['status']} s" for count, each in results["by_hosts"].items()
    ]
    lines.append(f"A switch left the service down for {results['down_seconds']} s")
    print(json.dumps(results, indent=2) if as_json else "\n".join(lines))
