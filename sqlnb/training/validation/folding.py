"""Give each labelled row a draw: a stable number from which its fold, and its place in any sample, follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.compiler.judging.folds import DRAW, digest, only
from sqlnb.spec import Reading
from sqlnb.storage import Scratch
from sqlnb.syntax import Node, Source, aliased, column, named, select, sql
from sqlnb.training.inspection.profile import labelled

FEW = 100_000  # up to this many rows or groups are dealt like cards, so that the folds come out even
CHEAP_TO_HASH = 50  # with up to this many columns, hashing them in every query beats copying the rows
THINNING = 16  # distinct hashes are counted in one part of this many
NEARLY_ALL = 0.95  # of the rows have a hash of their own, as far as that count can tell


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
    identifying = [group] if group else [name for name, kind in types.items() if kind != "other"]
    source = scratch.stage(source, list(dict.fromkeys([*names, *identifying])))
    columns = Columns(source, Reading(types, "UTC"), engine.dialect, training=True)
    source = only(source, labelled(columns, target, weight))
    relation = aliased(source.relation, SOURCE)
    # In a large table, a key tells the rows apart as well as all the columns do, and is far quicker to hash.
    key = next((name for name in identifying if types[name] == "integer"), None)
    for hashed in [[key, target], identifying] if key and not group else [identifying]:
        draw = digest(columns, hashed)
        census = "SELECT COUNT(*), $part * COUNT(DISTINCT CASE WHEN h % $part = 0 THEN h END) FROM $hashes"
        hashes = select([named(draw, "h")], relation)
        ((rows, distinct),) = engine.rows(sql(census, hashes=hashes, part=1 if group else THINNING))
        if differ := rows > FEW and distinct >= NEARLY_ALL * rows:
            break
    units, stride = distinct if group else rows, math.ceil(rows / most)
    kept = replace(source, types={name: types[name] for name in names}, rescannable=True)
    if group and distinct <= FEW:
        draw = sql("DENSE_RANK() OVER (ORDER BY $hash) - 1", hash=draw)
    elif not group and not differ:
        draw = sql("ROW_NUMBER() OVER (ORDER BY $label, $hash) - 1", label=columns.value(target), hash=draw)
    elif stride <= 1 and engine.dialect.vectorized and len(hashed) <= CHEAP_TO_HASH:
        return Folded(kept, sql("$draw % $folds", draw=draw, folds=folds), rows, units, False)

    drawn = select([*map(columns.raw, names), named(draw, DRAW)], relation)
    if stride > 1:
        sampled = sql("$draw % $cycle < $folds", draw=column(DRAW), cycle=stride * folds, folds=folds)
        drawn = select([exp.Star()], drawn, where=sampled)
    copy = replace(kept, relation=scratch.table("folds", drawn))
    return Folded(copy, sql("$draw % $folds", draw=column(DRAW, SOURCE), folds=folds), rows, units, stride > 1)
