"""Decide what each column of cells holds, and refuse to guess where its spelling is ambiguous."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse, islice
from typing import Any

from sqlnb.basics import MISSING, TEMPORAL, ColumnType
from sqlnb.files import spellings
from sqlnb.files.file import File, option
from sqlnb.files.spellings import FORMATTED, Spelling, day_part
from sqlnb.syntax import Node, all_of, call, literal, sql

_CODE = re.compile(r"0\d+|\d{19,}")  # digits that no number would keep as they are
_FEW = 3  # up to this many different strays are mistakes in a column; more make it text


@dataclass
class Column:
    """What is known of one column so far. A sample may mislead, so `decide` is called again as more is learnt."""

    name: str
    file: File
    wanted: ColumnType | None  # the type that it had at training, or that the user gave it
    seen: Counter[str]  # a sample of its cells
    zone: str  # where a time without an offset is local
    memory: Mapping[str, Any]  # how it was spelt at training, apart from what an option now says
    ruled_out: dict[Spelling, list[str]] = field(default_factory=dict)  # with cells that the database couldn't read

    spelling: Spelling | None = None  # None for text
    rivals: Sequence[Spelling] = ()  # spellings that all fit, but give different values
    problem: str = ""  # why it can't be used, which matters only if the model needs it

    @property
    def type(self) -> ColumnType:
        return self.spelling.type if self.spelling else self.wanted or "text"

    @property
    def missing(self) -> list[str]:
        """What stands for a missing value, if the column is not text."""
        usual = (*MISSING, *spellings.NOT_A_VALUE) if self.file.missing is None else ()
        return ["", *(self.own_markers or ()), *usual]

    @property
    def own_markers(self) -> Sequence[str] | None:
        """What the user says stands for a missing value, or said at training."""
        return self.memory.get("missing", self.file.missing)

    @property
    def _markers(self) -> Sequence[str]:
        return MISSING if self.own_markers is None else self.own_markers

    def parse(self, cell: Node) -> Node:
        """SQL for the clean value of a cell."""
        if self.spelling is None:
            text = "CASE WHEN NOT $missing THEN nfc_normalize(replace(trim($cell), chr(160), ' ')) END"
            return sql(text, cell=cell, missing=_among(_trimmed(cell), ["", *self._markers]))
        value = self.spelling.value(cell)
        if not self.own_markers:  # the usual markers parse as NULL anyway, but the user's may be numbers
            return value
        return sql("CASE WHEN NOT $missing THEN $value END", value=value, missing=_among(_trimmed(cell), self.missing))

    @cached_property
    def tidy(self) -> bool:
        """Whether the first sample holds no text that `parse` might change."""
        markers = set(self._markers)
        return all(cell.isascii() and cell == cell.strip() and cell not in markers for cell in self.seen)

    def any_untidy(self, cell: Node) -> Node:
        """An aggregate that is true if a column of text holds any that `parse` might change."""
        return sql(
            """min($cell) < '!' OR bool_or($spaced) OR bool_or($size <> length($cell))
               OR bool_or(CASE WHEN $size <= $longest THEN $missing END)""",
            cell=cell,
            spaced=call("suffix", cell, " "),
            size=call("strlen", cell),
            longest=max((len(marker.encode()) for marker in self._markers), default=0),
            missing=_among(cell, ["", *self._markers]),
        )

    def check(self, cell: Node, value: Node) -> Node | None:
        """SQL that is true for a cell that bears the decision out, or None if every cell does."""
        if self.rivals:
            fits = all_of(rival.fits(cell, rival.value(cell)) for rival in self.rivals)
        elif self.problem or not (self.spelling or self._undecided):
            return None
        else:
            fits = self.spelling.fits(cell, value) if self.spelling else literal(False)
        return sql(
            "CASE WHEN $fits THEN true ELSE $missing END", fits=fits, missing=_among(_trimmed(cell), self.missing)
        )

    @property
    def _undecided(self) -> bool:
        return self.wanted is None and not self._values()

    def learn(self, misfits: list[str]) -> None:
        """Take in cells that failed `check`."""
        fitted = [self.spelling] if self.spelling and not self.rivals else self.rivals
        doubted = [spelling for spelling in fitted if not all(spelling.reads(cell.strip()) for cell in misfits)]
        self.ruled_out.update(dict.fromkeys(doubted or fitted, misfits))
        self.seen.update(misfits)
        if self._undecided:
            self.wanted = "text"

    def decimal_mark(self) -> str | None:
        """The decimal mark that this column proves."""
        values = self._values() if self.wanted in (None, "integer", "number") else []
        marks = [mark for mark, spelling in FORMATTED.items() if all(map(spelling.reads, values))]
        return marks[0] if len(marks) == 1 else None

    def respelt(self) -> set[str]:
        """What this column proves to be spelt in another way than at training."""
        form = self.spelling.date_format if self.spelling else None
        changed = {
            "decimal": self.decimal_mark() not in (None, self.memory.get("decimal", ".")),
            "date_format": day_part(form) not in (None, day_part(self.memory.get("date_format", form))),
        }
        return {key for key, differs in changed.items() if differs}

    def to_remember(self, marks: set[str], delimiter: str) -> dict[str, Any]:
        """What a file with fewer rows might leave open."""
        found: dict[str, Any] = {}
        if self.file.missing is not None:
            found["missing"] = list(self.file.missing)
        if self.spelling and self.spelling.date_format and not self.rivals:
            found["date_format"] = self.spelling.date_format
        plain = self.spelling not in FORMATTED.values() and "," not in marks and delimiter != ";"
        if self.type in ("integer", "number") and (self.file.decimal or not plain):
            own = "." if self.spelling is spellings.NUMBER else self.file.decimal or self.decimal_mark()
            if own or len(marks) == 1:
                found["decimal"] = own or min(marks)
        return found

    def decide(self, marks: set[str], delimiter: str) -> None:
        """Choose the spelling, given the decimal marks that the file's columns prove."""
        self.spelling, self.rivals, self.problem = None, (), ""
        values = self._values()
        if self.wanted is None and (not values or any(map(_CODE.fullmatch, values))):
            return
        strays: dict[Spelling, list[str]] = {}
        for group in self._candidates(values, marks, delimiter):
            strays |= {spelling: self._strays(spelling, values) for spelling in group}
            if fitting := [spelling for spelling in group if not strays[spelling]]:
                if group is spellings.DATED and (order := day_part(self.memory.get("date_format"))):
                    fitting = [each for each in fitting if day_part(each.date_format) == order] or fitting
                self.spelling = fitting[0]
                return self._refuse_if_ambiguous(fitting, values)
        if strays:
            self._refuse_if_near(*min(strays.items(), key=lambda item: len(item[1])), values)

    def _values(self) -> list[str]:
        missing = set(self.missing)
        return [value for value in dict.fromkeys(map(str.strip, self.seen)) if value not in missing]

    def _strays(self, spelling: Spelling, values: list[str]) -> list[str]:
        return list(islice(filterfalse(spelling.reads, values), _FEW + 1)) or self.ruled_out.get(spelling, [])

    def _candidates(self, values: list[str], marks: set[str], delimiter: str) -> Iterable[Sequence[Spelling]]:
        """Groups of spellings, best first. Within a group none is better than another."""
        if self.file.date_format and self.wanted in (None, *TEMPORAL):
            yield [spellings.in_format(self.file.date_format, self.zone)]
        if self.wanted in (None, "integer", "number"):
            if self.wanted != "number":
                yield [spellings.INTEGER]
            yield from self._number_candidates(values, marks, delimiter)
        if self.wanted in (None, "boolean"):
            yield [spellings.ANY_BOOLEAN if self.wanted else spellings.BOOLEAN]
        if self.wanted in (None, *TEMPORAL):
            yield self._remembered_dates(values)
            yield [spellings.ISO_DATE]
            yield [spellings.ISO_TIMESTAMP]
            yield [spellings.iso_instant(self.zone)]
            if self.wanted:
                yield [spellings.SERIAL_DATE]
            misshapen = list(islice(filterfalse(spellings.DATE_SHAPE.fullmatch, values), _FEW + 1))
            if len(misshapen) <= _FEW and len(misshapen) < len(values):
                yield spellings.DATED

    def _remembered_dates(self, values: list[str]) -> list[Spelling]:
        """The format from training, which must not capture the dates of a clean file."""
        form = self.memory.get("date_format")
        if not form or ("%Y" in form and all(map(spellings.SERIAL_DATE.reads, values))):  # %Y%m%d would read 45322
            return []
        forms = dict.fromkeys([form, form.replace("%Y-%d-%m", "%Y-%m-%d")])
        return [spellings.in_format(each, self.zone) for each in forms]

    def _number_candidates(self, values: list[str], marks: set[str], delimiter: str) -> Iterable[Sequence[Spelling]]:
        """1.234 is a little over one, unless the file hints otherwise. 1,234 needs another column to settle it."""
        typed, semicolons, remembered = "".join(values), delimiter == ";", self.memory.get("decimal")
        doubtful = "," in typed or ("." in typed and (semicolons or "," in marks))
        if remembered == "," and delimiter in ("", ",") and "," not in typed and "," not in marks:
            # JSON and workbooks hold true numbers. Between commas, 1.234 may be a clean export or as at training.
            remembered, doubtful = None, "." in typed and delimiter == ","
        mark = self.file.decimal or self.decimal_mark() or remembered
        if mark is None and not doubtful:
            mark = "," if marks == {","} else "."
        elif mark is None and len(marks) == 1 and (semicolons or "," in typed):
            (mark,) = marks
        if mark == ".":
            yield [spellings.NUMBER]
        yield [FORMATTED[mark]] if mark else list(FORMATTED.values())
        if not self.file.decimal:
            yield [spellings.NUMBER]
            yield list(FORMATTED.values())

    def _refuse_if_ambiguous(self, fitting: list[Spelling], values: list[str]) -> None:
        first, last = fitting[0], fitting[-1]
        if first is last:
            return
        if first.type == "number":
            example = next((value for value in values if "." in value or "," in value), None)
            cause, fix = "its mark may stand before decimals or thousands", option("decimal", ",") + " or '.'"
        else:
            example = next((value for value in values if first.reads(value) != last.reads(value)), None)
            one, other = (each.pattern[0 if ":" in (example or "") else -1] for each in (first, last))
            cause, fix = "the day or the month may come first", f"{option('date_format', one)} or {other!r}"
        if example is not None or day_part(first.date_format) != day_part(last.date_format):
            self.rivals = fitting  # even 01/01/2024 leaves the order open, for a later row to settle
        if example is not None:
            self.problem = f"Column {self.name!r} of {self.file} holds {example!r}, where {cause}. Pass {fix}."

    def _refuse_if_near(self, nearest: Spelling, strays: list[str], values: list[str]) -> None:
        """One slip must not silently turn a column of numbers into text."""
        share = sum(count for cell, count in self.seen.items() if cell.strip() in strays) / self.seen.total()
        # A handful of numbers and a word, such as 1, 2 and 3+, are levels.
        enough = len(values) >= 10 or nearest.type in TEMPORAL
        if not self.wanted and (len(strays) > _FEW or share > 0.1 or not enough):
            return
        self.spelling = nearest
        kind = "date" if self.type in TEMPORAL else "truth value" if self.type == "boolean" else "number"
        fixes = [f"{option('missing', strays[:1])} if it stands for a missing value"] if len(strays) <= _FEW else []
        if kind == "date":
            fixes.append("--date-format (date_format=) for another way of writing dates")
        if not self.wanted:
            fixes.append(f"--as-text {self.name!r} (as_text=) if the column is text")
        self.problem = (
            f"Column {self.name!r} of {self.file} holds {strays[0][:80]!r}, which is not a {kind} like "
            f"{'its values at training' if self.wanted else 'the rest'}. {', or pass '.join(['Correct it', *fixes])}."
        )


def _trimmed(cell: Node) -> Node:
    return sql("coalesce(trim($cell), '')", cell=cell)


def _among(text: Node, markers: list[str]) -> Node:
    """DuckDB turns IN and list_contains into a join, which would reorder the rows."""
    listed = call("string_split", "\n".join(markers), "\n")  # one literal keeps a wide file's query small
    return sql("$place IS NOT NULL", place=call("list_position", listed, sql("$x COLLATE C", x=text)))
