"""Phrases that the summary, the listing and the page share."""

from collections.abc import Sequence

from sqlnb.compiler.factors import Factor
from sqlnb.spec import Spec
from sqlnb.storage import History

SHOWN_NAMES = 12


def some(items: Sequence[str], most: int = SHOWN_NAMES) -> str:
    shown, more = ", ".join(items[:most]), len(items) - most
    return f"{shown} and {more:,} more" if more > 0 else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ways_of_reading(factor: Factor) -> list[str]:
    """How a column is read, alone and in crosses."""
    alone = [term.description for term in factor.terms]
    crossed = [part.term.keys[part.at].description for part in factor.parts]
    return list(dict.fromkeys([*alone, *crossed]))


def rule_in_words(spec: Spec) -> str | None:
    """What follows "It answers", if the model has a rule."""
    rule, parts = spec.rule, []
    if rule.threshold is not None:
        flagged = (
            ""
            if rule.top_share is None
            else f", which flagged the top {100 * rule.top_share:.3g}% of the rows that set it"
        )
        parts.append(f"{spec.positive} from a probability of {100 * rule.threshold:.3g}% up{flagged}")
    if rule.costs is not None:
        costs = [f"{p} for an actual {a} costs {cost:g}" for a, row in rule.costs.items() for p, cost in row.items()]
        parts.append(f"the class of least expected cost ({some(costs, 4)})")
    if rule.abstain_below:
        parts.append(f"nothing when under {100 * rule.abstain_below:.3g}% sure")
    return ", and ".join(parts) or None


def training_in_words(history: History) -> str:
    """What follows "Trained on so many rows"."""
    if history.trained_at is None:
        return "" if history.updated_at is None else f", last updated at {history.updated_at} UTC"
    updated = "" if history.updated_at is None else f", and last updated at {history.updated_at} UTC"
    return f", from {history.source} at {history.trained_at} UTC{updated}"
