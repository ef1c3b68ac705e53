"""Score rows: each class's bias plus the sum of its evidence, then softmax."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.scoring.aggregate import evidence, summed_classes
from sqlnb.compiler.scoring.arrays import Share, with_arrays
from sqlnb.compiler.scoring.bundles import with_bundles
from sqlnb.compiler.scoring.inlining import with_inlining
from sqlnb.compiler.scoring.lookup import Lookups
from sqlnb.compiler.scoring.plan import ScoringPlan, evidence_name, plain_plan, within_limits
from sqlnb.compiler.scoring.rows import ROWS, Pipeline, RowPipeline
from sqlnb.compiler.tables import IMPOSSIBLE
from sqlnb.compiler.terms import Inputs, Term
from sqlnb.compiler.trained import Trained
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, Source, case, cast, column, greatest, passed_on, sql, total

TIE = 1e-12  # scores this close are equal: engines add in different orders, and must break ties alike
LOWEST_SCORE = IMPOSSIBLE / 1e20  # under that of any possible class, and over that of any impossible one
LOWEST_EXPONENT = -700  # below this, EXP is no longer a normal number, which some engines refuse
TOP, TOTAL, BEST = PREFIX + "top_score", PREFIX + "total_odds", PREFIX + "best"
SECOND, SECOND_SCORE = PREFIX + "second_best", PREFIX + "second_score"


def plan_for(model: Trained) -> ScoringPlan:
    if model.plan == "aggregate":
        return ScoringPlan(summed=model.terms)
    plan = with_arrays(with_inlining(plain_plan(model.terms), model), model)
    return with_bundles(plan if model.plan == "lookup" else within_limits(plan, model), model)


class Scores:
    """Rows that have been scored. Their last step has each class's `odds`, and `best`."""

    def __init__(self, model: Trained, inputs: Inputs, rows: Pipeline, explaining: bool) -> None:
        """When `explaining`, SECOND is carried too."""
        self.model, self.classes, self.inputs, self.rows, self.explaining = (
            model,
            model.classes,
            inputs,
            rows,
            explaining,
        )

    def odds(self, at: int) -> Node:
        """The class's probability over that of the best class."""
        return column(f"{PREFIX}odds_{at}")

    def probability(self, at: int) -> Node:
        return sql("$odds / $total", odds=self.odds(at), total=column(TOTAL))

    @property
    def best(self) -> Node:
        """The first of the most probable classes."""
        return column(BEST)

    @property
    def confidence(self) -> Node:
        return sql("1 / $total", total=column(TOTAL))

    @property
    def outcome(self) -> list[str]:
        """The columns that a further step must pass on for the expressions above to work."""
        return [*(self.odds(at).name for at in self.classes), TOTAL, BEST]

    def _summed(self, terms: Sequence[Term], passing: Sequence[str]) -> dict[int, Node]:
        """Add a step with the sum of these terms' evidence, and return that by class."""
        model, rows, inputs = self.model, self.rows, self.inputs
        sums = {at: evidence_name(at) for at in summed_classes(model, terms)}
        rows.gather(
            "summed",
            lambda table, carried: evidence(model, rows.steps, table, carried, terms, inputs),
            {name: sql("SUM($each)", each=column(name)) for name in sums.values()},
            inputs.aliases(*terms),
            "Add up each row's evidence",
            passing,
        )
        return {at: sql("COALESCE($sum, 0)", sum=column(name, ROWS)) for at, name in sums.items()}

    def _softmax(self, sums: Sequence[Node], joins: Sequence[exp.Join]) -> None:
        if not self.model.is_relative:
            # Classes that are all impossible tie, however many reasons each has.
            sums = [sql("GREATEST(LEAST($x, -$lowest), $lowest)", x=each, lowest=LOWEST_SCORE) for each in sums]
        rows, values = self.rows, {f"{PREFIX}score_{at}": each for at, each in enumerate(sums)}
        rows.then("summed_up", values, "Each class's bias, plus the evidence for it", joins=joins, fence=True)
        scores, kept = list(map(column, values)), passed_on(values)
        rows.then("topped", kept | {TOP: greatest(scores)}, fence=True)
        gaps = [sql("$score - $top", score=score, top=column(TOP)) for score in scores]
        is_top = [sql("$gap > -$tie", gap=gap, tie=TIE) for gap in gaps]
        if self.explaining:
            self._carry_second(scores, self._first(is_top), kept | passed_on([TOP]))
        exponential = "CASE WHEN $is_top THEN 1 WHEN $gap > $lowest THEN EXP($gap) ELSE 0 END"
        odds = {
            self.odds(at).name: sql(exponential, is_top=is_top[at], gap=gaps[at], lowest=LOWEST_EXPONENT)
            for at in self.classes
        }
        rows.then("with_odds", odds, "Softmax, from the top score down, so that nothing overflows", fence=True)
        best = self._first([sql("$odds = 1", odds=self.odds(at)) for at in self.classes])
        rows.then("scored", passed_on(odds) | {TOTAL: total(map(column, odds)), BEST: best}, fence=True)

    def _carry_second(self, scores: list[Node], best: Node, kept: dict[str, Node]) -> None:
        """Find the second best class now: odds may round to 0, and scores beside odds would be too many columns."""
        others = [case([(at, -1e308)], score, of=self.best) for at, score in enumerate(scores)]
        self.rows.then("with_best", kept | {BEST: best}, fence=True)
        self.rows.then("with_second_score", kept | passed_on([BEST]) | {SECOND_SCORE: greatest(others)}, fence=True)
        second = case(zip(others, self.classes, strict=True), of=column(SECOND_SCORE))
        self.rows.then("with_second", kept, carry={SECOND: second}, fence=True)

    def _first(self, conditions: Sequence[Node]) -> Node:
        """The first class whose condition holds, where one does."""
        return case(zip(conditions[:-1], self.classes, strict=False), self.classes[-1])


