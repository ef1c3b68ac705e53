"""A trained model, as the compiler sees it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from sqlnb.compiler.factors import Factors
from sqlnb.compiler.tables import LOGPROB_COLUMNS, ModelTables
from sqlnb.compiler.terms import Bias, Key, Term, terms_of
from sqlnb.syntax import Node, column, select


class Constant(NamedTuple):
    """A row of the logprobs table that was read back."""

    weight: float
    logprobs: tuple[float, ...]


Constants = Mapping[str, Mapping[str | None, Constant]]  # by feature, then by value


@dataclass(frozen=True, eq=False)
class Trained(ModelTables):
    # Small features are quicker to write into a query than to join. Without them, a query follows its tables.
    constants: Constants = field(default_factory=dict)
    categories: Mapping[Key, Sequence[str | None]] = field(default_factory=dict)  # in the crosses too large for that
    plan: str | None = None  # "lookup" or "aggregate", to overrule the choice

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.spec)

    @cached_property
    def factors(self) -> Factors:
        return Factors(self.spec, self.terms)

    @cached_property
    def bias(self) -> Bias:
        return Bias.of(self.spec)

    @cached_property
    def is_relative(self) -> bool:
        """Only differences between classes matter, so the first needs no evidence, unless its ln 0 would drown them."""
        return all(term.feature.alpha != 0 for term in self.terms)

    @property
    def scored_classes(self) -> range:
        return self.classes[1:] if self.is_relative else self.classes

    def logprob_rows(self, where: Node | None = None) -> Node:
        """The query for `with_constants`."""
        return select([*map(column, LOGPROB_COLUMNS), *self.logprobs()], self.tables.logprobs, where=where)

    def with_constants(self, rows: Iterable[Sequence[Any]]) -> Self:
        constants: dict[str, dict[str | None, Constant]] = {}
        # Sorted, so that one model always gives one query.
        for feature, value, weight, *logprobs in sorted(rows, key=lambda row: (row[0], row[1] is None, row[1] or "")):
            constants.setdefault(feature, {})[value] = Constant(weight, tuple(logprobs))
        return replace(self, constants=constants)

    def with_categories(self, keys: Sequence[Key], rows: Iterable[Sequence[Any]]) -> Self:
        """Each row has a key's place among the keys, and one of its labels."""
        categories: dict[Key, list[str | None]] = {}
        for at, label in sorted(rows, key=lambda row: (row[1] is None, row[1] or "")):
            categories.setdefault(keys[at], []).append(label)
        return replace(self, categories=categories)
