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
from sqlnb.inspection.ties import with_ties
from sqlnb.scratch import Scratch
from sqlnb.source import Reading, Source
from sqlnb.spec import Spec, as_spec, settled
from sqlnb.syntax import Node
from sqlnb.zones import check_zone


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
    time_zone: str = "UTC"

    @property
    def reading(self) -> Reading:
        return Reading(time_zone=self.time_zone)


def plan(
    engine: Engine, target: str | None = None, spec: Any = None, tune: bool = True, **settings: Any
) -> Settings | Spec:
    """What `fit`'s arguments ask for: decisions to make, or a spec that holds them all."""
    if spec is None:
        if not isinstance(target, str):
            raise Error("Name the column to predict with target=, or give spec=.")
        given_zone = settings.pop("time_zone", None)
        zone = (engine.time_zone() or "UTC") if given_zone is None else check_zone(given_zone)
        return Settings(target, tune=tune, time_zone=zone, **settings)
    frozen = as_spec(spec)
    settings |= {"exclude": settings.get("exclude") or None, "target": None if target == frozen.target else target}
    if given := [setting for setting, value in settings.items() if value is not None]:
        raise Error(f"A spec holds every decision, so {given[0]}= cannot be given with it.")
    return frozen.afresh().in_zone(engine.time_zone())


def learn(engine: Engine, source: Source, settings: Settings, scratch: Scratch) -> tuple[Spec, Node]:
    """Decide on a spec, and count the source by it."""
    alpha = None if settings.alpha is None else check_number("alpha", settings.alpha, 0)
    wishes = Wishes(source, settings.target, settings.features, settings.exclude, settings.weight)
    source = scratch.stage(source, wishes.columns)
    spec = draft(engine, source, wishes, alpha, settings.tune, settings.time_zone)

    def counted(spec: Spec, known: counts.Counted | None = None) -> tuple[Spec, Node]:
        table = count(engine, source, spec, scratch, known)
        spec = with_wishes(spec, class_totals(engine, spec, table), settings.priors, settings.positive)
        return with_ties(engine, source, spec, table), table

    if not settings.tune:
        return counted(textbook(spec))
    from sqlnb.tuning import tune  # NumPy is slow to import

    with_labels, _ = counted(replace(spec, features=()))
    named = {f.reads[0] for f in wishes.features if not isinstance(f, str | Cross)}
    spec, known = tune(source, replace(with_labels, features=spec.features), scratch, named, alpha)
    spec = replace(spec, features=tuple(map(settled, spec.features)), tuned=True)
    read = {spec.target, spec.weight, *(column for feature in spec.features for column in feature.reads)}
    return counted(replace(spec, types={name: kind for name, kind in spec.types.items() if name in read}), known)


def textbook(draft: Spec) -> Spec:
    has_prior = any(getattr(feature, "event", None) != "complement" for feature in draft.features)
    return replace(draft, features=tuple(map(settled, draft.features)), use_prior=has_prior)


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
