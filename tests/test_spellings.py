"""What a file's cells mean: offsets, the spellings that a model remembers, and legacy encodings."""

import datetime
import json
import time
from zoneinfo import ZoneInfo

import duckdb
import openpyxl
import pytest
from click.testing import CliRunner

import sqlnb
from sqlnb.cli import main
from sqlnb.compiler.columns import Columns, as_text
from sqlnb.engines import engine_for
from sqlnb.errors import Error
from sqlnb.files import File, write_file, write_rows
from sqlnb.files.cells import SAMPLE_ROWS
from sqlnb.spec import Reading
from sqlnb.storage import opened
from sqlnb.syntax import select

FEBRUARY, JANUARY = "2024-02-01", "2024-01-02"  # the two readings of 01/02/2024


@pytest.fixture(scope="module")
def con():
    with duckdb.connect() as con:
        con.execute("SET TimeZone = 'Asia/Tokyo'")
        yield con


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return File(tmp_path / name, **options)

    return save


def read(con, file, types=None, spellings=None):
    """The source, and its rows as the model reads them, in text. The model's zone is Paris."""
    engine = engine_for(con)
    with opened(engine, file, Reading(types or {}, "Europe/Paris", spellings or {}), keep=None) as source:
        columns = Columns(source, Reading(types or source.types, "Europe/Paris"), engine.dialect)
        cells = [as_text(columns.value(name), kind, engine.dialect) for name, kind in columns.types.items()]
        return source, engine.rows(select(cells, columns.relation))


def column(con, file, kind=None):
    source, rows = read(con, file, kind and {"x": kind})
    return source.types["x"], [row[0] for row in rows]


def lines(cells):
    return "x,y\n" + "".join(f"{cell},a\n" for cell in cells)


# Offsets

TIMES = {
    "2024-01-31 03:00:00+05:00": "2024-01-30 23:00:00",
    "2024-01-31T03:00:00Z": "2024-01-31 04:00:00",
    "2024-07-31T03:00-0330": "2024-07-31 08:30:00",
    "2024-01-31 03:00:00.000 +05": "2024-01-30 23:00:00",
    "2024-01-31 03:00 UTC": "2024-01-31 04:00:00",
    "2024-01-31 03:00:00": "2024-01-31 03:00:00",
    "2024-01-31": "2024-01-31 00:00:00",
}


@pytest.mark.parametrize("kind", [None, "date", "timestamp", "instant"])
def test_an_offset_names_an_instant(con, save, kind):
    expected = [local[:10] if kind == "date" else local for local in TIMES.values()]
    assert column(con, save(lines(TIMES)), kind) == ("instant", expected)


def test_offsets_in_json_lines(con, save):
    file = save("\n".join(json.dumps({"x": cell}) for cell in TIMES), "a.jsonl")
    assert column(con, file) == ("instant", list(TIMES.values()))


@pytest.mark.parametrize(("early", "kind"), [("2024-01-31", None), ("2024-01-31 00:00:00", "timestamp")])
def test_a_late_offset_counts(con, save, early, kind):
    found, cells = column(con, save(lines([early] * (SAMPLE_ROWS + 9) + ["2024-01-31 03:00:00+05:00"])), kind)
    assert (found, cells[0], cells[-1]) == ("instant", "2024-01-31 00:00:00", "2024-01-30 23:00:00")


def test_a_late_zone_name_is_not_dropped(con, save):
    with pytest.raises(Error, match=r"EST.*not a date"):
        column(con, save(lines(["2024-01-31 00:00:00"] * (SAMPLE_ROWS + 9) + ["2024-01-31 03:00:00 EST"])))


def test_a_time_without_an_offset_is_the_models_local_time(con, save):
    assert column(con, save(lines(["31/01/2024 03:00"])), "instant")[1] == ["2024-01-31 03:00:00"]


def test_an_offset_in_a_date_format(con, save):
    cells = ["31/01/2024 03:00 +0500", "31/01/2024 03:00 Z", "31/01/2024 03:00"]
    local = ["2024-01-30 23:00:00", "2024-01-31 04:00:00", "2024-01-31 03:00:00"]
    assert column(con, save(lines(cells), date_format="%d/%m/%Y %H:%M %z")) == ("instant", local)


def test_a_file_scores_as_its_table_does(con, save):
    file = save("t,y\n" + "".join(f"2024-01-{day:02} 0{h}:00:00+05:00,{h}\n" for day in range(1, 9) for h in (3, 7)))
    model = sqlnb.fit(con, file, target="y", features=[sqlnb.Categorical("t", part="hour")], tune=False)
    table = "SELECT TIMESTAMPTZ '2024-03-01 02:00:00+00' AS t"
    assert model.predict(table, keep=[]).fetchall() == [(7, pytest.approx(0.9))]


