"""The table macro N_predict('table'), which scores from any client of an engine that has macros."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.predictions import predictions
from sqlnb.engines.engine import Engine
from sqlnb.names import Name
from sqlnb.source import Source
from sqlnb.storage.store import Revision
from sqlnb.syntax import PREFIX, call, column, select

PARAMETER = PREFIX + "table"


def name_of(model: Name) -> Name:
    return model.suffixed("predict")


def renew(engine: Engine, model: Name, revision: Revision, old: str | None) -> None:
    """A macro looks its tables up in the caller's scope. A small model needs none. A large one goes through a view
    whose name no other model has, so that the macro either finds its own or fails."""
    macro, door, tables = name_of(model), _door(model, revision.id), revision.tables
    trained = replace(revision.trained, tables=tables._replace(logprobs=engine.seen_from(door, macro).node))
    source = Source(exp.Table(this=call("query_table", column(PARAMETER))))
    body = engine.text(predictions(trained, source, proba=True))
    if old is not None:
        engine.drop("VIEW", _door(model, old))
    if door.last in body:
        engine.create("VIEW", door, select([exp.Star()], engine.seen_from(Name.of(tables.logprobs), door).node))
    engine.set_macro(macro, PARAMETER, body)


def drop(engine: Engine, model: Name, revision: str) -> None:
    engine.set_macro(name_of(model), PARAMETER, None)
    engine.drop("VIEW", _door(model, revision))


def _door(model: Name, revision: str) -> Name:
    return model.sibling(f"{PREFIX}{model.last}_{revision}")
