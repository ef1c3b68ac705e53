"""Cells that a driver, a type or a parser would misread."""

import json

import numpy as np
import pandas as pd
import pytest
from samples import probabilities, textbook

import sqlnb
from sqlnb.engines import engine_for
from sqlnb.syntax import column, select, table

IOS, WEB = {"os": "ios"}, {"os": "web"}
ROWS = 3000  # of which DuckDB looks at every third


def with_devices(cells):
    return pd.DataFrame({"id": range(len(cells)), "device": cells, "y": ["a", "b"] * (len(cells) // 2)})


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, ""], ids=repr)
def test_a_blank_among_dicts_is_missing(duck, blank):
    frame = with_devices([blank, WEB, IOS, WEB, IOS, blank])
    model = textbook(duck, frame, exclude=["id"])
    assert [feature.name for feature in model.spec.features] == ["device.os"]
    np.testing.assert_allclose(probabilities(model, frame)[:3, 0], [0.5, 0.25, 0.75])


@pytest.mark.parametrize(
    ("usual", "rare", "field", "expected"),
    [
        ({"os": None}, IOS, "device.os", "ios"),
        ({"os": np.nan}, IOS, "device.os", "ios"),
        (IOS, {"os": "ios", "maker": "é"}, "device.maker", "é"),
        ({"size": 1}, {"size": np.float32(2.5)}, "device.size", "2.5"),
        ({"on": np.True_}, {"app": IOS, "tags": np.array([1]), "gap": pd.NaT}, "device.app.os", "ios"),
    ],
    ids=["None", "NaN", "new key", "fraction", "nested"],
)
def test_a_rare_dict_keeps_its_fields(duck, usual, rare, field, expected):
    frame = with_devices([usual, rare, None, *[usual] * (ROWS - 3)])
    textbook(duck, frame, features=[sqlnb.Categorical(field)], name="m")
    assert duck.sql(f"SELECT class, n FROM m_counts WHERE value = '{expected}'") == [("b", 1)]


def test_dicts_that_share_no_type_keep_their_fields(duck):
    frame = with_devices([{"app": IOS, "size": 1}, {"app": WEB}, {"app": np.nan}, None] * 2)
    assert "device.app.os" in [feature.name for feature in textbook(duck, frame).spec.features]


def test_dicts_of_one_type_come_back_as_dicts(duck):
    frame = with_devices([IOS, WEB, None, WEB])
    assert textbook(duck, frame).predict(frame, keep=["device"]).fetchone()[0] == IOS


@pytest.mark.parametrize("tune", [False, True])
def test_a_nul_in_a_class_is_refused(duck, tune):
    frame = pd.DataFrame({"c": ["p", "q"] * 100, "y": ["a", "b\0c"] * 100})
    with pytest.raises(sqlnb.Error, match=r"'b\\x00c' of 'y' holds a NUL"):
        sqlnb.fit(duck.con, frame, target="y", tune=tune)


def test_an_update_brings_no_nul_into_the_classes(duck):
    model = textbook(duck, pd.DataFrame({"c": ["p", "q"], "y": ["a", "b"]}))
    with pytest.raises(sqlnb.Error, match="holds a NUL"):
        model.update(pd.DataFrame({"c": ["p"], "y": ["a\0"]}))
    assert model.classes == ["a", "b"]


@pytest.mark.engines("duckdb", "postgres")
def test_a_class_beyond_bigint_is_named(db):
    def source(kind, large):
        return f"SELECT 'p' AS c, CAST({large} AS {kind}) AS y UNION ALL SELECT 'q', CAST(5 AS {kind})"

    for kind in ["DECIMAL(20, 0)", *(["UBIGINT", "HUGEINT"] if db.name == "duckdb" else [])]:
        assert textbook(db, source(kind, 2**63 - 1)).classes == [5, 2**63 - 1]
        with pytest.raises(sqlnb.Error, match=f"Column 'y' holds {2**63}, which is not within BIGINT's range"):
            textbook(db, source(kind, 2**63))


def nested(depth):
    return '{"a": "x", "b": ' + "[" * depth + "]" * depth + "}"


VALID = [
    '{"a":"x"}',
    ' {\n\t"b" : [ ] , "c" : { } ,\r\n "a" : "x" } ',
    r'{"b": [-0.5e+10, 0, true, false, null, {"": "}]\"\\\/\n"}], "a": "x"}',
    json.dumps({"é😀": "é😀", "a": "x"}),
    *map(nested, (6, 7, 8, 30)),
]
NOT_VALID = [
    *('{"a": x}', '{"a": "x" "b": 1}', '{"a": "x"} {"a": "x"}', '{"a": "x", "b": {"c": 1}', '{"a": "x"}}', '{"a"}'),
    *('{"a": "x", 1: 2}', '{"a": "x", "b": [1}]}', '{"a": "x", "b": ["c": 1]}', '{"a": "}', '{"a": "\n"}', "", "0"),
    *(f'{{"a": "x", "b": {bad}}}' for bad in ("01", "1.", "1 2", "tr ue", "None", "-[]", r'"\q"', r'"\ud83d"', '"\t"')),
]


@pytest.mark.engines("duckdb", "postgres")
def test_text_that_is_nearly_json_has_no_fields(db):
    # DuckDB reads these, and JSONB can't hold them.
    refused = ['{"a": "x",}', *(f'{{"a": "x", "b": {bad}}}' for bad in ("NaN", r'"\u0000"', "1e999999"))]
    texts = [*VALID, *NOT_VALID, *(refused if db.name == "postgres" else [])]
    engine, source = engine_for(db.con), db.table("t", {"d": texts})
    found = engine.rows(select([column("d"), engine.dialect.json_field(column("d"), ["a"])], table(source)))
    assert dict(found) == dict.fromkeys(texts) | dict.fromkeys(VALID, "x")


@pytest.mark.engines("duckdb", "postgres")
def test_a_broken_object_is_missing_in_a_fit_and_in_its_scores(db):
    cells = [*map(json.dumps, [IOS, WEB] * 20), '{"os": ios}', '{"os": "web" "size": 1}']
    model = textbook(db, db.table("t", with_devices(cells).to_dict("list")), exclude=["id"])
    np.testing.assert_allclose(probabilities(model, "t")[-3:, 0], [1 / 22, 0.5, 0.5])
