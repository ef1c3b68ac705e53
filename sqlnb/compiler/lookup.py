"""The lookup plan: find each term's evidence and add it up within the row. It is the fast plan for tables.

A small term's numbers are written into the query, where the model has them; any other term is one join.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from sqlnb.compiler.inlining import BUNDLE_CELLS, Tabled, bundles, from_lists, from_rows, inline
from sqlnb.compiler.inputs import Inputs
from sqlnb.compiler.smoothing import stamp
from sqlnb.compiler.terms import MEAN, VARIANCE, Amounts, Level, Normal, Term
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import PREFIX, Node, Steps, all_of, column, join, literal, named, select, sql, total

# What scoring needs from a row of the logprobs table: as SQL over its weight and one class's cell, and in Python.
FORMULAS: dict[str, tuple[str, Callable[[float, float], float]]] = {
    "cell": ("$cell", lambda weight, cell: cell),
    "evidence": ("weight * $cell", lambda weight, cell: weight * cell),
    "precision": ("-0.5 * weight / $cell", lambda weight, cell: -0.5 * weight / cell),
    "height": ("-0.5 * weight * LN($cell)", lambda weight, cell: -0.5 * weight * math.log(cell)),
}
BUNDLE_FROM_CLASSES = 8
MAX_DOUBLED_TERMS = 100  # past this, writing a sum twice costs more in planning than it saves

Piece = tuple[Any, Node]  # of one number's evidence: the part that is the same for every value, and the rest


class Lookups:
    """For each class, the addends of its score; and the positions and joins that they read."""

    def __init__(self, model: Trained, terms: Sequence[Term], steps: Steps, inputs: Inputs) -> None:
        self.model, self.inputs, self.dialect = model, inputs, model.dialect
        self.classes = range(len(model.spec.labels))
        self.joins: list[Node] = []
        self._tabled: list[Tabled] = []
        self._parameters: list[tuple[str, Node]] = []

        stale = literal("These model tables were made with another spec than this query. Export the query again.")
        bias = model.spec.target, stamp(model.spec)
        self.addends = [[self._parameter(*bias, at, "cell", self.dialect.fail(stale, "DOUBLE"))] for at in self.classes]
        small = [term for term in terms if isinstance(term, Level) and term in model.inlined]
        self.unlisted = [term for term in terms if term not in model.inlined]
        for term in self.unlisted:
            if isinstance(term, Level):
                self._join(term)
            elif isinstance(term, Amounts):
                self._amounts(term)
        self.positions = self._inline(small)
        for joined, columns in bundles(self._tabled, model.scored_classes):
            self.joins.append(joined)
            for at, value in columns.items():
                self.addends[at].append(value)
        self._normals([term for term in terms if isinstance(term, Normal)])
        self._join_parameters(steps)

    def _inline(self, terms: Sequence[Level]) -> dict[str, Node]:
        positions, listed = inline(self.model, terms, self.inputs)
        many_classes = self.dialect.vectorized and len(self.classes) >= BUNDLE_FROM_CLASSES
        if many_classes and len(listed) + len(self.joins) <= self.dialect.max_joins:
            self._tabled += (from_lists(term, self.dialect) for term in listed)
        else:
            for term in listed:
                for at, cells in term.evidence.items():
                    self.addends[at].append(self.dialect.pick(term.position, cells))
        return positions

    def _join(self, term: Level) -> None:
        alias, cells = f"l{len(self.joins)}", self.model.logprobs()
        keys = term.unlabel(column("value"), self.dialect)
        columns = [named(key, f"{PREFIX}key{at}") for at, key in enumerate(keys)]
        for at in self.model.scored_classes:
            cell = sql("$cell - $first", cell=cells[at], first=cells[0]) if self.model.relative else cells[at]
            columns.append(named(sql("weight * $cell", cell=cell), f"{PREFIX}e{at}"))
        side = select(columns, self.model.tables.logprobs, where=sql("feature = $name", name=term.name))
        cells_known = math.prod((key.size or 0) if key.labels else math.inf for key in term.keys)
        if self.dialect.vectorized and cells_known <= BUNDLE_CELLS:
            self._tabled.append(from_rows(term, side, self.model, self.inputs))
            return
        for at in self.model.scored_classes:
            self.addends[at].append(sql("COALESCE($found, 0)", found=column(f"{PREFIX}e{at}", alias)))
        matches = []
        for at, (key, value) in enumerate(zip(term.keys, self.inputs.of(term), strict=True)):
            stored = column(f"{PREFIX}key{at}", alias)
            if term.feature.missing and not key.labels:
                matches.append(self.dialect.same(stored, value, 0 if key.is_integer else ""))
            else:
                matches.append(sql("$stored = $value", stored=stored, value=value))
        self.joins.append(join(side, alias, all_of(matches), "LEFT"))

    def _amounts(self, term: Amounts) -> None:
        for name, x in zip(term.feature.columns, self.inputs.of(term), strict=True):
            for at in self.classes:
                each = self._parameter(term.name, name, at, "evidence")
                self.addends[at].append(sql("COALESCE($x * $each, 0)", x=x, each=each))

    def _normals(self, terms: Sequence[Normal]) -> None:
        densities = [self._density(term) for term in terms]
        for at in self.classes:
            if not (pieces := [density[at] for density in densities if at in density]):
                continue
            careful = total(sql("COALESCE($height + $rest, 0)", height=height, rest=rest) for height, rest in pieces)
            if self.dialect.vectorized and len(pieces) <= MAX_DOUBLED_TERMS:
                # Guarding each term against NULL costs more than its arithmetic, so only rows with a NULL pay for it.
                heights, rests = zip(*pieces, strict=True)
                quick = total([total(map(literal, heights)), total(rests)])
                careful = sql("COALESCE($quick, $careful)", quick=quick, careful=careful)
            self.addends[at].append(careful)

    def _density(self, term: Normal) -> dict[int, Piece]:
        """The log density by class, up to what all the classes share."""
        x = self.inputs.of(term)[0]
        wanted = (VARIANCE, "height"), (VARIANCE, "precision"), (MEAN, "cell")
        shapes = [[self._parameter(term.name, value, at, formula) for value, formula in wanted] for at in self.classes]
        if term.name in self.model.constants and _is_tame(shapes):
            # Multiplied out, less the first class's, it takes half the arithmetic.
            powers = [(h + p * m * m, -2 * p * m, p) for h, p, m in shapes]
            gaps = {at: [a - b for a, b in zip(powers[at], powers[0], strict=True)] for at in self.classes[1:]}
            return {at: (c, sql("$x * ($a * $x + $b)", x=x, a=a, b=b)) for at, (c, b, a) in gaps.items()}
        square = "$p * ($x - $m) * ($x - $m)"
        return {at: (h, sql(square, x=x, p=p, m=m)) for at, (h, p, m) in enumerate(shapes)}

    def _parameter(self, feature: str, value: str, at: int, formula: str, default: Any = 0.0) -> Any:
        """A single number of the model's: itself if it is known, or else a column of the parameters' row."""
        template, compute = FORMULAS[formula]
        if (row := self.model.constants.get(feature, {}).get(value)) is not None:
            return compute(row.weight, row.logprobs[at])
        number = sql(
            "COALESCE(MIN(CASE WHEN feature = $feature AND value = $value THEN $number END), $default)",
            feature=feature,
            value=value,
            number=sql(template, cell=column(self.model.logprob_names[at])),
            default=default,
        )
        alias = f"{PREFIX}p{len(self._parameters)}"
        self._parameters.append((feature, named(number, alias)))
        return column(alias)

    def _join_parameters(self, steps: Steps) -> None:
        size = self.dialect.max_columns
        for start in range(0, len(self._parameters), size):
            features, values = zip(*self._parameters[start : start + size], strict=True)
            ours = sql("feature IN ($names)", names=list(dict.fromkeys(features)))
            row = select(values, self.model.tables.logprobs, where=ours)
            self.joins.append(join(steps.add("parameters", row, "The model's single numbers, as one row"), f"p{start}"))


def _is_tame(shapes: Sequence[Sequence[float]]) -> bool:
    """Whether normal densities, as (height, precision, mean), keep 12 digits when they are multiplied out."""
    precisions = [-precision for _, precision, _ in shapes]
    return max(precisions) <= 1e3 * min(precisions) and all(-p * mean * mean < 1e3 for _, p, mean in shapes)
