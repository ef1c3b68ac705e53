"""The query that counts a source: the only step of training that reads all of the user's rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from sqlnb.basics import chunks
from sqlnb.compiler.columns import Columns
from sqlnb.compiler.counting.packs import tally_pack, with_packs
from sqlnb.compiler.counting.plan import CountingPlan, in_fewer_passes, plain_plan
from sqlnb.compiler.tables import COUNT_COLUMNS, DOCUMENT
from sqlnb.compiler.terms.bias import Bias
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, VALUE
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.keys import target_key
from sqlnb.compiler.terms.kinds import terms_of
from sqlnb.compiler.terms.level import Level
from sqlnb.compiler.terms.term import Term
from sqlnb.compiler.terms.workspaces import ROW_COUNT, ROW_WEIGHT, Cell, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, Source, Steps, all_named, cast, column, named, select, sql, step, union_all

MOST_SHARED_KEYS = 20_000_000  # rows times keys, which are held in memory
CLASS, PART = PREFIX + "class", "part"
Counted = Mapping[Hashable, Node]  # the rows of a counts table that some terms already have, by their `recipe`


def counts(
    spec: Spec,
    source: Source,
    dialect: Dialect,
    part: Node | None = None,
    known: Counted | None = None,
    terms: Sequence[Term] = (),
) -> Node:
    """Count the source. With `part`, an expression over it, count each part apart, in a first column of that name.

    `terms` take the place of the spec's.
    """
    terms, counter = terms or terms_of(spec), Counter(spec, source, dialect, part)
    copied = {term.name: known[term.recipe] for term in terms if known and term.recipe in known}
    plan = plain_plan([Bias.of(spec), *terms], copied)
    if dialect.rescans:
        plan = with_packs(plan, dialect.pack_cells // (counter.target.size or 2))
    if dialect.bills_scans:
        plan = in_fewer_passes(plan, spec)
    return counter.query(plan, copied)


def first_fault(spec: Spec, source: Source, dialect: Dialect) -> Node | None:
    """A query for the message about one value that `counts` would stop at, if any can."""
    columns = Columns(source, spec.reading, dialect, training=True)
    Inputs(columns, terms_of(spec)).key(target_key(spec))
    if spec.weight:
        columns.weight(spec.weight)
    if not columns.faults:
        return None
    return sql("SELECT MIN(COALESCE($faults, NULL)) FROM $source", faults=columns.faults, source=columns.relation)


class Counter:
    """Writes a plan as SQL."""

    def __init__(self, spec: Spec, source: Source, dialect: Dialect, part: Node | None) -> None:
        self.spec, self.dialect, self.part = spec, dialect, part
        self.columns = Columns(source, spec.reading, dialect, training=True)
        self.target, self.steps = target_key(spec), Steps()
        self.groups = [CLASS] if part is None else [PART, CLASS]

    def query(self, plan: CountingPlan, copied: Mapping[str, Node]) -> Node:
        tallies = [terms[0].tally(terms, self._rows(terms)) for terms in plan.tallies]
        if plan.packs:
            shared = self._shared_rows(plan.packs)
            packs = union_all(tally_pack(terms, shared or self._rows(terms)) for terms in plan.packs)
            why = "Count features with few levels jointly, which takes fewer passes over the rows"
            tallies.insert(0, self.steps.add("packs", packs, why))
        cells = [added_up(entries, self.groups) for entries in tallies]
        cells += (self._copy(name, table) for name, table in copied.items())
        for terms in chunks(plan.measured, self.dialect.max_columns // len(Cell._fields)):
            cells.append(measured(terms, self._rows(terms)))
        label = self.target.label(column(CLASS), self.dialect)
        return counts_of(cells, self.steps, label, self.spec.target, self.dialect, self.groups[:-1])

    def _rows(self, terms: Sequence[Term]) -> TrainingRows:
        """Read only what the terms need. A step that named all the columns would be planned again for each use."""
        inputs = Inputs(self.columns, terms)
        aliases = {alias: alias for alias in inputs.aliases(*terms)} | {CLASS: inputs.key(self.target)}
        weight = has_weight = None
        if self.spec.weight:
            aliases[ROW_WEIGHT] = inputs.add_plain(ROW_WEIGHT, self.columns.weight(self.spec.weight))
            # A row of weight 0 is no row: it adds no level and no class.
            weight, has_weight = column(ROW_WEIGHT), sql("$w > 0", w=inputs.computed[aliases[ROW_WEIGHT]])
        if self.part is not None:
            aliases[PART] = inputs.add_plain(PART, self.part)
        values = {name: inputs.computed[alias] for name, alias in aliases.items()}
        rows = select(all_named(values), inputs.rows(), where=has_weight)
        return TrainingRows(self.dialect.fence(rows), inputs, self.groups, weight, self.steps)

    def _shared_rows(self, packs: Sequence[Sequence[Level]]) -> TrainingRows | None:
        """Where crosses would have the same keys worked out in many packs: a step with them all, if it is small."""
        keys = [key for terms in packs for key in {key for term in terms for key in term.keys}]
        is_small = self.columns.source.most_rows * len(set(keys)) <= MOST_SHARED_KEYS
        if not (self.dialect.materializes and is_small and len(set(keys)) < len(keys)):
            return None
        rows = self._rows([term for terms in packs for term in terms])
        return replace(rows, query=self.steps.add("keys", rows.query, "Find each row's levels once", materialized=True))

    def _copy(self, name: str, table: Node) -> Node:
        label = named(self.target.unlabel(column("class"), self.dialect), CLASS)
        cell = Cell(name, column("value"), column("n"), column("n_rows"))
        return select([label, *all_named(cell.typed())], table, where=sql("value <> $measured", measured=DOCUMENT))


def added_up(entries: Node, by: Sequence[str]) -> Node:
    groups, feature, value = list(map(column, by)), column(FEATURE), column(VALUE)
    cell = Cell(feature, value, sql("SUM($n)", n=column(AMOUNT)), sql("SUM($n)", n=column(ROW_COUNT)))
    return select([*groups, *all_named(cell.typed())], entries, group=[*groups, feature, value])


def measured(terms: Sequence[Term], rows: TrainingRows) -> Node:
    """One row for each class, with an array for each sum, which is then unnested."""
    dialect, groups = rows.dialect, list(map(column, rows.groups))
    cells = [cell.typed() for term in terms for cell in term.measures(rows.inputs.of(term), rows)]
    arrays = {name: dialect.array([cell[name] for cell in cells]) for name in Cell._fields}
    sums = {name: arrays[name] for name in Cell._fields if COUNT_COLUMNS[name] != "TEXT"}
    wide = select([*groups, *all_named(sums)], rows.query, group=groups)
    arrays |= {name: cast(column(name), f"{COUNT_COLUMNS[name]}[]") for name in sums}
    return dialect.unnest(rows.steps.add("measures", wide, "Add up each class"), groups, arrays)


def counts_of(
    cells: Sequence[Node], steps: Steps, label: Node, target: str, dialect: Dialect, parts: Sequence[str] = ()
) -> Node:
    """The whole query, from those of the cells. `label` is over them."""
    texts = {"feature": column("feature"), "value": column("value"), "class": label}
    query = step(
        "counting/counts",
        part=list(map(column, parts)),
        label=label,
        **{name: dialect.plain_text(text) for name, text in texts.items()},
        cells=steps.add("cells", union_all(cells)),
        target=target,
    )
    return steps.finish(query)
