"""Explanations: the aggregate plan's entries, listed instead of summed.

A contribution is the evidence for the prediction less that for the runner-up, so a row's contributions add up to the
log-odds between the two.
"""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sqlnb.compiler.aggregate import WEIGHT, evidence, evidence_name
from sqlnb.compiler.inputs import passed_on
from sqlnb.compiler.rows import ORDER, ROW_ID
from sqlnb.compiler.scores import Scored, class_value
from sqlnb.compiler.smoothing import by_feature, stamp
from sqlnb.compiler.terms import ALL_ROWS, AMOUNT, DOCUMENT, FEATURE, NUMBER, VALUE, Bias, Level, Normal, Term, Words
from sqlnb.compiler.trained import Trained
from sqlnb.features import Binned, Categorical
from sqlnb.source import Source
from sqlnb.syntax import PREFIX, Node, all_of, case, cast, column, descending, join, named, select, sql, step

WINNER, RUNNER_UP, SECOND, SHOWN = (PREFIX + name for name in ("winner", "runner_up", "second", "shown"))
KIND, CONTRIBUTION, REASON, RANK = (PREFIX + name for name in ("kind", "contribution", "reason", "rank"))


def explanations(model: Trained, source: Source, *, ordered: bool = False, keep: Sequence[str] | None = None) -> Node:
    """For each input row, one row for the bias and one for each feature or known word."""
    spec, dialect = model.spec, model.dialect
    scored = Scored(model, source, keep, ordered=ordered, explaining=True)
    rows, reads = scored.rows, list(scored.inputs.computed)
    _add_rivals(scored, scored.best, [])
    row_id = column(ORDER) if ORDER in rows.carried else dialect.row_id(list(map(column, reads)))
    rows.then("numbered", {}, carry={ROW_ID: row_id}, materialized=dialect.materializes or None)
    rows.release(reads)
    bias = Bias(spec.target, Categorical(spec.target), stamp(spec))
    rows.multiply(_contributions(scored, rows.table, rows.carried, [bias, *model.terms]))

    kind, value = column(KIND), column(VALUE)
    counted = case([("bias", ALL_ROWS), ("number", NUMBER)], value, of=kind)
    joins = []
    for alias, rival in (("a", WINNER), ("b", RUNNER_UP)):
        matches = [
            sql("$left = $right", left=column("feature", alias), right=column(FEATURE)),
            sql("$left = $right", left=column("class", alias), right=case(enumerate(spec.labels), of=column(rival))),
            dialect.same(column("value", alias), counted, ""),
        ]
        joins.append(join(model.tables.counts, alias, all_of(matches), "LEFT"))
    outputs = {
        "input_row": column(ROW_ID),
        "prediction": class_value(spec, column(WINNER)),
        "runner_up": class_value(spec, column(RUNNER_UP)),
        "feature": case([("bias", "(bias)")], column(FEATURE), of=kind),
        "value": case([("bias", None), ("number", column(SHOWN))], value, of=kind),
        "reason": column(REASON),
        "contribution": column(CONTRIBUTION),
        "n_prediction": sql("COALESCE(a.n, 0)"),
        "n_runner_up": sql("COALESCE(b.n, 0)"),
    }
    hidden = {f"{PREFIX}{name}_out": value for name, value in outputs.items()}
    rows.then("counted", hidden, "The training counts behind each contribution", joins=joins)
    final = dict(zip(outputs, map(column, hidden), strict=True))
    strongest = [descending(sql("ABS($x)", x=final["contribution"])), final["feature"], final["value"]]
    final |= {name: dialect.plain_text(final[name]) for name in ("feature", "value", "reason")}
    return rows.finish(final, order=[column(ROW_ID), *strongest] if ordered else ())


