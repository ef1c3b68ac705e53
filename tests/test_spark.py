"""Spark under any settings of the session, and under the rules of Delta and Iceberg. DuckDB is the reference."""

import datetime
import re
from contextlib import closing, contextmanager
from unittest import mock

import jinja2
import numpy as np
import pytest
from databases import Spark, spark_connect
from exports import assert_same, compiled, run
from samples import NOTES, TWO, probabilities, stored, textbook

import sqlnb

pytestmark = pytest.mark.engines("spark")

LEGACY = {
    "ansi.enabled": "false",
    "session.timeZone": "America/New_York",
    "parser.escapedStringLiterals": "true",
    "variable.substitute": "false",
    "legacy.sizeOfNull": "true",
    "legacy.createHiveTableByDefault": "true",
    "legacy.interval.enabled": "true",
    "legacy.truncateForEmptyRegexSplit": "true",
    "legacy.timeParserPolicy": "LEGACY",
    "crossJoin.enabled": "false",
}
STRICT = {
    "ansi.enabled": "true",
    "session.timeZone": "Asia/Kolkata",
    "ansi.doubleQuotedIdentifiers": "true",
    "ansi.enforceReservedKeywords": "true",
    "caseSensitive": "true",
    "timestampType": "TIMESTAMP_NTZ",
    "datetime.java8API.enabled": "true",
    "groupByAliases": "false",
    "groupByOrdinal": "false",
    "orderByOrdinal": "false",
    "lateralColumnAlias.enableImplicitResolution": "false",
}
# New York's clocks show 01:30 at both of the first two instants, and skip 02:30 on 10 March.
TIMES = ["2024-11-03 05:30:00", "2024-11-03 06:30:00", "2024-03-10 02:30:00", "2024-06-30 23:59:59.999999"]
INCOMES = {"id": [0, 1, 2, 3], "job title": ["u", "v", "v", "w"], "y": ["<=50K", "not (rich)", "not_(rich)", "<=50K"]}


@contextmanager
def settings(db, values):
    for name, value in values.items():
        db.con.conf.set(f"spark.sql.{name}", value)
    try:
        yield
    finally:
        for name in values:
            db.con.conf.unset(f"spark.sql.{name}")


@pytest.mark.parametrize(("own", "other"), [(LEGACY, STRICT), (STRICT, LEGACY)], ids=["legacy", "strict"])
def test_no_result_depends_on_the_settings(db, duck, own, other):
    columns = {
        "id": [0, 1, 2, 3],
        "It's": ["O'Brien", "a\\b\n", "${x}\f", None],
        "tiny": [1e-7, 2.5e-9, 1e16, 0.25],
        "note": ["Cafe\u0301, please", "café p", None, "it's C"],
        "time": TIMES,
        "y": ["a'\\", "b", "b", "a'\\"],
    }
    for database, zoned, plain in [(duck, "TIMESTAMPTZ", "TIMESTAMP"), (db, "TIMESTAMP_LTZ", "TIMESTAMP_NTZ")]:
        times = f"CAST(time || 'Z' AS {zoned}) AS instant, CAST(time AS {plain}) AS clock"
        database.sql(f"CREATE VIEW t AS SELECT *, {times} FROM {database.table('raw', columns)}")
    features = [*map(sqlnb.Categorical, ["It's", "tiny", "instant", "clock"]), sqlnb.Text("note")]
    features += [sqlnb.Categorical("instant", part="hour"), sqlnb.Categorical("clock", part="hour")]
    options = {"features": features, "time_zone": "Asia/Tokyo", "name": "m"}
    reference = textbook(duck, "t", **options)
    expected = reference.predict_proba("t", keep=["id"]).fetchall()
    counts = "SELECT feature, value, class, n FROM "
    with settings(db, own):
        result = textbook(db, "t", **options).predict_proba("t", keep=["id"])
        result.to_view("scores")
        frame = result.spark()
        assert_same(run(db, reference.to_sql(train="t", score="t", keep=["id"], dialect="spark")), expected)
    for table in ("m_counts", "m_sql_counts"):
        assert set(db.sql(counts + table)) == set(duck.sql(counts + "m_counts"))
    with settings(db, other):
        assert_same(db.sql("SELECT * FROM scores"), expected)
        assert_same(frame.collect(), expected)


