"""Parquet files state their own types, so DuckDB reads them where they lie."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import duckdb
from sqlglot import exp

from sqlnb.files.cells import exact, run
from sqlnb.files.typed import column_names
from sqlnb.source import ColumnType, Source
from sqlnb.syntax import column, named, quoted, select, sql

_FAMILIES: dict[ColumnType, str] = {
    "text": "VARCHAR|UUID",
    "integer": "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
    "number": r"FLOAT|DOUBLE|DECIMAL\(.*\)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": r"TIMESTAMP[\w ]*",
}


def parquet_source(prober: duckdb.DuckDBPyConnection, paths: Sequence[Path], known: Sequence[str]) -> Source:
    files = sql("SELECT * FROM read_parquet([$paths], union_by_name = true)", paths=list(map(exact, paths)))
    found = run(prober, exp.Describe(this=files))
    names = column_names([row[0].strip() for row in found], known)
    columns = [named(column(quoted(row[0])), quoted(name)) for row, name in zip(found, names, strict=True)]
    types = {name: _family(row[1]) for row, name in zip(found, names, strict=True)}
    return Source(select(columns, files), types, rescannable=True, local=True)


def _family(sql_type: str) -> ColumnType:
    return next((family for family, pattern in _FAMILIES.items() if re.fullmatch(pattern, sql_type)), "other")
