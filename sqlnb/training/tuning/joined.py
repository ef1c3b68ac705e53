"""A speed pass for held-out evidence: where the classes are few, each term is one join with a column for each class."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlnb.spec import Gaussian
from sqlnb.syntax import (
    Each,
    Node,
    Steps,
    aliased,
    all_named,
    case,
    column,
    identifier,
    join,
    named,
    passed_on,
    select,
    sql,
    step,
    total,
)
from sqlnb.training.tuning.axes import cell_of
from sqlnb.training.tuning.coded import Coded
from sqlnb.training.tuning.evidence import cell_holes, density, moments
from sqlnb.training.tuning.slots import Cells, Member, Slot

MOST_CLASSES, MOST_COUNTS = 8, 4_000_000  # the second is of rows times classes


def joinable(coded: Coded, slots: Mapping[str, Slot]) -> dict[str, Slot]:
    """As many of the slots as the engine can plan for."""
    classes = len(coded.sample.shares)
    if classes > MOST_CLASSES or classes * coded.sample.parts.sum() > MOST_COUNTS:
        return {}
    most = min(coded.dialect.max_joins, coded.dialect.max_columns // classes // 2)
    chosen, members = {}, set[Member]()
    for name, slot in slots.items():
        if all(isinstance(each, Cells | Gaussian) for each in slot.members) and len({*members, *slot.members}) <= most:
            chosen[name] = slot
            members.update(slot.members)
    return chosen


def margins(steps: Steps, coded: Coded, slots: Mapping[str, Slot]) -> Node:
    """A step with each slot's margin under its name, by row_id and rival."""
    joined = Joined(steps, coded, list(dict.fromkeys(each for slot in slots.values() for each in slot.members)))
    sums, by_class = {}, dict[str, list[tuple[int, Node]]]()
    for name, slot in slots.items():
        by_class[name] = [(y, column(f"{name}_{y}")) for y in joined.classes[1:]]
        for y, alias in by_class[name]:
            each = (joined.evidence(member, slot.form, y) for member in slot.members)
            sums[alias.name] = total(sql("COALESCE($e, 0)", e=e) for e in each)
    own = [column("row_id", "r"), column("y", "r")]
    rows = select([*own, *all_named(sums)], aliased(coded.fitted, "r"), joins=joined.joins)
    rows = steps.add("by_class", coded.dialect.fence(rows))
    if len(joined.classes) == 2:
        signed = (named(sql("(1 - 2 * y) * $e", e=e), name) for name, ((_, e),) in by_class.items())
        return steps.add("margins", select([column("row_id"), named(sql("1 - y"), "rival"), *signed], rows))
    truths = {name: case(each, 0, of=column("y")) for name, each in by_class.items()}
    rows = select(all_named(passed_on(["row_id", *sums]) | truths), rows)
    query = step(
        "tuning/margins",
        evidence=coded.dialect.fence(rows),
        classes=coded.sample.classes,
        name=Each(map(identifier, slots)),
        for_rival=Each(case(each, 0, of=column("y", "k")) for each in by_class.values()),
        for_truth=Each(column(name, "s") for name in slots),
    )
    return steps.add("margins", query)


class Joined:
    """The joins of the fitted rows, `r`, with each member's held-out numbers."""

    def __init__(self, steps: Steps, coded: Coded, members: Sequence[Member]) -> None:
        self.steps, self.coded, self.classes = steps, coded, range(len(coded.sample.shares))
        self.joins: list[exp.Join] = []
        self._aliases: dict[Member, str] = {}
        if cells := [member for member in members if isinstance(member, Cells)]:
            table, on = self._cells(cells), "$cell = $own AND $fold = $own_fold"
            for term, each in enumerate(cells):
                self._join(each, table, term, on, own=cell_of(each.grid), own_fold=column(each.fold, "r"))
        if gaussians := [member for member in members if isinstance(member, Gaussian)]:
            table = self._moments(gaussians)
            for term, gaussian in enumerate(gaussians):
                self._join(gaussian, table, term, "$fold = r.fold")

    def evidence(self, member: Member, form: str, y: int) -> Node:
        """Less that for the first class."""
        alias = self._aliases[member]
        if not isinstance(member, Gaussian):
            return column(f"{form}{y}", alias)
        (x,) = self.coded.numbers[member]
        own, first = (density(x, column(f"mean{at}", alias), column(f"variance{at}", alias)) for at in (y, 0))
        return sql("$own - $first", own=own, first=first)

    def _join(self, member: Member, table: Node, term: int, on: str, **holes: Node) -> None:
        self._aliases[member] = alias = f"e{len(self.joins)}"
        rows = sql("SELECT * FROM $table WHERE term = $term", table=table, term=term)
        matches = sql(on, cell=column("cell", alias), fold=column("fold", alias), **holes)
        self.joins.append(join(rows, alias, matches, "LEFT"))

    def _cells(self, members: Sequence[Cells]) -> Node:
        coded, counts = self.coded, [f"n{y}" for y in self.classes]
        weights = [named(sql("CASE WHEN y = $y THEN w ELSE 0 END", y=y), name) for y, name in enumerate(counts)]
        rows = select([exp.Star(), *weights], coded.counted)
        forms = {form: [f"{form}{y}" for y in self.classes] for form in ("plain", "refined")}
        ratios = (
            named(sql("LN($odds / $first)", odds=column(name), first=column(first)), name)
            for first, *others in forms.values()
            for name in others
        )
        query = step(
            "tuning/cells",
            n=Each(map(identifier, counts)),
            share=Each(coded.sample.shares.tolist()),
            total=total(map(column, counts)),
            evidence=list(ratios),
            **{form: Each(map(identifier, names)) for form, names in forms.items()},
            **cell_holes(coded, members, rows, counts),
        )
        return self.steps.add("cell_evidence", query, materialized=coded.dialect.materialized(True))

    def _moments(self, members: Sequence[Gaussian]) -> Node:
        query = sql(
            """SELECT term, fold, MIN(CASE WHEN y = $y THEN mean END) AS $mean,
                 MIN(CASE WHEN y = $y THEN variance END) AS $variance
               FROM $moments GROUP BY term, fold""",
            y=Each(self.classes),
            moments=moments(self.steps, self.coded, members),
            **{name: Each(identifier(f"{name}{y}") for y in self.classes) for name in ("mean", "variance")},
        )
        return self.steps.add("normals", query, materialized=self.coded.dialect.materialized(True))
