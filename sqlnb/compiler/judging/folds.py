"""Split rows into folds by a hash, so that a row's fold never depends on the order of the rows.

Identical rows have one hash. Left together, they would be scored by a model that has seen none of them, which in a
table of few columns with few values means never having seen the right answer. So they are dealt out, unless the
holdout says that they belong together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlnb.basics import TEMPORAL
from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.compiler.terms import target_key
from sqlnb.dialects import Dialect
from sqlnb.spec import Holdout, Spec
from sqlnb.syntax.nodes import PREFIX, Node, Value, all_named, all_of, any_of, case, column, named
from sqlnb.syntax.queries import Steps, aliased, select
from sqlnb.syntax.source import Source
from sqlnb.syntax.templates import sql, step

DRAW, SEED, COPIES, DEALT, SHARE = (PREFIX + name for name in ("draw", "seed", "copies", "dealt", "share"))
DIGEST, FOLD, USE = PREFIX + "row_hash", PREFIX + "fold", PREFIX + "used_to"
FEW_PER_FOLD = 6  # with fewer copies for each fold, they are dealt one by one, or a share might come out below 0
UNIT, MOMENT, STRETCH, TRIMMED = (PREFIX + name for name in ("unit", "moment", "stretch", "trimmed"))


def digest(columns: Columns, names: Sequence[str]) -> Node:
    """A hash of these columns, as an expression over the source."""
    return columns.dialect.hash([columns.steady(name) for name in sorted(names)])


def unit_hash(columns: Columns, holdout: Holdout) -> Node:
    """For copies, groups and days: a hash that the rows of one unit share. It is NULL where a row belongs to none."""
    if holdout.unit == "days":
        values = [columns.value(name, "date") for name in holdout.columns]
    else:
        values = [columns.steady(name) for name in holdout.columns]
    return case([(any_of(sql("$x IS NOT NULL", x=value) for value in values), columns.dialect.hash(values))])


def dealt(rows: Node, folds: int, dialect: Dialect) -> Node:
    """Rows with a whole number of COPIES and a SEED that tells them apart, cut into parts.

    Each part has the row's columns, its fold as DEALT, its SHARE of the row, and a DRAW of its own.
    """
    few = FEW_PER_FOLD * folds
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


def marked(columns: Columns, holdout: Holdout, names: Sequence[str] | None, draw: Node) -> Node:
    """The named columns, or all, and a row's own DRAW, with its UNIT and its MOMENT where the holdout has those."""
    reading = replace(columns.reading, types={**columns.types, **holdout.types})
    keys, marks = Columns(columns.source, reading, columns.dialect, columns.training), {DRAW: draw}
    if holdout.keeps_units_apart:
        marks[UNIT] = unit_hash(keys, holdout)
    if holdout.time is not None:
        marks[MOMENT] = moment(keys, holdout)
    return select([*([exp.Star()] if names is None else map(columns.raw, names)), *all_named(marks)], columns.relation)


def moment(columns: Columns, holdout: Holdout) -> Node:
    """What puts the rows in order of time: the day, where whole days are held out."""
    name = str(holdout.time)
    if columns.types[name] not in TEMPORAL:
        return columns.number(name)
    return columns.value(name, "date" if holdout.unit == "days" and name in holdout.columns else "timestamp")


def in_stretches(rows: Node, count: int) -> Node:
    """Marked rows with their STRETCH of time. A row without a time is in the first, which is never tested on."""
    query = """SELECT r.*, COALESCE(s.sqlnb_stretch, 0) AS sqlnb_stretch
        FROM $rows AS r LEFT JOIN $stretches AS s ON s.sqlnb_moment = r.sqlnb_moment"""
    return sql(query, rows=rows, stretches=step("judging/stretches", rows=rows, count=count))


def dealt_by_weight(columns: Columns, names: Sequence[str], weight: str, folds: int) -> Node:
    """The marked rows of a frequency table in parts, each with its own weight and its fold as DEALT."""
    whole = columns.number(weight)
    marks = {COPIES: sql("CEIL($w)", w=whole), SEED: column(DRAW)}
    rows = select([*map(columns.raw, names), *all_named(marks)], columns.relation, where=sql("$w > 0", w=whole))
    # Running totals are rounded, so that the parts are whole numbers and still add up.
    holes = {"copies": column(COPIES), "share": column(SHARE), "seed": column(SEED), "draw": column(DRAW)}
    so_far = sql("SUM($share) OVER (PARTITION BY $seed ORDER BY $draw)", **holes)
    rounded = "$w / $copies * (ROUND($copies * $so_far) - ROUND($copies * ($so_far - $share)))"
    part = sql(rounded, w=whole, so_far=so_far, **holes)
    items = [named(part, columns.user_name(name)) if name == weight else columns.raw(name) for name in names]
    return select([*items, column(DEALT)], aliased(dealt(rows, folds, columns.dialect), SOURCE))


