"""A level whose evidence has several resolutions. Only the finest cells are counted, and the layers add them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

from sqlnb.compiler.terms.level import MISSING, Level
from sqlnb.compiler.terms.workspaces import Smoothing, settings_by_feature
from sqlnb.dialects import Dialect
from sqlnb.spec.features import CROSS
from sqlnb.syntax import Node, Value, aliased, all_named, case, column, join, literal, named, select, sql


@dataclass(frozen=True, eq=False)
class Layered(Level):
    smoothed_by = "layered"

    @classmethod
    def smooth(cls, terms: Sequence[Self], smoothing: Smoothing) -> Node:
        width = max(len(term.keys) for term in terms)
        cells = smoothing.add("fine_cells", "pivot", counts=cls.cells(terms, smoothing), purity=[])
        grid = smoothing.steps.add(
            "grid", _grid(terms, cells, width, smoothing), "Every bin, beside the categories seen"
        )
        query = smoothing.template(
            "layered",
            cells=cells,
            grid=grid,
            layers=_layers(terms, width, smoothing.dialect),
            same_value=smoothing.dialect.same(column("value", "c"), column("value", "g"), ""),
            cell=_coarse_cell("bins", width, smoothing.dialect),
            parent=_coarse_cell("parent", width, smoothing.dialect),
            value=smoothing.dialect.plain_text(column("value", "g")),
            settings=settings_by_feature({term.name: term.settings for term in terms}),
        )
        return smoothing.steps.add("layered", query)


def _grid(terms: Sequence[Layered], cells: Node, width: int, smoothing: Smoothing) -> Node:
    """The cells that can have evidence. One that no row had still gets that of the coarser layers.

    Each part has its `label`, and if it is binned its `bin`, from 0, and its `size`, which is the bin of NULL.
    """
    dialect, parts = smoothing.dialect, range(width)
    binned = dict.fromkeys(key.labels for term in terms for key in term.keys if key.rule == "bins")
    scales = {labels: number for number, labels in enumerate(binned, 1)}  # 0 for a category, and -1 for no part
    bins = [
        (n, at, len(labels), label)
        for labels, n in scales.items()
        if labels
        for at, label in enumerate([*labels, MISSING])
    ]
    bin_table = smoothing.steps.add(
        "bins", dialect.small_table(("scale", "bin", "size", "label"), [(-1, 0, 0, ""), *bins])
    )
    shapes: list[Sequence[Value]] = [
        (term.name, *_padded([scales[key.labels] if key.rule == "bins" else 0 for key in term.keys], width, -1))
        for term in terms
    ]
    shape_table = dialect.small_table(["feature", *(f"scale{at}" for at in parts)], shapes)

    seen = [column("feature", "s")]
    for at in parts:
        scale, label = (
            column(f"scale{at}", "s"),
            dialect.exact_text(dialect.split_part(column("value", "c"), CROSS, at + 1)),
        )
        seen += [scale, named(case([(0, label)], of=scale), f"category{at}")]
    categories = "SELECT DISTINCT $seen FROM $cells AS c JOIN $shapes AS s ON s.feature = c.feature"

    columns, joins, value = {"feature": column("feature", "k")}, [], literal("")
    for at in parts:
        alias, scale = f"b{at}", column(f"scale{at}", "k")
        joins.append(join(bin_table, alias, sql("$a = $b", a=column("scale", alias), b=scale), "LEFT"))
        label = sql("COALESCE($bin, $category)", bin=column("label", alias), category=column(f"category{at}", "k"))
        columns |= {f"label{at}": label, f"bin{at}": column("bin", alias), f"size{at}": column("size", alias)}
        value = (
            sql("$value || $mark || $label", value=value, mark=case([(-1, "")], CROSS, of=scale), label=label)
            if at
            else label
        )
    columns["value"] = sql("NULLIF($value, $missing)", value=value, missing=MISSING)
    return select(
        all_named(columns), aliased(sql(categories, seen=seen, cells=cells, shapes=shape_table), "k"), joins=joins
    )


def _layers(terms: Sequence[Layered], width: int, dialect: Dialect) -> Node:
    names = [f"{which}{at}" for which in ("bins", "parent") for at in range(width)]
    rows: list[Sequence[Value]] = [
        (term.name, number, layer.weight, layer.alpha, *_padded(layer.bins, width, 0), *_padded(layer.parent, width, 0))
        for term in terms
        for number, layer in enumerate(term.feature.layers or ())
    ]
    return dialect.small_table(["feature", "layer", "layer_weight", "layer_alpha", *names], rows)


def _coarse_cell(which: str, width: int, dialect: Dialect) -> Node:
    """A text that the fine cells of one coarse cell share. Coarse bins are equal runs of fine ones."""
    part = """CASE WHEN $bins = 0 THEN '' WHEN $bin IS NULL THEN $label
                   ELSE CAST(CAST(FLOOR($bin * $bins / $size) AS INT) AS TEXT) END"""
    labels = (
        sql(part, bins=column(f"{which}{at}"), **{name: column(f"{name}{at}") for name in ("label", "bin", "size")})
        for at in range(width)
    )
    return dialect.exact_text(reduce(lambda a, b: sql("$a || $mark || $b", a=a, mark=CROSS, b=b), labels))


def _padded(numbers: Sequence[int], width: int, filler: int) -> list[int]:
    return [*numbers, *[filler] * (width - len(numbers))]
