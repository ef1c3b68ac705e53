"""Find the table among a file's rows: the title above it, its header and its width."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Self

from sqlnb.errors import Error
from sqlnb.files.file import File, option

log = logging.getLogger("sqlnb")

Row = tuple[int, list[str]]  # a line number and the cells that start there

_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")


@dataclass(frozen=True)
class Layout:
    label: str
    names: list[str]  # "" where the header leaves a column unnamed
    start: int  # the number of rows above the first record

    @classmethod
    def find(cls, head: Sequence[Row], file: File, label: str) -> Self:
        """Work out the layout from the file's first rows."""
        filled = [(index, row) for index, (_, row) in enumerate(head) if index >= (file.skip or 0) and _filled(row)]
        if not filled:
            raise Error(f"{label} is empty{f' below row {file.skip}' if file.skip else ''}.")
        has_header = file.names is None if file.header is None else file.header
        # Without a header, a short first row can't be told from a title, so nothing is passed over.
        title = _title_length([row for _, row in filled]) if has_header and file.skip is None else 0
        top, first = filled[title]
        if title:
            log.info("The header of %s is on line %d. If not, pass %s.", label, head[top][0], option("skip", 0))
        if file.header is None and has_header and _is_record(first, [row for _, row in filled[title + 1 :]]):
            raise Error(
                f"{label} seems to have no header, as line {head[top][0]} looks like a record. Pass "
                f"{option('header', False)} for column1, column2 and so on, or give the names with --names (names=). "
                "If that line is the header, pass --header (header=True)."
            )
        if file.names is None:
            names = [cell.strip() if has_header else f"column{n}" for n, cell in enumerate(first, 1)]
        elif _extent(first) <= len(file.names) <= len(first):
            names = [name.strip() for name in file.names]
        else:
            raise Error(f"{label} has {len(first)} columns, but {len(file.names)} names were given.")
        return cls(label, names, top + 1 if has_header else top)

    def records(self, rows: Iterable[Row]) -> Iterator[list[str]]:
        """The rows below the header, all of one width. Only blank lines, which hold no separator, are left out."""
        width, least = len(self.names), _extent(self.names)
        for index, (line, row) in enumerate(rows):
            if index < self.start or (len(row) < 2 <= width and not _filled(row)):
                continue
            if len(row) != width:
                if _filled(row) and (len(row) < least or _extent(row) > width):
                    raise Error(
                        f"Line {line} of {self.label} has {len(row)} fields, but the table has {width}. Correct the "
                        f"line, or say how the file is laid out with {option('delimiter', ';')} or --skip (skip=)."
                    )
                row = (row + [""] * width)[:width] if row else [" "]  # a lone "" would be written as a record
            yield row


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _extent(row: Sequence[str]) -> int:
    """The position of the last cell that holds something."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def _title_length(rows: Sequence[list[str]]) -> int:
    """How many rows at the top are too sparse to be the header, as titles and `Exported:, today` are."""
    rows = rows[:100]
    filled, extent = median_high(map(_filled, rows)), median_high(map(_extent, rows))
    for index, row in enumerate(rows):
        if not (_filled(row) < filled / 2 or (_filled(row) <= 2 and _extent(row) < extent)):
            return index
    return 0


def _is_record(first: list[str], rest: Sequence[list[str]]) -> bool:
    """Names may be numbers, such as years. But in a record every number column has one, and words recur below."""
    rest = [row for row in rest[:200] if len(row) == len(first)]
    numeric, recurs = [], []
    for cell, *below in zip(first, *rest, strict=True):
        if below and all(map(_NUMBER.fullmatch, below)):
            numeric.append(bool(_NUMBER.fullmatch(cell)))
        elif cell.strip():
            recurs.append(cell in below)
    return all(numeric) and (any(recurs) if numeric else sum(recurs) > len(recurs) / 2)
