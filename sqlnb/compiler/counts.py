"""The query that counts a source: the only step of training that reads the user's rows.

Its columns are feature, value, class, n (the weighted count), n_rows, and a Gaussian's mean and variance.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.entries import entries, unpivot
from sqlnb.compiler.inputs import Inputs
from sqlnb.compiler.keys import Key
from sqlnb.compiler.terms import (
    ALL_ROWS,
    AMOUNT,
    DOCUMENT,
    FEATURE,
    NUMBER,
    VALUE,
    Amounts,
    Level,
    Normal,
    Term,
    Words,
    target_key,
    terms_of,
)
from sqlnb.compiler.tokens import by_shape, pieces, tokens
from sqlnb.engines.dialect import Dialect
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, Steps, cast, column, literal, named, select, sql, step, union_all

CLASS, WEIGHT, ROWS = PREFIX + "class", PREFIX + "weight", PREFIX + "rows"
FIELDS = ("feature", "value", "n", "n_rows", "mean", "variance")
TYPES = ("TEXT", "TEXT", "DOUBLE", "BIGINT", "DOUBLE", "DOUBLE")


Counted = Mapping[Any, Node]  # the rows of a counts table that a text feature already has, by its `bag`


def counts(
    spec: Spec, source: Source, dialect: Dialect, split: Node | None = None, known: Counted | None = None
) -> Node:
    """Count the source. With `split`, an expression over it, count each part apart, in a first column `part`."""
    return Counter(spec, source, dialect, split).query(known or {})


def faults(spec: Spec, source: Source, dialect: Dialect) -> Node | None:
    """A query for the message about one value that `counts` would stop at, if any can."""
    columns = Columns(source, spec.reading, dialect, training=True)
    Inputs(columns, terms_of(spec)).key(target_key(spec))
    if spec.weight:
        columns.weight(spec.weight)
    if not columns.faults:
        return None
    return sql("SELECT MIN(COALESCE($faults, NULL)) FROM $source", faults=columns.faults, source=columns.relation)


class Counter:
    def __init__(self, spec: Spec, source: Source, dialect: Dialect, split: Node | None) -> None:
        self.spec, self.dialect, self.split = spec, dialect, split
        self.columns = Columns(source, spec.reading, dialect, training=True)
        self.target = target_key(spec)
        self.groups = ["part"] * (split is not None) + [CLASS]
        self.steps = Steps()

    def query(self, known: Counted) -> Node:
        terms = terms_of(self.spec)
        levels = [term for term in terms if isinstance(term, Level)]
        cells = [self._levels(levels)] if levels else []
        texts = [term for term in terms if isinstance(term, Words)]
        cells += [self._known_words(text, known[text.feature.bag]) for text in texts if text.feature.bag in known]
        cells += map(self._words, by_shape([text for text in texts if text.feature.bag not in known]))
        measured = [term for term in terms if not isinstance(term, Level)]
        for at, chunk in enumerate(_chunks(measured, self.dialect.max_columns // 6) or [[]]):
            cells.append(self._measures(chunk, with_totals=at == 0))
        label = self.target.label(column(CLASS))
        stored = {"feature": column("feature"), "value": column("value"), "class": label}
        return self.steps.finish(
            step(
                "counting/counts",
                part=list(map(column, self.groups[:-1])),
                label=label,
                **{name: self.dialect.plain_text(text) for name, text in stored.items()},
                cells=self.steps.add("cells", union_all(cells)),
                target=self.spec.target,
            )
        )

    def _rows(self, terms: Sequence[Term]) -> tuple[Node, Inputs]:
        """Read only what the terms need. A step that named all the columns would be planned again for each use."""
        inputs = Inputs(self.columns, terms)
        extra = {CLASS: inputs.key(self.target)}
        if self.spec.weight:
            extra[WEIGHT] = inputs.plain(WEIGHT, self.columns.weight(self.spec.weight))
        if self.split is not None:
            extra["part"] = inputs.plain("part", self.split)
        read = select((named(value, alias) for alias, value in inputs.read.items()), self.columns.relation)
        values = {alias: inputs.computed[alias] for alias in inputs.aliases(*terms)}
        values |= {name: inputs.computed[alias] for name, alias in extra.items()}
        # A row of weight 0 is no row: it adds no level and no class.
        where = sql("$w > 0", w=values[WEIGHT]) if self.spec.weight else None
        rows = select((named(value, alias) for alias, value in values.items()), read, where=where)
        return self.dialect.fence(rows), inputs

    def _levels(self, levels: list[Level]) -> Node:
        groups = list(map(column, self.groups))
        if not self.dialect.rescans:
            return self._entries(levels, "Count each level in each class")
        packs = []
        for pack in _packs(levels, self.dialect.pack_cells * 2 // (self.target.size or 2)):
            rows, inputs = self._rows(pack)
            keys = [*groups, *map(column, inputs.aliases(*pack))]
            joint = select([*keys, named(self._sum(), WEIGHT), named(sql("COUNT(*)"), ROWS)], rows, group=keys)
            listed = [(term.name, term.label(inputs.of(term)), column(WEIGHT)) for term in pack]
            packs.append(unpivot(joint, [*self.groups, ROWS], listed, self.dialect))
        why = "Count features with few levels jointly, which takes fewer passes over the rows"
        packed = self.steps.add("packs", union_all(packs), why)
        return self._grouped(packed, sql("SUM($n)", n=column(AMOUNT)), sql("SUM($n)", n=column(ROWS)))

    def _known_words(self, term: Words, known: Node) -> Node:
        cell = _cell(term.name, column("value"), column("n"), column("n_rows"))
        fields = [named(self.target.unlabel(column("class"), self.dialect), CLASS), *map(named, cell, FIELDS)]
        return select(fields, known, where=_is_token(column("value")))

    def _words(self, terms: Sequence[Words]) -> Node:
        """Texts of one shape, in one pass over the rows."""
        rows, inputs = self._rows(terms)
        first, value, weights = terms[0], column(VALUE), [WEIGHT] * bool(self.spec.weight)
        listed = [(term.name, inputs.of(term)[0], literal(1)) for term in terms]
        documents = unpivot(rows, [*self.groups, *weights], listed, self.dialect)
        keys = list(map(column, [*self.groups, *[FEATURE] * (len(terms) > 1)]))  # each key slows the grouping
        parts = pieces(documents, [*keys, *map(column, weights)], value, first.feature, self.dialect)
        totals = {AMOUNT: cast(self._sum(), "DOUBLE"), ROWS: sql("COUNT(*)")}
        totals |= {FEATURE: literal(first.name)} if len(terms) == 1 else {}
        distinct = select([*keys, value, *map(named, totals.values(), totals)], parts, group=[*keys, value])
        why = "Splitting text into words is dear, so count what repeats first, and split it once"
        long = tokens(self.steps, self.steps.add("pieces", distinct, why), [*self.groups, ROWS], [first], self.dialect)
        n, n_rows = (sql("SUM($each)", each=column(name)) for name in (AMOUNT, ROWS))
        return self._grouped(long, n, n_rows, _is_token(value))

    def _entries(self, terms: Sequence[Term], why: str) -> Node:
        rows, inputs = self._rows(terms)
        carried = self.groups + [WEIGHT] * bool(self.spec.weight)
        long = entries(self.steps, self.steps.add("rows", rows, why), carried, terms, inputs)
        return self._grouped(long, self._sum(column(AMOUNT)), sql("COUNT(*)"))

    def _grouped(self, long: Node, n: Node, n_rows: Node, where: Node | None = None) -> Node:
        groups = list(map(column, self.groups))
        cell = _cell(column(FEATURE), column(VALUE), n, n_rows)
        fields = (named(value, name) for name, value in zip(FIELDS, cell, strict=True))
        return select([*groups, *fields], long, where=where, group=[*groups, column(FEATURE), column(VALUE)])

    def _measures(self, terms: Sequence[Term], with_totals: bool) -> Node:
        """All that one GROUP BY class gives: class totals, moments, amounts and numbers of documents."""
        rows, inputs = self._rows(terms)
        cells = [_cell(self.spec.target, ALL_ROWS, self._sum(), sql("COUNT(*)"))] * with_totals
        cells += [cell for term in terms for cell in self._measure(term, inputs.of(term))]
        groups = list(map(column, self.groups))
        arrays = {name: self.dialect.array(values) for name, *values in zip(FIELDS, *cells, strict=True)}
        sums = {name: cast(column(name), f"{kind}[]") for name, kind in zip(FIELDS[2:], TYPES[2:], strict=True)}
        wide = select([*groups, *(named(arrays[name], name) for name in sums)], rows, group=groups)
        return self.dialect.unnest(self.steps.add("measures", wide, "Add up each class"), groups, arrays | sums)

    def _measure(self, term: Term, values: list[Node]) -> Iterator[tuple[Node, ...]]:
        if isinstance(term, Amounts):
            for name, value in zip(term.feature.columns, values, strict=True):
                yield _cell(term.name, name, self._sum(value), sql("COUNT($x)", x=value))
            return
        x, w = values[0], column(WEIGHT)
        n = n_rows = sql("COUNT($x)", x=x)
        if self.spec.weight:
            n = sql("SUM(CASE WHEN $x IS NOT NULL THEN $w END)", x=x, w=w)
        if not isinstance(term, Normal):
            yield _cell(term.name, DOCUMENT, n, n_rows)
        elif self.spec.weight:
            mean = sql("SUM($w * $x) / $n", w=w, x=x, n=n)
            yield _cell(term.name, NUMBER, n, n_rows, mean, step("counting/weighted_variance", w=w, x=x, n=n))
        else:
            yield _cell(term.name, NUMBER, n, n_rows, sql("AVG($x)", x=x), sql("VAR_POP($x)", x=x))

    def _sum(self, amount: Node | None = None) -> Node:
        """The weighted total of an amount, or of the rows."""
        if not self.spec.weight:
            return sql("COUNT(*)") if amount is None else sql("SUM($x)", x=amount)
        weight = column(WEIGHT)
        return sql("SUM($x)", x=weight if amount is None else sql("$w * $x", w=weight, x=amount))


def _is_token(value: Node) -> Node:
    """Documents are counted with the measures, where blank ones are too."""
    return sql("$value NOT IN ('', $mark)", value=value, mark=DOCUMENT)


def _cell(feature: Any, value: Any, n: Node, n_rows: Node, mean: Any = None, variance: Any = None) -> tuple[Node, ...]:
    return tuple(map(cast, (feature, value, n, n_rows, mean, variance), TYPES))


def _chunks(terms: Sequence[Term], size: int) -> list[Sequence[Term]]:
    return [terms[at : at + size] for at in range(0, len(terms), size)]


@dataclass
class _Pack:
    terms: list[Level] = field(default_factory=list)
    keys: set[Key] = field(default_factory=set)
    cells: float = 1


def _packs(levels: list[Level], limit: int) -> list[list[Level]]:
    """Group the terms so that each group's keys have at most `limit` combinations. Crosses go first, so that the
    features that they are made of can join them for free."""

    def cells(keys: set[Key]) -> float:
        return math.prod(max(key.size, 2) if key.size else math.inf for key in keys)

    packs: list[_Pack] = []
    for term in sorted(levels, key=lambda term: -cells(set(term.keys))):
        keys = set(term.keys)
        alone = cells(keys)
        # Looking at every pack would be quadratic; the newest ones have the most room.
        growth = ((alone if keys.isdisjoint(p.keys) else cells(keys - p.keys), p) for p in packs[-40:])
        roomy = [(factor, pack) for factor, pack in growth if factor == 1 or pack.cells * factor <= limit]
        factor, pack = min(roomy, key=lambda option: option[0], default=(alone, _Pack()))
        if not pack.terms:
            packs.append(pack)
        pack.keys |= keys
        pack.cells *= factor
        pack.terms.append(term)
    return [pack.terms for pack in packs]
