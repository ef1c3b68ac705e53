"""The functions that make, find and remove models."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from sqlnb import training
from sqlnb.engines import engine_for
from sqlnb.errors import Error
from sqlnb.model import Model
from sqlnb.scratch import Scratch
from sqlnb.spec import Spec, as_spec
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
    name: str | None = None,
    replace: bool = False,
    spec: Spec | str | os.PathLike[str] | None = None,
) -> Model:
    """Train a model inside the database.

    `source` is a table, a view or a SELECT; on DuckDB also a file, a relation or a DataFrame. `features` lists column
    names and feature objects, with `...` for all other columns. `tune=False` gives textbook Naive Bayes. With `name`
    the model is stored, otherwise it is temporary. With `spec` (a Spec, its text or its file) nothing is decided
    afresh: the rows are only counted.
    """
    model = Model.at(con, name)
    engine = model._engine
    frozen = None if spec is None else as_spec(spec)
    if frozen is None and not isinstance(target, str):
        raise Error("Name the column to predict with target=, or give spec=.")
    settings = {"features": features, "weight": weight, "alpha": alpha, "priors": priors, "positive": positive}
    if frozen is not None:
        settings |= {"exclude": exclude or None, "target": None if target == frozen.target else target}
        if given := [setting for setting, value in settings.items() if value is not None]:
            raise Error(f"A spec holds every decision, so {given[0]}= cannot be given with it.")

    with engine.open(source, frozen.types if frozen else None) as rows:

        def build(scratch: Scratch) -> tuple[Spec, Node]:
            if frozen is None:
                wanted = training.Settings(str(target), features, exclude, weight, alpha, priors, positive, tune)
                return training.learn(engine, rows, wanted, scratch)
            counts = training.count(engine, rows, frozen, scratch)
            return training.recount(engine, frozen, counts), counts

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
