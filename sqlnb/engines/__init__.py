"""Live connections. A module here is named after its engine, has an `ENGINE`, and is imported only when it is needed.

Nothing else asks which engine it is on.
"""

from importlib import import_module
from typing import Any

from sqlnb.engines.engine import Engine
from sqlnb.errors import Error

# Each engine's module, and the packages that its connections come from.
ENGINES = {"duckdb": ("duckdb", "_duckdb"), "postgres": ("psycopg",), "spark": ("pyspark",)}


def engine_for(con: Any) -> Engine:
    packages = {kind.__module__.split(".")[0] for kind in type(con).__mro__}
    for name, drivers in ENGINES.items():
        if packages.intersection(drivers):
            engine: Engine = import_module(f"{__name__}.{name}").ENGINE(con)
            return engine
    raise Error(f"con must be a DuckDB connection, a psycopg 3 connection or a SparkSession, not {type(con).__name__}.")
