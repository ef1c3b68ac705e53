"""Labelled rows, scored: what all the metrics are computed from."""

from __future__ import annotations

from dataclasses import dataclass

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.predictions import decide
from sqlnb.compiler.scores import Scored
from sqlnb.compiler.terms import target_key
from sqlnb.compiler.trained import Trained
from sqlnb.decisions import Rule
from sqlnb.errors import Error
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, case, column, named, select, sql

LABEL, WEIGHT = PREFIX + "label", PREFIX + "row_weight"


@dataclass(frozen=True)
class Judgements:
    """A table or query with `actual` and `predicted` as class numbers, probabilities p0, p1... and maybe `weight`.

    A label that training never saw has the number after the last class's, and its text in `unseen`.
    """

    rows: Node
    weighted: bool


def judgements(model: Trained, source: Source, threshold: float | None = None, weighted: bool = True) -> Judgements:
    spec, dialect, label = model.spec, model.dialect, column(LABEL)
    weighted = weighted and has_weights(spec, source)
    columns = Columns(source, spec.reading, dialect, training=True)
    carry = {LABEL: label_of(spec, columns)} | ({WEIGHT: columns.weight(str(spec.weight))} if weighted else {})
    scored = Scored(model, source, [], carry=carry)
    values = {
        "actual": sql("COALESCE($at - 1, $n)", at=dialect.position(label, spec.labels), n=len(spec.labels)),
        "unseen": case([(sql("$label NOT IN ($known)", label=label, known=list(spec.labels)), label)]),
        "predicted": decide(scored, Rule.of(spec, threshold))[0],
        **{f"p{at}": scored.probability(at) for at in scored.classes},
    }
    counted = sql("$label IS NOT NULL", label=label)
    if weighted:
        values["weight"] = column(WEIGHT)
        counted = sql("$labelled AND $weight > 0", labelled=counted, weight=column(WEIGHT))
    rows = select(map(named, values.values(), values), scored.rows.table, where=counted)
    return Judgements(scored.rows.steps.finish(rows), weighted)


def label_of(spec: Spec, columns: Columns) -> Node:
    """A row's class, spelt as in the model tables."""
    key = target_key(spec)
    return key.label(key.compute(key.read(columns), columns.dialect))


def has_weights(spec: Spec, source: Source) -> bool:
    """Whether the source has the column that weighted the training rows. One of unknown columns is taken to."""
    try:
        return spec.weight is not None and bool(source.find(spec.weight))
    except Error:
        return False
