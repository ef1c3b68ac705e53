"""Fit the numbers that turn a text feature's counts into evidence, on documents held out of those counts.

None of them changes the counts, and a lone document is held out by subtraction, so the text is counted only once.
"""

import math
from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms import AMOUNT, FEATURE, VALUE, comparable, comparable_counts, tokens_of
from sqlnb.compiler.terms.counted import LEAST_PURITY
from sqlnb.spec import Bag
from sqlnb.spec.features import MAX_FOCUS
from sqlnb.syntax import Each, Node, Steps, column, identifier, named, sql, step, union_all
from sqlnb.training.tuning.newton import Array, minimise
from sqlnb.training.tuning.sample import Sample
from sqlnb.training.tuning.text_corpus import Corpus

STEPS, TOLERANCE, DAMPING = 7, 0.02, 0.3
COVARIANCE = "SUM(odds * $a * $b) / SUM(odds) - SUM(odds * $a) * SUM(odds * $b) / (SUM(odds) * SUM(odds))"


class Dials(NamedTuple):
    """Five settings of a `Bag`, and `tilt`: each class's offset is that times the logarithm of its size."""

    weight: float
    phrase_weight: float
    char_weight: float
    alpha: float
    focus: float
    tilt: float


class Fit(NamedTuple):
    dials: Dials
    loss: float  # of the held-out documents, in all


LOGARITHMIC = ("weight", "phrase_weight", "char_weight", "alpha")  # fitted as logarithms, so that they stay positive
DOUBT = Dials(1.2, 1.0, 1.0, 1.5, 0.5, 0.4)  # how far from its usual value each may be, before any document is seen


def uses(steps: Steps, documents: Node, feature: Bag, sample: Sample) -> Node:
    """Each token of each document once, with its amount."""
    dialect, carried = sample.engine.dialect, ["row_id", "y", "fold", "weight"]
    term = tokens_of(feature, sample.spec)
    listed = term.tokens_in(steps, documents, carried, column("text"), dialect)
    once = """SELECT row_id, y, fold, weight, value, SUM(amount) AS amount
        FROM (SELECT row_id, y, fold, weight, $value AS value, $amount AS amount FROM $listed) AS sqlnb_listed
        WHERE value <> '' GROUP BY row_id, y, fold, weight, value"""
    value = comparable(column(VALUE), column(FEATURE), [term], dialect)
    query = sql(once, value=value, amount=column(AMOUNT), listed=listed)
    return steps.add("uses", query, materialized=dialect.materialized(True))


def held_out(corpus: Corpus, documents: Node, counts: Node, feature: Bag, alpha: float) -> Node:
    """The query for the documents' cells: each of their tokens in each class that has it."""
    steps, sample, bernoulli = Steps(), corpus.sample, feature.event == "bernoulli"
    holes: dict[str, Any] = {"classes": len(corpus.ln_sizes), "document": DOCUMENT, "least": LEAST_PURITY}
    holes["uses"] = uses(steps, documents, feature, sample)
    if sample.companions.sum() >= 1 and not bernoulli:
        # One customer's documents share tokens, so each is judged by the sample's other folds instead.
        marked = "SELECT row_id, y, 0 AS weight, value || '#' || CAST(fold AS TEXT) AS value, amount FROM $uses"
        holes["uses"], counts = sql(marked, **holes), _by_fold(corpus, feature)
    else:
        numbered = """SELECT feature, value, CAST(y AS TEXT) AS class, n
            FROM $counts AS c JOIN $labels AS k ON k.label = c.class"""
        pooled = comparable_counts(counts, [tokens_of(feature, sample.spec)], corpus.coded.dialect)
        counts = sql(numbered, counts=pooled, labels=corpus.labels)
    sized_by = sql("value = $document" if bernoulli else "value <> $document", **holes)
    balanced = steps.add("balanced", step("smoothing/balance", counts=counts, sized_by=sized_by, **holes))
    words = sql("SELECT * FROM $counts WHERE value <> $document AND n > 0", counts=balanced, **holes)
    parts = [step("tuning/text_cells", counts=words, complement=feature.event == "complement", **holes)]
    if bernoulli:
        parts.append(step("tuning/text_absent", counts=balanced, alpha=alpha, **holes))
    return steps.finish(union_all(sql("SELECT * FROM $part", part=steps.add("part", part)) for part in parts))


def _by_fold(corpus: Corpus, feature: Bag) -> Node:
    steps = Steps()
    tokens = uses(steps, corpus.first(corpus.counted), feature, corpus.sample)
    query = step("tuning/text_folds", name=feature.name, uses=tokens, folds=corpus.coded.folds)
    return corpus.scratch.table("fold_counts", steps.finish(query))


def evidence(cells: Node, dials: Dials) -> Node:
    return step("tuning/text_evidence", cells=cells, **dials._asdict())


def fit(corpus: Corpus, cells: Node, usual: Dials, start: Dials, given: Collection[str]) -> Fit:
    """The dials with the least held-out log-loss. With few documents they stay near the usual ones."""
    names = [name for name in Dials._fields if name not in given]
    holes = _derivatives(names) | {"documents": corpus.held, "classes": corpus.classes}

    def point(dials: Dials) -> Array:
        return np.array([math.log(getattr(dials, n)) if n in LOGARITHMIC else getattr(dials, n) for n in names])

    def dials_at(x: Array) -> Dials:
        values = {n: math.exp(v) if n in LOGARITHMIC else v for n, v in zip(names, x.tolist(), strict=True)}
        dials = start._replace(**values)
        return dials._replace(focus=min(dials.focus, MAX_FOCUS))

    def measure(x: Array, known: Array | None) -> tuple[float, Array, Array]:
        dials = dials_at(x)
        query = step("tuning/text_loss", evidence=evidence(cells, dials), weight=dials.weight, tilt=dials.tilt, **holes)
        loss, *sums = (float(value or 0) for value in corpus.sample.engine.rows(query)[0])
        gradient, upper = np.array(sums[: len(x)]), np.zeros((len(x), len(x)))
        upper[np.triu_indices(len(x))] = sums[len(x) :]
        # Where the loss is steep but straight, the last term keeps the step short.
        return loss, gradient, upper + np.triu(upper, 1).T + np.diag(DAMPING * np.abs(gradient))

    lower = np.array([0.0 if name == "focus" else -700.0 for name in names])
    ridge = np.array([getattr(DOUBT, name) ** -2 for name in names])
    best = minimise(measure, point(start), lower, ridge, point(usual), steps=STEPS, tolerance=TOLERANCE)
    return Fit(dials_at(best.point), best.loss)


def _derivatives(names: Sequence[str]) -> dict[str, Any]:
    """The holes of text_loss.sql for the gradient, and for the upper triangle of the Hessian."""
    slopes = [column(f"by_{name}") for name in names]
    gradient = [identifier(f"g{at}") for at in range(len(names))]
    pairs = combinations_with_replacement(slopes, 2)
    covariances = [named(sql(COVARIANCE, a=a, b=b), f"h{at}") for at, (a, b) in enumerate(pairs)]
    sums = [
        sql("SUM(w * $x)", x=column(name)) for name in [*(g.name for g in gradient), *(h.alias for h in covariances)]
    ]
    return {"slope": Each(slopes), "gradient": Each(gradient), "covariances": covariances, "sums": sums}
