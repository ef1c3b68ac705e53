"""Drift: count new rows as training would, and compare each feature's counts with the model's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.counts import counts
from sqlnb.compiler.judgements import has_weights
from sqlnb.compiler.terms import DOCUMENT, Amounts, Normal, Words
from sqlnb.compiler.trained import Trained
from sqlnb.source import Source
from sqlnb.syntax import Node, Steps, any_of, cast, column, named, quoted, select, sql, step, union_all


def drift(model: Trained, source: Source, *, ordered: bool = False, weighted: bool | None = None) -> Node:
    """One row for each feature. The source needs no labels, and unless `weighted` no weights."""
    if weighted is None:
        weighted = source.types is not None and has_weights(model.spec, source)
    steps, dialect, old = Steps(), model.dialect, model.tables.counts
    new = steps.add("new_counts", _counts(model, source, weighted), "Count the new rows")
    texts = [term.name for term in model.terms if isinstance(term, Words)]
    widths = {term.name: len(term.feature.columns) for term in model.terms if isinstance(term, Amounts)}
    itemised = [sql("feature IN ($names) AND value <> $mark", names=texts, mark=DOCUMENT)] if texts else []
    itemised += [sql("feature IN ($names)", names=list(widths))] if widths else []
    listed = [(term.name, "rows", widths.get(term.name, 0)) for term in model.terms]
    listed += [(name, "items", widths.get(name, 0)) for name in [*texts, *widths]]
    arrays = zip(("feature", "aspect", "width"), map(dialect.array, zip(*listed, strict=True)), strict=True)
    aspects = steps.add("aspects", dialect.unnest(sql("SELECT 1 AS one"), [], dict(arrays)), "What to compare")

    cells = steps.add("compared", step("drift/cells", old=old, new=new, itemised=any_of(itemised)))
    totals = steps.add("aspect_totals", step("drift/totals", cells=cells, aspects=aspects, target=model.spec.target))
    buckets = steps.add("buckets", step("drift/buckets", cells=cells, totals=totals))
    parts = [steps.add("share_indexes", step("drift/shares", buckets=buckets, totals=totals))]
    if normals := [term for term in model.terms if isinstance(term, Normal)]:
        spans = steps.add("spans", _spans(model, source, normals), "The range of each Gaussian feature's new numbers")
        parts.append(steps.add("moment_indexes", step("drift/moments", old=old, new=new, spans=spans)))
    both = steps.add("index_parts", union_all(sql("SELECT * FROM $part", part=part) for part in parts))
    return steps.finish(step("drift/index", parts=both, totals=totals))


def _counts(model: Trained, source: Source, weighted: bool) -> Node:
    """The source's counts, with every row in one class."""
    spec = model.spec
    weight = spec.weight if weighted else None
    read = [name for feature in spec.features for name in feature.reads] + [weight] * bool(weight)
    names = list(dict.fromkeys(source.find(str(name)) for name in read))
    columns = Columns(source, spec.reading, model.dialect)
    label = named(cast("all", "TEXT"), (quoted if source.types else model.dialect.user_column)(spec.target))
    pooled = replace(
        source,
        relation=select([*map(columns.raw, names), label], columns.relation),
        types=source.types and {**{name: source.types[name] for name in names}, spec.target: "text"},
        parsers={name: parser for name, parser in source.parsers.items() if name in names},
    )
    one_class = replace(spec, types={**spec.types, spec.target: "text"}, weight=weight, labels=("all",))
    return counts(one_class, pooled, model.dialect)


def _spans(model: Trained, source: Source, normals: Sequence[Normal]) -> Node:
    dialect, columns = model.dialect, Columns(source, model.spec.reading, model.dialect)
    spans = [sql("MAX($x) - MIN($x)", x=columns.number(term.feature.column, term.feature.limits)) for term in normals]
    row = select([named(dialect.array(spans), "spans")], columns.relation)
    arrays = {"feature": dialect.array([term.name for term in normals]), "span": cast(column("spans"), "DOUBLE[]")}
    return dialect.unnest(row, [], arrays)
