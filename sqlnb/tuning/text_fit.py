"""Fit the numbers that turn a text feature's counts into evidence, on documents held out of those counts.

None of them changes the counts, and a document is held out by subtraction, so the text is counted only once.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from sqlnb.compiler.smoothing import LEAST_PURITY
from sqlnb.compiler.terms import AMOUNT, DOCUMENT, FEATURE, VALUE, Words
from sqlnb.compiler.tokens import tokens
from sqlnb.engines.dialect import Dialect
from sqlnb.engines.engine import Engine
from sqlnb.features import MAX_FOCUS, Text
from sqlnb.syntax import Each, Node, Steps, column, identifier, named, select, sql, step, union_all
from sqlnb.tuning.newton import Array, minimise

STEPS, TOLERANCE, DAMPING = 7, 0.01, 0.3
COVARIANCE = "SUM(odds * $a * $b) / SUM(odds) - SUM(odds * $a) * SUM(odds * $b) / (SUM(odds) * SUM(odds))"


class Dials(NamedTuple):
    """Four settings of `Text`, and `tilt`: each class's offset is that times the logarithm of its size."""

    weight: float
    phrase_weight: float
    alpha: float
    focus: float
    tilt: float


LOGARITHMIC = ("weight", "phrase_weight", "alpha")  # fitted as logarithms, so that they stay positive
DOUBT = Dials(1.2, 1.0, 1.5, 0.5, 0.4)  # how far from its usual value each may be, before any document is seen


def uses(steps: Steps, documents: Node, feature: Text, dialect: Dialect) -> Node:
    """Each token of each document once, with its amount."""
    carried = ["row_id", "y", "weight"]
    entry = {FEATURE: feature.name, VALUE: column("document"), AMOUNT: 1.0}
    long = select([*map(column, carried), *map(named, entry.values(), entry)], documents)
    listed = tokens(steps, long, carried, [Words(feature.name, feature)], dialect)
    once = """SELECT row_id, y, weight, $value AS value, SUM($amount) AS amount FROM $listed
        WHERE $value <> '' GROUP BY row_id, y, weight, $value"""
    query = sql(once, value=column(VALUE), amount=column(AMOUNT), listed=listed)
    return steps.add("uses", query, materialized=dialect.materializes or None)


def held_out(documents: Node, counts: Node, feature: Text, alpha: float, classes: int, dialect: Dialect) -> Node:
    """The query for the documents' cells. In `counts`, a class is its number."""
    steps, bernoulli = Steps(), feature.event == "bernoulli"
    holes = {"uses": uses(steps, documents, feature, dialect), "classes": classes, "document": DOCUMENT}
    sized_by = sql("value = $document" if bernoulli else "value <> $document", **holes)
    balanced = steps.add("balanced", step("balance", counts=counts, sized_by=sized_by, **holes))
    words = sql("SELECT * FROM $counts WHERE value <> $document AND n > 0", counts=balanced, **holes)
    present = step(
        "tune_text_cells", counts=words, complement=feature.event == "complement", least=LEAST_PURITY, **holes
    )
    parts = [present, step("tune_text_absent", counts=balanced, alpha=alpha, **holes)] if bernoulli else [present]
    return steps.finish(union_all(sql("SELECT * FROM $part", part=steps.add("part", part)) for part in parts))


def evidence(cells: Node, dials: Dials) -> Node:
    return step("tune_text_evidence", cells=cells, **dials._asdict())


def fit(
    engine: Engine, documents: Node, classes: Node, cells: Node, usual: Dials, start: Dials, free: Collection[str]
) -> tuple[Dials, float]:
    """The dials with the least held-out log-loss, and that loss. With few documents they stay near the usual ones."""
    names = [name for name in Dials._fields if name in free]
    slopes = [column(f"by_{name}") for name in names]
    gradient = [identifier(f"g{at}") for at in range(len(names))]
    pairs = combinations_with_replacement(slopes, 2)
    covariances = [named(sql(COVARIANCE, a=a, b=b), f"h{at}") for at, (a, b) in enumerate(pairs)]
    sums = [sql("SUM(w * $x)", x=column(name)) for name in [*gradient, *(item.alias for item in covariances)]]
    holes = {"slope": Each(slopes), "gradient": Each(gradient), "covariances": covariances, "sums": sums}

    def point(dials: Dials) -> Array:
        return np.array([math.log(getattr(dials, n)) if n in LOGARITHMIC else getattr(dials, n) for n in names])

    def dials_at(x: Array) -> Dials:
        dials = start._replace(
            **{n: math.exp(v) if n in LOGARITHMIC else float(v) for n, v in zip(names, x, strict=True)}
        )
        return dials._replace(focus=min(dials.focus, MAX_FOCUS))

    def measure(x: Array) -> tuple[float, Array, Array]:
        dials = dials_at(x)
        tables = {"documents": documents, "classes": classes, "evidence": evidence(cells, dials)}
        (row,) = engine.rows(step("tune_text_loss", weight=dials.weight, tilt=dials.tilt, **tables, **holes))
        slope, upper = np.array(row[1 : len(x) + 1]), np.zeros((len(x), len(x)))
        upper[np.triu_indices(len(x))] = row[len(x) + 1 :]
        # Where the loss is steep but straight, the last term keeps a step to a factor of about e.
        return row[0], slope, upper + np.triu(upper, 1).T + np.diag(np.abs(slope) * DAMPING)

    lower = np.array([0.0 if name == "focus" else -700.0 for name in names])
    ridge = np.array([getattr(DOUBT, name) ** -2 for name in names])
    best = minimise(measure, point(start), lower, ridge, point(usual), steps=STEPS, tolerance=TOLERANCE)
    return dials_at(best.point), best.loss
