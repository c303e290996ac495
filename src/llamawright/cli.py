"""The `llamawright` command."""

import os
import re
import signal
import sys

from invoke.collection import Collection
from invoke.exceptions import Exit, ParseError
from invoke.parser.argument import Argument
from invoke.program import Program

from . import __version__, usage
from .core.errors import BadInput, nearest
from .tasks import product_tasks


class _Program(Program):
    def core_args(self) -> list[Argument]:
        """Invoke's own flags stay for its code's sake, without the letters that our tasks use."""
        arguments = super().core_args()
        for argument in (argument for argument in arguments if argument.name != "help"):
            argument.names = tuple(name for name in argument.names if len(name) > 1)
        return arguments

    def _print_sections(self, sections: usage.Sections) -> None:
        for title, rows in sections.items():
            if rows:
                print(f"{title}:")
                self.print_columns(rows)

    def print_help(self) -> None:
        print(f"Usage: {self.binary} TASK [options]\n       {self.binary} TASK --help\n")
        self._print_sections(usage.task_rows(self.collection))

    def print_task_help(self, name: str) -> None:
        task = self.collection[name]
        print(f"Usage: {self.binary} {name} {usage.synopsis(task)}\n\n{usage.summary_of(task)}\n")
        self._print_sections(usage.option_rows(task))

    def parse_core(self, argv: list[str] | None) -> None:
        argv = argv or sys.argv
        if argv[2:] in (["--help"], ["-h"]):  # Invoke would take it for a task's positional argument
            argv = [argv[0], "--help", argv[1]]
        as_it_was = sys.dont_write_bytecode
        try:
            super().parse_core(argv)
        except ParseError as error:
            raise Exit(f"error: {error}", BadInput.exit_status) from error
        sys.dont_write_bytecode = as_it_was  # Invoke sets it, and lazy imports would then be compiled each time

    def parse_tasks(self) -> None:
        try:
            super().parse_tasks()
        except ParseError as error:
            raise Exit(f"error: {self._explain(error)}", BadInput.exit_status) from error

    def _explain(self, error: ParseError) -> str:
        if (unknown := re.fullmatch(r"No idea what '(.*)' is!", str(error))) is None:
            return f"{error}"
        word, tasks = unknown[1], self.collection.task_names
        if (task := next((each for each in self.core.unparsed if each in tasks), None)) is None:
            return f"there is no task {word}. {nearest(word, tasks)}"
        flags = [f"--{argument.names[0]}" for argument in self.collection[task].get_arguments(True)]
        if "--service" in flags and not word.startswith("-"):
            return f"to name a service, write `{task} --service {word}`."
        return f"{task} does not take {word}. {nearest(word, flags) if flags else ''}"


def main(tasks: Collection | None = None, binary: str = "llamawright") -> None:
    try:
        _Program(version=__version__, name="llamawright", binary=binary, namespace=tasks or product_tasks(binary)).run()
    except BrokenPipeError:  # its reader, as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would fail too
        sys.exit(128 + signal.SIGPIPE)
