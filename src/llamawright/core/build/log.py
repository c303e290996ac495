"""Find the lines that matter in a build log, which may run to a hundred megabytes."""

import re
from collections import deque
from pathlib import Path

MOST_LINES = 20
_TROUBLE = re.compile(r"\berror\b ?[:#]|^CMake Error|^FAILED:|undefined reference|\bKilled\b|No space left")
_ECHOED_COMMAND = re.compile(r" -o \S+ ")


def lines_that_matter(log: Path) -> list[str]:
    """The first errors, each with the indented lines that explain it; or else the log's end."""
    found: list[str] = []
    last: deque[str] = deque(maxlen=MOST_LINES)
    explaining = False
    with log.open(encoding="utf-8", errors="replace") as file:
        for line in filter(None, map(str.rstrip, file)):
            if _ECHOED_COMMAND.search(line):
                continue
            explaining = bool(_TROUBLE.search(line)) or (explaining and line.startswith(" "))
            (found if explaining else last).append(line[:240])
            if len(found) == MOST_LINES:
                break
    return found or list(last)


def ignored_options(log: str) -> list[str]:
    """The -D options that CMake says the project never read."""
    lists = re.findall(r"variables were not used by the project:\s*?((?:\n+ {4}\S+)+)", log)
    return " ".join(lists).split()
