"""One state of a model. Any change makes a new one."""

import json
import secrets
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from types import SimpleNamespace
from typing import Any

from sqlglot import exp

from sqlnb.compiler.counting.shapes import category_shapes
from sqlnb.compiler.queries import Request
from sqlnb.compiler.scoring.arrays import crossed_categories
from sqlnb.compiler.scoring.inlining import small_features
from sqlnb.compiler.tables import Tables
from sqlnb.compiler.trained import Trained
from sqlnb.engines import Engine
from sqlnb.spec import SHAPES, Spec
from sqlnb.storage.history import History
from sqlnb.storage.scratch import working
from sqlnb.syntax import PREFIX, Name, Node, Source, cte, everything_in, table

MAX_CACHED_QUERIES = 32
INPUT = PREFIX + "input"


@dataclass
class Revision:
    engine: Engine
    spec: Spec
    tables: Tables
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    logprob_columns: Sequence[str] | None = None  # where they aren't the usual ones
    history: History = field(default_factory=History)
    _texts: dict[Hashable, str] = field(default_factory=dict)

    @property
    def following(self) -> Trained:
        """For the compiler, with no numbers read back."""
        return Trained(self.spec, self.engine.dialect, self.tables, self.logprob_columns)

    @cached_property
    def trained(self) -> Trained:
        """For the compiler, with the small features' numbers read back."""
        model = self.following
        model = model.with_constants(self.engine.rows(small_features(model)))
        keys, query = crossed_categories(model)
        return model if query is None else model.with_categories(keys, self.engine.rows(query))

    @cached_property
    def snapshot(self) -> "Revision":
        """A copy in temporary tables, for a query that runs out of our sight and can't be written again."""
        with working(self.engine) as scratch:
            tables = Tables(*(scratch.table("snapshot", everything_in(own)) for own in self.tables))
            scratch.keep(*tables)
        return Revision(self.engine, self.spec, tables, logprob_columns=self.logprob_columns)

    def records(self, query: str, source: Any = None, **options: Any) -> list[SimpleNamespace]:
        """The rows of one of the model's queries, by column name."""
        with self.prepared(Request(query, options), source) as text:
            names = [name.lower() for name in self.engine.column_names(text)]
            return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in self.engine.rows(text)]

    @contextmanager
    def prepared(self, request: Request, source: Source | None, ordered: bool = False) -> Iterator[str]:
        """SQL to run within the block."""
        with self.engine.prepared(request.compile(self.trained, source, ordered)) as query:
            yield self.engine.text(query)

    def text(self, request: Request, source: Source | None, ordered: bool) -> str:
        """The query's SQL. Queries and DataFrames are read through a first step, and share all the rest."""
        if source is None or source.parsers:
            return self.engine.text(request.compile(self.trained, source, ordered))
        if isinstance(source.relation, exp.Table) and not source.local:
            return self._cached(request, source, ordered)
        rest = self._cached(request, replace(source, relation=table(INPUT)), ordered)
        first = cte(INPUT, everything_in(source.relation), materialized=self.engine.dialect.materialized(False))
        return f"WITH {self.engine.text(first)},{rest.removeprefix('WITH')}"

    def _cached(self, request: Request, source: Source, ordered: bool) -> str:
        columns = tuple((source.types or {}).items()), tuple(source.sql_types.values()), source.row_key
        key = request.query, json.dumps(request.options), Name.of(source.relation), columns, ordered
        if key not in self._texts:
            if len(self._texts) >= MAX_CACHED_QUERIES:
                self._texts.clear()
            self._texts[key] = self.engine.text(request.compile(self.trained, source, ordered))
        return self._texts[key]


def with_shapes(engine: Engine, spec: Spec, counts: Node) -> Spec:
    """The spec with the shapes of the categories that were counted."""
    query = category_shapes(spec, counts, engine.dialect)
    rows = [] if query is None else sorted(engine.rows(query))
    return replace(spec, shapes={name: list(compress(SHAPES, found)) for name, *found in rows})
