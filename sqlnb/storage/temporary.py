"""A model without a name, in temporary tables."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from sqlnb.compiler.queries import Request
from sqlnb.compiler.tables import Tables
from sqlnb.engines import Engine
from sqlnb.errors import Error
from sqlnb.storage.revision import Revision
from sqlnb.storage.scratch import Scratch
from sqlnb.storage.store import Store
from sqlnb.syntax import Name, Source

_ABANDONED: WeakKeyDictionary[Any, list[Tables]] = WeakKeyDictionary()  # by connection: of models that are gone


class TemporaryStore(Store):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        # The newest is the model, unless the user rolls back the transaction that made it and dropped the one before.
        self._revisions: list[Revision] = []
        self._committed = self._pinned = False

    def __del__(self) -> None:
        # The connection may be busy, so the next fit on it drops the tables.
        if self._revisions and not self._pinned:
            _ABANDONED.setdefault(self.engine.con, []).extend(revision.tables for revision in self._revisions)

    def pin(self) -> None:
        self._pinned = True

    def current(self) -> Revision:
        if (revision := self._live()) is None:
            raise Error("This model has been dropped, or its fit was rolled back. Fit it again.")
        return revision

    def _live(self) -> Revision | None:
        for revision in reversed(self._revisions):
            if self._committed or self.engine.catalog.locate(Name.of(revision.tables.counts)):
                return revision
        return None

    def save(self, revision: Revision, scratch: Scratch) -> None:
        scratch.keep(*revision.tables)
        scratch.on_commit.append(partial(self._switch, revision, committed=not scratch.inside_transaction))

    def _switch(self, revision: Revision, committed: bool) -> None:
        earlier = self._live()
        self._committed = committed
        self._revisions = [revision] if committed else [*self._revisions, revision]
        for tables in _ABANDONED.pop(self.engine.con, ()):
            self._drop(tables)
        if earlier is not None:
            self._drop(earlier.tables)

    def save_view(self, name: Name, request: Request, source: Source | None, replace: bool) -> None:
        raise Error("A view would outlive this temporary model. Fit it with name=, or use to_table().")

    def drop(self) -> None:
        self._drop(self.current().tables)
        self._committed = False

    def _drop(self, tables: Tables) -> None:
        for temporary in tables:
            self.engine.drop_temporary(temporary.name)
