"""Parquet files state their own types, so DuckDB reads them where they lie."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
from sqlglot import exp

from sqlnb.files.cells import exact, run
from sqlnb.files.typed import column_names
from sqlnb.syntax import Source, column, named, quoted, select, sql


def parquet_source(prober: duckdb.DuckDBPyConnection, paths: Sequence[Path], known: Sequence[str]) -> Source:
    """The source has no `types`, since the engine finds them as it does for a table."""
    files = sql("SELECT * FROM read_parquet([$paths], union_by_name = true)", paths=list(map(exact, paths)))
    found = run(prober, exp.Describe(this=files))
    names = column_names([row[0].strip() for row in found], known)
    columns = [named(column(quoted(row[0])), quoted(name)) for row, name in zip(found, names, strict=True)]
    return Source(select(columns, files), rescannable=True, local=True)
