"""Turn queries into text for people to read, and for psql, git and Jinja to pass on unchanged."""

import re
import textwrap
from dataclasses import dataclass
from functools import reduce

from sqlglot import Generator, exp

from sqlnb.dialects import Dialect
from sqlnb.errors import Error
from sqlnb.syntax import Node, call, literal

# Editors and Jinja rewrite line ends, and sqlglot's pretty printer takes __SQLGLOT__LB__ for one.
FRAGILE = re.compile("([\x00-\x1f\x7f]|(?<=__SQLGLOT)_)")
JINJA = re.compile(r"\{(?=[{%#\r])|\r")


@dataclass(frozen=True)
class Writer:
    dialect: Dialect
    jinja: bool = False

    def text(self, query: Node) -> str:
        query = query.transform(_sturdy)
        if self.jinja:
            query = query.transform(self._hidden_from_jinja, copy=False)
        # sqlglot breaks the line inside every bracket, but inside a call's only if it is long.
        for bracket in list(query.find_all(exp.Paren)):
            bracket.replace(call("", bracket.this))
        return self.dialect.render(query, pretty=True)

    def _hidden_from_jinja(self, node: Node) -> Node:
        if isinstance(node, exp.Literal | exp.Identifier | exp.Column) and JINJA.search(node.name):
            return as_written(without_jinja(self.dialect.render(node, pretty=True))).this
        return node


def as_written(text: str) -> exp.Table:
    """A relation that is written exactly as given, never indented: the user's own SELECT, or a Jinja expression."""
    return exp.Table(this=exp.Var(this=text.replace("\n", Generator.SENTINEL_LINE_BREAK)))


def without_jinja(text: str) -> str:
    """A template that renders as the text. Unlike a raw block, it can't be ended by what the text holds."""
    return JINJA.sub(lambda found: f"{{{{ {found[0]!r} }}}}", text)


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
