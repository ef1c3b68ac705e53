"""Textbook fit and scoring inside PostgreSQL, Spark and Trino, beside what their users would otherwise do.

PostgreSQL: COPY out as CSV, parse with Arrow, scikit-learn, and COPY the scores back.
Spark: the MLlib pipeline, from a Parquet table.
Trino: fetch the rows of a Parquet table once, scikit-learn, and insert the scores in batches of JSON.
Both sides write key, prediction and confidence to a table.
"""

import io
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.csv
from harness import arguments, best, print_head, print_machine, print_row, times
from peers import ScikitLearn
from workloads import WORKLOADS, Workload

import sqlnb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from databases import Trino, postgres_server, spark_session, trino_server

TABLES = {
    name: replace(WORKLOADS[name], rows=1_000_000, title=title)
    for name, title in {
        "categories": "18 text columns, 2 classes",
        "numbers": "24 numbers, 4 classes",
        "documents": "documents of 36 words, 5 classes",
    }.items()
}
ENGINES = ["postgres", "spark", "trino"]
Jobs = tuple[Callable[[], Any], Callable[[], Any]]  # fit, then score


def ours(con: Any) -> Jobs:
    models = []

    def fit() -> None:
        models.append(sqlnb.fit(con, "data", target="label", exclude=["id"], tune=False, name="m", replace=True))

    # Each run scores with another model object, so that no query is cached.
    return fit, lambda: models.pop().predict("data", keep=["id"]).to_table("scores", replace=True)


def copy_in(con: Any, table: str, rows: pa.Table) -> None:
    with con.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
        for batch in rows.to_batches(50_000):
            pyarrow.csv.write_csv(batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getbuffer())


def copy_out(con: Any, columns: list[str]) -> pa.Table:
    with con.cursor().copy(f"COPY data ({', '.join(columns)}) TO STDOUT (FORMAT csv, HEADER)") as copy:
        text = io.BytesIO()
        text.writelines(copy)
    return pyarrow.csv.read_csv(pa.BufferReader(text.getbuffer()))


def load_postgres(con: Any, workload: Workload, rows: pa.Table) -> None:
    columns = ", ".join(f"{name} {'float8' if name in workload.numeric else 'text'}" for name in workload.features)
    con.execute(f"DROP TABLE IF EXISTS data; CREATE TABLE data (id bigint, {columns}, label text)")
    copy_in(con, "data", rows)
    con.execute("VACUUM ANALYZE data")


def scikit_learn(con: Any, workload: Workload) -> Jobs:
    peer = ScikitLearn(workload)

    def score() -> None:
        rows = copy_out(con, ["id", *workload.features])
        numbers, confidence = peer.predict(rows)
        con.execute("DROP TABLE IF EXISTS theirs; CREATE TABLE theirs (id bigint, prediction text, confidence float8)")
        copy_in(con, "theirs", pa.table({"id": rows["id"], "label": peer.classes.take(numbers), "p": confidence}))

    return lambda: peer.fit(copy_out(con, [*workload.features, "label"])), score


def load_spark(spark: Any, workload: Workload, rows: pa.Table) -> None:
    with tempfile.TemporaryDirectory(prefix="sqlnb-benchmark-") as folder:
        duckdb.from_arrow(rows).write_parquet(f"{folder}/data.parquet")
        spark.read.parquet(folder).repartition(os.cpu_count()).write.mode("overwrite").saveAsTable("data")


def mllib(spark: Any, workload: Workload) -> Jobs:
    from pyspark.ml import Pipeline, feature
    from pyspark.ml.classification import NaiveBayes
    from pyspark.ml.functions import vector_to_array
    from pyspark.sql.functions import array_max

    inputs = workload.numeric
    stages: list[Any] = [feature.StringIndexer(inputCol="label", outputCol="y")]
    if names := workload.categorical:
        codes, inputs = [f"{name}_code" for name in names], [f"{name}_hot" for name in names]
        stages = [
            feature.StringIndexer(inputCols=["label", *names], outputCols=["y", *codes]),
            feature.OneHotEncoder(inputCols=codes, outputCols=inputs, dropLast=False),
        ]
    if workload.words:
        stages.append(feature.RegexTokenizer(inputCol="body", outputCol="words", pattern=r"\w+", gaps=False))
        stages.append(feature.CountVectorizer(inputCol="words", outputCol="features"))
    else:
        stages.append(feature.VectorAssembler(inputCols=inputs, outputCol="features"))
    stages.append(NaiveBayes(labelCol="y", modelType="gaussian" if workload.numbers else "multinomial"))
    fitted = []

    def score() -> None:
        scored = fitted[-1].transform(spark.table("data"))
        namer = feature.IndexToString(
            inputCol="prediction", outputCol="class", labels=fitted[-1].stages[0].labelsArray[0]
        )
        confidence = array_max(vector_to_array("probability")).alias("confidence")
        namer.transform(scored).select("id", "class", confidence).write.mode("overwrite").saveAsTable("theirs")

    return lambda: fitted.append(Pipeline(stages=stages).fit(spark.table("data"))), score