@pytest.mark.parametrize("own", [LEGACY, STRICT], ids=["legacy", "strict"])
def test_times_of_another_type_than_in_training(db, duck, own):
    duck.sql("CREATE TABLE t AS SELECT to_timestamp(range * 3600) AS at, range % 3 AS y FROM range(25)")
    model = textbook(duck, "t", features=[sqlnb.Categorical("at", part="hour")], time_zone="Asia/Tokyo")
    copy = model.copy_to(db.con)
    for value in ("DATE '2024-03-10'", "'2024-03-10 02:30:00'", "'2024-03-10 02:30:00+05:00'"):
        source = f"SELECT {value} AS at"
        expected = model.predict_proba(source, keep=[]).fetchall()
        with settings(db, own):
            assert_same(copy.predict_proba(source, keep=[]).fetchall(), expected)
            assert_same(run(db, model.to_sql(score=source, keep=[], inline=True, dialect="spark")), expected)


@pytest.mark.parametrize("values", ["'abc' AS x, 1 AS code", "1.5 AS x, 18446744073709551617 AS code"])
def test_a_bad_value_is_an_error_outside_ansi_mode(db, duck, values):
    duck.table("t", {"x": [1.0, 2.0, 4.0, 8.0], "code": [1, 1, 2, 2], "y": ["a", "a", "b", "b"]})
    model = textbook(duck, "t", features=[sqlnb.Gaussian("x"), sqlnb.Categorical("code")])
    source, message = f"SELECT {values}", r"Column '\w+' holds (abc|18446744073709551617), which is not"
    with settings(db, {"ansi.enabled": "false"}):
        with pytest.raises(sqlnb.Error, match="^" + message):
            model.copy_to(db.con).predict(source).fetchall()
        with pytest.raises(Exception, match=message):
            run(db, model.to_sql(score=source, inline=True, dialect="spark"))


def test_names_as_patterns_are_refused(db):
    db.table("t", INCOMES)
    with settings(db, {"parser.quotedRegexColumnNames": "true"}), pytest.raises(sqlnb.Error, match="quotedRegex"):
        textbook(db, "t", exclude=["id"])


def test_models_whose_names_differ_in_case(db):
    db.table("t", TWO)
    with settings(db, {"caseSensitive": "true"}):
        textbook(db, "t", exclude=["id"], name="m")
        textbook(db, "t", exclude=["id"], name="`M`").drop()
        assert sqlnb.load(db.con, "m").classes == ["a", "c"]
        assert not [name for name in db.objects() if name.startswith("sqlnb_M")]


def test_arrow_keeps_the_types(db, duck):
    model = textbook(duck, duck.table("t", TWO), exclude=["id"]).copy_to(db.con)
    source = f"SELECT 'u' AS x, TIMESTAMP_LTZ '{TIMES[1]}Z' AS at, 1S AS small"
    with settings(db, {"session.timeZone": "America/New_York"}):
        full, empty = (model.predict(source + where).arrow() for where in ("", " WHERE FALSE"))
    assert full.select(["at", "prediction"]).to_pylist() == [
        {"at": datetime.datetime(2024, 11, 3, 6, 30, tzinfo=datetime.UTC), "prediction": "a"}
    ]
    assert full.schema.types == empty.schema.types and len(empty) == 0
    assert list(map(str, full.schema.types[:3])) == ["string", "timestamp[us, tz=UTC]", "int16"]


# Stand-ins, which apply the documented rules of Delta and Iceberg to Spark's own catalog.


@pytest.fixture
def delta(db):
    """A table's column names can't hold certain characters, unless it has column mapping."""
    real = db.con.sql

    def sql(text):
        made = re.search(r"^CREATE TABLE (.*?) AS\s(.*)", text, re.DOTALL | re.MULTILINE)
        unmapped = made and "'delta.columnMapping.mode'='name'" not in made[1]
        if unmapped and re.search(r"[ ,;{}()\n\t=]", "".join(real(made[2]).columns)):
            raise RuntimeError("[DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES]")
        return real(text)

    with mock.patch.object(db.con, "sql", sql):
        yield


@pytest.fixture
def iceberg(db):
    """There is no ALTER VIEW ... AS, and views are not among the tables."""
    real, catalog = db.con.sql, db.con.catalog
    exists = catalog.tableExists

    def sql(text):
        if text.startswith("ALTER VIEW"):
            raise RuntimeError("ALTER VIEW <viewName> AS is not supported. Use CREATE OR REPLACE VIEW instead")
        listing = text.startswith("SHOW TABLES IN")
        return real(text).exceptAll(real(text.replace("TABLES", "VIEWS"))) if listing else real(text)

    def is_table(name):
        return exists(name) and catalog.getTable(name).tableType != "VIEW"

    with mock.patch.object(db.con, "sql", sql), mock.patch.object(catalog, "tableExists", is_table):
        yield


