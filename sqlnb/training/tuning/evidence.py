"""Held-out evidence: what each term says about a scored row, going by the counts of the other folds.

This plain plan has a row for each term and class, so it serves any number of both.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlnb.compiler.terms.normal import log_density
from sqlnb.spec import Counts, Gaussian
from sqlnb.syntax import Node, Steps, all_named, column, everything_in, literal, sql, step, union_all
from sqlnb.training.tuning.axes import cell_of
from sqlnb.training.tuning.coded import Coded
from sqlnb.training.tuning.slots import Cells, Given, Member, Slot


def evidence(steps: Steps, coded: Coded, slots: Mapping[str, Slot]) -> Node:
    """For a fitted row (row_id) and a class (y), a column of evidence for each slot, under its name. NULL is 0."""
    groups = list(dict.fromkeys(slot.members for slot in slots.values()))
    own = "SUM(CASE WHEN slot = $at THEN $e END)"
    sums = {name: sql(own, at=groups.index(slot.members), e=column(slot.form)) for name, slot in slots.items()}
    pivot = "SELECT row_id, y, $sums FROM $parts GROUP BY row_id, y"
    return steps.add("evidence", sql(pivot, sums=all_named(sums), parts=_parts(steps, coded, groups)))


def _parts(steps: Steps, coded: Coded, groups: Sequence[Sequence[Member]]) -> Node:
    """Rows of (row_id, y, slot, plain, refined), to be added up for each group."""
    by_kind = defaultdict(list)
    for slot, members in enumerate(groups):
        for member in members:
            by_kind[type(member)].append((slot, member))
    writers: dict[type, Callable[[Steps, Coded, Any], Node]] = {
        Cells: _of_cells,
        Gaussian: _of_gaussians,
        Counts: _of_amounts,
        Given: _of_texts,
    }
    parts = (steps.add("held_out", writers[kind](steps, coded, each)) for kind, each in by_kind.items())
    return union_all(map(everything_in, parts))


def cell_holes(coded: Coded, members: Sequence[Cells], rows: Node, carried: Sequence[str]) -> dict[str, Node]:
    """Those of the queries that count the members' cells in the `rows`."""
    cells, parents = [cell_of(each.grid) for each in members], [cell_of(each.parent) for each in members]
    fold, pseudo = members[0].fold, coded.pseudo_count
    settings = [(at, pseudo(each.alpha), pseudo(each.refined_alpha)) for at, each in enumerate(members)]
    return {
        "counted": coded.long(rows, (*carried, fold), cell=cells, parent=parents),
        "settings": coded.dialect.small_table(("term", "pseudo", "refined_pseudo"), settings),
        "fold": column(fold),
    }


def _of_cells(steps: Steps, coded: Coded, members: Sequence[tuple[int, Cells]]) -> Node:
    slots, cells = [slot for slot, _ in members], [each for _, each in members]
    holes = cell_holes(coded, cells, coded.counted, ("y", "w"))
    found = step("tuning/sparse_cells", classes=coded.sample.classes, folds=coded.folds, **holes)
    return sql(
        """SELECT r.row_id, e.y, r.slot, e.plain, e.refined
           FROM $scored AS r JOIN $evidence AS e ON e.term = r.term AND e.cell = r.cell AND e.fold = $fold""",
        scored=coded.long(coded.fitted, ("row_id", cells[0].fold), cell=[cell_of(c.grid) for c in cells], slot=slots),
        evidence=steps.add("cell_evidence", found),
        fold=column(cells[0].fold, "r"),
    )


def moments(steps: Steps, coded: Coded, members: Sequence[Gaussian]) -> Node:
    """A step with the `mean` and `variance` by term, class and the fold that is held out. Few rows are enough."""
    counted = coded.long(coded.scored, ("y", "w", "fold"), x=[coded.numbers[feature][0] for feature in members])
    return steps.add(
        "moments", step("tuning/gaussians", counted=counted, classes=coded.sample.classes, folds=coded.folds)
    )


def density(x: Node, mean: Node, variance: Node) -> Node:
    """NULL where the number is."""
    return sql("CASE WHEN $d < -1000 THEN -1000 ELSE $d END", d=log_density(x, literal(1), mean, variance))


def _of_gaussians(steps: Steps, coded: Coded, members: Sequence[tuple[int, Gaussian]]) -> Node:
    slots, features = [slot for slot, _ in members], [feature for _, feature in members]
    return sql(
        """SELECT r.row_id, m.y, r.slot, $density AS plain, 0 AS refined
           FROM $scored AS r JOIN $moments AS m ON m.term = r.term AND m.fold = r.fold""",
        scored=coded.long(coded.fitted, ("row_id", "fold"), x=[coded.numbers[f][0] for f in features], slot=slots),
        moments=moments(steps, coded, features),
        density=density(column("x", "r"), column("mean", "m"), column("variance", "m")),
    )


def _of_amounts(steps: Steps, coded: Coded, members: Sequence[tuple[int, Counts]]) -> Node:
    settings = []
    numbers: list[Node] = []
    for slot, feature in members:
        alpha = coded.pseudo_count(1.0 if feature.alpha is None else feature.alpha) / len(coded.sample.shares)
        for x in coded.numbers[feature]:
            settings.append((len(numbers), slot, alpha, -1 if feature.event == "complement" else 1))
            numbers.append(x)
    return step(
        "tuning/amounts",
        counted=coded.long(coded.counted, ("y", "w", "fold"), x=numbers),
        scored=coded.long(coded.fitted, ("row_id", "fold"), x=numbers),
        settings=coded.dialect.small_table(("term", "slot", "alpha", "side"), settings),
        classes=coded.sample.classes,
        folds=coded.folds,
    )


def _of_texts(steps: Steps, coded: Coded, members: Sequence[tuple[int, Given]]) -> Node:
    query = "SELECT row_id, y, $slot AS slot, $scale * evidence AS plain, 0 AS refined FROM $table"
    return union_all(sql(query, slot=slot, table=given.table, scale=given.scale) for slot, given in members)
