"""Believe the running server: it must refuse a stranger, and answer a real question."""

import contextlib
import http.client
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import urlsplit

from ..errors import Failure
from ..host.facts import Effect
from ..sizes import MIB
from .sense import QUESTION, check_long_prompts, check_sense, continuing

SLOWEST_DISK = 20 * MIB  # bytes a second
NO_ANSWER = (OSError, http.client.HTTPException)


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    tokens_per_second: float | None
    layers_on_gpu: str | None = None
    effects: list[Effect] = field(default_factory=list)
    ready_at: float = 0  # by the monotonic clock
    restarted: bool = True
    down_seconds: float | None = None
    cut_requests: bool = False


@contextlib.contextmanager
def asking(url: str, method: str, body: object, key: str | None, timeout: float) -> Iterator[http.client.HTTPResponse]:
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
    # Not urllib, which would send this through the user's proxy.
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)) as connection:
        connection.request(method, urlsplit(url).path, json.dumps(body) if body else None, headers)
        yield connection.getresponse()


def request(url: str, timeout: float, body: object = None, key: str | None = None) -> tuple[int, bytes]:
    with asking(url, "POST" if body else "GET", body, key, timeout) as response:
        return response.status, response.read(MIB)


def is_ready(url: str) -> bool:
    try:
        return request(f"{url}/health", timeout=2)[0] == http.HTTPStatus.OK
    except NO_ANSWER:
        return False


def verify(
    url: str,
    key: str | None,
    size: int,
    is_alive: Callable[[], bool],
    *,
    embeddings: bool = False,
    allow_nonsense: bool = False,
    on_gpu: bool = False,
) -> Answer:
    patience = 120 + size // SLOWEST_DISK
    deadline = time.monotonic() + patience
    while not is_ready(url):
        if not is_alive():
            raise Failure("the server exited before it was ready")
        if time.monotonic() > deadline:
            raise Failure(f"the server was not ready after {patience} s")
        time.sleep(0.05)
    try:
        ready_at = time.monotonic()
        answer = (_embed if embeddings else _ask)(url, key, patience)
        if not (embeddings or allow_nonsense):
            go_on = partial(_go_on, url, key, 5 * patience)
            check_sense(answer.text, go_on)
            if on_gpu:
                check_long_prompts(_context(url, key, patience), go_on)
        return replace(answer, ready_at=ready_at)
    except NO_ANSWER as error:
        raise Failure(f"the server did not answer a question ({error})") from error


def layers_on_gpu(log: Iterable[str]) -> str:
    """A GPU that the server can see may still get none of the model."""
    found = re.findall(r"offloaded ([0-9]+)/([0-9]+) layers to GPU", "\n".join(log))
    # A draft model loads later, and has fewer layers.
    offloaded, layers = max(reversed(found), key=lambda share: int(share[1]), default=("0", "0"))
    if int(offloaded) == 0:
        raise Failure("the server put none of the model on the GPU; to serve from the CPU, set backend: cpu")
    return f"{offloaded}/{layers}"


def _post(url: str, key: str | None, timeout: float, body: object) -> tuple[int, bytes]:
    if request(url, timeout, body)[0] != http.HTTPStatus.UNAUTHORIZED:
        raise Failure("the server took a request that had no key")
    return request(url, timeout, body, key)


def _embed(url: str, key: str | None, timeout: float) -> Answer:
    status, body = _post(f"{url}/v1/embeddings", key, timeout, {"input": QUESTION})
    try:
        return Answer(QUESTION, f"{len(json.loads(body)['data'][0]['embedding'])} dimensions", None)
    except (ValueError, LookupError, TypeError) as error:
        raise Failure(f"the server answered {status}: {body[:500].decode(errors='replace')}") from error


def _ask(url: str, key: str | None, timeout: float) -> Answer:
    question = {"messages": [{"role": "user", "content": QUESTION}], "max_tokens": 16, "temperature": 0}
    status, body = _post(f"{url}/v1/chat/completions", key, timeout, question)
    if status == http.HTTPStatus.INTERNAL_SERVER_ERROR and b"UTF-8" in body:
        # ik_llama cannot send an answer that ends within a character, be it noise or an emoji.
        return Answer(QUESTION, "\N{REPLACEMENT CHARACTER}", None)
    if status == http.HTTPStatus.NOT_IMPLEMENTED:  # as for a speech model, which `allow_nonsense` lets pass
        return Answer(QUESTION, "", None)
    try:
        reply = json.loads(body)
        message = reply["choices"][0]["message"]
        # A reasoning model spends its first tokens on thinking.
        text = (message.get("content") or message.get("reasoning_content") or "").strip()
    except (ValueError, LookupError, TypeError) as error:
        raise Failure(f"the server answered {status}: {body[:500].decode(errors='replace')}") from error
    return Answer(QUESTION, text, reply.get("timings", {}).get("predicted_per_second"))


def _context(url: str, key: str | None, timeout: float) -> int:
    """Of one slot."""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return int(json.loads(request(f"{url}/props", timeout, key=key)[1])["default_generation_settings"]["n_ctx"])
    return 0


def _go_on(url: str, key: str | None, timeout: float, text: str) -> str:
    """Any other error, as for output that is not UTF-8, counts as a wrong answer."""
    status, body = request(f"{url}/completion", timeout, continuing(text), key)
    if status == http.HTTPStatus.INTERNAL_SERVER_ERROR and re.search(rb"decode\(\) failed|Compute error", body):
        raise Failure(f"the server could not read a prompt: {body[:500].decode(errors='replace')}")
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return str(json.loads(body)["content"])
    return ""
