"""The term of `Gaussian`: a row has a number, which is normal within each class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Self

from sqlglot import exp

from sqlnb.compiler.tables import MEAN, NUMBER, VARIANCE, ModelTables, pooled_over_classes
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, Entry
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.term import NewRows, Number, Parameter, Piece, Term, is_one_of
from sqlnb.compiler.terms.workspaces import Cell, Smoothing, TrainingRows
from sqlnb.dialects import Dialect, Match
from sqlnb.spec import Gaussian, Spec
from sqlnb.syntax.nodes import Node, Value, all_of, case, cast, column, identifier, named, total
from sqlnb.syntax.queries import Steps, select
from sqlnb.syntax.templates import Each, sql, step

ROUNDING = 1e-10  # a standard deviation under this share of the mean is rounding, and the numbers are all equal
IS_CONSTANT = sql("SQRT(variance) <= $rounding * ABS(mean)", rounding=ROUNDING)
TYPICAL_POINTS = 24  # the quantiles that stand for a normal curve
TAME = 1e3  # terms that are this much larger than their sum cost it 3 of its 15 digits


def height(weight: Number, variance: Number) -> Number:
    return -0.5 * weight * (math.log(variance) if isinstance(variance, float) else exp.Ln(this=variance))


def curvature(weight: Number, variance: Number) -> Number:
    return -0.5 * weight / variance


class Bell(NamedTuple):
    """The weighted log of a normal density, less what all classes share: height + curvature × (x - mean)²."""

    height: Number
    curvature: Number
    mean: Number

    def at(self, x: Node) -> Piece:
        return Piece(self.height, sql("$c * ($x - $mean) * ($x - $mean)", c=self.curvature, x=x, mean=self.mean))


def log_density(x: Node, weight: Node, mean: Node, variance: Node) -> Node:
    return total(Bell(height(weight, variance), curvature(weight, variance), mean).at(x))


@dataclass(frozen=True, eq=False)
class Normal(Term):
    feature: Gaussian

    @classmethod
    def of(cls, feature: Gaussian, spec: Spec) -> list[Self]:
        traits: dict[str, Any] = {"description": "number", "number_count": 1, "origin": feature.origin or 0.0}
        return [cls(feature.name, feature, formula="gaussian", counted_as=NUMBER, **traits)]

    def read(self, inputs: Inputs) -> list[str]:
        name, columns = self.feature.column, inputs.columns
        number = inputs.add_read((name, "number", None, None), columns.value(name, "number"))
        value = columns.finite(name, number, self.feature.limits)
        return [inputs.add_computed(self, sql("$x - $origin", x=value, origin=self.origin) if self.origin else value)]

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, cast(MEAN, "TEXT"), values[0])]

    def measures(self, values: Sequence[Node], rows: TrainingRows) -> list[Cell]:
        x = values[0]
        n, mean, variance = rows.total_weight(x), sql("AVG($x)", x=x), sql("VAR_POP($x)", x=x)
        if rows.weight is not None:
            mean = sql("SUM($x) / $n", x=rows.weighted(x), n=n)
            variance = step("counting/weighted_variance", w=rows.weight, x=x, n=n)
        return [Cell(self.name, NUMBER, n, sql("COUNT($x)", x=x), mean, variance)]

    @classmethod
    def smooth(cls, terms: Sequence[Self], smoothing: Smoothing) -> Node:
        own = """SELECT c.*, f.weight, f.ties FROM $counts AS c
            JOIN $features AS f ON f.feature = c.feature AND f.formula = 'gaussian'"""
        counts = smoothing.steps.add("gaussian_counts", sql(own, counts=smoothing.counts, features=smoothing.features))
        return smoothing.add(
            "gaussian",
            "gaussian",
            counts=counts,
            pooled=smoothing.steps.add("gaussian_pooled", pooled_over_classes(counts)),
            is_constant=IS_CONSTANT,
            rounding=ROUNDING,
            mean=MEAN,
            variance=VARIANCE,
        )

    @property
    def settings(self) -> dict[str, Value]:
        # A class that became constant after the fit is taken to be as wide as the others.
        return super().settings | {"ties": 1.0 if self.feature.ties is None else self.feature.ties}

    @classmethod
    def weigh(cls, terms: Sequence[Self], model: ModelTables, usual: list[Node]) -> tuple[list[exp.Join], list[Node]]:
        """An entry finds its row of means as any other does. This joins its row of variances too."""
        wanted = all_of([sql("value = $mark", mark=VARIANCE), is_one_of(terms)])
        variances, x = select([sql("*")], model.tables.logprobs, where=wanted), column(AMOUNT)
        evidence = [
            case([(sql("v.feature IS NULL"), other)], log_density(x, column("weight", "l"), mean, variance))
            for other, mean, variance in zip(usual, model.logprobs("l"), model.logprobs("v"), strict=True)
        ]
        same_feature = Match(column("feature", "v"), column(FEATURE))
        return [model.dialect.lookup(variances, "v", [same_feature], model.logprob_types)], evidence

    def pieces(self, values: Sequence[Node], parameter: Parameter, classes: range) -> list[dict[int, Piece]]:
        wanted = (VARIANCE, height), (VARIANCE, curvature), (MEAN, lambda weight, mean: mean)
        bells = [Bell(*(parameter(row, at, formula) for row, formula in wanted)) for at in classes]
        return [_multiplied_out(bells, values[0]) or {at: bell.at(values[0]) for at, bell in enumerate(bells)}]

    def power_label(self, power: int) -> str:
        """For the scorecard: what one coefficient of its evidence, a parabola, is multiplied by."""
        x = f"({self.feature.column} - {self.origin!r})" if self.origin else self.feature.column
        kept = ", kept within {!r} to {!r}".format(*self.feature.limits) if self.feature.limits else ""
        return (f"any number{kept}", f"times {x}", f"times {x} squared")[power]

    @classmethod
    def typical_evidence(cls, terms: Sequence[Self], model: ModelTables, steps: Steps, classes: Node) -> Node:
        points = [NormalDist().inv_cdf((at + 0.5) / TYPICAL_POINTS) for at in range(TYPICAL_POINTS)]
        shapes = zip(model.logprobs("m"), model.logprobs("v"), strict=True)
        query = step(
            "explaining/number_evidence",
            counts=model.tables.counts,
            logprobs=model.tables.logprobs,
            quantiles=steps.add("quantiles", model.dialect.small_table(["z"], [[z] for z in points])),
            size=TYPICAL_POINTS,
            mean=MEAN,
            variance=VARIANCE,
            density=Each(log_density(column("x"), column("weight", "m"), *shape) for shape in shapes),
            e=Each(identifier(f"e{at}") for at in model.classes),
        )
        return steps.add("number_evidence", query)

    @classmethod
    def drift_indexes(cls, terms: Sequence[Self], steps: Steps, old: Node, new: Node, rows: NewRows) -> list[Node]:
        relation, inputs = rows(terms)
        dialect, spans = inputs.columns.dialect, [sql("MAX($x) - MIN($x)", x=inputs.of(term)[0]) for term in terms]
        row = select([named(dialect.array(spans), "spans")], relation)
        arrays = {"feature": dialect.array([term.name for term in terms]), "span": cast(column("spans"), "DOUBLE[]")}
        ranges = steps.add("spans", dialect.unnest(row, [], arrays), "The range of each Gaussian feature's new numbers")
        return [steps.add("moment_indexes", step("drift/moments", old=pooled_over_classes(old), new=new, spans=ranges))]


def _multiplied_out(bells: Sequence[Bell], x: Node) -> dict[int, Piece] | None:
    """As ax² + bx + c, less the first class's, the bells take half the arithmetic. None if that would lose digits."""
    if not isinstance(bells[0].mean, float):
        return None
    steepness = [-bell.curvature for bell in bells]
    if max(steepness) > TAME * min(steepness) or any(-c * mean * mean >= TAME for _, c, mean in bells):
        return None
    first, *others = [(c, -2 * c * mean, h + c * mean * mean) for h, c, mean in bells]
    return {
        at: Piece(c - first[2], sql("$x * ($a * $x + $b)", x=x, a=a - first[0], b=b - first[1]))
        for at, (a, b, c) in enumerate(others, 1)
    }
