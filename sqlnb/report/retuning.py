"""What a new tuning changed, in words."""

from sqlnb.compiler.factors import Factors
from sqlnb.compiler.terms import terms_of
from sqlnb.report.wording import rule_in_words, some, ways_of_reading
from sqlnb.spec import Spec

FIGURES = {"roc_auc": "ROC AUC", "log_loss": "log-loss", "accuracy": "accuracy"}


def retuned(old: Spec, new: Spec) -> str:
    if old.to_json() == new.to_json():
        return "\n".join(["Nothing changed.", *_estimates(old, new)])
    was, now, lines = _readings(old), _readings(new), []
    if (old.target, old.labels) != (new.target, new.labels):
        lines.append(f"It predicts {new.target} as {some(new.labels)}, not {old.target} as {some(old.labels)}.")
    changes = {
        "Now reads": [f"{name} ({how})" for name, how in now.items() if name not in was],
        "No longer reads": [name for name in was if name not in now],
        "Reads in another way": [
            f"{name} ({was[name]}, now {how})" for name, how in now.items() if was.get(name, how) != how
        ],
        "Now combines": [each for each in _combinations(new) if each not in _combinations(old)],
        "No longer combines": [each for each in _combinations(old) if each not in _combinations(new)],
    }
    lines += [f"{what}: {some(items)}." for what, items in changes.items() if items]
    if old.features != new.features:
        lines.append("Weights and bin edges have moved too." if lines else "Only weights and bin edges have moved.")
    if (old.holdout.unit, old.holdout.columns) != (new.holdout.unit, new.holdout.columns):
        lines.append(f"It holds out {new.holdout.unit}, not {old.holdout.unit}: the estimates differ in kind.")
    if rule_in_words(old) != rule_in_words(new):
        lines.append(f"It now answers {rule_in_words(new) or 'the likeliest class'}.")
    return "\n".join([*lines, *(note for note in new.notes if note not in old.notes), *_estimates(old, new)])


def _readings(spec: Spec) -> dict[str, str]:
    """How each column is read."""
    return {factor.name: " and ".join(sorted(ways_of_reading(factor))) for factor in Factors(spec, terms_of(spec))}


def _combinations(spec: Spec) -> list[str]:
    columns = (sorted(set(feature.reads)) for feature in spec.features if spec.is_shared(feature))
    return list(dict.fromkeys(" × ".join(own) for own in columns if len(own) > 1))


def _estimates(old: Spec, new: Spec) -> list[str]:
    figures = [
        f"{title} {old.estimate[name]:.3f} before, {new.estimate[name]:.3f} now"
        if name in old.estimate
        else f"{title} {new.estimate[name]:.3f}"
        for name, title in FIGURES.items()
        if name in new.estimate
    ]
    return [f"Held-out estimate: {'; '.join(figures)}."] if figures else []
