"""Bring files and engines together: open whatever the user gave as a source, and write a query's rows to a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from sqlnb.engines import Engine
from sqlnb.files import is_file, open_file, write_file, write_rows
from sqlnb.spec import Reading
from sqlnb.syntax import Source

BATCH_ROWS = 10_000


@contextmanager
def opened(
    engine: Engine, source: Any, reading: Reading | None = None, keep: Sequence[str] | None = (), in_order: bool = False
) -> Iterator[Source]:
    """A file has no types, so it takes the model's `reading`. Its columns in `keep` (None for all) stay as typed."""
    engine.check_session()
    if engine.reads_files and is_file(source):
        with open_file(engine.con, source, reading, keep, engine.in_transaction()) as file:
            stored = engine.inspect(file.relation)
            spelt = {name: kind for name, kind in (file.types or {}).items() if kind != "other"}
            yield replace(file, types={**(stored.types or {}), **spelt}, sql_types=stored.sql_types)
    else:
        with engine.open_in_order(source) if in_order else engine.open(source) as rows:
            yield rows


def write_query(engine: Engine, query: str, path: str | os.PathLike[str], inputs: Sequence[Any]) -> None:
    """Write the rows without holding them all, and never over one of the inputs."""
    if engine.reads_files:
        with engine.running(query):
            write_file(engine.con, query, path, inputs)
    else:
        write_rows(engine.describe(query), chain.from_iterable(engine.batches(query, BATCH_ROWS)), path, inputs)
