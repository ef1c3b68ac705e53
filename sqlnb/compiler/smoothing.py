"""The queries that derive the priors and the log-probabilities from the counts.

The logprobs table has one row for each feature and value: its weight, and one column for each class.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlnb.compiler.terms import DOCUMENT, MEAN, VARIANCE, Level, Normal, Term, Words, terms_of
from sqlnb.engines.dialect import Dialect
from sqlnb.features import TEXTBOOK, Bernoulli, Feature, Text
from sqlnb.spec import Spec
from sqlnb.syntax import Each, Node, Steps, case, cast, column, identifier, named, select, sql, step, union_all

IMPOSSIBLE = -1e280  # ln 0, which not every engine has; it can be summed, and its exp is exactly 0
LEAST_PURITY = 1e-6  # keeps the purity of an evenly spread token clear of rounding errors
SETTINGS = ("weight", "alpha", "shrink", "focus", "phrase_weight")


def logprob_columns(spec: Spec, dialect: Dialect) -> list[Node]:
    return dialect.stored_columns(f"logprob_{label}" for label in spec.labels)


def stamp(spec: Spec) -> str:
    """The `value` of the bias row, by which a scoring query knows that the table is the one it was written for."""
    return f"(bias, spec {spec.fingerprint})"


def priors(spec: Spec, counts: Node) -> Node:
    label = column("class")
    share = column("n") if spec.use_prior else cast(1, "DOUBLE")
    return step(
        "smoothing/priors",
        counts=counts,
        target=spec.target,
        number=case(((name, at) for at, name in enumerate(spec.labels, 1)), of=label),
        share=share if spec.priors is None else case(spec.priors.items(), 0.0, of=label),
        offset=case(spec.offsets.items(), 0.0, of=label),
        impossible=IMPOSSIBLE,
    )


def logprobs(spec: Spec, counts: Node, priors: Node, dialect: Dialect) -> Node:
    steps = Steps()
    holes: dict[str, Any] = {
        "label": Each(spec.labels),
        "c": Each(identifier(f"n{at}") for at in range(len(spec.labels))),
        "logprob": Each(logprob_columns(spec, dialect)),
        "classes": len(spec.labels),
        "impossible": IMPOSSIBLE,
    }
    families: dict[tuple[str, bool], list[Term]] = defaultdict(list)
    for term in terms_of(spec):
        families[_family(term), getattr(term.feature, "balance", False)].append(term)
    parts = [steps.add("bias", step("smoothing/bias", priors=priors, target=spec.target, stamp=stamp(spec), **holes))]
    for (family, balance), terms in families.items():
        settings = [named(_setting(terms, name), name) for name in SETTINGS]
        if family == "gaussian":
            settings.append(named(by_feature({term.name: _ties(term.feature) for term in terms}), "ties"))
        shared = holes | {"settings": settings, "document": DOCUMENT, "mean": MEAN, "variance": VARIANCE}
        shared["counts"] = steps.add(f"{family}_counts", _counts_of(terms, counts, family))
        if balance:
            sized_by = sql("value = $document", document=DOCUMENT) if family == "bernoulli_words" else True
            shared["counts"] = steps.add(f"{family}_balanced", step("smoothing/balance", sized_by=sized_by, **shared))
        weighs_tokens = any(_weighs_tokens(term.feature) for term in terms)
        if family != "gaussian":
            purity = [step("smoothing/purity", **shared)] if weighs_tokens else []
            shared["cells"] = steps.add(f"{family}_cells", step("smoothing/pivot", purity=purity, **shared))
        if family in ("lidstone", "complement", "balanced_words"):
            shared["totals"] = steps.add(f"{family}_totals", step("smoothing/totals", **shared))
            shared["weight"] = step("smoothing/token_weight", least=LEAST_PURITY) if weighs_tokens else sql("t.weight")
        parts.append(steps.add(family, step(f"smoothing/{family}", **shared)))
    return steps.finish(union_all(sql("SELECT * FROM $part", part=part) for part in parts))


def _family(term: Term) -> str:
    """The file in sql/smoothing/ that smooths the term."""
    if isinstance(term, Normal):
        return "gaussian"
    event = getattr(term.feature, "event", None)
    plain = "balanced_words" if getattr(term.feature, "balance", False) else "lidstone"
    return {"complement": "complement", "bernoulli": "bernoulli_words"}.get(event or "", plain)


def _ties(feature: Any) -> float:
    """A class that became constant after the fit is taken to be as wide as the others."""
    return 1.0 if feature.ties is None else feature.ties


def _weighs_tokens(feature: Feature) -> bool:
    return isinstance(feature, Text) and (feature.focus, feature.phrase_weight) != (0, 1)


def _counts_of(terms: Sequence[Term], counts: Node, family: str) -> Node:
    """The cells that the terms' probabilities are made of."""
    ours = sql("feature IN ($names)", names=[term.name for term in terms])
    if family == "gaussian":
        return select([sql("*")], counts, where=ours)
    with_missing = [term.name for term in terms if isinstance(term, Level) and term.feature.missing]
    texts = [term.name for term in terms if isinstance(term, Words) and family != "bernoulli_words"]
    flags = [term.name for term in terms if isinstance(term.feature, Bernoulli)]
    known = sql("value IS NOT NULL OR feature IN ($names)", names=with_missing) if with_missing else None
    where = sql("$ours AND $known", ours=ours, known=known or sql("value IS NOT NULL"))
    if texts:
        tally = sql("feature IN ($texts) AND value = $document", texts=texts, document=DOCUMENT)
        where = sql("$where AND NOT $tally", where=where, tally=tally)
    cells = select(map(column, ("feature", "value", "class", "n")), counts, where=where)
    if not flags:
        return cells
    # A flag has two levels, even where training saw one.
    other = """SELECT feature, CASE value WHEN 'true' THEN 'false' ELSE 'true' END, class, 0
        FROM $counts WHERE feature IN ($flags) AND value IS NOT NULL"""
    return union_all([cells, sql(other, counts=counts, flags=flags)])


def _setting(terms: Sequence[Term], name: str) -> Node:
    return by_feature({term.name: float(getattr(term.feature, name, TEXTBOOK[name])) for term in terms})


def by_feature(values: Mapping[Any, Any], feature: Node | None = None) -> Node:
    """Each feature's value, as an expression of the `feature` column. The commonest needs no test."""
    groups = defaultdict(list)
    for name, value in values.items():
        groups[value].append(name)
    *rare, commonest = sorted(groups, key=lambda value: len(groups[value]))
    feature = feature or column("feature")
    return case(((sql("$feature IN ($names)", feature=feature, names=groups[v]), v) for v in rare), commonest)
