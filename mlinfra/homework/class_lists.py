"""Reading a list of people, as a spreadsheet or a learning platform exports it."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlinfra.errors import InputError, squash
from mlinfra.homework.layouts import MOODLE, Layout, recognize
from mlinfra.homework.notes import Report
from mlinfra.homework.people import ROUNDED_ID, TEST_STUDENT, Person, moodle_id, words
from mlinfra.inputs.csvfiles import Sheet, read_csv
from mlinfra.inputs.textfiles import read_text
from mlinfra.units import MB

LARGEST_LIST = 5 * MB
MOST_STUDENTS = 2000
LONGEST_NAME = 200  # characters
MOST_TITLE_ROWS = 5  # above the header of a platform's file

NAME_COLUMNS = ("name", "student", "first name", "last name")
ID_COLUMNS = ("student_id", "id", "login", "email")

# The headings that people type in rosters of their own, and those of Canvas and Gradescope.
HEADINGS = {
    "name": [
        *["full name", "student name", "student's name", "display name", "names"],
        *["nom", "nom complet", "nombre", "nombre completo", "vollständiger name"],
    ],
    "student": ["students"],
    "first name": [
        *["first", "first names", "given name", "given names", "forename", "forenames"],
        *["prénom", "vorname"],
    ],
    "last name": [
        *["last", "last names", "surname", "surnames", "family name"],
        *["nachname", "apellido", "apellidos", "nom de famille"],
    ],
    "student_id": [
        *["student number", "id number", "sis user id", "sid", "orgdefinedid"],
        "matrikelnummer",
    ],
    "id": ["user id", "identifier", "identifiant", "identificador"],
    "login": ["username", "sis login id", "login id", "netid"],
    "email": [
        *["email address", "mail"],
        *["adresse de courriel", "e-mail-adresse", "dirección de correo"],
    ],
    "role": ["roles"],
}

_STAFF = re.compile(r"(?i)(?!.*student).*(\bta\b|instructor|teach|reader|grader|observer|design)")


@dataclass(frozen=True)
class ClassList:
    """A table of people."""

    sheet: Sheet
    layout: Layout | None  # if it is a platform's file that was recognized by its shape
    people: dict[int, Person]  # by the line on which each one's row starts


def read_class_list(path: Path, report: Report) -> ClassList:
    """Read a roster or a platform's gradebook. Staff and test students are left out."""
    layout, header = _find_layout(read_text(path, limit=LARGEST_LIST))
    sheet = read_csv(path, _headings(layout, header), limit=LARGEST_LIST)
    if len(sheet.rows) > MOST_STUDENTS:
        raise InputError(
            f"{path} is over the limit of {MOST_STUDENTS:,} students. Split the class."
        )

    people = {}
    for row in sheet.rows:
        place = f"{path}: line {row.line}"
        typed = {column: cell for column, cell in row.cells.items() if column in HEADINGS}
        person = _person({column: _tidy(cell) for column, cell in typed.items()}, layout, place)

        broken = [cell for cell in typed.values() if "\n" in cell]
        if len(person.name) > LONGEST_NAME or any(sheet.delimiter in cell for cell in broken):
            raise InputError(f"{place} is too long for one student. Is a quote left open?")
        if broken:
            text = f"{place} runs over several lines, and was read as one student: {person.name}."
            report.warn("several-lines", text)

        if not person.ids and "SIS Login ID" in sheet.header:
            continue  # Every student in Canvas has an ID, so this row gives the points or a policy.
        if not person.ids and " ".join(words(person.name)) in ("", "total", "points possible"):
            if "id" not in typed:
                report.warn("no-student", f"{place} names no student, and was left out.")
        elif _is_test_student(person) or _STAFF.match(typed.get("role", "")):
            text = f"{place}: {person.name} is staff or a test student, and was left out."
            report.warn("staff", text)
        else:
            people[row.line] = person
    return ClassList(sheet, layout, people)


def exact_rows(text: str, delimiter: str) -> dict[int, list[str]]:
    """Read every row by its line, with each cell exactly as it is, so that it can be rewritten."""
    text = re.sub(r'(?i)\A"?sep=."?.*', "", text)  # Excel's note of the delimiter is not a row.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter)
    rows = {}
    line = 1
    for row in reader:
        rows[line] = row
        line = reader.line_num + 1
    return rows


def _find_layout(text: str) -> tuple[Layout | None, list[str]]:
    """Recognize a platform's file. Return its layout and its header."""
    for delimiter in ",;\t":
        with suppress(csv.Error):
            rows = [[cell.strip() for cell in row] for row in exact_rows(text, delimiter).values()]
            rows = [row for row in rows if sum(map(bool, row)) > 2]
            for place, header in enumerate(rows[: MOST_TITLE_ROWS + 1]):
                if layout := recognize(header, rows[place + 1 :]):
                    return layout, header
    return None, []


def _headings(layout: Layout | None, header: list[str]) -> Mapping[str, list[str]]:
    """Say what each column of interest may be called. A layout overrules the usual headings."""
    if not layout:
        return HEADINGS
    known = {role: [header[place]] for role, place in layout.columns.items()}
    taken = {squash(header[place]) for place in layout.columns.values()}
    others = {}
    for role, spellings in HEADINGS.items():
        if role not in known and squash(role) not in taken:
            others[role] = [spelling for spelling in spellings if squash(spelling) not in taken]
    return others | known


def _person(cells: Mapping[str, str], layout: Layout | None, place: str) -> Person:
    ids = {kind: cells.get(kind, "").lstrip("#") for kind in ID_COLUMNS}
    ids = {kind: value for kind, value in ids.items() if value}
    for value in ids.values():
        if ROUNDED_ID.fullmatch(value):
            raise InputError(
                f"{place}: a spreadsheet has rounded the ID {value}, and its last digits are lost. "
                "Download the file again, and use it without saving it from a spreadsheet."
            )
    if layout and layout.platform == MOODLE:
        ids["id"] = moodle_id(re.sub(r"\D", "", ids.get("id", "")))
    name = _full_name(cells) or next(iter(ids.values()), "")
    return Person(name, "list", tuple(ids.items()), label=place)


def _full_name(cells: Mapping[str, str]) -> str:
    name = cells.get("name") or cells.get("student", "")
    first = cells.get("first name", "")
    last = cells.get("last name", "")
    if name and "last name" not in cells and first not in name:  # "Name" holds the surname.
        return f"{first} {name}"
    if name and "first name" not in cells and last not in name:
        return f"{name} {last}"
    return name or f"{first} {last}".strip()


def _is_test_student(person: Person) -> bool:
    if not person.ids:
        return False
    login = dict(person.ids).get("login", "")
    return bool(TEST_STUDENT.fullmatch(person.name) or TEST_STUDENT.fullmatch(login))


def _tidy(cell: str) -> str:
    """Give a cell one form of each accent, single spaces, and no control characters."""
    composed = unicodedata.normalize("NFC", cell)
    visible = "".join(character if character.isprintable() else " " for character in composed)
    return " ".join(visible.split())
