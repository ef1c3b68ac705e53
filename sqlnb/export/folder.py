"""Generated files in a folder that is the user's. A checksum in each first line tells ours from theirs."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from sqlnb.basics import atomic_path
from sqlnb.errors import Error

COMMENTS = {".sql": "--", ".yml": "#"}
MARK = "Written by sqlnb. To change it, export again. Checksum: "


class Folder:
    def __init__(self, path: Path, files: Mapping[str, str | None]) -> None:
        """A file whose text is None is one that an earlier export may have written, and this one doesn't."""
        self.path = path
        self.wanted = {path / name: _signed(path / name, text) for name, text in files.items() if text is not None}
        self.found = {path / name: text for name in files if (text := _read(path / name)) is not None}
        self.surplus = [file for file, text in self.found.items() if file not in self.wanted and MARK in text[:80]]
        self.stale = [file for file, text in self.wanted.items() if self.found.get(file) != text] + self.surplus

    def check(self) -> list[Path]:
        if self.stale:
            names = ", ".join(file.name for file in self.stale)
            raise Error(f"The files in {self.path} are stale: {names}. Export again without check (--check).")
        return list(self.wanted)

    def write(self, force: bool) -> list[Path]:
        """Nothing is written unless all may be."""
        for file in self.stale:
            text = self.found.get(file)
            if not force and text is not None and text != _signed(file, text.partition("\n")[2]):
                why = "was edited after sqlnb wrote it" if MARK in text else "was not written by sqlnb"
                raise Error(f"{file} {why}, so nothing was changed. Move it, or use force=True (--force).")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            for file in self.surplus:
                file.unlink()
        except OSError as error:
            raise Error(f"{self.path} can't be written: {error.strerror}.") from error
        for file in filter(self.wanted.__contains__, self.stale):
            with atomic_path(file) as draft:
                draft.write_bytes(self.wanted[file].encode())
        return list(self.wanted)


def _signed(file: Path, text: str) -> str:
    return f"{COMMENTS[file.suffix]} {MARK}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n{text}"


def _read(file: Path) -> str | None:
    """Line ends don't count, as git may have changed them."""
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Error(f"{file} can't be read: {error.strerror}.") from error
