"""Judge a model on labelled rows. Every figure comes from the confusion counts or from the ranking of the rows."""

import sys
from collections.abc import Sequence
from functools import cached_property

from sqlnb.compiler.judging.judgements import Judgements, judgements
from sqlnb.compiler.scoring.scores import class_value
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import Each, Node, Source, Steps, case, cast, column, literal, sql, step, union_all

EPSILON = sys.float_info.epsilon
MAX_SORTS = 8  # with more classes, one partitioned sort is quicker than a plain one for each
Labelled = Source | Judgements  # rows to score, or ones that have been


def metrics(
    model: Trained,
    source: Labelled,
    *,
    ordered: bool = False,
    by_class: bool = False,
    threshold: float | None = None,
    weighted: bool = True,
) -> Node:
    """One row of figures, or one for each class."""
    judge = Judge(model, source, threshold, weighted)
    steps, positive = judge.steps, judge.positive
    areas = judge.areas(judge.classes if by_class else judge.described)
    classes = steps.add("class_metrics", step("judging/class_metrics", confusion=judge.confusion, areas=areas))
    if not by_class:
        described = True if positive is None else sql("class_no = $positive", positive=positive)
        return steps.finish(step("judging/metrics", classes=classes, described=described, usable=judge.usable()))
    listing = """SELECT $class AS class, class_precision AS "precision", class_recall AS recall, f1_score, roc_auc,
        n_rows FROM $classes WHERE $usable ORDER BY class_no, unseen"""
    return steps.finish(sql(listing, classes=classes, usable=judge.usable(), **{"class": _class(model)}))


def confusion_matrix(
    model: Trained, source: Labelled, *, ordered: bool = False, threshold: float | None = None
) -> Node:
    judge = Judge(model, source, threshold)
    cell = "SUM(CASE WHEN predicted = $at THEN n ELSE 0 END)"
    holes = {
        "class": _class(model),
        "count": Each(cast(sql(cell, at=at), "DOUBLE" if judge.weighted else "BIGINT") for at in judge.classes),
        "name": Each(model.dialect.user_columns(f"predicted_{label}" for label in model.spec.labels)),
    }
    return judge.steps.finish(
        step("judging/confusion_matrix", confusion=judge.confusion, priors=model.tables.priors, **holes)
    )


def roc_curve(model: Trained, source: Labelled, *, ordered: bool = False, points: int | None = None) -> Node:
    judge = Judge(model, source)
    along = "CEIL(LEAST(COALESCE(recall, 0) + COALESCE(false_positive_rate, 0), 2) * $points / 2)"
    holes = {
        "ranking": judge.ranking(judge.described),
        "stretch": sql(along, points=points) if points else column("probability"),
        "class": class_value(model.spec, column("class_no")),
    }
    return judge.steps.finish(step("judging/roc_curve", usable=judge.usable(), **holes))


def calibration(model: Trained, source: Labelled, *, ordered: bool = False, bins: int = 10) -> Node:
    """Of the positive class's probability or, past two classes, of the prediction's."""
    judge = Judge(model, source)
    claimed = column("predicted") if judge.positive is None else literal(judge.positive)
    holes = {"claimed": claimed, "probability": judge.probability(claimed), "weight": judge.weight}
    return judge.steps.finish(
        step("judging/calibration", judged=judge.table, bins=bins, usable=judge.usable(), **holes)
    )


class Judge:
    """The steps that the queries above share."""

    def __init__(self, model: Trained, source: Labelled, threshold: float | None = None, weighted: bool = True) -> None:
        self.model, self.steps, spec = model, Steps(), model.spec
        self.classes = model.classes
        self.positive = None if spec.positive is None else spec.labels.index(spec.positive)
        self.described = self.classes if self.positive is None else [self.positive]
        if isinstance(source, Judgements):
            self.table = source.rows
        else:
            source, once = judgements(model, source, threshold, weighted), model.dialect.materialized(True)
            self.table = self.steps.add("judged", source.rows, "The labelled rows", materialized=once)
        self.weighted = source.weighted
        self.weight = column("weight") if self.weighted else literal(1)

    def probability(self, number: Node) -> Node:
        return case(((at, column(f"p{at}")) for at in self.classes), 0.0, of=number)

    @cached_property
    def confusion(self) -> Node:
        holes = {"weight": self.weight, "probability": self.probability(column("actual")), "epsilon": EPSILON}
        return self.steps.add("confusion", step("judging/confusion", judged=self.table, **holes))

    def ranking(self, classes: Sequence[int]) -> Node:
        return self.steps.add("ranking", step("judging/ranking", chances=self._chances(classes), weight=self.weight))

    def areas(self, classes: Sequence[int]) -> Node:
        if self.weighted:
            return self.steps.add("areas", step("judging/areas", ranking=self.ranking(classes)))
        if self.model.dialect.materializes and len(classes) <= MAX_SORTS:  # so the rows can be read again
            batches: Sequence[Sequence[int]] = [[at] for at in classes]
        else:
            batches = [classes]
        apart = [column("class_no")] if len(batches[0]) > 1 else []
        parts = (step("judging/rank_areas", chances=self._chances(batch), apart=apart) for batch in batches)
        return self.steps.add("areas", union_all(parts))

    def _chances(self, classes: Sequence[int]) -> Node:
        """Each row's probability of each of the classes, and 1 or 0 for whether it is of that class."""
        kept = [column("actual"), self.weight] if self.weighted else [column("actual")]
        lists = {"class_no": classes, "probability": [column(f"p{at}") for at in classes]}
        long = self.model.dialect.unnest_lists(self.table, kept, lists)
        hit = "SELECT *, CAST(CAST(actual = class_no AS INT) AS DOUBLE) AS hit FROM $long"
        return self.steps.add("chances", sql(hit, long=long))

    def usable(self) -> Node:
        spec, fail = self.model.spec, self.model.dialect.fail
        classes = ", ".join(map(repr, spec.labels[:10])) + (", ..." if len(spec.labels) > 10 else "")
        no_match = sql(
            "$before || MIN(unseen) || $after",
            before=f"Column {spec.target!r} holds labels such as '",
            after=f"', which match no class of the model ({classes}). Spell them as in training.",
        )
        no_labels = literal(f"Column {spec.target!r} has no label in any row, so there is nothing to judge by.")
        holes = {"no_labels": fail(no_labels, "INT"), "no_match": fail(no_match, "INT")}
        check = self.steps.add("usable", step("judging/usable", confusion=self.confusion, **holes))
        return sql("(SELECT usable FROM $check)", check=check)


def _class(model: Trained) -> Node:
    """The class of `class_no` or `unseen`, in the target's own type."""
    spec = model.spec
    unseen = cast(model.dialect.plain_text(column("unseen")), spec.target_type)
    return sql("COALESCE($known, $unseen)", known=class_value(spec, column("class_no")), unseen=unseen)
