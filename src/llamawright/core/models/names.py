"""The ways to name a model, and the naming of a split model's parts."""

import re

from ..errors import BadInput
from ..urls import is_url

MAX_PARTS = 1000

# Ollama's spellings too
_HUB_NAME = re.compile(
    r"(?:(?:hf|huggingface)\.co/)?(?P<repo>\w[\w.-]*/\w[\w.-]*)(?::latest|:(?P<quant>[\w./-]+))?", re.ASCII
)
_PART = re.compile(r"(?P<stem>.+)-[0-9]{5}-of-(?P<count>[0-9]{5})\.gguf")


def hub_name(name: str) -> tuple[str, str | None] | None:
    """The repository and quant in `owner/repo:QUANT`. `models/x.gguf` is a path, `owner/x.GGUF` is not."""
    match = _HUB_NAME.fullmatch(name)
    if match is None or (match["repo"].endswith(".gguf") and not match["quant"]):
        return None
    return match["repo"], match["quant"]


def is_path(name: str) -> bool:
    return not is_url(name) and hub_name(name) is None


def part_names(name: str) -> list[str]:
    """Every part of a model, in order, from the name of any one."""
    if (match := _PART.fullmatch(name)) is None:
        return [name]
    if not 1 <= (count := int(match["count"])) <= MAX_PARTS:
        raise BadInput(f"{name} claims {count} parts. A model has from 1 to {MAX_PARTS}.")
    return [f"{match['stem']}-{part:05}-of-{count:05}.gguf" for part in range(1, count + 1)]


def check_part_count(name: str, found: int, in_header: int) -> None:
    if found != in_header:
        raise BadInput(
            f"{name} belongs to a model in {in_header} part(s), but its name says {found}. "
            "Keep all parts together under their own names, such as NAME-00001-of-00003.gguf."
        )
