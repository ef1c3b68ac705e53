"""Change a model by adding counts or taking them away. The rows that it has already seen are never read again."""

from __future__ import annotations

from sqlnb.compiler.merging import COUNT_COLUMNS, forget_faults, merged
from sqlnb.compiler.terms import terms_of
from sqlnb.engines.engine import Engine
from sqlnb.errors import Error
from sqlnb.scratch import Scratch
from sqlnb.spec import Spec
from sqlnb.storage.store import Revision
from sqlnb.syntax import Node, column, named, select

COUNT_TYPES = ("TEXT", "TEXT", "TEXT", "DOUBLE", "BIGINT", "DOUBLE", "DOUBLE")
FAULTS = {
    "overdrawn": "the model never saw some of these rows: a count of {feature!r} would go below zero",
    "rounded": "they hold values so large that what remains of {feature!r} is lost in rounding. Refit without them",
}


def added(model: Revision, counts: Node, scratch: Scratch) -> Node:
    return scratch.table("counts", merged(model.tables.counts, counts, 1))


def subtracted(model: Revision, counts: Node, scratch: Scratch) -> Node:
    for feature, fault in model.engine.rows(forget_faults(model.spec, model.tables.counts, counts)):
        raise Error(f"Cannot forget these rows, because {FAULTS[fault].format(feature=feature)}. Nothing was changed.")
    return scratch.table("counts", merged(model.tables.counts, counts, -1))


def counts_on(engine: Engine, model: Revision, scratch: Scratch) -> Node:
    """A copy of a model's counts on an engine, which may be another one. Counts are aggregates, so they may travel."""
    texts = (named(model.engine.dialect.plain_text(column(name)), name) for name in COUNT_COLUMNS[:3])
    query = select([*texts, *map(column, COUNT_COLUMNS[3:])], model.tables.counts)
    if engine.con is model.engine.con:
        return scratch.table("counts", query)
    return scratch.load("counts", dict(zip(COUNT_COLUMNS, COUNT_TYPES, strict=True)), model.engine.rows(query))


def check_mergeable(spec: Spec, other: Spec) -> None:
    has_instants = "instant" in (*spec.types.values(), *other.types.values())

    def decisions(spec: Spec) -> dict[str, object]:
        features = {f"the feature {term.name!r}": term.feature for term in terms_of(spec)}
        types = {
            f"the type of {name!r}": "timestamp" if kind == "instant" else kind  # which is counted as local time
            for name, kind in spec.types.items()
            if name != spec.weight
        }
        zone = spec.time_zone if has_instants else None
        return {"the target": spec.target, "the priors": spec.priors, "the time zone": zone, **features, **types}

    ours, theirs = decisions(spec), decisions(other)
    for what in {**ours, **theirs}:
        if ours.get(what) != theirs.get(what):
            raise Error(f"The models' specs differ in {what}. Fit the other with spec=model.spec, then merge it.")
