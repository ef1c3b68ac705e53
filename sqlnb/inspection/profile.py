"""What each column holds. A look at the first rows settles most columns; the rest are measured over all rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.entries import unpivot
from sqlnb.compiler.terms import VALUE
from sqlnb.engines.dialect import Dialect
from sqlnb.engines.engine import Engine
from sqlnb.source import NUMERIC
from sqlnb.syntax import PREFIX, Node, Steps, all_of, cast, column, named, select, sql, step

PEEK_CELLS, PEEK_ROWS = 100_000, (500, 5000)
COPIES = PREFIX + "copies"


@dataclass(frozen=True)
class Profile:
    n: float = 0  # rows with a value; a row of a frequency table counts as the rows it sums
    distinct: float = 0
    low: float | None = None
    high: float | None = None
    fractional: float | None = 0
    words: float | None = None  # per value
    rows: float = 0
    whole: bool = True  # these are the figures of all the rows, not only the first

    @property
    def unique(self) -> bool:
        return self.distinct == self.n


def labelled(columns: Columns, target: str, weight: str | None) -> Node:
    """The condition on the rows that training counts."""
    conditions = [sql("$label IS NOT NULL", label=_value(columns, target))]
    return all_of([*conditions, *([sql("$w > 0", w=columns.number(weight))] if weight else [])])


def profile(
    engine: Engine,
    columns: Columns,
    names: Sequence[str],
    target: str,
    weight: str | None,
    settles: Callable[[str, Profile], bool],
) -> dict[str, Profile]:
    """`settles` says whether the first rows' profile of a column is so clear that row order can't matter."""
    limit = min(max(PEEK_CELLS // len(names), PEEK_ROWS[0]), PEEK_ROWS[1])
    where = labelled(columns, target, weight)
    copies = cast(1, "DOUBLE")
    if weight:
        copies = sql("CASE WHEN $w = ROUND($w) THEN $w ELSE 1 END", w=columns.number(weight))
    found = _peek(engine, columns, names, where, copies, limit)
    whole = target not in found or found[target][-1] < limit
    profiles = {name: Profile(*found.get(name, ()), whole=whole) for name in names}  # type: ignore[misc]
    unclear = [name for name in names if not whole and not settles(name, profiles[name])]
    size = engine.dialect.max_columns // 8
    for start in range(0, len(unclear), size):
        chunk = unclear[start : start + size]
        measures = [m for name in chunk for m in _measures(columns, name, copies, profiles[name])]
        (row,) = engine.rows(select(measures, columns.relation, where=where))
        figures = iter(_floats(row))
        profiles |= {name: Profile(*(next(figures) for _ in range(len(row) // len(chunk)))) for name in chunk}
    return profiles


def _peek(engine: Engine, columns: Columns, names: Sequence[str], where: Node, copies: Node, limit: int) -> dict:
    aliases = [f"{PREFIX}c{at}" for at in range(len(names))]
    values = [named(_value(columns, name), alias) for name, alias in zip(names, aliases, strict=True)]
    steps = Steps()
    first = steps.add(
        "first", select([*values, named(copies, COPIES)], columns.relation, where=where).limit(limit, copy=False)
    )
    no_text, no_number = cast(None, "TEXT"), cast(None, "DOUBLE")
    listed = [
        (at, no_text, column(alias)) if columns.types[name] in NUMERIC else (at, column(alias), no_number)
        for at, (name, alias) in enumerate(zip(names, aliases, strict=True))
    ]
    entries = steps.add("entries", unpivot(first, [COPIES], listed, engine.dialect))
    rows = engine.rows(
        steps.finish(step("inspection/peek", entries=entries, words=_words(column(VALUE), engine.dialect)))
    )
    return {names[at]: _floats(figures) for at, *figures in rows}


def _measures(columns: Columns, name: str, copies: Node, first: Profile) -> list[Node]:
    """A Profile's fields as plain aggregates, which scan far faster than entries do."""
    x, dialect = _value(columns, name), columns.dialect
    n = sql("COALESCE(SUM(CASE WHEN $x IS NOT NULL THEN $copies END), 0)", x=x, copies=copies)
    if columns.types[name] not in NUMERIC:
        # Values that never repeat in the first rows are as long there as anywhere.
        words = first.words if first.distinct > 100 else sql("AVG($words)", words=_words(x, dialect))
        return [n, dialect.approx_distinct(x), *(cast(None, "DOUBLE") for _ in range(3)), cast(words, "DOUBLE")]
    distinct = sql("COUNT(DISTINCT $x)", x=x) if first.unique else cast(first.distinct, "DOUBLE")
    fractional = sql("MAX(CASE WHEN $x <> ROUND($x) THEN 1 ELSE 0 END)", x=x)
    return [n, distinct, sql("MIN($x)", x=x), sql("MAX($x)", x=x), fractional, cast(None, "DOUBLE")]


def _value(columns: Columns, name: str) -> Node:
    return columns.number(name) if columns.types[name] in NUMERIC else columns.value(name, "text")


def _words(text: Node, dialect: Dialect) -> Node:
    """Roughly how many words a value starts with: one per space, and one per two characters of an unspaced script."""
    start = sql("TRIM(SUBSTRING($text, 1, 200))", text=text)
    return sql(
        "1 + LENGTH($x) - LENGTH(REPLACE($x, ' ', '')) + (LENGTH($x) - LENGTH($spaced)) / 2",
        x=start,
        spaced=dialect.without_unspaced(start),
    )


def _floats(figures: Sequence[object]) -> tuple:
    return tuple(None if figure is None else float(figure) for figure in figures)  # type: ignore[arg-type]
