"""Turn queries into text for people to read, and for psql, git and Jinja to pass on unchanged."""

from __future__ import annotations

import re
import textwrap
from functools import reduce

from sqlglot import exp

from sqlnb.engines.dialect import Dialect
from sqlnb.errors import Error
from sqlnb.syntax import Node, call, literal

# Editors and Jinja rewrite line ends, and sqlglot's pretty printer takes __SQLGLOT__LB__ for one.
FRAGILE = re.compile("([\x00-\x1f\x7f]|(?<=__SQLGLOT)_)")
JINJA = re.compile(r"\{(?=[{%#\r])|\r")


class Writer:
    def __init__(self, dialect: Dialect, jinja: bool = False) -> None:
        self.dialect, self.jinja = dialect, jinja
        self._slots: list[str] = []

    def slot(self, text: str) -> Node:
        """A relation that is written exactly as given: the user's own SELECT, or a Jinja expression."""
        self._slots.append(text)
        return exp.Table(this=exp.Var(this=f"\0{len(self._slots) - 1}\0"))

    def text(self, query: Node) -> str:
        pieces = self.dialect.render(_tidied(query), pretty=True).split("\0")
        pieces[1::2] = [self._slots[int(number)] for number in pieces[1::2]]
        if self.jinja:
            pieces[::2] = map(without_jinja, pieces[::2])
        return "".join(pieces)


def without_jinja(text: str) -> str:
    """A template that renders as the text. Unlike a raw block, it can't be ended by what the text holds."""
    return JINJA.sub(lambda found: f"{{{{ {found[0]!r} }}}}", text)


def _tidied(query: Node) -> Node:
    """A copy for printing. sqlglot breaks the line inside every bracket, but inside a call's only if it is long."""
    query = query.transform(_sturdy)
    for bracket in list(query.find_all(exp.Paren)):
        bracket.replace(call("", bracket.this))
    return query


def _sturdy(node: Node) -> Node:
    """A string with its fragile characters spelled as CHR(n)."""
    if isinstance(node, exp.Identifier) and "\0" in node.name:
        raise Error(f"The name {node.name!r} holds a NUL character, which no engine accepts. Rename it.")
    if not isinstance(node, exp.Literal) or not FRAGILE.search(node.name):
        return node
    pieces = enumerate(FRAGILE.split(node.name))
    parts = [call("CHR", ord(piece)) if at % 2 else literal(piece) for at, piece in pieces if piece]
    return exp.Paren(this=reduce(lambda a, b: exp.DPipe(this=a, expression=b), parts))


def comment(text: str) -> str:
    """Only for our own sentences: a line break or a Jinja tag in the user's text would end the comment."""
    return textwrap.fill(text, 100, initial_indent="-- ", subsequent_indent="-- ") + "\n"
