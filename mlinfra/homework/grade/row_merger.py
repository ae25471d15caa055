"""Merging one student's new marks with their old row: its earlier work and all that was typed."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from mlinfra.course.exercises import Exercise
from mlinfra.course.judging.verdict import MARKED, UNMARKED, Verdict, tidy
from mlinfra.homework.grade.gradebook import (
    EARLIER_NOTES,
    VERSION,
    StudentRow,
    digest,
    inert,
    key_digest,
)
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.submissions import File, lateness
from mlinfra.homework.key import Key
from mlinfra.homework.notes import Note
from mlinfra.homework.people import ROUNDED_ID
from mlinfra.homework.sections import Section

LONGEST_NOTES = 4000  # characters in the cell

_TIME_FORMAT = "%a %d %b %Y, %H:%M"


class RowMerger:
    """The merging of one student's new marks with their old row."""

    def __init__(self, marks: Marks, key: Key, old: StudentRow, deadline: datetime | None) -> None:
        self.marks = marks
        self.key = key
        self.old = old
        self.deadline = deadline
        self.computed: dict[str, Any] = {}  # by column
        self.kept: list[str] = []  # the columns whose typed marks stand
        self.on_time: dict[str, str] = {}  # the time of each section that was handed in on time
        self.delays: dict[str, str] = {}  # how late each of the other sections was
        self.earlier_times: list[datetime] = []  # when the sections that stand were handed in

    def new_row(self) -> StudentRow:
        """Update the marks with all that stands, and return the student's new row."""
        marks = self.marks
        sums_of_new_work = {"total": marks.earned, "possible": marks.possible}
        for section in self.key.sections.values():
            self._keep_earlier_work(section)
            for column in section.columns:
                self._keep_typed_mark(column)
            has_typed_marks = any(column in self.kept for column in section.columns)
            if has_typed_marks or section.name in marks.earlier:
                marks.missing.discard(section.name)
        self._keep_typed_sums(sums_of_new_work)
        if comment := self.old.cells.get("comment"):
            marks.remarks.append(Note("comment", f"Your instructor says: {comment}"))

        text = self._text_cells()
        cells = {**self.old.cells, **self._displaced_text(text), **text}
        cells["student"] = inert(marks.student.name)
        for column, verdict in marks.verdicts.items():
            cells[column] = "" if verdict.status == UNMARKED else str(verdict.earned)
        cells["total"] = str(marks.total)
        cells["possible"] = str(marks.possible)
        record = {
            "version": VERSION,
            "key": key_digest(self.key),
            "student": digest(marks.student.name),
            "marks": self.computed,
            "kept": self.kept,
            "on_time": self.on_time,
            "delays": self.delays,
            "files": self._file_digests(),
            "text": [digest(cell) for cell in text.values() if cell],
        }
        return StudentRow(cells, record)

    def _file_digests(self) -> dict[str, str]:
        """Identify the file that counts in each section, in this download or an earlier one."""
        earlier = self.old.files
        digests = {name: earlier[name] for name in earlier if name in self.marks.earlier}
        for name, file in self.marks.files.items():
            digests[name] = _file_digest(file)
        return digests

    def _keep_earlier_work(self, section: Section) -> None:
        """Keep a section's earlier marks if its file is missing now, or only a late one is here."""
        marks = self.marks
        file = marks.files.get(section.name)
        earlier_time = self.old.record.get("on_time", {}).get(section.name)
        earlier_delay = self.old.record.get("delays", {}).get(section.name)
        # The earlier grading may have had another deadline, or none.
        if delay := lateness(_read_time_text(earlier_time or ""), self.deadline):
            earlier_time = None
            earlier_delay = delay
        was_handed_in = earlier_time is not None or earlier_delay is not None
        is_late_replacement = (
            file is not None
            and bool(file.late)
            and earlier_time is not None
            and not self._is_the_earlier_file(section, file, earlier_time)
        )
        if file and not file.late:
            self.on_time[section.name] = _time_text(file.time)

        for column in section.columns:
            self.computed[column] = _computed_value(marks.verdicts[column])
        standing = []
        for column in self._columns_not_discarded(section):
            was = self.old.computed(column)
            is_missing_now = not file and (was_handed_in or bool(was))
            if was is not None and (is_missing_now or is_late_replacement):
                standing.append(column)
        if not standing:
            if file and file.late:
                self.delays[section.name] = file.late
            return

        if file:
            earned = tidy(sum(marks.verdicts[column].earned for column in section.columns))
            kind = "on-time-stands"
            cause = f"{file.name} would earn {earned}, but it was late, so the on-time marks stand"
            del marks.files[section.name]
        else:
            kind = "earlier-stands"
            cause = "there is no file now, so the earlier marks stand"
        marks.notes.append(Note(kind, f"{section.name}: {cause}. Empty them if that is wrong."))
        marks.remarks = [each for each in marks.remarks if each.section != section.name]
        marks.earlier.add(section.name)
        self._keep_earlier_time(section, earlier_time, earlier_delay)
        for column in standing:
            self.computed[column] = self.old.computed(column)
            marks.verdicts[column] = _as_before(section.columns[column], self.computed[column])

    def _is_the_earlier_file(self, section: Section, file: File, earlier_time: str) -> bool:
        """Tell whether a late file is the very one that was taken to be on time before."""
        if not file.time:
            return False
        if earlier_time:
            return earlier_time == _time_text(file.time)
        # Moodle's files have no time until its worksheet is given.
        return self.old.files.get(section.name) == _file_digest(file)

    def _columns_not_discarded(self, section: Section) -> list[str]:
        """List a section's columns, except those whose computed marks the instructor has emptied.

        Emptying a typed mark only undoes the typing, and the cell of a written answer starts empty.
        So those are discarded only with all the rest of the section.
        """
        empty = [column for column in section.columns if self.old.mark(column) is None]
        discarded = []
        for column in empty:
            was_typed = column in self.old.record.get("kept", ())
            if isinstance(self.old.computed(column), int | float) and not was_typed:
                discarded.append(column)
        if discarded and len(empty) == len(section.columns):
            return []
        return [column for column in section.columns if column not in discarded]

    def _keep_earlier_time(self, section: Section, time: str | None, delay: str | None) -> None:
        """Keep the time of a section that was on time, or the delay of one that was late."""
        if time is not None:
            self.on_time[section.name] = time
        if delay:
            self.delays[section.name] = delay
            self.marks.earlier_delays.append(delay)
            time = self._our_old_text("handed_in")  # The record has no time for late work.
        if known_time := _read_time_text(time or ""):
            self.earlier_times.append(known_time)

    def _keep_typed_mark(self, column: str) -> None:
        verdict = self.marks.verdicts[column]
        typed = self.old.mark(column)
        if isinstance(typed, int | float) and self.old.has_typed_mark(
            column, self.computed[column]
        ):
            self._keep(column)
            if not 0 <= typed <= verdict.points:
                text = f"{column}: {typed} is not between 0 and {verdict.points}."
                self.marks.notes.append(Note("mark-out-of-range", text))
            verdict = _set_by_hand(verdict, typed)
        if comment := self.old.cells.get(f"{column}_comment"):
            verdict = replace(verdict, lines=(*verdict.lines, f"Comment: {comment}"))
        self.marks.verdicts[column] = verdict

    def _keep_typed_sums(self, sums_of_new_work: dict[str, float | str]) -> None:
        """Keep a typed total or possible. One that only adds up the old row is not a typed one."""
        verdicts = self.marks.verdicts
        self.computed["total"] = self.marks.earned
        self.computed["possible"] = self.marks.possible
        old_columns = [column for column in verdicts if column in self.old.cells]
        sums_of_old_row = {
            "total": sum(float(self.old.mark(column) or 0) for column in old_columns),
            "possible": sum(verdicts[column].points for column in old_columns),
        }
        for column, old_sum in sums_of_old_row.items():
            typed = self.old.mark(column)
            if typed is None or typed == tidy(old_sum):
                continue
            if self.old.has_typed_mark(column, sums_of_new_work[column]):
                self.marks.by_hand[column] = typed
                self._keep(column)

    def _keep(self, column: str) -> None:
        """Record that a typed mark stands, and say so if what is computed now gives a reason to."""
        self.kept.append(column)
        typed = self.old.mark(column)
        was = self.old.computed(column)
        now = self.computed[column]
        stands = f"{column}: {typed} stands"
        notes = self.marks.notes
        if isinstance(now, str):
            if was not in (None, now):
                notes.append(Note("answer-changed", f"{stands}, but the answer has changed."))
        elif was is None:
            text = f"{stands} from the earlier gradebook. Empty it to take {now}."
            notes.append(Note("unrecorded-mark-stands", text))
        elif isinstance(was, str):
            notes.append(Note("answer-changed", f"{stands}, but the answer has gone."))
        elif was != now:
            text = f"{stands}, but the computed mark has moved from {was} to {now}."
            notes.append(Note("computed-mark-moved", text))
        elif typed != now:
            text = f"{column} was changed by hand from {now} to {typed}."
            self.marks.remarks.append(Note("changed-by-hand", text))

    def _text_cells(self) -> dict[str, str]:
        """Fill the cells that hold words."""
        marks = self.marks
        notes = dict.fromkeys(note.text for note in marks.notes + marks.remarks)
        times = [file.time for file in marks.files.values() if file.time]
        times += self.earlier_times
        cells = {"notes": " ".join(notes)[:LONGEST_NOTES], **marks.student.ids}
        cells["late"] = marks.late
        cells["handed_in"] = _time_text(max(times, key=datetime.timestamp, default=None))
        if not marks.files:  # The row may show more than its record does.
            for column in ("late", "handed_in"):
                cells[column] = cells[column] or self._our_old_text(column)
        return {column: inert(cell).strip() for column, cell in cells.items()}

    def _our_old_text(self, column: str) -> str:
        """Return what the grader last wrote in a cell, or "" if the instructor typed over it."""
        if self.old.has_typed_text(column):
            return ""
        return self.old.cells.get(column, "")

    def _displaced_text(self, new_text: dict[str, str]) -> dict[str, str]:
        """Move what the instructor typed in our columns to a column that is theirs."""
        ours = {digest(text) for text in [*new_text.values(), *self.marks.student.aliases]}
        moved = []
        for column in new_text:
            cell = self.old.cells.get(column, "")
            is_ours = digest(cell) in ours or ROUNDED_ID.fullmatch(cell)
            if self.old.has_typed_text(column) and not is_ours:
                moved.append(f"{column}: {cell}")
        if not moved:
            return {}
        return {EARLIER_NOTES: " ".join([self.old.cells.get(EARLIER_NOTES, ""), *moved]).strip()}