def add_reasons(scored: Scored, choice: Node, count: int) -> dict[str, Node]:
    """Columns reason_1, reason_2 and so on: the evidence that speaks most for the chosen class."""
    passing = list(dict.fromkeys([*scored.own, choice.name]))
    _add_rivals(scored, choice, passing)
    reads = [*scored.inputs.computed, WINNER, RUNNER_UP]
    scored.rows.release(reads)

    def ranked(rows: Node, carried: list[str]) -> Node:
        listed = _contributions(scored, rows, [*carried, WINNER, RUNNER_UP], scored.model.terms, keep_unknown=True)
        return scored.rows.steps.add("ranked", step("explaining/rank_reasons", contributions=listed))

    nth = "MAX(CASE WHEN $rank = $n AND $contribution > 0 THEN $reason END)"
    holes = {"rank": column(RANK), "contribution": column(CONTRIBUTION), "reason": column(REASON)}
    reasons = {f"{REASON}_{n}": sql(nth, n=n, **holes) for n in range(1, count + 1)}
    scored.rows.gather("reasons", ranked, reasons, reads, "The strongest evidence for each prediction", passing)
    return {name.removeprefix(PREFIX): scored.model.dialect.plain_text(column(name)) for name in reasons}


def _add_rivals(scored: Scored, choice: Node, passing: Sequence[str]) -> None:
    """Carry the chosen class, and the best of the others."""
    others = [case([(at, -1e308)], scored.score(at), of=choice) for at in scored.classes]
    second = exp.Greatest(this=others[0], expressions=others[1:], ignore_nulls=True)
    scored.rows.then("second", {**passed_on([*passing, choice.name]), SECOND: second}, fence=True)
    runner_up = case(zip(others, scored.classes, strict=True), of=column(SECOND))
    scored.rows.release([scored.score(at).name for at in scored.classes])
    scored.rows.then("rivals", passed_on(passing), carry={WINNER: choice, RUNNER_UP: runner_up}, fence=True)


def _contributions(
    scored: Scored, rows: Node, carried: Sequence[str], terms: Sequence[Term], keep_unknown: bool = False
) -> Node:
    steps, dialect = scored.rows.steps, scored.model.dialect
    feature, amount = column(FEATURE), column(AMOUNT)

    def towards(rival: str) -> Node:
        return case(((at, column(evidence_name(at))) for at in scored.classes), of=column(rival))

    origins = {term.name: term.feature.origin if isinstance(term, Normal) else 0.0 for term in terms}
    values = {
        KIND: by_feature({term.name: _kind(term) for term in terms}, feature),
        AMOUNT: sql("$amount + $origin", amount=amount, origin=by_feature(origins, feature)),
        CONTRIBUTION: sql("COALESCE($a - $b, 0)", a=towards(WINNER), b=towards(RUNNER_UP)),
    }
    entries = evidence(scored.model, steps, rows, carried, terms, scored.inputs)
    passed = list(map(column, [*carried, FEATURE, VALUE, WEIGHT]))
    listed = steps.add("contributions", select([*passed, *map(named, values.values(), values)], entries))
    if any(isinstance(term, Words) for term in terms):
        wanted = (
            True
            if keep_unknown
            else sql("$kind <> 'word' OR $weight IS NOT NULL", kind=column(KIND), weight=column(WEIGHT))
        )
        listed = steps.add(
            "words_once", step("explaining/merge_words", contributions=listed, passed=passed, wanted=wanted)
        )
    short = dialect.float_text(cast(amount, "FLOAT"), "FLOAT")
    number = step("explaining/short_number", x=amount, short=short, full=dialect.float_text(amount))
    shown = case([(sql("$kind IN ('number', 'amount')", kind=column(KIND)), number)])
    listed = steps.add("shown", dialect.fence(select([exp.Star(), named(shown, SHOWN)], listed)))
    # A column's second form is numbered in the tables, but reads better as the column.
    renamed = ((term.name, term.feature.name) for term in terms if term.name != term.feature.name)
    reason = step("explaining/reason", document=DOCUMENT, subject=case(renamed, feature, of=feature))
    return steps.add("explained", select([exp.Star(), named(reason, REASON)], listed))


def _kind(term: Term) -> str:
    """Which wording of sql/explaining/reason.sql suits the term."""
    if isinstance(term, Level):
        return "range" if isinstance(term.feature, Binned) else "level"
    return {Bias: "bias", Normal: "number", Words: "word"}.get(type(term), "amount")
