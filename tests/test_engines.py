"""The servers agree with DuckDB, and models move between engines."""

import itertools
import subprocess
import sys
import unicodedata
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from databases import Postgres
from faults import at_each_statement
from samples import THREE, TWO, every_kind, mixed, probabilities, stored, textbook

import sqlnb
from sqlnb.dialects.dialect import EMOJI, UNSPACED
from sqlnb.engines import engine_for
from sqlnb.syntax import column, select, table

warehouses = pytest.mark.engines("postgres", "spark", "trino")
on_postgres = pytest.mark.engines("postgres")
on_spark = pytest.mark.engines("spark")


def agree(db, duck, columns, **options):
    """Fit on both, check that the probabilities agree, and return db's model."""
    ours, reference = (textbook(database, database.table("t", columns), **options) for database in (db, duck))
    expected = probabilities(reference, "t")
    np.testing.assert_allclose(probabilities(ours, "t"), expected, atol=1e-9)
    assert len(np.unique(expected.round(6))) > 2
    return ours


def texts():
    """Prose, then each character up to Unicode 13's emoji between letters, and accents in every order."""
    yield from [
        "Naïve İstanbul ΟΔΟΣ, STRAẞE; don't x_1 3.14",
        "Привет, мир! हिन्दी भाषा",
        "你好，世界 カタカナ、ひらがな",
    ]
    yield from ["한국어 Tiếng Việt", "مُحَمَّد שָׁלוֹם", "தமிழ் கொடு বাংলা ভালো", "ภาษาไทย ที่นี่", "a\tb\nc\\d 👍🏽e ½ Ⅳ", "", " "]
    old = unicodedata.ucd_3_2_0
    known = [c for c in map(chr, [*range(1, 0x3400), *range(0xF900, 0x10500)]) if old.category(c) != "Cn"]
    for start in range(0, len(known), 40):
        yield " ".join(f"a{c}b" for c in known[start : start + 40])
    yield " ".join(c + "".join(marks) for c in "eêα" for marks in itertools.permutations("\u0323\u0302\u0301\u0345", 3))


@warehouses
def test_the_same_words_in_every_script(db, duck):
    documents = [form for text in texts() for form in (text, unicodedata.normalize("NFD", text))]

    def words(database):
        engine, source = engine_for(database.con), database.table("t", {"at": range(len(documents)), "d": documents})
        rows = engine.rows(select([column("at"), engine.dialect.words(column("d"), UNSPACED + EMOJI)], table(source)))
        return [found for _, found in sorted(rows)]

    found, expected = words(db), words(duck)
    assert found[::2] == found[1::2]
    assert {word for a, b in zip(found, expected, strict=True) for word in set(a) ^ set(b)} == set()
    assert found == expected


