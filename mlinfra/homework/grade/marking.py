"""Marking a class: running each student's notebooks, and choosing the ones that count."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from mlinfra.course.judging.verdict import BLANK, UNMARKED, tidy
from mlinfra.homework.grade.judging import judge_notebook
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.running.job import Job
from mlinfra.homework.grade.running.runner import Runner
from mlinfra.homework.grade.running.trials import pack_trials
from mlinfra.homework.grade.submissions import File, Submission
from mlinfra.homework.key import Key
from mlinfra.homework.notes import Note
from mlinfra.homework.people import Student
from mlinfra.homework.sections import CHECKER_SUFFIX, Section

MOST_VERSIONS = 5  # of one section from one student

_ABOUT_LOST_MARKS = ("saved-score-higher", "may-differ-from-jupyter")

Progress = Callable[[int, int], None]
"""It is told how many students have been marked, and how many there are."""


class Marker:
    """Marks submissions by one key.

    With `own_solution`, the notebook is the user's own and is marked on each student's numbers in
    turn. It then gets the checker even in an exam, because it takes those numbers from there.
    """

    def __init__(self, key: Key, runner: Runner, *, own_solution: bool = False) -> None:
        # A worker cannot write bytecode, so we import its modules once here, which compiles them.
        from mlinfra.homework.grade.running import worker  # noqa: F401

        self._key = key
        self._runner = runner
        self._is_own_solution = own_solution
        self._trials = {
            name: pack_trials(section, key.seed, key.exam) for name, section in key.sections.items()
        }

    def mark_class(
        self,
        submissions: Sequence[Submission],
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> list[Marks]:
        """Mark everybody, in order. An interruption ends every process that was started."""
        with ThreadPoolExecutor(jobs or _count_cores()) as pool:
            try:
                futures = [pool.submit(self.mark_student, each) for each in submissions]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()  # A fault of this machine stops the grading at once.
                    if progress:
                        progress(done, len(futures))
            finally:
                self._runner.cancelled.set()
                pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]

    def mark_student(self, submission: Submission) -> Marks:
        """Mark every section of one student's homework."""
        marks = Marks(submission.student)
        marks.remarks += submission.troubles
        marks.notes += submission.doubts
        for section in self._key.sections.values():
            if submission.files.get(section.name):
                self._mark_section(submission, section, marks)
            else:
                _mark_as_missing(submission, section, marks)
        return marks

    def _mark_section(self, submission: Submission, section: Section, marks: Marks) -> None:
        files = sorted(submission.files[section.name], key=_priority)[::-1]
        results = [self._mark_file(submission, section, file) for file in files[:MOST_VERSIONS]]
        best = max(results, key=lambda result: _standing(result, section))
        file = best.files[section.name]

        remarks = list(best.remarks)
        if len(files) > 1:
            text = f"{len(results)} of {len(files)} files were run, and {file.name} counts."
            remarks.append(Note("several-files", text))
        notes = list(best.notes)
        for other in results:
            # A worse version may have been copied, but its lost marks do not matter.
            notes += [note for note in other.notes if note.kind not in _ABOUT_LOST_MARKS]
            if other.earned > best.earned:
                if other.late and not best.late:
                    why = "was late"
                elif section.sealed:
                    why = "is not the latest complete file, and a case allows only one answer"
                else:
                    why = "lacks a written answer"
                text = f"{other.files[section.name].name} would earn {other.earned}, but it {why}."
                notes.append(Note("better-file", text))

        marks.files |= best.files
        marks.verdicts |= best.verdicts
        marks.remarks += [_remark(section, each.kind, each.text) for each in remarks]
        for note in dict.fromkeys(notes):
            marks.notes.append(Note(note.kind, f"{section.name}: {note.text}"))

    def _mark_file(self, submission: Submission, section: Section, file: File) -> Marks:
        assert file.notebook
        key = self._key
        attachments = section.attachments(exam=key.exam and not self._is_own_solution)
        checker = section.name + CHECKER_SUFFIX
        numbers = key.numbers[submission.student][section.name] if self._is_own_solution else None
        job = Job(
            cells=file.notebook.cells,
            trials=self._trials[section.name],
            files=submission.modules_beside(file) | attachments,
            checker=checker if checker in attachments else "",
            numbers=section.numbers_to_show(numbers) if numbers else None,
        )
        run = self._runner.run(job)
        marks = judge_notebook(key, section, submission.student, file.notebook, run, numbers)
        marks.files[section.name] = file
        return marks


def nothing_handed_in(student: Student, key: Key) -> Marks:
    """Make the marks of a student who has no files."""
    marks = Marks(student)
    for section in key.sections.values():
        _mark_as_missing(Submission(student), section, marks)
    return marks


def _remark(section: Section, kind: str, text: str) -> Note:
    return Note(kind, f"{section.title}: {text}", section.name)


def _mark_as_missing(submission: Submission, section: Section, marks: Marks) -> None:
    why = "no notebook could be read." if submission.troubles else "this was not handed in."
    marks.remarks.append(_remark(section, "missing", why))
    marks.notes += submission.troubles
    marks.missing.add(section.name)
    marks.may_own_other_work = submission.may_own_other_work
    for column, exercise in section.columns.items():
        marks.verdicts[column] = exercise.verdict(BLANK)


def _priority(file: File) -> tuple[bool, bool, float]:
    """Rank the files to run: on time before late, homework before practice, and then the latest."""
    timestamp = file.time.timestamp() if file.time else 0
    return not file.late, bool(file.claimant), timestamp


def _standing(marks: Marks, section: Section) -> tuple[bool, float]:
    """Rank the marks of a student's files. A late file never beats one that was on time.

    A written answer has no mark yet, so it stands for all that it could earn. So does an answer to
    a sealed case, because otherwise each file would be one more guess.
    """
    points = 0.0
    for column, exercise in section.columns.items():
        verdict = marks.verdicts[column]
        is_written = verdict.status == UNMARKED and bool(verdict.lines)
        is_sealed_answer = exercise.name in section.sealed and verdict.status != BLANK
        points += verdict.points if is_written or is_sealed_answer else verdict.earned
    return not marks.late, tidy(points)


def _count_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))  # A container may have fewer than the machine.
    return os.cpu_count() or 1
