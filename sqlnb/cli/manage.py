"""The commands that list, show, change and remove stored models."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import sqlnb
from sqlnb.cli import options
from sqlnb.cli.database import connected
from sqlnb.cli.output import write_text
from sqlnb.cli.terminal import note, progress, say

if TYPE_CHECKING:
    from sqlnb import Model


@click.command()
@options.db
def models(db: str) -> None:
    """List the stored models, one name on each line."""
    with connected(db, "read") as con:
        names = sqlnb.models(con)
    for name in names:
        say(name)
    if not names:
        note("There are no models here. Train one with `sqlnb fit`.")


@click.command()
@options.model
@click.option("--spec", is_flag=True, help="Print every decision, as JSON that `sqlnb fit --spec` reads.")
@click.option("-o", "--output", "file", metavar="FILE", help="Write it to a file.")
@options.db
def show(name: str, spec: bool, file: str | None, db: str) -> None:
    """Print the summary or the spec of the model NAME."""
    with connected(db, "read") as con:
        model = sqlnb.load(con, name)
        text = model.spec.to_json() if spec else model.summary() + "\n"
    write_text(text, file, [db])


def _change(db: str, name: str, doing: str, change: Callable[[Model, Any], object]) -> None:
    with connected(db, "write") as con:
        with progress(doing, con):
            change(model := sqlnb.load(con, name), con)
        say(model.summary())


@click.command()
@options.model
@options.db
@options.source
def update(name: str, source: Any, db: str) -> None:
    """Add the rows of SOURCE to the model NAME."""
    _change(db, name, "Updating", lambda model, _: model.update(source))


@click.command()
@options.model
@options.db
@options.source
def forget(name: str, source: Any, db: str) -> None:
    """Remove the rows of SOURCE from the model NAME.

    The model must have been trained on them.
    """
    _change(db, name, "Forgetting", lambda model, _: model.forget(source))


@click.command()
@options.model
@click.argument("other")
@options.db
def merge(name: str, other: str, db: str) -> None:
    """Add the counts of the model OTHER to the model NAME.

    Both must have the same spec. OTHER stays as it is.
    """
    _change(db, name, "Merging", lambda model, con: model.merge(sqlnb.load(con, other)))


@click.command()
@options.model
@options.db
def drop(name: str, db: str) -> None:
    """Remove the model NAME, with its macro and saved views."""
    with connected(db, "write") as con:
        sqlnb.drop(con, name)
    note(f"Dropped {name}.")


COMMANDS = [models, show, update, forget, merge, drop]