def wide(count):
    """`count` columns of each kind. Each says little, so that the probabilities stay away from 0 and 1."""
    random, n = np.random.default_rng(0), 40
    draws = {"categories": random.choice(list("abc"), (count, n)), "flags": random.random((count, n)) < 0.5}
    draws |= {"numbers": random.normal(size=(count, n)), "counts": random.poisson(2, (count, n))}
    draws |= {"texts": random.choice(["so so", "not so good", "good"], (count, n))}
    return draws, {"id": range(n), "y": ["a", "b"] * (n // 2)}


KINDS = {
    "categories": ("categories", sqlnb.Categorical),
    "flags": ("flags", sqlnb.Bernoulli),
    "numbers": ("numbers", sqlnb.Gaussian),
    "bins": ("numbers", lambda name, **options: sqlnb.Binned(name, bins=3, **options)),
    "texts": ("texts", sqlnb.Text),
    "counts": ("counts", None),
}


def wide_model(db, duck, kind, count):
    (draws, rest), (values, feature) = wide(count), KINDS[kind]
    columns = {f"c{at}": list(drawn) for at, drawn in enumerate(draws[values])}
    features = [feature(c, weight=0.05) for c in columns] if feature else [sqlnb.Counts(list(columns), weight=0.05)]
    return agree(db, duck, columns | rest, features=features)


@warehouses
def test_500_features_of_mixed_kinds(db, duck, usual_plans):
    (draws, rest), statements = wide(125), []
    kinds = {kind: KINDS[kind] for kind in ("categories", "flags", "numbers", "bins")}
    columns = {f"{kind}{at}": list(row) for kind, (values, _) in kinds.items() for at, row in enumerate(draws[values])}
    features = [feature(f"{kind}{at}", weight=0.05) for kind, (_, feature) in kinds.items() for at in range(125)]
    with at_each_statement(statements.append):
        agree(db, duck, columns | rest, features=features)
    if db.name == "spark":
        assert sum(text.count(f"`{db.schema}`.`t`") for text in statements) <= 10


@on_postgres
@pytest.mark.parametrize("kind", KINDS)
def test_500_features_of_one_kind(db, duck, kind):
    assert len(wide_model(db, duck, kind, 500).spec.types) == 501


@on_postgres
def test_1500_columns(db, duck):
    model = wide_model(db, duck, "categories", 1500)
    model.predict_proba("t").to_table("scores")
    assert db.sql("SELECT id, c7, c1499 FROM scores ORDER BY id") == db.sql("SELECT id, c7, c1499 FROM t ORDER BY id")
    assert len(model.predict("SELECT * FROM t", reasons=1).fetchone()) == 1502 + 3
    assert len(model.explain("SELECT * FROM t WHERE id = 0", keep=["id"]).fetchall()) == 1501


@on_postgres
def test_1000_classes(db, duck):
    ids = range(3000)
    columns = {"id": ids, "x": [f"v{at % 1000 // 20}" for at in ids], "y": [f"k{at % 1000}" for at in ids]}
    for database in (db, duck):
        database.table("t", columns | {"size": [at % 1000 + at / 1e3 for at in ids]})
    ours, reference = (stored(database, "t") for database in (db, duck))
    few = "SELECT * FROM t WHERE id < 5"
    np.testing.assert_allclose(probabilities(ours, few), probabilities(reference, few), atol=1e-9)
    assert ours.update(few).predict(few, keep=[], reasons=1).fetchone()[2]
    assert len(ours.explain(few).fetchall()) == 15


@warehouses
def test_a_large_model_moves_there_and_back(db, duck):
    columns = mixed(60) | {"note": [" ".join(f"w{at * n} é{n}" for n in range(300)) for at in range(60)]}
    for database in (db, duck):
        database.table("t", columns)
    model = textbook(duck, "t", features=[*every_kind()[:7], sqlnb.Text("note", ngrams=2, weight=0.01)])
    there = model.copy_to(db.con, name="m")
    assert db.sql("SELECT COUNT(*) FROM m_counts")[0][0] > 30_000
    expected = probabilities(model, "t")
    for copy in (sqlnb.load(db.con, "m"), there.copy_to(duck.con)):
        np.testing.assert_allclose(probabilities(copy, "t"), expected, atol=1e-9)


@on_spark
def test_a_model_moves_between_the_warehouses(db, postgres_url):
    with closing(Postgres(postgres_url)) as postgres:
        model = stored(postgres, postgres.table("t", THREE))
        back = model.copy_to(db.con).copy_to(postgres.con, name="back")
        np.testing.assert_allclose(probabilities(back, "t"), probabilities(model, "t"), atol=1e-9)


@pytest.mark.engines("postgres", "spark")
def test_schemas_and_catalogs_in_names(db):
    other, catalog = db.schema + "_other", {"postgres": "work", "spark": "spark_catalog"}[db.name]
    db.sql(f"CREATE SCHEMA {other}")
    db.table("t", TWO)
    stored(db, f"{catalog}.{db.schema}.T", name=f"{catalog}.{other}.Churn")
    assert f"{other}.churn" in sqlnb.models(db.con)
    model = sqlnb.load(db.con, f"{other}.churn")
    model.predict(f"{db.schema}.t").to_table(f"{other}.scores")
    assert db.sql(f"SELECT prediction FROM {other}.scores WHERE id = 1") == [("c",)]
    model.drop()
    db.sql(f"DROP TABLE {other}.scores")
    db.sql(f"DROP SCHEMA {other}")  # which is empty


ON_EXECUTORS = """
from databases import DuckDB, Spark, spark_session
from test_engines import agree, every_kind, mixed

with spark_session("local-cluster[2,1,1024]", **{"spark.scheduler.minRegisteredResourcesRatio": "1"}) as session:
    agree(Spark(session), DuckDB(), mixed(), features=every_kind(), name="m")
    assert session.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3
"""


@on_spark
def test_on_separate_executor_processes(db):
    run = subprocess.run([sys.executable, "-c", ON_EXECUTORS], cwd=Path(__file__).parent, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()[-3000:]
