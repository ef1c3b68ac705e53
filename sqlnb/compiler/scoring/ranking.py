"""A speed pass for reasons: add up each factor's evidence within the row, and rank the factors there too.

Only words and items are listed as entries, and only the strongest of each factor come back into the row.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlnb.compiler.factors import logprobs_by_factor
from sqlnb.compiler.scoring.arrays import Share
from sqlnb.compiler.scoring.contributions import AGAINST, TOWARD
from sqlnb.compiler.scoring.lookup import Lookups
from sqlnb.compiler.scoring.scores import TIE, ScoredRows
from sqlnb.compiler.tables import by_feature
from sqlnb.compiler.terms import Level
from sqlnb.compiler.terms.own_values import short_number
from sqlnb.syntax import PREFIX, Node, Value, case, cast, column, greatest, passed_on, sql, total

MAX_SUMS = 1000  # factors times classes
EPSILON = 2.0**-51  # twice the relative gap between two DOUBLEs


class Candidate(NamedTuple):
    """A possible reason. Its `wording` is over the other three."""

    contribution: str  # a column
    wording: str
    name: str
    value: Node | None = None
    number: Node | None = None


def ranks_within_row(scored: ScoredRows) -> bool:
    model, plan = scored.model, scored.plan
    plain = {term for term in model.terms if not term.wording}
    if not (plain and plain.isdisjoint(plan.summed) and model.dialect.vectorized and model.is_relative):
        return False
    joins = sum(len(set(term.feature.reads)) for term in plan.joined)
    return len(model.factors.own_values) * len(model.classes) <= MAX_SUMS and joins <= model.dialect.max_joins


def factor_candidates(scored: ScoredRows, passing: Sequence[str]) -> list[Candidate]:
    """Add steps with the contribution of each factor's value, from rows that carry the inputs and the two classes."""
    model, rows, lookups = scored.model, scored.rows, _by_factor(scored)
    sums = {
        factor: {at: f"{PREFIX}sum{number}_{at}" for at, addends in enumerate(by_class) if addends}
        for number, (factor, by_class) in enumerate(lookups.addends.items())
    }
    values = {alias: total(lookups.addends[f][at]) for f, own in sums.items() for at, alias in own.items()}
    joins = lookups.finish(passing)
    rows.then("factors", passed_on(passing) | values, "Add up the terms of each column", joins=joins)

    candidates, contributions = [], {}
    for number, term in enumerate(model.factors.own_values):
        name, alias = term.name.removeprefix(PREFIX), f"{PREFIX}contribution{number}"
        contributions[alias] = _contribution({at: column(each) for at, each in sums[name].items()}, model.classes)
        (own,) = scored.inputs.of(term)
        shown = {"number" if term.is_number else "value": own}
        candidates.append(Candidate(alias, str(term.wording), name, **shown))
    rows.then("contributions", passed_on(passing) | contributions, "What each says for the class, against its rival")
    return candidates


def _by_factor(scored: ScoredRows) -> Lookups:
    model, plan, factors, steps = scored.model, scored.plan, scored.model.factors, scored.rows.steps
    listed = {*plan.inlined, *plan.bundled}
    lookups = Lookups(model, scored.inputs, scored.rows, plan.positioned)
    table = steps.add("by_factor", logprobs_by_factor(model, factors, steps))
    arrayed = []
    for factor in factors:
        lookups.compute([term for term in factor.terms if term in plan.computed and not term.wording], factor.name)
        for term in dict.fromkeys([*Level.among(factor.terms), *(part.term for part in factor.parts)]):
            if term in plan.joined:
                lookups.join(Share(term, factor.name), table)
            elif term in listed and term not in factors.shared:
                lookups.inline(Share(term, factor.name))
            else:
                arrayed.append(Share(term, factor.name))
    lookups.array(arrayed, table)
    return lookups


def _contribution(evidence: dict[int, Node], classes: range) -> Node:
    toward, against = column(TOWARD), column(AGAINST)
    if len(classes) == 2:  # arithmetic is quicker than a choice
        sign = sql("$toward - $against", toward=toward, against=against)
        return sql("($b - $a) * $sign", a=evidence.get(0, 0), b=evidence[1], sign=sign)
    return sql("$a - $b", a=case(evidence.items(), 0, of=toward), b=case(evidence.items(), 0, of=against))


def strongest(scored: ScoredRows, candidates: Sequence[Candidate], count: int, passing: Sequence[str]) -> list[Node]:
    """The reasons. Of equal contributions, the earlier candidate's comes first."""
    rows, dialect = scored.rows, scored.model.dialect
    strengths = {f"{PREFIX}strength{at}": _strength(column(c.contribution), at) for at, c in enumerate(candidates)}
    rows.then("strengths", passed_on(passing) | strengths)
    tops: list[str] = []
    for rank in range(count):
        left = list(map(column, strengths))
        if tops:
            left = [sql("$x * CAST($x < $last AS DOUBLE)", x=each, last=column(tops[-1])) for each in left]
        kept = passed_on([*passing, *strengths, *tops])
        tops.append(f"{PREFIX}top{rank}")
        rows.then("ranked", kept | {tops[-1]: greatest(left)}, "The next strongest contribution")

    numbers: list[tuple[Value, Value]] = [
        (0, cast(None, "INT")),
        *((column(alias), at) for at, alias in enumerate(strengths, 1)),
    ]
    winners = {f"{PREFIX}winner{rank}": case(numbers, of=column(top)) for rank, top in enumerate(tops)}
    rows.then("winners", passed_on(passing) | winners, "Whose it is")
    shown, reasons = passed_on([*passing, *winners]), []
    for winner in map(column, winners):
        value, number = f"{winner.name}_value", f"{winner.name}_number"
        shown[value] = dialect.plain_text(_chosen([each.value for each in candidates], winner, "TEXT"))
        shown[number] = _chosen([each.number for each in candidates], winner, "DOUBLE")
        holes = {
            "name": dialect.pick_text(winner, [each.name for each in candidates]),
            "value": column(value),
            "number": short_number(column(number), dialect),
        }
        wordings = {wording: sql(wording, **holes) for wording in {each.wording for each in candidates}}
        reasons.append(by_feature({at: wordings[each.wording] for at, each in enumerate(candidates, 1)}, winner))
    rows.then("shown", shown, "And the row's own value there")
    return reasons


def _strength(contribution: Node, place: int) -> Node:
    """0 unless it speaks for the class. It is rounded as in strongest.sql, and then made to differ from all others."""
    rounded = sql("$x + $million - $million + 1e-11", x=contribution, million=1e6)
    speaks = sql("CAST($x > $tie AS DOUBLE)", x=contribution, tie=TIE)
    return sql("$rounded * $speaks * $less", rounded=rounded, speaks=speaks, less=1 - place * EPSILON)


def _chosen(values: Sequence[Node | None], winner: Node, to: str) -> Node:
    return case(((at, value) for at, value in enumerate(values, 1) if value is not None), cast(None, to), of=winner)
