"""Marking one notebook: a student's before it is handed in, or an instructor's own solution."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlinfra.course.exercises import Written
from mlinfra.course.exercises.sections import QUESTIONS, find_section
from mlinfra.course.judging.verdict import UNMARKED, tidy
from mlinfra.errors import InputError
from mlinfra.homework.grade.marking import Marker, Progress
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.notebooks import Notebook, read_notebook
from mlinfra.homework.grade.running.runner import Runner
from mlinfra.homework.grade.running.sandbox import Sandbox
from mlinfra.homework.grade.running.scratch import scratch_space
from mlinfra.homework.grade.running.self_test import working_sandbox
from mlinfra.homework.grade.submissions import File, Submission, section_of
from mlinfra.homework.key import Key, read_key
from mlinfra.homework.key_places import named_key
from mlinfra.homework.notes import Report
from mlinfra.homework.people import Student
from mlinfra.homework.sections import Section
from mlinfra.inputs.textfiles import read_text
from mlinfra.migrations.homework import STRICT_NOTEBOOK_VERSION
from mlinfra.tables import printable
from mlinfra.units import MB

MOST_FAILURES_SHOWN = 10


@dataclass
class CheckReport(Report):
    """What `check` found."""

    marks: list[Marks] = field(default_factory=list)  # one for each student's numbers
    failed: list[Student] = field(default_factory=list)  # those on whose numbers it failed


def check(
    notebook: Path | str, *, key: Path | str | None = None, progress: Progress | None = None
) -> CheckReport:
    """Mark a notebook as the grader will, but on the practice cases.

    With a `key`, mark it on the grader's cases, once with each student's numbers.
    """
    path = Path(notebook)
    contents = read_notebook(path)
    file = File(path.name, contents)
    answer_key = read_key(named_key(Path(key))) if key else _key_from_claims(path, contents)
    section = section_of(file, answer_key)
    if not section:
        raise InputError(f"{path} answers none of {', '.join(answer_key.sections)}.")
    answer_key = replace(answer_key, sections={section.name: section})

    modules = [] if key else _modules_beside(path, contents)
    submissions = [
        Submission(each, {section.name: [file]}, modules) for each in answer_key.students
    ]
    with scratch_space() as scratch:
        marker = Marker(answer_key, Runner(scratch, _any_sandbox(scratch)), own_solution=True)
        report = CheckReport(
            marks=marker.mark_class(submissions, progress=progress if key else None)
        )
    if modules:
        names = ", ".join(module.name for module in modules)
        report.warn("needs-other-files", f"The notebook uses {names}, so hand that in too.")
    if key:
        _describe_failures(section, report)
    else:
        _describe_marks(file, report)
    return report


def _any_sandbox(scratch: Path) -> Sandbox | None:
    """Use the sandbox if there is one, as the grader will. The user's own code does not need it."""
    try:
        return working_sandbox(scratch)
    except InputError:
        return None


def _modules_beside(path: Path, notebook: Notebook) -> list[File]:
    """Read the student's other files that the notebook imports or runs."""
    names = re.findall(r"(?m)^\s*(?:import|from|%run)\s+(\w+)", notebook.code)
    modules = []
    for name in dict.fromkeys(names):
        module = path.with_name(f"{name}.py")
        is_written_by_it = f"writefile {module.name}" in notebook.code
        if module.is_file() and module != path and not is_written_by_it:
            script = Notebook(cells=(), script=read_text(module, limit=MB))
            modules.append(File(module.name, script, own_name=module.name))
    return modules


def _key_from_claims(path: Path, notebook: Notebook) -> Key:
    """Make a key for one student, from what their notebook says was set."""
    claims = notebook.claims
    if claims.get("exam"):
        raise InputError(f"{path} is an exam, which has no checks.")
    if not notebook.section:
        raise InputError(f"{path} has no `workbook = Workbook(...)` line. Is it the right file?")

    if str(claims["section"]).endswith(".py"):
        source = read_text(path.parent / claims["section"], limit=MB)
        section = Section(notebook.section, source=source or "\n")
    elif notebook.section.endswith(QUESTIONS):
        section = Section(notebook.section)
    else:
        section = Section(find_section(notebook.section))
    if claims.get("only"):
        section = replace(section, chosen=tuple(claims["only"]))
    else:
        section = section.as_in(notebook.code)

    given = claims.get("numbers") or {}
    variant = {name: given.get(name, {}) for name in section.chosen}
    numbers = {Student("You"): {section.name: variant}}
    is_strict = claims.get("version") == STRICT_NOTEBOOK_VERSION
    return Key({section.name: section}, "practice", numbers, strict=is_strict)


def _describe_marks(file: File, report: CheckReport) -> None:
    (marks,) = report.marks
    report.lines += [repr(verdict) for verdict in marks.verdicts.values()]
    report.lines += [printable(remark.text) for remark in marks.remarks]
    report.lines.append("")
    unmarked = [each.points for each in marks.verdicts.values() if each.status == UNMARKED]
    score = f"{marks.total} of {marks.possible} points."
    if unmarked:
        score += f" Only your instructor can mark {tidy(sum(unmarked))} of those points."
    report.lines.append(f"{score} The grader's cases will differ.")
    if not file.claimant:
        text = "This is a practice copy. For homework, hand in the notebook that you were given."
        report.warn("practice-copy", text)


def _describe_failures(section: Section, report: CheckReport) -> None:
    failures = []
    for marks in report.marks:
        for column, exercise in section.columns.items():
            if not isinstance(exercise, Written) and not marks.verdicts[column].passed:
                failures.append((marks.student, marks.verdicts[column]))
    report.failed = list(dict.fromkeys(student for student, _ in failures))

    for student, verdict in failures[:MOST_FAILURES_SHOWN]:
        report.lines.append(f"{printable(student.name)}: {verdict!r}")
    students = len(report.marks)
    passed = students - len(report.failed)
    report.lines.append(f"It earns full marks on the numbers of {passed} of {students} students.")
