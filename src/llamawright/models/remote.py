"""Read the headers of a model on a server, and little more."""

import io
import re
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from ..core.errors import BadInput, Unavailable
from ..core.http import NETWORK_ERRORS, open_url
from ..core.models.gguf import Header, read_header
from ..core.records import digest
from ..core.sizes import MIB
from ..core.stored import ModelFile
from ..core.urls import without_secrets

_RANGE = 8 * MIB  # holds most headers, vocabulary included
_ADVICE = {
    **dict.fromkeys([401, 403], "For a gated model, accept its terms on the hub and set HF_TOKEN."),
    402: "On the hub, that means that the account's download allowance is used up.",
}


class _RemoteFile(io.RawIOBase):
    """Asks for one range at a time. From a server that has none, it reads until we hang up."""

    def __init__(self, url: str, token: str | None) -> None:
        self.url, self.token, self.position = url, token, 0
        self.response = open_url(url, token, 0, _RANGE)
        self.version = self.response.headers.get("ETag") or self.response.headers.get("Last-Modified")
        self.has_ranges = self.response.status == HTTPStatus.PARTIAL_CONTENT
        whole = re.search(r"/([0-9]+)$", self.response.headers.get("Content-Range", ""))
        self.size = (int(whole[1]) if whole else None) if self.has_ranges else self.response.length

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.has_ranges and self.response.length == 0 and self.position < (self.size or 0):
            self.response = open_url(self.url, self.token, self.position, _RANGE)
        self.position += (count := self.response.readinto(buffer))
        if not count and self.response.length:
            raise ConnectionError("the connection closed early")
        return count

    def close(self) -> None:
        if hasattr(self, "response"):
            self.response.close()
        super().close()


def _look_at_part(token: str | None, url: str) -> tuple[Header, ModelFile]:
    label = without_secrets(url)
    try:
        with io.BufferedReader(file := _RemoteFile(url, token)) as stream:
            header = read_header(stream, 2**62 if file.size is None else file.size, label)
    except urllib.error.HTTPError as error:
        answer = f"{label} answers {error.code} {error.reason}."
        if error.code == HTTPStatus.TOO_MANY_REQUESTS or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise Unavailable(f"{answer} Try again later.") from error
        advice = _ADVICE.get(error.code, "Check the address, and that every part is there.")
        raise BadInput(f"{answer} {advice}") from error
    except (*NETWORK_ERRORS, ValueError) as error:
        raise Unavailable(f"cannot reach {label} ({error}). Check the address.") from error
    if file.size is None:
        raise BadInput(f"{label} does not say how large it is. Download the file, and name its path.")
    name = PurePosixPath(unquote(urlsplit(url).path)).name
    return header, ModelFile(name, file.size, stamp=digest(label, file.version))


def look_at(urls: list[str], token: str | None) -> tuple[list[Header], list[ModelFile]]:
    with ThreadPoolExecutor(8) as pool:
        parts = list(pool.map(partial(_look_at_part, token), urls))
    return [header for header, _ in parts], [file for _, file in parts]
