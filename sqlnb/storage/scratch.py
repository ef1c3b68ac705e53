"""Work in progress: one transaction, and temporary tables that don't outlive it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlnb.engines import Engine
from sqlnb.engines.connection import Query, Row
from sqlnb.errors import Error
from sqlnb.syntax import Node, Source, column, named, quoted, select


class Scratch:
    def __init__(self, engine: Engine, inside_transaction: bool) -> None:
        self.engine, self.inside_transaction = engine, inside_transaction  # the user's own
        self.on_commit: list[Callable[[], None]] = []
        self._names: list[str] = []

    def table(self, purpose: str, query: Query) -> Node:
        """A table of a query's rows."""
        self.engine.create_temporary(name := self._new_name(purpose), query)
        return self.engine.temporary(name)

    def load(self, purpose: str, types: Mapping[str, str], rows: Sequence[Row]) -> Node:
        """A table of rows from Python, whose columns are TEXT, BIGINT or DOUBLE."""
        self.engine.load_temporary(name := self._new_name(purpose), types, rows)
        return self.engine.temporary(name)

    def stage(self, source: Source, columns: Sequence[str]) -> Source:
        """The columns in a form that is cheap to read again: a file or an expensive view is read only here."""
        if source.rescannable or source.types is None:
            return source
        values = (named(source.parsed(name, column(quoted(name))), quoted(name)) for name in columns)
        staged = self.table("source", select(values, source.relation))
        exact = {name: kind for name, kind in source.sql_types.items() if name not in source.parsers}
        types = {name: source.types[name] for name in columns}
        return replace(source, relation=staged, types=types, parsers={}, sql_types=exact, rescannable=True, local=False)

    def keep(self, *tables: Node) -> None:
        """Let these tables outlive the work."""
        self._names = [name for name in self._names if name not in {kept.name for kept in tables}]

    def drop(self, table: Node) -> None:
        """Free a table's space early, if it is one of these."""
        if table.name in self._names:
            self._names.remove(table.name)
            self.engine.drop_temporary(table.name)

    def drop_all(self) -> None:
        while self._names:
            self.engine.drop_temporary(self._names.pop())

    def _new_name(self, purpose: str) -> str:
        self._names.append(self.engine.temporary_name(purpose))
        return self._names[-1]


@contextmanager
def working(engine: Engine) -> Iterator[Scratch]:
    with engine.transaction() as inside_users:
        scratch = Scratch(engine, inside_users)
        try:
            yield scratch
        except BaseException:
            # Where the failure aborted the transaction, this fails too, and the rollback does the same job.
            with suppress(Error):
                scratch.drop_all()
            raise
        scratch.drop_all()
    for action in scratch.on_commit:
        action()