@pytest.fixture
def new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


def test_instants_from_another_engine_are_written_in_utc(tmp_path, new_york):
    aware = datetime.datetime(2024, 1, 31, 3, tzinfo=ZoneInfo("Asia/Karachi"))
    local = datetime.datetime(2024, 11, 3, 1, 30, fold=1)  # as from Spark, in the hour that comes twice
    write_rows([("a", "TIMESTAMPTZ"), ("b", "TIMESTAMP")], [(aware, None), (local, local)], tmp_path / "a.csv")
    rows = ["a,b", "2024-01-30 22:00:00+00,", "2024-11-03 06:30:00+00,2024-11-03 01:30:00"]
    assert (tmp_path / "a.csv").read_text().splitlines() == rows


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx"])
def test_a_written_instant_reads_back(con, tmp_path, name):
    with duckdb.connect() as writer:
        writer.execute("SET TimeZone = 'America/New_York'")  # where both are 01:30
        query = "SELECT unnest([TIMESTAMPTZ '2024-11-03 05:30:00+00', '2024-11-03 06:30:00+00']) AS x, 'a' AS y"
        write_file(writer, query, tmp_path / name)
    assert column(con, tmp_path / name) == ("instant", ["2024-11-03 06:30:00", "2024-11-03 07:30:00"])


# What a model remembers


def test_a_stored_model_reads_a_like_file_as_at_training(con, save):
    rows = "1,5;13/02/2024;a\n-200;14/02/2024;a\n1,2;15/02/2024;a\n2.000,5;13/01/2024;b\n900;14/01/2024;b\n"
    features = [sqlnb.Gaussian("n"), sqlnb.Categorical("d", part="month")]
    training = save("n;d;y\n" + rows, missing="-200")
    sqlnb.fit(con, training, target="y", features=features, tune=False, name="remembers")
    model = sqlnb.load(con, "remembers")
    like = save("n;d;y\n-200;01/02/2024;a\n1,234;01/02/2024;a\n")
    table = f"SELECT unnest([NULL, 1.234]) AS n, DATE '{FEBRUARY}' AS d, 'a' AS y"
    before = model.predict_proba(table, keep=[]).fetchall()
    assert model.predict_proba(like, keep=[]).fetchall() == before
    after = model.update(like).forget(table).predict_proba(like).fetchall()
    assert [row[-1] for row in after] == pytest.approx([row[-1] for row in before])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("n,d,t\n1.5,2024-01-31,a\n", {}, {}),
        ("n,t\n1,a\n", {"missing": []}, {"n": {"missing": []}, "t": {"missing": []}}),
        ("n,t\n1,a\n", {"decimal": ","}, {"n": {"decimal": ","}}),
        ("n;i\n1,5;2\n", {}, {"n": {"decimal": ","}, "i": {"decimal": ","}}),
        ('n,t\n"1,234.5",a\n', {}, {"n": {"decimal": "."}}),
        ("d,t\n1/31/2024,a\n", {}, {"d": {"date_format": "%m/%d/%Y"}}),
        ("d,t\n20240131,a\n", {"date_format": "%Y%m%d"}, {"d": {"date_format": "%Y%m%d"}}),
        ("d,t\n01/01/2024,a\n", {}, {}),
        ("d,t\n" + "01/01/2024,a\n" * SAMPLE_ROWS + "13/01/2024,a\n", {}, {"d": {"date_format": "%d/%m/%Y"}}),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_only_what_was_given_or_proved_is_remembered(con, save, content, options, expected):
    assert read(con, save(content, **options))[0].spellings == expected


MEMORY = {
    "n": ("number", {"decimal": ",", "missing": ["-200"]}),
    "m": ("number", {"decimal": ","}),
    "point": ("number", {"decimal": "."}),
    "d": ("date", {"date_format": "%d/%m/%Y"}),
    "e": ("date", {"date_format": "%d/%m/%Y %H:%M"}),
    "packed": ("date", {"date_format": "%Y%m%d"}),
    "swapped": ("date", {"date_format": "%Y-%d-%m"}),
    "t": ("text", {"missing": ["-200"]}),
}


