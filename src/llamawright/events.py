"""News from Ansible's processes to the command that started them: lines of JSON in a private file."""

import json
import os
from typing import Any

VARIABLE = "LLAMAWRIGHT_EVENTS"

Event = dict[str, Any]


def emit(kind: str, host: str, **details: object) -> bool:
    """Returns whether anyone listens, which nobody does to a user's own playbook."""
    if path := os.environ.get(VARIABLE):
        with open(path, "ab", buffering=0) as file:  # one write, so that lines stay whole
            file.write(json.dumps({"kind": kind, "host": host, **details}).encode() + b"\n")
    return bool(path)
