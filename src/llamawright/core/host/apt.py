"""The sources that apt has, in its one-line and deb822 forms."""

import re

from ..urls import without_secrets
from .facts import AptSource
from .root import Root

_ONE_LINE = re.compile(r"^[ \t]*deb[ \t]+(?:\[([^]]*)\][ \t]+)?(\S+)[ \t]+(\S+)([^#\n]*)", re.MULTILINE)


def read_apt_sources(root: Root) -> list[AptSource]:
    sources = []
    for path in [*root.glob("/etc/apt/sources.list"), *root.glob("/etc/apt/sources.list.d/*.list")]:
        for options, uri, suite, components in _ONE_LINE.findall(root.text(path)):
            key = re.search(r"signed-by=(\S+)", options)
            sources.append(AptSource(str(path), without_secrets(uri), suite, components.split(), key and key[1]))
    for path in root.glob("/etc/apt/sources.list.d/*.sources"):
        for stanza in re.split(r"\n\s*\n", root.text(path)):
            sources += _from_stanza(str(path), stanza)
    return sources


def _from_stanza(path: str, stanza: str) -> list[AptSource]:
    fields = {key.lower(): value.split() for key, value in re.findall(r"^([\w-]+):(.*)", stanza, re.MULTILINE)}
    if "deb" not in fields.get("types", []) or fields.get("enabled") in (["no"], ["false"]):
        return []
    key = " ".join(fields.get("signed-by", [])) or None
    return [
        AptSource(path, without_secrets(uri), suite, fields.get("components", []), key)
        for uri in fields.get("uris", [])
        for suite in fields.get("suites", [])
    ]
