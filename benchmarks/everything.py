"""Every feature through every interface, on 1,000 rows and on millions, beside the fastest peer and a bare scan.

The table's shape is used by no other benchmark. Results with a row for each input row are written to a table. A cell
is seconds, then its ratio to Python on a table. That ratio leaves out the command line's start-up and one parse of
the CSV file, which are printed above the table.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pyarrow.compute as pc
from harness import arguments, best, database, print_head, print_machine, print_row, times
from peers import ScikitLearn, fetch
from sklearn import metrics
from workloads import Workload

import sqlnb

SHAPE = Workload("7 text columns and 5 numbers, 3 classes", 2_000_000, 3, (2, 4, 7, 15, 26, 90, 700), 5, interacts=True)
INTERFACES = ("table", "DataFrame", "Parquet", "CSV", "command line", "macro", "exported SQL")
FOLDS = 5
TRAIN: dict[str, Any] = {"target": "label", "exclude": ["id"]}
LEARN = "data --target label --exclude id"
SCORE = "m data --keep id --into scores --replace"

# Each feature from Python, given the connection, a textbook model and a source; then on the command line.
FEATURES: dict[str, tuple[Callable[[Any, sqlnb.Model, Any], Any], str]] = {
    "textbook fit": (
        lambda con, _, rows: sqlnb.fit(con, rows, **TRAIN, tune=False, name="f", replace=True),
        f"fit {LEARN} --no-tune --name f --replace --no-estimate",
    ),
    "tuned fit": (
        lambda con, _, rows: sqlnb.fit(con, rows, **TRAIN, name="f", replace=True),
        f"fit {LEARN} --name f --replace --no-estimate",
    ),
    "predict": (lambda _, m, rows: m.predict(rows, ["id"]).to_table("scores", True), f"predict {SCORE}"),
    "predict_proba": (
        lambda _, m, rows: m.predict_proba(rows, ["id"]).to_table("scores", True),
        f"predict {SCORE} --proba",
    ),
    "explain": (lambda _, m, rows: m.explain(rows, ["id"]).to_table("scores", True), f"explain {SCORE}"),
    "evaluate": (lambda _, m, rows: m.evaluate(rows).fetchall(), "evaluate m data"),
    "cross_validate": (
        lambda con, _, rows: sqlnb.cross_validate(con, rows, **TRAIN, tune=False, folds=FOLDS).fetchall(),
        f"cross-validate {LEARN} --no-tune --folds {FOLDS}",
    ),
    "update": (lambda _, m, rows: m.update(rows), "update m data"),
    "report": (lambda _, m, rows: m.report(rows, "report.html"), "report m data -o report.html"),
}


def in_sql(model: sqlnb.Model) -> dict[tuple[str, str], str]:
    """The features that need no Python."""
    jobs = {("textbook fit", "exported SQL"): model.to_sql(train="data")}
    exported = model.to_sql(score="data", keep=["id"]).strip().rstrip(";")
    for interface, query in ("macro", "FROM m_predict('data')"), ("exported SQL", exported):
        for feature, extra in ("predict", ""), ("predict_proba", ", COLUMNS('^prob_')"):
            jobs[feature, interface] = (
                f"CREATE OR REPLACE TABLE scores AS SELECT id, prediction, confidence{extra} FROM ({query}\n)"
            )
    return jobs


def peers(con: Any) -> dict[str, Callable[[], Any]]:
    """scikit-learn's Naive Bayes, and LightGBM for the tuned fit. They write nothing back."""
    read = partial(fetch, con, [*SHAPE.features, "label"])
    model = ScikitLearn(SHAPE).fit(read())

    def labels(table: Any, known: ScikitLearn) -> np.ndarray:
        return pc.index_in(table["label"], known.classes).to_numpy()

    def boost() -> None:
        table, encoder = read(), ScikitLearn(SHAPE)
        x = np.hstack([matrix for _, matrix in encoder.matrices(table, fitting=True)])
        lightgbm.LGBMClassifier(verbose=-1).fit(x, labels(table, model), categorical_feature=range(len(SHAPE.levels)))

    def judge(known: ScikitLearn, table: Any) -> None:
        y, p = labels(table, known), known.predict_proba(table)
        metrics.precision_recall_fscore_support(y, p.argmax(axis=1), average="macro")
        metrics.log_loss(y, p)
        metrics.roc_auc_score(y, p, multi_class="ovr")

    def validate() -> None:
        table = read()
        for fold in range(FOLDS):
            held = np.arange(len(table)) % FOLDS == fold
            judge(ScikitLearn(SHAPE).fit(table.filter(~held)), table.filter(held))

    def update() -> None:
        table = read()
        for estimator, (_, x) in zip(model.models, model.matrices(table), strict=True):
            estimator.partial_fit(x, labels(table, model))

    return {
        "textbook fit": lambda: ScikitLearn(SHAPE).fit(read()),
        "tuned fit": boost,
        "predict": lambda: model.predict(read()),
        "predict_proba": lambda: model.predict_proba(read()),
        "evaluate": lambda: judge(model, read()),
        "cross_validate": validate,
        "update": update,
    }


