"""Build SQL as sqlglot syntax trees, so that users' names and values can only ever be names and values.

Nodes are shared between trees, not copied: build a new tree around a node instead of changing it.
"""

from sqlnb.syntax.fragments import Fragments
from sqlnb.syntax.names import Name, parse_name
from sqlnb.syntax.nodes import (
    PREFIX,
    Node,
    Value,
    all_named,
    all_of,
    any_of,
    call,
    case,
    cast,
    column,
    data_type,
    greatest,
    identifier,
    is_in,
    literal,
    matches,
    named,
    passed_on,
    quoted,
    scratch_name,
    table,
    total,
)
from sqlnb.syntax.queries import (
    Steps,
    aliased,
    cte,
    descending,
    everything_in,
    in_order,
    join,
    only_where,
    order_by,
    reads_table,
    select,
    union_all,
)
from sqlnb.syntax.source import Source
from sqlnb.syntax.statements import Parameter, Routine, create, drop, is_query, verbatim
from sqlnb.syntax.templates import Each, in_dialect, sql, step
