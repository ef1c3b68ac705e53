"""The table macro N_predict('table'), which scores from any client of an engine that has macros."""

from dataclasses import replace

from sqlglot import exp

from sqlnb.compiler.scoring.predictions import predictions
from sqlnb.engines import Engine
from sqlnb.storage.revision import Revision
from sqlnb.syntax import PREFIX, Name, Source, call, column, everything_in, reads_table

PARAMETER = PREFIX + "table"


def name_of(model: Name) -> Name:
    return model.suffixed("predict")


def renew(engine: Engine, model: Name, revision: Revision, old: str | None) -> None:
    """A macro looks its tables up in the caller's scope. A small model needs none. A large one goes through a view
    whose name no other model has, so that the macro either finds its own or fails."""
    catalog, publisher, tables = engine.catalog, engine.publisher, revision.tables
    macro, view = name_of(model), _logprobs_view(model, revision.id)
    trained = replace(revision.trained, tables=tables._replace(logprobs=catalog.seen_from(view, macro).node))
    query = predictions(trained, Source(exp.Table(this=call("query_table", column(PARAMETER)))), proba=True)
    if old is not None:
        publisher.drop("VIEW", _logprobs_view(model, old))
    if reads_table(query, view.last):
        publisher.create("VIEW", view, everything_in(catalog.seen_from(Name.of(tables.logprobs), view).node))
    publisher.set_macro(macro, PARAMETER, engine.text(query))


def drop(engine: Engine, model: Name, revision: str) -> None:
    engine.publisher.set_macro(name_of(model), PARAMETER, None)
    engine.publisher.drop("VIEW", _logprobs_view(model, revision))


def _logprobs_view(model: Name, revision: str) -> Name:
    return model.sibling(f"{PREFIX}{model.last}_{revision}")
