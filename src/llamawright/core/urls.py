"""URLs of models and sources."""

import re
from urllib.parse import urlsplit

from .errors import BadInput


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def is_local(location: str) -> bool:
    """Git takes `host:path` for ssh, unless a slash comes before the colon."""
    return not re.match(r"[^/]*:", location)


def without_secrets(url: str) -> str:
    """A URL that is fit to show and store: passwords and signed queries are left out."""
    parts = urlsplit(url)
    if not parts.netloc:
        return url
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def checksum_in(url: str) -> str | None:
    """The SHA-256 that a URL ends with, as `#sha256=...`."""
    if not (fragment := urlsplit(url).fragment):
        return None
    if not (match := re.fullmatch(r"sha256=([0-9a-f]{64})", fragment.lower())):
        raise BadInput(f"#{fragment} is not a checksum. End the URL with #sha256= and 64 hex digits.")
    return match[1]
