"""PostgreSQL as it is deployed: with replication, collations, a pooler, and sessions of any settings."""

import datetime
import subprocess
import sys
from contextlib import closing

import jinja2
import numpy as np
import pytest
from exports import assert_same, build, compiled, run
from pooler import pgbouncer
from samples import NOTES, THREE, TWO, every_kind, mixed, probabilities, stored, textbook

import sqlnb

pytestmark = pytest.mark.engines("postgres")

ROWS = {"id": [0, 1, 2], "x": ["u", "v", "v"], "y": ["a", "c", "c"]}
RELATIONS = {"train": "ref('t')", "score": "ref('t')"}


def connect(url, **options):
    import psycopg

    return closing(psycopg.connect(url, autocommit=True, **options))


def assert_alike(rows, expected):
    """In any order, where rows have no key."""

    def keyed(table):
        return [(repr([v for v in row if not isinstance(v, float)]), *row) for row in table]

    assert_same(keyed(rows), keyed(expected))


# Replication


@pytest.fixture
def published(db):
    with connect(db.url, user="admin") as admin:
        admin.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        yield db.table("t", ROWS)
        admin.execute("DROP PUBLICATION everything")


def test_a_published_model_changes(db, published):
    model = stored(db)
    assert db.sql("SELECT relreplident FROM pg_class WHERE oid = 'm_counts'::regclass") == [("d",)]
    model.predict_proba("t").to_view("scores")
    model.update("t").update("t").forget("t")
    assert db.sql("SELECT class, n FROM m_priors ORDER BY class") == [("a", 2), ("c", 4)]
    model = stored(db, "SELECT id, x, UPPER(y) AS y FROM t")
    assert_same(db.sql("SELECT * FROM scores"), model.predict_proba("t").fetchall())


@pytest.mark.parametrize(("key", "identity"), [("UNIQUE", "f"), ("PRIMARY KEY", "d")])
def test_a_published_table_is_refilled(db, published, key, identity):
    model = stored(db)
    model.predict("t").to_table("scores")
    db.sql(f"CREATE VIEW report AS SELECT COUNT(*) FROM scores; ALTER TABLE scores ADD {key} (id)")
    model.predict("SELECT * FROM t WHERE id > 0").to_table("scores", replace=True)
    assert db.sql("SELECT * FROM report") == [(2,)]
    assert db.sql("SELECT relreplident FROM pg_class WHERE oid = 'scores'::regclass") == [(identity,)]


def test_published_exports_run_again(db, published, folder):
    model = stored(db)
    for _ in range(2):
        assert_same(run(db, model.to_sql(train="t", score="t")), model.predict_proba("t").fetchall())
    build(db, files := model.to_dbt(folder, incremental="id", **RELATIONS))
    this = "m_dbt_settled_counts"
    hooks = [jinja2.Template(hook).render(this=this) for hook in compiled(files)[this].config["pre_hook"]]
    db.sql(";".join([*hooks, f"DELETE FROM {this}"]))  # as dbt's delete+insert does
    assert db.sql(f"SELECT COUNT(*) FROM {this}") == [(0,)]


# Collations

COLLATED = {
    "different": {"color": 'TEXT COLLATE "sv-x-icu"', "note": 'VARCHAR COLLATE "C"', "y": 'TEXT COLLATE "POSIX"'}
    | {"size": 'TEXT COLLATE "de-x-icu"', "day": 'TEXT COLLATE "fr-x-icu"', "town": "NAME"},
    "insensitive": dict.fromkeys(("color", "note", "y", "size", "day", "town"), "TEXT COLLATE blind"),
    "citext": dict.fromkeys(("color", "note", "y", "size", "day", "town"), "CITEXT"),
}


BLIND = "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"


