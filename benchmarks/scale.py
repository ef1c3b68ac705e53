"""Fit and score 40M rows and 3M documents with DuckDB's memory limit at 1 GB, beside a tenth of the rows."""

from typing import Any

from harness import arguments, best, database, print_head, print_machine, print_row, times
from workloads import WORKLOADS

import sqlnb

TRAIN: dict[str, Any] = {"target": "label", "exclude": ["id"]}


def measure(name: str, scale: float, tune: bool, options: Any) -> tuple[float, float]:
    with database(f"{name}_{scale}", WORKLOADS[name].query(scale), options.cache) as con:
        con.execute("SET memory_limit = '1GB'")
        models = []
        fit = best(lambda: models.append(sqlnb.fit(con, "data", **TRAIN, tune=tune)), options.repeat)
        score = best(lambda: models.pop().predict("data", keep=["id"]).to_table("scores", replace=True), options.repeat)
        return fit, score


if __name__ == "__main__":
    parser = arguments(__doc__, ["mixed", "prose"])
    parser.add_argument("--models", nargs="+", choices=["textbook", "tuned"], default=["textbook", "tuned"])
    options = parser.parse_args()
    print_machine()
    print_head("rows", "model", "fit, over a tenth's", "score, over a tenth's", "fit, s", "score, s")
    for name in options.only:
        for kind in options.models:
            tenth, whole = (measure(name, options.scale * n, kind == "tuned", options) for n in (1, 10))
            rows = f"{WORKLOADS[name].rows * options.scale * 10:,.0f} {'documents' if name == 'prose' else 'rows'}"
            print_row(rows, kind, *map(times, whole, tenth), *whole)
