"""A running server's work: waiting for what is in flight, and timing it when nothing is."""

import json
import time

from ..jobs import Progress
from .check import NO_ANSWER, request

TRIES = 5
_SECONDS_TO_GENERATE = 2


def is_busy(url: str, key: str | None) -> bool:
    """llama.cpp's slots say `is_processing`; ik_llama's have a `state`, which is 0 when idle."""
    try:
        status, body = request(f"{url}/slots", 5, key=key)
        return status == 200 and any(slot.get("is_processing") or slot.get("state") for slot in json.loads(body))
    except TimeoutError:  # it answers between batches, and a long prompt's take a while
        return True
    except (*NO_ANSWER, ValueError, AttributeError, TypeError):
        return False


def is_gone(url: str) -> bool:
    try:
        request(f"{url}/health", 2)
    except NO_ANSWER as error:
        return isinstance(error, ConnectionError)  # a busy one is merely slow
    return False


def drain(url: str, key: str | None, deadline: float, progress: Progress) -> bool:
    """Returns whether the server fell idle in time."""
    while is_busy(url, key):
        if time.monotonic() > deadline:
            return False
        progress.report("Waiting for requests in flight")
        time.sleep(0.1)
    return True


def _generate(url: str, key: str | None, tokens: int) -> float | None:
    body = {"prompt": "Once upon a time", "n_predict": tokens, "temperature": 0, "ignore_eos": True}
    try:
        return float(json.loads(request(f"{url}/completion", 120, body, key)[1])["timings"]["predicted_per_second"])
    except (*NO_ANSWER, ValueError, LookupError, TypeError):
        return None


def speed(url: str, key: str | None, *, expected: float, enough: float = 0) -> float | None:
    """The best of as many tries as it takes to reach `enough`. One that shared the server says nothing."""
    found: list[float] = []
    for attempt in range(TRIES if enough else 1):
        time.sleep(attempt / 4)
        if is_busy(url, key):
            continue
        rate = _generate(url, key, min(48, max(4, round(expected * _SECONDS_TO_GENERATE))))
        found += [rate] if rate and not is_busy(url, key) else []
        if found and max(found) >= enough:
            break
    return max(found, default=None)
