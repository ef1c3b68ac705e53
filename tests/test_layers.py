"""Evidence at several resolutions, held out or not, and monotone bins, each against a plain count."""

import numpy as np
import pytest
from samples import not_on_spark, probabilities, textbook
from scipy.special import softmax
from sklearn.isotonic import IsotonicRegression

import sqlnb
from sqlnb import Binned, Categorical, Cross, Gaussian
from sqlnb.engines import engine_for
from sqlnb.storage import working
from sqlnb.syntax import sql
from sqlnb.training.tuning.coded import Coded
from sqlnb.training.tuning.forms import axes_of
from sqlnb.training.tuning.sample import draw
from sqlnb.training.tuning.slots import Cells, Slot
from sqlnb.training.tuning.weights import Weights

EDGES, DEPTHS = [-1, 0, 1], [1, 3, 2]


def rows(n, seed=0, classes=3):
    random = np.random.default_rng(seed)
    x, plan = random.normal(size=n), random.integers(3, size=n)
    y = (np.outer(x * (plan - 0.5), np.arange(classes)) + random.gumbel(size=(n, classes))).argmax(axis=1)
    return {"id": range(n), "x": x, "plan": [f"p{at}" for at in plan], "y": y}


def refinement(y, cells, parents, cell, parent, shares, parent_pseudo, pseudo):
    """ln P(class | cell) - ln P(class | parent), by counting."""

    def shrunk(chosen, toward, strength):
        return (np.bincount(y[chosen], minlength=3) + strength * toward) / (chosen.sum() + strength)

    above = shrunk(parents == parent, shares, parent_pseudo)
    return np.log(shrunk(cells == cell, above, pseudo) / above)


def test_layers_add_up_what_each_says_beyond_its_parent(db):
    train, new = rows(40), rows(60, seed=1)  # so few that some cells are empty
    db.table("train", train)
    db.table("new", new)
    layers = [((1, 1), (1, 0), 0.5, 3), ((1, 3), (1, 1), 0.25, 1), ((0, 2), (0, 0), 1, 0.5)]
    feature = Cross("plan", Binned("x", edges=EDGES, depths=DEPTHS), missing=True, alpha=2, weight=0.8, layers=layers)

    def cells(table, depths):
        edges = [edge for edge, depth in zip(EDGES, DEPTHS, strict=True) if depth <= depths[1]]
        parts = zip(table["plan"], np.digitize(table["x"], edges), strict=True)
        return np.array([f"{plan * depths[0]} {at}" for plan, at in parts])

    y, shares = train["y"], np.bincount(train["y"]) / 40
    scores = np.tile(np.log(shares), (60, 1))
    for depths, parent, weight, alpha in layers:
        for row, pair in enumerate(zip(cells(new, depths), cells(new, parent), strict=True)):
            said = refinement(y, cells(train, depths), cells(train, parent), *pair, shares, 2 * 3, alpha * 3)
            scores[row] += 0.8 * weight * said
    found = probabilities(textbook(db, "train", features=[feature]), "new")
    np.testing.assert_allclose(found, softmax(scores, axis=1), atol=1e-9)


@not_on_spark
@pytest.mark.parametrize("most_joins", [0, 60])
def test_held_out_evidence_is_that_of_a_refit_without_the_fold(db, most_joins, monkeypatch):
    db.table("train", rows(300))
    engine, gaussian = engine_for(db.con), Gaussian("x")
    monkeypatch.setattr(type(engine.dialect), "max_joins", most_joins)
    spec = textbook(db, "train", features=[Categorical("plan", missing=True), Binned("x", edges=EDGES)]).spec
    with engine.open("train") as source, working(engine) as scratch:
        sample = draw(source, spec, scratch)
        axes = axes_of(sample, ["plan", "x"], crosses=False)
        coded = Coded(sample, axes, [gaussian], scratch)
        grid = tuple((axis, axis.resolutions[0]) for axis in axes)
        cells = Cells(grid, alpha=2, parent=grid[:1], refined_alpha=3)
        slots = [Slot((cells,)), Slot((cells,), refined=True), Slot((gaussian,))]
        margins = Weights(coded, scratch, {}, slots)._margins
        query = sql("SELECT d0, d1, d2 FROM $margins ORDER BY row_id, rival", margins=margins)
        found = np.array(engine.rows(query), dtype=float).reshape(300, 2, 3)
        query = sql("SELECT y, fold, a0, a0 * 1000 + a1, x2 FROM $scored ORDER BY row_id", scored=coded.scored)
        y, fold, parents, codes, x = map(np.array, zip(*engine.rows(query), strict=True))

    shares = np.bincount(y) / 300
    assert len(set(fold)) == 8
    for row in range(300):
        rest = fold != fold[row]
        plain = np.log((np.bincount(y[rest & (codes == codes[row])], minlength=3) + 6 * shares) / shares)
        refined = refinement(y[rest], codes[rest], parents[rest], codes[row], parents[row], shares, 6, 9)
        own = [x[rest & (y == at)] for at in range(3)]
        smooth = [-np.log(each.std()) - (x[row] - each.mean()) ** 2 / each.var() / 2 for each in own]
        expected = np.array([plain, refined, smooth]).T
        np.testing.assert_allclose(found[row], np.delete(expected - expected[y[row]], y[row], axis=0), atol=1e-3)


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@not_on_spark
def test_monotone_bins_are_the_isotonic_regression_of_their_shares(db, direction):
    train, edges = rows(300, classes=2), np.arange(-1.5, 1.6, 0.25)
    db.table("train", train)
    db.table("new", {"id": range(len(edges) + 1), "x": [-2.0, *edges]})
    model = textbook(db, "train", features=[Binned("x", edges=edges, alpha=1, monotone=direction)], positive=1)
    bins = np.digitize(train["x"], edges)
    sizes, hits = np.bincount(bins) + 2, np.bincount(bins, train["y"]) + 2 * train["y"].mean()
    regression = IsotonicRegression(increasing=direction == "increasing")
    expected = regression.fit_transform(range(len(sizes)), hits / sizes, sample_weight=sizes)
    np.testing.assert_allclose(probabilities(model, "new")[:, 1], expected, atol=1e-7)