@pytest.fixture(params=COLLATED)
def collated(db, request):
    """The same rows as `plain` and as `t`. Values and classes differ only in letter case, and numbers are text."""
    db.sql(f"{BLIND}; CREATE EXTENSION citext")
    columns = mixed(90, classes=("no", "No", "yes"))
    columns["color"] = [color and color.replace("O'Brien", "RED") for color in columns["color"]]
    columns["town"] = [f"{'tT'[at % 3 % 2]}own{at % 7}{at % 2}" for at in columns["id"]]  # too many to inline
    columns |= {name: [value and str(value) for value in columns[name]] for name in ("size", "day")}
    db.table("plain", columns), db.table("t", columns, COLLATED[request.param])


def test_collated_columns_are_exact_text(db, collated, tmp_path):
    features = [*every_kind(), sqlnb.Categorical("town"), sqlnb.Cross("town", "color")]
    options = {"features": features, "label_case": "keep"}
    model, reference = stored(db, **options), textbook(db, "plain", **options)
    assert sorted(model.classes) == ["No", "no", "yes"]
    for method in ("explain", "drift", "evaluate", "confusion_matrix"):
        assert_alike(getattr(model, method)("t").fetchall(), getattr(reference, method)("plain").fetchall())
    model.predict_proba("t", reasons=2).to_view("scores")
    assert_same(db.sql("SELECT * FROM scores"), reference.predict_proba("plain", reasons=2).fetchall())
    expected = reference.predict_proba("plain").fetchall()
    build(db, model.to_dbt(tmp_path / "models", incremental="id", **RELATIONS))
    for query in (model.to_sql(train="t", score="t"), model.to_sql(score="t", inline=True), "TABLE m_dbt_predictions;"):
        assert_same(run(db, query), expected)
    with db.con.transaction(), pytest.warns(match="uncommitted"):  # where values are checked ahead
        model.update("t").forget("plain")
    np.testing.assert_allclose(probabilities(model, "t"), probabilities(reference, "plain"), atol=1e-9)


def test_collated_columns_tune_and_validate_as_plain_ones(db, collated):
    options = {"target": "y", "features": ["color", "town", sqlnb.Text("note"), sqlnb.Binned("size")]}
    options["label_case"] = "keep"
    model, reference = (sqlnb.fit(db.con, source, **options) for source in ("t", "plain"))
    np.testing.assert_allclose(probabilities(model, "t"), probabilities(reference, "plain"), atol=1e-9)
    for group in (None, "town"):
        checks = (sqlnb.cross_validate(db.con, t, folds=2, group=group, tune=False, **options) for t in ("t", "plain"))
        assert_alike(*(check.fetchall() for check in checks))


