"""The report on a class: the spread of marks, how each exercise went, and what needs a look."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from mlinfra.course.judging.verdict import BLANK, UNMARKED, Verdict, tidy
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.submissions import LATE_BY_UNKNOWN_TIME
from mlinfra.homework.key import Key
from mlinfra.homework.notes import counted
from mlinfra.tables import Table, printable

HARD = 0.7  # An exercise is worth teaching again if the class earns less than this share of it.
BANDS = 5  # in the histogram of totals
LONGEST_BAR = 40  # characters
MOST_MISTAKES = 3  # listed for each exercise


def summary(everyone: Sequence[Marks], key: Key) -> str:
    """Write the report on a class."""
    enrolled = [marks for marks in everyone if marks.student in key.numbers or not key.students]
    present = [marks for marks in enrolled if marks.files or marks.earlier or marks.earned]
    paragraphs = [f"{counted(len(enrolled), 'student')}, of whom {len(present)} handed in"]
    if present:
        paragraphs[0] += f"\n{_spread(present, key)}"
        paragraphs += [_by_exercise(present, key), _mistakes(present, key), _to_teach(present, key)]
    paragraphs += [_late_work(everyone), _to_look_at(everyone)]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _spread(everyone: Sequence[Marks], key: Key) -> str:
    totals = [marks.earned if isinstance(marks.total, str) else marks.total for marks in everyone]
    possible = tidy(sum(exercise.points for exercise in key.columns.values()))
    lines = [
        f"Out of {possible} points: mean {statistics.mean(totals):.1f}, "
        f"median {statistics.median(totals):.1f}, from {min(totals)} to {max(totals)}"
    ]

    counts: Counter[int] = Counter()
    for total in totals:
        band = int(BANDS * total / possible)
        counts[min(max(band, 0), BANDS - 1)] += 1  # Full marks belong to the top band.
    scale = min(1, LONGEST_BAR / max(counts.values()))
    percent = 100 // BANDS
    for band in reversed(range(BANDS)):
        bar = "#" * round(counts[band] * scale)
        lines.append(f"  {percent * band:2} to {percent * (band + 1):3}% {counts[band]:4} {bar}")
    return "\n".join(line.rstrip() for line in lines)


def _verdicts(everyone: Sequence[Marks], column: str) -> list[Verdict]:
    return [marks.verdicts[column] for marks in everyone]


def _mean_share(verdicts: Sequence[Verdict]) -> float | None:
    """Return the share of an exercise's points that the class earned, once all are marked."""
    if any(verdict.status == UNMARKED for verdict in verdicts):
        return None
    return statistics.mean(verdict.earned / verdict.points for verdict in verdicts)


def _by_exercise(everyone: Sequence[Marks], key: Key) -> str:
    rows = []
    for column in key.columns:
        verdicts = _verdicts(everyone, column)
        statuses = Counter(verdict.status for verdict in verdicts)
        correct = sum(verdict.earned >= verdict.points for verdict in verdicts)
        wrong = len(verdicts) - correct - statuses[BLANK] - statuses[UNMARKED]
        mean = _mean_share(verdicts)
        shown_mean = None if mean is None else f"{mean:.0%}"
        rows.append((column, shown_mean, correct, wrong, statuses[BLANK], statuses[UNMARKED]))
    header = ["Exercise", "Mean", "Correct", "Wrong", "Not attempted", "To mark"]
    return repr(Table("", header, rows))


def _mistakes(everyone: Sequence[Marks], key: Key) -> str:
    rows = []
    for column in key.columns:
        hints = Counter(verdict.hint for verdict in _verdicts(everyone, column) if verdict.hint)
        rows += [(column, count, hint) for hint, count in hints.most_common(MOST_MISTAKES)]
    if not rows:
        return ""
    header = ["Exercise", "Students", "The hint that they were given"]
    return repr(Table("The most common mistakes", header, rows))


def _to_teach(everyone: Sequence[Marks], key: Key) -> str:
    hard_columns = defaultdict(list)
    for section in key.sections.values():
        for column, exercise in section.columns.items():
            mean = _mean_share(_verdicts(everyone, column))
            lesson = section.lesson_of(exercise)
            if lesson and mean is not None and mean < HARD:
                hard_columns[lesson].append(column)
    return "\n".join(
        f"Teach again: lesson {lesson.number}, {lesson.title} ({', '.join(columns)})"
        for lesson, columns in hard_columns.items()
    )


def _late_work(everyone: Sequence[Marks]) -> str:
    names = []
    for marks in everyone:
        if marks.late == LATE_BY_UNKNOWN_TIME:
            names.append(marks.student.name)
        elif marks.late:
            names.append(f"{marks.student.name} ({marks.late})")
    if not names:
        return ""
    return f"Late, with no penalty taken: {printable('; '.join(names))}"


def _to_look_at(everyone: Sequence[Marks]) -> str:
    lines = []
    for marks in everyone:
        for note in dict.fromkeys(marks.notes):
            lines.append(f"  {printable(marks.student.name)}: {printable(note.text)}")
    if not lines:
        return ""
    return "\n".join(["For you to look at", *lines])
