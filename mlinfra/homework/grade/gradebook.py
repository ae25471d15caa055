"""The gradebook as a file: a row for each student, which the instructor may edit in a spreadsheet.

The last cell of each row records what the grader wrote in that row. So a change shows however the
file has been sorted or saved, and one atomic write keeps the marks and the record together.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlinfra.course.exercises import Written
from mlinfra.course.exercises.given import hashed
from mlinfra.course.judging.verdict import tidy
from mlinfra.errors import InputError, squash
from mlinfra.homework.files import BYTE_ORDER_MARK, csv_text
from mlinfra.homework.key import Key
from mlinfra.homework.people import plain_id
from mlinfra.inputs.csvfiles import Sheet, read_csv
from mlinfra.migrations.homework import exercise_columns_of_gradebook_1, migrate_gradebook_record
from mlinfra.tables import printable
from mlinfra.units import MB

VERSION = 3
RECORD = "computed"  # the heading of the record's column
EARLIER_NOTES = "earlier_notes"
LARGEST_GRADEBOOK = 50 * MB

_REFUSAL = "so nothing was written. Choose another --out."


@dataclass(frozen=True)
class StudentRow:
    """A row as the instructor left it, and the grader's record of it, if there is one.

    The record has the `marks` that were computed, the columns that were `kept` as typed, the time
    of each section that was `on_time`, the `delays` of the late ones, and digests of the `key`, the
    `student`, our `text` and the `files` that count.
    """

    cells: Mapping[str, str] = field(default_factory=dict)
    record: Mapping[str, Any] = field(default_factory=dict)

    @property
    def files(self) -> Mapping[str, str]:
        """The digest of the file that counts in each section, where that was recorded."""
        return dict(self.record.get("files", {}))

    def mark(self, column: str) -> float | str | None:
        """Read the mark that is in a cell now."""
        return read_mark(self.cells.get(column, ""))

    def computed(self, column: str) -> Any:
        """Return what the grader last made of a column: a mark, an answer's digest, or None."""
        return self.record.get("marks", {}).get(column)

    def has_typed_mark(self, column: str, computed_now: object) -> bool:
        """Tell whether a mark was typed. With no record, that is any but the one computed now."""
        if column in self.record.get("kept", ()):
            return True
        expected = self.computed(column) if self.record else computed_now
        return self.mark(column) != expected

    def has_typed_text(self, column: str) -> bool:
        """Tell whether a cell holds text that the grader did not write."""
        text = self.cells.get(column, "")
        return bool(text) and digest(text) not in self.record.get("text", ())


@dataclass(frozen=True)
class Gradebook:
    """An earlier gradebook."""

    rows: Mapping[str, StudentRow] = field(default_factory=dict)  # by the student's name
    asides: Sequence[Sequence[str]] = ()  # the titles and comments that were typed around the rows


def read_headings(path: Path) -> Sequence[str]:
    """Read the headings of the gradebook at a path, if there is one."""
    sheet = _read_sheet(path)
    return sheet.columns if sheet else ()


def read_gradebook(path: Path, key: Key) -> Gradebook:
    """Read the gradebook at a path, if there is one. Refuse any other file, to keep it whole."""
    sheet = _read_sheet(path)
    if not sheet:
        return Gradebook()
    columns = _our_spellings(sheet.columns, [*_our_columns(key), EARLIER_NOTES, RECORD])
    if not {"student", "total", "possible"} <= set(columns.values()):
        raise InputError(f"{path} is not a gradebook that mlinfra wrote, {_REFUSAL}")

    rows: dict[str, StudentRow] = {}
    for line in sheet.rows:
        place = f"{path}: line {line.line}"
        cells = {columns[heading]: cell for heading, cell in line.cells.items()}
        row = _with_record(cells, key, place)
        _refuse_other_homework(path, row, key, has_records=RECORD in cells)
        if line.strays:
            raise InputError(f"{place}: give the column of {line.strays[0]!r:.40} its own heading.")
        for column in key.columns:
            if isinstance(row.mark(column), str):
                raise InputError(f"{place}: {column} is {cells[column]!r:.40}. Give it a number.")

        name = cells["student"]
        is_garbled = "?" in name  # Excel saves a name in another alphabet as question marks.
        if not name or (is_garbled and name in rows):
            name = f"line {line.line}"
        if name in rows:
            raise InputError(f"{place}: {name} has two rows. Keep one of them.")
        rows[name] = row
    return Gradebook(rows, sheet.asides)


