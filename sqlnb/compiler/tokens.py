"""Split the entries that hold a document into one entry for each token."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from sqlnb.compiler.terms import AMOUNT, DOCUMENT, FEATURE, VALUE, Words
from sqlnb.engines.dialect import Dialect
from sqlnb.features import Text
from sqlnb.syntax import PREFIX, Node, Steps, case, column, named, select, sql

WORDS, TOKENS = PREFIX + "words", PREFIX + "tokens"


def tokens(
    steps: Steps, long: Node, carried: Sequence[str], texts: Sequence[Words], dialect: Dialect, only: bool = True
) -> Node:
    """Other features' entries pass through. With `only`, there are none, and all are cut as the one text given.

    A token may be the empty string, which is never counted and so matches nothing.
    """
    feature, value, amount = column(FEATURE), column(VALUE), column(AMOUNT)
    kept = [*map(column, carried), feature]

    alike = by_shape(texts)
    texts = [group[0] for group in alike]

    def by_feature(choices: Sequence[Node], other: Node) -> Node:
        tests = (sql("$feature IN ($names)", feature=feature, names=[text.name for text in group]) for group in alike)
        return choices[0] if only else case(zip(tests, choices, strict=True), other)

    cut = [dialect.rough_words(value) if _is_plain(text.feature) else dialect.words(value) for text in texts]
    words = by_feature(cut, dialect.array([value]))
    split = steps.add(
        "words",
        dialect.fence(select([*kept, value, amount, named(words, WORDS)], long)),
        "Split each document into lower-case words",
    )
    bag = by_feature([_bag(text, dialect) for text in texts], column(WORDS))
    unit = sql("$amount / SQRT(GREATEST($size, 1))", amount=amount, size=dialect.size(column(WORDS)))
    scaled = named(by_feature([unit if text.feature.unit else amount for text in texts], amount), AMOUNT)
    bags = steps.add("bags", dialect.fence(select([*kept, scaled, named(bag, TOKENS)], split)))
    listed = dialect.unnest(bags, [*kept, amount], {VALUE: column(TOKENS)}, outer=not dialect.materializes)
    return steps.add("tokens", listed, "One row for each token")


def by_shape(texts: Sequence[Words]) -> list[list[Words]]:
    """The texts in groups that are cut into tokens alike, and so can share the steps that do it."""
    groups = defaultdict(list)
    for text in texts:
        groups[text.feature.bag[1:]].append(text)
    return list(groups.values())


def pieces(rows: Node, carried: Sequence[Node], text: Node, feature: Text, dialect: Dialect) -> Node:
    """Cut the documents, as far as the pieces' tokens are just the document's: at each space, or not at all."""
    if not _is_plain(feature):
        return select([*carried, named(text, VALUE)], rows)
    # Without the commonest punctuation, far fewer pieces are distinct.
    bare = sql("REPLACE(REPLACE($text, ', ', ' '), '. ', ' ')", text=text)
    return dialect.unnest(rows, carried, {VALUE: dialect.split(bare, " ")})


def _is_plain(feature: Text) -> bool:
    """Whether each word counts by itself, whatever else the document holds."""
    return feature.ngrams == 1 and not (feature.presence or feature.unit or feature.event == "bernoulli")


def _bag(text: Words, dialect: Dialect) -> Node:
    words, feature = column(WORDS), text.feature
    bag = reduce(dialect.concat, [words, *(dialect.grams(words, n) for n in range(2, (feature.ngrams or 1) + 1))])
    if feature.event == "bernoulli":
        # The extra token carries the evidence of all the absent words. A blank document gives none.
        marked = dialect.concat(dialect.distinct(bag), dialect.array([DOCUMENT]))
        return case([(sql("TRIM($text) <> ''", text=column(VALUE)), marked)], words)
    return dialect.distinct(bag) if feature.presence else bag
