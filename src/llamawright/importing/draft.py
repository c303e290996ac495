"""A service's settings while they are taken from its options."""

from collections import defaultdict
from typing import Any

from ..core.errors import concerning
from ..core.vocabulary import INHERITED, SERVICE_SETTINGS
from .known_flags import KEY_OF
from .launch import Launch, Notes, fault
from .options import Option

SETTINGS = INHERITED | SERVICE_SETTINGS
_AS_READ = {"context", "cpus", "gpus"}  # the rest are written as given, unless they are numbers or switches


class Draft:
    def __init__(self, launch: Launch, options: list[Option], notes: Notes) -> None:
        self.launch, self.notes = launch, notes
        self.settings: dict[str, Any] = {}
        self._options = options
        self._by_key: dict[str | None, list[Option]] = defaultdict(list)
        for option in options:
            self._by_key[KEY_OF.get(option.flag)].append(option)

    def peek(self, key: str) -> list[Option]:
        return self._by_key[key]

    def take(self, key: str) -> list[Option]:
        return self._by_key.pop(key, [])

    def last(self, key: str) -> Option | None:
        return self.last_of(self.take(key))

    def last_of(self, options: list[Option]) -> Option | None:
        for option in options[:-1]:
            self.drop(option, "a later value replaces it")
        return options[-1] if options else None

    def left_over(self) -> list[Option]:
        untaken = {id(option) for options in self._by_key.values() for option in options}
        return [option for option in self._options if id(option) in untaken]

    def put(self, key: str, value: object, option: Option, remark: str = "") -> None:
        with concerning(f"line {option.line}: {option.flag}"):
            read = SETTINGS[key].read(value)
        if read is None:
            return self.drop(option, "that is the default")
        is_number = isinstance(read, int | float) and key not in {"fit_margin", "prompt_cache"}
        self.settings[key] = read if is_number or key in _AS_READ else value
        return self.say(option, f"becomes `{key}`{f': {remark}' * bool(remark)}")

    def drop(self, option: Option, reason: str) -> None:
        self.say(option, f"is left out: {reason}")

    def say(self, option: Option, what: str) -> None:
        self.notes.append((option.line, f"{option.flag} {what}."))


def value_of(option: Option) -> str:
    """No message quotes a stray word, which may be a key that lost its flag."""
    if len(option.values) != 1:
        problem = "is followed by more than its one value" if option.values else "lacks its value"
        raise fault(option.line, f"{option.flag} {problem}. Is a backslash or a quote missing?")
    return option.values[0]


def is_on(option: Option) -> bool:
    """For a switch, which some versions give a value."""
    word = value_of(option).lower() if option.values else "on"
    if word not in {"on", "1", "true", "enabled", "off", "0", "false", "disabled"}:
        raise fault(option.line, f"{option.flag} is followed by a word that it does not take.")
    return (word in {"on", "1", "true", "enabled"}) != option.flag.lstrip("-").startswith(("no-", "nr", "ndio"))
