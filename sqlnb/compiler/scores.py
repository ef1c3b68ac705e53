"""Score rows: each class's bias plus the sum of its evidence, then softmax."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlnb.compiler.aggregate import evidence, evidence_name, is_relative
from sqlnb.compiler.columns import Columns
from sqlnb.compiler.inputs import Inputs, passed_on
from sqlnb.compiler.lookup import Lookups
from sqlnb.compiler.rows import Rows
from sqlnb.compiler.smoothing import IMPOSSIBLE
from sqlnb.compiler.terms import Amounts, Level, Term, Words
from sqlnb.compiler.trained import Trained
from sqlnb.source import Source
from sqlnb.spec import Spec
from sqlnb.syntax import PREFIX, Node, case, cast, column, literal, sql, total

MAX_ADDENDS = 12_000  # terms times classes; a longer sum takes longer to plan than to run
TIE = 1e-12  # scores this close are equal: engines add in different orders, and must break ties alike
TOP, TOTAL, BEST = PREFIX + "top", PREFIX + "total", PREFIX + "best"


class Scored:
    """Rows that have been scored. Their last step has `odds`, which `probability` and `best` read."""

    def __init__(
        self,
        model: Trained,
        source: Source,
        keep: Sequence[str] | None,
        *,
        ordered: bool = False,
        carry: Mapping[str, Node] | None = None,
        explaining: bool = False,
    ) -> None:
        """`carry` adds expressions over the source to every step. `explaining` keeps the inputs and the scores."""
        self.model, self.classes = model, range(len(model.spec.labels))
        columns = Columns(source, model.spec.reading, model.dialect)
        self.inputs = Inputs(columns, model.terms)
        self.rows = Rows(columns, keep, ordered, keyed=not explaining and bool(split_plan(model)[1]))
        self.rows.then("read", self.inputs.read, "Read each column as the type it had in training", carry=carry)
        why = "Put each value in its level"
        if explaining:
            self.rows.then("inputs", {}, why, carry=self.inputs.computed, fence=True)
        else:
            self.rows.then("inputs", self.inputs.computed, why, fence=True)
        self._sum(explaining)
        self._softmax(explaining)

    def score(self, at: int) -> Node:
        return column(f"{PREFIX}s{at}")

    def odds(self, at: int) -> Node:
        """The class's probability over that of the best class."""
        return column(f"{PREFIX}o{at}")

    def probability(self, at: int) -> Node:
        return sql("$odds / $total", odds=self.odds(at), total=column(TOTAL))

    @property
    def best(self) -> Node:
        """The number, from 0, of the first of the most probable classes."""
        return column(BEST)

    @property
    def confidence(self) -> Node:
        return sql("1 / $total", total=column(TOTAL))

    @property
    def own(self) -> list[str]:
        """The columns that a further step must pass on for the expressions above to work."""
        return [*(self.odds(at).name for at in self.classes), TOTAL, BEST]

    def _sum(self, explaining: bool) -> None:
        model, rows, inputs = self.model, self.rows, self.inputs
        # Explaining carries all the inputs, which leaves no room for as many positions beside them.
        crowded = explaining and 2 * len(inputs.computed) > model.dialect.max_columns
        looked_up, summed = ([], model.terms) if crowded else split_plan(model)
        lookups = Lookups(model, looked_up, rows.steps, inputs)

        def passing(terms: Sequence[Term]) -> list[str]:
            return [] if explaining else inputs.aliases(*terms)

        first = int(is_relative(model, summed))
        sums = [evidence_name(at) for at in self.classes[first:]] if summed else []
        if summed:
            rows.gather(
                "summed",
                lambda table, carried: evidence(model, rows.steps, table, carried, summed, inputs),
                {name: sql("SUM($each)", each=column(name)) for name in sums},
                inputs.aliases(*summed),
                "Add up each row's evidence",
                passing(looked_up),
            )
            for addends, name in zip(lookups.addends[first:], sums, strict=True):
                addends.append(sql("COALESCE($sum, 0)", sum=column(name, PREFIX + "rows")))
        if lookups.positions:
            values = {**passed_on([*passing(lookups.unlisted), *sums]), **lookups.positions}
            rows.then("positions", values, "Find each level in the model's lists", fence=True)
        scores = [total(map(literal, addends)) for addends in lookups.addends]
        if model.has_impossibles:
            # Classes that are all impossible tie, however many reasons each has.
            bounded = "GREATEST(LEAST($score, -$floor), $floor)"
            scores = [sql(bounded, score=score, floor=IMPOSSIBLE / 1e20) for score in scores]
        values = {self.score(at).name: score for at, score in enumerate(scores)}
        why = "Score each class: its bias plus the evidence for it"
        rows.then("scores", values, why, joins=lookups.joins, fence=True)

    def _softmax(self, explaining: bool) -> None:
        rows, scores = self.rows, [self.score(at) for at in self.classes]
        top = {TOP: exp.Greatest(this=scores[0], expressions=scores[1:], ignore_nulls=True)}
        kept = passed_on(score.name for score in scores)
        rows.then("top", top if explaining else {**kept, **top}, carry=kept if explaining else None, fence=True)
        odds = {self.odds(at).name: self._exp(sql("$s - $top", s=s, top=column(TOP))) for at, s in enumerate(scores)}
        rows.then("odds", odds, "Softmax, from the top score down, so that nothing overflows", fence=True)
        best = case(((sql("$odds = 1", odds=self.odds(at)), at) for at in self.classes[:-1]), self.classes[-1])
        rows.then("scored", {**passed_on(odds), TOTAL: total(map(self.odds, self.classes)), BEST: best}, fence=True)

    def _exp(self, gap: Node) -> Node:
        # Below -700 the result is no longer a normal number, which some engines refuse.
        return sql("CASE WHEN $gap > -$tie THEN 1 WHEN $gap > -700 THEN EXP($gap) ELSE 0 END", gap=gap, tie=TIE)


def class_value(spec: Spec, number: Node) -> Node:
    """The class with this number, from 0, in the target's own type."""
    if (kind := spec.target_type) == "TEXT":
        return case(enumerate(spec.labels), of=number)
    # A CASE may lose a decimal's scale.
    return cast(case(enumerate(cast(label, kind) for label in spec.labels), of=number), kind)


def split_plan(model: Trained) -> tuple[list[Term], list[Term]]:
    """Which terms to look up, and which to leave to the aggregate plan."""
    candidates = [term for term in model.terms if not isinstance(term, Words)]
    addends = sum(len(term.feature.columns) if isinstance(term, Amounts) else 1 for term in candidates)
    if model.plan == "aggregate" or (model.plan is None and addends * len(model.spec.labels) > MAX_ADDENDS):
        return [], model.terms
    joined = [term for term in candidates if isinstance(term, Level) and term not in model.inlined]
    summed: set[Term] = {term for term in model.terms if isinstance(term, Words)}
    if model.plan is None and len(joined) > model.dialect.max_joins:
        summed.update(joined)
    return [term for term in model.terms if term not in summed], [term for term in model.terms if term in summed]
