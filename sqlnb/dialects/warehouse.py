"""What the dialects of Trino, Snowflake and BigQuery share."""

from sqlglot import exp

from sqlnb.dialects.dialect import Dialect
from sqlnb.syntax import Node, quoted


class WarehouseDialect(Dialect):
    bills_scans = True

    def render(self, query: Node, pretty: bool = False) -> str:
        holder = exp.Tuple(expressions=[query.copy()])
        self.mend(holder)
        for node in reversed(list(holder.expressions[0].dfs())):  # each node after its children
            if (own := self.respelt(node)) is not node:
                node.replace(own)
        return super().render(holder.expressions[0], pretty)

    def mend(self, tree: Node) -> None:
        """Change, in place, what can't be judged from one node alone."""

    def respelt(self, node: Node) -> Node:
        """The node in a form that sqlglot writes correctly."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Var):  # the user's, which it would look into
            return exp.Table(this=exp.Var(this=f"({node.name})"), alias=node.args.get("alias"))
        return node

    def member(self, struct: Node, name: str) -> Node:
        return exp.Dot(this=struct, expression=quoted(name))
