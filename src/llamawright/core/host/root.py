"""Read a machine's files through a root directory, so that a folder can stand in for the machine."""

from pathlib import Path, PurePath

from ..sizes import MIB


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    @property
    def is_live(self) -> bool:
        return self.folder == Path("/")

    def text(self, path: str | PurePath) -> str:
        """A file's content, or nothing if it cannot be read."""
        try:
            file = (self.folder / str(path).lstrip("/")).resolve()
            # A captured link to /etc/os-release must not describe the controller.
            if not (file.is_relative_to(self.folder) and file.is_file()):
                return ""
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(64 * MIB).strip()
        except (OSError, RuntimeError):
            return ""

    def number(self, path: str | PurePath) -> int | None:
        text = self.text(path)
        return int(text) if text.isdecimal() else None

    def table(self, path: str | PurePath, separator: str) -> dict[str, str]:
        """A file of `key SEPARATOR value` lines."""
        lines = (line.partition(separator) for line in self.text(path).splitlines())
        return {key.strip(): value.strip() for key, _, value in lines}
