"""Importance: how far each feature, at its weight, moves the probabilities of a typical training row."""

from sqlglot import exp

from sqlnb.compiler.terms import grouped
from sqlnb.compiler.trained import Trained
from sqlnb.syntax.nodes import Node, column, greatest, identifier, named, total
from sqlnb.syntax.queries import Steps, aliased, everything_in, join, select, union_all
from sqlnb.syntax.source import Source
from sqlnb.syntax.templates import Each, sql, step

LOWEST_GAP = -100  # in evidence, under the likeliest class's; it keeps an impossible class finite


def importance(model: Trained, source: Source | None = None, *, ordered: bool = False) -> Node:
    """One row for each feature, the most important first. It reads only the model's tables."""
    steps, terms = Steps(), model.terms
    holes = {"label": Each(model.spec.labels), "share": Each(identifier(f"share{at}") for at in model.classes)}
    classes = steps.add("class_shares", step("explaining/class_shares", priors=model.tables.priors, **holes))
    rows = [(term.name, term.feature.weight, at) for at, term in enumerate(terms)]
    features = steps.add("features", model.dialect.small_table(("feature", "weight", "position"), rows))
    parts = [alike[0].typical_evidence(alike, model, steps, classes) for alike in grouped(terms)]
    moves = _moves(model, steps, steps.add("evidence", union_all(map(everything_in, parts))), classes)
    return steps.finish(step("explaining/importance", moves=moves, classes=classes, features=features))


def _moves(model: Trained, steps: Steps, evidence: Node, classes: Node) -> Node:
    """Each value's information: the KL divergence from the class shares of the probabilities that it alone gives."""
    fence, kept = model.dialect.fence, [column(name, "e") for name in ("feature", "n", "chance")]
    by_class = [column(f"e{at}") for at in model.classes]
    topped = steps.add("topped", fence(select([exp.Star(), named(greatest(by_class), "top")], evidence)))
    gaps = [named(sql("GREATEST($e - top, $lowest)", e=e, lowest=LOWEST_GAP), e.name) for e in by_class]
    bounded = steps.add("bounded", fence(select([*kept, *gaps], aliased(topped, "e"))))
    odds = [sql("$share * EXP($e)", share=column(f"share{at}"), e=e) for at, e in enumerate(by_class)]
    moved = total(sql("$odds * $e", odds=each, e=e) for each, e in zip(odds, by_class, strict=True))
    columns = [*kept, named(total(odds), "odds"), named(moved, "moved")]
    sums = steps.add("sums", fence(select(columns, aliased(bounded, "e"), joins=[join(classes, "t")])))
    information = "SELECT feature, n, chance, moved / odds - LN(odds) AS information FROM $sums"
    return steps.add("moves", sql(information, sums=sums))
