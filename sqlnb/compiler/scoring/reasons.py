"""Reasons: the few contributions that speak most for a class, in words."""

from collections.abc import Sequence

from sqlnb.compiler.factors import FACTOR
from sqlnb.compiler.scoring.contributions import CONTRIBUTION, LISTED_BY, Contributions
from sqlnb.compiler.scoring.ranking import Candidate, factor_candidates, ranks_within_row, strongest
from sqlnb.compiler.scoring.rows import ROW_ID, by_row
from sqlnb.compiler.scoring.scores import SECOND, TIE, ScoredRows, Scores
from sqlnb.compiler.terms import Term
from sqlnb.syntax import PREFIX, Node, case, column, sql, step

RANK, REASON = PREFIX + "rank", PREFIX + "reason"


def add_reasons(
    scored: Scores, terms: Sequence[Term], choice: Node, toward: str | Node | None, count: int
) -> dict[str, Node]:
    """Columns reason_1, reason_2 and so on, which are NULL where no more speaks for the class."""
    passing = list(dict.fromkeys([*scored.outcome, choice.name]))
    if isinstance(scored, ScoredRows) and ranks_within_row(scored):
        worded = [term for term in scored.model.terms if term.wording]
        reasons = _within_row(scored, Contributions(scored, worded, choice, toward, passing), count, passing)
    else:
        reasons = _from_entries(scored, Contributions(scored, terms, choice, toward, passing), count, passing)
    return {f"reason_{n}": reason for n, reason in enumerate(reasons, 1)}


def _from_entries(scored: Scores, contributions: Contributions, count: int, passing: Sequence[str]) -> list[Node]:
    scored.rows.release([*contributions.reads, SECOND])
    nth = "MAX(CASE WHEN $rank = $n THEN $reason END)"
    reasons = {f"{REASON}_{n}": sql(nth, rank=column(RANK), n=n, reason=column(REASON)) for n in range(1, count + 1)}
    _gather(scored, contributions, count, [ROW_ID], reasons, passing)
    return [scored.model.dialect.plain_text(column(name)) for name in reasons]


def _within_row(scored: ScoredRows, items: Contributions, count: int, passing: Sequence[str]) -> list[Node]:
    """`items` lists the terms whose entries are each a reason."""
    candidates, sums = list[Candidate](), dict[str, Node]()
    nth = "MAX(CASE WHEN $factor = $name AND $rank = $n THEN $x END)"
    for factor in scored.model.factors:
        for n in range(1, count + 1) if any(term.wording for term in factor.terms) else ():
            holes = {"factor": column(FACTOR), "name": factor.name, "rank": column(RANK), "n": n}
            contribution, reason = (f"{name}_of_item{len(candidates)}" for name in (CONTRIBUTION, REASON))
            sums[contribution], sums[reason] = (sql(nth, x=column(x), **holes) for x in (CONTRIBUTION, REASON))
            candidates.append(Candidate(contribution, "$value", factor.name, column(reason)))
    if candidates:
        _gather(scored, items, count, [ROW_ID, FACTOR], sums, passing)
    passing = [*passing, *sums]
    candidates = sorted([*candidates, *factor_candidates(scored, passing)], key=lambda candidate: candidate.name)
    return strongest(scored, candidates, count, passing)


def _gather(
    scored: Scores,
    contributions: Contributions,
    count: int,
    among: Sequence[str],
    aggregates: dict[str, Node],
    passing: Sequence[str],
) -> None:
    """Aggregate the strongest contributions `among` those that share some columns, with their RANK and REASON."""
    steps = scored.rows.steps

    def ranked(table: Node, carried: list[str]) -> Node:
        totals = by_row(contributions.entries(table, carried), carried, LISTED_BY, contributions.totals)
        holes = {
            "totals": steps.add("totals", totals, "Add up the terms of each column"),
            "reason": case([(sql("$x > $tie", x=column(CONTRIBUTION), tie=TIE), contributions.reason)]),
        }
        return steps.add(
            "strongest", step("explaining/strongest", among=list(map(column, among)), count=count, **holes)
        )

    scored.rows.gather("reasons", ranked, aggregates, contributions.reads, "One column for each reason", passing)
