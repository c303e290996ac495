"""Which inventory a task uses: the one named, the one that `init` saved, or this machine."""

import codecs
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .core import records
from .core.errors import BadInput, concerning
from .core.layout import DEFAULT_SERVICE
from .core.models.names import is_path
from .core.sizes import MIB
from .core.urls import is_local
from .core.vocabulary import INHERITED
from .literal_yaml import write_literal_yaml
from .places import config_folder

MAX_SIZE = 10 * MIB


@dataclass(frozen=True)
class Choices:
    """The flags that stand for settings on this machine, kept from one run to the next."""

    flags: dict[str, str] = field(default_factory=dict)


def saved_inventory() -> Path:
    return config_folder() / "hosts.yml"


def _choices_file() -> Path:
    return config_folder() / "choices.json"


def _engine_of(flags: dict[str, str]) -> object:
    with concerning("--engine"):
        return INHERITED["engine"].read(flags.get("engine") or INHERITED["engine"].default)


def with_remembered(flags: dict[str, str]) -> dict[str, str]:
    def full(name: str, value: str) -> str:
        names_a_path = {"prefix": bool, "model": is_path, "source": is_local}.get(name)
        return os.path.abspath(os.path.expanduser(value)) if names_a_path and names_a_path(value) else value

    remembered = (records.load(Choices, _choices_file()) or Choices()).flags
    engines = {_engine_of(each) for each in (remembered, remembered | flags)}
    outdated = ["source", "ref"] if len(engines) > 1 else ["ref"] * ("source" in flags)
    chosen = remembered | dict.fromkeys(outdated, "") | flags
    return {name: full(name, value) for name, value in chosen.items() if value}


class Inventory:
    def __init__(self, named: str | None, flags: dict[str, str]) -> None:
        self.source = named or (str(saved_inventory()) if saved_inventory().exists() else None)
        self.flags = {} if self.source else with_remembered(flags)
        for name in flags if self.source else []:
            where = "`model` in a service" if name == "model" else f"llama_{name}"
            raise BadInput(f"--{name} is for use without an inventory. Set {where} in {self.source}.")
        if self.source and "," not in self.source:  # Ansible takes `a,b` for a list of hosts
            _check_file(Path(self.source).expanduser())

    def argument(self, scratch: Path) -> str:
        if self.source:
            return self.source
        variables: dict[str, object] = {f"llama_{name}": value for name, value in self.flags.items()}
        if model := variables.pop("llama_model", None):
            variables["llama_services"] = {DEFAULT_SERVICE: {"model": model}}
        variables |= {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        (scratch / "host_vars").symlink_to(config_folder() / "host_vars")  # where `autotune` keeps its result
        write_literal_yaml(scratch / "this-machine.yml", {"all": {"hosts": {"localhost": variables}}})
        return str(scratch / "this-machine.yml")

    def environment(self) -> dict[str, str]:
        """The user's own choice of inventory plugins stands, but for a file that they would misread."""
        path = Path(self.source or "").expanduser()
        files = filter(Path.is_file, [path, *path.glob("*")] if self.source else [])
        has_mark = any(_starts_with_mark(file) for file in files)
        return {"ANSIBLE_INVENTORY_ENABLED": "script,auto,yaml,llamawright.llm.ini,toml"} if has_mark else {}

    def remember(self) -> None:
        if not self.source and (self.flags or _choices_file().exists()):
            config_folder().mkdir(parents=True, exist_ok=True)
            records.write_file(_choices_file(), records.dumps(Choices(self.flags)), 0o600)


def _starts_with_mark(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8


def _check_file(path: Path) -> None:
    """Catch what Ansible would bury among its parsers' complaints, or skip with a warning."""
    if not path.exists():
        raise BadInput(f"there is no inventory {path}. Write one with `init -i {path}`.")
    if path.is_file() and path.stat().st_size > MAX_SIZE:
        raise BadInput(f"{path} is larger than {MAX_SIZE // MIB} MiB, so it is not an inventory.")
    if path.is_dir() or path.suffix.lower() not in {".yml", ".yaml", ".json"}:
        return
    _refuse_blank(path, rb"(?m)^[ -]*\xc2\xa0|:\xc2\xa0", "a no-break space, as web pages have")
    try:
        with path.open("rb") as file:
            document = yaml.compose(file, Loader=yaml.CSafeLoader)
    except yaml.YAMLError as error:
        _refuse_blank(path, rb"(?m)^ *\t", "a tab")
        raise BadInput(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if isinstance(document, yaml.MappingNode) and "plugin" not in [key.value for key, _ in document.value]:
        _check_groups(path, document)


def _refuse_blank(path: Path, pattern: bytes, what: str) -> None:
    """These look like spaces, so the parser's own words would not help."""
    if found := re.search(pattern, data := path.read_bytes()):
        line = data.count(b"\n", 0, found.start()) + 1
        raise BadInput(f"{path} is not valid YAML: line {line} has {what}. Use plain spaces.")


def _check_groups(path: Path, groups: yaml.Node) -> None:
    for name, group in _entries(groups):
        strays = [key for key, _ in _entries(group) if key.value not in {"hosts", "vars", "children", "<<"}]
        for key in [name] if str(name.value).startswith("llama_") and not _entries(group) else strays:
            raise BadInput(
                f"{path}, line {key.start_mark.line + 1}: {key.value} is in the wrong place. A group holds "
                "only hosts, vars and children; settings go under `vars`, or under a host."
            )
        for key, value in _entries(group):
            if key.value == "children":
                _check_groups(path, value)


def _entries(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    return list(node.value) if isinstance(node, yaml.MappingNode) else []
