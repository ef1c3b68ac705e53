"""Write a workbook in which text stays text, even where it looks like a formula, a link or a number."""

import datetime
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlnb.errors import Error


def write_workbook(rows: Iterable[Sequence[Any]], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))

        def write(row: int, column: int, value: Any) -> int:
            if isinstance(value, bool):
                return int(sheet.write_boolean(row, column, value))
            if isinstance(value, datetime.datetime) and value.tzinfo:  # a workbook's times have no zone
                return int(sheet.write_string(row, column, str(value.astimezone(datetime.UTC))))
            if isinstance(value, datetime.date) and value.year > 1900:
                style = moment if isinstance(value, datetime.datetime) else day
                return int(sheet.write_datetime(row, column, value, style))
            # A spreadsheet rounds to 15 digits, which would change a long ID.
            if isinstance(value, int | float | Decimal) and abs(float(value)) < 1e15:
                return int(sheet.write_number(row, column, value))
            return int(sheet.write_string(row, column, str(value)))

        for row, values in enumerate(rows):
            if any(write(row, column, value) for column, value in enumerate(values) if value is not None):
                raise Error(
                    f"Row {row + 1:,} doesn't fit in a workbook, which holds 1,048,576 rows and 32,767 characters in "
                    "a cell. Write CSV or Parquet instead."
                )
