"""The worked examples give the answers that can be worked out by hand."""

import runpy
from pathlib import Path

import duckdb
import pytest
from pytest import approx
from samples import records

import sqlnb

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / name))


def test_shoppers():
    example = run("shoppers.py")
    (unsmoothed,), (smoothed,) = records(example["unsmoothed"]), records(example["smoothed"])
    assert unsmoothed["prob_Browser"] == approx(0.4118, abs=5e-5)
    assert unsmoothed["prob_Easy Sale"] == approx(0.5882, abs=5e-5)
    assert unsmoothed["prob_Big Sale"] == 0
    assert smoothed["prob_Big Sale"] > 0


def test_disease():
    (row,) = records(run("disease.py")["after_a_positive_test"])
    assert row["prediction"] is True
    assert row["prob_true"] == approx(0.753807, abs=5e-7)


def test_animals():
    unknown, with_teeth = records(run("animals.py")["sightings"])
    assert (unknown["prob_Fish"], unknown["prob_Parrot"], unknown["prob_Dog"]) == (approx(5 / 7), approx(2 / 7), 0)
    assert with_teeth["prob_Fish"] == 1


def test_churn(capsys):
    model = run("churn.py")["model"]
    assert model.classes == ["no", "yes"] and "customer_id" in model.spec.left_out
    assert "C20001" in capsys.readouterr().out


def test_the_invoices_are_what_their_script_writes(tmp_path):
    run("make_invoices.py")["write"](tmp_path / "invoices.csv")
    assert (tmp_path / "invoices.csv").read_text() == (EXAMPLES / "invoices.csv").read_text()


def test_the_invoices_show_what_the_tutorial_says():
    con, invoices = duckdb.connect(), EXAMPLES / "invoices.csv"
    by_row, by_time, by_customer = (
        sqlnb.cross_validate(con, invoices, target="paid_late", folds=3, **held_out).mean()["roc_auc"]
        for held_out in ({"group": "invoice_id"}, {"time": "issued_on"}, {"group": "customer_id"})
    )
    assert by_row - 0.02 > by_time > by_customer + 0.02 > 0.7
    assert sqlnb.fit(con, invoices, target="paid_late").spec.holdout.columns == ("customer_id",)
