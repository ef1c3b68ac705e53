"""The schema file: descriptions, and the guards as data tests.

Every test is dbt's own not_null, on a column that is NULL where the guard fails. That needs no package or macro, and is
written the same way in every version of dbt.
"""

from collections.abc import Sequence
from typing import Any

from sqlnb.export.dbt_models import ABOUT, MAJOR_SHIFT, DbtOptions
from sqlnb.export.writer import without_jinja
from sqlnb.spec import Spec

COLUMNS = {
    "counts": {
        "feature": "The feature, or the target in the rows that hold the class totals.",
        "value": "A category, bin or word. NULL counts the missing values.",
        "class": "The class, as text.",
        "n": "The weighted count.",
        "n_rows": "The number of rows behind n.",
        "mean": "The mean of a Gaussian feature, less its origin.",
        "variance": "The variance of a Gaussian feature.",
    },
    "checks": {"new_class": "A class in the training rows that the export doesn't know, if there is one."},
    "priors": {
        "prior": "The probability of the class before any evidence.",
        "bias": "The logarithm of the prior, plus any tuned offset.",
    },
    "logprobs": {"weight": "What the log-probabilities of the row are multiplied by."},
    "predictions": {"prediction": "The most probable class.", "confidence": "The probability of that class."},
    "drift": {
        "stability_index": "The population stability index, less what chance could explain.",
        "unseen_share": "The share of the scored values that training never saw. They give no evidence.",
    },
    "metrics": {
        "accuracy": "The share of the rows that were predicted rightly.",
        "log_loss": "The mean of -ln(probability of the right class). Lower is better.",
        "baseline_accuracy": "The accuracy of always answering the commonest class.",
    },
}


def schema(spec: Spec, prefix: str, parts: Sequence[str], options: DbtOptions) -> str:
    import yaml  # which is slow to import

    guards, models = _guards(options), []
    for part in parts:
        columns: list[dict[str, Any]] = [
            {"name": name, "description": text} for name, text in COLUMNS.get(part, {}).items()
        ]
        for name, (severity, text) in guards.get(part, {}).items():
            test = {"not_null": {"name": f"{prefix}_{name}", "config": {"severity": severity}}}
            columns.append({"name": name, "description": text, "data_tests": [test]})
        about = ABOUT[part]
        if part == "predictions":
            about += without_jinja(f" The target is {spec.target!r}.")
        models.append({"name": f"{prefix}_{part}", "description": about} | ({"columns": columns} if columns else {}))
    return str(yaml.safe_dump({"version": 2, "models": models}, sort_keys=False, allow_unicode=True, width=110))


def _guards(options: DbtOptions) -> dict[str, dict[str, tuple[str, str]]]:
    """By model and column, a severity and a description. A limit that the user didn't choose only warns."""
    floor, most = options.min_accuracy, options.max_drift
    checks = {
        "has_training_rows": "NULL if no training row has a class.",
        "has_rival_classes": "NULL if the training rows have only one class.",
        "knows_every_class": "NULL if the training rows have a new class. Fit and export the model again.",
    }
    if options.incremental is not None:
        checks["counted_every_row"] = "NULL if rows came late or were deleted. Run dbt build --full-refresh."
    return {
        "checks": {name: ("error", text) for name, text in checks.items()},
        "drift": {
            "is_stable": (
                "warn" if most is None else "error",
                f"NULL if the stability index is over {MAJOR_SHIFT if most is None else most}.",
            ),
            "knows_every_category": ("warn", "NULL if the scored rows have a category that training never saw."),
        },
        "metrics": {
            "is_accurate_enough": (
                "warn" if floor is None else "error",
                f"NULL if the accuracy is under {'the baseline' if floor is None else floor}.",
            )
        },
    }
