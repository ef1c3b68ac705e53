"""Choices that need only a table of counts, with a row for each level and a column for each class."""

import math
from dataclasses import dataclass

import numpy as np

from sqlnb.training.tuning.newton import Array

MOST_BINS = 16
CUT_COST = 2.0  # the log-likelihood that an edge must earn


def likelihood(counts: Array, pseudo: Array) -> Array:
    """For each level, the log-probability of its rows' classes, if its class shares have a Dirichlet prior."""
    cells = _log_gamma(counts + pseudo) - _log_gamma(pseudo)
    return cells.sum(-1) - _log_gamma(counts.sum(-1) + pseudo.sum()) + _log_gamma(pseudo.sum())


@dataclass(frozen=True)
class Histogram:
    """A number's counts in fine bins. A cut is the index of the bin above it."""

    counts: Array
    missing: Array  # by class
    lows: Array
    highs: Array
    means: Array

    def merged(self, cuts: Array) -> Array:
        """The counts of the bins between the cuts, then those of the missing values."""
        return np.vstack([np.add.reduceat(self.counts, [0, *cuts]), self.missing])

    def best_cuts(self, pseudo: Array) -> list[tuple[float, list[int]]]:
        """For 0, 1, 2 and more cuts, the best likelihood and where they go, by dynamic programming."""
        running = np.vstack([np.zeros(len(pseudo)), self.counts.cumsum(0)])
        end = len(self.counts)
        starts, stops = np.triu_indices(end + 1, 1)
        spans = np.full((end + 1, end + 1), -np.inf)
        spans[starts, stops] = likelihood(np.maximum(running[stops] - running[starts], 0), pseudo).round(8)
        best, paths = spans[0], [[] for _ in running]  # type: Array, list[list[int]]
        found = [(best[end], paths[end])]
        for _ in range(min(MOST_BINS, end) - 1):
            options = best[:, None] + spans
            best, paths = options.max(0), [[*paths[cut], cut] for cut in options.argmax(0).tolist()]
            found.append((best[end], paths[end]))
        return found

    def even_cuts(self, bins: int) -> list[int]:
        """Cuts into about equal weights, where a value that dominates counts as one bin."""
        widths = totals = self.counts.sum(1)
        if len(totals) <= bins:
            return list(range(1, len(totals)))
        for _ in range(20):
            widths = np.minimum(totals, widths.sum() / bins)
        middles = np.floor((widths.cumsum() - widths / 2) / widths.sum() * bins + 1e-7)
        return list(np.flatnonzero(np.diff(middles)) + 1)

    def edges(self, cuts: list[int], whole: bool) -> list[float]:
        return [_between(self.highs[cut - 1], self.lows[cut], whole) for cut in cuts]

    def is_bell_shaped(self) -> bool:
        """Whether a Gaussian is safe: no long tail, and some spread in every class."""
        totals, class_totals = self.counts.sum(1), self.counts.sum(0)
        if len(totals) < 5 or class_totals.min() < 5:
            return False
        width = self.highs[-1] - self.lows[0]
        z = (self.means - self.lows[0]) / width
        z -= np.average(z, weights=totals)
        spread = math.sqrt(np.average(z**2, weights=totals))
        z /= spread
        variances = z**2 @ self.counts / class_totals - (z @ self.counts / class_totals) ** 2
        return bool(spread > 0.05 and np.average(z**4, weights=totals) < 10 and variances.min() > 0.003)


def _between(low: float, high: float, whole: bool) -> float:
    """The midpoint, without the digits that only rounding put there. A value on an edge belongs above it."""
    middle = math.ceil(low / 2 + high / 2) if whole else low / 2 + high / 2
    return next(float(edge) for edge in (float(f"{middle:.12g}"), middle, high) if low < edge <= high)


def _log_gamma(x: Array) -> Array:
    """Stirling's series, two steps up where it is good to 1e-5. It saves importing SciPy."""
    z = x + 2
    return (z - 0.5) * np.log(z) - z + 1 / (12 * z) - 1 / (360 * z * z * z) + 0.9189385332046727 - np.log(x * (x + 1))
