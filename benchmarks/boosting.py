"""Boosted trees with their defaults, as a careful user would run them on a DuckDB table.

A date becomes a number, a month, a weekday and an hour. Lists and phrases become counts of their 500 commonest words.
Strings that repeat become categories.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

Encoder = Callable[[pd.Series], list[Any]]


class Boosting:
    def __init__(self, con: Any, library: str) -> None:
        self.con, self.library = con, library

    def fit(self, source: str) -> None:
        rows = self.con.table(source).df()
        y, self.classes = pd.factorize(rows.pop("label"), sort=True)
        columns = dict(rows.items())
        self.encoders = {name: _encoders(values) for name, values in columns.items()}
        x = self._matrix(columns)
        if self.library == "lightgbm":
            from lightgbm import LGBMClassifier

            self.model = LGBMClassifier(verbose=-1).fit(x, y)
        else:
            from catboost import CatBoostClassifier

            categories = [name for name in x if x[name].dtype.kind == "i"]
            self.model = CatBoostClassifier(verbose=0, cat_features=categories, allow_writing_files=False).fit(x, y)

    def predict_proba(self, source: str) -> np.ndarray:
        return self.model.predict_proba(self._matrix(self.con.sql(f"SELECT * EXCLUDE (label) FROM {source}").df()))

    def _matrix(self, rows: Any) -> pd.DataFrame:
        columns = [each for name, own in self.encoders.items() for encode in own for each in encode(rows[name])]
        if self.library == "catboost":
            columns = [each.codes if isinstance(each, pd.Categorical) else each for each in columns]
        return pd.DataFrame(dict(enumerate(columns)))


def _encoders(values: pd.Series) -> list[Encoder]:
    if values.dtype.kind == "M":
        return [_date_parts]
    if values.dtype.kind in "iufb":
        return [lambda new: [new.astype(float)]]
    known = values.dropna()
    if isinstance(known.iloc[0], np.ndarray):
        return [_bag(values, list, lambda new: new.map(list))]
    levels, encoders = pd.Index(known.unique()), []
    if len(levels) > 200 and known[:5000].str.count(r"[\s|]").mean() >= 1:
        encoders.append(_bag(values, "word", lambda new: new.fillna("")))
    if len(levels) < len(known) / 2:
        encoders.append(lambda new: [pd.Categorical.from_codes(levels.get_indexer(new), levels)])
    return encoders


def _date_parts(moments: pd.Series) -> list[Any]:
    clock = moments.dt
    parts = moments.astype("int64"), clock.month, clock.day_of_week, clock.hour + clock.minute / 60
    return [part.astype(float) for part in parts]


def _bag(values: pd.Series, analyzer: Any, documents: Callable[[pd.Series], pd.Series]) -> Encoder:
    words = CountVectorizer(analyzer=analyzer, max_features=500, dtype=np.float32)
    counted = words.fit_transform(documents(values))

    def encode(new: pd.Series) -> list[Any]:
        counts = counted if new is values else words.transform(documents(new))  # training rows are cut up once
        return list(counts.toarray().T)

    return encode
