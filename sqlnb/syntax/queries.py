"""Build queries whose shape depends on the features."""

from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from sqlnb.syntax.nodes import PREFIX, Node, balanced, identifier, table


def _from_item(relation: Node) -> Node:
    """A table as it is, or a query in brackets."""
    return relation if isinstance(relation, exp.Table | exp.Subquery) else exp.Subquery(this=relation)


def aliased(relation: Node, alias: str) -> Node:
    """A table or query as an item of FROM."""
    name = exp.TableAlias(this=identifier(alias)) if alias else None
    item = _from_item(relation)
    name = name or item.args.get("alias")
    if name is None and isinstance(item, exp.Subquery):
        name = exp.TableAlias(this=identifier(PREFIX + "q"))
    return type(item)(**{**item.args, "alias": name})


def select(
    columns: Iterable[Node],
    source: Node | None = None,
    *,
    joins: Sequence[exp.Join] = (),
    where: Node | None = None,
    group: Sequence[Node] = (),
    order: Sequence[Node] = (),
) -> Node:
    """A SELECT whose shape depends on the feature list. `source` is a table, a query or an `aliased` one."""
    return exp.Select(
        expressions=list(columns),
        from_=exp.From(this=aliased(source, "")) if source is not None else None,
        joins=list(joins) or None,
        where=exp.Where(this=where) if where is not None else None,
        group=exp.Group(expressions=list(group)) if group else None,
        order=order_by(order),
    )


def order_by(keys: Sequence[Node]) -> exp.Order | None:
    return exp.Order(expressions=list(map(_ordered, keys))) if keys else None


def in_order(query: Node, keys: Sequence[Node]) -> Node:
    return exp.Select(**query.args | {"order": order_by(keys)})


def only_where(query: Node, condition: Node) -> Node:
    """A SELECT that had no WHERE clause, with one."""
    return exp.Select(**query.args | {"where": exp.Where(this=condition)})


def descending(key: Node) -> Node:
    return exp.Ordered(this=key, desc=True, nulls_first=False)


def _ordered(key: Node) -> Node:
    return key if isinstance(key, exp.Ordered) else exp.Ordered(this=key, desc=False, nulls_first=False)


def join(relation: Node, alias: str, on: Node | None = None, side: str | None = None) -> exp.Join:
    """An inner, LEFT or (without `on`) cross join."""
    return exp.Join(this=aliased(relation, alias), on=on, side=side, kind="CROSS" if on is None else None)


def union_all(queries: Iterable[Node]) -> Node:
    def union(a: Node, b: Node) -> Node:
        return exp.Union(this=a, expression=exp.Subquery(this=b) if isinstance(b, exp.Union) else b, distinct=False)

    return balanced(union, list(queries))


def everything_in(relation: Node) -> Node:
    return select([exp.Star()], relation)


def reads_table(query: Node, name: str) -> bool:
    return any(found.name == name for found in query.find_all(exp.Table))


def cte(name: str, query: Node, why: str = "", materialized: bool | None = None) -> exp.CTE:
    step = exp.CTE(this=query, alias=exp.TableAlias(this=identifier(name)), materialized=materialized)
    step.comments = [f" {why} "] if why else None
    return step


class Steps:
    """The named steps of one query, written as its WITH clause."""

    def __init__(self) -> None:
        self._steps: dict[str, Node] = {}
        self._hidden: set[str] = set()

    def add(self, name: str, query: Node, why: str = "", *, materialized: bool | None = None) -> Node:
        """Add a step, after any steps of its own, and return the table by which later steps read it."""
        if _steps_of(query):
            taken = [step.alias for step in _steps_of(query) if self._is_taken(step.alias)]
            query = _renamed(query, {each: f"{each}_{len(self._steps)}" for each in taken}) if taken else query
            self._steps |= {step.alias: step for step in _steps_of(query)}
            query = type(query)(**query.args | {"with_": None})
        name = PREFIX + name
        if self._is_taken(name):
            name += f"_{len(self._steps)}"
        self._steps[name] = cte(name, query, why, materialized)
        return table(name)

    def include(self, query: Node, written: Node | None = None) -> Node:
        """Add the steps of a query that only gives its last, and return that. `written` stands for all their text."""
        own = _steps_of(query)
        if written is None:
            self._steps |= {step.alias: step for step in own}
        else:
            self._hidden |= {step.alias for step in own}
            self._steps[own[-1].alias] = cte(own[-1].alias, written)
        return table(own[-1].alias)

    def _is_taken(self, name: str) -> bool:
        return name in self._steps or name in self._hidden

    def then(self, query: Node, name: str) -> Node:
        """The whole query, which ends by giving all of a last step."""
        return self.finish(everything_in(self.add(name, query)))

    def finish(self, query: Node) -> Node:
        """The whole query: the steps so far, then `query`, whose own WITH clause follows them."""
        steps = [*self._steps.values(), *_steps_of(query)]
        whole = type(query)(**query.args | {"with_": exp.With(expressions=steps) if steps else None})
        whole.comments = query.comments
        return whole


def _renamed(query: Node, names: Mapping[str, str]) -> Node:
    """The query with other names for some of its steps. Spark has one WITH clause for all, so none can hide another."""

    def rename(node: Node) -> Node:
        return identifier(names[node.name]) if isinstance(node, exp.Identifier) and node.name in names else node

    return query.transform(rename)


def _steps_of(query: Node) -> list[Node]:
    return list(query.args["with_"].expressions) if query.args.get("with_") else []
