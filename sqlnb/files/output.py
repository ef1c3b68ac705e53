"""Write files that appear whole or not at all, and never in place of an input."""

import datetime
import json
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from sqlnb.basics import atomic_path, column_type
from sqlnb.errors import Error, QueryError
from sqlnb.files.file import File, is_file
from sqlnb.files.workbook import write_workbook
from sqlnb.syntax import call, cast, column, literal, named, quoted, sql

_TEXT_FORMATS = {
    ".csv": {"FORMAT": "csv"},
    ".tsv": {"FORMAT": "csv", "DELIMITER": "\t"},
    ".jsonl": {"FORMAT": "json"},
}
_FORMATS = {
    **_TEXT_FORMATS,
    **{ending + ".gz": {**options, "COMPRESSION": "gzip"} for ending, options in _TEXT_FORMATS.items()},
    ".parquet": {"FORMAT": "parquet"},
}


def output_path(path: str | os.PathLike[str], inputs: Iterable[object]) -> AbstractContextManager[Path]:
    """An `atomic_path` that is none of the inputs, which may be any sources."""
    refuse_input(path, inputs)
    return atomic_path(path)


def refuse_input(path: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    target = Path(path).expanduser()
    if target.exists() and any(target.samefile(read) for source in inputs for read in _files(source)):
        raise Error(f"{path} is an input, which writing would destroy. Choose another name for the output.")


def _files(source: object) -> list[Path]:
    if isinstance(source, str | os.PathLike) and (is_file(source) or os.path.isfile(source)):
        source = File(source)
    if isinstance(source, str):  # a query may name files too
        return [path for _, name in re.findall(r"""(['"])(.+?)\1""", source) for path in File(name).matches()]
    if not isinstance(source, File):
        return []
    return File("/dev/stdin").matches() if source.path == "-" else source.matches()


def write_file(
    con: duckdb.DuckDBPyConnection, query_sql: str, path: str | os.PathLike[str], inputs: Iterable[object] = ()
) -> None:
    """Write a query's rows in the format that the path's extension names."""
    ending = next((ending for ending in (*_FORMATS, ".xlsx") if Path(path).name.lower().endswith(ending)), None)
    if ending is None:
        raise Error(f"Can't tell which format {path} should have. End it in one of {', '.join(_FORMATS)}, .xlsx.")
    with output_path(path, inputs) as draft:
        try:
            if ending == ".xlsx":
                names = [column[0] for column in con.execute(query_sql).description]
                write_workbook(chain([names], iter(con.fetchone, None)), draft)
            else:
                con.execute(_copy(query_sql, draft, _FORMATS[ending]))
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].removeprefix("Invalid Input Error: ")
            raise QueryError(cause.replace(str(draft), str(path)), query_sql) from error


def _copy(query_sql: str, path: Path, options: dict[str, str]) -> str:
    settings = [exp.CopyParameter(this=exp.Var(this=key), expression=literal(value)) for key, value in options.items()]
    query = exp.Paren(this=exp.Var(this=query_sql + "\n"))  # already SQL
    return exp.Copy(this=query, kind=False, files=[literal(str(path))], params=settings).sql("duckdb")


def write_rows(
    columns: Sequence[tuple[str, str]],
    rows: Iterable[Sequence[Any]],
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
) -> None:
    """As `write_file`, for named and typed columns that another engine streams. They reach DuckDB as JSON Lines."""
    with tempfile.TemporaryDirectory(prefix="sqlnb-") as folder, duckdb.connect() as con:
        con.execute("SET TimeZone = 'UTC'")  # or the machine's zone would show in the file
        instants = {at for at, (_, sql_type) in enumerate(columns) if column_type(sql_type) == "instant"}
        if instants:
            rows = ([_in_utc(value) if at in instants else value for at, value in enumerate(row)] for row in rows)
        with (spool := Path(folder, "rows")).open("w", encoding="ascii") as stream:
            stream.writelines(json.dumps(row, default=str) + "\n" for row in rows)
        values = []
        for position, (name, sql_type) in enumerate(columns, 1):
            # A DECIMAL of unknown size, and any type that DuckDB may lack, is passed on as text.
            known = column_type(sql_type) != "other" and sql_type != "DECIMAL"
            value = cast(call("list_extract", column("cells"), position), sql_type if known else "TEXT")
            values.append(named(value, quoted(name)))
        template = """SELECT $values FROM read_json($path, format = 'newline_delimited', records = false,
                        columns = {'cells': 'VARCHAR[]'})"""
        write_file(con, sql(template, values=values, path=str(spool)).sql("duckdb"), path, inputs)


def _in_utc(instant: datetime.datetime | None) -> datetime.datetime | None:
    """Spark gives an instant as the machine's local time, without a zone, which is how `astimezone` takes it."""
    return instant and instant.astimezone(datetime.UTC)
