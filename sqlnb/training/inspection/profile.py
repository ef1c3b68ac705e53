"""What each column holds. A look at the first rows settles most columns; the rest are measured over all rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlglot import exp

from sqlnb.basics import NUMERIC, chunks
from sqlnb.compiler.columns import Columns
from sqlnb.compiler.terms import VALUE, Entry, unpivot
from sqlnb.dialects import Dialect
from sqlnb.engines import Engine
from sqlnb.syntax import PREFIX, Node, Steps, all_of, cast, column, literal, named, select, sql, step

PEEK_CELLS, FEWEST_PEEKED, MOST_PEEKED = 100_000, 500, 5000  # a wide table gets fewer rows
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
    limit = min(max(PEEK_CELLS // len(names), FEWEST_PEEKED), MOST_PEEKED)
    where = labelled(columns, target, weight)
    copies = cast(1, "DOUBLE")
    if weight:
        copies = sql("CASE WHEN $w = ROUND($w) THEN $w ELSE 1 END", w=columns.number(weight))
    profiles = dict.fromkeys(names, Profile()) | _peek(engine, columns, names, where, copies, limit)
    if profiles[target].rows < limit:  # those were all the rows
        return profiles
    unclear = [name for name in names if not settles(name, profiles[name])]
    for chunk in chunks(unclear, engine.dialect.max_columns // len(fields(Profile))):
        measures = [measure for name in chunk for measure in _measures(columns, name, copies, profiles[name])]
        (row,) = engine.rows(select(measures, columns.relation, where=where))
        profiles |= zip(chunk, map(_profile, chunks(row, len(row) // len(chunk))), strict=True)
    return profiles


def _peek(
    engine: Engine, columns: Columns, names: Sequence[str], where: Node, copies: Node, limit: int
) -> dict[str, Profile]:
    aliases = [f"{PREFIX}c{at}" for at in range(len(names))]
    values = [named(_value(columns, name), alias) for name, alias in zip(names, aliases, strict=True)]
    steps = Steps()
    labelled_rows = select([*values, named(copies, COPIES)], columns.relation, where=where)
    first = steps.add("first", exp.Select(**labelled_rows.args, limit=exp.Limit(expression=literal(limit))))
    no_text, no_number = cast(None, "TEXT"), cast(None, "DOUBLE")
    listed = [
        Entry(at, no_text, column(alias)) if columns.types[name] in NUMERIC else Entry(at, column(alias), no_number)
        for at, (name, alias) in enumerate(zip(names, aliases, strict=True))
    ]
    entries = steps.add("entries", unpivot(first, [COPIES], listed, engine.dialect))
    query = steps.finish(step("inspection/peek", entries=entries, words=_words(column(VALUE), engine.dialect)))
    return {names[at]: _profile(figures) for at, *figures in engine.rows(query)}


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


def _profile(figures: Sequence[Any]) -> Profile:
    numbers: list[Any] = [None if figure is None else float(figure) for figure in figures]
    return Profile(*numbers)
