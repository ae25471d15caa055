"""Merging new marks with an earlier gradebook, so that nothing that stood there is lost."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from mlinfra.course.judging.verdict import BLANK, tidy
from mlinfra.homework.files import safe_name
from mlinfra.homework.grade.gradebook import Gradebook, StudentRow, digest, inert
from mlinfra.homework.grade.marking import nothing_handed_in
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.row_merger import RowMerger
from mlinfra.homework.key import Key
from mlinfra.homework.notes import Report
from mlinfra.homework.people import Student
from mlinfra.tables import printable


def absentees(
    everyone: Sequence[Marks], key: Key, earlier: Gradebook, report: Report
) -> list[Marks]:
    """Make blank marks for those who have earlier work, but no file now and no place on a roster.

    They have dropped, or there is no key. `merge` then gives them their earlier marks.
    """
    students = key.students or [Student(name, safe_name(name)) for name in earlier.rows]
    with_work = {row.record.get("student") for row in earlier.rows.values() if _has_work(row)}
    present = {digest(marks.student.name) for marks in everyone}
    absent = with_work - present
    found = []
    for student in students:
        if digest(student.name) in absent:
            found.append(nothing_handed_in(student, key))
            text = f"There is no file from {student.name} now, so their row was kept."
            report.warn("row-kept", f"{text} Delete it if that is wrong.")
    return found


def _has_work(row: StudentRow) -> bool:
    """Tell whether a row's record shows that something was handed in."""
    return bool(row.files or row.computed("total"))


def merge(
    everyone: Sequence[Marks],
    key: Key,
    earlier: Gradebook,
    deadline: datetime | None,
    report: Report,
) -> list[StudentRow]:
    """Put what stands from an earlier gradebook into the marks. Return the new rows."""
    unclaimed = dict(earlier.rows)
    names_by_digest = {row.record.get("student"): name for name, row in earlier.rows.items()}
    rows = []
    for marks in everyone:
        name = inert(marks.student.name)
        identity = digest(marks.student.name)
        named_row = unclaimed.get(name)
        if not named_row or named_row.record.get("student", identity) != identity:
            # A name may have been typed over or garbled, even into the name of someone else.
            name = names_by_digest.get(identity, name)
        old = unclaimed.pop(name, StudentRow())
        new = RowMerger(marks, key, old, deadline).new_row()
        _warn_of_losses(marks, old, new, key, report)
        rows.append(new)

    credited = {file for row in rows for file in row.files.values()}
    for name, row in unclaimed.items():
        is_unowned = _is_unowned_work(row, key, credited)
        if is_unowned:
            for marks in everyone:
                marks.may_own_other_work = True

        if _has_instructors_work(row):
            rows.append(row)
            text = f"{name} is no longer among the students. That row was kept as it was."
            report.warn("row-kept", text)
        elif is_unowned:
            rows.append(row)
            text = f"The work in the row {name} still belongs to nobody, so that row was kept."
            report.warn("row-kept", f"{text} Delete it once that is settled.")
        elif _has_a_students_marks(row, key):
            rows.append(row)
            text = f"There is no file from {name} now, so that row was kept as it was."
            report.warn("row-kept", f"{text} Delete it if that is wrong.")
    return rows


def _warn_of_losses(
    marks: Marks, old: StudentRow, new: StudentRow, key: Key, report: Report
) -> None:
    """Warn of each file that takes away points or a written answer that the gradebook had."""
    name = printable(marks.student.name)
    advice = "If there are two versions, grade both downloads together."
    for section_name in marks.files:
        columns = key.sections[section_name].columns
        before = _computed_points(old, columns)
        now = _computed_points(new, columns)
        if now < before:
            text = f"{name}: the computed mark for {section_name} fell from {before} to {now}."
            report.warn("mark-fell", f"{text} {advice}")
        for column in columns:
            had_an_answer = isinstance(old.computed(column), str)
            if had_an_answer and marks.verdicts[column].status == BLANK:
                text = f"{name}: {column} had a written answer, and is now blank."
                report.warn("answer-gone", f"{text} {advice}")


def _computed_points(row: StudentRow, columns: Iterable[str]) -> float:
    """Add up the computed marks in some columns. A written answer has none."""
    values = [row.computed(column) for column in columns]
    return tidy(sum(value for value in values if isinstance(value, int | float)))


def _has_instructors_work(row: StudentRow) -> bool:
    if not row.record or row.record.get("kept"):
        return True
    columns = [column for column in row.cells if column != "student"]
    changed = [column for column in columns if row.mark(column) != row.computed(column)]
    return any(row.has_typed_text(column) for column in changed)


def _has_a_students_marks(row: StudentRow, key: Key) -> bool:
    """Tell whether a row has marks that are a student's. Without a key, everyone is a student."""
    return bool(row.computed("total")) and not _is_a_strangers(row, key)


def _is_a_strangers(row: StudentRow, key: Key) -> bool:
    """Tell whether a row was made for a sender who is not in the key."""
    is_in_key = any(row.record.get("student") == digest(each.name) for each in key.students)
    return bool(key.students) and not is_in_key


def _is_unowned_work(row: StudentRow, key: Key, credited: set[str]) -> bool:
    """Tell whether a stranger's row has work that is not among the files that count for others."""
    if not _is_a_strangers(row, key):
        return False
    if row.files:
        return not credited.issuperset(row.files.values())
    return bool(row.computed("total"))
