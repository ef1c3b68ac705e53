"""What every home of a model offers, and the simplest one: temporary tables."""

from __future__ import annotations

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

from sqlnb.compiler.queries import Request
from sqlnb.compiler.trained import Constant, Tables, Trained
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error
from sqlnb.names import Name
from sqlnb.scratch import Scratch, working
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, from_item, sql, table

MAX_CACHED_QUERIES = 32
_ABANDONED: WeakKeyDictionary[Any, list[Node]] = WeakKeyDictionary()  # by connection: tables of models that are gone


@dataclass
class Revision:
    """One state of a model. Any change makes a new one."""

    engine: Engine
    spec: Spec
    tables: Tables
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    logprob_columns: Sequence[str] | None = None  # where they aren't the usual ones
    _texts: dict[Any, str] = field(default_factory=dict)

    @property
    def following(self) -> Trained:
        """For the compiler, with no numbers read back."""
        return Trained(self.spec, self.engine.dialect, self.tables, stored_columns=self.logprob_columns)

    @cached_property
    def trained(self) -> Trained:
        """For the compiler, with the small features' numbers read back."""
        model = self.following
        constants: dict[str, dict[str | None, Constant]] = {}
        for feature, value, weight, *logprobs in self.engine.rows(model.small_features()):
            constants.setdefault(feature, {})[value] = Constant(weight, tuple(logprobs))
        # Sorted, so that one model always gives one query.
        ordered = {name: dict(sorted(rows.items(), key=lambda row: row[0] or "")) for name, rows in constants.items()}
        return replace(model, constants=ordered)

    @cached_property
    def snapshot(self) -> Revision:
        """A copy in temporary tables, for a query that runs out of our sight and can't be written again."""
        with working(self.engine) as scratch:
            tables = Tables(*(scratch.table("snapshot", sql("SELECT * FROM $t", t=own)) for own in self.tables))
            scratch.keep(*tables)
        return Revision(self.engine, self.spec, tables, logprob_columns=self.logprob_columns)

    def text(self, request: Request, source: Source | None, ordered: bool) -> str:
        """The query's SQL. Sources with the same columns share all of it but their own name."""
        if source is None or source.parsers:
            return self.engine.text(request.compile(self.trained, source, ordered))
        slot = f"{PREFIX}slot_{self.id}"
        key = (request.query, json.dumps(request.options), tuple((source.types or {}).items()), source.row_key, ordered)
        if key not in self._texts:
            if len(self._texts) >= MAX_CACHED_QUERIES:
                self._texts.clear()
            query = request.compile(self.trained, replace(source, relation=table(slot)), ordered)
            self._texts[key] = self.engine.text(query)
        return self._texts[key].replace(slot, self.engine.text(from_item(source.relation)))


class Store(ABC):
    name: Name | None = None

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @abstractmethod
    def current(self) -> Revision:
        """The model as it is now."""

    @abstractmethod
    def claim(self, replace: bool) -> None:
        """Check that the model may be written, and keep other writers off it until the transaction ends."""

    @abstractmethod
    def save(self, revision: Revision, scratch: Scratch) -> None:
        """Make this the model. Its tables are scratch tables."""

    @abstractmethod
    def save_view(self, name: Name, request: Request, source: Source | None, replace: bool) -> None: ...

    @abstractmethod
    def drop(self) -> None: ...

    def pin(self) -> None:  # noqa: B027
        """Note that SQL which reads the model's tables is in the user's hands."""

    def owns(self, name: Name) -> bool:
        return False


class TemporaryStore(Store):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        # The newest is the model, unless the user rolls back the transaction that made it and dropped the one before.
        self._revisions: list[Revision] = []
        self._committed = False
        self._pinned = False

    def __del__(self) -> None:
        # The connection may be busy, so the next fit on it drops the tables.
        if self._revisions and not self._pinned:
            _ABANDONED.setdefault(self.engine.con, []).extend(t for each in self._revisions for t in each.tables)

    def pin(self) -> None:
        self._pinned = True

    def current(self) -> Revision:
        if (revision := self._live()) is None:
            raise Error("This model has been dropped, or its fit was rolled back. Fit it again.")
        return revision

    def _live(self) -> Revision | None:
        for revision in reversed(self._revisions):
            if self._committed or self.engine.locate(Name.of(revision.tables.counts)):
                return revision
        return None

    def claim(self, replace: bool) -> None:
        """Nobody else can reach a temporary model."""

    def save(self, revision: Revision, scratch: Scratch) -> None:
        scratch.keep(*revision.tables)
        scratch.adopt(*_ABANDONED.pop(self.engine.con, ()))
        if (earlier := self._live()) is not None:
            scratch.adopt(*earlier.tables)

        scratch.on_commit.append(partial(self._switch, revision, committed=not scratch.inside_transaction))

    def _switch(self, revision: Revision, committed: bool) -> None:
        self._committed = committed
        self._revisions = [revision] if committed else [*self._revisions, revision]

    def save_view(self, name: Name, request: Request, source: Source | None, replace: bool) -> None:
        raise Error("A view would outlive this temporary model. Fit it with name=, or use to_table().")

    def drop(self) -> None:
        for temporary in self.current().tables:
            self.engine.drop_temporary(temporary.name)
        self._committed = False
