"""Drift: count new rows as training would, and compare each feature's counts with the model's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.counting.counts import counts
from sqlnb.compiler.judging.judgements import has_weights
from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms import Inputs, Term, grouped
from sqlnb.compiler.terms.level import MISSING
from sqlnb.compiler.terms.term import NewRows
from sqlnb.compiler.trained import Trained
from sqlnb.spec.features import CROSS
from sqlnb.syntax import (
    PREFIX,
    Node,
    Source,
    Steps,
    Value,
    all_named,
    case,
    cast,
    column,
    everything_in,
    named,
    select,
    sql,
    step,
    union_all,
)

ASPECT_COLUMNS = ("feature", "aspect", "factor", "counted_as", "part", "folds", "has_items", "width")


def drift(model: Trained, source: Source, *, ordered: bool = False) -> Node:
    """One row for each factor. The source needs no labels and no weights."""
    steps, counted = Steps(), dict.fromkeys(term for term, _, _ in _compared(model))

    def rows(terms: Sequence[Term]) -> tuple[Node, Inputs]:
        inputs = Inputs(Columns(source, model.spec.reading, model.dialect), terms)
        return select(all_named(inputs.computed), inputs.rows()), inputs

    new = steps.add("new_counts", _counts(model, list(counted), source), "Count the new rows")
    return compared(model, new, steps, rows)


def compared(model: Trained, new: Node, steps: Steps, rows: NewRows) -> Node:
    """The same from the counts of the new rows, all in one class."""
    dialect, old, why = model.dialect, model.tables.counts, "What drift compares, and the counts that tell of it."
    aspects = steps.add("aspects", dialect.tuned_table("aspects", why, ASPECT_COLUMNS, list(_aspects(model))))
    terms = [term for factor in model.factors for term in factor.terms]
    kinds = {
        "has_items": any(term.item_columns is not None for term in terms),
        "has_amounts": any(term.item_columns for term in terms),
    }
    cells = steps.add("compared", _cells(model, new, aspects, kinds["has_items"]), "Each value's old and new count")
    totals = steps.add("totals", step("drift/totals", cells=cells, aspects=aspects, **kinds))
    leaning = column("leaning", "c") if kinds["has_items"] else cast(None, "TEXT")
    buckets = step("drift/buckets", cells=cells, totals=totals, leaning=leaning, **kinds)
    buckets = steps.add("buckets", buckets, "Old and new shares, with the rare values pooled")
    why = "The population stability index, and how large chance could make it"
    indexes = steps.add("share_indexes", step("drift/shares", buckets=buckets, totals=totals, **kinds), why)
    if more := [each for alike in grouped(terms) for each in alike[0].drift_indexes(alike, steps, old, new, rows)]:
        indexes = steps.add("index_parts", union_all(map(everything_in, [indexes, *more])))
    factor, name = dialect.exact_text(column("factor", "t")), dialect.plain_text(column("factor"))
    return steps.finish(step("drift/index", parts=indexes, totals=totals, factor=factor, name=name))


def _cells(model: Trained, new: Node, aspects: Node, has_items: bool) -> Node:
    dialect, value = model.dialect, column("value", "s")
    part = sql("NULLIF($part, $mark)", part=dialect.split_part(value, CROSS, column("part", "a")), mark=MISSING)
    value = dialect.exact_text(case([(sql("a.part > 0"), part), (column("folds", "a"), dialect.folded(value))], value))
    holes: dict[str, Any] = {"belongs": True, "leans": [], "leaning": []}
    if has_items:
        leans = """CASE WHEN SUM(s.old_n) OVER (PARTITION BY a.feature, $value, s.class)
            > 0.500001 * SUM(s.old_n) OVER (PARTITION BY a.feature, $value) THEN s.class END AS leaning"""
        holes = {
            "belongs": sql("(NOT a.has_items OR (a.aspect = 'rows') = (s.value = $mark))", mark=DOCUMENT),
            "leans": sql(leans, value=value),
            "leaning": sql("MAX(leaning) AS leaning"),
        }
    return step("drift/cells", old=model.tables.counts, new=new, aspects=aspects, value=value, **holes)


def _compared(model: Trained) -> Iterator[tuple[Term, str, int]]:
    """Terms, each with its factor and with 0 or the number of the part that is compared."""
    for factor in model.factors:
        yield from ((term, factor.name, 0) for term in factor.terms)
        if (part := model.factors.stand_in(factor)) is not None:
            yield part.term, factor.name, part.at + 1 if len(part.term.keys) > 1 else 0


def _aspects(model: Trained) -> Iterator[Sequence[Value]]:
    yield "", "all", "", model.spec.target, 0, False, False, 0
    for term, factor, part in _compared(model):
        is_own = term in model.factors[factor].terms
        name = term.name if is_own else f"{PREFIX}{factor}"
        for aspect in ("rows",) if term.item_columns is None else ("rows", "items"):
            yield (
                name,
                aspect,
                factor,
                term.name,
                part,
                term.folds,
                term.item_columns is not None,
                term.item_columns or 0,
            )


def _counts(model: Trained, terms: Sequence[Term], source: Source) -> Node:
    """The source's counts, with every row in one class."""
    spec, read = model.spec, [name for term in terms for name in term.feature.reads]
    weight = spec.weight if source.types is not None and has_weights(spec, source) else None
    columns = Columns(source, spec.reading, model.dialect)
    names = columns.holding([*read, weight] if weight else read)
    label = named(cast("all", "TEXT"), columns.user_name(spec.target))
    unlabelled = replace(
        source,
        relation=select([*map(columns.raw, names), label], columns.relation),
        types=source.types and {**{name: source.types[name] for name in names}, spec.target: "text"},
        parsers={name: parser for name, parser in source.parsers.items() if name in names},
    )
    one_class = replace(
        spec, types={**spec.types, spec.target: "text"}, weight=weight, labels=("all",), label_case=None
    )
    return counts(one_class, unlabelled, model.dialect, terms=terms)
