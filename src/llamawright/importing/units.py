"""Read a systemd unit, whose quoting is not the shell's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .launch import Launch, Notes, Scope, Word, fault, missing_backslash, unexpanded
from .scripts import launches_in
from .shell import with_plain_dashes

_QUOTED = r""""((?:\\.|[^"\\])*+)"|'((?:\\.|[^'\\])*+)'|[\u201c\u201d]([^\u201c\u201d]*+)[\u201c\u201d]"""
_WORD = re.compile(rf"""(?:{_QUOTED}|\\.|[^\s"'\\\u201c\u201d])++|(?P<unclosed>\S)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "s": " ", "\\": "\\", '"': '"', "'": "'"}
_REPLACED = {
    "EnvironmentFile": "EnvironmentFile is not read. Add its options by hand.",
    "User": "User is left out, since each service gets a user of its own.",
    "MemoryMax": "MemoryMax is left out, since a ceiling is set for you. `memory_max` changes it.",
    **{key: f"{key} is left out: a service runs the server alone." for key in ("ExecStartPre", "ExecStartPost")},
}


class _Directive(NamedTuple):
    key: str
    value: str
    line: int


def is_unit(text: str) -> bool:
    return bool(re.search(r"(?m)^[ \t\xa0]*+ExecStart *=", text))


def read_unit(text: str, notes: Notes) -> list[Launch]:
    return [launch for unit in _units(text) for launch in _launches(unit, notes)]


def _units(text: str) -> list[list[_Directive]]:
    """A section that adds a command is another unit's, since a drop-in must first clear the one that is there."""
    sections: list[list[_Directive]] = [[]]
    for directive in _directives(text):
        sections += [[]] * directive.key.startswith("[")
        sections[-1].append(directive)
    units, has_command = [list[_Directive]()], False
    for section in sections:
        commands = [value.strip() for key, value, _ in section if key == "ExecStart"]
        units += [[]] * bool(has_command and commands and commands[0])
        units[-1] += section
        has_command = bool(commands[-1]) if commands else has_command
    return units


def _launches(unit: list[_Directive], notes: Notes) -> list[Launch]:
    lists: dict[str, list[tuple[str, int]]] = {"ExecStart": [], "Environment": [], "CPUAffinity": []}
    around = Scope()
    for key, value, line in unit:
        if key in lists and value.strip():
            lists[key].append((value, line))
        elif key in lists:  # an empty value clears those before it
            lists[key].clear()
        elif key == "WorkingDirectory":
            around.folder = _without_specifiers(value.strip().lstrip("-"), line)
        elif key in _REPLACED:
            notes.append((line, _REPLACED[key]))
    pairs = ((word.text.partition("="), word.line) for each in lists["Environment"] for word in _words(*each))
    around.env.update({name: Word(text, line) for (name, equals, text), line in pairs if equals})
    if cpus := lists["CPUAffinity"]:
        around.cpus = Word(" ".join(value for value, _ in cpus), cpus[0][1])
    commands = [
        list(map(_without_variables, _words(value.lstrip("-+!: "), line))) for value, line in lists["ExecStart"]
    ]
    return launches_in(list(filter(None, commands)), around, notes)


def _directives(text: str) -> Iterator[_Directive]:
    """A continued value keeps its line breaks, so that each word's line is known."""
    parts: list[str] = []
    last = 0
    for number, line in enumerate(map(str.strip, [*text.split("\n"), ""]), 1):
        if line.startswith(("#", ";")):
            parts += [""] * bool(parts)
            continue
        if not parts and re.match(r"(--?|[\u2013\u2014])[A-Za-z]", line):
            raise missing_backslash(last, number)
        last = number if line else last
        body = re.sub(r"(?<=\\)\s+#.*", "", line)
        continues = (len(body) - len(body.rstrip("\\"))) % 2
        parts.append(body[:-1] if continues else body)
        if not continues:
            key, _, value = "\n".join(parts).partition("=")
            yield _Directive(key.strip(), value, number - len(parts) + 1)
            parts = []


def _words(value: str, line: int) -> Iterator[Word]:
    position = 0
    for found in _WORD.finditer(value):
        line += value.count("\n", position, position := found.start())
        if found["unclosed"]:
            raise fault(line, "a quote opens here and never closes.")
        yield Word(_without_specifiers(_unquoted(with_plain_dashes(found[0].replace("\n", " "))), line), line)


def _unquoted(word: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        """systemd keeps an escape that it does not know, as a pattern's `\\.`."""
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[0])

    bare = re.sub(rf"(\\.)|{_QUOTED}", lambda found: "".join(found.groups("")), word)
    return re.sub(r"\\(x[0-7][0-9a-fA-F]|.)", unescaped, bare)


def _without_specifiers(text: str, line: int) -> str:
    if any(re.findall("%%|(%[A-Za-z])", text)):
        raise unexpanded(line, "the letter after %")
    return text.replace("%%", "%")


def _without_variables(word: Word) -> Word:
    if any(re.findall(r"\$\$|(\$[{(A-Za-z_])", word.text)):
        raise unexpanded(word.line, "the text after $")
    return Word(word.text.replace("$$", "$"), word.line)
