"""The few levels by which the page shows a column, however finely the model cuts it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlnb.compiler.columns import Columns
from sqlnb.compiler.factors import Factor
from sqlnb.compiler.terms import Key, Level
from sqlnb.spec import Binned, Discrete, Feature, Gaussian, Spec
from sqlnb.spec.features import CROSS
from sqlnb.storage import Revision
from sqlnb.syntax import Source, cast
from sqlnb.training.inspection.quantiles import quantile_bins

BINS, MOST_OWN_BINS = 8, 12


class Levels:
    """`terms` are by factor, apart from bags of words and counts. Numbers are cut at round quantiles of the rows."""

    def __init__(
        self, model: Revision, factors: Iterable[Factor], importances: Mapping[str, float], rows: Source
    ) -> None:
        self._spec = spec = model.spec
        self._lowest: dict[str, float] = {}
        features = {
            factor.name: feature for factor in factors if (feature := _shown_feature(factor, importances, spec))
        }
        if uncut := {name: f for name, f in features.items() if isinstance(f, Binned) and f.edges is None}:
            columns = Columns(rows, spec.reading, model.engine.dialect)
            keys = [Key.of(feature, spec.types) for feature in uncut.values()]
            wanted = [(key.number(columns), BINS) for key in keys]
            found = quantile_bins(model.engine, columns.relation, wanted, cast(1, "DOUBLE"))
            for (name, feature), key, bins in zip(uncut.items(), keys, found, strict=True):
                edges = [each.low for each in bins[1:]]
                features[name] = replace(feature, edges=_rounded(edges) if key.type == "number" else edges)
                self._lowest[name] = bins[0].low if bins else -math.inf
        self.terms = {name: Level.of(feature, spec)[0] for name, feature in features.items()}

    def readable(self, name: str, value: str | None) -> str | None:
        """One of a factor's values as people read it."""
        term = self.terms[name]
        parts = [
            dict(zip(key.labels or (), key.readable_labels(self._spec) or (), strict=True)).get(label or "", label)
            for key, label in zip(term.keys, term.key_labels(value), strict=False)
        ]
        if parts == ["under 1"] and self._lowest.get(name) == 0 and self._spec.is_whole(term.keys[0].column):
            return "0"
        return parts[0] if len(parts) == 1 else CROSS.join("missing" if part is None else part for part in parts)


def in_natural_order(term: Level, values: Sequence[str | None]) -> list[str | None]:
    """Bins and parts of dates in their own order, and codes by number. Other categories keep theirs. NULL is last."""
    key, known = term.keys[0], [value for value in values if value is not None]
    if len(term.keys) == 1 and key.labels:
        known.sort(key=key.labels.index)
    elif len(term.keys) == 1 and (key.is_integer or key.type == "number"):
        known.sort(key=float)
    return [*known, *(value for value in values if value is None)]


def _shown_feature(factor: Factor, importances: Mapping[str, float], spec: Spec) -> Discrete | None:
    """The form of the column that says most, such as a time's hour, or for any number Binned with no edges."""
    weights: dict[Feature, float] = defaultdict(float)
    for term in (term for term in factor.terms if not term.wording):
        weights[term.feature] += importances.get(term.name, 0)
    for term, at, _ in factor.parts:
        weights[term.feature.members[at]] += importances.get(term.name, 0) / len(term.keys)
    if not weights:
        return None
    heaviest = max(weights, key=weights.__getitem__)
    is_number = any(isinstance(feature, Binned | Gaussian) for feature in weights)
    is_number |= spec.tuned and spec.types[factor.columns[0]] == "number"  # tuning may take a price as a category
    if isinstance(heaviest, Binned) and not spec.tuned and len(heaviest.edges or ()) < MOST_OWN_BINS:
        return heaviest
    if isinstance(heaviest, Discrete) and (getattr(heaviest, "part", None) or not is_number or len(factor.columns) > 1):
        return heaviest
    return Binned(factor.columns[0])


def _rounded(edges: Sequence[float]) -> list[float]:
    """To as few digits as keep them apart."""
    tried = ([float(f"{edge:.{digits}g}") for edge in edges] for digits in (2, 3, 4, 6, 17))
    return next(each for each in tried if len(set(each)) == len(edges))
