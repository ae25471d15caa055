"""Turning a roster into students, each with a name and a folder that no classmate has."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mlinfra.course.exercises.given import hashed
from mlinfra.errors import InputError
from mlinfra.homework.class_lists import HEADINGS, NAME_COLUMNS, read_class_list
from mlinfra.homework.files import safe_name
from mlinfra.homework.matching import Directory, Grounds
from mlinfra.homework.notes import Report, first_few
from mlinfra.homework.people import Person, Student, plain_id


def read_roster(path: Path, earlier: Sequence[Student], report: Report) -> list[Student]:
    """Read the students of a roster.

    The `earlier` students come first, and keep their names and folders even if they have dropped.
    """
    listed = read_class_list(path, report)
    _warn_of_unread_names(path, listed.sheet.columns, report)
    people = _without_repeats(listed.people.items(), report)
    if not people:
        raise InputError(f"{path}: there are no students under the header.")

    returning, newcomers = _recognize(people, earlier, report)
    return returning + _enroll(newcomers, earlier)


def _warn_of_unread_names(path: Path, columns: Sequence[str], report: Report) -> None:
    """Warn if the students' names seem to be under a heading that we do not know."""
    name_columns = [column for column in NAME_COLUMNS if column in columns]
    unread = [repr(column) for column in columns if column not in HEADINGS]
    if name_columns not in ([], ["first name"], ["last name"]) or not unread:
        return
    known_by = name_columns[0] if name_columns else "ID"
    text = (
        f"{path}: the students will be known by their {known_by}. If one of the columns "
        f"{first_few(unread, 20)} holds names, call it 'name', 'first name' or 'last name'."
    )
    report.warn("names-not-read", text)


def _without_repeats(rows: Iterable[tuple[int, Person]], report: Report) -> list[Person]:
    """Drop each row that repeats an earlier one, and warn of those that share a name or an ID."""
    people = []
    first_lines: dict[tuple[str, ...], int] = {}
    for line, person in rows:
        name = person.name.casefold()
        main_id = person.id_values[0].casefold() if person.ids else ""
        first = first_lines.setdefault(("person", name, main_id), line)
        if first != line:
            text = (
                f"{person.label}: {person.name} is a duplicate of line {first}, and gets one "
                "folder. If they are two people, give each of them an ID."
            )
            report.warn("repeated-row", text)
            continue

        for what, value in [("name", name), ("ID", main_id)]:
            first = first_lines.setdefault((what, value), line)
            if value and first != line:
                text = (
                    f"{person.label}: {person.name} has the same {what} as the student on line "
                    f"{first}. Each of them gets a folder."
                )
                report.warn(f"same-{what.lower()}", text)
        people.append(person)
    return people


def _recognize(
    people: Sequence[Person], earlier: Sequence[Student], report: Report
) -> tuple[list[Student], list[Person]]:
    """Return the earlier students, brought up to date, and the people who are new."""
    old_kinds = {kind for student in earlier for kind in student.ids}
    new_kinds = {kind for person in people for kind, _ in person.ids}
    matches = Directory(earlier).match(people, same_kind_of_id=bool(old_kinds & new_kinds))

    students = {student: replace(student, dropped=True) for student in earlier}
    newcomers = []
    for person, match in zip(people, matches, strict=True):
        student = match.student
        if not student:
            newcomers.append(person)
            continue
        students[student] = student.also_known_as(person)
        if person.name not in student.aliases:
            text = f"{person.name} was taken to be {student.name}, whose homework stays as it is."
            report.warn("renamed", text)

    for student in students.values():
        if student.dropped:
            text = f"{student.name} is no longer on the roster, but keeps their numbers."
            report.warn("dropped", text)

    # An ID has changed hands if its owner has gone, or if somebody else has the owner's name.
    names_in_doubt = {student for match in matches for student in match.candidates}
    for person, match in zip(people, matches, strict=True):
        if match.grounds == Grounds.ID_BUT_OTHER_NAME and match.student in names_in_doubt:
            _refuse_reused_id(person, [match.student])
    for person in newcomers:
        _refuse_reused_id(person, [student for student in students.values() if student.dropped])
    return list(students.values()), newcomers


def _refuse_reused_id(person: Person, owners: Iterable[Student]) -> None:
    ids = {plain_id(value) for value in person.id_values}
    for owner in owners:
        if any(plain_id(value) in ids for value in owner.ids.values()):
            raise InputError(
                f"{person.name} has the ID that {owner.name} had, so nothing was written. "
                "Give everybody the ID that they have in the key."
            )


def _enroll(newcomers: Sequence[Person], earlier: Sequence[Student]) -> list[Student]:
    """Name each newcomer. A namesake's name gains an ID, and a shared folder gains a suffix."""
    listed_names = [student.listed_name for student in earlier]
    listed_names += [person.name for person in newcomers]
    name_counts = Counter(name.casefold() for name in listed_names)
    names = []
    for person in newcomers:
        has_a_namesake = name_counts[person.name.casefold()] > 1
        if has_a_namesake and person.ids:
            names.append(f"{person.name} ({person.id_values[0]})")
        else:
            names.append(person.name)
    if clashes := set(names) & {student.name for student in earlier}:
        raise InputError(f"More than one student could be {min(clashes)}. Give each of them an ID.")

    folder_counts = Counter(map(safe_name, names))
    folder_counts.update(student.folder for student in earlier)
    students = []
    for name, person in zip(names, newcomers, strict=True):
        folder = safe_name(name)
        if folder_counts[folder] > 1:
            folder += f"-{hashed(name) % 16**8:08x}"  # eight hexadecimal digits
        students.append(Student(name, folder, (person.name, *person.id_values), dict(person.ids)))
    return students
