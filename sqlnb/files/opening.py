"""Turn a file of any format into a source of rows on a DuckDB connection."""

import os
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from sqlnb.basics.interrupts import interruptible
from sqlnb.errors import Error
from sqlnb.files.cells import Cells, combined, delimited_cells, json_cells, run, sheet_cells
from sqlnb.files.file import File, option
from sqlnb.files.parquet import parquet_source
from sqlnb.files.text import open_bytes
from sqlnb.files.typed import load
from sqlnb.spec import Reading
from sqlnb.syntax import Source, scratch_name, sql, table


@contextmanager
def open_file(
    con: duckdb.DuckDBPyConnection,
    file: File | str | os.PathLike[str],
    reading: Reading | None = None,
    keep: Sequence[str] | None = None,
    in_transaction: bool = False,
) -> Iterator[Source]:
    """The file's rows, in order, for as long as the block lasts.

    Without a `reading` that has a model's types, types are inferred and nothing is passed on. The
    columns in `keep` (None for all) come as typed, with parsers. The parser of a column that is ambiguous or holds a
    stray value raises the error, so that a column which the model doesn't use never gets in the way.
    """
    file = file if isinstance(file, File) else File(file)
    reading = reading or Reading()
    name = table(scratch_name("file"))
    try:
        with _explained(file), interruptible(con), ExitStack() as stack:
            paths = file.paths()
            # A failed statement would abort the user's transaction, so there a private connection goes first.
            prober = stack.enter_context(duckdb.connect()) if in_transaction else con
            if all(_format(path) == "parquet" for path in paths):
                source = parquet_source(prober, paths, list(reading.types))
            else:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sqlnb-")))

                def attempt(rewrite: bool) -> Source:
                    parts = [_cells(path, file, scratch, rewrite) for path in paths]
                    cells = combined(parts, list(map(file.label, paths)))
                    if prober is not con:
                        run(prober, sql("SELECT count(COLUMNS(*)) FROM $rows", rows=cells.query))
                    return load(con, cells, file, reading, keep if reading.types else (), name)

                source = _directly_or_rewritten(attempt)
        yield source
    finally:
        with suppress(duckdb.Error):  # a closed connection or an aborted transaction takes the table with it
            run(con, sql("DROP TABLE IF EXISTS $name", name=name))


def _directly_or_rewritten(attempt: Callable[[bool], Source]) -> Source:
    """DuckDB is fast but strict. Python's reader gets past mixed line ends and the like, or names the faulty line."""
    try:
        return attempt(False)
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException):
        return attempt(True)


def _cells(path: Path, file: File, scratch: Path, rewrite: bool) -> Cells:
    match _format(path):
        case "workbook":
            return sheet_cells(path, file, scratch)
        case "json":
            return json_cells(path, file, scratch)
        case "text":
            return delimited_cells(path, file, scratch, rewrite)
    raise Error(f"{file} matches both Parquet and other files. Narrow the glob to one format.")


def _format(path: Path) -> str:
    """By the first bytes where they tell, since standard input has no extension."""
    with open_bytes(path) as stream:
        start = stream.read(64)
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if start.startswith(b"PAR1\x15") or extension == ".parquet":
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if extension in (".json", ".jsonl", ".ndjson") or b"".join(start.split()).startswith((b'{"', b'[{"')):
        return "json"
    return "text"


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise Error(
            f"{file} can't be decoded ({error}). Name its encoding with {option('encoding', 'NAME')}."
        ) from None
    except (OSError, EOFError, zlib.error, duckdb.Error) as error:
        raise Error(f"{file} can't be read: {str(error).strip().splitlines()[0]}") from error
