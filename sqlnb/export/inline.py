"""One SELECT that holds the whole model: small features as constants, and the rest as a list of rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from sqlnb.compiler.predictions import predictions
from sqlnb.compiler.scores import split_plan
from sqlnb.compiler.terms import Level
from sqlnb.compiler.trained import Constant, Tables, Trained
from sqlnb.errors import Error
from sqlnb.export.subject import Subject
from sqlnb.source import Source
from sqlnb.storage.store import Revision
from sqlnb.syntax import PREFIX, Node, Steps, identifier, sql, table

MAX_NUMBERS = 1_000_000  # about 25 MB of SQL
STEP = "logprobs"


def self_contained(subject: Subject, source: Source, keep: Sequence[str] | None) -> Node:
    if subject.revision is None:
        raise Error("A spec holds no counts, so it has no numbers to inline. Export a fitted model instead.")
    listed = table(PREFIX + STEP)
    model = Trained(subject.spec, subject.dialect, Tables(listed, listed, listed), _constants(subject.revision))
    query = predictions(model, source, keep=keep, proba=True)
    if all(read.name != listed.name for read in query.find_all(exp.Table)):
        return query
    looked_up, summed = split_plan(model)
    joined = [term for term in looked_up if isinstance(term, Level) and term not in model.inlined]
    steps = Steps()
    # The bias row, under the target's name, keeps the list from being empty.
    features = [model.spec.target, *(term.name for term in (*joined, *summed))]
    steps.add(STEP, _rows(model, features), "The weight and log-probabilities of each value of the larger features")
    return steps.finish(query)


def _constants(revision: Revision) -> dict[str, dict[str | None, Constant]]:
    logprobs = revision.following.logprobs()
    most = MAX_NUMBERS // len(logprobs)
    query = "SELECT feature, value, weight, $logprobs FROM $table LIMIT $limit"
    rows = revision.engine.rows(sql(query, logprobs=logprobs, table=revision.tables.logprobs, limit=most + 1))
    if len(rows) > most:
        raise Error(f"The model has over {MAX_NUMBERS:,} numbers, too many for one query. Export it without inline.")
    constants: dict[str, dict[str | None, Constant]] = defaultdict(dict)
    for feature, value, weight, *cells in sorted(rows, key=lambda row: (row[0], row[1] is None, row[1] or "")):
        constants[feature][value] = Constant(weight, tuple(cells))
    return dict(constants)


def _rows(model: Trained, features: Sequence[str]) -> Node:
    names = [identifier(name) for name in ("feature", "value", "weight")] + model.logprob_names
    rows = [
        (feature, value, row.weight, *row.logprobs)
        for feature in features
        for value, row in model.constants.get(feature, {}).items()
    ]
    return model.dialect.listed(names, ["TEXT"] * 2 + ["DOUBLE"] * (len(names) - 2), rows)
