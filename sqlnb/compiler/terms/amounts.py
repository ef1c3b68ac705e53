"""The term of `Counts`: a row has an amount of each of a fixed set of things."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from sqlnb.compiler.terms.counted import CountedTerm
from sqlnb.compiler.terms.entries import Entry
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.keys import Key
from sqlnb.compiler.terms.level import Level
from sqlnb.compiler.terms.term import Parameter, Piece, Term
from sqlnb.compiler.terms.workspaces import Cell, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Bernoulli, Counts, Spec
from sqlnb.syntax import Node, cast, sql


@dataclass(frozen=True, eq=False)
class Amounts(CountedTerm):
    feature: Counts

    @classmethod
    def of(cls, feature: Counts, spec: Spec) -> list[Term]:
        if feature.event == "bernoulli":  # where only presence counts, each column is a flag of its own
            flag = partial(Bernoulli, weight=feature.weight, alpha=feature.alpha, missing=False, shrink=False)
            return [Level.of(flag(name), spec, Key(name, "present", "number"))[0] for name in feature.columns]
        amounts = cls(
            feature.name,
            feature,
            formula="complement" if feature.event == "complement" else "lidstone",
            wording="$value || COALESCE(' = ' || $number, ' is missing')",
            description=f"counts, {feature.event}",
            number_count=len(feature.columns),
            item_columns=len(feature.columns),
        )
        return [amounts]

    def read(self, inputs: Inputs) -> list[str]:
        return [inputs.add_plain(("count", name), inputs.columns.count(name)) for name in self.feature.columns]

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, cast(name, "TEXT"), x) for name, x in self._by_column(values)]

    def measures(self, values: Sequence[Node], rows: TrainingRows) -> list[Cell]:
        return [
            Cell(self.name, name, sql("SUM($x)", x=rows.weighted(x)), sql("COUNT($x)", x=x))
            for name, x in self._by_column(values)
        ]

    def pieces(self, values: Sequence[Node], parameter: Parameter, classes: range) -> list[dict[int, Piece]]:
        return [
            {at: Piece(0, sql("$x * $each", x=x, each=parameter(name, at, operator.mul))) for at in classes}
            for name, x in self._by_column(values)
        ]

    def _by_column(self, values: Sequence[Node]) -> Iterable[tuple[str, Node]]:
        return zip(self.feature.columns, values, strict=True)
