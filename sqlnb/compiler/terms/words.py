"""The term of `Text`: a row's tokens are its words, runs of words and runs of characters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

from sqlglot import exp

from sqlnb.compiler.tables import DOCUMENT
from sqlnb.compiler.terms.entries import AMOUNT, FEATURE, VALUE, Entries, Entry, unpivot
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.term import grouped
from sqlnb.compiler.terms.tokens import Tokens, by_term, unnested
from sqlnb.compiler.terms.workspaces import ROW_COUNT, TrainingRows
from sqlnb.dialects import Dialect
from sqlnb.dialects.dialect import EMOJI, UNSPACED
from sqlnb.spec import Spec, Text
from sqlnb.syntax import PREFIX, Node, Steps, case, cast, column, literal, named, select, sql

WORDS, LETTERS = PREFIX + "words", PREFIX + "letters"
RUN, GAP = "~", "_"  # a run of characters starts with the first, and has the second where a word ends
SHORTEST_RUN = 3  # shorter ones cost time and say little
MOST_LETTERS = 1000  # runs come from the start of a document, as finding each takes longer the further in it is
LETTERS_PER_WORD = 5
LONGEST_WORD = 20  # a longer one is a phrase in a script without spaces, and its runs say more than it does
HAS_WORD = f"""$name || CASE WHEN $value = '{DOCUMENT}' THEN ' lacks the other words'
    WHEN $value LIKE '{RUN}%' THEN ' contains "' || TRIM(REPLACE(SUBSTRING($value, 2), '{GAP}', ' ')) || '"'
    ELSE ' has "' || $value || '"' END"""


@dataclass(frozen=True, eq=False)
class Words(Tokens):
    feature: Text

    @classmethod
    def of(cls, feature: Text, spec: Spec) -> list[Self]:
        parts = ["words", *(["phrases"] if feature.ngrams != 1 else []), *(["letters"] if feature.chars else [])]
        cutting = feature.ngrams, feature.chars or 0, bool(feature.emoji)
        words = cls(
            feature.name,
            feature,
            formula=cls.formula_of(feature),
            wording=HAS_WORD,
            description=f"text ({', '.join(parts)})",
            tally_group=(feature.event == "bernoulli", feature.presence, feature.unit, *cutting),
            item_columns=0,
        )
        return [words]

    def read(self, inputs: Inputs) -> list[str]:
        return [inputs.add_plain(("text", self.feature.column), inputs.columns.value(self.feature.column, "text"))]

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        return [Entry(self.name, values[0], cast(1, "DOUBLE"))]

    def characters(self, value: Node, dialect: Dialect) -> Node:
        return sql("LENGTH($text)", text=value)

    @classmethod
    def split(cls, terms: Mapping[Self, Node], steps: Steps, entries: Entries) -> Node:
        """A token may be the empty string, which is never counted and so matches nothing."""
        dialect, groups = entries.dialect, grouped(terms, lambda term: term.tally_group)
        cut = by_term(groups, lambda term: term._words(column(VALUE), dialect), dialect.array([column(VALUE)]), entries)
        rows = select([*map(column, [*entries.carried, FEATURE, VALUE, AMOUNT]), named(cut, WORDS)], entries.rows)
        rows = steps.add("words", dialect.fence(rows), "Split each document into lower-case words")
        if with_runs := [group for group in groups if group[0].feature.chars]:
            letters = by_term(
                with_runs, lambda term: _masked(_joined(column(WORDS), dialect), dialect), cast(None, "TEXT"), entries
            )
            why = "Join the words up again, with 0 for any digits"
            rows = steps.add("letters", dialect.fence(select([exp.Star(), named(letters, LETTERS)], rows)), why)
        amount = by_term(groups, lambda term: term.amount(term._size(dialect)), column(AMOUNT), entries)
        tokens = by_term(groups, lambda term: term._tokens(dialect), column(WORDS), entries)
        return unnested(steps, entries._replace(rows=rows), amount, tokens)

    def context(self, values: Sequence[Node], dialect: Dialect) -> list[Node]:
        if not self.feature.chars:
            return []
        joined = _joined(self._words(values[0], dialect), dialect)
        return [joined, _masked(joined, dialect)]

    def item(self, value: Node, context: Sequence[Node], dialect: Dialect) -> Node:
        """A run of characters goes to the first word that it is in."""
        if not context:
            return value
        joined, letters = context
        before = sql("SUBSTRING($x, 1, STRPOS($x, SUBSTRING($run, 2)) + 1)", x=letters, run=value)
        place = sql("1 + LENGTH($x) - LENGTH(REPLACE($x, $gap, ''))", x=before, gap=GAP)
        word = dialect.split_part(joined, GAP, cast(place, "INT"))
        is_word = sql("LENGTH($word) BETWEEN 1 AND $most", word=word, most=LONGEST_WORD)
        return case([(sql("NOT $value LIKE $run", value=value, run=RUN + "%"), value), (is_word, word)], value)

    def _words(self, text: Node, dialect: Dialect) -> Node:
        singles = UNSPACED
        if self.feature.emoji:  # a mark that only asks for an emoji's colours would be a word too
            text, singles = sql("REPLACE($text, $mark, '')", text=text, mark="\ufe0f"), singles + EMOJI
        return dialect.rough_words(text, singles) if self._is_plain else dialect.words(text, singles)

    def _size(self, dialect: Dialect) -> Node:
        """In words. Where a script has no spaces between them, the letters tell."""
        words = dialect.size(column(WORDS))
        if not self.feature.chars:
            return words
        return sql("GREATEST($words, LENGTH($x) / $each)", words=words, x=column(LETTERS), each=float(LETTERS_PER_WORD))

    def _tokens(self, dialect: Dialect) -> Node:
        words, chars = column(WORDS), self.feature.chars or 0
        more = [dialect.grams(words, length) for length in range(2, (self.feature.ngrams or 1) + 1)]
        more += [dialect.runs(column(LETTERS), n, RUN) for n in range(1, chars + 1) if n >= min(SHORTEST_RUN, chars)]
        is_document = sql("TRIM($text) <> ''", text=column(VALUE))
        return self.bag(reduce(dialect.concat, more, words), is_document, dialect)

    @property
    def _is_plain(self) -> bool:
        """Whether each word counts by itself, whatever else the document holds."""
        feature = self.feature
        return feature.ngrams == 1 and not (
            feature.chars or feature.presence or feature.unit or feature.event == "bernoulli"
        )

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
        tokens = cls.split({first: value}, rows.steps, Entries(pieces, [*rows.groups, ROW_COUNT], dialect, alone=True))
        # Documents are counted with the measures, where blank ones are too.
        return select([exp.Star()], tokens, where=sql("$value NOT IN ('', $mark)", value=value, mark=DOCUMENT))


def _joined(words: Node, dialect: Dialect) -> Node:
    joined = sql("$gap || NULLIF($words, '') || $gap", gap=GAP, words=dialect.joined(words, GAP))
    return sql("SUBSTRING($joined, 1, $most)", joined=joined, most=MOST_LETTERS)


def _masked(letters: Node, dialect: Dialect) -> Node:
    """Digits are masked, or the runs of a serial number would tell its place in the table."""
    return sql("COALESCE($masked, '')", masked=dialect.replaced(letters, "[0-9]+", "0"))
