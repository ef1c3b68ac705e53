"""Split rows into folds by a hash, so that a row's fold never depends on the order of the rows.

Identical rows have one hash. Left together, they would be scored by a model that has seen none of them, which in a
table of few columns with few values means never having seen the right answer. So their copies are dealt out.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.dialects import Dialect
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, Source, aliased, column, named, select, sql

DRAW = PREFIX + "draw"


def digest(columns: Columns, names: Sequence[str]) -> Node:
    """A hash of these columns, as an expression over the source."""
    return columns.dialect.hash([columns.steady(name) for name in sorted(names)])


def holdout(spec: Spec, source: Source, dialect: Dialect, folds: int = 5) -> Source:
    """One fold of the source, chosen by the columns that the spec reads."""
    hashed = digest(Columns(source, spec.reading, dialect), list(spec.types))
    draw = sql("$hash + ROW_NUMBER() OVER (PARTITION BY $hash ORDER BY $hash)", hash=hashed)
    rows = select([column(exp.Star(), SOURCE), named(draw, DRAW)], aliased(source.relation, SOURCE))
    return only(replace(source, relation=rows), sql("$draw % $folds = 0", draw=column(DRAW), folds=folds))


def only(source: Source, condition: Node) -> Source:
    """The rows of the source that meet a condition, which is an expression over it."""
    rows = select([exp.Star()], aliased(source.relation, SOURCE), where=condition)
    return replace(source, relation=rows, row_key=None)
