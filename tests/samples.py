"""Synthetic data, and helpers to read results."""

import datetime
from dataclasses import replace

import numpy as np
import pytest

import sqlnb

# Spark and Trino are slow on small tables, so they run the tests that compare whole models with DuckDB's, and no more.
not_on_spark = pytest.mark.engines("duckdb", "postgres")
WORDS = ["good", "bad", "café", "привет", "हिन्दी", "price", "late", "fast", "x1", "refund"]
# Named for their numbers of classes, which tell a model of one from a model of the other.
TWO = {"id": [0, 1, 2], "x": ["u", "v", "v"], "y": ["a", "c", "c"]}
THREE = {"id": [0, 1, 2], "x": ["v", "u", "w"], "y": ["a", "b", "c"]}
NOTES = {"id": [0, 1], "body": ["buy now", "see you soon"], "y": ["a", "b"]}


def textbook(db, source, target="y", **options):
    return sqlnb.fit(db.con, source, target=target, tune=False, **options)


def stored(db, source="t", name="m", **options):
    return textbook(db, source, exclude=["id"], name=name, replace=True, **options)


def as_tuned(db, source, **options):
    """A textbook model whose crosses pass for ones that tuning made."""
    spec = replace(textbook(db, source, features=options.pop("features")).spec, tuned=True, own_crosses=())
    return sqlnb.fit(db.con, source, spec=spec, **options)


def records(result):
    names = result.columns
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def probabilities(model, source, key="id"):
    """One row for each input row, in the order of the key."""
    return np.array([row[3:] for row in sorted(model.predict_proba(source, keep=[key]).fetchall())], dtype=float)


def with_plan(model, plan, constants=True):
    """Overrule the choice of plan, and whether small features are written into the query."""
    revision = model._store.current()
    revision.__dict__.pop("trained", None)
    revision.trained = replace(revision.trained, plan=plan, **({} if constants else {"constants": {}}))
    revision._texts.clear()
    return model


def mixed(n=120, seed=0, classes=("no", "yes", "maybe"), start=0):
    """A column of every kind, each with some NULLs."""
    random = np.random.default_rng(seed)
    y = np.arange(n) % len(classes)

    def holed(values):
        return [None if random.random() < 0.1 else value for value in values]

    return {
        "id": list(range(start, start + n)),
        "color": holed(["red", "", "O'Brien", "a × b", "∅"][(k + random.integers(3)) % 5] for k in y),
        "code": holed(int(k + random.integers(4)) for k in y),
        "flag": holed(bool(random.random() < 0.3 + 0.2 * k) for k in y),
        "size": holed(float(random.normal(k, 1 + k)) for k in y),
        "age": holed(float(random.integers(20, 60) + 5 * k) for k in y),
        "day": holed(datetime.date(2024, 1, 1) + datetime.timedelta(int(random.integers(200) + 40 * k)) for k in y),
        "note": holed(" ".join(WORDS[(k + j) % 10] for j in random.integers(6, size=random.integers(9))) for k in y),
        "apples": holed(int(random.poisson(1 + k)) for k in y),
        "pears": holed(int(random.poisson(2)) for k in y),
        "y": [classes[k] for k in y],
    }


def loans(n, seed=0):
    """A rare class, which depends on a number and on two categories together."""
    random = np.random.default_rng(seed)
    rate, late = random.gamma(6, 2, n).round(2), random.poisson(1.5, n)
    home, term = random.choice(["own", "rent", "other"], n), random.choice([36, 60], n)
    risk = -5.5 + 0.22 * rate + 0.2 * late + 1.5 * ((home == "rent") == (term == 60))
    y = np.where(random.random(n) < 1 / (1 + np.exp(-risk)), "bad", "good")
    late = [None if random.random() < 0.05 else int(count) for count in late]
    return {
        "id": list(range(n)),
        "rate": list(rate),
        "late": late,
        "home": home.tolist(),
        "term": list(term),
        "y": y.tolist(),
    }


def every_kind():
    """Features for `mixed`."""
    return [
        sqlnb.Categorical("color", missing=True, shrink=True, weight=0.7),
        sqlnb.Categorical("code"),
        sqlnb.Bernoulli("flag"),
        sqlnb.Gaussian("size", weight=0.5),
        sqlnb.Binned("age", edges=[30, 40.5, 55]),
        sqlnb.Categorical("day", part="month"),
        sqlnb.Categorical("day", part="weekday"),
        sqlnb.Text("note", ngrams=2),
        sqlnb.Text("note", event="bernoulli", weight=0.3),
        sqlnb.Counts(["apples", "pears"]),
        sqlnb.Cross("color", "flag", sqlnb.Binned("age", edges=[45]), missing=True),
        sqlnb.Cross(sqlnb.Categorical("code"), "color"),
    ]


def with_layers():
    """The same and a layered cross with a gap, which is too slow on Spark to be in every test."""
    layers = [((1, 1), (1, 0), 0.5, 3), ((1, 2), (1, 1), 0.25, 1)]
    size = sqlnb.Binned("size", minus="age", slope=0.02, edges=[0, 1, 2], depths=[2, 1, 2])
    return [*every_kind(), sqlnb.Cross("color", size, missing=True, alpha=2, layers=layers)]
