"""A speed pass: turn the cells of large terms into one list, which the query makes from the table and then indexes.

That is several times quicker than a join for each term, both to plan and to run.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqlnb.compiler.factors import FACTOR
from sqlnb.compiler.scoring.axes import Axes, cell_count, strides
from sqlnb.compiler.scoring.plan import ScoringPlan, evidence_name, weighted_evidence
from sqlnb.compiler.terms import Key, Level
from sqlnb.compiler.terms.level import MISSING, part_text
from sqlnb.compiler.trained import Trained
from sqlnb.spec.features import CROSS
from sqlnb.syntax import (
    PREFIX,
    Each,
    Node,
    Steps,
    Value,
    aliased,
    all_named,
    call,
    column,
    identifier,
    join,
    select,
    sql,
    step,
    total,
    union_all,
)

MAX_CELLS = 40_000  # of one term; a larger table is mostly empty
MAX_NUMBERS = 3_000_000  # of all the terms and classes
ARRAY = PREFIX + "array"


class Share(NamedTuple):
    """A term's evidence, or the part of it that goes to one factor."""

    term: Level
    factor: str | None = None


def crossed_categories(model: Trained) -> tuple[list[Key], Node | None]:
    """The categories of the crosses that weren't read back, and a query for their labels, by a key's place here."""
    if not model.dialect.vectorized:
        return [], None
    large = [t for t in Level.among(model.terms) if len(t.keys) > 1 and t.name not in model.constants]
    # A cross that counts missing values has all of a category's levels. The smallest is the quickest to read.
    complete = sorted((t for t in large if t.counts_missing), key=lambda t: -math.prod(k.size or 1e9 for k in t.keys))
    homes = {key: (term, at) for term in complete for at, key in enumerate(term.keys) if not key.labels}
    listed = """SELECT * FROM (SELECT DISTINCT $number AS number, $label AS label FROM $table WHERE feature = $name
        LIMIT $most) AS sqlnb_labels"""
    holes = {"table": model.tables.logprobs, "most": model.dialect.max_inline + 1}
    queries = [
        sql(listed, number=number, label=_label(term, at, model), name=term.name, **holes)
        for number, (term, at) in enumerate(homes.values())
    ]
    return list(homes), union_all(queries) if queries else None


def _label(term: Level, at: int, model: Trained) -> Node:
    return model.dialect.exact_text(term.part_label(column("value"), at, model.dialect))


def with_arrays(plan: ScoringPlan, model: Trained) -> ScoringPlan:
    if not model.dialect.vectorized:
        return plan
    cells, room = {term: cell_count(term, model) for term in plan.joined}, MAX_NUMBERS / len(model.classes)
    arrayed = []
    for term in sorted(cells, key=cells.__getitem__):
        if cells[term] <= min(MAX_CELLS, room) and (len(term.keys) > 1 or term.keys[0].labels):
            arrayed.append(term)
            room -= cells[term]
    if arrayed:  # then the small crosses cost less there than in lists of their own
        arrayed += (term for term in plan.inlined if len(term.keys) > 1)
    joined, inlined = ([term for term in terms if term not in arrayed] for terms in (plan.joined, plan.inlined))
    return replace(plan, joined=joined, inlined=inlined, arrayed=arrayed)


class Array:
    """The list of some shares' evidence, from a `table` like that of the logprobs."""

    def __init__(self, shares: Sequence[Share], table: Node, axes: Axes, model: Trained) -> None:
        self.table, self.axes, self.model, self.dialect = table, axes, model, model.dialect
        self._starts, self._size = {}, 0
        for share in shares:
            self._starts[share] = self._size
            self._size += math.prod(axes.sizes(share.term))
        self._cells = {term: f"{PREFIX}cell{at}" for at, term in enumerate(dict.fromkeys(t for t, _ in shares))}

    @property
    def cells(self) -> dict[str, Node]:
        """The columns that a step must compute from the positions: where each term's numbers end, from its start."""
        width = len(self.model.scored_classes)
        return {alias: sql("$cell * $n", cell=self.axes.cell(term), n=width) for term, alias in self._cells.items()}

    def evidence(self, share: Share) -> dict[int, Node]:
        """By class."""
        classes, cell = self.model.scored_classes, column(self._cells[share.term])
        first = (self._starts[share] - 1) * len(classes) + 1
        return {at: call("list_extract", column(ARRAY), total([cell, n])) for n, at in enumerate(classes, first)}

    def join(self, steps: Steps) -> exp.Join:
        names = list(map(evidence_name, self.model.scored_classes))
        holes = {"e": Each(map(identifier, names)), "numbers": self.dialect.array(list(map(column, names)))}
        query = step("scoring/array", placed=steps.add("placed", self._placed(steps)), size=self._size, **holes)
        return join(steps.add("array", query, "The cells of the large features, as one list"), "a")

    def _placed(self, steps: Steps) -> Node:
        """The table's rows, each with the place of its cell."""
        dialect, width = self.dialect, max(len(term.keys) for term in self._cells)
        scales = list(dict.fromkeys(scale for term in self._cells for scale in self._scales(term)))
        labels = steps.add("labels", self._labels(scales))
        is_own = sql("s.feature = l.feature")
        if any(share.factor is not None for share in self._starts):
            is_own = sql("$own AND s.factor = $factor", own=is_own, factor=dialect.exact_text(column(FACTOR, "l")))
        joins, place = [join(self._layout(scales, width), "s", is_own)], [column("start", "s")]
        for at in range(width):
            alias, part = f"k{at}", call("list_extract", column("parts", "l"), at + 1)
            holes = {
                "scale": column("scale", alias),
                "own": column(f"scale{at}", "s"),
                "part": dialect.exact_text(part),
            }
            found = sql("$scale = $own AND $label = $part", label=column("label", alias), **holes)
            joins.append(join(labels, alias, found, "LEFT"))
            offset = "CASE WHEN $stride = 0 THEN 0 ELSE $stride * $at END"
            place.append(sql(offset, stride=column(f"stride{at}", "s"), at=column("steps", alias)))
        parts = dialect.split(sql("COALESCE(value, $mark)", mark=MISSING), CROSS)
        rows = aliased(sql("SELECT *, $parts AS parts FROM $table", parts=parts, table=self.table), "l")
        return select(all_named({"place": total(place), **weighted_evidence(self.model, "l")}), rows, joins=joins)

    def _scales(self, term: Level) -> list[str]:
        """Each key's labels as they stand in a `value`, and joined as its parts are."""
        pairs = zip(term.keys, self.axes.of(term), strict=True)
        return [CROSS.join(part_text(key, label) for label in axis.labels) for key, axis in pairs]

    def _labels(self, scales: Sequence[str]) -> Node:
        """They are split when the query runs, as the planner is slow over long lists."""
        labels = self.dialect.split(column("labels"), CROSS)
        each = {"label": labels, "steps": call("range", self.dialect.size(labels))}
        return self.dialect.unnest(
            self.dialect.small_table(("scale", "labels"), enumerate(scales)), [column("scale")], each
        )

    def _layout(self, scales: Sequence[str], width: int) -> Node:
        names = ["feature", "factor", "start", *(f"{name}{at}" for name in ("scale", "stride") for at in range(width))]
        rows: list[Sequence[Value]] = []
        for (term, factor), start in self._starts.items():
            own, padding = list(map(scales.index, self._scales(term))), [0] * (width - len(term.keys))
            rows.append([term.name, factor or "", start + 1, *own, *padding, *strides(self.axes.sizes(term)), *padding])
        return self.dialect.small_table(names, rows)
