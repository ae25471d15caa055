"""An untidy class of 12, from each platform's roster to the file that the platform imports."""

import codecs
import csv
import io
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

NOTEBOOK = "03_memory_wall.ipynb"
NAMES = [
    ("Bo", "Li"),
    ("Bo", "Li"),
    ("Jo", "Doe"),
    ("Dee", "Doe"),
    ("Zoë", "O'Néill"),
    ("学", "李"),
]
NAMES += [("Student", f"{n:02}") for n in range(7, 13)]
LOGINS = ["bli", "bli2", "jo_doe", "doe"]
CLASS = [
    SimpleNamespace(
        n=n, first=first, last=last, sid=f"00{700 + n}", login=login, email=f"{login}@example.org"
    )
    for n, (first, last) in enumerate(NAMES)
    for login in [[*LOGINS, f"s{n}"][min(n, 4)]]
]
COPIER, ZIPPER, ABSENT, LATE, RENAMED, CORRUPT, NEARLY = 1, 6, 7, 8, 9, 10, 11
TOTALS = [{ABSENT: 0, CORRUPT: 0, NEARLY: 4.5}.get(n, 5) for n in range(len(CLASS))]


def table(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def canvas():
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (5)", "Week 1 (6)"]
    rows = [[f"{p.last}, {p.first}", 400 + p.n, p.sid, p.login, "A", "1.00", ""] for p in CLASS]
    top = [[*[""] * 6, "Manual Posting"], ["    Points Possible", *[""] * 4, "1.00", "10.00"]]
    book = table([header, *top, *rows, ["Student, Test", 999, "", "ab12", "A", "", ""]])

    def name(p, file):
        return f"{p.last}{p.first}{'_LATE' * (p.n == LATE)}_{400 + p.n}_9{p.n:03}_{file}".lower()

    return book, name, {"studenttest_999_9999_a.py": "1"}, "Week 1 (6)", 10


def moodle():
    header = ["Identifier", "Full name", "Email address", "Grade", "Maximum Grade"]
    header += ["Last modified (submission)", "Last modified (grade)"]
    days = ["Thursday, 1", "Friday, 2"]
    rows = [
        [f"Participant {p.n + 11}", f"{p.first} {p.last}", p.email, "", "100.00", time, "-"]
        for p in CLASS
        for time in [f"{days[p.n == LATE]} October 2026, 9:30 AM"]
    ]

    def name(p, file):
        return f"{p.first} {p.last}_{p.n + 11}_assignsubmission_file/{file}"

    return table([header, *rows]), name, {}, "Grade", 100


def brightspace():
    column = "Week 1 Points Grade <Numeric MaxPoints:5>"
    header = [
        "OrgDefinedId",
        "Username",
        "Last Name",
        "First Name",
        column,
        "End-of-Line Indicator",
    ]
    rows = [[f"#{p.sid}", f"#{p.login}", p.last, p.first, "", "#"] for p in CLASS]

    def name(p, file):
        time = f"Oct {1 + (p.n == LATE)}, 2026 930 AM"
        return f"{p.n + 701}-88 - {p.sid} {p.first} {p.last} - {time}/{file}"

    return table([header, *rows]), name, {"index.html": "<html>"}, column, 5


def blackboard():
    column = "Week_1 [Total Pts: 20 Score] |664617"
    header = [
        "Last Name",
        "First Name",
        "Username",
        "Student ID",
        "Total [Total Pts: 20] |1",
        column,
    ]
    rows = [[p.last, p.first, p.login, p.sid, "", ""] for p in CLASS]

    def name(p, file):
        return f"Week_1_{p.login}_attempt_2026-10-0{1 + (p.n == LATE)}-09-30-00_{file}"

    book = table([header, *rows], delimiter="\t", quoting=csv.QUOTE_ALL).encode("utf-16")
    return book, name, {"Week_1_doe_attempt_2026-10-01-09-30-00.txt": "Receipt"}, column, 20


def gradescope():
    """It has no file to import, so the marks go to the Canvas course that it serves."""
    about = [
        f"submission_{p.n}:\n  :submitters:\n  - :name: {p.first} {p.last}\n"
        + f"    :sid: {p.sid}\n" * (p.n % 2)
        + f"    :email: {p.email}\n  :created_at: 2026-10-0{1 + (p.n == LATE)} 09:30:00.8616870 Z\n"
        + "  :results:\n    output: 'Two lines\n\n      submission_99: here\n\n'\n  :history: []\n"
        for p in CLASS
        if p.n != ABSENT
    ]
    extra = {"submission_metadata.yml": "---\n" + "".join(about)}
    return canvas()[0], lambda p, file: f"submission_{p.n}/{file}", extra, "Week 1 (6)", 10


GRADESCOPE_ROSTER = table(
    [
        ["First Name", "Last Name", "SID", "Email", "Role"],
        ["An", "Aide", "", "ta@example.org", "TA"],
    ]
    + [[p.first, p.last, p.sid, p.email, "Student"] for p in CLASS]
)


@pytest.mark.parametrize("platform", [canvas, moodle, brightspace, blackboard, gradescope])
def test_from_roster_to_import_file(course, platform):
    book, name, files, column, maximum = platform()
    course.write("platform.csv", book)
    roster = GRADESCOPE_ROSTER if platform is gradescope else book
    assert course.assign(roster, "3.on_laptop,3.ridge_batch") == 0
    folders = [each["folder"] for each in course.key()["students"]]
    work = [
        course.solve(f"hw/{f}/{NOTEBOOK}", *["math.ceil(", "("] * (n == NEARLY))
        for n, f in enumerate(folders)
    ]
    work[COPIER], work[CORRUPT] = work[0], work[CORRUPT][:900]
    for p, content in zip(CLASS, work, strict=True):
        if p.n == ZIPPER:
            files[name(p, "work.zip")] = zipped({f"a/{NOTEBOOK}": content, "__MACOSX/._a": ""})
        elif p.n != ABSENT:
            p = SimpleNamespace(**vars(p) | {"last": "Married"}) if p.n == RENAMED else p
            files[name(p, "Untitled.ipynb" if p.n % 3 else NOTEBOOK)] = content
    course.write("download.zip", zipped({f"export/{path}": each for path, each in files.items()}))

    options = ["--column", "week 1"] * column.endswith(")") + ["--deadline", "2026-10-01 23:59Z"]
    rows = list(course.grade("download.zip", "--into", "platform.csv", *options).values())
    assert [float(row["total"]) for row in rows] == TOTALS
    assert [n for n, row in enumerate(rows) if row["late"]] == [LATE]
    assert [n for n, row in enumerate(rows) if "FLAG" in row["notes"]] == [COPIER]
    assert all({p.sid, p.email} & {*row.values()} for p, row in zip(CLASS, rows, strict=True))

    text, delimiter = (book.decode("utf-16"), "\t") if platform is blackboard else (book, ",")
    before = list(csv.DictReader(io.StringIO(text), delimiter=delimiter))
    top = 2 * column.endswith(")")
    for row, total in zip(before[top:], TOTALS, strict=False):
        row[column] = f"{total * maximum / 5:g}"
    assert course.table("grades-upload.csv") == before
    assert ('"Username"' in course.page("grades-upload.csv")) == (platform is blackboard)


def test_the_worksheet_tells_apart_namesakes_whom_the_roster_knew_by_email(course):
    course.assign("name,email\nBo Li,a@x.org\nBo Li,b@x.org\n", "3.roofline")
    rows = "Participant 12,Bo Li,b@x.org,\nParticipant 11,Bo Li,a@x.org,\n"
    course.write("sheet.csv", f"Identifier,Full name,Email address,Grade\n{rows}")
    work = course.solve(f"hw/bo-li-a-x-org/{NOTEBOOK}")
    course.write("in/Bo Li_12_assignsubmission_file/a.ipynb", work)
    course.grade("in", "--into", "sheet.csv", "--maximum", "2")
    assert [row["Grade"] for row in course.table("grades-upload.csv")] == ["2", "0"]


def test_no_mark_is_sent_where_it_could_be_wrong(course):
    course.assign("name,id\nAl,1\nBo,2\nCy,3\nDi,4\n", "3.roofline")
    rows = "Al;1;EX\nBo;2;1,5\nCy;3;\nDi;4;1\nNew;5;\n"
    course.write("canvas.csv", f"Student;ID;Week 1 (6)\nPoints Possible;;2,5\n{rows}")
    for folder, name in {"al": "al_1", "cy": "who_9", "di": "di_4"}.items():
        course.write(f"in/{name}_1000_a.ipynb", course.solve(f"hw/{folder}/{NOTEBOOK}"))
    course.grade("in", "--into", "canvas.csv")
    cells = [row["Week 1 (6)"] for row in course.table("grades-upload.csv", delimiter=";")]
    assert cells == ["2,5", "EX", "1,5", "", "2,5", ""]
    named = {kind: text.rpartition(": ")[2] for kind, text in course.warnings().items()}
    del named["scaled"]
    assert named == {
        "not-in-key": "New.",
        "excused": "Al.",
        "may-own-work": "Bo; Cy.",
        "not-in-file": "who.",
        "marks-change": "Di.",
    }
    course.grade("in")
    assert "stale-upload" in course.warnings()


def test_the_column_is_never_guessed(course, capsys):
    course.assign()
    course.write("canvas.csv", "Student,ID,Week 1 (6),Week 2 (7)\nAl,1,,\n")
    for more in ([], ["--column", "Week"]):
        assert course.run("grade", "hw", "--into", "canvas.csv", *more) == 2
        assert "'Week 1 (6)', 'Week 2 (7)'" in capsys.readouterr().err


def test_a_late_file_does_not_beat_one_on_time(course):
    course.assign("name,login\nAl,al\n")
    path = "in/HW_al_attempt_2026-10-{:02}-09-00-00_a.ipynb"
    course.write(path.format(1), course.solve(f"hw/al/{NOTEBOOK}", "math.ceil(", "("))
    course.write(path.format(2), course.solve(f"hw/al/{NOTEBOOK}"))
    row = course.grade("in", "--deadline", "2026-10-01")["Al"]
    assert (row["total"], row["late"]) == ("9.5", "")
    assert "10" in course.notes("Al")["better-file"]
    assert course.grade("in")["Al"]["total"] == "10"


@pytest.mark.parametrize(
    ("header", "row", "cells"),
    [
        ("Student,ID,Week 1 (6)", "{0},{1},", ["EX", "", "3", "0"]),
        ("Name,Username,Week 1 [Total Pts: 2 Score] |6", "{0},{1},", ["", "", "3", "0"]),
        ("Name,ID,Week 1 Points Grade", "{0},#{1},", ["", "", "3", "0"]),
        (
            "Identifier,Full name,Grade,Maximum Grade,Grade can be changed",
            "Participant {1},{0},,2.00,{2}",
            ["", "", "", ""],
        ),
    ],
)
def test_a_total_that_the_platform_would_not_take_is_held_back(course, header, row, cells):
    people = [("Al", 1, "Yes"), ("Bo", 2, "Yes"), ("Cy", 3, "Yes"), ("Di", 4, "No")]
    course.assign("\n".join([header, *(row.format(*each) for each in people)]), "3.roofline")
    course.grade()
    for name, total in {"Al": "EX", "Bo": "see me", "Cy": "3"}.items():
        course.change(name, total=total)
    course.grade("hw", "--into", "roster.csv", "--maximum", "2")
    assert [[*each.values()][2] for each in course.table("grades-upload.csv")] == cells
    said = " ".join(course.warnings().values())
    assert [name in said for name, *_ in people] == [not cell for cell in cells]


@pytest.mark.parametrize(
    "time", ["Friday, 2 October 2026, 13:05", "Friday, October 2, 2026, 1:05 PM"]
)
def test_moodles_times_are_read_on_either_clock(course, time):
    header = "Identifier,Full name,Grade,Last modified (submission)"
    course.assign(f'{header}\nParticipant 11,Al,,"{time}"\n', "3.roofline")
    course.write("in/Al_11_assignsubmission_file/a.ipynb", course.page(f"hw/al/{NOTEBOOK}"))
    rows = course.grade("in", "--into", "roster.csv", "--deadline", "2026-10-02 12:00")
    assert rows["Al"]["late"] == "1 h 5 min"


# A platform's file, the name of a file from each student, and the cells for totals of 2 and 1 of 2
LANGUAGES = {
    "blackboard-spanish": (
        [f"Semana 1_{x}_attempt_2026-10-01-09-30-00_a.ipynb" for x in ("aejemplo", "lprueba")],
        ["100", "50"],
    ),
    "moodle-portuguese": (
        [
            "Joao Exemplo_501_assignsubmission_file/a.ipynb",
            "Inês Teste_502_assignsubmission_file/a.ipynb",
        ],
        ["20", "10"],
    ),
    "moodle-italian": (
        [
            "Partecipante_501_assignsubmission_file/a.ipynb",
            "Partecipante_502_assignsubmission_file/a.ipynb",
        ],
        ["30", "15"],
    ),
    "moodle-semicolons": (
        [
            "Student One_11_assignsubmission_file/a.ipynb",
            "Student Two_12_assignsubmission_file/a.ipynb",
        ],
        ["15", "7.5"],
    ),
    "brightspace-french": (
        [
            "1-9 - Ana Exemple - 1 oct. 2026 9 h 30/a.ipynb",
            "2-9 - Luc Essai - 1 oct. 2026 9 h 30/a.ipynb",
        ],
        ["5", "2,5"],
    ),
}


def hand_in(course, platform, names):
    """Assign from a platform's file. The first student earns 2 of 2, and the second is given 1."""
    book = (Path(__file__).parent / "platforms" / f"{platform}.csv").read_bytes()
    assert course.assign(book, "3.roofline") == 0
    students = course.key()["students"]
    for student, name in zip(students, names, strict=False):
        course.write(f"in/{name}", course.solve(f"hw/{student['folder']}/{NOTEBOOK}"))
    course.grade("in")
    course.change(students[1]["name"], **{"03_roofline": "1"})
    course.grade("in", "--into", "roster.csv")
    return book


def changed_cells(course):
    """The cells of the import file that differ from the download's."""
    texts = [course.page(name).lstrip("\ufeff") for name in ("roster.csv", "grades-upload.csv")]
    delimiter = ";" if ";" in texts[0] else ","
    before, after = (csv.reader(io.StringIO(text), delimiter=delimiter) for text in texts)
    pairs = [pair for rows in zip(before, after, strict=True) for pair in zip(*rows, strict=True)]
    return [new for old, new in pairs if new != old]


@pytest.mark.parametrize("platform", LANGUAGES)
def test_a_platforms_file_is_read_by_its_shape_in_any_language(course, platform):
    names, cells = LANGUAGES[platform]
    book = hand_in(course, platform, names)
    assert changed_cells(course)[:2] == cells
    assert [note for marks in course.report.marks[:2] for note in marks.notes] == []
    assert all(" " in marks.student.name for marks in course.report.marks)
    assert not any(marks.student.name[-1].isdigit() for marks in course.report.marks)
    upload = (course.folder / "grades-upload.csv").read_bytes()
    assert upload.startswith(codecs.BOM_UTF8) == book.startswith(codecs.BOM_UTF8)


@pytest.mark.parametrize(
    ("platform", "reason"), [("moodle-scale", "scale"), ("canvas-anonymous", "hidden")]
)
def test_a_file_that_the_platform_would_not_import_gets_no_marks(course, platform, reason):
    hand_in(course, platform, ["Student One/a.ipynb", "Student Two_12_assignsubmission_/a.ipynb"])
    assert changed_cells(course) == []
    assert {reason, "nothing-to-import"} <= course.warnings().keys()
    assert not any("grades-upload.csv" in line for line in course.report.lines)
    assert not (course.folder / "grades-upload.csv").read_bytes().startswith(codecs.BOM_UTF8)


@pytest.mark.parametrize("heading", ["Assignment: Week 1 (Real)", "W [Total Pts: 1,000 Score] |6"])
def test_no_mark_is_written_until_the_maximum_is_known(course, heading):
    course.assign(f'Name,Username,"{heading}"\nAl,al,\n', "3.roofline")
    course.solve(f"hw/al/{NOTEBOOK}")
    course.grade("hw", "--into", "roster.csv")
    assert (changed_cells(course), "no-maximum" in course.warnings()) == ([], True)
    course.grade("hw", "--into", "roster.csv", "--maximum", "1000")
    assert changed_cells(course) == ["1000"]


def test_ids_that_a_spreadsheet_changed_are_repaired_or_refused(course, capsys):
    book = 'Student,ID,Week 1 (1234)\n    Points Possible,,10\n"L, Ada",{},\n'
    course.assign(book.format(123456789012), "3.roofline")
    course.solve(f"hw/l-ada/{NOTEBOOK}")
    course.write("roster.csv", book.format("123456789012.0"))
    course.grade("hw", "--into", "roster.csv")
    assert changed_cells(course) == ["123456789012", "10"]
    course.write("roster.csv", book.format("1.23457E+11"))
    assert course.run("grade", "hw", "--into", "roster.csv") == 2
    assert "1.23457E+11" in capsys.readouterr().err


def test_a_row_that_shares_only_a_number_with_a_student_gets_no_mark(course):
    course.assign("name,id\nAl Po,1\nBo Li,2\n", "3.roofline")
    course.write("roster.csv", "Student,ID,W (6)\nPoints Possible,,2\nCy Wu,1,\nBo Li,7,\n")
    course.grade("hw", "--into", "roster.csv")
    assert changed_cells(course) == ["0"]
    assert "Cy Wu" in course.warnings()["uncertain-row"]


GROUPS = [("Al Po", 11, "Group A"), ("Bo Li", 12, "Group A"), ("Cy Wu", 13, "Group B")]


@pytest.mark.parametrize(("groups_are_listed", "cells"), [(True, ["2", "2", "0"]), (False, [])])
def test_a_moodle_groups_work_goes_to_its_members_or_nobody_gets_a_zero(
    course, groups_are_listed, cells
):
    header = "Identifier,Full name,Status,Group,Grade,Maximum Grade,Grade can be changed"
    rows = [
        f"Participant {number},{name},-,{group if groups_are_listed else ''},,2.00,Yes"
        for name, number, group in GROUPS
    ]
    course.assign("\n".join([header, *rows]), "3.roofline")
    course.write(
        "in/Group A_13_assignsubmission_file/a.ipynb", course.solve(f"hw/al-po/{NOTEBOOK}")
    )
    assert course.grade("in", "--into", "roster.csv")["Cy Wu"]["total"] == "0"
    assert changed_cells(course) == cells
    assert groups_are_listed or "group" in course.notes("Group A")


def test_a_canvas_groups_work_is_flagged_and_nobody_gets_a_zero(course):
    rows = [f"{name},{number}," for name, number, _ in GROUPS]
    course.assign("\n".join(["Student,ID,W (6)", "Points Possible,,2", *rows]), "3.roofline")
    course.write("in/groupa_12_1000_a.ipynb", course.solve(f"hw/bo-li/{NOTEBOOK}"))
    course.grade("in", "--into", "roster.csv")
    assert changed_cells(course) == ["2"]
    assert "group" in course.notes("Bo Li")
    assert "Al Po" in course.warnings()["may-own-work"]


def test_a_moodle_group_is_late_by_its_members_time_and_not_by_its_number(course):
    header = "Identifier,Full name,Group,Grade,Maximum Grade,Last modified (submission)"
    days = {"Group A": "Thursday, 1", "Group B": "Friday, 2"}
    rows = [
        f'Participant {number},{name},{group},,2.00,"{days[group]} October 2026, 9:30 AM"'
        for name, number, group in GROUPS
    ]
    course.assign("\n".join([header, *rows]), "3.roofline")
    for group, member in {"Group A_13": "al-po", "Group B_14": "cy-wu"}.items():
        work = course.page(f"hw/{member}/{NOTEBOOK}")
        course.write(f"in/{group}_assignsubmission_file/a.ipynb", work)
    graded = course.grade("in", "--into", "roster.csv", "--deadline", "2026-10-01")
    assert [row["late"] for row in graded.values()] == ["", "", "9 h 31 min"]


@pytest.mark.parametrize(("on_time", "late", "total"), [(8, 1, "2"), (1, 8, "0")])
def test_a_late_module_does_not_change_the_mark_of_work_on_time(course, on_time, late, total):
    course.assign("name,login\nAl,al\n", "3.on_laptop")
    uses_helper = "from helper import EIGHT\nweights = laptop.parameters * laptop.bits / EIGHT  #"
    work = course.solve(f"hw/al/{NOTEBOOK}", "weights = laptop", uses_helper)
    for day, value in [(1, on_time), (2, late)]:
        attempt = f"in/HW_al_attempt_2026-10-0{day}-09-00-00"
        course.write(f"{attempt}_a.ipynb", work)
        course.write(f"{attempt}_helper.py", f"EIGHT = {value}\n")
    assert course.grade("in", "--deadline", "2026-10-01")["Al"]["total"] == total
    assert ("better-file" in course.notes("Al")) == (late == 8)
