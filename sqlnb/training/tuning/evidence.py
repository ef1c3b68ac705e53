"""Held-out evidence: what each feature would say about a row of the sample if it had not counted that row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlnb.compiler.terms import Level, Normal, Term
from sqlnb.spec import Feature
from sqlnb.syntax import Node, Steps, sql, step, union_all
from sqlnb.training.tuning.entries import cells, numbers, terms_for
from sqlnb.training.tuning.newton import Array
from sqlnb.training.tuning.sample import Sample, listed

LEAST_ALPHA = 1e-3  # stands in for 0, whose evidence is infinite


@dataclass(frozen=True, eq=False)
class Slot:
    """Evidence that shares one weight. A feature whose own weight is set counts that many times."""

    features: tuple[Feature, ...] = ()
    offsets: Array = None  # or, with no features, evidence that depends only on the class
    query: Node | None = None  # or it is given, as (row_id, y, evidence), for the one feature
    centre: float = 0.0  # where the weight starts, and what it is drawn toward
    cost: float = 0.0  # the log-likelihood that each unit of weight must earn


def factor(feature: Feature) -> float:
    return 1.0 if feature.weight is None else feature.weight


def evidence(steps: Steps, sample: Sample, slots: Sequence[Slot]) -> Node:
    """Rows of (row_id, y, slot, evidence), to be added up. Where there is none, it is 0."""
    queries = []
    families: dict[str, list[tuple[Term, int]]] = defaultdict(list)
    for at, slot in enumerate(slots):
        if slot.query is not None:
            given = "SELECT row_id, y, $slot AS slot, $factor * evidence AS evidence FROM $given"
            queries.append(sql(given, slot=at, factor=factor(slot.features[0]), given=steps.add("given", slot.query)))
            continue
        for term in terms_for(sample, slot.features):
            families[_family(term)].append((term, at))
    for family, members in families.items():
        terms = [term for term, _ in members]
        settings = [
            {"feature": number, "slot": at, "factor": factor(term.feature)} | _smoothing(sample, family, term.feature)
            for number, (term, at) in enumerate(members)
        ]
        if family == "gaussian":
            entries = numbers(sample, [term.feature.reads[0] for term in terms])
        else:
            entries = cells(sample, terms, amounts=family == "lidstone")
        entries = steps.add(f"{family}_entries", entries)
        query = step(
            f"tuning/{family}",
            cells=entries,
            numbers=entries,
            settings=listed(list(settings[0]), (list(row.values()) for row in settings)),
            classes=sample.classes,
            class_count=len(sample.shares),
            scored=sample.scored,
        )
        queries.append(sql("SELECT * FROM $family", family=steps.add(family, query)))
    nothing = sql("SELECT row_id, y, 0 AS slot, w AS evidence FROM $sample WHERE FALSE", sample=sample.table)
    return steps.add("evidence", union_all(queries or [nothing]))


def _family(term: Term) -> str:
    """The file in sql/ that holds the term's rows out."""
    if isinstance(term, Normal):
        return "gaussian"
    return "shrunk" if isinstance(term, Level) and term.feature.shrink and term.feature.missing else "lidstone"


def _smoothing(sample: Sample, family: str, feature: Any) -> dict[str, Any]:
    if family == "gaussian":
        return {}
    alpha = max((1.0 if feature.alpha is None else feature.alpha) / sample.unit, LEAST_ALPHA)
    if family == "shrunk":
        return {"pseudo": float(sample.pseudo_counts(sample.strength(alpha * sample.unit)).sum())}
    side = -1 if getattr(feature, "event", None) == "complement" else 1
    return {"alpha": alpha, "shrink": int(bool(getattr(feature, "shrink", False))), "side": side}
