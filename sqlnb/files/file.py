"""Which files the user means, and the options that settle how to read them."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path

from sqlnb.errors import Error
from sqlnb.syntax import is_query

_EXTENSION = re.compile(r"\.(csv|tsv|txt|parquet|jsonl?|ndjson|xls[xmb]?|ods|gz)$", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    """A file, a glob, or "-" for standard input. Most files need no option; an error names the one that helps."""

    path: str | os.PathLike[str]
    _: KW_ONLY
    delimiter: str | None = None  # the character between fields
    quote: str = '"'  # the character around fields; "" if they are never quoted
    encoding: str | None = None  # any of Python's codecs
    skip: int | None = None  # the number of rows above the table
    header: bool | None = None  # whether the table's first row holds names. By default it does, unless `names` is given
    names: Sequence[str] | None = None  # a name for each column
    sheet: str | int | None = None  # a workbook's sheet, by name or by position from 1
    decimal: str | None = None  # "." or ","
    date_format: str | None = None  # as for strptime, such as "%d/%m/%Y"
    missing: Sequence[str] | None = None  # what stands for a missing value, in place of NA, ? and the like
    as_text: Sequence[str] = ()  # columns that are text, whatever they look like

    def __post_init__(self) -> None:
        for option in ("names", "missing", "as_text"):
            if (value := getattr(self, option)) is not None:
                object.__setattr__(self, option, (value,) if isinstance(value, str) else tuple(map(str, value)))
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in "\r\n" + self.quote):
            raise Error(f"The delimiter must be one character, such as ';' or 'tab', not {self.delimiter!r}.")
        if len(self.quote) > 1:
            raise Error(f"The quote must be one character or empty, not {self.quote!r}.")
        if self.decimal not in (None, ".", ","):
            raise Error(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise Error(f"The number of rows to skip must be 0 or more, not {self.skip}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise Error(f"There is no encoding {self.encoding!r}. Try one such as utf-8, cp1252 or gb18030.") from None

    def __str__(self) -> str:
        return "standard input" if self.path == "-" else os.fspath(self.path)

    def matches(self) -> list[Path]:
        """The paths that this names now, in order. A name such as `a[1].csv` is a glob only if no file has it."""
        path = os.path.expanduser(self.path)
        if os.path.exists(path):
            return [Path(path)]
        return [Path(match) for match in sorted(glob.glob(path, recursive=True)) if os.path.isfile(match)]

    def paths(self) -> list[Path]:
        """The files to read, each of which can be read more than once."""
        if self.path == "-":
            return [self._piped]
        paths = self.matches()
        if not paths:
            raise Error(f"No file {'matches' if glob.has_magic(str(self)) else 'is named'} {self}. Check the path.")
        if paths[0].is_dir():
            raise Error(f"{self} is a folder. Name a file, or a glob such as {paths[0] / '*.csv'}.")
        return paths if paths[0].is_file() else [self._piped]

    def label(self, path: Path) -> str:
        """What to call one of `paths` in a message."""
        return str(self if path == vars(self).get("_piped") else path)

    @cached_property
    def _piped(self) -> Path:
        """A pipe can be read only once, so its bytes are kept for as long as this object lives."""
        with (
            nullcontext(sys.stdin.buffer) if self.path == "-" else open(self.path, "rb") as pipe,
            tempfile.NamedTemporaryFile(prefix="sqlnb-", delete=False) as copy,
        ):
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            shutil.copyfileobj(pipe, copy)
        return Path(copy.name)


def is_file(source: object) -> bool:
    """Whether a source means a file or a glob, even a missing one, rather than a table or a query."""
    if not isinstance(source, str):
        return isinstance(source, File | os.PathLike)
    exists = os.path.exists(source) and not os.path.isdir(source)
    if is_query(source) or '"' in source or "`" in source:
        return exists
    # A bare word is a table even if a file has that name: "./word" is the file.
    return (
        source == "-" or bool(_EXTENSION.search(source) or re.search(r"[/\\*]", source)) or (exists and "." in source)
    )


def option(name: str, value: object) -> str:
    """Advice that suits both Python and the command line."""
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        typed = flag if value else f"--no-{name}"
    else:
        typed = f"{flag} {value[0] if isinstance(value, list) else value!r}"
    return f"{typed} (in Python, sqlnb.File(path, {name}={value!r}))"
