"""One round of `autotune`: releases take turns in the service's place, on a port that no client knows."""

import contextlib
import math
import statistics
import time
from dataclasses import dataclass, field

from ..errors import Failure
from ..host.managed import read_service
from ..jobs import Progress
from ..layout import Layout, ServiceFolder
from ..release.keys import read_key
from ..release.sense import EASY
from ..stored import Gate, Release
from .bench import serving_release
from .client import GENERATED, Client, Sample
from .contest import MOST_TURNS, Contest
from .pause import Pause, paused

# How much prompt speed counts, beside generation's
GOALS = {"prompt": 1.0, "generation": 0.0, "both": 0.5}
_SHORTEST, _LONGEST, _SECONDS_FOR_A_PROMPT = 256, 4096, 4
_MOST_SAMPLES = 5


@dataclass(frozen=True)
class Round:
    label: str
    releases: list[Release]  # the one to beat comes first
    goal: str
    seconds: float
    prompt_tokens: int | None  # None for as many as the first release reads in a few seconds
    gate: Gate


@dataclass
class Showing:
    prompt: list[float] = field(default_factory=list)
    generation: list[float] = field(default_factory=list)
    fault: str | None = None


@dataclass(frozen=True)
class Verdict:
    winner: int
    showings: list[Showing]
    prompt_tokens: int | None
    is_finished: bool


def is_broken(answers: list[str], sound: list[str], text: str, sound_text: str) -> bool:
    """Kernels round differently, so one of the easy answers may differ. A broken model misses most, or stutters."""
    misses = sum(ours.split()[:1] != theirs.split()[:1] for ours, theirs in zip(answers, sound, strict=True))
    return misses > len(sound) // 2 or len(set(text)) < 4 <= len(set(sound_text))


class _Trials:
    def __init__(self, pause: Pause, wanted: Round) -> None:
        self.pause, self.wanted, self.prompt_tokens = pause, wanted, wanted.prompt_tokens
        self.showings = [Showing() for _ in wanted.releases]
        self.sound: tuple[list[str], str] | None = None

    def _sample(self, client: Client) -> Sample:
        if self.prompt_tokens is None:
            speed = client.sample(client.prompt_of(min(_SHORTEST, client.deepest)), 2).prompt
            fits = round(speed * _SECONDS_FOR_A_PROMPT / _SHORTEST) * _SHORTEST * bool(GOALS[self.wanted.goal])
            self.prompt_tokens = max(_SHORTEST, fits)
        self.prompt_tokens = min(self.prompt_tokens, _LONGEST, client.deepest)
        return client.sample(client.prompt_of(self.prompt_tokens), 16 if self.wanted.goal == "prompt" else GENERATED)

    def turn(self, candidate: int) -> float:
        """Its speed for the goal. A model that is slow to load is sampled more often, to be worth the wait."""
        release, showing, began = self.wanted.releases[candidate], self.showings[candidate], time.monotonic()
        self.pause.try_out(release)
        client, loaded = Client(release.url, read_key(self.pause.folder)), time.monotonic()
        answers = [] if showing.prompt else list(map(client.go_on, EASY))
        samples = [self._sample(client)]
        # But not so often that the round could not finish.
        until = min(loaded + (loaded - began), began + self.wanted.seconds / (MOST_TURNS * len(self.showings)))
        while len(samples) < _MOST_SAMPLES and time.monotonic() < until:
            samples.append(self._sample(client))
        self.sound = self.sound or (answers, samples[0].text)
        if candidate and is_broken(answers or self.sound[0], self.sound[0], samples[0].text, self.sound[1]):
            raise Failure("its output is broken")
        showing.prompt.append(prompt := statistics.median(each.prompt for each in samples))
        showing.generation.append(generation := statistics.median(each.generation for each in samples))
        weight = GOALS[self.wanted.goal]
        return math.pow(prompt, weight) * math.pow(generation, 1 - weight)


def run_round(layout: Layout, folder: ServiceFolder, wanted: Round, progress: Progress) -> Verdict:
    serving_release(read_service(folder), folder.name)
    deadline, contest, longest = time.monotonic() + wanted.seconds, Contest(len(wanted.releases)), 0.0
    with paused(layout, folder, wanted.gate, progress) as pause, contextlib.suppress(TimeoutError):
        trials = _Trials(pause, wanted)
        while candidates := contest.next_turn():
            for candidate in candidates:
                if (began := time.monotonic()) + longest > deadline:
                    raise TimeoutError
                progress.report(f"{wanted.label}, turn {contest.turns}", candidates.index(candidate), len(candidates))
                try:
                    contest.add(candidate, trials.turn(candidate))
                except Failure as error:
                    if not candidate:
                        raise
                    trials.showings[candidate].fault = str(error).partition("\n")[0].rstrip(".")
                    contest.out.add(candidate)
                longest = max(longest, time.monotonic() - began)
    return Verdict(contest.winner(), trials.showings, trials.prompt_tokens, not candidates)
