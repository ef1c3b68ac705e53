"""Write the part of a plan that finds evidence within the row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from sqlglot import exp

from sqlnb.basics import chunks
from sqlnb.compiler.factors import FACTOR
from sqlnb.compiler.scoring.arrays import Array, Share
from sqlnb.compiler.scoring.axes import Axes
from sqlnb.compiler.scoring.bundles import bundle_joins
from sqlnb.compiler.scoring.inlining import listed
from sqlnb.compiler.scoring.plan import evidence_name, weighted_evidence
from sqlnb.compiler.scoring.rows import RowPipeline
from sqlnb.compiler.terms import Inputs, Level, Number, Term
from sqlnb.compiler.trained import Trained
from sqlnb.syntax.nodes import PREFIX, Node, Value, all_named, all_of, column, is_in, literal, named, passed_on, total
from sqlnb.syntax.queries import join, select
from sqlnb.syntax.templates import sql

MAX_DOUBLED_PIECES = 100  # past this, writing a sum twice costs more in planning than it saves
STALE = "The tables are of another spec. Export again."


class Lookups:
    """Ask for terms' evidence, then `finish`. That for a class is a sum of its `addends`, which are kept by factor.

    Where the model is relative, the first class may have none.
    """

    def __init__(self, model: Trained, inputs: Inputs, rows: RowPipeline, positioned: Sequence[Level]) -> None:
        """`positioned` are all the terms that will be inlined, bundled or arrayed."""
        self.model, self.inputs, self.rows, self.dialect = model, inputs, rows, model.dialect
        self.addends: dict[str | None, list[list[Node]]] = defaultdict(lambda: [[] for _ in model.classes])
        self._axes = Axes(positioned, model, inputs)
        self._cells: dict[str, Node] = {}
        self._joins: list[exp.Join] = []
        self._arrays: list[exp.Join] = []
        self._parameters: list[tuple[str, Node]] = []  # each with its feature

    def bias(self) -> None:
        bias, stale = self.model.bias, self.dialect.fail(literal(STALE), "DOUBLE")
        for at, addends in enumerate(self.addends[None]):
            addends.append(literal(self._parameter(bias.name, bias.stamp, at, lambda weight, cell: cell, stale)))

    def join(self, share: Share, table: Node) -> None:
        """`table` is like that of the logprobs, and has the share's rows."""
        term, alias = share.term, f"l{len(self._joins)}"
        stored = term.comparable(term.unlabel(column("value"), self.dialect), self.dialect)
        keys = {f"{PREFIX}key{at}": key for at, key in enumerate(stored)}
        evidence, is_own = weighted_evidence(self.model), sql("feature = $name", name=term.name)
        if share.factor is not None:
            is_own = all_of([is_own, sql("$x = $name", x=self.dialect.exact_text(column(FACTOR)), name=share.factor)])
        rows = select(all_named(keys | evidence), table, where=is_own)
        # A factor may have a stake in several members. And a planner that goes by statistics has none of a key that
        # is worked out, and would sort all the rows to join them, unless it can see that the key is unique.
        if share.factor is not None or (self.dialect.analyzes and stored != [column("value")]):
            sums = {name: sql("SUM($each)", each=column(name)) for name in evidence}
            rows = select(all_named(passed_on(keys) | sums), rows, group=list(map(column, keys)))

        matches, values = [], term.comparable(self.inputs.of(term), self.dialect)
        for key, name, value in zip(term.keys, keys, values, strict=True):
            if term.counts_missing and not key.labels:
                matches.append(self.dialect.same(column(name, alias), value, 0 if key.is_integer else ""))
            else:
                matches.append(sql("$stored = $value", stored=column(name, alias), value=value))
        self._joins.append(join(rows, alias, all_of(matches), "LEFT"))
        for at in self.model.scored_classes:
            self.addends[share.factor][at].append(sql("COALESCE($found, 0)", found=column(evidence_name(at), alias)))

    def inline(self, share: Share) -> None:
        found = listed(share.term, self._axes, self.model)
        for at, cells in found.evidence.items():
            self.addends[share.factor][at].append(self.dialect.pick(found.position, cells))

    def bundle(self, terms: Sequence[Level]) -> None:
        for bundle in bundle_joins([listed(term, self._axes, self.model) for term in terms], self.dialect):
            self._joins.append(bundle)
            for at in self.model.scored_classes:
                self.addends[None][at].append(column(evidence_name(at), bundle.this.alias))

    def array(self, shares: Sequence[Share], table: Node) -> None:
        if not shares:
            return
        array = Array(shares, table, self._axes, self.model)
        self._cells, self._arrays = array.cells, [array.join(self.rows.steps)]
        for share in shares:
            for at, evidence in array.evidence(share).items():
                self.addends[share.factor][at].append(evidence)

    def compute(self, terms: Sequence[Term], factor: str | None = None) -> None:
        pieces_by_class = defaultdict(list)
        for term in terms:
            for number in term.pieces(self.inputs.of(term), partial(self._parameter, term.name), self.model.classes):
                for at, piece in number.items():
                    pieces_by_class[at].append(piece)
        for at, pieces in pieces_by_class.items():
            evidence = total(sql("COALESCE($a + $b, 0)", a=constant, b=varying) for constant, varying in pieces)
            if self.dialect.vectorized and 1 < len(pieces) <= MAX_DOUBLED_PIECES:
                # Guarding each piece against NULL costs more than its arithmetic, so only rows with a NULL pay for it.
                unguarded = total([total(literal(p.constant) for p in pieces), total(p.varying for p in pieces)])
                evidence = sql("COALESCE($unguarded, $guarded)", unguarded=unguarded, guarded=evidence)
            self.addends[factor][at].append(evidence)

    def finish(self, passing: Sequence[str]) -> list[exp.Join]:
        """Add the steps that the addends read, which pass on some columns, and return the joins that they read."""
        if positions := self._axes.positions:
            self.rows.then(
                "positions", passed_on(passing) | positions, "Find each level in the model's lists", fence=True
            )
        if self._cells:
            self.rows.then("cell_numbers", passed_on([*passing, *positions]) | self._cells)
        return [*self._joins, *self._arrays, *self._parameter_joins()]

    def _parameter(
        self, feature: str, value: str, at: int, formula: Callable[[Number, Number], Number], default: Value = 0.0
    ) -> Number:
        """A single number of the model's: itself if it is known, or else a column of the parameters' row."""
        if (row := self.model.constants.get(feature, {}).get(value)) is not None:
            return formula(row.weight, row.logprobs[at])
        number = sql(
            "COALESCE(MIN(CASE WHEN feature = $feature AND value = $value THEN $number END), $default)",
            feature=feature,
            value=value,
            number=formula(column("weight"), column(self.model.logprob_names[at])),
            default=default,
        )
        alias = f"{PREFIX}p{len(self._parameters)}"
        self._parameters.append((feature, named(number, alias)))
        return column(alias)

    def _parameter_joins(self) -> list[exp.Join]:
        joins = []
        for number, chunk in enumerate(chunks(self._parameters, self.dialect.max_columns)):
            features, values = zip(*chunk, strict=True)
            row = select(values, self.model.tables.logprobs, where=is_in(column("feature"), dict.fromkeys(features)))
            why, once = "The model's single numbers, as one row", self.dialect.repeats or None
            joins.append(join(self.rows.steps.add("parameters", row, why, materialized=once), f"p{number}"))
        return joins
