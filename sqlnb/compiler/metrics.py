"""Judge a model on labelled rows. Every figure comes from the confusion counts or from the ranking of the rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.predictions import decide
from sqlnb.compiler.scores import Scored, class_value
from sqlnb.compiler.terms import target_key
from sqlnb.compiler.trained import Trained
from sqlnb.decisions import Rule
from sqlnb.errors import Error
from sqlnb.names import distinct_names
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Each, Node, case, cast, column, literal, named, select, sql, step

EPSILON = 2.220446049250313e-16
LABEL, WEIGHT = PREFIX + "label", PREFIX + "row_weight"


def metrics(
    model: Trained,
    source: Source,
    *,
    ordered: bool = False,
    by_class: bool = False,
    threshold: float | None = None,
    weighted: bool = True,
) -> Node:
    """One row of figures, or one for each class."""
    judged = Judged(model, source, threshold, weighted)
    steps, positive = judged.steps, judged.positive
    ranking = judged.ranking(judged.classes if by_class else judged.described)
    areas = steps.add("areas", step("areas", ranking=ranking))
    classes = steps.add("class_metrics", step("class_metrics", confusion=judged.confusion, areas=areas))
    if not by_class:
        described = True if positive is None else sql("class_no = $positive", positive=positive)
        return steps.finish(step("metrics", classes=classes, described=described, usable=judged.usable()))
    listing = """SELECT $class AS class, class_precision AS "precision", class_recall AS recall, f1_score, roc_auc,
        n_rows FROM $classes WHERE $usable ORDER BY class_no, unseen"""
    return steps.finish(sql(listing, classes=classes, usable=judged.usable(), **{"class": _class(model.spec)}))


def confusion_matrix(model: Trained, source: Source, *, ordered: bool = False, threshold: float | None = None) -> Node:
    judged = Judged(model, source, threshold)
    cell = "SUM(CASE WHEN predicted = $at THEN n ELSE 0 END)"
    names = distinct_names(f"predicted_{label}" for label in model.spec.labels)
    holes = {
        "class": _class(model.spec),
        "count": Each(cast(sql(cell, at=at), "DOUBLE" if judged.weighted else "BIGINT") for at in judged.classes),
        "name": Each(map(model.dialect.user_column, names)),
    }
    return judged.steps.finish(
        step("confusion_matrix", confusion=judged.confusion, priors=model.tables.priors, **holes)
    )


def roc_curve(model: Trained, source: Source, *, ordered: bool = False, points: int | None = None) -> Node:
    judged = Judged(model, source)
    along = "CEIL(LEAST(COALESCE(recall, 0) + COALESCE(false_positive_rate, 0), 2) * $points / 2)"
    holes = {
        "ranking": judged.ranking(judged.described),
        "stretch": sql(along, points=points) if points else column("probability"),
        "class": class_value(model.spec, column("class_no")),
    }
    return judged.steps.finish(step("roc_curve", usable=judged.usable(), **holes))


def calibration(model: Trained, source: Source, *, ordered: bool = False, bins: int = 10) -> Node:
    """Of the positive class's probability or, past two classes, of the prediction's."""
    judged = Judged(model, source)
    claimed = column("predicted") if judged.positive is None else literal(judged.positive)
    holes = {"claimed": claimed, "probability": judged.probability(claimed), "weight": judged.weight}
    return judged.steps.finish(step("calibration", judged=judged.table, bins=bins, usable=judged.usable(), **holes))


def has_weights(spec: Spec, source: Source) -> bool:
    """Whether the source has the column that weighted the training rows. One of unknown columns is taken to."""
    try:
        return spec.weight is not None and bool(source.find(spec.weight))
    except Error:
        return False


class Judged:
    """The labelled rows, scored: `actual` and `predicted` as class numbers, and a probability for each class.

    A label that training never saw has the number after the last class's, and its text in `unseen`.
    """

    def __init__(self, model: Trained, source: Source, threshold: float | None = None, weighted: bool = True) -> None:
        self.model, spec = model, model.spec
        self.classes = range(len(spec.labels))
        self.positive = None if spec.positive is None else spec.labels.index(spec.positive)
        self.described = self.classes if self.positive is None else [self.positive]
        self.weighted = weighted and has_weights(spec, source)
        self.weight = column("weight") if self.weighted else literal(1)

        columns, key = Columns(source, spec.types, model.dialect, training=True), target_key(spec)
        carry = {LABEL: key.label(key.compute(key.read(columns), model.dialect))}
        if self.weighted:
            carry[WEIGHT] = columns.weight(str(spec.weight))
        scored = Scored(model, source, [], carry=carry)
        label, self.steps = column(LABEL), scored.rows.steps
        values = {
            "actual": sql("COALESCE($at - 1, $n)", at=model.dialect.position(label, spec.labels), n=len(spec.labels)),
            "unseen": case([(sql("$label NOT IN ($known)", label=label, known=list(spec.labels)), label)]),
            "predicted": decide(scored, Rule.of(spec, threshold))[0],
            **{f"p{at}": scored.probability(at) for at in self.classes},
        }
        counted = sql("$label IS NOT NULL", label=label)
        if self.weighted:
            values["weight"] = column(WEIGHT)
            counted = sql("$labelled AND $weight > 0", labelled=counted, weight=column(WEIGHT))
        rows = select(map(named, values.values(), values), scored.rows.table, where=counted)
        self.table = self.steps.add(
            "judged", rows, "The labelled rows", materialized=model.dialect.materializes or None
        )

    def probability(self, number: Node) -> Node:
        return case(((at, column(f"p{at}")) for at in self.classes), 0.0, of=number)

    @cached_property
    def confusion(self) -> Node:
        holes = {"weight": self.weight, "probability": self.probability(column("actual")), "epsilon": EPSILON}
        return self.steps.add("confusion", step("confusion", judged=self.table, **holes))

    def ranking(self, classes: Sequence[int]) -> Node:
        dialect = self.model.dialect
        arrays = {
            "class_no": dialect.array(classes),
            "probability": dialect.array([column(f"p{at}") for at in classes]),
        }
        long = dialect.unnest(self.table, [column("actual"), *[self.weight] * self.weighted], arrays)
        hit = "SELECT *, CAST(CASE WHEN actual = class_no THEN 1 ELSE 0 END AS DOUBLE) AS hit FROM $long"
        chances = self.steps.add("chances", sql(hit, long=long))
        return self.steps.add("ranking", step("ranking", chances=chances, weight=self.weight))

    def usable(self) -> Node:
        spec, fail = self.model.spec, self.model.dialect.fail
        classes = ", ".join(map(repr, spec.labels[:10])) + ", ..." * (len(spec.labels) > 10)
        no_match = sql(
            "$before || MIN(unseen) || $after",
            before=f"Column {spec.target!r} holds labels such as '",
            after=f"', which match no class of the model ({classes}). Spell them as in training.",
        )
        no_labels = literal(f"Column {spec.target!r} has no label in any row, so there is nothing to judge by.")
        holes = {"no_labels": fail(no_labels, "INT"), "no_match": fail(no_match, "INT")}
        check = self.steps.add("usable", step("usable", confusion=self.confusion, **holes))
        return sql("(SELECT usable FROM $check)", check=check)


def _class(spec: Spec) -> Node:
    """The class of `class_no` or `unseen`, in the target's own type."""
    unseen = cast(column("unseen"), spec.target_type)
    return sql("COALESCE($known, $unseen)", known=class_value(spec, column("class_no")), unseen=unseen)
