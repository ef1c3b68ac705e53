"""A lazy result: a query that runs each time its rows are asked for, on the model as it is then."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from sqlglot import exp

from sqlnb.compiler.queries import Request
from sqlnb.display import html_table, text_table
from sqlnb.engines.engine import Row
from sqlnb.errors import Error, QueryError
from sqlnb.files import File, is_file
from sqlnb.names import Name, parse_name
from sqlnb.source import Source
from sqlnb.storage.store import Revision, Store
from sqlnb.syntax import PREFIX, select, table

T = TypeVar("T")
SHOWN_ROWS = 10
ATTEMPTS = 10  # to read a model that others keep changing


class _Changed(Exception):
    """The model changed under a query."""


class Result:
    def __init__(self, store: Store, request: Request, source: Any = None) -> None:
        self._store, self._engine, self._request, self._given = store, store.engine, request, source
        self._source: Source | None = None  # once opened, if it needs no closing
        # Report a missing column or a bad option now, unless that would mean reading a file twice.
        if not isinstance(source, File) and not is_file(source):
            self._run(str)

    @property
    def sql(self) -> str:
        """The query. A file or in-memory source is first copied to a temporary table, which the query reads."""
        self._retain_source()
        self._store.pin()
        return self._run(str, ordered=False)

    def _retain_source(self) -> None:
        with ExitStack() as stack:
            source = self._open(self._store.current(), stack)
            if source is not None and source.local and self._source is None:
                name = f"{PREFIX}source_{secrets.token_hex(6)}"
                self._engine.retain(name, select([exp.Star()], source.relation))
                self._source = replace(source, relation=table(name))

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._run(self._engine.describe)]

    def fetchall(self) -> list[Row]:
        return self._run(self._engine.rows)

    def fetchone(self) -> Row | None:
        return next(iter(self._head(1)[1]), None)

    def stream(self, size: int = 10_000) -> Iterator[list[Any]]:
        """The column names, then the rows in batches. The connection is busy until the last."""

        def start(text: str) -> Iterator[list[Any]]:
            names, batches = [name for name, _ in self._engine.describe(text)], self._engine.batches(text, size)
            held.callback(batches.close)  # type: ignore[attr-defined]
            return chain([names, next(batches, [])], batches)

        with ExitStack() as held:
            yield from self._run(start, held=held)

    def df(self) -> Any:
        """A pandas DataFrame."""
        return self._run(self._engine.pandas)

    def pl(self) -> Any:
        """A Polars DataFrame."""
        return self._run(self._engine.polars)

    def arrow(self) -> Any:
        """An Arrow table."""
        return self._run(self._engine.arrow)

    def spark(self) -> Any:
        """A Spark DataFrame, still lazy. It scores with the model as it is now, whatever becomes of that."""
        if not self._engine.has_frames:
            raise Error("Only a model on a SparkSession gives a Spark DataFrame. Use .df(), .pl() or .arrow().")
        self._retain_source()
        return self._engine.spark(self._store.current().snapshot.text(self._request, self._source, ordered=False))

    def to_table(self, name: str, replace: bool = False) -> None:
        target = self._destination(name, "table", replace)
        self._run(lambda text: self._engine.create("TABLE", target, text, replace), ordered=False)

    def to_view(self, name: str, replace: bool = False) -> None:
        """Save the query as a view, which follows the model through updates and refits."""
        view = self._destination(name, "view", replace)
        with ExitStack() as stack, self._engine.transaction():
            self._store.save_view(view, self._request, self._open(self._store.current(), stack), replace)

    def to_file(self, path: str | os.PathLike[str]) -> None:
        """Write CSV, TSV, Parquet, JSON Lines or xlsx, by the name's ending. The file appears whole or not at all."""
        self._run(lambda text: self._engine.write(text, path, [self._given]))

    def __repr__(self) -> str:
        return text_table(*self._head(SHOWN_ROWS + 1), limit=SHOWN_ROWS)

    def _repr_html_(self) -> str:
        return html_table(*self._head(SHOWN_ROWS + 1), limit=SHOWN_ROWS)

    def _head(self, count: int) -> tuple[list[str], list[Row]]:
        def head(text: str) -> tuple[list[str], list[Row]]:
            return [name for name, _ in self._engine.describe(text)], self._engine.rows(f"{text} LIMIT {count:d}")

        return self._run(head)

    def _destination(self, text: str, kind: str, replace: bool) -> Name:
        name = self._engine.qualify(parse_name(text, self._engine.dialect.fold))
        found = self._engine.kind(name)
        if self._store.owns(name):
            raise Error(f"{text!r} is one of the model's own tables. Choose another name.")
        if found and (found != kind or not replace):
            advice = "Use replace=True (--replace)" if found == kind else "Drop it first"
            raise Error(f"The {found} {text!r} already exists. {advice}, or choose another name.")
        return name

    def _open(self, revision: Revision, stack: ExitStack) -> Source | None:
        if self._given is None or self._source is not None:
            return self._source
        keep = self._request.options.get("keep", ())
        source = stack.enter_context(self._engine.open(self._given, revision.spec.reading, keep))
        if not source.local:
            self._source = source
        return source

    def _run(self, action: Callable[[str], T], ordered: bool = True, held: ExitStack | None = None) -> T:
        """Do something with the query's text. A query that met two revisions of the model is run again."""
        engine, store = self._engine, self._store
        for _ in range(ATTEMPTS):
            revision = store.current()
            try:
                with ExitStack() as stack:
                    source = self._open(revision, stack)
                    stack.enter_context(engine.transaction())
                    if engine.isolates and store.current() is not revision:
                        continue
                    outcome = action(revision.text(self._request, source, ordered or bool(source and source.local)))
                    if not engine.isolates and store.current() is not revision:
                        raise _Changed
                    if held is not None:
                        held.enter_context(stack.pop_all())
                    return outcome
            except _Changed:
                continue
            except QueryError as error:
                try:
                    changed = store.current() is not revision
                except QueryError:
                    changed = False
                if not changed:
                    raise error
        raise Error("The model keeps changing while it is read. Try again.")
