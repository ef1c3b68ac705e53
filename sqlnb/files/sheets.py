"""Rows from a workbook, with each cell written as it would be in a CSV file."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlnb.errors import Error
from sqlnb.files.file import File, option

log = logging.getLogger("sqlnb")


def sheet_rows(path: Path, file: File) -> Iterator[tuple[int, list[str]]]:
    """Each row with its number, from the sheet that the user named or else the first that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    label = file.label(path)
    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        if file.sheet is None:
            tables = (sheet for sheet in map(load, names) if min(sheet.height, sheet.width) > 1)
            sheet = next(tables, None) or load(names[0])
            if len(names) > 1:
                log.info("Reading sheet %r of %s. For another, pass %s.", sheet.name, label, option("sheet", "NAME"))
        else:
            by_position = {str(position): name for position, name in enumerate(names, 1)}
            name = file.sheet if file.sheet in names else by_position.get(str(file.sheet))
            if name is None:
                raise Error(f"{label} has no sheet {file.sheet!r}. Its sheets are {', '.join(map(repr, names))}.")
            sheet = load(str(name))
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise Error(f"{label} can't be read as a workbook ({error}). Unpack it or save it again.") from None
    for number, row in enumerate(rows, 1):
        yield number, [_as_text(cell, file.decimal or ".") for cell in row]


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):  # a workbook holds whole numbers as floats too
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
