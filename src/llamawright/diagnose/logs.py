"""Find known faults in a log, by the signatures in `signatures/*.yml`.

A signature has a `kind`, a `cause`, a `fix`, and perhaps a `severity`. It holds if the log has one of the phrases in
`match`, one of those in `needs` if there are any, and none of those in `unless`. Signatures are tried in the order of
their files, so root causes come first; one is dropped if an earlier one held that has its kind, or a kind that fits a
glob in `follows`.

A phrase is one line of literal text. It matches whole words, in any case and with any kind of quotes, and a space
also matches a line break. These are special:

    <a|b>    either text               #    a number
    {name}   a name or a path          *    anything in the same line
    ^ and $  the ends of a line        **   anything in the next few lines

`{name}` or `{name=default}` in a cause or a fix stands for what the phrase matched there.
"""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib import resources
from typing import BinaryIO, get_args

import yaml

from ..core.errors import BadInput
from .finding import Finding, Severity

MAX_BYTES = 1 << 30
EVIDENCE_LENGTH = 300

# Small, so that few phrases find all of their words in one block by chance.
_BLOCK = 1 << 16
_OVERLAP = 1 << 11
# Only text copied from a terminal is broken in the middle of words, and that is short.
_BLOCKS_TO_UNWRAP = 16
_NARROWEST_TERMINAL = 60

_FOLD = bytes.maketrans(b'"`\t', b"'' ").lower()
_LETTERS = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256)).lower()
_PLAIN = [(curly.encode(), b"'") for curly in "\u2018\u2019\u201c\u201d"] + [("\xa0".encode(), b" "), (b'\\"', b'"')]

_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_PREFIX = re.compile(
    rb"""\n(?:
        [ \t|>]++                                              # our own messages, Markdown
      | \[[^]\n]{1,40}+\](?=[ ])                               # dmesg, CMake Tools
      | (?:\S{3,5}[ ]{1,2}\d\d?[ ]|\d{4}-\d\d-\d\d[T ])\d\d:\d\d:\S{2,20}+
        (?:[ ][\w.-]{1,64}+[ ](?:kernel|[^\s[]{1,64}+\[\d+\]):)?  # journald, syslog, docker logs -t
      | [a-zA-Z][\w.-]{0,64}+[ ]{1,40}+\|(?=[ ])               # Compose
      | \#\d{1,3}[ ][\d.]{1,10}+(?=[ ])                        # BuildKit
    ){1,8}""",
    re.VERBOSE,
)
# Prompts, answers, a model's metadata, and the source lines that a compiler shows under a warning.
_QUOTED = re.compile(
    rb"'(?:content|reasoning_content|prompt|messages|text|input)' ?:|\b(?:prompt|text)(?::| =) '|: - kv |^\d+ \| "
    rb"|\b(?:request|response): +\{|\bparsing chat message:|^(?:cache |prompt): "
)
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)",
        r"(://)[^\s/:@]{20,500}(?=@)",
        r"(\b(?:bearer|authorization: basic) {1,9})[^\s'\"]+",
        r"((?:api[-_ ]?keys?|token|secret|password|signature)\\?['\"]? {0,9}[=:] {0,9}\\?['\"]?)[^\s'\"&]+",
        r"((?:--api[-_]key|--hf[-_]token|--token|--password|-hft)\\?['\"]?[ ,]{1,9}\\?['\"]?)[^\s'\"]+",
        r"()\b(?:sk-|hf_|gh[pousr]_|github_pat_)[\w-]{16,}",
    )
]

_PIECE = re.compile(r"\{\w+\}|[a-z]+|\*\*|.")
_SPECIAL = {" ": r"[ \n]{1,200}+", "#": r"[0-9](?:\.?[0-9]){0,20}", "^": r"\n", "$": r" {0,200}+(?=\n)"}
_GAPS = {"*": r"[^\n]{0,300}?", "**": r"[\s\S]{0,500}?"}
# Narrow, because a fix may put the name into a command.
_NAME = r"[\w./+@-]{1,200}+"


@dataclass(frozen=True)
class Signature:
    kind: str
    cause: str
    fix: str
    severity: Severity
    match: tuple[str, ...]
    needs: tuple[str, ...]
    unless: tuple[str, ...]
    follows: tuple[str, ...]


@dataclass(frozen=True)
class _Sighting:
    evidence: str
    names: dict[str, str]


def diagnose_text(text: str) -> list[Finding]:
    """The findings in a log, one for each kind, root causes first."""
    _check_size(len(text))
    return diagnose_stream(io.BytesIO(text.encode(errors="replace")))


def diagnose_stream(stream: BinaryIO) -> list[Finding]:
    """As `diagnose_text`, in bounded memory."""
    if stream.seekable():
        start = stream.tell()
        # Files in /proc can seek, but not to their end.
        try:
            size = stream.seek(0, io.SEEK_END) - start
        except OSError:
            size = 0
        stream.seek(start)
        _check_size(size)
    seen = _sightings(_blocks(stream))

    held: set[str] = set()
    findings = []
    for signature in signatures():
        sighting = next((seen[phrase] for phrase in signature.match if phrase in seen), None)
        if sighting is None or signature.kind in held or any(phrase in seen for phrase in signature.unless):
            continue
        if signature.needs and not any(phrase in seen for phrase in signature.needs):
            continue
        if not any(fnmatchcase(kind, glob) for kind in held for glob in signature.follows):
            cause, fix = (_filled(text, sighting.names) for text in (signature.cause, signature.fix))
            findings.append(Finding(signature.kind, cause, fix, sighting.evidence, signature.severity))
        held.add(signature.kind)
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))


