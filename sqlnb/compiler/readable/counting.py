"""Count staged rows in at most three passes: the levels, the tokens, and the sums of numbers."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlnb.basics import chunks
from sqlnb.compiler.counting.counts import CLASS, added_up, counts_of, measured
from sqlnb.compiler.counting.plan import plain_plan
from sqlnb.compiler.readable.staging import Spelt, Staging, widest_first
from sqlnb.compiler.tables import ALL_ROWS, DOCUMENT
from sqlnb.compiler.terms import AMOUNT, FEATURE, ROW_COUNT, ROW_WEIGHT, VALUE, Cell, Term, TrainingRows
from sqlnb.compiler.terms.level import MISSING
from sqlnb.compiler.trained import Trained
from sqlnb.spec.features import CROSS
from sqlnb.syntax import (
    Node,
    Steps,
    Value,
    aliased,
    all_named,
    call,
    case,
    column,
    everything_in,
    join,
    literal,
    named,
    select,
    sql,
)

# The memory of grouping sets grows with the square of their number. They are worth more of it where they spare the
# joining of a cross's parts into text.
MAX_SETS, MAX_SETS_WITH_CROSSES = 40, 100


def counts(model: Trained, staging: Staging, staged: Node) -> Node:
    """The staged rows have a CLASS, and for a model with weights a ROW_WEIGHT."""
    spec, terms = model.spec, model.terms
    dialect, steps, weight = staging.dialect, Steps(), column(ROW_WEIGHT) if spec.weight else None
    if weight is not None:
        staged = select([exp.Star()], staged, where=sql("$weight > 0", weight=weight))
    rows = TrainingRows(staged, staging, [CLASS], weight, steps)
    levels, plan, cells = Spelt.among(terms), plain_plan(terms), []
    keys = {frozenset(staging.aliases(term)) for term in levels}
    sums = list(plan.measured)
    most = MAX_SETS_WITH_CROSSES if any(len(term.keys) > 1 for term in levels) else MAX_SETS
    if dialect.rescans and 0 < len(levels) == len(keys) <= most:
        cells.append(_by_grouping_sets(spec.target, levels, staging, rows))
    else:
        sums.append(model.bias)
        cells += [_by_entries(levels, rows)] if levels else []
    if bags := [tally for tally in plan.tallies if not Spelt.among(tally)]:
        cells.append(added_up(_tokens(bags, rows), rows.groups))
    cells += [measured(some, rows) for some in chunks(sums, dialect.max_columns // len(Cell._fields))]
    return counts_of(cells, steps, column(CLASS), spec.target, dialect)


def _by_grouping_sets(target: str, levels: Sequence[Spelt], staging: Staging, rows: TrainingRows) -> Node:
    levels = widest_first(levels)  # as a cross groups by its parts' columns too
    sets, other = {term: staging.of(term) for term in levels}, rows.dialect.array([target, ALL_ROWS])
    cells = (
        (
            sql("$bits = 0", bits=call("GROUPING", *keys)),
            rows.dialect.array([term.name, term.label(keys, rows.dialect)]),
        )
        for term, keys in sets.items()
    )
    marks = {"quoted_cross": literal(CROSS), "missing": literal(MISSING)}
    (cell,) = staging.each_level("cells", levels, [case(cells, other)], other=other, **marks)
    each = staging.each_level("sets", levels, [exp.Tuple(expressions=keys) for keys in [*sets.values(), []]])
    totals = [named(cell, "cell"), named(rows.total_weight(), "n"), named(sql("COUNT(*)"), "n_rows")]
    grouped = select([column(CLASS), *totals], rows.query, group=[column(CLASS), exp.GroupingSets(expressions=each)])
    counted = Cell(sql("cell[1]"), sql("cell[2]"), column("n"), column("n_rows"))
    why = "Count the rows of each class, in all and with each value of each feature"
    return select([column(CLASS), *all_named(counted.typed())], rows.steps.add("tallies", grouped, why))


def _by_entries(levels: Sequence[Spelt], rows: TrainingRows) -> Node:
    """A number is quicker to group by than a name."""
    dialect, values = rows.dialect, [term.label(rows.inputs.of(term), rows.dialect) for term in levels]
    long = dialect.numbered_values(rows.query, list(map(column, rows.carried)), FEATURE, VALUE, values)
    keys = list(map(column, (CLASS, FEATURE, VALUE)))
    entries = rows.steps.add("entries", long, "One row for each feature of each input row")
    tallies = select([*keys, named(rows.total_weight(), "n"), named(sql("COUNT(*)"), "n_rows")], entries, group=keys)
    numbers: list[Sequence[Value]] = [(at, term.name) for at, term in enumerate(levels, 1)]
    listed = dialect.tuned_table("places", "Each level's place in a row's list.", ("place", "feature"), numbers)
    names = join(rows.steps.add("places", listed), "p", sql("p.place = $place", place=column(FEATURE, "t")))
    counted = Cell(column("feature", "p"), column(VALUE, "t"), column("n", "t"), column("n_rows", "t"))
    counted_rows = aliased(rows.steps.add("tallies", tallies), "t")
    return select([column(CLASS, "t"), *all_named(counted.typed())], counted_rows, joins=[names])


def _tokens(tallies: Sequence[Sequence[Term]], rows: TrainingRows) -> Node:
    rows = replace(rows, query=everything_in(rows.query))
    if len(tallies) == 1:
        return tallies[0][0].tally(tallies[0], rows)
    entries = Term.tally([term for tally in tallies for term in tally], rows)
    is_token = sql("$token NOT IN ('', $mark)", token=rows.dialect.trimmed(column(VALUE)), mark=DOCUMENT)
    return select(map(column, (CLASS, FEATURE, VALUE, AMOUNT, ROW_COUNT)), entries, where=is_token)
