"""Importance: how far each feature, at its weight, moves the probabilities of a typical training row."""

from __future__ import annotations

from statistics import NormalDist

from sqlglot import exp

from sqlnb.compiler.smoothing import by_feature
from sqlnb.compiler.terms import DOCUMENT, MEAN, VARIANCE, Level, Normal, Words
from sqlnb.compiler.trained import Trained
from sqlnb.source import Source
from sqlnb.syntax import (
    Each,
    Node,
    Steps,
    aliased,
    column,
    identifier,
    join,
    named,
    select,
    sql,
    step,
    total,
    union_all,
)

QUANTILES = 24  # that stand for a normal curve


def importance(model: Trained, source: Source | None = None, *, ordered: bool = False) -> Node:
    """One row for each feature, the most important first. It reads only the model's tables."""
    steps, dialect, terms = Steps(), model.dialect, model.terms
    shares = Each(identifier(f"share{at}") for at in range(len(model.spec.labels)))
    classes = steps.add(
        "class_shares",
        step("explaining/class_shares", priors=model.tables.priors, label=Each(model.spec.labels), share=shares),
    )
    arrays = {
        "feature": dialect.array([term.name for term in terms]),
        "weight": dialect.array([term.feature.weight for term in terms]),
        "position": dialect.array(range(len(terms))),
    }
    features = steps.add("features", dialect.unnest(sql("SELECT 1 AS one"), [], arrays))
    moves = _moves(model, steps, _evidence(model, steps, classes), classes)
    return steps.finish(step("explaining/importance", moves=moves, classes=classes, features=features))


def _evidence(model: Trained, steps: Steps, classes: Node) -> Node:
    dialect, size = model.dialect, len(model.spec.labels)
    holes = {
        "counts": model.tables.counts,
        "logprobs": model.tables.logprobs,
        "logprob": Each(model.logprob_names),
        "e": Each(identifier(f"e{at}") for at in range(size)),
    }
    parts = []
    if valued := [term for term in model.terms if not isinstance(term, Normal)]:
        wanted = sql("feature IN ($names)", names=[term.name for term in valued])
        if texts := [term.name for term in valued if isinstance(term, Words)]:
            tally = "$wanted AND NOT (feature IN ($texts) AND value = $document)"
            wanted = sql(tally, wanted=wanted, texts=texts, document=DOCUMENT)
        feature = column("feature", "l")
        values = step(
            "explaining/value_evidence",
            classes=classes,
            wanted=wanted,
            unit=by_feature({term.name: bool(getattr(term.feature, "unit", False)) for term in valued}),
            by_chance=by_feature({term.name: int(isinstance(term, Level)) for term in valued}, feature),
            alpha=by_feature({term.name: term.feature.alpha for term in valued}, feature),
            same_value=dialect.same(column("value", "l"), column("value", "o"), ""),
            size=size,
            **holes,
        )
        parts.append(steps.add("value_evidence", values))
    if len(valued) < len(model.terms):
        points = [NormalDist().inv_cdf((at + 0.5) / QUANTILES) for at in range(QUANTILES)]
        quantiles = steps.add("quantiles", dialect.unnest(sql("SELECT 1 AS one"), [], {"z": dialect.array(points)}))
        numbers = step(
            "explaining/number_evidence", quantiles=quantiles, size=QUANTILES, mean=MEAN, variance=VARIANCE, **holes
        )
        parts.append(steps.add("number_evidence", numbers))
    return steps.add("evidence", union_all(sql("SELECT * FROM $part", part=part) for part in parts))


def _moves(model: Trained, steps: Steps, evidence: Node, classes: Node) -> Node:
    """Each value's information: the divergence from the class shares of the probabilities that it alone gives."""
    fence, kept = model.dialect.fence, [column(name, "e") for name in ("feature", "n", "chance")]
    each = [column(f"e{at}") for at in range(len(model.spec.labels))]
    top = named(exp.Greatest(this=each[0], expressions=each[1:], ignore_nulls=True), "top")
    topped = steps.add("topped", fence(select([exp.Star(), top], evidence)))
    gaps = [named(sql("GREATEST($e - top, -100)", e=e), e.name) for e in each]
    bounded = steps.add("bounded", fence(select([*kept, *gaps], aliased(topped, "e"))), "An impossible class is finite")
    odds = [sql("$share * EXP($e)", share=column(f"share{at}"), e=e) for at, e in enumerate(each)]
    moved = total(sql("$odds * $e", odds=o, e=e) for o, e in zip(odds, each, strict=True))
    sums = select(
        [*kept, named(total(odds), "odds"), named(moved, "moved")], aliased(bounded, "e"), joins=[join(classes, "t")]
    )
    information = "SELECT feature, n, chance, moved / odds - LN(odds) AS information FROM $sums"
    return steps.add("moves", sql(information, sums=steps.add("sums", fence(sums))))