def recalled(con, file, names):
    types, spellings = ({name: MEMORY[name][at] for name in names.split()} for at in (0, 1))
    return list(read(con, file, types, spellings)[1][0])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("n;m\n1,234;1.234\n", {}, {"n": "1.234", "m": "1234"}),
        ("m\tx\n1.234\ta\n", {}, {"m": "1234"}),
        ("m;point\n1,234;1.5\n", {}, {"m": "1.234", "point": "1.5"}),
        ('point,x\n"1,234",a\n', {}, {"point": "1234"}),
        ("d,e,packed\n01/02/2024,01/02/2024,20240201\n", {}, dict.fromkeys(["d", "e", "packed"], FEBRUARY)),
        ("n,t\n-200,-200\n", {}, {"n": None, "t": None}),
        ("n,t\nNA,NA\n", {}, {"n": None, "t": "NA"}),
        # The file settles it.
        ("n,m,d\n1.5,1.234,2024-01-02\n", {}, {"n": "1.5", "m": "1.234", "d": JANUARY}),
        ("n;m\n1.5;1,234\n", {}, {"n": "1.5", "m": "1234"}),
        ('{"m": 1.234}', {}, {"m": "1.234"}),
        ("packed,x\n45323,a\n", {}, {"packed": FEBRUARY}),
        ("m;d\n" + "1,234;01/02/2024\n" * SAMPLE_ROWS + "1.5;01/13/2024\n", {}, {"m": "1234", "d": JANUARY}),
        # An option does.
        ("n;d\n1,234;01/02/2024\n", {"decimal": ".", "date_format": "%m/%d/%Y"}, {"n": "1234", "d": JANUARY}),
        ("n,x\n-200,a\n", {"missing": []}, {"n": "-200"}),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_the_memory_settles_only_what_is_left_open(con, save, content, options, expected):
    assert recalled(con, save(content, **options), " ".join(expected)) == list(expected.values())


@pytest.mark.parametrize(
    ("content", "names", "advice"),
    [
        ("m,x\n1.234,a\n", "m", "--decimal"),
        ("d,e\n01/31/2024,01/02/2024 10:00\n", "d e", "--date-format"),
        ("swapped,x\n2024-01-02,a\n", "swapped", "--date-format"),
    ],
)
def test_a_file_that_speaks_against_the_memory_is_refused(con, save, content, names, advice):
    with pytest.raises(Error, match=advice):
        recalled(con, save(content), names)


def test_malformed_spellings_damage_a_spec(con):
    spec = json.loads(
        sqlnb.fit(con, "SELECT range % 2 AS x, x AS y FROM range(8)", target="y", tune=False).spec.to_json()
    )
    del spec["checksum"]
    wrong = [{"missing": "NA"}, {"missing": [1]}, {"decimal": ";"}, {"date_format": 5}, {"path": "a"}, ","]
    for spellings in [[], *({"x": each} for each in wrong)]:
        with pytest.raises(Error, match=r"damaged.*spelling"):
            sqlnb.Spec.from_json(json.dumps(spec | {"spellings": spellings}))


# Text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["отток", "остался"]),
        ("cp1253", ["Αθήνα", "όχι"]),
        ("cp932", ["解約", "継続"]),
        ("cp1252", ["Lyon", "café"]),
        ("cp1252", ["£5 off", "it’s"]),
        ("cp1252", ["Größe", "Åre"]),
    ],
)
def test_legacy_encodings(con, save, encoding, words):
    content = "status,amount\n" + "".join(f"{words[n % 2]},{n}\n" for n in range(20))
    assert [row[0] for row in read(con, save(content.encode(encoding)))[1][:2]] == words


def test_a_guessed_encoding_is_a_warning_that_the_command_line_shows_once(con, save, caplog):
    file = save(("city,status\n" + "Gdańsk,odszedł\nOpole,został\n" * 9).encode("cp1250"))
    read(con, file)
    assert [record.levelname for record in caplog.records if "--encoding" in record.message] == ["WARNING"]
    result = CliRunner().invoke(main, ["fit", str(file), "-t", "status", "--no-tune"])
    assert (result.exit_code, result.stderr.count("--encoding")) == (0, 1)


def test_text_that_looks_like_markup_stays_text_in_a_workbook(con, tmp_path):
    write_file(con, "SELECT '<r>R&D</r>' AS x", tmp_path / "a.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values) == [("x",), ("<r>R&D</r>",)]


@pytest.mark.parametrize(("time_of_day", "form"), [("", ""), (" 14:30", " %H:%M")])
def test_the_formats_offered_for_an_ambiguous_date_are_ones_that_read_it(con, save, time_of_day, form):
    file = save(f"d,y\n01/02/2024{time_of_day},a\n02/03/2024{time_of_day},b\n")
    with pytest.raises(Error, match=f"'%d/%m/%Y{form}'.* or '%m/%d/%Y{form}'"):
        sqlnb.fit(con, file, target="y", tune=False)
