"""What reasons add to a prediction, and what one row of a view or a macro costs beside all its rows.

Each query writes key, prediction, confidence and any reasons to a table. The models are stored.
"""

from functools import partial
from typing import Any

from harness import arguments, best, database, print_head, print_machine, print_row
from workloads import WORKLOADS

import sqlnb

ROWS = 1_000_000
MODELS = {"default": ("mixed", True), "textbook": ("mixed", False), "text": ("prose", False)}


def compare(con: Any, name: str, tune: bool, repeat: int) -> None:
    model = sqlnb.fit(con, "data", target="label", exclude=["id"], tune=tune, name="m", replace=True)

    def written(rows: str, reasons: int, where: str = "") -> float:
        columns = ", ".join(["id", "prediction", "confidence", *(f"reason_{n + 1}" for n in range(reasons))])
        query = f"CREATE OR REPLACE TABLE scores AS SELECT {columns} FROM {rows} {where}"
        return best(partial(con.execute, query), repeat)

    for interface in ("view", "macro"):
        whole, one = [], []
        for reasons in (0, 3):
            rows = f"m_predict('data', reasons := {reasons})" if reasons else "m_predict('data')"
            if interface == "view":
                model.predict("data", keep=["id"], reasons=reasons).to_view(rows := "scored", replace=True)
            whole.append(written(rows, reasons))
            one.append(written(rows, reasons, "WHERE id = 777") / whole[-1])
        print_row(name, interface, f"{whole[1] / whole[0]:.1f}x", *(f"{share:.2f}" for share in one), *whole)
    model.drop()


if __name__ == "__main__":
    options = arguments(__doc__, list(MODELS)).parse_args()
    print_machine()
    print_head(
        "model", "through", "3 reasons, over none", "one row, over all", "with reasons", "plain, s", "reasons, s"
    )
    for name in options.only:
        workload, tune = MODELS[name]
        scale = options.scale * ROWS / WORKLOADS[workload].rows
        with database(f"{workload}_{scale}", WORKLOADS[workload].query(scale), options.cache) as con:
            compare(con, name, tune, options.repeat)
