"""Time the deployed release, and an Ollama after it."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .. import records
from ..commands import run
from ..errors import BadInput, Failure
from ..host.facts import Deployed
from ..host.gpu_users import read_gpu_users
from ..host.gpus import read_gpus, read_nvidia_driver
from ..host.managed import read_service
from ..host.root import THIS_MACHINE
from ..jobs import Progress
from ..layout import Layout, ServiceFolder
from ..release.check import layers_on_gpu
from ..release.keys import read_key
from ..release.runtimes import runtime_for
from ..release.switch import drain
from ..release.systemd import displaced_units
from ..stored import Bench, Benches, Depth, Gate, Release
from .bandwidth import read_bandwidth
from .client import Client, Sample
from .ollama import Ollama
from .pause import paused

DEPTHS = [256, 1024, 4096]
RESULTS_KEPT = 20
_OLLAMA_UNIT = "ollama.service"


@dataclass(frozen=True)
class Wanted:
    depths: list[int]  # none for the usual ones that fit
    repeats: int
    ollama_port: int | None
    ram_per_token: dict[str, int]  # by release
    gate: Gate


def serving_release(deployed: Deployed, name: str) -> Release:
    if deployed.current is None or deployed.state != "serving":
        raise BadInput(f"{name} is not serving. Start it, or run `up`.")
    if deployed.current.embeddings:
        raise BadInput(f"{name} serves embeddings, and only generation can be timed.")
    return deployed.current


def _time(
    prompts: dict[int, list[str]], sample: Callable[[str], Sample], label: str, progress: Progress
) -> list[Depth]:
    """The depths take turns, so that a slow minute does not fall on one of them."""
    found: dict[int, list[Sample]] = {depth: [] for depth in prompts}
    turns = [pair for each in zip(*prompts.values(), strict=True) for pair in zip(prompts, each, strict=True)]
    progress.report(label)
    sample("Hello.")
    for number, (depth, prompt) in enumerate(turns):
        progress.report(label, number, len(turns), "requests")
        found[depth].append(sample(prompt))
    return [
        Depth(
            depth,
            tokens=round(statistics.median(each.tokens for each in samples)),
            cached=max(each.cached for each in samples),
            prompt=[each.prompt for each in samples],
            generation=[each.generation for each in samples],
            first_token=[each.first_token for each in samples],
        )
        for depth, samples in found.items()
    ]


def _gpu_use(folder: ServiceFolder, release: Release, pid: int | None) -> tuple[str, int | None]:
    if release.backend == "cpu":
        return "none", 0
    offload = "unknown"
    with contextlib.suppress(Failure):  # the journal may have lost its start
        offload = f"{layers_on_gpu(runtime_for(folder, release).log(100_000)[0])} layers"
    users = read_gpu_users(THIS_MACHINE, read_gpus(THIS_MACHINE, read_nvidia_driver(THIS_MACHINE)))
    return offload, next((user.size for user in users if user.pid == pid), None)


def bench(layout: Layout, folder: ServiceFolder, wanted: Wanted, progress: Progress) -> list[Bench]:
    """Earlier releases' results, then this one's, then Ollama's."""
    release = serving_release(deployed := read_service(folder), folder.name)
    client, ollama = Client(release.url, read_key(folder)), None
    for depth in (depth for depth in wanted.depths if depth > client.deepest):
        raise BadInput(f"--depths: {folder.name} can take a prompt of {client.deepest} tokens, not {depth}.")
    depths = wanted.depths or [depth for depth in DEPTHS if depth <= client.deepest] or [max(16, client.deepest)]
    if wanted.ollama_port:
        ollama = _ready_ollama(wanted.ollama_port, release)

    def sample(prompt: str) -> Sample:
        drain(folder, release, wanted.gate, progress)
        return client.sample(prompt)

    prompts = {depth: [client.prompt_of(depth) for _ in range(wanted.repeats)] for depth in depths}
    ours = Bench(
        *(records.now(), release.id, f"{release.engine} {release.source.revision[:9]}", release.model.label),
        release.backend,
        *_gpu_use(folder, release, deployed.pid),
        threads=release.threads,
        depths=_time(prompts, sample, f"Timing {folder.name}", progress),
        bandwidth=read_bandwidth(),
        ram_per_token=wanted.ram_per_token.get(release.id),
    )
    earlier = [
        each for each in (records.load(Benches, folder.benches) or Benches()).results if each.release != release.id
    ]
    records.save(folder.benches, kept := Benches([*earlier, ours][-RESULTS_KEPT:]))
    if ollama is None:
        return kept.results
    with paused(layout, folder, wanted.gate, progress), _started(ollama, release):
        return [*kept.results, _time_ollama(ollama, release, prompts, progress)]


def _ready_ollama(port: int, release: Release) -> Ollama:
    ollama = Ollama(f"http://127.0.0.1:{port}")
    if release.runtime == "none":
        raise BadInput("--against: one engine runs at a time, and a service with runtime none is not ours to stop.")
    if len(release.model.files) > 1:
        raise BadInput("--against: Ollama cannot load a model that is split into parts.")
    if ollama.version():
        ollama.unload()
    elif _OLLAMA_UNIT not in displaced_units(release.launcher):
        raise BadInput(f"--against: no Ollama answers on port {port} of this host. Start it, or name its port.")
    return ollama


@contextlib.contextmanager
def _started(ollama: Ollama, release: Release) -> Iterator[None]:
    """With `stop_units`, it runs only while the service does not, and the service's start ends it."""
    if not ollama.version():
        run("systemctl", "start", _OLLAMA_UNIT)
    deadline = time.monotonic() + 30
    while not ollama.version() and time.monotonic() < deadline:
        time.sleep(0.2)
    with ollama.holding(release.model):
        yield


def _time_ollama(ollama: Ollama, release: Release, prompts: dict[int, list[str]], progress: Progress) -> Bench:
    context = max(prompts) + 256
    depths = _time(prompts, lambda prompt: ollama.sample(prompt, context), "Timing Ollama", progress)
    loaded = next((each for each in ollama.loaded() if each["name"].startswith(ollama.name)), {})
    on_gpu = loaded.get("size_vram", 0)
    backend, offload = ("gpu", f"{on_gpu / loaded['size']:.0%}") if on_gpu else ("cpu", "none")
    engine = f"Ollama {ollama.version()}"
    return Bench(records.now(), "ollama", engine, release.model.label, backend, offload, on_gpu, None, depths)
