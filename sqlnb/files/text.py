"""Rows from delimited text: CSV, TSV and their kin, plain or gzipped."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Self

from sqlnb.errors import Error
from sqlnb.files.file import File, option

LONGEST_LINE = 2**23  # bytes in one record; DuckDB's buffers grow with it

# Each legacy encoding here wins some Windows-1252 files that have few accents. A second Latin one, or Chinese or
# Korean, would win too many, so those must be named.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932"),
]


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return gzip.open(path) if is_gzipped(path) else path.open("rb")  # type: ignore[return-value]


def open_text(path: Path, encoding: str) -> IO[str]:
    """Every kind of line end reads as "\\n"."""
    return io.TextIOWrapper(open_bytes(path), encoding)


def encoding_of(path: Path, size: int) -> str:
    """The encoding of the first `size` bytes. UTF-8 is reported as "utf-8-sig", whose byte-order mark is optional."""
    import chardet

    with open_bytes(path) as stream:
        found = chardet.detect(stream.read(size), include_encodings=_ENCODINGS, max_bytes=size)["encoding"]
    return "utf-8-sig" if (found or "ascii").lower() in _ENCODINGS[:3] else str(found)


@dataclass(frozen=True)
class Delimited:
    """A text file and how its fields are written."""

    path: Path
    label: str
    encoding: str
    delimiter: str
    quote: str
    spaced: bool  # a space follows each delimiter

    @classmethod
    def detect(cls, path: Path, file: File, encoding: str) -> Self:
        import clevercsv

        with open_text(path, encoding) as stream:
            head = "".join(islice(io.StringIO(stream.read(8000)), 30))
        declared = re.match(r'"?sep=(.)"?\n', head)  # Excel's hint, which is then passed over like a title
        delimiter = file.delimiter or (declared and declared[1])
        if not delimiter:
            dialect = clevercsv.Detector().detect(head.replace("\0", ""), delimiters=list(",;\t|"))
            delimiter = (dialect and dialect.delimiter) or ("\t" if ".tsv" in path.name.lower() else ",")
        first = next((line for line in head.splitlines() if delimiter in line), "")
        spaced = delimiter == " " or first.count(delimiter) == first.count(delimiter + " ") > 0
        return cls(path, file.label(path), encoding, delimiter, file.quote, spaced)

    @property
    def plain(self) -> bool:
        """Whether DuckDB can be trusted to read the file as `rows` does, or else to fail."""
        return self.encoding == "utf-8-sig" and not self.spaced

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each record, with the line on which it starts."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        with open_text(self.path, self.encoding) as stream:
            reader = csv.reader(
                stream,
                delimiter=self.delimiter,
                quotechar=self.quote or None,
                quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
                skipinitialspace=self.spaced,
                strict=True,  # or one stray quote would swallow the rows after it
            )
            line = 1
            try:
                for row in reader:
                    yield line, row
                    line = reader.line_num + 1
            except csv.Error as error:
                raise Error(
                    f"Line {line} of {self.label} has a quote that is out of place ({error}). "
                    f"Correct it or, if fields are never quoted, pass {option('quote', '')}."
                ) from None