def _file_digest(file: File) -> str:
    """Identify a notebook by its text, which stays the same when the file is moved or renamed."""
    assert file.notebook
    return digest(file.notebook.text)


def _time_text(time: datetime | None) -> str:
    return f"{time:{_TIME_FORMAT} %Z}".strip() if time else ""


def _read_time_text(text: str) -> datetime | None:
    """Read a time that `_time_text` wrote. Return None for any other text.

    >>> print(_read_time_text("Thu 01 Oct 2026, 09:30 UTC-07:00"))
    2026-10-01 09:30:00-07:00
    """
    clock, zone, offset = text.partition(" UTC")
    try:
        if zone:
            return datetime.strptime(f"{clock} {offset or 'Z'}", f"{_TIME_FORMAT} %z")
        return datetime.strptime(clock, _TIME_FORMAT)
    except ValueError:
        return None


def _computed_value(verdict: Verdict) -> float | str:
    """Return a mark. For a written answer, return a digest that changes when the answer does."""
    if verdict.status == UNMARKED:
        return digest("\n".join(verdict.lines))
    return verdict.earned


def _as_before(exercise: Exercise, was: float | str) -> Verdict:
    """Make the verdict on an answer that was marked from an earlier download."""
    if isinstance(was, str):
        return exercise.verdict(UNMARKED, "The answer is in an earlier download.")
    verdict = exercise.verdict(MARKED, "This mark is from an earlier grading.")
    return replace(verdict, share=was / exercise.points)


def _set_by_hand(verdict: Verdict, mark: float) -> Verdict:
    if verdict.status != UNMARKED:
        if mark == verdict.earned:
            return verdict
        verdict = replace(verdict, lines=(*verdict.lines, "Your instructor set this mark."))
    return replace(verdict, status=MARKED, share=mark / verdict.points)
