"""The rules that choose a column's kind of feature from its type and profile."""

import math
import re

from sqlnb.basics import TEMPORAL, ColumnType
from sqlnb.spec import Bernoulli, Binned, Categorical, Feature, Gaussian, Text
from sqlnb.spec.features import DATE_PARTS
from sqlnb.training.inspection.profile import Profile

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key))$|[a-z](Id|ID)$")
FEWEST_FOR_ID = 10  # in fewer rows, any column may happen to have no repeats
TELLING_REPEATS = 5  # where chance would have repeated this many whole numbers, having none is no accident
LONG_TEXT, SHORT_TEXT, SHORTEST_TEXT = 8, 3, 1.8  # in words for each value
CATEGORY_REPEATS = 30  # short values that each occur this often are categories
FAR = 1e5  # a number that is this many times its spread from 0 has too few digits left for a variance


def reason_to_skip(name: str, kind: ColumnType, profile: Profile) -> str | None:
    if profile.n == 0:
        return "it has no values"
    if profile.n < FEWEST_FOR_ID:
        return None
    if kind == "text" and not is_text(profile):
        # Past the first rows, `distinct` is an estimate, so the bar is well clear of 100%.
        if profile.distinct > (0.9 if profile.n < 500 else 0.7) * profile.n:
            return "it looks like an ID: nearly every value is different"
    elif kind == "integer" and profile.unique:
        # The birthday problem: the expected number of equal pairs among draws from the column's range.
        chance_repeats = profile.n**2 / (2 * ((profile.high or 0) - (profile.low or 0) + 1))
        if chance_repeats >= TELLING_REPEATS or ID_NAME.search(name):
            return "it looks like an ID: whole numbers that never repeat"
    return None


def is_text(profile: Profile) -> bool:
    """Long values are text. Short ones are, unless they repeat as categories do."""
    words, repeats = profile.words or 0, profile.n / max(profile.distinct, 1)
    if words >= SHORT_TEXT:
        return words >= LONG_TEXT or repeats < CATEGORY_REPEATS
    return words >= SHORTEST_TEXT and repeats < 2


def features_for(name: str, kind: ColumnType, profile: Profile, tune: bool) -> list[Feature]:
    if kind in TEMPORAL:
        return [Categorical(name, part=part) for part in DATE_PARTS if part != "hour" or kind != "date"]
    if kind == "boolean":
        return [Bernoulli(name)]
    if kind == "text":
        return [Text(name) if is_text(profile) else Categorical(name)]
    if (profile.low, profile.high) == (0, 1) and not profile.fractional:
        return [Categorical(name)]  # Bernoulli's numbers, but a later 2 is only unseen, not an error
    return [Binned(name) if tune else Gaussian(name)]


def settles(kind: ColumnType, first: Profile) -> bool:
    """Whether the first rows are far enough from every rule above."""
    if kind == "text":
        plain_category = 1 < first.distinct < first.n / 4 and (first.words or 0) < 2.5
        return first.n >= 100 and (plain_category or (first.words or 0) >= 10)
    if kind in ("integer", "number"):
        return first.distinct > 2 and not (kind == "integer" and first.unique)
    return first.n > 0


def origin_for(profile: Profile) -> float:
    """A round number near values that are far from 0 for their spread; otherwise 0."""
    low, high = profile.low or 0.0, profile.high or 0.0
    spread = (high - low) or 10.0
    if abs(low) < FAR * spread:
        return 0.0
    grid = 10.0 ** math.ceil(math.log10(spread) + 2)
    return round(low / grid) * grid
