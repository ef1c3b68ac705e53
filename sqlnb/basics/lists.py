"""Helpers for lists of names and other things."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
MAX_BYTES = 63  # PostgreSQL cuts longer names; one limit everywhere lets models move


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def name_list(names: Sequence[str] | None) -> list[str] | None:
    """A lone name may stand for a list of one."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)


def distinct_names(wanted: Iterable[str], taken: Iterable[str] = (), limit: int = MAX_BYTES) -> list[str]:
    """Names that differ on every engine, whatever its rules on case and length. A clash gets _1, _2 and so on."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        candidate, attempt = _cut(name, limit), 0
        while candidate.casefold() in used:
            attempt += 1
            candidate = _cut(name, limit - len(f"_{attempt}")) + f"_{attempt}"
        used.add(candidate.casefold())
        names.append(candidate)
    return names


def _cut(name: str, limit: int) -> str:
    return name.encode()[:limit].decode(errors="ignore")
