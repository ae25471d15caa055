"""The web pages of a grading: each student's feedback, and everybody's written answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mlinfra.course.exercises import Numbers, Written
from mlinfra.course.judging.policies import RULE
from mlinfra.course.judging.verdict import BLANK, UNMARKED
from mlinfra.homework.files import safe_name
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.outputs import Outputs
from mlinfra.homework.grade.submissions import LATE_BY_UNKNOWN_TIME
from mlinfra.homework.key import Key
from mlinfra.homework.notes import counted
from mlinfra.homework.pages import GENERATOR, bullets, element, from_markdown, numbers_table, page
from mlinfra.homework.sections import Section
from mlinfra.inputs.textfiles import write_whole

LONGEST_PAGE_NAME = 60  # characters

_HOW_IT_WAS_RUN = (
    "Your notebook was run from the top, as Restart and Run All does. Each answer was judged at "
    "its last check and at the end, and the better result counts. Functions were tried on inputs "
    "that you have not seen."
)
_ONE_ANSWER = (
    "A case that you solve from evidence allows only one answer, which is its value at the end of "
    "the notebook. Each part of that answer earns its own points."
)


def write_pages(everyone: Sequence[Marks], key: Key, outputs: Outputs) -> None:
    """Write a page for each student, and one for each written question."""
    feedback_pages: dict[str, str] = {}
    for marks in everyone:
        # The key may have been edited, so its folders are not trusted as names of files.
        name = safe_name(marks.student.folder, LONGEST_PAGE_NAME)
        while name in feedback_pages:
            name = f"{name}-{len(feedback_pages)}"
        feedback_pages[name] = _feedback_page(marks, key)
    _replace_pages(outputs.feedback, feedback_pages)

    written_pages = {}
    for section in key.sections.values():
        for column, exercise in section.columns.items():
            if isinstance(exercise, Written):
                written_pages[column] = _answers_page(key, section, column, exercise, everyone)
    _replace_pages(outputs.written, written_pages)


def _replace_pages(folder: Path, pages: Mapping[str, str]) -> None:
    """Write some pages, and remove our earlier ones, such as that of a name since corrected."""
    for name, text in pages.items():
        write_whole(folder / f"{name}.html", text)
    for path in folder.glob("*.html"):
        if path.stem not in pages and GENERATOR.encode() in path.read_bytes():
            path.unlink()


def _feedback_page(marks: Marks, key: Key) -> str:
    """Write a student's page. It names no classmate, and gives no answer away."""
    parts = [element("p", f"{marks.total} of {marks.possible} points", "score")]

    shown_in_verdicts = " ".join(line for each in marks.verdicts.values() for line in each.lines)
    remarks = []
    if marks.late == LATE_BY_UNKNOWN_TIME:
        remarks.append("This was handed in late.")
    elif marks.late:
        remarks.append(f"This was handed in {marks.late} late.")
    for remark in marks.remarks:
        without_title = remark.text
        if remark.section:
            without_title = remark.text.removeprefix(f"{key.sections[remark.section].title}: ")
        if without_title not in shown_in_verdicts:
            remarks.append(remark.text)
    parts.append(bullets(remarks))

    for section in key.sections.values():
        parts.append(element("h2", section.title))
        parts += [marks.verdicts[column].card() for column in section.columns]

    rules = ["An exercise earns all its points or none."] if key.strict else RULE
    if any(section.sealed for section in key.sections.values()):
        rules = [*rules, _ONE_ANSWER]
    parts += [element("h2", "How it was marked"), element("p", _HOW_IT_WAS_RUN), bullets(rules)]
    return page(marks.student.name, parts)


def _answers_page(
    key: Key, section: Section, column: str, exercise: Written, everyone: Sequence[Marks]
) -> str:
    """Write the marker's page for one question: its rubric, and everybody's answer."""
    instructions = (
        f"In the gradebook, type each mark out of {exercise.points} under `{column}`, and any "
        f"comment under `{column}_comment`. Then grade again."
    )
    parts = [from_markdown(exercise.prompt), element("h2", "Rubric"), bullets(exercise.rubric)]
    parts.append(element("p", instructions))

    for marks in everyone:
        verdict = marks.verdicts[column]
        state = f"{verdict.earned} of {counted(verdict.points, 'point')}"
        if verdict.status == UNMARKED:
            state = "to mark"
        parts.append(element("h2", f"{marks.student.name}: {state}"))

        if marks.student in key.numbers and verdict.status != BLANK:
            numbers = Numbers(
                exercise.given, key.numbers[marks.student][section.name][exercise.name]
            )
            parts.append(numbers_table(exercise, numbers))
            if exercise.working:
                notes = from_markdown("\n\n".join(exercise.working(numbers)))
                parts.append(
                    f'<div class="for-marker">{element("h3", "For the marker")}{notes}</div>'
                )
        answer = "".join(element("p", line) for line in verdict.explanation())
        parts.append(f"<blockquote>{answer}</blockquote>")
    return page(exercise.title, parts)
