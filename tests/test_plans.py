"""Every plan and every engine gives the same probabilities."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from exports import assert_same, run
from samples import every_kind, mixed, not_on_spark, probabilities, records, textbook, with_layers, with_plan

import sqlnb
from sqlnb.compiler.terms import CountedTerm, Entry
from sqlnb.compiler.terms.kinds import TERMS_BY_FEATURE
from sqlnb.spec import Feature
from sqlnb.spec.features import KINDS
from sqlnb.syntax import Steps, cast, sql


@pytest.mark.parametrize("alpha", [1, 0])
def test_all_plans_agree_with_duckdb(db, duck, alpha):
    for database in (db, duck):
        database.table("train", mixed())
        database.table("new", mixed(40, seed=1))
    reference = textbook(duck, "train", features=with_layers(), alpha=alpha)
    expected = probabilities(with_plan(reference, "aggregate"), "new")
    assert np.allclose(expected.sum(axis=1), 1) and len(np.unique(expected)) > 5
    model = sqlnb.fit(db.con, "train", spec=reference.spec, name="m")
    for plan, constants in [(None, True), ("lookup", False), ("aggregate", True)]:
        found = probabilities(with_plan(model, plan, constants), "new")
        np.testing.assert_allclose(found, expected, atol=1e-9, err_msg=f"{plan}, constants={constants}")


@not_on_spark
def test_inference_agrees_with_duckdb(db, duck):
    for database in (db, duck):
        database.table("train", mixed())
    features = [sqlnb.Binned("age", bins=4), ...]
    ours, reference = (textbook(database, "train", features=features) for database in (db, duck))
    assert ours.spec == reference.spec
    undated = [re.sub(r"\d{4}-.* UTC", "", model.summary()) for model in (ours, reference)]
    assert undated[0] == undated[1]
    assert len(ours.explain("train").fetchall()) == len(reference.explain("train").fetchall())
    assert (
        sorted(ours.predict("train", ["id"], reasons=2).fetchall())[0][3:]
        == (reference.predict("train", ["id"], reasons=2).fetchall()[0][3:])
    )
    ours.update("train").forget("train")
    np.testing.assert_allclose(probabilities(ours, "train"), probabilities(reference, "train"), atol=1e-9)


@pytest.mark.parametrize("extra", [{}, {"RowID": [7] * 120}], ids=["by rowid", "rowid hidden"])
def test_a_table_that_is_read_twice_scores_like_one_that_is_numbered(duck, extra):
    model = textbook(duck, duck.table("train", mixed() | extra), features=every_kind())
    result = model.predict_proba("train", keep=["id"])
    result.to_table("scores")
    assert ("rowid" in result.sql) == (not extra)
    found = [row[3:] for row in duck.sql("FROM scores ORDER BY id")]
    np.testing.assert_allclose(found, probabilities(model, "train"), atol=1e-12)


def test_a_source_that_differs_on_each_reading_is_read_once(db):
    db.table("t", {"body": ["up up", "down"], "y": ["a", "b"]})
    model = textbook(db, "t", features=[sqlnb.Text("body")])
    db.table("ids", {"id": range(200)})
    fickle = "SELECT CASE WHEN RANDOM() < 0.5 THEN 'up' ELSE 'down' END AS body FROM ids"
    model.predict(fickle, reasons=1).to_table("scores")
    assert set(db.sql("SELECT body, prediction FROM scores")) == {("up", "a"), ("down", "b")}


def test_many_classes_and_plain_numbers_take_faster_routes_to_the_same_answer(duck):
    duck.table("train", mixed(600, classes=tuple("abcdefghij")))
    duck.table("new", mixed(200, seed=1, classes=tuple("abcdefghijklm")))
    model = textbook(duck, "train", features=[*every_kind(), "age", "apples"])
    assert " AS b1 " in model.predict("new").sql
    found = probabilities(model, "new")
    np.testing.assert_allclose(found, probabilities(with_plan(model, "aggregate"), "new"), atol=1e-11)


@dataclass(frozen=True)
class Initial(Feature):
    column: str

    def read_as(self, found):
        return found


@dataclass(frozen=True, eq=False)
class InitialTerm(CountedTerm):
    @classmethod
    def of(cls, feature, spec):
        wording = "$name || ' starts with ' || $value"
        return [cls(feature.name, feature, formula="lidstone", wording=wording, tally_group="initials")]

    def read(self, inputs):
        return [inputs.add_plain(self, sql("LEFT($x, 1)", x=inputs.columns.value(self.feature.column, "text")))]

    def entries(self, values, dialect):
        return [Entry(self.name, values[0], cast(1, "DOUBLE"))]


def test_a_new_kind_of_feature_needs_only_its_two_classes(duck, monkeypatch):
    monkeypatch.setitem(KINDS, "initial", Initial)
    monkeypatch.setitem(TERMS_BY_FEATURE, Initial, InitialTerm.of)
    duck.table("t", mixed())
    duck.sql("CREATE VIEW initials AS SELECT * REPLACE (LEFT(note, 1) AS note) FROM t")
    textbook(duck, "t", features=[Initial("note"), "color", "size"], name="m").update("t")
    model = sqlnb.load(duck.con, "m")
    same = textbook(duck, "initials", features=[sqlnb.Categorical("note"), "color", "size"]).update("initials")
    np.testing.assert_allclose(probabilities(model, "t"), probabilities(same, "initials"), atol=1e-12)
    exported = run(duck, model.to_sql(score="t", keep=["id"], inline=True))
    assert_same(exported, same.predict_proba("initials", keep=["id"]).fetchall())
    assert_same(model.drift("t").fetchall(), same.drift("initials").fetchall())
    assert "note starts with g" in {row["reason"] for row in records(model.explain("t", keep=[]))}


def test_steps_of_one_name_stay_apart_in_the_single_with_clause_of_spark(duck):
    steps = Steps()
    first, second = (steps.add("s", sql("WITH own AS (SELECT $n AS n) SELECT n FROM own", n=n)) for n in (1, 2))
    query = steps.finish(sql("SELECT a.n, b.n FROM $first AS a CROSS JOIN $second AS b", first=first, second=second))
    assert duck.sql(query.sql("spark")) == [(1, 2)]
