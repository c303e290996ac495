"""One start of a server, whatever kind of file described it."""

from collections import ChainMap
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.errors import BadInput


class Word(NamedTuple):
    text: str
    line: int


class Published(NamedTuple):
    address: str
    outside: str
    inside: str


@dataclass
class Container:
    image: str = ""
    mounts: dict[str, str] = field(default_factory=dict)  # the host's path, by the container's
    ports: list[Published] = field(default_factory=list)
    host_network: bool = False


@dataclass
class Launch:
    line: int
    name: str = ""
    program: str = ""
    folder: str = ""
    arguments: list[Word] = field(default_factory=list)
    env: dict[str, Word] = field(default_factory=dict)
    cpus: Word | None = None
    container: Container | None = None


@dataclass
class Scope:
    """What a command inherits from those before it."""

    env: ChainMap[str, Word | None] = field(default_factory=ChainMap)  # None hides an outer variable
    folder: str = ""
    cpus: Word | None = None

    def inner(self, env: dict[str, Word]) -> Scope:
        """Not a copy, which for each of many commands would take quadratic time."""
        return Scope(self.env.new_child(dict(env)), self.folder, self.cpus)


Notes = list[tuple[int, str]]  # each with its line


def fault(line: int, message: str) -> BadInput:
    return BadInput(f"line {line}: {message}")


def unexpanded(line: int, what: str) -> BadInput:
    return fault(line, f"{what} stands for a value that import cannot know, as it runs nothing. Write the value there.")


def missing_backslash(line: int, next_line: int) -> BadInput:
    return fault(
        line, f"the command ends here, but line {next_line} goes on with an option. Add the missing backslash."
    )
