"""The queries behind N_predict and N_explain, whose source and options are known only when they are called."""

from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.scoring.explanations import explanations
from sqlnb.compiler.scoring.predictions import predictions
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import (
    PREFIX,
    Node,
    Parameter,
    Routine,
    Source,
    call,
    case,
    column,
    literal,
    named,
    quoted,
    reads_table,
    select,
    sql,
)

MACRO_REASONS, FUNCTION_REASONS = 10, 5  # the most that a call can ask for
TABLE, REASONS, TOWARD = (
    Parameter(PREFIX + "table"),
    Parameter("reasons", "INT"),
    Parameter("toward", "TEXT", optional=True),
)
ELSEWHERE = "This macro has found the tables of another model of its name. USE the database that holds its own."


def table_macros(model: Trained, meta: Node, revision: str) -> dict[str, list[Routine]]:
    """A macro looks its tables up in the caller's scope, so one that reads any checks that they are its own."""
    table = exp.Table(this=call("query_table", column(TABLE.name)))
    is_own = sql(
        "CASE WHEN revision = $own THEN TRUE ELSE $fail END",
        own=revision,
        fail=model.dialect.fail(literal(ELSEWHERE), "BOOLEAN"),
    )
    checked = Source(
        sql("SELECT * FROM $table WHERE (SELECT $is_own FROM $meta)", table=table, is_own=is_own, meta=meta)
    )
    plain = predictions(model, Source(table), proba=True)
    if reads_table(plain, model.tables.logprobs.name):
        plain = predictions(model, checked, proba=True)

    count, label = column(REASONS.name), column(TOWARD.name)
    toward, name = _class_number(model, label), column(PREFIX + "name")
    reasoned = predictions(model, checked, proba=True, reasons=MACRO_REASONS, toward=toward)
    names = model.dialect.array([f"reason_{n}" for n in range(1, MACRO_REASONS + 1)])
    is_asked = sql("COALESCE($place, 0) <= $count", place=call("list_position", names, name), count=count)
    reasoned = select([_columns(name, is_asked)], reasoned, where=_is_allowed(model, count, MACRO_REASONS))
    has_sides = sql("$label IS NOT NULL OR $name NOT IN ('toward', 'against')", label=label, name=name)
    # Listing each entry is most of the work, so the plan that is quickest to write will do.
    compact = replace(model, constants={}, plan="aggregate")
    explained = select([_columns(name, has_sides)], explanations(compact, checked, toward=toward))
    return {
        "predict": [Routine([TABLE], plain), Routine([TABLE, REASONS, TOWARD], reasoned)],
        "explain": [Routine([TABLE, TOWARD], explained)],
    }


def row_functions(model: Trained) -> dict[str, list[Routine]]:
    """A function's columns are fixed, so it has NULL for each reason that isn't asked for."""
    model = replace(model, dialect=model.dialect.for_one_row())
    row, count, label = (exp.Var(this=f"${number}") for number in (1, 2, 3))
    source = Source(select([exp.Dot(this=exp.Paren(this=row), expression=exp.Star())]))
    plain = predictions(model, source, keep=[], proba=True)
    assert isinstance(plain, exp.Query)
    types = dict.fromkeys(plain.named_selects, "DOUBLE") | {"prediction": model.spec.target_type}
    reasons = {f"reason_{n}": sql("$count >= $n", count=count, n=n) for n in range(1, FUNCTION_REASONS + 1)}
    reasoned = select(
        [
            *(column(quoted(name)) for name in types),
            *(named(case([(asked, column(name))]), name) for name, asked in reasons.items()),
        ],
        predictions(model, source, keep=[], proba=True, reasons=FUNCTION_REASONS, toward=_class_number(model, label)),
        where=_is_allowed(model, count, FUNCTION_REASONS),
    )
    any_row = Parameter(PREFIX + "row")
    return {
        "predict": [
            Routine([any_row], plain, types),
            Routine([any_row, REASONS, TOWARD], reasoned, types | dict.fromkeys(reasons, "TEXT")),
        ]
    }


def _class_number(model: Trained, label: Node) -> Node:
    """NULL for NULL."""
    text, labels = model.dialect.exact_text(label), model.spec.labels
    message = sql(
        "'toward names ' || $text || $after",
        text=text,
        after=f", which is not a class. The classes are {list(labels[:20])}.",
    )
    unknown = case([(sql("$label IS NOT NULL", label=label), model.dialect.fail(message, "INT"))])
    return case(((each, at) for at, each in enumerate(labels)), unknown, of=text)


def _is_allowed(model: Trained, count: Node, most: int) -> Node:
    refusal = model.dialect.fail(literal(f"reasons must be from 0 to {most}."), "BOOLEAN")
    return case([(sql("$count BETWEEN 0 AND $most", count=count, most=most), True)], refusal)


def _columns(name: Node, is_wanted: Node) -> Node:
    """The columns whose `name` meets a condition."""
    return call("COLUMNS", exp.Lambda(this=is_wanted, expressions=[name], colon=True))