def test_a_refit_mends_model_tables_that_ignore_case(db):
    stored(db, db.table("t", ROWS))
    db.sql(BLIND)
    for table in ("m_counts", "m_logprobs"):
        db.sql(f"ALTER TABLE {table} ALTER value TYPE TEXT COLLATE blind")
    db.table("t", {"id": range(20), "x": [f"{c}{at}" for c in "vV" for at in range(10)], "y": sorted("ab" * 10)})
    assert sorted(stored(db, features=["x"]).predict("t", keep=["id"]).fetchall()) == [
        (at, "ab"[at // 10], pytest.approx(2 / 3)) for at in range(20)
    ]


@pytest.mark.parametrize("is_read", [False, True])
def test_a_view_is_replaced_by_one_of_other_collations(db, is_read):
    model = stored(db, db.table("t", ROWS))
    db.table("swedish", ROWS, {"x": 'TEXT COLLATE "sv-x-icu"'})
    model.predict("t").to_view("scores")
    if is_read:
        db.sql("CREATE VIEW report AS SELECT x FROM scores")
    for source in ("swedish", "t"):
        model.predict(source).to_view("scores", replace=True)
        model.update("t")
        assert_same(db.sql("SELECT * FROM scores"), model.predict("t").fetchall())


# A pooler


def test_clients_share_a_session_through_pgbouncer(db):
    expected = stored(db, db.table("t", ROWS)).predict_proba("t").fetchall()
    with pgbouncer(db) as url, connect(url, prepare_threshold=0) as eager, connect(url) as usual:
        settings = usual.execute("SHOW ALL").fetchall()
        for con in [usual, eager] * 8:
            assert_same(sqlnb.load(con, "m").predict_proba("t").fetchall(), expected)
        for con in (usual, eager):
            model = sqlnb.fit(con, "t", target="y", exclude=["id"], name="m", replace=True).update("t")
            model.copy_to(con, name="copied", replace=True).predict("t").to_view("scores", replace=True)
            assert sum(map(len, list(model.predict("t").stream(2))[1:])) == 3
        assert usual.execute("SELECT name FROM pg_prepared_statements").fetchall() == []
        assert usual.execute("SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()").fetchall() == []
        assert usual.execute("SHOW ALL").fetchall() == settings


# Settings

SETTINGS = {
    "TimeZone": "Asia/Tokyo",
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "iso_8601",
    "extra_float_digits": "0",
    "standard_conforming_strings": "off",
    "backslash_quote": "off",
    "transform_null_equals": "on",
    "array_nulls": "off",
    "quote_all_identifiers": "on",
    "timezone_abbreviations": "Australia",
}
FRACTIONS = [0.1 + 0.2, 0.3, 1 / 3, -2e-13 / 3, 1e20 / 3, 18656542198788248.0]
START = datetime.datetime(2024, 3, 1, 20, 0, 0, 500_000)


def sensitive(db):
    """A table `t`, and features whose values some setting would spell or read differently."""
    moments = [START + datetime.timedelta(hours=7 * (at % 6)) for at in range(36)]
    columns = mixed(36) | {"fraction": FRACTIONS * 6, "path": ["a\\b", "é\\", "\\'"] * 12, "moment": moments}
    columns |= {"date": [moment.date() for moment in moments], "digits": ["1.5", "22", "3e2"] * 12}
    columns |= {"instant": [f"{moment}+00" for moment in moments], "span": ["1 day 02:00", "03:00"] * 18}
    db.table("t", columns, {"instant": "TIMESTAMPTZ", "span": "INTERVAL"})
    values = map(sqlnb.Categorical, ("fraction", "path", "moment", "date", "instant"))
    features = [*values, sqlnb.Categorical("instant", part="hour"), sqlnb.Gaussian("digits", weight=1e-12)]
    return [*every_kind(), *features]


def change(db, settings):
    for setting in settings.items():
        db.con.execute("SELECT set_config(%s, %s, false)", setting)


def test_sql_that_leaves_the_api_ignores_settings(db):
    model = stored(db, features=sensitive(db))
    results = {
        "scores": model.predict_proba("t", keep=["id"], reasons=3),
        "explained": model.explain(f"SELECT * FROM {db.schema}.t WHERE id = 2", keep=["id"]),
        "moved": model.drift("t"),
    }
    checks = []
    for name, result in results.items():
        result.to_view(name)
        checks += [(query, result.fetchall()) for query in (f"TABLE {db.schema}.{name}", result.sql)]
    run(db, model.to_sql(train="t"))
    expected = model.predict_proba("t", keep=["id"]).fetchall()
    for options in ({"inline": True}, {"name": f"{db.schema}.m_sql"}):
        query = model.to_sql(score=f"{db.schema}.t", keep=["id"], **options)
        assert query.isascii()  # so that it means the same in every client_encoding
        checks.append((query, expected))
    change(db, SETTINGS | {"search_path": ""})
    for query, expected in checks:
        assert_alike(db.sql(query), expected)


def test_values_keep_their_spelling(db):
    db.sql("SET TimeZone = 'UTC'")
    stored(db, features=sensitive(db))
    spelt = dict(db.sql("SELECT feature, ARRAY_AGG(DISTINCT value) FROM m_counts GROUP BY feature"))
    assert spelt["date"] == ["2024-03-01", "2024-03-02", "2024-03-03"]
    assert spelt["moment"][0] == spelt["instant"][0] == "2024-03-01 20:00:00.5"
    assert {"0.30000000000000004", "0.3", "-6.666666666666667e-14", "3.333333333333333e+19"} < set(spelt["fraction"])


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_the_api_ignores_settings(db, encoding):
    features = sensitive(db)
    reference = textbook(db, "t", features=features, time_zone="UTC")
    expected = reference.predict_proba("t", keep=["id", "span", "path", "date"]).fetchall()
    change(db, SETTINGS | {"client_encoding": encoding})
    with db.con.transaction(), pytest.warns(match="uncommitted"):
        settings = db.sql("SHOW ALL")
        model = stored(db, features=features, time_zone="UTC")
        assert db.sql("SHOW ALL") == settings
    assert_same(model.predict_proba("t", keep=["id", "span", "path", "date"]).fetchall(), expected)
    with pytest.raises(sqlnb.Error, match="'digits' holds é"):
        textbook(db, "SELECT y, 'é' AS digits FROM t", features=[sqlnb.Gaussian("digits")])


@pytest.mark.parametrize(
    ("setting", "zone"),
    [
        ("'europe/paris'", "Europe/Paris"),
        ("'CET'", "Europe/Brussels"),
        ("'EST'", "Etc/GMT+5"),
        ("5", "Etc/GMT-5"),
        ("INTERVAL '-08:00' HOUR TO MINUTE", "Etc/GMT+8"),
        ("'+05:00'", "Etc/GMT+5"),
        ("'UTC-3'", "Etc/GMT-3"),
        ("0", "UTC"),
    ],
)
def test_a_model_takes_the_hours_that_the_session_shows(db, setting, zone):
    db.table("t", ROWS | {"x": ["2024-07-01 12:00Z"] * 3}, {"x": "TIMESTAMPTZ"})
    db.sql(f"SET TIME ZONE {setting}; SET timezone_abbreviations = 'Australia'")
    assert stored(db, features=[sqlnb.Categorical("x", part="hour")]).spec.time_zone == zone
    hours = db.sql("SELECT DISTINCT value FROM m_counts WHERE feature <> 'y'")
    assert hours == db.sql("SELECT DISTINCT TO_CHAR(x, 'HH24:00') FROM t")


@pytest.mark.parametrize("trained", ["TIMESTAMPTZ", "TIMESTAMP"])
def test_an_export_reads_each_type_of_time_in_the_zone_of_the_model(db, trained):
    db.sql("SET TimeZone = 'Europe/Paris'; CREATE DOMAIN stamp AS TIMESTAMPTZ; CREATE DOMAIN clock AS TIMESTAMP")
    times = {"id": [0, 1], "x": ["2024-07-01 00:00", "2024-07-02 09:00"], "y": ["a", "b"]}
    features = [sqlnb.Categorical("x", part=part) for part in ("hour", "weekday")]
    model = stored(db, db.table("t", times, {"x": trained}), features=features)
    kinds = ("TIMESTAMPTZ", "TIMESTAMP", "DATE", "TEXT", "stamp", "clock")
    sources = [db.table(f"t{at}", times, {"x": kind}) for at, kind in enumerate(kinds)]
    expected = [model.predict_proba(source, keep=["id"]).fetchall() for source in sources]
    db.sql("SET TimeZone = 'Asia/Tokyo'")
    for source, rows in zip(sources, expected, strict=True):
        assert_same(run(db, model.to_sql(score=source, keep=["id"], inline=True)), rows)


# Views, grants and the user's connection


def test_views_of_all_kinds_live_through_refits(db):
    db.table("two", TWO), db.table("three", THREE)
    stored(db, "two").predict_proba("two").to_view("scores")
    db.sql("CREATE VIEW on_scores AS SELECT id, prob_c FROM scores; CREATE VIEW on_model AS SELECT * FROM m_logprobs")
    for source in ("three", "two", "SELECT * FROM three WHERE y <> 'a'"):
        model = stored(db, source)
        expected = probabilities(model, "two")
        assert db.sql("SELECT prob_c FROM on_scores ORDER BY id") == [(pytest.approx(p),) for p in expected[:, -1]]
        assert db.sql("SELECT logprob_c FROM on_model") == db.sql("SELECT logprob_c FROM m_logprobs")
        np.testing.assert_allclose(probabilities(sqlnb.load(db.con, "m"), "two"), expected)
    assert db.sql("SELECT DISTINCT prob_a FROM scores") == [(None,)]
    with pytest.raises(sqlnb.Error, match=r"on_scores.*Drop those first"):
        model.drop()
    assert sqlnb.load(db.con, "m").classes == ["b", "c"]


def test_replacing_a_table_keeps_the_views_on_it(db):
    model = stored(db, db.table("t", TWO))
    model.predict("t").to_table("scores")
    db.sql("CREATE VIEW report AS SELECT COUNT(*) FROM scores")
    model.predict("SELECT * FROM t WHERE id > 0").to_table("scores", replace=True)
    with pytest.raises(sqlnb.Error, match="report"):
        model.predict("t", keep=[]).to_table("scores", replace=True)
    assert db.sql("SELECT * FROM report") == [(2,)]


def test_a_user_who_may_only_read(db):
    import psycopg

    model = stored(db, db.table("t", TWO))
    model.predict_proba("t").to_view("live"), model.predict("t").to_table("scores")
    db.sql(f"GRANT USAGE ON SCHEMA {db.schema} TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA {db.schema} TO reader")
    model = stored(db, db.table("three", THREE))
    model.predict("t", keep=["id"]).to_table("scores", replace=True)
    with psycopg.connect(db.url, user="reader") as con:
        assert sqlnb.fit(con, "t", target="y", tune=False).classes == ["a", "c"]
        with pytest.raises(sqlnb.Error, match=r"permission denied|must be owner"):
            sqlnb.load(con, "m").update("t")
        con.read_only = True
        assert "m" in sqlnb.models(con)
        np.testing.assert_array_equal(probabilities(sqlnb.load(con, "m"), "t"), probabilities(model, "t"))
        with pytest.raises(sqlnb.Error, match="write access"):
            sqlnb.fit(con, "t", target="y")
        assert len(con.execute("SELECT prob_b FROM live JOIN scores USING (id)").fetchall()) == 3  # grants were kept


def test_the_connection_is_left_as_it_was(db):
    import psycopg

    db.table("t", NOTES)
    options = {"row_factory": psycopg.rows.dict_row, "cursor_factory": psycopg.ClientCursor}
    with closing(psycopg.connect(db.url, **options)) as con:
        model = sqlnb.fit(con, "t", target="y", exclude=["id"], tune=False, name="m")
        for read in (model.predict("t").fetchall, model.predict("t").arrow, lambda: list(model.explain("t").stream())):
            assert len(read()) and con.info.transaction_status.name == "IDLE"
        assert db.sql("SELECT COUNT(*) FROM m_priors") == [(2,)]
        settings = con.execute("SHOW ALL").fetchall()  # and now a transaction is open
        with pytest.raises(sqlnb.Error, match="division by zero"):
            model.predict("SELECT CAST(1 / id AS TEXT) AS body FROM t").fetchall()
        assert len(model.predict("t").fetchall()) == 2
        assert con.execute("SHOW ALL").fetchall() == settings


def test_the_command_line_keeps_the_password_to_itself(db):
    db.table("t", TWO)
    url, said = db.url.replace("analyst@", "analyst:s3cr%40et@"), ""
    fit = ["fit", "t", "--target", "y", "--name", "m", "--no-tune", "--db"]
    bad = [url.replace("/work", "/absent"), url + "&sslmode=maybe", url.replace("%40", "%zz")]
    for code, arguments in [(0, [*fit, url]), (1, [*fit, url]), *((1, ["models", "--db", other]) for other in bad)]:
        command = [sys.executable, "-c", "from sqlnb.cli import main; main()", *arguments]
        run = subprocess.run(command, capture_output=True, text=True)
        assert run.returncode == code, run.stderr
        said += run.stdout + run.stderr
    assert "s3cr" not in said + repr([db.sql(f"SELECT * FROM {name}") for name in db.objects()])
