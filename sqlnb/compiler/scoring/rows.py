"""The input rows on their way through a scoring query: as many out of each step as went in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from sqlglot import exp

from sqlnb.basics import distinct_names
from sqlnb.compiler.columns import SOURCE, Columns
from sqlnb.compiler.terms import Inputs
from sqlnb.errors import Error
from sqlnb.syntax import PREFIX, Node, Steps, aliased, all_named, column, join, named, passed_on, select, sql

ROWS, ROW_ID, ORDER, WHOLE = PREFIX + "r", PREFIX + "row_id", PREFIX + "order", PREFIX + "kept"


def by_row(entries: Node, riding: Sequence[str], by: Sequence[str], aggregates: Mapping[str, Node]) -> Node:
    """Aggregates of each input row's entries, or of those with each value of `by`, beside columns of the row."""
    keys = list(map(column, [ROW_ID, *by]))
    firsts = {alias: exp.AnyValue(this=column(alias)) for alias in riding if alias != ROW_ID}
    return select([*keys, *all_named({**firsts, **aggregates})], entries, group=keys)


class Pipeline(Protocol):
    """What the steps after scoring ask of their rows."""

    steps: Steps
    table: Node

    def then(
        self,
        name: str,
        values: Mapping[str, Node],
        why: str = "",
        *,
        carry: Mapping[str, Node] | None = None,
        joins: Sequence[exp.Join] = (),
        fence: bool = False,
    ) -> None: ...

    def release(self, aliases: Sequence[str]) -> None: ...

    def gather(
        self,
        name: str,
        expand: Callable[[Node, list[str]], Node],
        aggregates: Mapping[str, Node],
        reads: Sequence[str],
        why: str,
        passing: Sequence[str] = (),
    ) -> None: ...