def trimmed(rows: Node, weight: Node, label: Node, copies: Value = 1) -> Node:
    """The rows, whose weights are above 0, with a TRIMMED one beside each."""
    return step("judging/trimmed", rows=rows, weight=weight, copies=copies, **{"class": label})


def with_trimmed_weights(source: Source, spec: Spec, name: str, dialect: Dialect) -> Source:
    """Held-out rows, as an estimate weighs them."""
    columns, weight = Columns(source, spec.reading, dialect, training=True), source.find(name)
    rows = trimmed(source.relation, columns.number(weight), columns.value(spec.target))
    kept = [columns.raw(other) for other in columns.holding(spec.types) if other != weight]
    rows = select([*kept, named(column(TRIMMED), columns.user_name(weight))], aliased(rows, SOURCE))
    return with_numbers_in(weight, replace(source, relation=rows))


def with_numbers_in(name: str, source: Source) -> Source:
    """The source once a column has been computed anew, as a DOUBLE."""
    parsers = {other: parser for other, parser in source.parsers.items() if other != name}
    return replace(source, types=source.types and {**source.types, name: "number"}, parsers=parsers)


@dataclass(frozen=True)
class Folds:
    """Rows, and expressions over them that say which are held out together. Both count from 0."""

    source: Source
    fold: Node | None
    stretch: Node | None = None  # a fold is tested on the stretch after its own, and trained on none that is later

    def inside(self, at: int) -> Source:
        return only(self.source, self.is_inside(at))

    def outside(self, at: int) -> Source:
        return only(self.source, self.is_outside(at))

    def is_inside(self, at: int) -> Node:
        return self._test("$fold = $at", "$stretch = $at + 1", at)

    def is_outside(self, at: int) -> Node:
        return self._test("$fold <> $at", "$stretch <= $at", at)

    def _test(self, of_fold: str, of_stretch: str, at: int) -> Node:
        tests = [(of_fold, self.fold), (of_stretch, self.stretch)]
        return all_of(sql(test, fold=x, stretch=x, at=at) for test, x in tests if x is not None)


def with_uses(spec: Spec, source: Source, dialect: Dialect, folds: int = 5) -> Node:
    """The rows, each with its USE by the spec's holdout, for SQL that can't look at them first."""
    holdout, steps = spec.holdout, Steps()
    columns = Columns(source, replace(spec.reading, types={**spec.types, **holdout.types}), dialect)
    names = columns.holding([*spec.types, *holdout.reads])
    read = [*map(columns.raw, names), named(digest(columns, list(spec.types)), DIGEST)]
    why = "The columns that training reads, and a hash of them."
    # The latest rows often have no label yet, and would fill the last stretch.
    target = target_key(spec)
    labelled = sql("$y IS NOT NULL", y=target.compute(target.read(columns), dialect)) if holdout.time else None
    hashed = dialect.fragments.tuned(
        "hashed", why, lambda rows: select(read, aliased(rows, SOURCE), where=labelled), rows=source.relation
    )
    columns = Columns(replace(source, relation=steps.add("hashed", hashed)), spec.reading, dialect)
    draw = sql("$hash + ROW_NUMBER() OVER (PARTITION BY $hash ORDER BY $hash)", hash=column(DIGEST))
    rows = steps.add("drawn", marked(columns, holdout, None, draw), "Copies of a row get different numbers")
    fold: Node | None = None if holdout.time else sql("$draw % $folds", draw=column(DRAW), folds=folds)
    stretch = None
    if holdout.keeps_units_apart:
        # Counted from the lowest hash, so that even of a few units one is held out.
        from_lowest = "COALESCE($unit - (SELECT MIN($unit) FROM $rows), $draw) % $folds"
        fold = sql(from_lowest, unit=column(UNIT), draw=column(DRAW), rows=rows, folds=folds)
    if holdout.time is not None:
        rows, stretch = (
            in_stretches(rows, folds),
            sql("$stretch - $earlier", stretch=column(STRETCH), earlier=folds - 2),
        )
    if spec.weight and holdout.deals_weights:
        rows = dealt_by_weight(
            Columns(replace(source, relation=rows), spec.reading, dialect), names, spec.weight, folds
        )
        fold = column(DEALT)
    if fold is not None and holdout.keeps_units_apart:  # once, as it reads the rows again
        rows, fold = steps.add("with_fold", select([exp.Star(), named(fold, FOLD)], rows)), column(FOLD)
    split = Folds(source, fold, stretch)
    use = case([(split.is_inside(0), "test"), (split.is_outside(0), "train")])
    return steps.finish(select([exp.Star(), named(use, USE)], aliased(rows, SOURCE)))


def only(source: Source, condition: Node) -> Source:
    """The rows of the source that meet a condition, which is an expression over it."""
    rows = select([exp.Star()], aliased(source.relation, SOURCE), where=condition)
    return replace(source, relation=rows, row_key=None)
