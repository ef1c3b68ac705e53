"""`evaluate` beside scoring, and textbook 10-fold cross-validation beside scikit-learn's, from the same table.

Scoring writes key, prediction and confidence to a table. scikit-learn fetches and encodes the table once, and computes
the same six figures for each fold.
"""

from typing import Any

import numpy as np
from harness import arguments, best, database, print_head, print_machine, print_row, times
from peers import ScikitLearn, fetch
from sklearn.model_selection import KFold, cross_validate
from workloads import WORKLOADS, Workload

import sqlnb

FOLDS = 10
OPTIONS: dict[str, Any] = {"target": "label", "exclude": ["id"], "tune": False}


def evaluating(con: Any, workload: Workload, repeat: int) -> None:
    models = [sqlnb.fit(con, "data", **OPTIONS) for _ in range(2 * repeat)]  # a new one each time: no query is cached
    score = best(lambda: models.pop().predict("data", keep=["id"]).to_table("scores", replace=True), repeat)
    evaluate = best(lambda: models.pop().evaluate("data").fetchall(), repeat)
    print_row(workload.title, "evaluate, over scoring", times(evaluate, score), evaluate, score)


def validating(con: Any, workload: Workload, repeat: int) -> None:
    def theirs() -> None:
        table = fetch(con, [*workload.features, "label"])
        ((kind, x),) = ScikitLearn(workload).matrices(table, fitting=True)
        y = table["label"].dictionary_encode().combine_chunks().indices.to_numpy()
        averaged = "_macro" * (workload.classes > 2)
        scoring = ["accuracy", "neg_log_loss", *(name + averaged for name in ("precision", "recall", "f1"))]
        scoring.append("roc_auc_ovr" if averaged else "roc_auc")
        model = kind(min_categories=np.max(x, axis=0) + 1) if workload.levels else kind()
        cross_validate(model, x, y, cv=KFold(FOLDS), scoring=scoring, n_jobs=-1, error_score="raise")

    ours = best(lambda: sqlnb.cross_validate(con, "data", folds=FOLDS, **OPTIONS), repeat)
    peer = best(theirs, 1)
    print_row(workload.title, "cross-validation, speed-up", times(peer, ours), ours, peer)


if __name__ == "__main__":
    parser = arguments(__doc__, ["categories", "numbers"])
    jobs = {"evaluate": evaluating, "cross_validate": validating}
    parser.add_argument("--jobs", nargs="+", choices=list(jobs), default=list(jobs))
    options = parser.parse_args()
    print_machine("scikit-learn")
    print_head("workload", "figure", "ratio", "seconds", "seconds of the other")
    for name in options.only:
        with database(f"{name}_{options.scale}", WORKLOADS[name].query(options.scale), options.cache) as con:
            for job in options.jobs:
                jobs[job](con, WORKLOADS[name], options.repeat)