class RowPipeline:
    """Passes the kept columns from step to step, under fixed aliases, or as `*` where they aren't known."""

    def __init__(
        self, columns: Columns, keep: Sequence[str] | None, ordered: bool = False, may_reread: bool = False
    ) -> None:
        """With `may_reread`, the first `gather` reads a table twice by its row key, rather than hold a copy of it."""
        self.dialect, self.steps = columns.dialect, Steps()
        self.table, self._alias = columns.relation, SOURCE
        if keep is None and columns.source.types is not None:
            keep = list(columns.source.types)
        names = [columns.source.find(name) for name in keep or ()]
        if len(set(names)) < len(names):
            raise Error("keep names a column twice.")
        self._kept = {f"{PREFIX}k{at}": name for at, name in enumerate(names)}
        self._user_name = columns.user_name
        self._carried = {alias: columns.raw(name) for alias, name in self._kept.items()}
        # Beside the features' own columns, very many kept ones would pass the engine's limit, so they go as one.
        crowded = len(names) > self.dialect.max_columns // 10
        whole = self.dialect.whole_row(SOURCE) if keep is None or crowded else None
        self._star = keep is None and whole is None
        if whole is not None:
            self._carried = {WHOLE: whole}
        if ordered and self.dialect.keeps_order:
            key = columns.source.row_key if columns.source.local else None
            self._carried[ORDER] = column(key, SOURCE) if key else sql("ROW_NUMBER() OVER ()")
        self._rereads = may_reread and columns.source.row_key is not None and ORDER not in self._carried
        if self._rereads:
            self._carried[ROW_ID] = column(str(columns.source.row_key), SOURCE)
        self._own: list[str] = []  # the last step's columns that no later step gets unless it asks

    @property
    def carried(self) -> list[str]:
        return list(self._carried)

    def read(self, inputs: Inputs, carry: Mapping[str, Node] | None) -> None:
        """Add the steps that come before the inputs are computed. `carry` is over the source."""
        first, *searches = inputs.steps
        self.then("read", first, "Read each column as the type it had in training", carry=carry)
        for values in searches:
            self.then("searched", values, "Narrow down each number's bin")

    def then(
        self,
        name: str,
        values: Mapping[str, Node],
        why: str = "",
        *,
        carry: Mapping[str, Node] | None = None,
        joins: Sequence[exp.Join] = (),
        fence: bool = False,
        once: bool = False,
    ) -> None:
        """Add a step that computes the values. Those in `carry` are passed on by all later steps.

        With `once`, the step gives the same rows however often it is read.
        """
        values = {alias: value for alias, value in values.items() if alias not in self._carried}
        query = select([*self._passed(), *all_named({**(carry or {}), **values})], self._from(), joins=joins)
        if joins:
            query = self.dialect.broadcast(query, joins)
        materialized = self.dialect.materialized(not self._rereads) if once or self._rereads else None
        self.table = self.steps.add(name, self.dialect.fence(query) if fence else query, why, materialized=materialized)
        self._carried, self._own = passed_on([*self._carried, *(carry or {})]), list(values)
        self._alias = ROWS

    def release(self, aliases: Sequence[str]) -> None:
        """Stop carrying these columns after the last step."""
        self._own += aliases
        self._carried = {alias: value for alias, value in self._carried.items() if alias not in aliases}

    def gather(
        self,
        name: str,
        expand: Callable[[Node, list[str]], Node],
        aggregates: Mapping[str, Node],
        reads: Sequence[str],
        why: str,
        passing: Sequence[str] = (),
        by: Sequence[str] = (),
    ) -> None:
        """Expand each row into many, and aggregate them back into it, or into one row for each value of `by`.

        `expand` gets the rows and the columns to carry; it needs the columns `reads`. `passing` outlive this step.
        """
        row_id = {ROW_ID: self.dialect.row_id([column(alias) for alias in reads])}
        own = passed_on(dict.fromkeys([*reads, *passing]))
        self.then("numbered", {**own, **row_id}, once=True)
        if self._rereads:
            self._rereads = False
            self.release([ROW_ID])
        if self.dialect.materializes or not self.dialect.numbers_rows:
            once = self.table
            if not self.dialect.numbers_rows:
                alike = by_row(once, reads, [], {})
                once = self.steps.add("distinct", alike, "Rows that are alike have one id, and are scored once")
            long = expand(once, [ROW_ID])
            sums = self.steps.add(f"{name}_by_row", by_row(long, [], by, aggregates), why)
            on = sql("$left = $right", left=column(ROW_ID, ROWS), right=column(ROW_ID, "g"))
            results = {alias: column(alias, "g") for alias in [*by, *aggregates]}
            self.then(name, {**passed_on(passing), **results}, joins=[join(sums, "g", on, "LEFT")])
            return
        # Read twice, the rows might be numbered differently, so all their columns ride through the grouping.
        riding = list(dict.fromkeys([ROW_ID, *self._carried, *passing]))
        grouped = by_row(expand(self.table, riding), riding, by, aggregates)
        self.table, self._own = self.steps.add(name, grouped, why), [*passing, *by, *aggregates]

    def finish(self, outputs: Mapping[str, Node], order: Sequence[Node] = ()) -> Node:
        """The whole query: the kept columns, then the outputs. A kept column that has an output's name gets _1."""
        clashes = {name.casefold() for name in outputs}
        columns = []
        for alias, name in self._kept.items():
            value = self.dialect.spread(WHOLE, self._user_name(name)) if WHOLE in self._carried else column(alias)
            if name.casefold() in clashes:
                (name,) = distinct_names([name], [*outputs, *self._kept.values()])
            columns.append(named(value, self._user_name(name)))
        if self._star:
            columns.append(self._rest([*self._own, *self._carried]))
        if WHOLE in self._carried and not self._kept:
            columns.append(self.dialect.spread(WHOLE))
        names = self.dialect.user_columns(outputs)
        ours = list(map(named, outputs.values(), names))
        if self._star:
            # Put first, the outputs keep their names, and the engine renames or refuses a kept column that clashes.
            both = self.steps.add("outputs", select([*ours, *columns], self._from()))
            last = list(map(column, names))
            again = [column(name, ROWS) for name in names]  # qualified, or a macro would take one for its parameter
            return self.steps.finish(select([exp.Star(except_=last), *again], aliased(both, ROWS)))
        order = [column(ORDER), *order] if ORDER in self._carried else order
        return self.steps.finish(select([*columns, *ours], self._from(), order=order))

    def _from(self) -> Node:
        return aliased(self.table, self._alias)

    def _passed(self) -> list[Node]:
        if self._star and self._alias == ROWS:
            return [self._rest(self._own)]
        carried = all_named(self._carried)
        return [self._rest([]), *carried] if self._star else carried

    def _rest(self, excluded: Sequence[str]) -> Node:
        return column(exp.Star(except_=[column(alias) for alias in excluded] or None), self._alias)