def run(*words: str) -> None:
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def compare(con: Any, features: list[str], repeat: int) -> None:
    model = sqlnb.fit(con, "data", **TRAIN, tune=False, name="m", replace=True)
    con.execute("COPY data TO 'data.parquet'; COPY data TO 'data.csv'; CHECKPOINT")
    # DuckDB lets one process at a time write to a file, so the command line gets its own.
    shutil.copy(
        con.execute("SELECT path FROM duckdb_databases() WHERE path IS NOT NULL").fetchall()[0][0], "sqlnb.duckdb"
    )
    sources = dict(zip(INTERFACES, ["data", con.sql("FROM data").df(), "data.parquet", "data.csv"], strict=False))
    statements, others = in_sql(model), peers(con)
    con.execute(statements["textbook fit", "exported SQL"])

    sums = ", ".join(f"bit_xor(hash({name}))" for name in [*SHAPE.features, "label"])
    scan = best(lambda: con.execute(f"SELECT {sums} FROM data").fetchall())
    overheads = {
        "command line": best(lambda: run("-m", "sqlnb", "show", "m")),
        "CSV": best(lambda: con.execute("CREATE OR REPLACE TEMP TABLE parsed AS FROM 'data.csv'"), repeat),
    }
    rows = con.execute("SELECT count(*) FROM data").fetchall()[0][0]
    print(f"\n{rows:,} rows. Scan: {scan:.4f} s. Start-up: {overheads['command line']:.2f} s.", end=" ")
    print(f"CSV parse: {overheads['CSV']:.3f} s.\n")
    print_head("feature", "peer", "speed-up", "scans", *INTERFACES)
    for feature in features:
        python, command = FEATURES[feature]
        jobs: dict[str, Callable[[], Any]] = {name: partial(python, con, model, rows) for name, rows in sources.items()}
        jobs["command line"] = partial(run, "-m", "sqlnb", *command.split())
        jobs |= {name: partial(con.execute, text) for (of, name), text in statements.items() if of == feature}
        seconds = {name: best(job, repeat) for name, job in jobs.items()}
        ours, peer = seconds["table"], best(others[feature], repeat) if feature in others else None
        cells = {name: f"{s:.2f} ({times(max(s - overheads.get(name, 0), 0), ours)})" for name, s in seconds.items()}
        versus = (peer, times(peer, ours)) if peer else ("", "")
        print_row(feature, *versus, f"{ours / scan:.0f}", ours, *(cells.get(name, "") for name in INTERFACES[1:]))


if __name__ == "__main__":
    parser = arguments(__doc__, list(FEATURES))
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, SHAPE.rows])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine("scikit-learn", "lightgbm")
    cache = options.cache and Path(options.cache).resolve()
    for count in options.rows:
        query = SHAPE.query(count * options.scale / SHAPE.rows)
        with tempfile.TemporaryDirectory() as folder, chdir(folder), database(f"all_{count}", query, cache) as con:
            compare(con, options.only, options.repeat)
