"""The aggregate plan: long rows, one join, one sum. It scores any term, and is the only plan for text."""

from __future__ import annotations

from collections.abc import Sequence

from sqlnb.compiler.entries import entries
from sqlnb.compiler.inputs import Inputs
from sqlnb.compiler.smoothing import by_feature
from sqlnb.compiler.terms import AMOUNT, FEATURE, VALUE, VARIANCE, Level, Normal, Term, Words
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import PREFIX, Each, Node, Steps, aliased, all_of, case, column, join, named, select, sql

WEIGHT = PREFIX + "weight"


def evidence_name(at: int) -> str:
    return f"{PREFIX}e{at}"


def is_relative(model: Trained, terms: Sequence[Term]) -> bool:
    """Whether the terms' evidence is less the first class's, which then needs no sum. That would drown beside ln 0."""
    return not model.has_impossibles and all(isinstance(term, Words) for term in terms)


def evidence(
    model: Trained, steps: Steps, rows: Node, carried: Sequence[str], terms: Sequence[Term], inputs: Inputs
) -> Node:
    """Each entry with its evidence for each class, which is NULL where the model doesn't know the value."""
    dialect, table = model.dialect, model.tables.logprobs
    feature, value, amount = column(FEATURE), column(VALUE), column(AMOUNT)
    if any(isinstance(term, Level) and term.feature.missing for term in terms):
        same_value = dialect.same(column("value", "l"), value, "")
    else:
        same_value = sql("l.value = $value", value=value)
    same_feature = sql("l.feature = $feature", feature=terms[0].name if len(terms) == 1 else feature)
    product = "$amount * l.weight * $logprob"
    if is_relative(model, terms):
        # Tokens far outnumber the vocabulary, so the arithmetic is done on its side of the join.
        weighted = "SELECT feature, value, weight, weight * ($logprob - $first) AS $logprob FROM $table"
        table = sql(weighted, logprob=Each(model.logprob_names), first=model.logprobs()[0], table=table)
        product = "$amount * $logprob"
    joins = [join(table, "l", all_of([same_feature, same_value]), "LEFT")]
    values = [sql(product, amount=amount, logprob=logprob) for logprob in model.logprobs("l")]
    if normals := [term for term in terms if isinstance(term, Normal)]:
        lows, highs = (by_feature({term.name: _limits(term)[side] for term in normals}) for side in (0, 1))
        variances = sql(
            "SELECT *, $lows AS low, $highs AS high FROM $table WHERE value = $mark AND feature IN ($names)",
            lows=lows,
            highs=highs,
            table=table,
            mark=VARIANCE,
            names=[term.name for term in normals],
        )
        x = amount
        if any(term.feature.limits for term in normals):
            x = sql("CASE WHEN $x < v.low THEN v.low WHEN $x > v.high THEN v.high ELSE $x END", x=amount)
        joins.append(join(variances, "v", sql("v.feature = $feature", feature=feature), "LEFT"))
        density = "-0.5 * l.weight * (LN($variance) + ($x - $mean) * ($x - $mean) / $variance)"
        values = [
            case([(sql("v.feature IS NULL"), linear)], sql(density, x=x, mean=mean, variance=variance))
            for linear, mean, variance in zip(values, model.logprobs("l"), model.logprobs("v"), strict=True)
        ]
    columns = [*map(column, carried), feature, value, amount, named(column("weight", "l"), WEIGHT)]
    columns += (named(value, evidence_name(at)) for at, value in enumerate(values))
    joined = select(columns, aliased(entries(steps, rows, carried, terms, inputs), "e"), joins=joins)
    hinted = dialect.broadcast(joined, [item.this.alias for item in joins])
    return steps.add("evidence", hinted, "Look up what each entry says about each class")


def _limits(term: Normal) -> list[float]:
    return [limit - (term.feature.origin or 0) for limit in term.feature.limits or (-1e300, 1e300)]
