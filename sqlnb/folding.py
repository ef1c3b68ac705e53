"""Give each labelled row a draw: a stable number from which its fold, and its place in any sample, follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.compiler.folds import DRAW, digest, only
from sqlnb.inspection.profile import labelled
from sqlnb.scratch import Scratch
from sqlnb.source import Source
from sqlnb.syntax import Node, aliased, column, named, select, sql

FEW = 100_000  # up to this many rows or groups are dealt like cards, so that the folds come out even
THINNING = 16  # distinct hashes are counted in one part of this many


@dataclass(frozen=True)
class Folded:
    source: Source  # the labelled rows, or a sample of them
    fold: Node  # a row's fold, from 0, as an expression over the source
    rows: int  # labelled, before any sampling
    units: int  # rows or groups
    sampled: bool

    def inside(self, at: int) -> Source:
        return only(self.source, sql("$fold = $at", fold=self.fold, at=at))

    def outside(self, at: int) -> Source:
        return only(self.source, sql("$fold <> $at", fold=self.fold, at=at))


def split(
    scratch: Scratch,
    source: Source,
    names: Sequence[str],
    target: str,
    weight: str | None,
    folds: int,
    group: str | None = None,
    most: float = math.inf,
) -> Folded:
    """Split the rows, with these columns, or a sample of about `most` of them."""
    engine, types = scratch.engine, source.types or {}
    hashed = [group] if group else [name for name, kind in types.items() if kind != "other"]
    source = scratch.stage(source, list(dict.fromkeys([*names, *hashed])))
    columns = Columns(source, types, engine.dialect, training=True)
    source = only(source, labelled(columns, target, weight))
    relation, draw = aliased(source.relation, SOURCE), digest(source, hashed, engine.dialect)
    census = "SELECT COUNT(*), $part * COUNT(DISTINCT CASE WHEN h % $part = 0 THEN h END) FROM $hashes"
    hashes = select([named(draw, "h")], relation)
    ((rows, distinct),) = engine.rows(sql(census, hashes=hashes, part=1 if group else THINNING))
    if group and distinct <= FEW:
        draw = sql("DENSE_RANK() OVER (ORDER BY $hash) - 1", hash=draw)
    elif not group and (rows <= FEW or distinct < 0.95 * rows):
        draw = sql("ROW_NUMBER() OVER (ORDER BY $label, $hash) - 1", label=columns.raw(target), hash=draw)

    values = [columns.raw(name) for name in names]
    drawn = select([*values, named(draw, DRAW)], relation)
    if (stride := math.ceil(rows / most)) > 1:
        sampled = sql("$draw % $cycle < $folds", draw=column(DRAW), cycle=stride * folds, folds=folds)
        drawn = select([exp.Star()], drawn, where=sampled)
    kept = {name: types[name] for name in names}
    table = replace(source, relation=scratch.table("folds", drawn), types=kept, rescannable=True)
    return Folded(
        table,
        sql("$draw % $folds", draw=column(DRAW, SOURCE), folds=folds),
        rows,
        distinct if group else rows,
        stride > 1,
    )
