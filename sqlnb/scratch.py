"""Work in progress: one transaction, and temporary tables that don't outlive it."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from sqlnb.engines.engine import Engine, Query, Row
from sqlnb.errors import Error
from sqlnb.source import Source
from sqlnb.syntax import PREFIX, Node, column, named, quoted, select, table


class Scratch:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.inside_transaction = engine.in_transaction()  # the user's own
        self.on_commit: list[Callable[[], None]] = []
        self._names: list[str] = []
        self._adopted: list[str] = []

    def table(self, purpose: str, query: Query) -> Node:
        """A table of a query's rows."""
        self.engine.create_temporary(name := self._new(purpose), query)
        return table(name)

    def load(self, purpose: str, types: Mapping[str, str], rows: Sequence[Row]) -> Node:
        """A table of rows from Python, whose columns are TEXT, BIGINT or DOUBLE."""
        self.engine.load_temporary(name := self._new(purpose), types, rows)
        return table(name)

    def stage(self, source: Source, columns: Sequence[str]) -> Source:
        """The columns in a form that is cheap to read again: a file or an expensive view is read only here."""
        if source.rescannable or source.types is None:
            return source
        values = (named(source.parsers.get(c, lambda same: same)(column(quoted(c))), quoted(c)) for c in columns)
        staged = self.table("source", select(values, source.relation))
        exact = {name: kind for name, kind in source.sql_types.items() if name not in source.parsers}
        types = {c: source.types[c] for c in columns}
        return Source(staged, types, sql_types=exact, rescannable=True, spellings=source.spellings)

    def keep(self, *tables: Node) -> None:
        """Let these tables outlive the work."""
        self._names = [name for name in self._names if name not in {kept.name for kept in tables}]

    def adopt(self, *tables: Node) -> None:
        """Drop these older temporary tables too, if the work succeeds."""
        self._adopted += [old.name for old in tables]

    def _new(self, purpose: str) -> str:
        self._names.append(f"{PREFIX}{purpose}_{secrets.token_hex(6)}")
        return self._names[-1]

    def _drop(self, names: list[str]) -> None:
        while names:
            self.engine.drop_temporary(names.pop())


@contextmanager
def working(engine: Engine) -> Iterator[Scratch]:
    scratch = Scratch(engine)
    with engine.transaction():
        try:
            yield scratch
        except BaseException:
            # Where the failure aborted the transaction, this fails too, and the rollback does the same job.
            with suppress(Error):
                scratch._drop(scratch._names)
            raise
        scratch._drop(scratch._names)
    for action in scratch.on_commit:
        action()
    scratch._drop(scratch._adopted)
