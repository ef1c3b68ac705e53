"""A trained model, as the compiler sees it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sqlnb.compiler.smoothing import logprob_columns
from sqlnb.compiler.terms import Level, Term, Words, terms_of
from sqlnb.engines.dialect import Dialect
from sqlnb.spec import Spec
from sqlnb.syntax import Node, case, column, quoted, sql

MAX_INLINE_CELLS = 4096  # in the table of one cross or one set of bins


class Tables(NamedTuple):
    counts: Node
    priors: Node
    logprobs: Node


class Constant(NamedTuple):
    """A row of the logprobs table that was read back."""

    weight: float
    logprobs: tuple[float, ...]


Constants = Mapping[str, Mapping[str | None, Constant]]  # by feature, then by value


@dataclass(frozen=True, eq=False)
class Trained:
    spec: Spec
    dialect: Dialect
    tables: Tables
    # Small features are quicker to write into a query than to join. Without them, a query follows its tables.
    constants: Constants = field(default_factory=dict)
    plan: str | None = None  # "lookup" or "aggregate", to overrule the choice
    stored_columns: Sequence[str] | None = None  # the logprobs table's, where they aren't the usual ones

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.spec)

    @cached_property
    def logprob_names(self) -> list[Node]:
        if self.stored_columns is not None:
            return list(map(quoted, self.stored_columns))
        return logprob_columns(self.spec, self.dialect)

    def logprobs(self, alias: str | None = None) -> list[Node]:
        """The logprobs table's column for each class."""
        return [column(name, alias) for name in self.logprob_names]

    @cached_property
    def has_impossibles(self) -> bool:
        return any(term.feature.alpha == 0 for term in self.terms)

    @property
    def relative(self) -> bool:
        """Only differences between classes matter, so the first needs no lookups, unless its ln 0 would drown them."""
        return not self.has_impossibles

    @property
    def scored_classes(self) -> range:
        return range(self.relative, len(self.spec.labels))

    @cached_property
    def inlined(self) -> set[Term]:
        """The discrete terms that are small enough to write into a query."""
        return {term for term in self.terms if isinstance(term, Level) and self._is_small(term)}

    def _is_small(self, term: Level) -> bool:
        rows = self.constants.get(term.name)
        if rows is None or any("\0" in value for value in rows if value):
            return False
        seen = zip(term.keys, zip(*map(term.split, rows), strict=True), strict=True)
        sizes = {key: len(key.labels or set(labels)) for key, labels in seen}
        searched = [size for key, size in sizes.items() if not key.labels]
        cells = math.prod(sizes[key] + 2 for key in term.keys)
        return max(searched, default=0) <= self.dialect.max_inline and cells <= 2 * MAX_INLINE_CELLS

    def small_features(self) -> Node:
        """The query for `constants`."""
        levels = [term for term in self.terms if isinstance(term, Level)]
        searched = [t.name for t in levels if len(t.keys) == 1 and not t.keys[0].labels]
        texts = [term.name for term in self.terms if isinstance(term, Words)]
        most = MAX_INLINE_CELLS
        limit = case([(sql("feature IN ($names)", names=searched), self.dialect.max_inline)] if searched else [], most)
        return sql(
            """SELECT feature, value, weight, $logprobs FROM $table WHERE feature IN (
                 SELECT feature FROM $table WHERE $wanted GROUP BY feature HAVING COUNT(*) <= $limit)""",
            logprobs=self.logprobs(),
            table=self.tables.logprobs,
            wanted=sql("feature NOT IN ($texts)", texts=texts) if texts else True,
            limit=limit,
        )
