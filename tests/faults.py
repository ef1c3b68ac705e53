"""Hooks for making things go wrong between the statements that sqlnb runs."""

from contextlib import contextmanager
from unittest import mock

from sqlnb.engines import Engine


@contextmanager
def at_each_statement(action):
    """Call `action(text)` after each statement that sqlnb runs, but not after those that the action itself runs."""
    running, acting = Engine.running, []

    @contextmanager
    def watched(engine, query):
        with running(engine, query) as text:
            yield text
            if not acting:
                acting.append(text)
                try:
                    action(text)
                finally:
                    acting.clear()

    with mock.patch.object(Engine, "running", watched):
        yield


class Killed(BaseException):
    pass


def is_write(text):
    return text.startswith(("CREATE", "ALTER", "DROP"))


def dying_after(wanted):
    """After the first write that holds this text nothing more runs, not even to clean up."""
    running, dead = Engine.running, []

    def until_dead(engine, query):
        if dead:
            raise Killed
        if wanted in engine.text(query) and is_write(engine.text(query)):
            dead.append(query)
        return running(engine, query)

    return mock.patch.object(Engine, "running", until_dead)
