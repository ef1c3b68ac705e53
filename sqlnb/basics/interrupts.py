"""Make Ctrl-C stop a DuckDB statement at once, and arrive as the KeyboardInterrupt that it is."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from types import FrameType
from typing import Any

_RUNNING: list[Any] = []  # the connections on which the main thread is in a statement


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
        with _watched(con) if handlers.get(signal.SIGINT) is signal.default_int_handler else nullcontext():
            yield
    except Exception:
        if raised:
            raise raised[0] from None
        raise
    finally:
        for number, earlier in handlers.items():
            signal.signal(number, earlier)


@contextmanager
def _watched(con: Any) -> Iterator[None]:
    """A handler can't run while the main thread is inside one long task, so another thread hears the signal too."""
    earlier = signal.set_wakeup_fd(_doorbell(os.getpid()).fileno())
    _RUNNING.append(con)
    try:
        yield
    finally:
        _RUNNING.pop()
        signal.set_wakeup_fd(earlier)


@cache
def _doorbell(process: int) -> socket.socket:
    """One for each process, as a fork has no threads."""
    bell, ear = socket.socketpair()
    bell.setblocking(False)

    def listen() -> None:
        while numbers := ear.recv(64):
            for con in _RUNNING[-1:] if signal.SIGINT in numbers else ():
                with suppress(Exception):  # it may have been closed since
                    con.interrupt()

    threading.Thread(target=listen, name="sqlnb-interrupts", daemon=True).start()
    return bell
