"""What a host's Python is sent, so that it runs this version of core."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

from ..core import launch

PACKAGE = Path(launch.__file__).parent
VERSION = launch.version_of(PACKAGE)

TOO_OLD = "this host's Python is older than 3.11"
_START = (
    f"import json, sys; call = json.load(sys.stdin); sys.version_info < (3, 11) and sys.exit({TOO_OLD!r}); "
    "exec(call['launch']); launch(call)"
)
ARGUMENTS = f"-I -S -B -X utf8 -c {shlex.quote(_START)}"


def files() -> dict[str, str]:
    return {name: text.decode() for name, text in launch.files_of(PACKAGE).items()}


def messages(entry: str, arguments: object, prefixes: list[str]) -> Iterator[bytes]:
    """A short one for a host that has a copy of this version under one of the prefixes, then one that brings it."""
    call = {"entry": entry, "arguments": arguments, "launch": Path(launch.__file__).read_text(encoding="utf-8")}
    yield json.dumps(call | {"prefixes": prefixes, "version": VERSION}).encode()
    yield json.dumps(call | {"files": files()}).encode()
