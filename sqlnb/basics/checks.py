"""Checks of what users pass in. Each error names the argument."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from sqlnb.errors import Error


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise Error(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        raise Error(f"{name} must be {f'from {low} to {high}' if high < math.inf else f'{low} or more'}, not {value}.")
    return float(value)


def check_whole(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if not isinstance(value, Integral):
        raise Error(f"{name} must be a whole number, not {value!r}.")
    return int(check_number(name, value, low, high))


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value is not None and value not in choices:
        raise Error(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_list(name: str, values: Any) -> tuple[Any, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise Error(f"{name} must be a list, not {values!r}.")
    return tuple(values)
