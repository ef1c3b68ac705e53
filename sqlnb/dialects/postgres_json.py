"""Tell whether text is JSON before it is cast. PostgreSQL 15 has no test for that, and a failed cast ends the query."""

from sqlnb.syntax import Node, call, case, cast, is_in, matches

SPACE, HEX = r"[ \t\n\r]*", "[0-9a-fA-F]"
# JSONB holds no NUL, no half of a surrogate pair, and no number with an enormous exponent.
CODE_POINT = rf"u(?!0000|[dD][89a-fA-F]){HEX}{{4}}|u[dD][89abAB]{HEX}{{2}}\\u[dD][c-fC-F]{HEX}{{2}}"
STRING = rf'"([^"\\\x01-\x1f]|\\(["\\/bfnrt]|{CODE_POINT}))*"'
OTHER_SCALAR = "-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][-+]?[0-9]{1,4})?|true|false|null"
# An array or an object with no other inside, once each string is "" and each other value is 0.
INNERMOST = rf'\[((""|0)(,(""|0))*|{SPACE})\]|[{{]("":(""|0)(,"":(""|0))*|{SPACE})[}}]'
DEEPEST = 8  # levels that are checked. What lies deeper is left to the cast


def json_object(value: Node, text: Node) -> Node:
    """The value, which is given as text too, as JSONB. NULL unless it is a JSON object."""
    is_object = matches(text, f"^{SPACE}[{{]")
    is_typed = is_in(cast(call("pg_typeof", value), "TEXT"), ["json", "jsonb"])
    is_valid = case([(is_typed, True)], _is_json(text))  # which takes ten times as long as the cast
    return case([(case([(is_object, is_valid)]), cast(text, "JSONB"))])


def _is_json(text: Node) -> Node:
    """A pattern can't match brackets to any depth, so they are taken away from the inside, a level at a time."""
    outline = _reduced(_reduced(text, STRING, '""'), OTHER_SCALAR, "0")
    for _ in range(DEEPEST):
        outline = _reduced(outline, INNERMOST, "0")
    return matches(outline, f"^0$|{INNERMOST}")


def _reduced(text: Node, pattern: str, mark: str) -> Node:
    return call("regexp_replace", text, f"{SPACE}({pattern}){SPACE}", mark, "g")
