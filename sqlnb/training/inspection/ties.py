"""Where a Gaussian column holds a single value in one class, measure how common that value is in the others."""

from dataclasses import replace

from sqlnb.basics import chunks
from sqlnb.compiler.columns import Columns
from sqlnb.compiler.terms import Normal, terms_of
from sqlnb.compiler.terms.normal import IS_CONSTANT, ROUNDING
from sqlnb.engines import Engine
from sqlnb.spec import Feature, Spec
from sqlnb.syntax import Node, Source, select, sql, step
from sqlnb.training.inspection.profile import labelled


def with_ties(engine: Engine, source: Source, spec: Spec, counts: Node) -> Spec:
    """The spec with `ties` set where these counts of the source need it. Only then are the rows read again."""
    unmeasured = {term.name: term.feature for term in Normal.among(terms_of(spec)) if term.feature.ties is None}
    if not unmeasured:
        return spec
    holes = {"counts": counts, "features": list(unmeasured), "is_constant": IS_CONSTANT, "rounding": ROUNDING}
    constants = engine.rows(step("inspection/constant_classes", **holes))
    columns = Columns(source, spec.reading, engine.dialect, training=True)
    weight, where = columns.number(spec.weight) if spec.weight else 1, labelled(columns, spec.target, spec.weight)

    def holding(name: str, value: float) -> Node:
        feature = unmeasured[name]
        return sql(
            "SUM(CASE WHEN ABS($x - $origin - $value) <= $rounding THEN $weight ELSE 0 END)",
            x=columns.number(feature.column, feature.limits),
            origin=feature.origin,
            value=value,
            rounding=ROUNDING * abs(value),
            weight=weight,
        )

    measured: dict[Feature, Feature] = {}
    for chunk in chunks(constants, engine.dialect.max_columns):
        (totals,) = engine.rows(select((holding(*row[:2]) for row in chunk), columns.relation, where=where))
        for (name, _, constant, varying), total in zip(chunk, totals, strict=True):
            share = round((float(total) - constant) / varying, 6)
            measured[unmeasured[name]] = replace(unmeasured[name], ties=min(max(share, 0.0), 1.0))
    return replace(spec, features=tuple(measured.get(feature, feature) for feature in spec.features))
