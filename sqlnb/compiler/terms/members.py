"""The term of `Items`: a row's tokens are the members of its list, each taken whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, VALUE, Entries, Entry
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.tokens import Tokens, by_term, unnested
from sqlnb.compiler.terms.workspaces import ROW_COUNT, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Items, Spec
from sqlnb.syntax import Node, Steps, cast, column, named, select, sql

LETTERS_PER_ITEM = 6
HAS_ITEM = f"""$name || CASE $value WHEN '{DOCUMENT}' THEN ' lacks the other items'
    ELSE ' has "' || TRIM($value) || '"' END"""


@dataclass(frozen=True, eq=False)
class Members(Tokens):
    feature: Items
    has_array = True

    @classmethod
    def of(cls, feature: Items, spec: Spec) -> list[Self]:
        members = cls(
            feature.name,
            feature,
            formula=cls.formula_of(feature),
            wording=HAS_ITEM,
            description="items" + (f", split at {feature.separator!r}" if feature.separator else ""),
            tally_group=(
                feature.column,
                feature.separator,
                feature.event == "bernoulli",
                feature.presence,
                feature.unit,
            ),
            folds=feature.exact is False,
            item_columns=0,
        )
        return [members]

    def read(self, inputs: Inputs) -> list[str]:
        name, separator = self.feature.column, self.feature.separator
        return [inputs.add_plain(("items", name, separator), inputs.columns.items(name, separator))]

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, cast(None, "TEXT"), cast(1, "DOUBLE"))]

    def characters(self, value: Node, dialect: Dialect) -> Node:
        return sql("$size * $each", size=dialect.size(value), each=LETTERS_PER_ITEM)

    @classmethod
    def split(cls, terms: Mapping[Self, Node], steps: Steps, entries: Entries) -> Node:
        dialect, each = entries.dialect, [[term] for term in terms]

        def bag(term: Self) -> Node:
            return term.bag(terms[term], sql("$list IS NOT NULL", list=terms[term]), dialect)

        amount = by_term(each, lambda term: term.amount(dialect.size(terms[term])), column(AMOUNT), entries)
        return unnested(steps, entries, amount, by_term(each, bag, dialect.array([column(VALUE)]), entries))

    @classmethod
    def tally(cls, terms: Sequence[Self], rows: TrainingRows) -> Node:
        """The terms have the same counts. Blank items are left out once there is only one row for each."""
        dialect, value, keys = rows.dialect, column(VALUE), list(map(column, [*rows.groups, VALUE]))
        tokens = terms[0].tokens_in(rows.steps, rows.query, rows.carried, rows.inputs.of(terms[0])[0], dialect)
        amount = sql("SUM($x)", x=rows.weighted(column(AMOUNT))) if terms[0].feature.unit else rows.total_weight()
        sums = select([*keys, named(amount, AMOUNT), named(sql("COUNT(*)"), ROW_COUNT)], tokens, group=keys)
        # A comparison with a sum keeps the planner from testing each item before the grouping.
        wanted = sql(
            "CASE WHEN $n > 0 THEN $x END NOT IN ('', $mark)",
            n=column(ROW_COUNT),
            x=dialect.trimmed(value),
            mark=DOCUMENT,
        )
        carried = [*keys, column(AMOUNT), column(ROW_COUNT)]
        return dialect.unnest_lists(
            select(carried, sums, where=wanted), carried, {FEATURE: [term.name for term in terms]}
        )