def test_a_monotone_column_stays_so_through_tuning_and_a_recount(duck):
    train = rows(2000, classes=2)
    duck.table("train", train)
    duck.table("more", train | {"x": np.where(train["x"] > 1, -train["x"], train["x"])})
    duck.table("new", {"id": range(180), "x": [*np.linspace(-3, 3, 60)] * 3, "plan": np.repeat(["p0", "p1", "p2"], 60)})
    model = sqlnb.fit(duck.con, "train", target="y", positive=1, exclude=["id"], monotone={"X": "increasing"})
    for _ in range(2):
        chances = probabilities(model, "new")[:, 1].reshape(3, 60)
        assert np.diff(chances).min() >= -1e-12
        assert (chances[:, -1] > chances[:, 0] + 0.05).all()
        model.update("more")
    duck.table("third", rows(30))
    with pytest.raises(sqlnb.Error, match="monotone needs two classes"):
        model.update("third")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"x": "up"}}, "direction of 'x'"),
        ({"monotone": ["x"]}, "maps columns to directions"),
        ({"monotone": {"plan": "increasing"}}, "Column 'plan' holds p., which is not a number"),
        ({"monotone": {"x": "increasing"}, "features": ["plan"]}, "must then list"),
        ({"monotone": {"x": "increasing"}, "features": [Gaussian("x"), ...]}, "no cross or other feature"),
        ({"monotone": {"x": "increasing"}, "features": [Cross("x", "plan"), ...]}, "no cross or other feature"),
        ({"crosses": False, "features": [Cross("x", "plan")]}, "allows no cross"),
    ],
)
def test_options_that_cannot_hold_are_refused(duck, options, message):
    with pytest.raises(sqlnb.Error, match=message):
        sqlnb.fit(duck.con, duck.table("train", rows(50, classes=2)), target="y", **options)


def test_each_set_of_columns_makes_one_feature_and_crosses_can_be_turned_off(duck):
    duck.table("train", rows(4000))
    crossed, plain = (sqlnb.fit(duck.con, "train", target="y", exclude=["id"], crosses=on) for on in (True, False))
    sets = [frozenset(feature.reads) for feature in crossed.spec.features]
    assert {"x", "plan"} in sets
    assert len(sets) == len(set(sets))
    assert sorted(feature.reads for feature in plain.spec.features) in ([("x",)], [("plan",), ("x",)])


def test_changes_to_a_layered_model_equal_a_fit_of_its_spec(duck):
    duck.table("train", rows(4000))
    duck.table("more", rows(500, seed=1))
    model = sqlnb.fit(duck.con, "train", target="y", exclude=["id"])
    assert any(getattr(feature, "layers", None) for feature in model.spec.features)
    before = probabilities(model, "more")
    whole = sqlnb.fit(duck.con, "SELECT * FROM train UNION ALL SELECT * FROM more", spec=model.spec)
    np.testing.assert_allclose(probabilities(model.update("more"), "more"), probabilities(whole, "more"), atol=1e-9)
    np.testing.assert_allclose(probabilities(model.forget("more"), "more"), before, atol=1e-9)
    merged = model.merge(sqlnb.fit(duck.con, "more", spec=model.spec))
    np.testing.assert_allclose(probabilities(merged, "more"), probabilities(whole, "more"), atol=1e-9)
