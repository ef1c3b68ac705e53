"""Split rows into folds by a hash, so that a row's fold never depends on the order of the rows.

Identical rows have one hash. Left together, they would be scored by a model that has seen none of them, which in a
table of few columns with few values means never having seen the right answer. So their copies are dealt out.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.dialects import Dialect
from sqlnb.spec import Holdout, Spec
from sqlnb.syntax import PREFIX, Node, Source, aliased, any_of, case, column, named, select, sql, step

DRAW, SEED, COPIES, DEALT, SHARE = (PREFIX + name for name in ("draw", "seed", "copies", "dealt", "share"))


def digest(columns: Columns, names: Sequence[str]) -> Node:
    """A hash of these columns, as an expression over the source."""
    return columns.dialect.hash([columns.steady(name) for name in sorted(names)])


def unit_hash(columns: Columns, holdout: Holdout) -> Node:
    """For groups and days: a hash that the rows of one unit share. It is NULL where a row belongs to none."""
    if holdout.unit == "days":
        values = [columns.value(name, "date") for name in holdout.columns]
    else:
        values = [columns.steady(name) for name in holdout.columns]
    return case([(any_of(sql("$x IS NOT NULL", x=value) for value in values), columns.dialect.hash(values))])


def dealt(rows: Node, folds: int, dialect: Dialect) -> Node:
    """Rows with a whole number of COPIES and a SEED that tells them apart, cut into parts.

    Each part has the row's columns, its fold as DEALT, its SHARE of the row, and a DRAW of its own.
    """
    few = 6 * folds  # with fewer copies, a share might come out below 0
    part, seed = column(PREFIX + "part", "p"), column(SEED, "r")
    return step(
        "judging/deal",
        rows=rows,
        parts=_parts(few, folds, dialect),
        few=few,
        folds=folds,
        draw=dialect.hash([seed, part]),
        next_draw=dialect.hash([seed, sql("($part + 1) % $folds", part=part, folds=folds)]),
    )


def _parts(few: int, folds: int, dialect: Dialect) -> Node:
    """The parts of each small number of copies, and under 0 those of any large one."""
    query = """SELECT a.n AS sqlnb_parts, b.n AS sqlnb_part FROM $numbers AS a
        JOIN $numbers AS b ON b.n < CASE a.n WHEN 0 THEN $folds ELSE a.n END"""
    return sql(query, numbers=dialect.small_table(["n"], [[n] for n in range(few)]), folds=folds)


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
