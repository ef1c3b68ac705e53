"""DuckDB's quick routes for bins, crosses and reasons give what the plain plan does."""

import numpy as np
import pandas as pd
import pytest
from exports import assert_same
from samples import every_kind, mixed, probabilities, textbook, with_layers, with_plan

import sqlnb
from sqlnb import Binned, Categorical, Cross

ODD = ["a × b", "∅", "×", "", "x|y", "it's", None]


@pytest.mark.parametrize("count", [25, 31, 32, 100])
def test_a_search_puts_each_number_in_its_bin(duck, count):
    edges = [at / 4 for at in range(count)]
    x = [*edges, *(np.nextafter(edge, -1) for edge in edges), 1e300, -1e300, None, float("nan"), float("inf")]
    duck.table("t", {"x": [v if v is None else float(v) for v in x], "y": ["ab"[at % 2] for at in range(len(x))]})
    textbook(duck, "t", features=[Binned("x", edges=edges)], name="m")
    found = duck.sql("SELECT SUM(n) FROM m_counts WHERE feature = 'x' AND value IS NOT NULL GROUP BY value")
    assert [n for (n,) in found] == [2] * (count + 1)  # one number at each end of each bin


def test_large_crosses_of_odd_categories_score_as_when_they_are_summed(duck):
    def rows(size, seed, odd):
        random = np.random.default_rng(seed)
        return {
            "id": range(size),
            "odd": [odd[at] for at in random.integers(len(odd), size=size)],
            "shop": random.integers(9 + seed, size=size).tolist(),
            "x": [None if value > 1.9 else value for value in random.normal(size=size).tolist()],
            "y": random.choice(list("abc"), size).tolist(),
        }

    duck.table("train", rows(3000, 0, ODD))
    duck.table("new", rows(300, 1, [*ODD, "unseen"]))
    fine, coarse = (Binned("x", edges=np.linspace(-2, 2, 41)[::step].tolist()) for step in (1, 4))
    crosses = [Cross("odd", fine, missing=True), Cross("odd", Categorical("shop"), coarse, missing=True)]
    model = textbook(duck, "train", features=[*crosses, Cross(Categorical("shop"), fine), "odd"])
    assert "sqlnb_array" in model.predict("new").sql
    found = probabilities(model, "new")
    np.testing.assert_allclose(found, probabilities(with_plan(model, "aggregate"), "new"), atol=1e-11)


@pytest.mark.parametrize("classes", [("no", "yes"), ("no", "yes", "maybe")])
@pytest.mark.parametrize("tune", [False, True])
def test_reasons_ranked_in_the_row_are_those_from_entries(duck, classes, tune):
    train = mixed(400, classes=classes)
    duck.table("train", train | {"twin": train["color"]})  # whose contributions tie
    new = mixed(60, seed=1, classes=classes)
    duck.table("new", new | {"twin": new["color"]})
    if tune:
        model = sqlnb.fit(duck.con, "train", target="y", exclude=["id"])
    else:
        model = textbook(duck, "train", features=[*with_layers(), "twin"])
    asked = [{"reasons": 4}, {"reasons": 2, "toward": "yes"}]
    assert "sqlnb_winner" in model.predict("new", reasons=1).sql
    found = [model.predict("new", ["id"], **options).fetchall() for options in asked]
    with_plan(model, "aggregate")
    for options, rows in zip(asked, found, strict=True):
        assert_same(rows, model.predict("new", ["id"], **options).fetchall())


def test_a_filter_on_a_view_or_a_macro_spares_the_other_rows(duck):
    duck.table("train", mixed())
    model = textbook(duck, "train", features=["age", "color"], name="m")
    # To score any other row would stop the query.
    duck.sql("CREATE TABLE new AS SELECT id, color, CASE id WHEN 7 THEN '40' ELSE 'old' END AS age FROM train")
    model.predict("new", ["id"], reasons=2).to_view("scored")
    expected = model.predict("FROM new WHERE id = 7", ["id"], reasons=2).fetchall()
    for rows in ("scored", "m_predict('new', reasons := 2)"):
        found = duck.sql(f"SELECT id, prediction, confidence, reason_1, reason_2 FROM {rows} WHERE id = 7")
        assert_same(found, expected)


def test_a_frame_keeps_its_order_and_its_columns(duck):
    model = textbook(duck, duck.table("train", mixed()), features=every_kind())
    frame = pd.DataFrame(mixed(300, seed=1)).sample(frac=1, random_state=0)
    columns = list(frame)
    scored = model.predict(frame).df()
    assert list(frame) == columns and list(scored) == [*columns, "prediction", "confidence"]
    assert scored["id"].tolist() == frame["id"].tolist()
