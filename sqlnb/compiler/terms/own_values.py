"""A term that gives no evidence. Its entry brings a row's own value to where the row's reasons are worded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

from sqlnb.basics import NUMERIC, ColumnType
from sqlnb.compiler.columns import Columns, as_text
from sqlnb.compiler.terms.entries import Entry
from sqlnb.compiler.terms.inputs import Inputs
from sqlnb.compiler.terms.term import Term
from sqlnb.dialects import Dialect
from sqlnb.spec import Bernoulli, Categorical, Feature, Spec
from sqlnb.syntax import PREFIX, Node, case, cast, sql, step

HAS_VALUE = (
    "$name || COALESCE(' = ' || CASE $value WHEN '' THEN '(empty)' ELSE $value END, ' = ' || $number, ' is missing')"
)


@dataclass(frozen=True, eq=False)
class OwnValue(Term):
    """Its name is that of its factor, after the reserved prefix."""

    types: dict[str, ColumnType]  # that its columns are shown as

    @classmethod
    def of(cls, name: str, columns: Sequence[str], features: Sequence[Feature], spec: Spec) -> Self:
        """`features` are those that read the columns."""
        members = [member for feature in features for member in feature.members]
        measured = {c for m in members if not isinstance(m, Categorical | Bernoulli) for c in m.reads}
        types = {c: "number" if c in measured and spec.types[c] in NUMERIC else spec.types[c] for c in columns}
        if any(isinstance(member, Bernoulli) for member in members):  # which may count whether there is any of a thing
            types = {c: "number" if kind in ("integer", "number") else kind for c, kind in types.items()}
        wording = HAS_VALUE if len(types) == 1 else "$value"
        return cls(PREFIX + name, features[0], types, formula="", wording=wording)

    def read(self, inputs: Inputs) -> list[str]:
        """A lone number stays one until it is shown, since text is dear to make."""
        columns, (first, *others) = inputs.columns, self.types
        if others:
            sentences = (self._sentence(name, columns) for name in self.types)
            return [inputs.add_plain(self, reduce(lambda a, b: sql("$a || ' and ' || $b", a=a, b=b), sentences))]
        if self.is_number:
            return [inputs.add_spare(self, columns.number(first), "DOUBLE")]
        return [inputs.add_spare(self, self._text(first, columns), "TEXT")]

    def entries(self, values: Sequence[Node], dialect: Dialect) -> list[Entry]:
        if self.is_number:
            return [Entry(self.name, cast(None, "TEXT"), values[0])]
        return [Entry(self.name, values[0], cast(None, "DOUBLE"))]

    @property
    def is_number(self) -> bool:
        return list(self.types.values()) == ["number"]

    def _sentence(self, name: str, columns: Columns) -> Node:
        return sql(HAS_VALUE, name=name, value=self._text(name, columns), number=cast(None, "TEXT"))

    def _text(self, name: str, columns: Columns) -> Node:
        kind, dialect = self.types[name], columns.dialect
        if kind == "number":
            return short_number(columns.number(name), dialect)
        if kind == "duration":
            return step("explaining/clock", seconds=sql("CAST(FLOOR($x + 0.5) AS BIGINT)", x=columns.number(name)))
        return as_text(columns.value(name, kind), kind, dialect)


def short_number(number: Node, dialect: Dialect) -> Node:
    scale = sql("POWER(CAST(10 AS DOUBLE), 6 - FLOOR(LN(ABS($x)) / 2.302585092994046))", x=number)
    rounded = sql("FLOOR($x * $scale + 0.5) / $scale", x=number, scale=scale)
    text = step(
        "explaining/short_number",
        x=number,
        short=dialect.decimal_text(rounded, 18, 10),
        cents=dialect.decimal_text(number, 18, 2),
        full=dialect.float_text(number),
    )
    if not dialect.vectorized or dialect.is_exported:
        return text
    # Where rounding leaves a fraction, its fewest digits are the same, and far quicker to make.
    is_fraction = sql("ABS($x) < 1e4 AND ABS($x - FLOOR($x) - 0.5e0) < 0.499e0", x=number)
    return case([(is_fraction, dialect.float_text(rounded))], text)
