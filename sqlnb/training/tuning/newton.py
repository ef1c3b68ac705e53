"""Newton's method with lower bounds, for a loss that costs a statement each time it is measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # of floats
TOLERANCE = 1e-3  # a step that promises less than this share of the loss is the last
SHORT = 0.02  # and one that promises less than this share hardly changes the Hessian


@dataclass(frozen=True)
class Minimum:
    point: Array
    loss: float  # without the penalty
    hessian: Array  # with the penalty
    first_loss: float  # at the start


def minimise(
    measure: Callable[[Array, Array | None], tuple[float, Array, Array]],
    start: Array,
    lower: Array,
    ridge: Array,
    centre: Array = 0.0,
    slope: Array = 0.0,
    steps: int = 8,
    tolerance: float = TOLERANCE,
    secants: bool = False,
) -> Minimum:
    """Minimise loss(x) + ridge * (x - centre)^2 / 2 + slope * x over x >= lower.

    `measure(x, known)` gives the loss, its gradient and roughly its Hessian, for which any `known` one will do. It is
    called at most `steps` times.
    With `secants`, a Hessian that errs on the high side is corrected by how the gradient changes.
    """

    def penalty(x: Array) -> float:
        return float(np.sum(ridge * (x - centre) ** 2 / 2 + slope * x))

    trial, best = np.asarray(start, dtype=float), None
    gradient, history, known = np.zeros_like(trial), [], None
    for _ in range(steps):
        loss, slopes, curvature = measure(trial, known)
        if best is not None:
            move = trial - best.point
            rise = loss + penalty(trial) - best.loss - penalty(best.point)
            if not rise <= 0:
                # Overshot: go to the bottom of the parabola through what is known along the step.
                descent = -gradient @ move
                trial = best.point + move * np.clip(np.nan_to_num(descent / (2 * (rise + descent))), 0.1, 0.5)
                continue
        new_gradient = slopes + ridge * (trial - centre) + slope
        hessian = curvature + np.diag(np.broadcast_to(ridge, trial.shape))
        if secants and best is not None:
            history.append((trial - best.point, new_gradient - gradient))
            hessian = _corrected(hessian, history[-2:])
        best, gradient = Minimum(trial, loss, hessian, best.first_loss if best else loss), new_gradient
        trial = bounded_step(best.point, gradient, hessian, lower)
        move = trial - best.point
        promised = -gradient @ move - move @ hessian @ move / 2
        if promised < tolerance * loss + 0.01:
            # Taken unmeasured: a step to the bottom of a parabola gains half of what its slope promises.
            return replace(best, point=trial, loss=loss + float(slopes @ move) / 2)
        known = curvature if promised < SHORT * loss else None
    assert best is not None
    return best


def _corrected(hessian: Array, history: list[tuple[Array, Array]]) -> Array:
    """BFGS updates by each move and the change in the gradient over it, where that shows less curvature."""
    for move, change in history:
        expected = hessian @ move
        if 0 < change @ move < expected @ move:
            hessian = (
                hessian + np.outer(change, change) / (change @ move) - np.outer(expected, expected) / (expected @ move)
            )
    return hessian


def bounded_step(point: Array, gradient: Array, hessian: Array, lower: Array) -> Array:
    """The lowest point of the quadratic within the bounds, by Lawson and Hanson's active sets."""
    x, pull = point.copy(), hessian @ point - gradient
    free = (x > lower) | (gradient < 0)
    for _ in range(10 * len(x)):
        goal = np.where(free, 0.0, lower)
        goal[free] = np.linalg.solve(hessian[np.ix_(free, free)], (pull - hessian @ goal)[free])
        if (blocked := np.flatnonzero(goal < lower)).size:
            room = (x - lower)[blocked] / (x - goal)[blocked]
            x += room.min() * (goal - x)
            free[blocked[room <= room.min()]] = False
            continue
        x = goal
        slopes = np.where(free, 0.0, hessian @ x - pull)
        if slopes.min() > -1e-6:
            break
        free[slopes.argmin()] = True
    return np.maximum(x, lower)
