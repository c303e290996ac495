"""Split shell text into commands and words. Unlike shlex, it knows lines, expansions and what web pages do to text."""

import re

from ..core.secret_text import names_a_secret
from .known_flags import NAMED
from .launch import Word, fault, unexpanded

_BLANK = r"[ \t\xa0\u2000-\u200b\u202f\u3000\ufeff]"
_PROMPT = re.compile(
    rf"{_BLANK}*+(\([\w.-]+\) )?((\[[^\]\n]{{1,200}}\]|[\w.-]+@[\w.-]++[^\n$#%]{{0,200}})[$#%]|[$%>\u276f]){_BLANK}"
)
_DOUBLE, _SINGLE = "\u201c\u201d\u201e", "\u2018\u2019"
_TOKENS = {
    "blank": f"{_BLANK}+",
    # A shell would stop at a comment or an empty line here, but the writer meant to go on.
    "joint": rf"\\({_BLANK}++#.*|{_BLANK}*+)(\n|\Z)({_BLANK}*+#.*\n|\s*\n(?={_BLANK}*+-))*+(> (?= *-))?",
    "newline": r"\n",
    "single": rf"'[^']*+'|[{_SINGLE}][^{_SINGLE}]*+[{_SINGLE}]",
    "double": rf'"(\\[\s\S]|[^"\\])*+"|[{_DOUBLE}](\\[\s\S]|[^{_DOUBLE}\\])*+[{_DOUBLE}]',
    "unclosed": f"""['"{_SINGLE}{_DOUBLE}]""",
    "escaped": r"\\.",
    "placeholder": r"<[\w -]{1,40}\w>",
    "redirection": r"[0-9&]?>>?&?|<",
    "operator": r"[;&|]+",
    "plain": r"\([\w|.*+?\[\]-]{1,2000}\)|[\w./:=,-]+|.",  # an unquoted pattern keeps its alternatives
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _TOKENS.items()))
_EXPANSION = re.compile(r"`|\$(\{\w{0,40}\}?|\(\w{0,40}\)?|\w{1,40}|[@*'])")
_IN_DOUBLE_QUOTES = re.compile(rf'\\([$`"\\\n])|{_EXPANSION.pattern}')
_LONG_DASH = re.compile(r"-?[\u2010-\u2015\u2212]{1,2}-?(?=[A-Za-z0-9])")


def commands_in(text: str, first_line: int = 1) -> list[list[Word]]:
    return _Splitter(text, first_line, is_shell=True).split()


def words_in(text: str, first_line: int) -> list[Word]:
    """As Compose splits a command: with quotes, but no operators or expansions."""
    return [word for command in _Splitter(text, first_line, is_shell=False).split() for word in command]


def with_plain_dashes(word: str) -> str:
    """Editors make one long dash of `--`, and sometimes of `-`."""
    if not (dash := _LONG_DASH.match(word)):
        return word
    name = (rest := word[dash.end() :]).partition("=")[0]
    is_short = len(name) == 1 or name[0].isdigit() or (f"-{name}" in NAMED and f"--{name}" not in NAMED)
    return "-" * (1 if is_short else 2) + rest


class _Splitter:
    def __init__(self, text: str, line: int, *, is_shell: bool) -> None:
        self.text, self.line, self.is_shell = text, line, is_shell
        self.commands: list[list[Word]] = [[]]
        self.parts: list[str] = []
        self.word_line, self.starts_bare, self.is_redirected = line, False, False
        self.subshells = 0

    def split(self) -> list[list[Word]]:
        position = self._past_prompt(0)
        while token := _TOKEN.match(self.text, position):
            kind, position = token.lastgroup, token.end()
            if token[0] == "#" and not self.parts:
                position = end if (end := self.text.find("\n", position)) >= 0 else len(self.text)
            elif self._is_subshell_bracket(token[0]):
                self._end_word()
                self.commands += [[Word(token[0], self.line)], []]
                self.subshells += 1 if token[0] == "(" else -1
            elif kind in {"blank", "newline"} or (self.is_shell and kind in {"operator", "redirection"}):
                self._end_word()
                self.is_redirected = kind == "redirection" or (kind == "blank" and self.is_redirected)
                if kind in {"newline", "operator"}:
                    self.commands.append([])
                position = self._past_prompt(position) if kind == "newline" else position
            elif kind == "joint" or (token[0] == "\\ " and not self.is_shell):  # YAML has folded the line
                if not self.text[position : position + 1].isalnum():
                    self._end_word()
            else:
                self._extend_word(token)
            self.line += token[0].count("\n")
        self._end_word()
        return [command for command in self.commands if command]

    def _is_subshell_bracket(self, text: str) -> bool:
        starts_command = self.is_shell and not self.parts and not self.commands[-1]
        return starts_command if text == "(" else text == ")" and self.subshells > 0

    def _past_prompt(self, position: int) -> int:
        return prompt.end() if self.is_shell and (prompt := _PROMPT.match(self.text, position)) else position

    def _extend_word(self, token: re.Match[str]) -> None:
        kind, text = token.lastgroup, token[0]
        if kind == "unclosed":
            raise fault(self.line, "a quote opens here and never closes.")
        if kind == "placeholder" and self.is_shell:
            raise unexpanded(self.line, "the text in <>")
        if kind == "escaped" and len(self.parts) == 1 and re.fullmatch("[A-Z]:", self.parts[0]):
            raise fault(self.line, "this is a Windows path. Write the path that the file has on the Linux host.")
        if not self.parts:
            self.word_line, self.starts_bare = self.line, kind == "plain"
        if kind == "double":
            text = _IN_DOUBLE_QUOTES.sub(self._unescaped, text[1:-1])
        elif kind in {"single", "escaped"}:
            text = text[1:-1] if kind == "single" else text[1]
        elif self.is_shell and (expansion := _EXPANSION.match(self.text, token.start())):
            raise unexpanded(self.line, self._shown(expansion, starts_word=not self.parts))
        self.parts.append(text)

    def _unescaped(self, found: re.Match[str]) -> str:
        if found[1]:
            return found[1].strip("\n")
        if not self.is_shell or found[0] == "$'":
            return found[0]
        shown = self._shown(found, starts_word=not self.parts and not found.start())
        raise unexpanded(self.line + found.string.count("\n", 0, found.start()), shown)

    def _shown(self, expansion: re.Match[str], *, starts_word: bool) -> str:
        """It may be a part of a key that holds a dollar sign."""
        is_safe = starts_word and not any(names_a_secret(word.text) for word in self.commands[-1][-1:])
        return "a backtick" if expansion[0] == "`" else expansion[0] if is_safe else "the text after $"

    def _end_word(self) -> None:
        if self.parts and not self.is_redirected:
            text = "".join(self.parts)
            self.commands[-1].append(Word(with_plain_dashes(text) if self.starts_bare else text, self.word_line))
        self.is_redirected &= not self.parts
        self.parts = []
