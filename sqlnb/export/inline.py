"""One SELECT that holds the whole model: small features as constants, and the rest as a list of rows."""

from collections.abc import Sequence

from sqlnb.compiler.scoring.predictions import predictions
from sqlnb.compiler.scoring.scores import plan_for
from sqlnb.compiler.tables import LOGPROB_COLUMNS, Tables
from sqlnb.compiler.trained import Trained
from sqlnb.errors import Error
from sqlnb.export.exported import Exported
from sqlnb.syntax import PREFIX, Node, Source, Steps, identifier, reads_table, sql, table

MAX_NUMBERS = 1_000_000  # about 25 MB of SQL
STEP = "logprobs"


def self_contained(exported: Exported, source: Source, keep: Sequence[str] | None) -> Node:
    if (revision := exported.revision) is None:
        raise Error("A spec holds no counts, so it has no numbers to inline. Export a fitted model instead.")
    most = MAX_NUMBERS // len(exported.spec.labels)
    rows = revision.engine.rows(sql("SELECT * FROM $all LIMIT $n", all=revision.following.logprob_rows(), n=most + 1))
    if len(rows) > most:
        raise Error(f"The model has over {MAX_NUMBERS:,} numbers, too many for one query. Export it without inline.")
    listed = table(PREFIX + STEP)
    model = exported.following(Tables(listed, listed, listed)).with_constants(rows)
    query = predictions(model, source, keep=keep, proba=True)
    if not reads_table(query, listed.name):
        return query
    plan, steps = plan_for(model), Steps()
    # The bias row, under the target's name, keeps the list from being empty.
    features = [model.spec.target, *(term.name for term in (*plan.joined, *plan.summed))]
    steps.add(STEP, _rows(model, features), "The weight and log-probabilities of each value of the larger features")
    return steps.finish(query)


def _rows(model: Trained, features: Sequence[str]) -> Node:
    names = [*map(identifier, LOGPROB_COLUMNS), *model.logprob_names]
    rows = [
        (feature, value, row.weight, *row.logprobs)
        for feature in features
        for value, row in model.constants.get(feature, {}).items()
    ]
    return model.dialect.listed(names, [*LOGPROB_COLUMNS.values(), *("DOUBLE" for _ in model.classes)], rows)