def load_trino(folder: str, con: Any, workload: Workload, rows: pa.Table) -> None:
    place = Path(tempfile.mkdtemp(dir=folder))
    duckdb.from_arrow(rows).write_parquet(str(place / "data.parquet"))
    columns = ", ".join(f"{name} {'double' if name in workload.numeric else 'varchar'}" for name in workload.features)
    stored = f"WITH (format = 'PARQUET', external_location = '{place.as_uri()}')"
    for statement in ("DROP TABLE IF EXISTS data", f"CREATE TABLE data (id bigint, {columns}, label varchar) {stored}"):
        con.cursor().execute(statement).fetchall()


def fetched_scikit_learn(con: Any, workload: Workload) -> Jobs:
    peer, fetched, names = ScikitLearn(workload), [], ["id", *workload.features, "label"]

    def fit() -> None:
        cursor = con.cursor(legacy_primitive_types=True).execute(f"SELECT {', '.join(names)} FROM data")
        batches = iter(lambda: cursor.fetchmany(50_000), [])
        fetched[:] = [pa.concat_tables(pa.table(list(zip(*rows, strict=True)), names) for rows in batches)]
        peer.fit(fetched[0])

    def score() -> None:
        numbers, confidence = peer.predict(fetched[0])
        scores = pa.table({"bigint": fetched[0]["id"], "varchar": peer.classes.take(numbers), "double": confidence})
        con.cursor().execute("DROP TABLE IF EXISTS theirs").fetchall()
        con.cursor().execute("CREATE TABLE theirs (id bigint, prediction varchar, confidence double)").fetchall()
        for batch in scores.to_batches(22_000):  # which stays under the limit on a statement's length
            lists = (f"CAST(JSON '{json.dumps(x)}' AS ARRAY({kind}))" for kind, x in batch.to_pydict().items())
            con.cursor().execute(f"INSERT INTO theirs SELECT * FROM UNNEST({', '.join(lists)})").fetchall()

    return fit, score


def compare(engine: str, con: Any, load: Callable[..., None], peer: Callable[..., Jobs], options: Any) -> None:
    for workload in map(TABLES.__getitem__, options.only):
        rows = duckdb.sql(workload.query(options.scale)).to_arrow_table()
        load(con, workload, rows)
        # Our model is stored, and no peer saves its own.
        jobs = (*ours(con), *peer(con, workload))
        fit, score, their_fit, their_score = (best(job, options.repeat) for job in jobs)
        ratios = times(their_fit, fit), times(their_score, score), times(their_fit + their_score, fit + score)
        print_row(engine, f"{len(rows):,} rows, {workload.title}", *ratios, fit, their_fit, score, their_score)


if __name__ == "__main__":
    parser = arguments(__doc__, list(TABLES))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    options = parser.parse_args()
    print_machine("scikit-learn", "psycopg", "pyspark")
    print_head("engine", "table", "fit", "score", "both", "our fit, s", "theirs", "our score, s", "theirs")
    if "postgres" in options.engines:
        import psycopg

        with postgres_server("shared_buffers=1GB") as url, psycopg.connect(url, autocommit=True) as con:
            compare("PostgreSQL", con, load_postgres, scikit_learn, options)
    if "spark" in options.engines:
        with spark_session("local[*]") as spark:
            compare("Spark", spark, load_spark, mllib, options)
    if "trino" in options.engines:
        with tempfile.TemporaryDirectory(prefix="sqlnb-benchmark-") as lake:
            hive = {"hive.metastore": "file", "hive.metastore.catalog.dir": lake, "hive.security": "allow-all"}
            with trino_server(hive=hive) as port:
                compare("Trino", Trino(port, "hive").con, partial(load_trino, lake), fetched_scikit_learn, options)
