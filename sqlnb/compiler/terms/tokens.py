"""What the terms share whose row has a bag of tokens."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms.counted import CountedTerm, cells_where
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, VALUE, Entries
from sqlnb.compiler.terms.spellings import in_one_spelling
from sqlnb.compiler.terms.term import grouped, is_one_of
from sqlnb.compiler.terms.workspaces import Cell, Smoothing, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Bag
from sqlnb.syntax import PREFIX, Node, Steps, all_of, case, column, literal, named, select, sql, union_all

TOKENS = PREFIX + "tokens"


@dataclass(frozen=True, eq=False)
class Tokens(CountedTerm):
    feature: Bag
    splits = True

    @staticmethod
    def formula_of(feature: Bag) -> str:
        formula = {"complement": "complement", "bernoulli": "bernoulli_words"}.get(str(feature.event))
        return formula or ("balanced_words" if feature.balance else "lidstone")

    @property
    def recipe(self) -> Hashable:
        return self.feature.column, self.tally_group

    @abstractmethod
    def characters(self, value: Node, dialect: Dialect) -> Node:
        """How long a row's input is, or would be as text."""

    def tokens_in(self, steps: Steps, rows: Node, carried: Sequence[str], value: Node, dialect: Dialect) -> Node:
        """A step with the entries of this term alone, from rows whose column `value` is its input."""
        (entry,) = self.entries([value], dialect)
        columns = [*map(column, carried), *map(named, entry, (FEATURE, VALUE, AMOUNT))]
        entries = select([*columns, value] if self.has_array else columns, rows)
        return self.split({self: value}, steps, Entries(entries, carried, dialect, alone=True))

    def measures(self, values: Sequence[Node], rows: TrainingRows) -> list[Cell]:
        return [Cell(self.name, DOCUMENT, rows.total_weight(values[0]), sql("COUNT($x)", x=values[0]))]

    def bag(self, tokens: Node, is_document: Node, dialect: Dialect) -> Node:
        """The tokens that count."""
        if self.feature.event == "bernoulli":
            # The extra token carries the evidence of all the absent ones.
            return case([(is_document, dialect.concat(dialect.distinct(tokens), dialect.array([DOCUMENT])))], tokens)
        return dialect.distinct(tokens) if self.feature.presence else tokens

    def amount(self, size: Node) -> Node:
        """Of each token in a bag of this size."""
        amount = column(AMOUNT)
        return sql("$amount / SQRT(GREATEST($size, 1))", amount=amount, size=size) if self.feature.unit else amount

    @classmethod
    def value_rows(cls, terms: Sequence[Self]) -> Node:
        return all_of([is_one_of(terms), sql("value <> $mark", mark=DOCUMENT)])

    @classmethod
    def cells(cls, terms: Sequence[Self], smoothing: Smoothing) -> Node:
        parts = []
        for alike in grouped(terms, lambda term: term.feature.balance):
            wanted, sized_by = cls.value_rows(alike), literal(True)
            if alike[0].feature.event == "bernoulli":  # whose totals are numbers of documents
                wanted, sized_by = is_one_of(alike), sql("value = $mark", mark=DOCUMENT)
            counts = cells_where(in_one_spelling(smoothing.counts, alike, smoothing.dialect), wanted)
            if alike[0].feature.balance:
                counts = smoothing.steps.add("word_counts", counts)
                counts = cells_where(smoothing.add("balanced", "balance", counts=counts, sized_by=sized_by))
            parts.append(counts)
        return union_all(parts)


def by_term(groups: Iterable[Sequence[Any]], choose: Callable[[Any], Node], other: Node, entries: Entries) -> Node:
    """For each entry, what the first of its group of terms chooses, or `other` for an entry of none."""
    choices = [(is_one_of(group, column(FEATURE)), choose(group[0])) for group in groups]
    return choices[0][1] if entries.alone else case(choices, other)


def unnested(steps: Steps, entries: Entries, amount: Node, tokens: Node) -> Node:
    """A step with an entry for each of an entry's tokens."""
    dialect, kept = entries.dialect, list(map(column, [*entries.carried, FEATURE]))
    bags = steps.add("bags", dialect.fence(select([*kept, named(amount, AMOUNT), named(tokens, TOKENS)], entries.rows)))
    each = dialect.unnest(bags, [*kept, column(AMOUNT)], {VALUE: column(TOKENS)}, outer=not dialect.materializes)
    return steps.add("tokens", each, "One row for each token")
