"""What each factor says of each of some labelled rows, beside the level that the row has in it. For the report."""

from collections.abc import Mapping

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.factors import FACTOR
from sqlnb.compiler.judging.judgements import label_of
from sqlnb.compiler.scoring.aggregate import evidence
from sqlnb.compiler.scoring.contributions import factor_of_entry
from sqlnb.compiler.scoring.plan import evidence_name
from sqlnb.compiler.scoring.rows import RowPipeline
from sqlnb.compiler.terms import Inputs, Level, Term
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import PREFIX, Node, Source, all_named, case, column, is_in, select, sql

ROW, LABEL = PREFIX + "row", PREFIX + "label"


def effects(model: Trained, source: Source, row: Node, levels: Mapping[str, Level]) -> Node:
    """`row_no`, `label`, `factor`, `value`, and the evidence e0, e1 and so on.

    `row` tells the source's rows apart, and `levels` has the term by which each wanted factor's `value` goes.
    """
    factors, columns = [model.factors[name] for name in levels], Columns(source, model.spec.reading, model.dialect)
    terms: list[Term] = [term for factor in factors for term in factor.terms if not term.wording]
    terms += dict.fromkeys(part.term for factor in factors for part in factor.parts)
    terms += (
        own for own in model.factors.own_values if own.name.removeprefix(PREFIX) in levels
    )  # so that none is absent
    inputs, rows = Inputs(columns, [*terms, *levels.values()]), RowPipeline(columns, [])
    rows.read(inputs, carry={ROW: row, LABEL: label_of(model.spec, columns)})
    shown = inputs.aliases(*levels.values())
    rows.then("inputs", inputs.computed, carry={alias: inputs.computed[alias] for alias in shown}, fence=True)
    names = list(map(evidence_name, model.classes))

    def by_factor(table: Node, carried: list[str]) -> Node:
        found = evidence(model, rows.steps, table, carried, terms, inputs, by_factor=True)
        factor = factor_of_entry(model)
        return select([*map(column, [*carried, *names]), *all_named({FACTOR: factor})], found)

    sums = {name: sql("COALESCE(SUM($e), 0)", e=column(name)) for name in names}
    rows.gather("summed", by_factor, sums, inputs.aliases(*terms), "", by=[FACTOR])
    value = case(
        ((name, term.label(inputs.of(term), model.dialect)) for name, term in levels.items()), of=column(FACTOR)
    )
    outputs = {"row_no": column(ROW), "label": column(LABEL), "factor": column(FACTOR), "value": value}
    outputs |= {f"e{at}": column(name) for at, name in enumerate(names)}
    return rows.steps.finish(select(all_named(outputs), rows.table, where=is_in(column(FACTOR), levels)))
