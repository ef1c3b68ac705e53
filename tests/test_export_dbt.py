"""Real dbt builds the exports, on DuckDB and PostgreSQL. These tests need --dbt."""

import datetime
import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from databases import DuckDB
from exports import NAMES, TARGET, all_features, assert_same, awkward, awkward_features, unlabelled, weighted
from samples import mixed, textbook

import sqlnb

pytestmark = pytest.mark.engines("duckdb", "postgres")
EXAMPLE = Path(__file__).parents[1] / "examples" / "dbt"
RELATIONS = {"train": "source('raw', 'train')", "score": "{{ source('raw', 'fresh') }}"}


@pytest.fixture
def dbt(request, tmp_path):
    """Run dbt in the temporary folder, and return the status of each model and test."""
    program = Path(request.config.getoption("dbt"), "bin", "dbt").absolute()

    def command(*arguments):
        results = tmp_path / "target" / "run_results.json"
        results.unlink(missing_ok=True)
        environment = os.environ | {"DO_NOT_TRACK": "1"}
        done = subprocess.run([program, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True)
        print(done.stdout, done.stderr)
        assert "Deprecat" not in done.stdout
        return {r["unique_id"].split(".")[2]: r["status"] for r in json.loads(results.read_text())["results"]}

    return command


@pytest.fixture
def build(db, dbt, tmp_path):
    """Run dbt build in a project on `db`, and return what didn't pass."""
    if db.name == "duckdb":
        db.close()
        db.con = DuckDB(tmp_path / "work.duckdb").con
        schema, output = "main", {"path": "work.duckdb"}
    else:
        url, schema = urlsplit(db.url), db.schema
        output = {"host": url.hostname, "port": url.port, "user": url.username, "password": "", "dbname": "work"}
    files = {
        "dbt_project.yml": {"name": "shop", "profile": "shop"},
        "profiles.yml": {"shop": {"target": "t", "outputs": {"t": {"type": db.name, "schema": schema, **output}}}},
        "models/raw.yml": {
            "sources": [{"name": "raw", "schema": schema, "tables": [{"name": "train"}, {"name": "fresh"}]}]
        },
    }
    (tmp_path / "models").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))

    def command(*arguments):
        if db.name == "duckdb":
            db.close()
        statuses = dbt("build", *arguments)
        if db.name == "duckdb":
            db.con = DuckDB(tmp_path / "work.duckdb").con
        return {name: status for name, status in statuses.items() if status not in ("success", "pass")}

    return command


def errors(problems):
    return {name for name, status in problems.items() if status in ("fail", "error")}


def assert_follows(db, spec, keep=None):
    model = sqlnb.fit(db.con, "train", spec=spec)
    assert_same(db.sql("SELECT * FROM m_predictions"), model.predict_proba("fresh", keep=keep).fetchall())
    return model


def test_builds_follow_the_data_and_guard_it(db, build, tmp_path):
    db.table("train", weighted())
    db.table("fresh", unlabelled())
    model = textbook(db, "train", features=all_features(), weight="w")
    spec = model.spec
    model.to_dbt(tmp_path / "models" / "m", name="m", **RELATIONS)
    assert not errors(build())
    assert_follows(db, spec)
    held = f"SELECT {', '.join(spec.types)} FROM m_holdout_rows"
    rest = sqlnb.fit(db.con, f"SELECT {', '.join(spec.types)} FROM train EXCEPT ALL {held}", spec=spec)
    assert_same([row[:-1] for row in db.sql("SELECT * FROM m_metrics")], rest.evaluate(held).fetchall())

    before = db.sql("SELECT * FROM m_predictions")
    db.table("train", weighted(200, seed=5) | {"color": ["red", "mauve"] * 100})
    problems = build()
    assert not errors(problems) and problems["m_knows_every_category"] == "warn"
    assert_follows(db, spec)
    assert sorted(db.sql("SELECT confidence FROM m_predictions")) != sorted(row[-4:-3] for row in before)

    db.sql("UPDATE train SET y = 'later' WHERE id = 1")
    problems = build()
    assert errors(problems) == {"m_knows_every_class"} and problems["m_predictions"] == "skipped"
    db.sql("DELETE FROM train")
    assert errors(build()) == {"m_has_training_rows"}


def test_jinja_stays_text_and_limits_fail(db, build, tmp_path):
    db.table("train", awkward())
    db.table("fresh", awkward(seed=1) | {NAMES[3]: ["{{ x }}"] * 60, TARGET: awkward(61)[TARGET][1:]})
    model = textbook(db, "train", TARGET, features=awkward_features())
    spec, keep = model.spec, ["id", *NAMES]
    limits = {"min_accuracy": 0.9, "max_drift": 0.5}
    model.to_dbt(tmp_path / "models", name="m", test=RELATIONS["score"], keep=keep, **limits, **RELATIONS)
    assert errors(build()) == {"m_is_stable", "m_is_accurate_enough"}
    model = assert_follows(db, spec, keep)
    assert_same([row[:-1] for row in db.sql("SELECT * FROM m_metrics")], model.evaluate("fresh").fetchall())
    nodes = json.loads((tmp_path / "target" / "manifest.json").read_text())["nodes"]
    assert TARGET in nodes["model.shop.m_predictions"]["description"]


def test_incremental_equals_a_full_refresh(db, build, tmp_path):
    def arrive(rows, days):
        moments = [None if day is None else datetime.datetime(2024, 1, day) for day in days]
        db.table("train", {c: v[:rows] for c, v in (mixed(150) | {"at": moments}).items()})

    days = [1] * 40 + [None] * 5 + [2] * 45 + [3] * 30 + [None] * 5 + [4] * 25
    arrive(70, days)  # halfway through the second day
    db.table("fresh", mixed(30, seed=1))
    model = sqlnb.fit(db.con, "train", target="y", features=[sqlnb.Gaussian("size"), ...], exclude=["id", "at"])
    spec = model.spec
    model.to_dbt(tmp_path / "models", name="m", incremental="at", test=RELATIONS["score"], **RELATIONS)
    assert not errors(build())
    arrive(150, days)
    assert not errors(build())
    assert_follows(db, spec)

    arrive(150, days)
    db.sql('INSERT INTO train SELECT * FROM train WHERE "at" IS NOT NULL ORDER BY id LIMIT 3')  # late rows
    assert errors(build()) == {"m_counted_every_row"}
    assert not errors(build("--full-refresh"))
    assert_follows(db, spec)


def test_the_example_project(dbt, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.duckdb", "target"))
    assert set(dbt("build").values()) == {"success", "pass"}
    db = DuckDB(tmp_path / "shop.duckdb")
    model = sqlnb.fit(db.con, "customers", spec=EXAMPLE / "churn.json")
    assert_same(db.sql("FROM churn_dbt_predictions"), model.predict_proba("prospects").fetchall())
