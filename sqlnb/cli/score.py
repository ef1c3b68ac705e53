"""The commands that apply a model to rows."""

from collections.abc import Sequence
from typing import Any

import click

import sqlnb
from sqlnb.cli import options
from sqlnb.cli.output import Output, output


def _costs(ctx: click.Context, parameter: click.Parameter, given: Sequence[str]) -> dict[Any, float] | None:
    shape = "ACTUAL,PREDICTED=COST"
    costs = {
        tuple(options.split(pair)): cost for pair, cost in (options.numbers_by(text, "--cost", shape) for text in given)
    }
    if any(len(pair) != 2 for pair in costs):
        raise click.BadParameter(f"write {shape}")
    return costs or None


@click.command()
@options.model
@options.keep
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--reasons", type=int, metavar="N", help="Add the N strongest reasons for each prediction.")
@options.threshold
@click.option(
    "--cost",
    "costs",
    multiple=True,
    callback=_costs,
    metavar="A,P=COST",
    help="The cost of predicting P when the actual class is A; otherwise an error costs 1. Repeatable.",
)
@click.option("--abstain-below", type=float, metavar="P", help="Predict nothing when less sure than this.")
@output
@options.source
def predict(name: str, source: Any, proba: bool, output: Output, **choices: Any) -> None:
    """Score the rows of SOURCE with the model NAME.

    Gives the kept columns, then prediction and confidence: a table on a terminal, and CSV in a pipe.

    \b
      sqlnb predict churn prospects.csv --keep id --proba -o scores.csv
      sqlnb predict churn prospects --db shop.duckdb --into churn_scores
    """
    method = sqlnb.Model.predict_proba if proba else sqlnb.Model.predict
    output.of_model(name, "Scoring", lambda model: method(model, source, **choices))


@click.command()
@options.model
@options.keep
@output
@options.source
def explain(name: str, source: Any, keep: list[str] | None, output: Output) -> None:
    """Say why each row of SOURCE gets its prediction.

    Gives a line for each feature or word of each row. A row's contributions add up to the log-odds of its prediction
    against the runner-up.
    """
    output.of_model(name, "Explaining", lambda model: model.explain(source, keep))


COMMANDS = [predict, explain]
