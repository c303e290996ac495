"""The gate on speed: the same model and settings must not become much slower."""

from dataclasses import dataclass

from ..errors import Failure
from ..host.facts import Deployed
from ..stored import Gate, Release
from . import load

_USUAL_SPREAD = 0.85


class Slower(Failure):
    def __init__(self, speed: float, reference: float) -> None:
        self.speed = speed
        super().__init__(
            f"it generates {speed:.1f} tokens/s, down from {reference:.1f} with the same model and settings. "
            "To accept that, raise max_slowdown."
        )


def _serves_alike(old: Release, new: Release) -> bool:
    return (old.argv[1:], old.env, old.models, old.tuning) == (new.argv[1:], new.env, new.models, new.tuning)


@dataclass
class SpeedGate:
    gate: Gate
    reference: float | None = None

    def look_before(self, before: Deployed, release: Release, key: str | None, *, restarts: bool) -> None:
        """The old release is timed again, since the host may be busier or quieter than when its speed was stored."""
        stored = before.verified and before.verified.tokens_per_second
        if not (stored and before.current and _serves_alike(before.current, release)) or self.gate.max_slowdown == 100:
            return
        if not restarts:
            self.reference = stored
        elif before.state == "serving":
            # A moment of load must not lower the bar.
            self.reference = load.speed(before.current.url, key, expected=stored, enough=stored * _USUAL_SPREAD)

    def measure(self, release: Release, key: str | None, first_answer: float | None) -> float | None:
        if not first_answer or release.runtime == "none":  # embeddings have no speed, and a script has ended
            return first_answer
        floor = (self.reference or 0) * (1 - self.gate.max_slowdown / 100)
        speed = load.speed(release.url, key, expected=first_answer, enough=floor)
        if load.is_gone(release.url):
            raise Failure("the server exited while it was timed. `logs` shows why.")
        if speed and self.reference and speed < floor:
            raise Slower(speed, self.reference)
        return speed
