"""The sample in long form: one row for each of its rows and each feature, numbered from 0."""

from collections.abc import Sequence
from dataclasses import replace

from sqlnb.compiler.terms import Amounts, Inputs, Level, Term, terms_of
from sqlnb.spec import Feature
from sqlnb.syntax import Node, Value, any_of, case, cast, column, named, select, sql, union_all
from sqlnb.training.tuning.sample import Sample

CARRIED = ("row_id", "y", "w", "held")
CHUNK = 64  # features to unpivot at once; longer arrays are several times slower


def terms_for(sample: Sample, features: Sequence[Feature]) -> list[Term]:
    return terms_of(replace(sample.spec, features=tuple(features)))


def numbers(sample: Sample, names: Sequence[str]) -> Node:
    """Columns as `x`."""
    return union_all(_numbers(sample, names[at : at + CHUNK], at) for at in range(0, len(names), CHUNK))


def cells(sample: Sample, terms: Sequence[Term], amounts: bool = False) -> Node:
    """Levels as a BIGINT `cell`, which is NULL where it gives no evidence. With `amounts`, `x` says how much of it."""
    return union_all(_cells(sample, terms[at : at + CHUNK], at, amounts) for at in range(0, len(terms), CHUNK))


def _numbers(sample: Sample, names: Sequence[str], first: int) -> Node:
    values = {f"x{at}": sample.columns.number(name) for at, name in enumerate(names)}
    rows = _passed_on(sample, values, sample.columns.relation)
    return _unpivot(sample, rows, feature=range(first, first + len(names)), x=list(map(column, values)))


def _cells(sample: Sample, terms: Sequence[Term], first: int, amounts: bool) -> Node:
    inputs = Inputs(sample.columns, terms)
    rows = _passed_on(sample, inputs.computed, _passed_on(sample, inputs.read, sample.columns.relation))
    entries = []
    for at, term in enumerate(terms, first):
        if isinstance(term, Amounts):
            entries += [(at, cast(cell, "BIGINT"), x) for cell, x in enumerate(inputs.of(term))]
        elif isinstance(term, Level):
            entries.append((at, _cell(sample, term, inputs.of(term)), cast(1, "DOUBLE")))
    feature, cell, x = zip(*entries, strict=True)
    return _unpivot(sample, rows, feature=feature, cell=cell, **({"x": x} if amounts else {}))


def _cell(sample: Sample, term: Level, values: list[Node]) -> Node:
    is_number = len(values) == 1 and term.keys[0].labels
    cell = cast(values[0], "BIGINT") if is_number else sample.engine.dialect.hash(values)
    if term.feature.missing is not False:
        return cell
    nulls = (
        sql("$x = $null", x=x, null=key.size) if key.labels else sql("$x IS NULL", x=x)
        for key, x in zip(term.keys, values, strict=True)
    )
    return case([(any_of(nulls), None)], cell)


def _passed_on(sample: Sample, values: dict[str, Node], source: Node) -> Node:
    listed = [*map(column, CARRIED), *(named(value, alias) for alias, value in values.items())]
    return sample.engine.dialect.fence(select(listed, source))


def _unpivot(sample: Sample, rows: Node, **arrays: Sequence[Value]) -> Node:
    dialect = sample.engine.dialect
    return dialect.unnest(rows, list(map(column, CARRIED)), {k: dialect.array(v) for k, v in arrays.items()})
