"""Every task through ./lw, the installed command and its plain playbook, on small and large inputs."""

import contextlib
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from llamawright.core.errors import Failure
from llamawright.literal_yaml import write_literal_yaml
from llamawright.output.console import table
from llamawright.places import CLONE

from .. import kit
from ..lab.guest import Guest, why_no_guests
from ..lab.images import build_cache, small_service
from .cost import Cost, controller_cost
from .sparse import write_sparse

ROUNDS = 3
# Each with what its playbook needs to do the same
_LOOKING: dict[str, list[str]] = {
    **{name: [] for name in ("plan", "up", "build", "tune-os", "status", "logs", "connect", "doctor", "prune")},
    "report --to report": ["-e", "llamawright_folder={{ inventory_dir }}/report"],
    "uninstall --check": ["--check"],
}
_CHANGING: dict[str, list[str]] = {"restart": [], "stop": [], "start": []}
_BUSY = ["plan", "up", "status", "doctor"]

Row = dict[str, dict[str, float]]


def _cell(cost: dict[str, float] | None) -> str:
    return f"{cost['seconds']:.2f} s, {cost['megabytes']} MB" if cost else ""


class _Commands:
    def __init__(self, folder: Path) -> None:
        self.folder, self.inventory, self.installed = folder, str(folder / "hosts.yml"), folder / "venv/bin"
        self.models = folder / "models"  # guests see these in place, since none has room for a copy
        self.models.mkdir()
        self.env = {**os.environ, "XDG_CACHE_HOME": str(build_cache()), "XDG_CONFIG_HOME": str(folder)}
        self.env |= {"LC_ALL": "C.UTF-8"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(self.installed / "python"), "install", "-qq"]
        subprocess.run([*pip, "-c", f"{CLONE}/requirements/base.txt", str(CLONE)], check=True)

    def configure(self, guests: list[Guest], services: int, **chat: object) -> None:
        wanted = {f"chat{number}": small_service(port=8080 + number) | chat for number in range(services)}
        shared = {"llama_source": str(kit.llama_cpp_source()), "llama_backend": "cpu", "llama_services": wanted}
        hosts = {f"box{number}": guest.variables() for number, guest in enumerate(guests)}
        write_literal_yaml(Path(self.inventory), {"all": {"hosts": hosts, "vars": shared}})

    def ways(self, task: str, for_playbook: list[str] | None) -> dict[str, list[str]]:
        words = task.split() + ["-i", self.inventory] * (for_playbook is not None)
        ways = {"lw": [sys.executable, f"{CLONE}/lw", *words], "installed": [f"{self.installed}/llamawright", *words]}
        playbook = [f"{self.installed}/ansible-playbook", f"llamawright.llm.{words[0].replace('-', '_')}"]
        return ways if for_playbook is None else ways | {"playbook": [*playbook, "-i", self.inventory, *for_playbook]}

    def _cost(self, argv: list[str], statuses: set[int]) -> Cost:
        shutil.rmtree(self.folder / "report", ignore_errors=True)
        return controller_cost(argv, self.env, self.folder, statuses)

    def deploy(self) -> None:
        self._cost(self.ways("up", [])["lw"], {0})

    def time(self, task: str, for_playbook: list[str] | None = None, rounds: int = ROUNDS) -> Row:
        """Medians of the time, and the highest memory. The ways take turns."""
        ways, allowed = self.ways(task, for_playbook), {0, 1} if task.startswith("doctor") else {0}
        turns = [{way: self._cost(argv, allowed) for way, argv in ways.items()} for _ in range(rounds)]
        row: Row = {
            way: {
                "seconds": round(statistics.median(turn[way].wall_seconds for turn in turns), 2),
                "megabytes": round(max(turn[way].peak_memory for turn in turns) / 1e6),
            }
            for way in ways
        }
        print(f"{task}: {'; '.join(map(_cell, row.values()))}", file=sys.stderr)
        return row


def _write_log(path: Path, size: int) -> None:
    """A busy server's, with one fault at its end."""
    numbers = random.Random(1)
    with path.open("w", encoding="utf-8") as log:
        while log.tell() < size:
            task, tokens = numbers.randrange(10**6), numbers.randrange(10**4)
            log.write(
                f"slot launch_slot_: id  0 | task {task} | processing task\n"
                f"prompt eval time = {tokens / 3:10.2f} ms / {tokens:5} tokens\n"
                f"slot      release: id  0 | task {task} | stop processing: n_tokens = {tokens}, truncated = 0\n"
            )
        log.write("cudaMalloc failed: out of memory\n")


def _without_hosts(commands: _Commands) -> Iterator[tuple[str, Row]]:
    (commands.folder / "pasted").write_text("llama-server -m /models/a.gguf -c 8192 -ngl 99\n", "utf-8")
    for task in ("--help", "completion bash", "schema", "import --file pasted"):
        yield task.partition(" ")[0], commands.time(task, rounds=7)
    for label, size in {"1 kB": 10**3, "100 MB": 10**8}.items():
        _write_log(commands.folder / "server.log", size)
        yield f"doctor, {label} log", commands.time("doctor --log server.log")


def _on_hosts(commands: _Commands, guests: list[Guest]) -> Iterator[tuple[str, Row]]:
    large = write_sparse(commands.models / "large.gguf", 10**11, 150_000, parts=3)
    commands.configure(guests[:1], 1, model=str(large), stream_from_disk=True)
    yield "plan, 100 GB in 3 parts", commands.time("plan", [])
    commands.configure(guests, 1)
    commands.deploy()
    for task in _BUSY:
        yield f"{task}, {len(guests)} hosts", commands.time(task, [], rounds=ROUNDS if task in {"up", "status"} else 1)
    commands.configure(guests[:1], 1)
    for task, for_playbook in (_LOOKING | _CHANGING).items():
        yield task.partition(" ")[0], commands.time(task, for_playbook)
    commands.configure(guests[:1], 10)
    commands.deploy()
    for task in [*_BUSY, "logs", "connect", "restart"]:
        yield f"{task}, 10 services", commands.time(task, [], rounds=ROUNDS if task in {"up", "status"} else 1)


def measure(*, full: bool) -> dict[str, Any]:
    if reason := why_no_guests():
        raise Failure(reason)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        rows = dict(_without_hosts(commands := _Commands(Path(scratch))))
        print("Setting up guests", file=sys.stderr)
        guests = [
            stack.enter_context(Guest(share=[commands.models], with_python=True)) for _ in range(20 if full else 4)
        ]
        rows |= _on_hosts(commands, guests)
    beside = {name: row for name, row in rows.items() if "playbook" in row}
    ratios = {name: round(row["playbook"]["seconds"] / row["lw"]["seconds"], 2) for name, row in beside.items()}
    return {"ratios": ratios, "tasks": rows}


def report(results: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        ways = ["lw", "installed", "playbook"]
        table(
            ["Task", *ways], [[name, *(_cell(row.get(way)) for way in ways)] for name, row in results["tasks"].items()]
        )
