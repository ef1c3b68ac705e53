"""Where a Gaussian column holds a single value in one class, measure how common that value is in the others."""

from __future__ import annotations

from dataclasses import replace

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.terms import Normal, terms_of
from sqlnb.engines.engine import Engine
from sqlnb.features import Feature
from sqlnb.inspection.profile import labelled
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import Node, select, sql, step


def with_ties(engine: Engine, source: Source, spec: Spec, counts: Node) -> Spec:
    """The spec with `ties` set where these counts of the source need it. Only then are the rows read again."""
    unmeasured = {t.name: t.feature for t in terms_of(spec) if isinstance(t, Normal) and t.feature.ties is None}
    if not unmeasured:
        return spec
    constants = engine.rows(step("inspection/constant_classes", counts=counts, features=list(unmeasured)))
    columns = Columns(source, spec.reading, engine.dialect, training=True)
    weight, where = columns.number(spec.weight) if spec.weight else 1, labelled(columns, spec.target, spec.weight)

    def holding(name: str, value: float) -> Node:
        feature = unmeasured[name]
        return sql(
            "SUM(CASE WHEN ABS($x - $origin - $value) <= $rounding THEN $weight ELSE 0 END)",
            x=columns.number(feature.column, feature.limits),
            origin=feature.origin,
            value=value,
            rounding=1e-10 * abs(value),
            weight=weight,
        )

    measured: dict[Feature, Feature] = {}
    size = engine.dialect.max_columns
    for start in range(0, len(constants), size):
        chunk = constants[start : start + size]
        (totals,) = engine.rows(select((holding(*row[:2]) for row in chunk), columns.relation, where=where))
        for (name, _, constant, varying), total in zip(chunk, totals, strict=True):
            share = round((float(total) - constant) / varying, 6)
            measured[unmeasured[name]] = replace(unmeasured[name], ties=min(max(share, 0.0), 1.0))
    return replace(spec, features=tuple(measured.get(feature, feature) for feature in spec.features))
