"""The default model: what tuning finds, what it leaves alone, and what must not change it."""

import numpy as np
import pytest
from samples import mixed, not_on_spark, probabilities, textbook
from scipy.optimize import minimize

import sqlnb
from sqlnb import Binned, Categorical, Counts, Cross, Gaussian
from sqlnb.engines import Engine
from sqlnb.training.tuning import sample
from sqlnb.training.tuning.newton import minimise


def fit(db, columns, **options):
    return sqlnb.fit(db.con, db.table("train", columns), target="y", **options)


def quality(db, model, columns):
    """Accuracy and log-loss."""
    found = probabilities(model, db.table("test", {"id": range(len(columns["y"])), **columns}))
    truth = np.array([model.classes.index(label) for label in columns["y"]])
    return np.mean(found.argmax(1) == truth), -np.mean(np.log(found[np.arange(len(truth)), truth].clip(1e-15)))


def customers(n, seed):
    """A smooth number, a threshold, a category and an interaction, and the log-loss that no model can beat."""
    random = np.random.default_rng(seed)
    x, age, plan, area = random.normal(size=n), random.integers(18, 80, n), *random.integers(4, size=(2, n))
    chance = 1 / (1 + np.exp(1.5 - x - 1.5 * (age >= 50) - 0.5 * plan + 2.5 * (plan == area)))
    y = random.random(n) < chance
    columns = {"x": x, "age": age, "plan": [f"p{v}" for v in plan], "area": [f"a{v}" for v in area], "y": y}
    return columns, -np.mean(np.log(np.where(y, chance, 1 - chance)))


def rows_of(columns, rows):
    return {name: [values[row] for row in rows] for name, values in columns.items()}


@pytest.fixture(scope="module")
def tables():
    return customers(2000, 0)[0], *customers(3000, 1)


def test_comes_near_the_best_possible_log_loss_and_its_spec_rebuilds_it(db, tables):
    train, test, best = tables
    before = db.objects()
    model = fit(db, train)
    assert quality(db, model, test)[1] < best + 0.025
    assert any({"plan", "area"} <= set(feature.reads) for feature in model.spec.features)
    again = sqlnb.fit(db.con, "train", spec=sqlnb.Spec.from_json(model.spec.to_json()))
    np.testing.assert_allclose(probabilities(again, "test"), probabilities(model, "test"), atol=1e-9)
    model.drop()
    again.drop()
    assert db.objects() == sorted([*before, "test", "train"])


@not_on_spark
def test_finds_an_interaction_of_columns_that_say_nothing_alone(db):
    x = np.random.default_rng(0).normal(size=(6, 3000))
    columns = {f"x{at}": values for at, values in enumerate(x)} | {"y": (x[1] > 0) ^ (x[4] > 0)}
    model = fit(db, rows_of(columns, range(2000)))
    assert quality(db, model, rows_of(columns, range(2000, 3000)))[0] > 0.95


def test_noise_and_copies_cost_under_two_percent(duck, tables):
    def cluttered(columns, seed):
        random, n = np.random.default_rng(seed), len(columns["y"])
        noise = {f"n{at}": random.normal(size=n) for at in range(10)}
        noise |= {f"c{size}": [f"v{v}" for v in random.integers(size, size=n)] for size in (2, 3, 5, 10, 50, 300)}
        return columns | noise, columns | {f"copy{at}": columns["x"] * (at + 2) for at in range(10)}

    train, test, _ = tables
    clean = quality(duck, fit(duck, train), test)[1]
    for more_train, more_test in zip(cluttered(train, 2), cluttered(test, 3), strict=True):
        model = fit(duck, more_train)
        assert quality(duck, model, more_test)[1] < 1.02 * clean
    assert sum(why.startswith("it repeats") for why in model.spec.left_out.values()) == 10


def test_many_weak_independent_columns_do_as_well_as_in_the_textbook_model(duck):
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.5
    columns = {f"x{at}": random.normal(size=3000) + 0.12 * y for at in range(100)} | {"y": y}
    train, test = rows_of(columns, range(800)), rows_of(columns, range(800, 3000))
    tuned = quality(duck, fit(duck, train), test)
    assert tuned[0] > quality(duck, textbook(duck, "train"), test)[0] - 0.02


def test_pure_noise_stays_close_to_the_priors(duck):
    random = np.random.default_rng(0)
    columns = {"x": random.normal(size=600), "c": random.choice(list("abc"), 600), "y": random.random(600) < 0.2}
    model = fit(duck, columns)
    found = probabilities(model, duck.table("test", {"id": range(600), **columns}))
    np.testing.assert_allclose(found[:, 1], columns["y"].mean(), atol=0.01)


@not_on_spark
def test_row_order_column_order_and_names_do_not_matter(db, tables, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 1200)
    train, test, _ = tables

    def renamed(columns):
        return {"y": columns["y"]} | {f"z{at}": columns[name] for at, name in enumerate(["area", "plan", "x", "age"])}

    shuffled = renamed(rows_of(train, np.random.default_rng(0).permutation(2000)))
    assert quality(db, fit(db, shuffled), renamed(test)) == pytest.approx(quality(db, fit(db, train), test), abs=1e-9)


@not_on_spark
def test_a_frequency_table_tunes_like_the_rows_it_sums(db):
    cells = [(a, b, y, 90 if (a == b) == y else 10 + a) for a in range(3) for b in range(3) for y in (False, True)]
    columns = dict(zip(("a", "b", "y", "n"), zip(*cells, strict=True), strict=True))
    summed = fit(db, columns, weight="n")
    expanded = rows_of(columns, np.repeat(range(len(cells)), columns["n"]))
    assert fit(db, expanded, exclude=["n"]).spec.features == summed.spec.features
    assert quality(db, summed, expanded)[0] > 0.85


