"""Labelled rows, scored: what all the metrics are computed from."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlnb.basics import folded
from sqlnb.compiler.columns import Columns
from sqlnb.compiler.scoring.decisions import decide
from sqlnb.compiler.scoring.scores import ScoredRows, Scores
from sqlnb.compiler.terms import ROW_WEIGHT, target_key
from sqlnb.compiler.trained import Trained
from sqlnb.errors import Error
from sqlnb.spec import Spec, rule_in_force
from sqlnb.spec.spec import case_conflict
from sqlnb.syntax import PREFIX, Node, Source, Value, all_named, case, column, is_in, passed_on, select, sql, total

LABEL = PREFIX + "label"
IN_ANOTHER_CASE = " is a class in another letter case."


@dataclass(frozen=True)
class Judgements:
    """A table or query with `actual` and `predicted` as class numbers, probabilities p0, p1... and maybe `weight`.

    A label that training never saw has the number after the last class's, and its text in `unseen`. Where the rule
    abstains, `predicted` is NULL, and `choice` is the class that it leant to.
    """

    rows: Node
    weighted: bool
    abstains: bool = False


def judgements(
    model: Trained, source: Source, weighted: bool = True, carry: Mapping[str, Node] | None = None, **rule: Any
) -> Judgements:
    """`carry` adds columns, each an expression over the source."""
    spec, carry, weighted = model.spec, carry or {}, weighted and has_weights(model.spec, source)
    columns = Columns(source, spec.reading, model.dialect, training=True)
    own = {LABEL: label_of(spec, columns)} | ({ROW_WEIGHT: columns.weight(str(spec.weight))} if weighted else {})
    return judged(ScoredRows(model, source, [], carry={**own, **carry}), column(LABEL), weighted, list(carry), **rule)


def judged(scored: Scores, label: Node, weighted: bool, carry: Sequence[str] = (), **rule: Any) -> Judgements:
    """Of scored rows, which have a ROW_WEIGHT if they are `weighted`."""
    model, spec, dialect = scored.model, scored.model.spec, scored.model.dialect
    in_force = rule_in_force(spec, **rule)
    decision = decide(scored, in_force)
    values = {
        "actual": sql("COALESCE($at - 1, $n)", at=dialect.position(label, spec.labels), n=_unseen(label, model)),
        "unseen": case([(sql("$label NOT IN ($known)", label=label, known=list(spec.labels)), label)]),
        "predicted": decision.answer,
        "choice": decision.choice,
        **{f"p{at}": scored.probability(at) for at in scored.classes},
        **passed_on(carry),
    }
    counted = sql("$label IS NOT NULL", label=label)
    if weighted:
        values["weight"] = column(ROW_WEIGHT)
        counted = sql("$labelled AND $weight > 0", labelled=counted, weight=column(ROW_WEIGHT))
    rows = select(all_named(values), scored.rows.table, where=counted)
    return Judgements(scored.rows.steps.finish(rows), weighted, bool(in_force.abstain_below))


def probability_of(number: Node, classes: range) -> Node:
    """Over judgements: the probability of the class with this number."""
    return case(((at, column(f"p{at}")) for at in classes), 0.0, of=number)


def log_loss(classes: range) -> Node:
    """Of one row. As in scikit-learn, a probability is kept a machine epsilon from 0 and 1, to keep this finite."""
    p = probability_of(column("actual"), classes)
    return sql("-LN(LEAST(GREATEST($p, $epsilon), 1 - $epsilon))", p=p, epsilon=sys.float_info.epsilon)


def squared_error(classes: range) -> Node:
    """One row's Brier score: the squared errors of all its probabilities, halved where there are two."""
    squares = total(sql("POWER($p + 1e-100, 2)", p=column(f"p{at}")) for at in classes)  # no square may underflow
    error = sql("1 - 2 * $p + $squares", p=probability_of(column("actual"), classes), squares=squares)
    return sql("GREATEST($error, 0) / $halves", error=error, halves=2 if len(classes) == 2 else 1)


def _unseen(label: Node, model: Trained) -> Value:
    """The number of a class that training never saw. One that is only in another letter case stops the query."""
    spec, dialect = model.spec, model.dialect
    if spec.label_case != "refuse":
        return len(spec.labels)
    before, after = case_conflict(spec.target)
    if dialect.is_exported:  # where a shorter message is worth having
        is_known = is_in(dialect.folded(label), map(folded, spec.labels))
        return case(
            [(is_known, dialect.fail(sql("$label || $what", label=label, what=IN_ANOTHER_CASE), "INT"))],
            len(spec.labels),
        )
    known = case(((folded(each), f"{each!r} and '") for each in spec.labels), of=dialect.folded(label))
    message = sql("$before || $known || $label || $after", before=before, known=known, label=label, after="'" + after)
    return case([(sql("$known IS NOT NULL", known=known), dialect.fail(message, "INT"))], len(spec.labels))


def label_of(spec: Spec, columns: Columns) -> Node:
    """A row's class, spelt as in the model tables."""
    key = target_key(spec)
    return key.label(key.compute(key.read(columns), columns.dialect), columns.dialect)


def has_weights(spec: Spec, source: Source) -> bool:
    """Whether the source has the column that weighted the training rows. One of unknown columns is taken to."""
    try:
        return spec.weight is not None and bool(source.find(spec.weight))
    except Error:
        return False