def _read_sheet(path: Path) -> Sheet | None:
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        return read_csv(path, {"student": (), "possible": ()}, limit=LARGEST_GRADEBOOK)
    except InputError as error:
        # The usual advice is to add a header. If this file is a roster, that would be wrong.
        cause = re.sub(r" Add .*", "", str(error))
        raise InputError(f"{cause} It cannot be read as a gradebook, {_REFUSAL}") from None


def _with_record(cells: Mapping[str, str], key: Key, place: str) -> StudentRow:
    columns_by_section = {name: section.columns for name, section in key.sections.items()}
    try:
        record = dict(json.loads(cells.get(RECORD) or "{}"))
        record = migrate_gradebook_record(record, cells, columns_by_section)
        dict(record.get("marks", {}))
    except (ValueError, TypeError, LookupError, AttributeError):
        raise InputError(f"{place}: its {RECORD} cell is damaged. Empty that cell.") from None
    if record.get("version", VERSION) != VERSION:
        raise InputError(f"{place}: a newer release wrote this gradebook. Upgrade mlinfra.")
    return StudentRow({column: cell for column, cell in cells.items() if column != RECORD}, record)


def _refuse_other_homework(path: Path, row: StudentRow, key: Key, has_records: bool) -> None:
    if has_records:
        marked = set(row.record.get("marks", {})) - {"total", "possible"}
    else:
        marked = exercise_columns_of_gradebook_1(row.cells)
    seeds = {row.record.get("key", ""), key_digest(key)} - {""}
    if marked - key.columns.keys() or len(seeds) > 1:
        raise InputError(f"{path} is the gradebook of other homework, {_REFUSAL}")
    if not key.columns.keys() & row.cells.keys():
        raise InputError(f"{path} has no exercise's column, such as {min(key.columns)}, {_REFUSAL}")


def _our_columns(key: Key) -> list[str]:
    """List the columns with which every gradebook of this homework starts."""
    kinds_of_id = dict.fromkeys(kind for student in key.students for kind in student.ids)
    written = [column for column, exercise in key.columns.items() if isinstance(exercise, Written)]
    columns = ["student", *key.columns, "total", "possible", "notes"]
    columns += [*kinds_of_id, "late", "handed_in"]
    columns += [f"{column}_comment" for column in written]
    return [*columns, "comment"]


def _our_spellings(headings: Sequence[str], ours: Sequence[str]) -> dict[str, str]:
    """Give each heading our spelling. One that resembles a column that is there is another column.

    >>> _our_spellings(["Total %", "total", "Handed In"], ["total", "handed_in"])
    {'Total %': 'Total %', 'total': 'total', 'Handed In': 'handed_in'}
    """
    missing = {squash(name): name for name in ours if name not in headings}
    return {heading: missing.pop(squash(heading), heading) for heading in dict.fromkeys(headings)}


def gradebook_text(rows: Sequence[StudentRow], key: Key, asides: Iterable[Sequence[str]]) -> str:
    """Write a gradebook as CSV. The instructor's own columns follow ours."""
    header = dict.fromkeys(_our_columns(key))
    for row in rows:
        header |= dict.fromkeys(row.cells)

    lines = [*asides, [*header, RECORD]]
    for row in rows:
        record = json.dumps(row.record) if row.record else ""
        lines.append([*(row.cells.get(column, "") for column in header), record])
    text = csv_text(lines)
    return text if text.isascii() else BYTE_ORDER_MARK + text  # Without it, Excel garbles accents.


def read_mark(cell: str) -> float | str | None:
    """Read a cell as a number. Return None if it is empty, or else its text, such as "EX".

    No mark has thousands, so a comma is always a decimal comma here.
    """
    if re.fullmatch(r"[-+]?(\d{1,9}([.,]\d*)?|[.,]\d+)", cell):
        return tidy(float(cell.replace(",", ".")))
    return cell or None


def digest(text: str) -> str:
    """Summarize text in six hexadecimal digits. What a spreadsheet may vary makes no difference."""
    return f"#{hashed(plain_id(text.strip())) % 16**6:06x}"


def key_digest(key: Key) -> str:
    """Identify the key with which a row was marked. It is "" for the published exercises."""
    return digest(key.seed) if key.students else ""


def inert(text: str) -> str:
    """Make text that no spreadsheet takes for a formula, even if it splits cells at semicolons.

    >>> inert("=1+1"), inert("a;@b")
    ("'=1+1", "a;'@b")
    """
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])', r"\1'", printable(text))