class ScoredRows(Scores):
    """Scores a source by the fastest plan."""

    rows: RowPipeline

    def __init__(
        self,
        model: Trained,
        source: Source,
        keep: Sequence[str] | None,
        *,
        ordered: bool = False,
        carry: Mapping[str, Node] | None = None,
        listed: Sequence[Term] = (),
    ) -> None:
        """`carry` adds expressions over the source to every step.

        `listed` are terms whose entries a later step lists. With any, all inputs are carried, and so is SECOND.
        """
        columns, explaining = Columns(source, model.spec.reading, model.dialect), bool(listed)
        inputs, plan = Inputs(columns, [model.bias, *model.terms, *listed]), plan_for(model)
        if explaining and 2 * len(inputs.computed) > model.dialect.max_columns:
            plan = ScoringPlan(summed=model.terms)  # the inputs leave no room for as many positions beside them
        rows = RowPipeline(columns, keep, ordered, may_reread=bool(plan.summed) and not explaining)
        super().__init__(model, inputs, rows, explaining)
        self.rows.read(inputs, carry)
        why = "Put each value in its level"
        if explaining:
            self.rows.then("inputs", {}, why, carry=self.inputs.computed, fence=True)
        else:
            self.rows.then("inputs", self.inputs.computed, why, fence=True)
        self.plan = plan
        self._score(plan)

    def _score(self, plan: ScoringPlan) -> None:
        inputs, table, sums = self.inputs, self.model.tables.logprobs, {}
        if plan.summed:
            sums = self._summed(plan.summed, inputs.aliases(*plan.computed, *plan.joined, *plan.positioned))
        lookups = Lookups(self.model, inputs, self.rows, plan.positioned)
        lookups.bias()
        for term in plan.joined:
            lookups.join(Share(term), table)
        for term in plan.inlined:
            lookups.inline(Share(term))
        lookups.bundle(plan.bundled)
        lookups.array(list(map(Share, plan.arrayed)), table)
        lookups.compute(plan.computed)
        for at, each in sums.items():
            lookups.addends[None][at].append(each)
        joins = lookups.finish([*inputs.aliases(*plan.computed, *plan.joined), *map(evidence_name, sums)])
        self._softmax(list(map(total, lookups.addends[None])), joins)


def class_value(spec: Spec, number: Node) -> Node:
    """The class with this number, in the target's own type."""
    if (kind := spec.target_type) == "TEXT":
        return case(enumerate(spec.labels), of=number)
    # A CASE may lose a decimal's scale.
    return cast(case(enumerate(cast(label, kind) for label in spec.labels), of=number), kind)
