"""Training: inspect the source, tune, count, and derive the model's tables from the counts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from sqlnb.classes import class_totals, with_classes, with_wishes
from sqlnb.compiler import counts, smoothing
from sqlnb.compiler.trained import Tables
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error
from sqlnb.features import Cross, check_number
from sqlnb.inspection.draft import Wishes, draft
from sqlnb.scratch import Scratch
from sqlnb.source import Source
from sqlnb.spec import Spec, settled
from sqlnb.syntax import Node


@dataclass(frozen=True)
class Settings:
    """The arguments of `fit` that say what to learn."""

    target: str
    features: Any = None
    exclude: Any = ()
    weight: str | None = None
    alpha: float | None = None
    priors: Any = None
    positive: Any = None
    tune: bool = True


def learn(engine: Engine, source: Source, settings: Settings, scratch: Scratch) -> tuple[Spec, Node]:
    """Decide on a spec, and count the source by it."""
    alpha = None if settings.alpha is None else check_number("alpha", settings.alpha, 0)
    wishes = Wishes(source, settings.target, settings.features, settings.exclude, settings.weight)
    source = scratch.stage(source, wishes.columns)
    spec = draft(engine, source, wishes, alpha, settings.tune)

    def counted(spec: Spec, known: counts.Counted | None = None) -> tuple[Spec, Node]:
        table = count(engine, source, spec, scratch, known)
        return with_wishes(spec, class_totals(engine, spec, table), settings.priors, settings.positive), table

    if not settings.tune:
        has_prior = any(getattr(feature, "event", None) != "complement" for feature in spec.features)
        return counted(replace(spec, features=tuple(map(settled, spec.features)), use_prior=has_prior))
    from sqlnb.tuning import tune  # NumPy is slow to import

    with_labels, _ = counted(replace(spec, features=()))
    named = {f.reads[0] for f in wishes.features if not isinstance(f, str | Cross)}
    spec, known = tune(engine, source, replace(with_labels, features=spec.features), scratch, named, alpha)
    spec = replace(spec, features=tuple(map(settled, spec.features)), tuned=True)
    read = {spec.target, spec.weight, *(column for feature in spec.features for column in feature.reads)}
    return counted(replace(spec, types={name: kind for name, kind in spec.types.items() if name in read}), known)


def count(engine: Engine, source: Source, spec: Spec, scratch: Scratch, known: counts.Counted | None = None) -> Node:
    """A scratch table of the source's counts."""
    source = scratch.stage(source, list(dict.fromkeys(map(source.find, spec.types))))
    # The counting query would stop at a bad value too, but that may abort the user's transaction.
    faults = counts.faults(spec, source, engine.dialect) if scratch.inside_transaction else None
    if faults is not None and (message := engine.rows(faults)[0][0]):
        raise Error(message)
    return scratch.table("counts", counts.counts(spec, source, engine.dialect, known=known))


def recount(engine: Engine, spec: Spec, counts: Node) -> Spec:
    """The spec with the classes that these counts hold."""
    return with_classes(spec, class_totals(engine, spec, counts))


def derive(engine: Engine, spec: Spec, counts: Node, scratch: Scratch) -> Tables:
    priors = scratch.table("priors", smoothing.priors(spec, counts))
    return Tables(counts, priors, scratch.table("logprobs", smoothing.logprobs(spec, counts, priors, engine.dialect)))