@pytest.mark.parametrize("copies", ["all", "oversampled", "survey weights"])
def test_copies_of_a_row_are_not_taken_for_new_evidence(duck, tables, copies):
    train, test, best = tables
    weights = {
        "all": np.full(2000, 10),
        "oversampled": np.random.default_rng(0).integers(1, 6, 2000),
        "survey weights": np.random.default_rng(0).lognormal(8, 0.5, 2000),
    }
    assert quality(duck, fit(duck, train | {"n": weights[copies]}, weight="n"), test)[1] < best + 0.04


def test_a_small_sample_keeps_a_rare_class_and_the_probabilities_stay_true(duck, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 1000)
    random = np.random.default_rng(0)
    y = random.random(100_000) < 0.002
    columns = {"x": random.normal(size=len(y)) + 3 * y, "c": random.choice(list("abcd"), len(y)), "y": y}
    found = probabilities(fit(duck, columns), duck.table("test", {"id": range(len(y)), **columns}))[:, 1]
    assert found.sum() == pytest.approx(y.sum(), rel=0.25)
    assert found[y].mean() > 0.2


@not_on_spark
def test_settings_of_the_user_stay_as_set(db):
    given = [
        Categorical("color", weight=0.7, alpha=2, missing=False, shrink=False, exact=True),
        Gaussian("size"),
        Binned("age", edges=[30, 45]),
        Cross("flag", Categorical("code")),
        Counts(["apples", "pears"], event="complement"),
        sqlnb.Text("note", weight=0.25),
    ]
    priors = {"no": 0.7, "yes": 0.2, "maybe": 0.1}
    spec = fit(db, mixed(600), features=[*given, "day"], priors=priors).spec
    found = {feature.name: feature for feature in reversed(spec.features)}
    assert found["color"] == given[0]
    assert [type(f) for f in spec.features if "size" in f.reads] == [Gaussian]
    assert found["size"].weight > 0.3
    assert found["age"].edges == (30, 45)
    assert found["flag × code"].weight > 0
    assert found["counts of apples, pears"].event == "complement"
    assert found["note"].weight == 0.25
    assert spec.priors == priors


def test_alpha_applies_to_every_feature(duck, tables):
    assert {f.alpha for f in fit(duck, tables[0], alpha=3).spec.features if not isinstance(f, Gaussian)} == {3}


def test_a_missing_value_is_evidence(duck):
    random = np.random.default_rng(0)
    y = random.random(500) < 0.5
    columns = {"x": [None if random.random() < 0.1 + 0.8 * label else random.random() for label in y], "y": y}
    assert quality(duck, fit(duck, columns), columns)[0] > 0.85


def test_whole_numbers_whose_order_means_nothing_become_categories(duck):
    random = np.random.default_rng(0)
    shop = random.integers(200, size=4000)
    columns = {"shop": shop, "y": (random.random(200) < 0.5)[shop] ^ (random.random(4000) < 0.1)}
    assert quality(duck, fit(duck, rows_of(columns, range(3000))), rows_of(columns, range(3000, 4000)))[0] > 0.87


def test_a_tiny_table_gets_the_textbook_model(duck):
    columns = rows_of(mixed(), range(15))
    model = fit(duck, columns, exclude=["id"])
    expected = probabilities(textbook(duck, "train", exclude=["id"]), "train")
    np.testing.assert_allclose(probabilities(model, "train"), expected, atol=1e-9)
    assert "too few to tune on" in str(model)


def test_a_near_perfect_column_is_named_as_a_possible_leak(duck, tables):
    train = tables[0]
    refunded = train["y"] ^ (np.arange(2000) % 200 == 0)
    notes = fit(duck, train | {"refunded": refunded}).spec.notes
    assert notes == ("Possible leak: refunded alone predicts y almost perfectly.",)


def test_many_classes(duck):
    random = np.random.default_rng(0)
    y = random.integers(60, size=4000)
    columns = {"a": y // 6 + random.normal(0, 0.2, 4000), "b": [f"v{v}" for v in y % 6], "y": y}
    columns["again"] = columns["a"] + random.normal(0, 0.05, 4000)
    accuracy, loss = quality(duck, fit(duck, rows_of(columns, range(3000))), rows_of(columns, range(3000, 4000)))
    assert accuracy > 0.95
    assert loss < 0.15


def test_statements_and_what_they_return_are_bounded(duck, monkeypatch):
    sizes, run = [], type(sqlnb.engines.engine_for(duck.con)).rows

    def rows(engine: Engine, query):
        sizes.append(len(found := run(engine, query)))
        return found

    duck.table("train", customers(20_000, 0)[0])
    monkeypatch.setattr(type(sqlnb.engines.engine_for(duck.con)), "rows", rows)
    sqlnb.fit(duck.con, "train", target="y")
    assert len(sizes) <= 60
    assert max(sizes) < 600


def test_newton_finds_the_bounded_minimum():
    random = np.random.default_rng(0)
    margins = random.normal(size=(300, 6)) + random.normal(size=(300, 1)) + [-1, -0.5, 1, 0, -0.2, 2]

    def measure(x, known=None):
        p = 1 / (1 + np.exp(-margins @ x))
        return -np.log1p(-p).sum(), p @ margins, (margins.T * p * (1 - p)) @ margins if known is None else known

    expected = minimize(lambda x: measure(x)[0] + x @ x, np.zeros(6), bounds=[(0, None)] * 6).x
    found = minimise(measure, np.full(6, 2.0), lower=np.zeros(6), ridge=np.full(6, 2.0), steps=20).point
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert (found == 0).sum() == (expected == 0).sum() > 0
