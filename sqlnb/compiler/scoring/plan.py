"""How each term's evidence reaches a row. Any plan gives the same scores: only the time differs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlnb.compiler.terms import Level, Term
from sqlnb.compiler.trained import Trained
from sqlnb.syntax import PREFIX, Node, column, sql

MAX_ADDENDS = 12_000  # terms times classes; a longer sum takes longer to plan than to run


@dataclass(frozen=True)
class ScoringPlan:
    summed: Sequence[Term] = ()  # one row for each entry, one join and one sum, which works for any term
    computed: Sequence[Term] = ()  # arithmetic within the row
    joined: Sequence[Level] = ()  # one join each
    inlined: Sequence[Level] = ()  # lists that are written into the query
    arrayed: Sequence[Level] = ()  # one list, which the query makes from the table
    bundled: Sequence[Level] = ()  # lists that are added up into a few small tables, and joined

    @property
    def positioned(self) -> list[Level]:
        """Those whose cells are found by their keys' positions."""
        return [*self.inlined, *self.arrayed, *self.bundled]


def plain_plan(terms: Sequence[Term]) -> ScoringPlan:
    joined, computed = Level.among(terms), [term for term in terms if term.number_count]
    within_row = {*joined, *computed}
    return ScoringPlan([term for term in terms if term not in within_row], computed, joined)


def within_limits(plan: ScoringPlan, model: Trained) -> ScoringPlan:
    """Sum what would make the query too slow to plan."""
    addends = len(plan.joined) + len(plan.positioned) + sum(term.number_count for term in plan.computed)
    if addends * len(model.classes) > MAX_ADDENDS or addends > model.dialect.max_summed:
        return ScoringPlan(summed=model.terms)
    if len(plan.joined) > model.dialect.max_joins:
        return replace(plan, summed=[*plan.joined, *plan.summed], joined=())
    return plan


def evidence_name(at: int) -> str:
    """The column of the evidence for a class."""
    return f"{PREFIX}e{at}"


def weighted_evidence(model: Trained, alias: str | None = None) -> dict[str, Node]:
    """Over the logprobs table, for each class that is scored."""
    cells, evidence = model.logprobs(alias), {}
    for at in model.scored_classes:
        cell = sql("$cell - $first", cell=cells[at], first=cells[0]) if model.is_relative else cells[at]
        evidence[evidence_name(at)] = sql("$weight * $cell", weight=column("weight", alias), cell=cell)
    return evidence
