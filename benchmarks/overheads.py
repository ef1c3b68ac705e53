"""Fixed costs: a small job beside the time that DuckDB spends on its SQL, start-up, and an update beside a fit."""

import subprocess
import sys
import time
from typing import Any
from unittest.mock import patch

from harness import arguments, best, database, print_head, print_machine, print_row, times
from workloads import WORKLOADS

import sqlnb
from sqlnb.engines.duckdb import DuckDBEngine

TABLE = WORKLOADS["mixed"]
TRAIN: dict[str, Any] = {"target": "label", "exclude": ["id"]}


def beside_its_sql(title: str, job: Any, repeat: int) -> None:
    run_rows, spent = DuckDBEngine.rows, []

    def timed(engine: DuckDBEngine, query: Any) -> Any:
        text, start = engine.text(query), time.perf_counter()
        rows = run_rows(engine, text)
        spent.append(time.perf_counter() - start)
        return rows

    def once() -> tuple[float, float]:
        spent.clear()
        return best(job, 1), sum(spent)

    with patch.object(DuckDBEngine, "rows", timed):
        whole, in_duckdb = min(once() for _ in range(repeat))
    print_row(title, "its SQL in DuckDB", times(whole, in_duckdb), whole, in_duckdb)


def small_jobs(con: Any, repeat: int) -> None:
    def fit() -> sqlnb.Model:
        return sqlnb.fit(con, "data", **TRAIN, tune=False)

    beside_its_sql("fit and predict, 1,000 rows, 20 columns", lambda: fit().predict("data").fetchall(), repeat)
    model, ids = fit(), iter(range(1000))
    one_row = "SELECT * FROM data WHERE id = {}"
    beside_its_sql("one more row", lambda: model.predict(one_row.format(next(ids))).fetchall(), repeat)


def start_up(repeat: int) -> None:
    ours, theirs = (
        best(lambda words=words: subprocess.run([sys.executable, *words], check=True, capture_output=True), repeat)
        for words in (["-m", "sqlnb", "--help"], ["-c", "import sklearn.naive_bayes"])
    )
    print_row("`sqlnb --help`", "`import sklearn.naive_bayes`", f"{ours / theirs:.2f}x", ours, theirs)


def update(con: Any, scale: float, tune: bool, name: str | None, repeat: int) -> None:
    con.execute(f"CREATE OR REPLACE TABLE more AS {TABLE.query(scale / 100, start=10**9)}")
    models = []
    fit = best(lambda: models.append(sqlnb.fit(con, "data", **TRAIN, tune=tune, name=name, replace=True)), repeat)
    added = best(lambda: models[-1].update("more"), repeat)
    kind = f"{'tuned' if tune else 'textbook'}, {'stored' if name else 'temporary'}"
    print_row(f"update with 1% more rows ({kind})", "the fit of 4M rows", f"{added / fit:.2f}x", added, fit)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    print_machine("scikit-learn")
    print_head("job", "beside", "ratio", "seconds", "seconds of the other")
    with database("small", TABLE.query(1000 / TABLE.rows), options.cache) as con:
        small_jobs(con, 3 * options.repeat)
    start_up(options.repeat)
    with database(f"mixed_{options.scale}", TABLE.query(options.scale), options.cache) as con:
        for tune, name in (True, "m"), (False, "m"), (False, None):
            update(con, options.scale, tune, name, options.repeat)