def test_any_class_can_be_stored_in_delta(db, duck, delta):
    reference = textbook(duck, duck.table("t", INCOMES), exclude=["id"])
    expected = reference.predict_proba("t")
    model = textbook(db, db.table("t", INCOMES), exclude=["id"], name="m")
    assert db.con.table("m_logprobs").columns[3:] == ["logprob_<_50K", "logprob_not__rich_", "logprob_not__rich__1"]
    model.predict("t", keep=["id"]).to_table("scores")
    assert db.sql("SHOW TBLPROPERTIES scores") == []
    model.predict_proba("t").to_table("scores", replace=True)
    assert db.con.table("scores").columns == expected.columns and "prob_<=50K" in expected.columns
    assert_same(db.sql("SELECT * FROM scores"), expected.fetchall())
    assert_same(run(db, reference.to_sql(train="t", score="t", dialect="spark")), expected.fetchall())


def test_dbt_maps_the_columns_of_the_tables_that_need_it(db, duck, tmp_path):
    model = textbook(duck, duck.table("t", INCOMES), exclude=["id"])
    files = model.to_dbt(tmp_path / "models", train="t", score="t", name="m", dialect="spark")
    configs = {name: each.config for name, each in compiled(files).items()}
    mapped = {name: config["tblproperties"] for name, config in configs.items() if "tblproperties" in config}
    wanted = ("m_predictions", "m_holdout_split", "m_holdout_rows")
    assert mapped == {name: {"delta.columnMapping.mode": "name"} for name in wanted}
    hook = jinja2.Template(*configs["m_counts"]["pre_hook"])
    assert hook.render(target={"type": "spark"}) == "SET spark.sql.legacy.createHiveTableByDefault = false"
    assert hook.render(target={"type": "databricks"}) == ""


@pytest.mark.filterwarnings("error:The model is saved")
def test_a_model_changes_in_an_iceberg_catalog(db, iceberg):
    model = textbook(db, db.table("t", TWO), exclude=["id"], name="m")
    model.predict("t").to_view("scores")
    sqlnb.load(db.con, "m").update("SELECT 'u' AS x, 'b' AS y FROM range(9)")
    assert db.sql("SELECT prediction FROM scores WHERE id = 0") == [("b",)]
    assert db.sql("SELECT SUM(n) FROM m_priors") == [(12,)] and sqlnb.models(db.con) == ["m"]
    model.drop()
    assert [row[1] for row in db.sql("SHOW TABLES") if not row[2]] == ["t"]


# DataFrames, Spark Connect and plans


def check_dataframes(db, duck):
    """DataFrames in and out."""
    expected = probabilities(textbook(duck, duck.table("t", NOTES), exclude=["id"]), "t")
    frame = db.con.table(db.table("t", NOTES)).filter("id >= 0").cache()
    model = sqlnb.fit(db.con, frame, target="y", exclude=["id"], tune=False, name="m")
    assert frame.storageLevel.useMemory
    frame.unpersist()
    scores = model.predict_proba(frame, keep=["id"]).spark().orderBy("id")
    broken = model.predict(frame.selectExpr("CAST(raise_error('not yet') AS STRING) AS body")).spark()
    with pytest.raises(sqlnb.Error, match="not yet"):
        model.update(broken.selectExpr("body", "prediction AS y"))
    model.drop()
    np.testing.assert_allclose([row[3:] for row in scores.collect()], expected, atol=1e-9)


def test_dataframes_stay_lazy_and_outlive_their_model(db, duck):
    check_dataframes(db, duck)


def test_spark_connect(db, duck):
    with spark_connect(db.con) as session, closing(Spark(session)) as remote:
        check_dataframes(remote, duck)
        model = textbook(duck, duck.table("t", TWO), exclude=["id"]).copy_to(session, name="m")
        model.predict(remote.table("t", TWO)).to_view("scores")
        assert sum(map(len, model.update("t").predict("t").stream())) == 5 + 3
        assert sqlnb.models(session) == ["m"] and len(remote.sql("SELECT * FROM scores")) == 3


def test_the_model_is_broadcast_and_names_are_not_substituted(db, duck):
    columns = {"id": range(200), "${x}": [f"${{v{at % 50}}}" for at in range(200)], "y": ["${a}", "b", "b", "b"] * 50}
    db.con.conf.set("spark.sql.variable.substitute", "false")
    db.table("t", columns), duck.table("t", columns)
    db.con.conf.unset("spark.sql.variable.substitute")
    model, reference = stored(db, "t"), stored(duck, "t")
    model.predict_proba("t").to_view("scores")
    scores, expected = db.con.table("scores").orderBy("id"), reference.predict_proba("t")
    assert scores.columns == expected.columns
    assert [tuple(row) for row in scores.collect()] == [pytest.approx(row) for row in expected.fetchall()]
    db.con.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    ((plan,),) = db.sql("EXPLAIN " + model.predict("t").sql)
    db.con.conf.unset("spark.sql.autoBroadcastJoinThreshold")
    assert "BroadcastHashJoin" in plan and "SortMergeJoin" not in plan
