"""The functions that make, find and remove models."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from sqlnb import training
from sqlnb.engines import engine_for
from sqlnb.model import Model
from sqlnb.scratch import Scratch
from sqlnb.spec import Spec
from sqlnb.storage.named import stored_models
from sqlnb.syntax import Node


def fit(
    con: Any,
    source: Any,
    *,
    target: str | None = None,
    features: Sequence[Any] | None = None,
    exclude: Sequence[str] = (),
    weight: str | None = None,
    alpha: float | None = None,
    priors: Mapping[Any, float] | Sequence[float] | None = None,
    positive: Any = None,
    tune: bool = True,
    time_zone: str | None = None,
    name: str | None = None,
    replace: bool = False,
    spec: Spec | str | os.PathLike[str] | None = None,
) -> Model:
    """Train a model inside the database.

    `source` is a table, a view or a SELECT; on DuckDB also a file, a relation or a DataFrame. `features` lists column
    names and feature objects, with `...` for all other columns. `tune=False` gives textbook Naive Bayes. With `name`
    the model is stored, otherwise it is temporary. With `spec` (a Spec, its text or its file) nothing is decided
    afresh: the rows are only counted. `time_zone`, by default the connection's, gives a timestamp that has a zone its
    hour, weekday and month.
    """
    model = Model.at(con, name)
    engine = model._engine
    settings = {"features": features, "weight": weight, "alpha": alpha, "priors": priors, "positive": positive}
    plan = training.plan(engine, target, spec, tune, exclude=exclude, time_zone=time_zone, **settings)

    with engine.open(source, plan.reading) as rows:

        def build(scratch: Scratch) -> tuple[Spec, Node]:
            if not isinstance(plan, Spec):
                return training.learn(engine, rows, plan, scratch)
            counts = training.count(engine, rows, plan, scratch)
            return training.recount(engine, plan, counts), counts

        return model._write(build, replace)


def load(con: Any, name: str) -> Model:
    """A stored model."""
    model = Model.at(con, name)
    model._store.current()
    return model


def models(con: Any) -> list[str]:
    """The names of the stored models."""
    return stored_models(engine_for(con))


def drop(con: Any, name: str) -> None:
    """Remove a stored model, even a damaged one."""
    Model.at(con, name).drop()
