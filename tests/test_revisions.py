"""Changes are all or nothing on the engines whose DDL does not roll back."""

import itertools

import pytest
from faults import Killed, at_each_statement, dying_after, is_write
from samples import THREE, TWO, stored, textbook

import sqlnb

with_revisions = pytest.mark.engines("spark", "trino")
on_spark = pytest.mark.engines("spark")


@with_revisions
def test_no_reader_sees_a_mixture_at_any_step_of_a_refit(db):
    db.table("two", TWO), db.table("three", THREE)
    stored(db, "two").predict("two", keep=[]).to_view("scores")
    seen, answers = [], []

    def look(text):
        if is_write(text):
            sizes = """SELECT (SELECT COUNT(*) FROM m_priors), (SELECT COUNT(DISTINCT class) FROM m_counts),
                (SELECT COUNT(*) FROM m_logprobs WHERE feature = 'x')"""
            seen.append((*db.sql(sizes)[0], len(sqlnb.load(db.con, "m").classes)))
            answers.append(sorted(db.sql("SELECT * FROM scores")))

    with at_each_statement(look):
        stored(db, "three")
    assert [sizes for sizes, _ in itertools.groupby(seen)] == [(2, 2, 2, 2), (3, 3, 3, 3)]
    assert len(list(itertools.groupby(answers))) == 2


@on_spark
def test_what_a_killed_fit_leaves_blocks_nothing(db):
    db.table("t", TWO)
    with pytest.raises(Killed), dying_after("sqlnb_m_priors"):
        stored(db, "t")
    assert sqlnb.models(db.con) == []
    with pytest.raises(Killed), dying_after("`m_meta`"):
        textbook(db, "t", exclude=["id"], name="m")
    model = sqlnb.load(db.con, "m").update("t")
    assert db.sql("SELECT SUM(n) FROM m_priors") == [(6,)]
    assert len([name for name in db.objects() if name.startswith("sqlnb_m_")]) == 3
    with pytest.raises(Killed), dying_after("`m_priors`"):
        model.drop()
    sqlnb.drop(db.con, "m")
    assert [row[1] for row in db.sql("SHOW TABLES") if not row[2]] == ["t"]


@with_revisions
def test_a_failed_or_overtaken_change_leaves_the_other_model(db):
    model = stored(db, db.table("t", TWO))
    objects = db.objects()

    def fail(text):
        if text.startswith("CREATE TABLE") and "sqlnb_m_logprobs" in text:
            raise OSError("No space left")

    def overtake(text):
        if text.startswith("CREATE TABLE") and "sqlnb_m_logprobs" in text:
            sqlnb.load(db.con, "m").forget("SELECT * FROM t WHERE id = 2")

    for action, message, n in [(fail, "No space left", 3), (overtake, "Try again", 2)]:
        with pytest.raises(sqlnb.Error, match=message), at_each_statement(action):
            model.update("t")
        assert db.sql("SELECT SUM(n) FROM m_priors") == [(n,)] and len(db.objects()) == len(objects)


@with_revisions
def test_replacing_a_table_never_loses_the_old_one(db):
    model = textbook(db, db.table("t", TWO), exclude=["id"])
    db.table("scores", {"old": [1]})
    objects = db.objects()

    def fail(text):
        if "RENAME TO" in text and "sqlnb_old" in text.partition("RENAME TO")[2]:
            raise OSError("No space left")

    broken = "CAST(raise_error('bad row') AS STRING)" if db.name == "spark" else "CAST(fail('bad row') AS VARCHAR)"
    with pytest.raises(sqlnb.Error, match="bad row"):
        model.predict(f"SELECT {broken} AS x").to_table("scores", replace=True)
    with pytest.raises(sqlnb.Error, match="No space left"), at_each_statement(fail):
        model.predict("t").to_table("scores", replace=True)
    assert db.sql("SELECT * FROM scores") == [(1,)] and db.objects() == objects
    model.predict("t").to_table("t", replace=True)
    assert len(db.sql("SELECT confidence FROM t")) == 3