@cache
def signatures() -> tuple[Signature, ...]:
    files = sorted((resources.files("llamawright.diagnose") / "signatures").iterdir(), key=lambda file: file.name)
    return tuple(
        Signature(
            **{"severity": "fault"}
            | entry
            | {key: _phrases(entry.get(key, "")) for key in ("match", "needs", "unless")}
            | {"follows": tuple(entry.get("follows", ()))}
        )
        for file in files
        if file.name.endswith(".yml")
        for entry in yaml.load(file.read_bytes(), yaml.CSafeLoader)
    )


def _phrases(lines: str) -> tuple[str, ...]:
    """Each line, once for every choice among its alternatives."""
    return tuple(
        "".join(choice)
        for line in lines.encode().translate(_FOLD).decode().splitlines()
        for choice in itertools.product(*(part.split("|") for part in re.split("[<>]", line)))
    )


@cache
def _words() -> dict[str, frozenset[bytes]]:
    """The words that a block must have before a phrase is worth looking for."""
    return {
        phrase: frozenset(piece.encode() for piece in _PIECE.findall(phrase) if piece.isalpha())
        for signature in signatures()
        for phrase in signature.match + signature.needs + signature.unless
    }


@cache
def _compiled(phrase: str) -> re.Pattern[bytes]:
    """Every repeat is bounded and none is entered twice, so a search takes linear time."""
    parts = [""]
    for piece in _PIECE.findall(phrase):
        if piece in _GAPS:
            parts.append(_GAPS[piece])
        elif piece.isalpha():
            # The word comes before its bounds, since re is much faster when a pattern starts with a literal.
            parts[-1] += f"{piece}(?<![a-z]{piece})(?![a-z])"
        elif len(piece) > 1:
            parts[-1] += f"(?P<{piece[1:-1]}>{_NAME})"
        else:
            parts[-1] += _SPECIAL.get(piece) or re.escape(piece)
    return re.compile((parts[0] + "".join(f"(?>{part})" for part in parts[1:])).encode())


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput("the log is larger than 1 GiB. Pass the part around the failure, as from `tail -c 100M`.")


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Whole lines where they fit. Each block repeats the end of the last, for messages that span both."""
    size, before, unfinished, in_quote = 0, b"", b"", False
    while chunk := stream.read(_BLOCK):
        size += len(chunk)
        _check_size(size)
        chunk = chunk.replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if in_quote:
            _, ended, chunk = chunk.partition(b"\n")
            in_quote = not ended
        lines, ended, unfinished = (unfinished + chunk).rpartition(b"\n")
        if ended:
            yield before + lines
            before = (before + lines)[-_OVERLAP:] + b"\n"
            if len(before) > _OVERLAP:
                before = before.partition(b"\n")[2]
        if len(unfinished) > _BLOCK:
            in_quote = _is_quoted(unfinished[:_OVERLAP].translate(_FOLD))
            if not in_quote:
                yield before + unfinished
            before, unfinished = b"", b"" if in_quote else unfinished[-_OVERLAP:]
    if unfinished:
        yield before + unfinished


def _is_quoted(line: bytes) -> bool:
    return _QUOTED.search(line) is not None


def _sightings(blocks: Iterable[bytes]) -> dict[str, _Sighting]:
    """Where each phrase first appears."""
    seen: dict[str, _Sighting] = {}
    for number, raw in enumerate(blocks):
        block = _COLOUR.sub(b"", raw).removeprefix(b"\xef\xbb\xbf").replace(b"\\n", b" ")
        _search(block, seen)
        if number < _BLOCKS_TO_UNWRAP:
            _search(_unwrapped(block), seen)
    return seen


def _unwrapped(block: bytes) -> bytes:
    """With the widest lines joined to the next, as they were before a terminal broke them."""
    lines = block.split(b"\n")
    widths = [len(line.decode(errors="replace")) for line in lines]
    widest = max(_NARROWEST_TERMINAL, *widths)
    return b"".join(line if width == widest else line + b"\n" for line, width in zip(lines, widths, strict=True))


def _search(block: bytes, seen: dict[str, _Sighting]) -> None:
    present = set(block.translate(_LETTERS).split())
    likely = [phrase for phrase, words in _words().items() if words <= present and phrase not in seen]
    if not likely:
        return
    text = b"\n" + block + b"\n"
    for fancy, plain in _PLAIN:
        text = text.replace(fancy, plain)
    text = _PREFIX.sub(b"\n", text)
    folded = text.translate(_FOLD)
    for phrase in likely:
        position = 0
        while found := _compiled(phrase).search(folded, position):
            start = folded.rfind(b"\n", 0, found.start() + 1) + 1
            position = folded.find(b"\n", found.start() + 1)
            if position < 0:
                break
            if _is_quoted(folded[start:position]):
                continue
            first, last = (folded.count(b"\n", 1, end) for end in (start, found.end()))
            names = {name: text[slice(*found.span(name))].decode().rstrip(".") for name in found.groupdict()}
            matched = text[found.start() : found.end()].decode(errors="replace")
            seen[phrase] = _Sighting(_evidence(block.split(b"\n")[first : last + 1], matched), names)
            break


def _evidence(lines: list[bytes], matched: str) -> str:
    line = " ".join(part.decode(errors="replace").strip(" \t|") for part in lines)
    line = _masked("".join(char if char.isprintable() else " " for char in line)).strip()
    if len(line) <= EVIDENCE_LENGTH:
        return line
    start = max(0, min(line.find(matched.strip()[:20]) - 60, len(line) - EVIDENCE_LENGTH))
    return line[start : start + EVIDENCE_LENGTH]


def _masked(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(r"\1***", text)
    return text


def _filled(template: str, names: dict[str, str]) -> str:
    return re.sub(r"\{(\w+)=?([^}]*)\}", lambda field: _masked(names.get(field[1], "")) or field[2], template)
