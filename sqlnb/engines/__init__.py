"""One module for each engine holds all that differs. Nothing else asks which engine it is on.

A module has a `DIALECT` and, if sqlnb can run there, an `ENGINE`. It is named after the engine, and imported only
when it is needed.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

from sqlnb.engines.dialect import Dialect
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error

# Each engine's module, and the packages that its connections come from.
ENGINES = {"duckdb": ("duckdb", "_duckdb"), "postgres": ("psycopg",), "spark": ("pyspark",)}
DIALECTS = (*ENGINES, "snowflake", "bigquery")  # the last ones only for exports


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise Error(f"The dialect must be one of {', '.join(DIALECTS)}, not {name!r}.")
    dialect: Dialect = import_module(f"{__name__}.{name}").DIALECT
    return dialect


def engine_for(con: Any) -> Engine:
    packages = {kind.__module__.split(".")[0] for kind in type(con).__mro__}
    for name, drivers in ENGINES.items():
        if packages.intersection(drivers):
            engine: Engine = import_module(f"{__name__}.{name}").ENGINE(con)
            return engine
    raise Error(f"con must be a DuckDB connection, a psycopg 3 connection or a SparkSession, not {type(con).__name__}.")
