"""Every plan and every engine gives the same probabilities."""

import numpy as np
import pytest
from samples import every_kind, mixed, probabilities, textbook, with_plan

import sqlnb


@pytest.mark.parametrize("alpha", [1, 0])
def test_all_plans_agree_with_duckdb(db, duck, alpha):
    for database in (db, duck):
        database.table("train", mixed())
        database.table("new", mixed(40, seed=1))
    reference = textbook(duck, "train", features=every_kind(), alpha=alpha)
    expected = probabilities(with_plan(reference, "aggregate"), "new")
    assert np.allclose(expected.sum(axis=1), 1) and len(np.unique(expected)) > 5
    model = sqlnb.fit(db.con, "train", spec=reference.spec, name="m")
    for plan, constants in [(None, True), ("lookup", False), ("aggregate", True)]:
        found = probabilities(with_plan(model, plan, constants), "new")
        np.testing.assert_allclose(found, expected, atol=1e-9, err_msg=f"{plan}, constants={constants}")


def test_inference_agrees_with_duckdb(db, duck):
    for database in (db, duck):
        database.table("train", mixed())
    features = [sqlnb.Binned("age", bins=4), ...]
    ours, reference = (textbook(database, "train", features=features) for database in (db, duck))
    assert ours.spec == reference.spec
    assert ours.summary() == reference.summary()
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
