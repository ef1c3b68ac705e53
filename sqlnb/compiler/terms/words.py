"""The term of `Text`: a row has a bag of tokens, which are its words and runs of words."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

from sqlglot import exp

from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms.counted import CountedTerm, cells_where
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, VALUE, Entry, unpivot
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.term import Wording, grouped, is_one_of
from sqlnb.compiler.terms.workspaces import ROW_COUNT, Cell, Smoothing, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.spec import Spec, Text
from sqlnb.syntax import PREFIX, Node, Steps, all_of, case, cast, column, literal, named, select, sql, union_all

WORDS, TOKENS = PREFIX + "words", PREFIX + "tokens"
HAS_WORD = Wording(
    f"""$subject || CASE $value WHEN '{DOCUMENT}' THEN ' lacks the other words' ELSE ' has "' || $value || '"' END"""
)


@dataclass(frozen=True, eq=False)
class Words(CountedTerm):
    feature: Text
    splits = True
    picture = "words"

    @classmethod
    def of(cls, feature: Text, spec: Spec) -> list[Self]:
        formula = {"complement": "complement", "bernoulli": "bernoulli_words"}.get(str(feature.event))
        runs = "" if feature.ngrams == 1 else f", up to {feature.ngrams} words"
        words = cls(
            feature.name,
            feature,
            formula=formula or ("balanced_words" if feature.balance else "lidstone"),
            wording=HAS_WORD,
            description=f"text, {feature.event}{runs}",
            tally_group=(feature.event == "bernoulli", feature.ngrams, feature.presence, feature.unit),
            item_columns=0,
        )
        return [words]

    def read(self, inputs: Inputs) -> list[str]:
        return [inputs.add_plain(("text", self.feature.column), inputs.columns.value(self.feature.column, "text"))]

    def entries(self, values: Sequence[Node]) -> list[Entry]:
        return [Entry(self.name, values[0], cast(1, "DOUBLE"))]

    @classmethod
    def split(
        cls, terms: Sequence[Self], steps: Steps, entries: Node, carried: Sequence[str], dialect: Dialect, alone: bool
    ) -> Node:
        """A token may be the empty string, which is never counted and so matches nothing."""
        feature, value, amount, words = map(column, (FEATURE, VALUE, AMOUNT, WORDS))
        kept, groups = [*map(column, carried), feature], grouped(terms, lambda term: term.tally_group)

        def by_text(choose: Callable[[Any], Node], other: Node) -> Node:
            if alone:
                return choose(terms[0])
            return case(((is_one_of(group, feature), choose(group[0])) for group in groups), other)

        cut = by_text(
            lambda t: dialect.rough_words(value) if t._is_plain else dialect.words(value), dialect.array([value])
        )
        documents = select([*kept, value, amount, named(cut, WORDS)], entries)
        documents = steps.add("words", dialect.fence(documents), "Split each document into lower-case words")
        unit = sql("$amount / SQRT(GREATEST($size, 1))", amount=amount, size=dialect.size(words))
        scaled = by_text(lambda term: unit if term.feature.unit else amount, amount)
        bag = by_text(lambda term: term._bag(words, value, dialect), words)
        bags = steps.add("bags", dialect.fence(select([*kept, named(scaled, AMOUNT), named(bag, TOKENS)], documents)))
        tokens = dialect.unnest(bags, [*kept, amount], {VALUE: column(TOKENS)}, outer=not dialect.materializes)
        return steps.add("tokens", tokens, "One row for each token")

    def _bag(self, words: Node, document: Node, dialect: Dialect) -> Node:
        runs = (dialect.grams(words, length) for length in range(2, (self.feature.ngrams or 1) + 1))
        bag = reduce(dialect.concat, runs, words)
        if self.feature.event == "bernoulli":
            # The extra token carries the evidence of all the absent words. A blank document gives none.
            marked = dialect.concat(dialect.distinct(bag), dialect.array([DOCUMENT]))
            return case([(sql("TRIM($text) <> ''", text=document), marked)], words)
        return dialect.distinct(bag) if self.feature.presence else bag

    @property
    def _is_plain(self) -> bool:
        """Whether each word counts by itself, whatever else the document holds."""
        feature = self.feature
        return feature.ngrams == 1 and not (feature.presence or feature.unit or feature.event == "bernoulli")

    @property
    def recipe(self) -> Hashable:
        return self.feature.column, self.tally_group

    @classmethod
    def tally(cls, terms: Sequence[Self], rows: TrainingRows) -> Node:
        first, dialect, value = terms[0], rows.dialect, column(VALUE)
        listed = [Entry(term.name, rows.inputs.of(term)[0], literal(1)) for term in terms]
        texts = unpivot(rows.query, rows.carried, listed, dialect)
        if first._is_plain:
            # The pieces between spaces repeat far more than documents do, above all without the commonest punctuation.
            bare = sql("REPLACE(REPLACE($text, ', ', ' '), '. ', ' ')", text=value)
            texts = dialect.unnest(
                texts, list(map(column, [*rows.carried, FEATURE])), {VALUE: dialect.split(bare, " ")}
            )
        keys = [*map(column, rows.groups), value]
        totals = [named(cast(rows.total_weight(), "DOUBLE"), AMOUNT), named(sql("COUNT(*)"), ROW_COUNT)]
        if len(terms) == 1:  # each key slows the grouping
            totals.append(named(first.name, FEATURE))
        else:
            keys.append(column(FEATURE))
        why = "Splitting text into words is dear, so count what repeats first, and split it once"
        pieces = rows.steps.add("pieces", select([*keys, *totals], texts, group=keys), why)
        tokens = cls.split([first], rows.steps, pieces, [*rows.groups, ROW_COUNT], dialect, alone=True)
        # Documents are counted with the measures, where blank ones are too.
        return select([exp.Star()], tokens, where=sql("$value NOT IN ('', $mark)", value=value, mark=DOCUMENT))

    def measures(self, values: Sequence[Node], rows: TrainingRows) -> list[Cell]:
        return [Cell(self.name, DOCUMENT, rows.total_weight(values[0]), sql("COUNT($x)", x=values[0]))]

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
            counts = cells_where(smoothing.counts, wanted)
            if alike[0].feature.balance:
                counts = smoothing.steps.add("word_counts", counts)
                counts = cells_where(smoothing.add("balanced", "balance", counts=counts, sized_by=sized_by))
            parts.append(counts)
        return union_all(parts)
