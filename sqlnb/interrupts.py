"""Make Ctrl-C stop a DuckDB statement at once, and arrive as the KeyboardInterrupt that it is."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def interruptible(con: Any) -> Iterator[None]:
    """Left alone, DuckDB waits for its worker threads to finish their tasks, and then raises a RuntimeError."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers: dict[int, Any] = {n: handler for n in numbers if callable(handler := signal.getsignal(n))}
    raised: list[BaseException] = []

    def stop(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)  # the program's own, which may choose to carry on
        except BaseException as error:
            raised.append(error)
            con.interrupt()
            raise

    for number in handlers:
        signal.signal(number, stop)
    try:
        yield
    except Exception:
        if raised:
            raise raised[0] from None
        raise
    finally:
        for number, earlier in handlers.items():
            signal.signal(number, earlier)
