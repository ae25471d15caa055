"""Filling in the gradebook that was downloaded from a learning platform, for it to import.

A cell is filled only if we know whose it is and what it is out of. Otherwise it is left as it was.
"""

import codecs
import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from mlinfra.course.judging.verdict import UNMARKED, tidy
from mlinfra.errors import InputError
from mlinfra.homework.class_lists import LARGEST_LIST, exact_rows, read_class_list
from mlinfra.homework.export.columns import Column, find_column
from mlinfra.homework.files import BYTE_ORDER_MARK, csv_text
from mlinfra.homework.grade.gradebook import read_mark
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.senders import Upload, read_time
from mlinfra.homework.key import Key
from mlinfra.homework.layouts import BLACKBOARD, CANVAS, MOODLE
from mlinfra.homework.matching import Directory, Grounds
from mlinfra.homework.notes import Report, first_few
from mlinfra.homework.people import Person, Student, run_together
from mlinfra.inputs.textfiles import read_text

MOST_NAMES = 12  # in one warning

# Why a cell is left as it was. Each completes "No mark was filled in for these students, ...".
_REASONS = {
    "not-in-file": "who were not found in the platform's file",
    "not-in-key": "who are not in the key",
    "uncertain-row": "whose row could not be matched to one student for certain",
    "excused": "whom the platform excuses",
    "hidden": "whose cell is N/A. Canvas imports no mark there, because the assignment is "
    "anonymous or moderated, or is not assigned to them",
    "locked": "whose grade is locked",
    "to-mark": "who have written answers that are still to mark",
    "may-own-work": "who lack a file, but may own work that is under another name",
    "has-a-mark": "who handed nothing in, but already have a mark on the platform",
    "not-a-number": "whose total is not a number",
    "out-of-range": "whose total is outside the range that Moodle accepts",
}
_EXCUSED = ("EX", "EXCUSED", "EXEMPT")


