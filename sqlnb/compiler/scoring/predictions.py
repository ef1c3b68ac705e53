"""The query that turns scores into decisions."""

from collections.abc import Sequence

from sqlglot import exp

from sqlnb.basics import distinct_names
from sqlnb.compiler.scoring.explanations import add_reasons
from sqlnb.compiler.scoring.scores import ScoredRows, class_value
from sqlnb.compiler.trained import Trained
from sqlnb.spec import Rule
from sqlnb.syntax import PREFIX, Node, Source, case, column, passed_on, sql, total

CHOICE = PREFIX + "choice"


def predictions(
    model: Trained,
    source: Source,
    *,
    ordered: bool = False,
    keep: Sequence[str] | None = None,
    proba: bool = False,
    reasons: int = 0,
    **decision: object,
) -> Node:
    """The kept columns, `prediction` and `confidence`, then any probabilities and reasons."""
    spec, rule = model.spec, Rule.of(model.spec, **decision)
    scored = ScoredRows(model, source, keep, ordered=ordered, explaining=reasons > 0)
    choice, confidence = decide(scored, rule)
    explained = add_reasons(scored, choice, reasons) if reasons else {}
    prediction = class_value(spec, choice)
    if rule.abstain_below:
        prediction = case([(sql("$p >= $least", p=confidence, least=rule.abstain_below), prediction)])
    outputs = {"prediction": prediction, "confidence": confidence}
    if proba:
        outputs |= zip(
            distinct_names(f"prob_{label}" for label in spec.labels),
            map(scored.probability, scored.classes),
            strict=True,
        )
    return scored.rows.finish(outputs | explained)


def decide(scored: ScoredRows, rule: Rule) -> tuple[Node, Node]:
    """The column with the chosen class's number, from 0, and that class's probability."""
    own = passed_on(scored.outcome)
    if rule.threshold is not None:
        reached = sql("$p >= $threshold", p=scored.probability(rule.positive), threshold=rule.threshold)
        choice = case([(reached, rule.positive)], 1 - rule.positive)
    elif rule.costs is not None:
        risks = {
            f"{PREFIX}risk{predicted}": total(
                sql("$odds * $cost", odds=scored.odds(actual), cost=costs[predicted])
                for actual, costs in enumerate(rule.costs)
                if costs[predicted]
            )
            for predicted in scored.classes
        }
        scored.rows.then("risks", {**own, **risks}, "The expected cost of each answer", fence=True)
        first, *others = map(column, risks)
        least = exp.Least(this=first, expressions=others, ignore_nulls=True)
        choice = case(((risk, at) for at, risk in enumerate([first, *others])), of=least)
    else:
        return scored.best, scored.confidence
    scored.rows.then("decided", {**own, CHOICE: choice})
    return column(CHOICE), case(((at, scored.probability(at)) for at in scored.classes), of=column(CHOICE))
