"""The rule that picks an answer from a row's probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from sqlnb.basics import check_number
from sqlnb.errors import Error
from sqlnb.spec.spec import Spec


@dataclass(frozen=True)
class Rule:
    """Classes are numbered from 0. With nothing set, the most probable class wins."""

    threshold: float | None = None
    positive: int = 1
    costs: list[list[float]] | None = None  # by actual class, then by predicted class
    abstain_below: float | None = None

    @classmethod
    def of(cls, spec: Spec, threshold: Any = None, costs: Any = None, abstain_below: Any = None) -> Self:
        if threshold is not None and costs is not None:
            raise Error("Give threshold or costs, not both.")
        if threshold is not None and spec.positive is None:
            raise Error(f"threshold needs two classes, and this model has {len(spec.labels)}. Use costs instead.")
        return cls(
            None if threshold is None else check_number("threshold", threshold, 0, 1),
            spec.labels.index(spec.positive) if spec.positive is not None else 1,
            None if costs is None else _matrix(spec, labelled_costs(spec, costs)),
            None if abstain_below is None else check_number("abstain_below", abstain_below, 0, 1),
        )


def labelled_costs(spec: Spec, costs: Any) -> dict[str, dict[str, float]]:
    """Costs by actual and then predicted label, from {actual: {predicted: cost}}, {(actual, predicted): cost} or a
    square matrix in the order of the classes."""
    shape = "costs must be {actual: {predicted: cost}}, {(actual, predicted): cost}, or a matrix with a row"
    try:
        if not isinstance(costs, Mapping):
            rows = zip(spec.labels, costs, strict=True)
            costs = {actual: dict(zip(spec.labels, row, strict=True)) for actual, row in rows}
        cells = []
        for key, value in costs.items():
            if isinstance(key, tuple):
                cells.append((*key, value))
            else:
                cells += [(key, predicted, cost) for predicted, cost in value.items()]
        labelled: dict[str, dict[str, float]] = {}
        for actual, predicted, cost in cells:
            row = labelled.setdefault(spec.label(actual, "costs"), {})
            row[spec.label(predicted, "costs")] = check_number("A cost", cost)
    except (TypeError, ValueError, AttributeError) as error:
        raise Error(f"{shape} for each of the {len(spec.labels)} classes.") from error
    return labelled


def _matrix(spec: Spec, costs: Mapping[str, Mapping[str, float]]) -> list[list[float]]:
    """Where nothing is said, a right answer costs 0 and a wrong one 1."""
    return [[costs.get(a, {}).get(p, float(a != p)) for p in spec.labels] for a in spec.labels]