class PlatformFile:
    """A platform's gradebook, with the column for this homework and the student of each row."""

    def __init__(
        self, path: Path, key: Key, column: str | None = None, maximum: float | None = None
    ) -> None:
        listed = read_class_list(path, Report())  # A row that is left out is copied as it is.
        self._path = path
        self._people = listed.people
        self._delimiter = listed.sheet.delimiter
        self._rows = exact_rows(read_text(path, limit=LARGEST_LIST), self._delimiter)
        self._header = self._find_header(listed.sheet.header)
        self._pad_rows()

        above = [row for line, row in self._rows.items() if line < min(self._people)]
        below_header = above[above.index(self._header) + 1 :]
        first_student = self._rows[min(self._people)]
        found = find_column(path, self._header, below_header, first_student, listed.layout, column)
        self.column: Column = found.with_maximum(maximum)

        self._lines: dict[Student, int] = {}
        self._unmatched: dict[str, list[str]] = defaultdict(list)  # names, by the reason
        self._match_rows(key)
        self.key = self._with_new_ids(key)

    def _find_header(self, headings: Sequence[str]) -> list[str]:
        for line, row in self._rows.items():
            is_above_students = line < min(self._people, default=0)
            if is_above_students and {cell.strip() for cell in row} >= set(headings):
                return row
        raise InputError(f"{self._path} has no students under a header. Download it again.")

    def _pad_rows(self) -> None:
        width = len(self._header)
        for line in self._people:
            row = self._rows[line]
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{self._path}: line {line} has too many cells. Download it again."
                )
            row += [""] * (width - len(row))

    def _match_rows(self, key: Key) -> None:
        matches = Directory(key.students).match(list(self._people.values()))
        for (line, person), match in zip(self._people.items(), matches, strict=True):
            if match.student and match.grounds != Grounds.ID_BUT_OTHER_NAME:
                self._lines[match.student] = line
            elif match.student or match.candidates:
                self._unmatched["uncertain-row"].append(person.name)
            else:
                self._unmatched["not-in-key"].append(person.name)
        if not self._lines:
            raise InputError(f"Nobody in {self._path} is in the key. Is it the right file?")

    def _with_new_ids(self, key: Key) -> Key:
        """Add the platform's names and IDs to the key, since a download may use only those."""
        numbers = {}
        for student, variants in key.numbers.items():
            if student in self._lines:
                student = student.also_known_as(self._people[self._lines[student]])
            numbers[student] = variants
        return replace(key, numbers=numbers)

    def with_times_and_groups(self, uploads: Sequence[Upload]) -> list[Upload]:
        """Add what Moodle's worksheet says and its download does not: the times, and the groups.

        A group's work is treated as if a copy of it were in the folder of each member.
        """
        lines_by_id = {dict(person.ids).get("id"): line for line, person in self._people.items()}
        directory = Directory(self.key.students)
        groups = self._groups()

        completed = []
        for upload in uploads:
            sender = upload.sender
            is_unknown = sender.source == MOODLE and not directory.knows(sender.name)
            if is_unknown and (members := groups.get(run_together(sender.name))):
                for member in members:
                    folder = Person(member.folder, label=sender.label)
                    time = self._time(self._lines[member])
                    completed.append(replace(upload, sender=folder, time=time))
            elif line := lines_by_id.get(dict(sender.ids).get("id", "")):
                completed.append(replace(upload, time=upload.time or self._time(line)))
            else:
                completed.append(upload)
        return completed

    def _time(self, line: int) -> datetime | None:
        """Read when a participant handed in, from their row of an English Moodle worksheet."""
        cells = dict(zip(self._header, self._rows[line], strict=False))
        return read_time(cells.get("Last modified (submission)", ""))

    def _groups(self) -> dict[str, set[Student]]:
        """List the students who have each text in their row. A group's name is one of the texts."""
        groups = defaultdict(set)
        if self.column.platform == MOODLE:
            for student, line in self._lines.items():
                for cell in self._rows[line][: self.column.place]:
                    groups[run_together(cell)].add(student)
        return {text: members for text, members in groups.items() if text}

    def fill(self, everyone: Sequence[Marks], report: Report) -> int:
        """Put the totals into the rows. Return how many were filled in."""
        if obstacle := self.column.obstacle():
            report.warn(obstacle.kind, obstacle.text)
            return 0

        left = defaultdict(list, self._unmatched)
        changed = []
        filled = 0
        for marks in everyone:
            name = marks.student.name
            if marks.student not in self._lines:
                left["not-in-file"].append(name)
                continue
            row = self._rows[self._lines[marks.student]]
            was = row[self.column.place].strip()
            total = self._scaled(marks)
            if reason := self._why_not_sent(marks, was) or self._why_not_accepted(total, row):
                left[reason].append(name)
                continue
            row[self.column.place] = str(total).replace(".", self._decimal_mark())
            filled += 1
            if _is_a_mark(was) and read_mark(was) != total:
                changed.append(name)

        for reason, names in left.items():
            who = first_few(names, MOST_NAMES)
            text = f"No mark was filled in for these students, {_REASONS[reason]}: {who}."
            report.warn(reason, text)
        if changed:
            text = f"Importing will change the marks of: {first_few(changed, MOST_NAMES)}."
            report.warn("marks-change", text)
        if filled and any(marks.possible != self.column.maximum for marks in everyone):
            text = f"The totals were scaled to the platform's {self.column.maximum:g} points."
            report.warn("scaled", text)
        return filled

    def _scaled(self, marks: Marks) -> float | str:
        if isinstance(marks.total, str):
            return marks.total
        if isinstance(marks.possible, str) or not marks.possible or not self.column.maximum:
            return "unknown"
        return tidy(marks.total * self.column.maximum / marks.possible)

    def _why_not_sent(self, marks: Marks, was: str) -> str:
        """Give the reason why a total may be wrong, or "" if there is none."""
        if "total" in marks.by_hand:
            return ""
        if was.upper() in _EXCUSED:
            return "excused"
        if any(verdict.status == UNMARKED for verdict in marks.verdicts.values()):
            return "to-mark"
        if marks.may_be_incomplete:
            return "may-own-work"
        if not marks.files and not marks.earned and _is_a_mark(was):
            return "has-a-mark"
        return ""

    def _why_not_accepted(self, total: float | str, row: Sequence[str]) -> str:
        """Give the reason why the platform would reject a total, or "" if there is none."""
        column = self.column
        if column.platform == CANVAS and row[column.place].strip() == "N/A":
            return "hidden"
        if ("Grade can be changed", "No") in zip(self._header, row, strict=False):
            return "locked"
        if isinstance(total, str):
            is_excuse = column.platform == CANVAS and total.upper() == "EX"
            return "" if is_excuse else "not-a-number"
        if column.platform == MOODLE and not 0 <= total <= (column.maximum or 0):
            return "out-of-range"
        return ""

    def _decimal_mark(self) -> str:
        """Follow the way that the file writes the maximum. If that shows nothing, its delimiter."""
        if found := re.search(r"([.,])\d{1,2}$", self.column.written_maximum):
            return found[1]
        return "," if self._delimiter == ";" else "."

    def text(self) -> str:
        """Write the file for importing, in the form in which it was downloaded."""
        delimiter = ";" if self._delimiter == ";" else ","
        quoting = csv.QUOTE_ALL if self.column.platform == BLACKBOARD else csv.QUOTE_MINIMAL
        for line, person in self._people.items():
            self._rows[line] = [_as_whole_id(cell, person.id_values) for cell in self._rows[line]]
        rows = [row for row in self._rows.values() if row]
        text = csv_text(rows, delimiter=delimiter, quoting=quoting)

        byte_order_marks = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        if self._path.read_bytes().startswith(byte_order_marks):
            return BYTE_ORDER_MARK + text
        return text


def _is_a_mark(cell: str) -> bool:
    """Tell whether a cell holds a mark above zero, in whatever format."""
    return bool(re.search("[1-9]", cell))


def _as_whole_id(cell: str, ids: Sequence[str]) -> str:
    """Repair an ID that a spreadsheet has saved as 1001.0, which the platform would not know."""
    whole = re.fullmatch(r"(\d+)[.,]0+", cell)
    return whole[1] if whole and cell in ids else cell
