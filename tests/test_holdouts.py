"""Rows that belong together are found, and held out together in every estimate."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exports import build
from samples import not_on_spark

import sqlnb
from sqlnb.api import estimate
from sqlnb.spec import Holdout
from sqlnb.training import fitting
from sqlnb.training.inspection import repeats
from sqlnb.training.tuning import tuner
from sqlnb.training.validation import cross_validation, estimates

TEXTBOOK = {"target": "y", "tune": False}


def plain(n, seed=0, classes=2, luck=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, 2))
    scores = np.outer(x[:, 0], np.arange(classes)) + luck + random.gumbel(size=(n, classes))
    shops = [f"s{at}" for at in random.integers(200, size=n)]
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "shop": shops, "y": scores.argmax(axis=1)})


def repeated(rows, times):
    return rows.loc[rows.index.repeat(times)].reset_index(drop=True)


def visits(customers=400, each=6, **options):
    rows = repeated(plain(customers, **options).assign(customer=[f"c{at}" for at in range(customers)]), each)
    return rows.assign(amount=np.random.default_rng(1).normal(size=len(rows)))


def described_visits():
    """No column tells the customers apart by itself."""
    rows = visits(classes=3).drop(columns="customer")
    return rows.assign(a=(rows.a * 15).round(), b=(rows.b * 15).round(), shop=rows.shop.str[-1])


def days(count=100, each=30):
    day = np.repeat(np.arange(count), each)
    rows = plain(count * each, luck=np.random.default_rng(2).normal(size=(count, 2))[day])
    return rows.assign(at=pd.Timestamp("2024-01-01") + pd.to_timedelta(day * 24 + rows.index % 24, unit="h"))


def sessions():
    """Each user comes on one day, with a slight leaning of their own."""
    user = np.repeat(np.arange(300), 20)
    rows = plain(len(user), luck=np.random.default_rng(3).normal(size=(300, 2))[user] * 0.8)
    return rows.assign(user_id=user, at=pd.Timestamp("2024-01-01") + pd.to_timedelta(user // 2, unit="D"))


def oversampled():
    rows = plain(1500, luck=np.array([3, 0]))
    return repeated(rows, np.where(rows.y == 1, 10, 1))


def categories(n=5000):
    rows = plain(n, classes=3)
    return rows.assign(a=rows.a.round().astype(str), b=rows.b.round().astype(str)).drop(columns="shop")


def frequencies():
    return categories().groupby(["a", "b", "y"]).size().reset_index(name="n")


def smooth():
    x = np.repeat(np.arange(200), 10)
    return pd.DataFrame({"x": x, "noise": np.random.default_rng(0).normal(size=len(x)), "y": x // 50})


@pytest.fixture
def found(duck, monkeypatch):
    """The holdout that tuning is given."""

    class Seen(Exception):
        pass

    def tune(source, spec, *others):
        assert set(spec.holdout.reads) <= set(source.types)
        raise Seen(spec.holdout)

    def holdout(source, **options):
        with pytest.raises(Seen) as seen:
            sqlnb.fit(duck.con, source, target="y", **options)
        return seen.value.args[0]

    monkeypatch.setattr(tuner, "tune", tune)
    return holdout


@pytest.mark.parametrize(
    ("rows", "unit", "columns", "identifier"),
    [
        (visits, "groups", {"customer"}, "customer"),
        (lambda: visits().drop(columns=["customer", "a"]), "groups", {"b"}, None),
        (days, "days", {"at"}, None),
        (lambda: repeated(plain(300), 3).assign(id=range(900)), "copies", {"a", "b", "shop"}, None),
        (oversampled, "copies", {"a", "b", "shop"}, None),
        (lambda: plain(2000), "rows", set(), None),
        (sessions, "rows", set(), None),
        (smooth, "rows", set(), None),
        (categories, "rows", set(), None),
    ],
)
def test_the_key_is_found(found, rows, unit, columns, identifier):
    holdout = found(rows())
    assert (holdout.unit, set(holdout.columns), holdout.identifier) == (unit, columns, identifier)


def test_several_columns_make_a_key(found):
    holdout = found(described_visits())
    assert (holdout.unit, set(holdout.columns)) == ("groups", {"a", "b", "shop"})


def test_a_sample_finds_an_excluded_key_in_any_order_and_under_any_names(duck, found, monkeypatch):
    monkeypatch.setattr(repeats, "MOST_ROWS", 1000)
    duck.con.register("t", visits(1000))
    first = found("SELECT * FROM t", exclude=["customer"])
    assert (first.columns, first.identifier, first.redundancy) == (("customer",), None, pytest.approx(6, rel=0.2))
    renamed = "SELECT a AS z, b, shop, y, customer, amount FROM t ORDER BY amount"
    assert found(renamed, exclude=["customer"]) == first


def test_only_counts_are_frequencies(found):
    assert found(frequencies(), weight="n").frequencies
    survey = np.random.default_rng(0).integers(1, 500, 1000)
    assert not found(plain(1000).assign(w=survey), weight="w").frequencies
    assert not found(categories(1000).assign(w=survey), weight="w").frequencies
    assert not found(frequencies().assign(n=lambda rows: rows.n + 0.5), weight="n").frequencies


def test_what_is_given_stands_if_it_fills_the_folds(found):
    by_shop = found(visits(), group="SHOP")
    assert (by_shop.unit, by_shop.columns, by_shop.given, by_shop.identifier) == ("groups", ("shop",), True, None)
    assert found(visits(), group="shop", features=["shop", "a"]).identifier == "shop"
    assert found(days(8), time="at").unit == "days"
    assert found(plain(90).assign(week=np.arange(90) // 9), time="week").columns == ("week",)
    few = found(days(7), time="at")
    assert (few.unit, few.time) == ("rows", "at")


def test_a_textbook_fit_only_records_what_is_given(duck, monkeypatch):
    monkeypatch.setattr(fitting, "find_holdout", None)
    model = sqlnb.fit(duck.con, days(10), group="shop", time="at", **TEXTBOOK)
    assert "shop" not in model.spec.types
    assert sqlnb.Spec.from_json(model.spec.to_json()).holdout == model.spec.holdout
    assert "Held out together: rows with the same shop.\nEstimates are for later rows, by at." in str(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "y"}, "both the target and the time"),
        ({"time": "shop"}, "Column 'shop' holds .*, which is not a time"),
        ({"group": ["a", "b"]}, "the name of one column"),
        ({"time": "at"}, "5 folds need 6 different times in 'at', and there are 3"),
    ],
)
def test_bad_options(duck, options, message):
    with pytest.raises(sqlnb.Error, match=message):
        sqlnb.cross_validate(duck.con, plain(30).assign(at=np.arange(30) % 3), **options, **TEXTBOOK)


@pytest.mark.parametrize(
    ("rows", "new", "options", "words"),
    [
        (
            lambda: visits(1000, 3),
            lambda: visits(5000, 1, seed=1).assign(customer="new"),
            {"exclude": "shop"},
            "values of customer that",
        ),
        (oversampled, lambda: plain(9000, 1, luck=np.array([3, 0])), {}, "rows that it has not seen a copy of"),
        (frequencies, categories, {"weight": "n"}, "estimate, on 5,000 rows"),
    ],
)
def test_the_estimate_holds_on_new_rows(duck, rows, new, options, words):
    actual = sqlnb.fit(duck.con, rows(), **options, **TEXTBOOK).evaluate(new()).df().roc_auc[0]
    estimated = estimate(duck.con, rows(), **options, **TEXTBOOK)
    assert np.mean([fold.roc_auc for fold in estimated.folds]) == pytest.approx(actual, abs=0.04)
    assert words in str(estimated)


def test_a_sample_of_days_is_not_said_to_be_low(duck, monkeypatch):
    monkeypatch.setattr(estimates, "MOST_ROWS", 1000)
    text = str(estimate(duck.con, days(), features=["a"], **TEXTBOOK))
    assert "for days that it has not seen, on 1,000 rows" in text and "may be low" not in text


def test_folds_in_time_equal_refits_on_earlier_rows(duck):
    rows = days(12)
    day = (rows["at"] - rows["at"].min()).dt.days
    options = {"features": ["a"], **TEXTBOOK}
    folds = sqlnb.cross_validate(duck.con, rows, time="at", folds=2, **options).fetchall()
    for (_, *figures), start in zip(folds, (4, 8), strict=True):
        model = sqlnb.fit(duck.con, rows[day < start], **options)
        assert figures == pytest.approx(model.evaluate(rows[day.between(start, start + 3)]).fetchone())
    spec = sqlnb.fit(duck.con, rows, time="at", **options).spec
    assert "for later rows, on 300 rows" in str(estimate(duck.con, rows, spec=spec))


def test_each_fold_is_fitted_with_the_same_holdout(duck, monkeypatch):
    seen = []
    monkeypatch.setattr(fitting, "find_holdout", None)

    def tune(source, spec, *others):
        seen.append((spec.holdout.columns, spec.holdout.columns[0] in source.types, len(spec.features)))
        return replace(spec, features=spec.features[:1]), {}

    monkeypatch.setattr(tuner, "tune", tune)
    sqlnb.cross_validate(duck.con, visits(), target="y", exclude=["customer", "a", "b", "amount"], folds=2)
    assert seen == [(("customer",), True, 1)] * 2


def test_a_tuned_spec_brings_its_own_holdout(duck, monkeypatch):
    monkeypatch.setattr(cross_validation, "find_holdout", None)
    spec = sqlnb.fit(duck.con, visits(), features=["customer"], **TEXTBOOK).spec
    spec = replace(spec, tuned=True, holdout=Holdout("groups", ["customer"]))
    assert sqlnb.cross_validate(duck.con, visits(), spec=spec, folds=2).mean()["roc_auc"] == 0.5


def build_holdout(db, spec, folder):
    """Run the dbt models that judge by a holdout of the table t."""
    build(
        db,
        sqlnb.to_dbt(spec, folder, train="t", score="t", name="m", dialect=db.name),
        only="holdout|test_scores|metrics",
    )
    return db.sql("SELECT SUM(n) FROM m_holdout_counts WHERE feature = 'y'")[0][0]


def test_the_latest_rows_are_held_out_only_if_they_have_a_label(duck, folder):
    duck.table("t", {"week": range(100), "x": [1, 2] * 50, "y": ["a", "b"] * 25 + [None] * 50})
    spec = sqlnb.fit(duck.con, "t", target="y", features=["x"], time="week", tune=False).spec
    assert build_holdout(duck, spec, folder) == 40


def test_every_engine_finds_and_holds_out_groups(db, folder):
    db.table("t", visits(150, 4).to_dict("list"))
    options = {"features": ["customer"], **TEXTBOOK}
    assert sqlnb.cross_validate(db.con, "t", folds=2, **options).mean()["roc_auc"] == 0.5
    rest = build_holdout(db, sqlnb.fit(db.con, "t", group="customer", **options).spec, folder)
    assert db.sql("SELECT DISTINCT COUNT(*) FROM m_holdout_rows GROUP BY customer") == [(4,)]
    assert db.sql("SELECT n_rows, roc_auc FROM m_metrics") == [(600 - rest, 0.5)]


@not_on_spark
def test_dbt_holds_out_the_latest_days(db, folder):
    rows = days(10)
    db.table("t", rows.to_dict("list") | {"at": [at.to_pydatetime() for at in rows["at"]]})
    assert build_holdout(db, sqlnb.fit(db.con, "t", time="at", features=["a"], **TEXTBOOK).spec, folder) == 240
    assert sorted(db.sql("SELECT a FROM m_holdout_rows")) == sorted((a,) for a in rows.a[240:])


@not_on_spark
def test_dbt_deals_out_frequencies(db, folder):
    model = sqlnb.fit(db.con, db.table("t", frequencies().to_dict("list")), weight="n", **TEXTBOOK)
    rest = build_holdout(db, replace(model.spec, holdout=Holdout(frequencies=True)), folder)
    assert rest == pytest.approx(4000, rel=0.03)
    assert db.sql("SELECT roc_auc FROM m_metrics")[0][0] == pytest.approx(model.evaluate("t").fetchone()[5], abs=0.04)


def test_an_outlier_in_dbts_holdout_leaves_the_variance(duck, folder):
    y = np.arange(500) % 2
    x = np.random.default_rng(0).normal(3 * y)
    duck.table("t", {"x": [*x[:-1], 1e10], "y": y, "at": range(500)})
    spec = sqlnb.fit(duck.con, "SELECT * FROM t LIMIT 400", features=["x"], time="at", **TEXTBOOK).spec
    build_holdout(duck, spec, folder)
    assert duck.sql("SELECT accuracy FROM m_metrics")[0][0] > 0.88
