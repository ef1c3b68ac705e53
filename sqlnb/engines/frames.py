"""Make a pandas, Polars or Arrow table one that DuckDB can read, whatever its columns' types."""

import json
import warnings
from collections.abc import Callable
from typing import Any

import duckdb
import numpy as np

from sqlnb.syntax import PREFIX

ROW_NUMBER = PREFIX + "row_number"
INDEX = "it is the index"


def with_index(frame: Any) -> tuple[Any, dict[str, str]]:
    """A pandas frame with its named index as columns, so that a result lines up; and why those are no features."""
    if _library(frame) != "pandas" or not hasattr(frame, "columns"):
        return frame, {}
    names = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    return frame.reset_index(names) if names else frame, dict.fromkeys(names, INDEX)


def with_row_numbers(frame: Any) -> Any | None:
    """The frame with a last column that numbers its rows from 1. None if it is no frame."""
    if not (names := column_names(frame)) or ROW_NUMBER in names:
        return None
    numbers, library = np.arange(1, len(frame) + 1), _library(frame)
    if library == "pyarrow":
        return frame.append_column(ROW_NUMBER, [numbers])
    if library == "polars":
        return frame.with_columns(**{ROW_NUMBER: numbers})
    if frame.columns.nlevels > 1:
        return None
    frame = frame.copy(deep=False)
    with warnings.catch_warnings(action="ignore"):  # that a frame of many columns is fragmented
        frame.insert(len(names), ROW_NUMBER, numbers)
    return frame


def with_exact_objects(frame: Any) -> Any:
    """DuckDB types a pandas column of objects by a sample, and would round or refuse what the sample missed."""
    if _library(frame) != "pandas" or not hasattr(frame, "columns"):
        return frame
    for at, dtype in enumerate(frame.dtypes):
        if dtype == "object" and (exact := _exact(frame.iloc[:, at])) is not None:
            frame = frame.copy(deep=False)
            frame.isetitem(at, exact)
    return frame


def _exact(objects: Any) -> Any:
    """The column in a form that DuckDB reads correctly, or None if it has one already."""
    from pandas.api.types import infer_dtype

    kind = infer_dtype(objects)
    if kind == "mixed-integer-float":
        return objects.astype("Float64")
    if kind == "mixed" and any(isinstance(cell, dict) for cell in objects) and not _dicts_are_read(objects):
        return objects.map(_json_text)
    return None


def _dicts_are_read(objects: Any) -> bool:
    """Whether the sample gives the type that all the rows would, and that keeps each dict's fields."""
    with duckdb.connect() as trial:
        try:
            sampled = str(trial.from_df(objects.to_frame("cells")).types[0])
            trial.execute(f"SET pandas_analyze_sample = {len(objects):d}")
            whole = str(trial.from_df(objects.to_frame("cells")).types[0])
        except duckdb.Error:
            return False
    # Cells that share no type are read as Python prints them, which is not JSON.
    return sampled == whole != "VARCHAR"


def _json_text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell if cell.strip() else None
    return None if (plain := _plain(cell)) is None else json.dumps(plain, ensure_ascii=False, default=str)


def _plain(value: Any) -> Any:
    """The value without numpy's numbers and arrays, and with None for every kind of blank."""
    import pandas

    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_plain, value))
    if pandas.isna(value):
        return None
    return value.item() if isinstance(value, np.number | np.bool_) else value


def column_names(frame: Any) -> list[str]:
    attribute = {"pandas": "columns", "polars": "columns", "pyarrow": "column_names"}.get(_library(frame), "")
    return list(map(str, getattr(frame, attribute, ()))) if hasattr(type(frame), "shape") else []


def readable(frame: Any, is_read: Callable[[Any], bool]) -> Any:
    """The frame with each column that DuckDB refuses in the nearest type that it takes. None if it is no frame."""
    convert = {"pandas": _of_pandas, "polars": _of_polars, "pyarrow": _of_arrow}.get(_library(frame))
    return convert(frame, is_read) if convert and hasattr(frame, "columns") and hasattr(frame, "shape") else None


def _library(frame: Any) -> str:
    packages = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), "")


def _of_pandas(frame: Any, is_read: Callable[[Any], bool]) -> Any:
    import pandas

    frame = frame.copy(deep=False)
    for at in range(frame.shape[1]):
        if not is_read(frame.iloc[:1, [at]]):
            values = frame.iloc[:, at]
            if isinstance(values.dtype, pandas.PeriodDtype):
                frame.isetitem(at, values.dt.to_timestamp())
            elif isinstance(values.dtype, pandas.SparseDtype):
                frame.isetitem(at, values.sparse.to_dense())
            elif values.dtype.kind == "f":
                frame.isetitem(at, values.astype(float))
            else:
                frame.isetitem(at, values.astype(object).map(str, na_action="ignore"))
    return frame


def _of_polars(frame: Any, is_read: Callable[[Any], bool]) -> Any:
    import polars

    for values in frame.get_columns():
        if not is_read(values.head(1).to_frame()):
            if values.dtype.is_numeric():
                frame = frame.with_columns(values.cast(polars.Float64))
            else:
                frame = frame.with_columns(polars.Series(values.name, _texts(values.to_list()), polars.String))
    return frame


def _of_arrow(table: Any, is_read: Callable[[Any], bool]) -> Any:
    import pyarrow

    table = pyarrow.table(table)
    for at, (name, values) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if not is_read(table.select([at]).slice(0, 1)):
            if pyarrow.types.is_floating(values.type) or pyarrow.types.is_decimal(values.type):
                table = table.set_column(at, name, values.cast("float64"))
            else:
                table = table.set_column(at, name, pyarrow.array(_texts(values.to_pylist()), "string"))
    return table


def _texts(values: list[Any]) -> list[str | None]:
    return [None if value is None else str(value) for value in values]
