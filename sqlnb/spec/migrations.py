"""All that sqlnb knows of earlier formats. The rest of the code sees only today's.

A migration changes a spec in memory and writes nothing, so a read-only connection can open any model. The model's next
change stores it in today's format.
"""

from collections.abc import Sequence
from typing import Any

from sqlnb.basics import distinct_names
from sqlnb.errors import Error
from sqlnb.spec.fingerprints import Plain, digest, fingerprint

FORMAT_VERSION = 2


def check_format(version: Any) -> None:
    if version not in (*MIGRATIONS, FORMAT_VERSION):
        advice = "Upgrade sqlnb" if isinstance(version, int) and version > FORMAT_VERSION else "It is damaged"
        raise Error(f"This model has format version {version!r}, but this sqlnb reads 1 to {FORMAT_VERSION}. {advice}.")


def migrated(spec: Plain, version: int) -> Plain:
    """A spec of any released version, in today's format."""
    for older in range(version, FORMAT_VERSION):
        spec = MIGRATIONS[older](spec)
    return spec


def stored_logprob_columns(version: int, labels: Sequence[str]) -> list[str] | None:
    """The class columns of a logprobs table of that version; None if today's rule names them."""
    return distinct_names(f"logprob_{label}" for label in labels) if version == 1 else None


def _from_version_1(spec: Plain) -> Plain:
    # A class that was constant in a Gaussian column got no variance from the others.
    features = [{**feature, "ties": 0.0} if feature["kind"] == "gaussian" else feature for feature in spec["features"]]
    # Tables, views and exported queries all hold the fingerprint, so the model keeps it while it stays true.
    old = digest([spec["labels"], sorted(spec["types"].items()), repr(tuple(map(_Version1Repr, spec["features"])))])
    return {**spec, "features": features, "earlier_fingerprints": {fingerprint(spec): old}}


class _Version1Repr:
    """Version 1 hashed Python's repr of its feature classes, which had these fields."""

    DISCRETE = "weight alpha missing shrink"
    FIELDS = (
        ("categorical", f"{DISCRETE} column part"),
        ("bernoulli", f"{DISCRETE} column"),
        ("binned", f"{DISCRETE} column bins edges"),
        ("cross", f"{DISCRETE} parts"),
        ("gaussian", "weight alpha column origin"),
        ("text", "weight alpha column event ngrams presence unit balance focus phrase_weight"),
        ("counts", "weight alpha columns event"),
    )

    def __init__(self, feature: Plain) -> None:
        self.feature = feature

    def __repr__(self) -> str:
        kind, shown = self.feature["kind"], []
        for name in dict(self.FIELDS).get(kind, "").split():
            value = self.feature.get(name)
            if isinstance(value, list):
                value = tuple(map(_Version1Repr, value) if name == "parts" else value)
            shown.append(f"{name}={value!r}")
        return f"{kind.title()}({', '.join(shown)})"


MIGRATIONS = {1: _from_version_1}  # each gives the next version
