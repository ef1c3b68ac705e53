"""Textbook fit and scoring beside scikit-learn, from the same table in a DuckDB file.

scikit-learn writes nothing back. sqlnb writes key, prediction and confidence to a table.
"""

import tracemalloc
from typing import Any

from harness import arguments, best, database, print_head, print_machine, print_row, times
from peers import ScikitLearn, fetch
from workloads import WORKLOADS, Workload

import sqlnb


def compare(con: Any, workload: Workload, repeat: int) -> None:
    def fit() -> sqlnb.Model:
        return sqlnb.fit(con, "data", target="label", exclude=["id"], tune=False)

    def score(model: sqlnb.Model) -> None:
        model.predict("data", keep=["id"]).to_table("scores", replace=True)

    models, peer = [], ScikitLearn(workload)
    our_fit = best(lambda: models.append(fit()), repeat)
    our_score = best(lambda: score(models.pop()), repeat)  # each on a new model, so no query is cached
    their_fit = best(lambda: peer.fit(fetch(con, [*workload.features, "label"])), repeat)
    their_score = best(lambda: peer.predict(fetch(con, workload.features)), repeat)
    tracemalloc.start()
    score(fit())
    memory = f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
    tracemalloc.stop()
    ratios = times(their_fit, our_fit), times(their_score, our_score)
    print_row(workload.title, *ratios, our_fit, their_fit, our_score, their_score, memory)


if __name__ == "__main__":
    options = arguments(__doc__, [name for name in WORKLOADS if name != "mixed"]).parse_args()
    print_machine("scikit-learn")
    print_head("workload", "fit", "score", "our fit, s", "theirs", "our score, s", "theirs", "Python's peak memory")
    for name in options.only:
        with database(f"{name}_{options.scale}", WORKLOADS[name].query(options.scale), options.cache) as con:
            compare(con, WORKLOADS[name], options.repeat)
