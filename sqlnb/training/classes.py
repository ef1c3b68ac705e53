"""What the counts say about the classes, and the settings that depend on them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlnb.basics import check_number, folded
from sqlnb.engines import Engine
from sqlnb.errors import Error
from sqlnb.spec import MAX_CLASSES, Spec
from sqlnb.spec.spec import case_conflict
from sqlnb.syntax import Node, sql

Totals = Mapping[str | None, tuple[float, int]]  # label: (weighted count, rows); None for the rows without a label
PRIOR_ROUNDING = 0.011  # so that three priors of 0.33 pass


def class_totals(engine: Engine, spec: Spec, counts: Node) -> Totals:
    query = "SELECT class, n, n_rows FROM $counts WHERE feature = $target LIMIT $most"
    rows = engine.rows(sql(query, counts=counts, target=spec.target, most=MAX_CLASSES + 2))
    return {label: (n, n_rows) for label, n, n_rows in rows}


def labelled_rows(totals: Totals) -> int:
    return sum(rows for label, (_, rows) in totals.items() if label is not None)


def check_class_count(target: str, classes: float) -> None:
    if classes > MAX_CLASSES:
        raise Error(f"The target {target!r} has over {MAX_CLASSES:,} classes, which is the limit. Is it an ID?")


def with_classes(spec: Spec, totals: Totals) -> Spec:
    """The spec with the classes that were counted."""
    labels = tuple(sorted((label for label in totals if label is not None), key=spec.value))
    check_class_count(spec.target, len(labels))
    # A class goes into SQL text and into a column's name, both of which most engines and drivers end at a NUL.
    if spoilt := [label for label in labels if "\0" in label]:
        raise Error(f"The class {spoilt[0]!r} of {spec.target!r} holds a NUL character. Remove it from the labels.")
    if spec.label_case in ("refuse", "ignore"):
        _check_letter_case(spec.target, labels)
    if len(labels) < 2:
        found = f"only one class, {spec.value(labels[0])!r}" if labels else "no rows with a class"
        raise Error(f"The target {spec.target!r} would have {found}. A model needs two classes or more.")
    if spec.priors is not None and (new := [label for label in labels if label not in spec.priors]):
        raise Error(f"The model's priors say nothing of the class {new[0]!r}. Fit again, with priors that do.")
    spec = replace(spec, labels=labels, offsets={k: offset for k, offset in spec.offsets.items() if k in labels})
    positive = next((label for label in (spec.positive, spec.former_positive) if label in labels), None)
    if len(labels) > 2:
        return replace(spec, positive=None, former_positive=positive)
    if positive is None:
        affirmative = [label for label in labels if label.strip().lower() in ("true", "1", "yes")]
        positive = min(affirmative or reversed(labels), key=lambda label: totals[label][0])
    return replace(spec, positive=positive, former_positive=None)


def _check_letter_case(target: str, labels: Sequence[str]) -> None:
    spellings = defaultdict(list)
    for label in labels:
        spellings[folded(label)].append(repr(label))
    if alike := [" and ".join(each) for each in spellings.values() if len(each) > 1]:
        before, after = case_conflict(target)
        raise Error(before + "; ".join(alike[:5]) + after)


def with_first_classes(spec: Spec, totals: Totals, priors: Any, positive: Any) -> Spec:
    """A first fit's spec with its classes, and with what the user said about them."""
    spec = with_classes(spec, totals)
    rows = sum(max(totals[label]) for label in spec.labels)
    most_per_row = 0.5 if rows > 40 else 0.9  # in a handful of rows, most classes may well occur once
    if rows >= 10 and len(spec.labels) > most_per_row * rows:
        raise Error(
            f"The target {spec.target!r} has {len(spec.labels):,} different values in {rows:,.0f} rows. "
            "It looks like an ID or a continuous number, not a class."
        )
    if positive is not None:
        if len(spec.labels) > 2:
            raise Error(f"positive needs two classes, and {spec.target!r} has {len(spec.labels)}.")
        spec = replace(spec, positive=spec.label(positive, "positive"))
    return spec if priors is None else replace(spec, priors=_priors(spec, priors))


def _priors(spec: Spec, priors: Any) -> dict[str, float]:
    if hasattr(priors, "items"):
        given = {spec.label(value, "priors"): prior for value, prior in priors.items()}
    else:
        listed = list(priors) if hasattr(priors, "__iter__") else []
        given = dict(zip(spec.labels, listed, strict=True)) if len(listed) == len(spec.labels) else {}
    if len(given) != len(spec.labels):
        raise Error(
            f"priors must give each class a probability, as a dict or in this order: {list(spec.classes[:20])}."
        )
    shares = {label: check_number("Each of the priors", given[label], 0, 1) for label in spec.labels}
    if not math.isclose(sum(shares.values()), 1, abs_tol=PRIOR_ROUNDING):
        raise Error(f"priors must add up to 1, not {sum(shares.values()):g}.")
    return shares
