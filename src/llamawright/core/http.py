"""Fetching over HTTP with nothing but the standard library."""

import base64
import hashlib
import http.client
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote, urlsplit

from .errors import Failure
from .sizes import GIB, MIB
from .urls import without_secrets

NETWORK_ERRORS = (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError, ssl.SSLError)
ATTEMPTS_TO_BEGIN = 4
ATTEMPTS_TO_GO_ON = 26  # ten minutes: a router restarts in less, and the hub limits requests for five
PIECE = GIB  # for a server that refuses to send the rest of a file in one reply, as the hub does with hundreds of GB


class _KeepCredentialsAtHome(urllib.request.HTTPRedirectHandler):
    """The hub redirects to a CDN, which must not see the token."""

    def redirect_request(self, req: urllib.request.Request, *rest: Any) -> urllib.request.Request | None:
        onward = super().redirect_request(req, *rest)
        if onward is not None and urlsplit(onward.full_url)[:2] != urlsplit(req.full_url)[:2]:
            onward.remove_header("Authorization")
        return onward


def open_url(url: str, token: str | None = None, start: int = 0, length: int | None = None) -> http.client.HTTPResponse:
    parts = urlsplit(url)
    headers = {"User-Agent": "llamawright"}
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if start or length:
        headers["Range"] = f"bytes={start}-{start + length - 1 if length else ''}"
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
    request = urllib.request.Request(quote(bare, safe="%/:=&?~+!$,;'@()*[]"), headers=headers)
    response = urllib.request.build_opener(_KeepCredentialsAtHome).open(request, timeout=30)
    return cast(http.client.HTTPResponse, response)


def download(
    url: str, token: str | None, partial: Path, report: Callable[[int], None], tell: Callable[[str], None] | None = None
) -> str:
    """Complete a partial file, going on after broken connections. Returns its SHA-256."""
    partial.touch()
    with partial.open("r+b") as file:
        checksum = hashlib.file_digest(file, "sha256")
        failures, piece = 0, None
        furthest = file.tell()
        while True:
            try:
                with open_url(url, token, start := file.tell(), piece) as response:
                    if response.status != http.HTTPStatus.PARTIAL_CONTENT:
                        file.truncate(file.seek(0))
                        checksum = hashlib.sha256()
                    while chunk := response.read1(MIB):
                        file.write(chunk)
                        checksum.update(chunk)
                        report(file.tell())
                    if response.length:
                        raise ConnectionError("the connection closed early")
                if response.status != http.HTTPStatus.PARTIAL_CONTENT or file.tell() - start != piece:
                    return checksum.hexdigest()
            except NETWORK_ERRORS as error:
                status = error.code if isinstance(error, urllib.error.HTTPError) else None
                if status == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and file.tell():
                    return checksum.hexdigest()  # it was all here already
                if status == http.HTTPStatus.BAD_REQUEST and piece is None:
                    piece = PIECE
                    continue
                failures = 1 if file.tell() > furthest else failures + 1
                furthest = max(furthest, file.tell())
                attempts = ATTEMPTS_TO_GO_ON if furthest or status == 429 else ATTEMPTS_TO_BEGIN
                if failures >= attempts or status in {400, 401, 403, 404, 410}:
                    raise Failure(
                        f"cannot download {without_secrets(url)}: {error}. Run this again to resume."
                    ) from error
                if tell:
                    tell(f"Waiting to try the download again ({error})")
                time.sleep(min(30, 2**failures / 4))
