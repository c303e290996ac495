"""An Ollama on this host, given the service's own GGUF for as long as it is timed."""

import contextlib
import http.client
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .. import records
from ..errors import Failure
from ..sizes import MIB
from ..stored import Model
from .client import GENERATED, Sample, exchange, reply

_TRIES = 5
_OWN_CONTEXT = 4096  # its default, on a GPU of up to 24 GB


@dataclass
class Ollama:
    url: str
    name: str = ""

    def version(self) -> str | None:
        with contextlib.suppress(Failure):
            return reply(f"{self.url}/api/version", None, method="GET").get("version")  # type: ignore[no-any-return]
        return None

    def loaded(self) -> list[dict[str, Any]]:
        return list(reply(f"{self.url}/api/ps", None, method="GET")["models"])

    def unload(self) -> None:
        """It loads a model again at its next request."""
        for model in self.loaded():
            reply(f"{self.url}/api/generate", {"model": model["name"], "keep_alive": 0})
        deadline = time.monotonic() + 60
        while self.loaded() and time.monotonic() < deadline:
            time.sleep(0.2)

    def _upload(self, path: Path, digest: str) -> None:
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=600, blocksize=MIB)
        with contextlib.closing(connection), path.open("rb") as file:
            connection.request("HEAD", f"/api/blobs/{digest}")
            if (known := connection.getresponse()).read() == b"" and known.status == 200:
                return
            connection.request("POST", f"/api/blobs/{digest}", file, {"Content-Length": str(path.stat().st_size)})
            if (response := connection.getresponse()).status >= 400:
                raise Failure(f"Ollama did not take the model: {response.read(300).decode(errors='replace')}")

    @contextlib.contextmanager
    def holding(self, model: Model) -> Iterator[None]:
        self.name = f"llamawright-bench-{secrets.token_hex(4)}"
        digest = f"sha256:{model.files[0].sha256 or records.sha256_of(model.paths[0])}"
        self._upload(model.paths[0], digest)
        body = {"model": self.name, "files": {"model.gguf": digest}, "stream": False}
        if error := reply(f"{self.url}/api/create", body).get("error"):
            raise Failure(f"Ollama did not take the model: {error}")
        try:
            yield
        finally:
            with contextlib.suppress(Failure):
                self.unload()
                reply(f"{self.url}/api/delete", {"model": self.name}, method="DELETE")

    def sample(self, prompt: str, context: int) -> Sample:
        """Ollama lets a model stop at once, and then gives no duration. A new start keeps the next try uncached."""
        for start in ["", *(f"{secrets.token_hex(2)} " for _ in range(_TRIES - 1))]:
            if sample := self._try(start + prompt, context):
                return sample
        raise Failure(f"Ollama generated nothing in {_TRIES} tries, so it cannot be timed with this model.")

    def _try(self, prompt: str, context: int) -> Sample | None:
        """With its own defaults, unless its context could not hold the prompt."""
        options = {"num_predict": GENERATED} | ({"num_ctx": context} if context > _OWN_CONTEXT else {})
        body = {"model": self.name, "messages": [{"role": "user", "content": prompt}], "options": options}
        started, first, last = time.monotonic(), None, {}
        for last in exchange(f"{self.url}/api/chat", body):  # noqa: B007
            first = first or time.monotonic() - started
        if not first or "error" in last:
            raise Failure(f"Ollama did not answer: {last.get('error', 'it sent nothing')}")
        parts = [(last.get(f"{part}_count", 0), last.get(f"{part}_duration", 0)) for part in ("prompt_eval", "eval")]
        if not all(map(all, parts)):
            return None
        prompt_speed, speed = (count / nanoseconds * 1e9 for count, nanoseconds in parts)
        return Sample(last["prompt_eval_count"], 0, prompt_speed, speed, first, "")
