"""The term that every row has: each class's share of the training rows, and any tuned offset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlnb.compiler.tables import ALL_ROWS
from sqlnb.compiler.terms.entries import Entry
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.term import Term
from sqlnb.compiler.terms.workspaces import Cell, Smoothing, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Categorical, Spec
from sqlnb.syntax import Node, cast, literal, sql


@dataclass(frozen=True, eq=False)
class Bias(Term):
    """It goes by the target's name."""

    stamp: str  # its `value`, by which a scoring query knows that the table is the one it was written for

    @classmethod
    def of(cls, spec: Spec) -> Self:
        stamp = f"(bias, spec {spec.fingerprint})"
        return cls(
            spec.target, Categorical(spec.target), stamp, formula="bias", wording="'base rate'", counted_as=ALL_ROWS
        )

    def stamp_in(self, dialect: Dialect) -> Node:
        return dialect.fragments.tuned("stamp", "What the logprobs table is stamped with.", lambda: literal(self.stamp))

    def read(self, inputs: Inputs) -> list[str]:
        return []

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, cast(self.stamp, "TEXT"), cast(1, "DOUBLE"))]

    def measures(self, values: Sequence[Node], rows: TrainingRows) -> list[Cell]:
        return [Cell(self.name, ALL_ROWS, rows.total_weight(), sql("COUNT(*)"))]

    def item(self, value: Node, context: Sequence[Node], dialect: Dialect) -> Node:
        return cast(None, "TEXT")

    @classmethod
    def smooth(cls, terms: Sequence[Self], smoothing: Smoothing) -> Node:
        return smoothing.add(
            "bias", "bias", priors=smoothing.priors, target=terms[0].name, stamp=terms[0].stamp_in(smoothing.dialect)
        )


@dataclass(frozen=True, eq=False)
class TalliedBias(Bias):
    """Counted as one more entry of each row, which needs no pass of its own."""

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, cast(ALL_ROWS, "TEXT"), cast(1, "DOUBLE"))]
