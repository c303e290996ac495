"""One timed request to llama.cpp or ik_llama."""

import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..errors import Failure
from ..release.check import NO_ANSWER, asking
from ..release.sense import continuing
from .prompts import fresh_prompt

GENERATED = 64
_TEMPLATE_TOKENS = 128  # at most, that a chat template adds
_SECONDS = 1800  # a long prompt on a slow CPU


@dataclass(frozen=True)
class Sample:
    tokens: int  # of the prompt
    cached: int
    prompt: float  # tokens a second
    generation: float
    first_token: float  # seconds
    text: str


def exchange(url: str, body: object, key: str | None = None, method: str = "POST") -> Iterator[Any]:
    """The reply's JSON lines or server-sent events, as they come."""
    try:
        with asking(url, method, body, key, _SECONDS) as response:
            if response.status >= 400:
                raise Failure(f"{url} answered {response.status}: {response.read(500).decode(errors='replace')}")
            for line in (line.removeprefix(b"data: ") for line in response):
                if line.startswith(b"{"):
                    yield json.loads(line.decode(errors="replace"))
    except (*NO_ANSWER, ValueError) as error:
        raise Failure(f"{url} did not answer ({error})") from error


def reply(url: str, body: object, key: str | None = None, method: str = "POST") -> Any:
    return [{}, *exchange(url, body, key, method)][-1]


@dataclass
class Client:
    url: str
    key: str | None

    @cached_property
    def deepest(self) -> int:
        """The longest prompt that one slot can take and still answer."""
        context = reply(f"{self.url}/props", None, self.key, "GET")["default_generation_settings"]["n_ctx"]
        return int(context) - GENERATED - _TEMPLATE_TOKENS

    @cached_property
    def _tokens_in_a_sentence(self) -> float:
        return len(reply(f"{self.url}/tokenize", {"content": fresh_prompt(100)}, self.key)["tokens"]) / 100

    def prompt_of(self, tokens: int) -> str:
        return fresh_prompt(max(1, round(tokens / self._tokens_in_a_sentence) - 2))

    def go_on(self, text: str) -> str:
        return str(reply(f"{self.url}/completion", continuing(text), self.key).get("content", ""))

    def sample(self, prompt: str, generated: int = GENERATED) -> Sample:
        body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": generated, "stream": True}
        body |= {"ignore_eos": True, "cache_prompt": False, "seed": random.getrandbits(30)}
        started, first, text, timings = time.monotonic(), None, "", None
        for event in exchange(f"{self.url}/v1/chat/completions", body, self.key):
            delta = (event.get("choices") or [{}])[0].get("delta", {})
            text += delta.get("content") or delta.get("reasoning_content") or ""
            first = first or (time.monotonic() - started if text else None)
            timings = event.get("timings") or timings
        if not (timings and timings["prompt_per_second"] and timings["predicted_per_second"]):
            raise Failure("the server's answer broke off, or had no timings")
        speeds = timings["prompt_per_second"], timings["predicted_per_second"]
        return Sample(
            timings["prompt_n"], timings.get("cache_n", 0), *speeds, first or time.monotonic() - started, text
        )
