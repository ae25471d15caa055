import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlinfra.errors import InputError
from mlinfra.homework.assign.roster import read_roster
from mlinfra.homework.files import safe_name
from mlinfra.homework.notes import Report
from tests.homework.conftest import by_kind


def read(folder, text, encoding="utf-8", earlier=()):
    (folder / "roster.csv").write_bytes(text.encode(encoding))
    report = Report()
    students = read_roster(folder / "roster.csv", earlier, report)
    return students, report.warnings


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name\nZoë Example\nJo Sample\n", "utf-8"),
        ("name\nZoe\u0308  Example\nJo\u00a0Sample\n", "utf-16"),
        ("Autumn;;\r\n\r\nSURNAME;first name;\r\nExample;Zoë;\r\n;;\r\nSample;Jo;\r\n", "cp1252"),
        ("```\nname\n-\nZoë Example\nJo Sample\nTotal\n```\n", "utf-8"),
        ("No.,Student's name\n1,Zoë Example\n2,Jo Sample\n", "utf-8"),
        ("First name(s),Last name(s)\nZoë,Example\nJo,Sample\n", "utf-8"),
        ("Prénom;Nom de famille\nZoë;Example\nJo;Sample\n", "cp1252"),
        (
            "Name,SID,Role\nZoë Example,1,Student\nT. Each,,TA\nJo Sample,2,\nI,,Instructor\n",
            "utf-8",
        ),
        ('Student,ID\nZoë Example,1\nJo Sample,2\n"Student, Test",3\n', "utf-8"),
        ("Name;Vorname\nExample;Zoë\nSample;Jo\n", "utf-8-sig"),
        ("Student,ID,SIS User ID\n  Points Possible,,\nZoë Example,1,a\nJo Sample,2,b\n", "utf-8"),
    ],
)
def test_every_export_gives_the_same_class(tmp_path, text, encoding):
    students, _ = read(tmp_path, text, encoding)
    assert [(s.name, s.folder) for s in students] == [
        ("Zoë Example", "zoe-example"),
        ("Jo Sample", "jo-sample"),
    ]


def test_a_repeated_row_is_reported_and_gets_one_folder(tmp_path):
    students, warnings = read(tmp_path, "name\nJo Sample\nAl Sample\nJO SAMPLE\n")
    assert len(students) == 2
    assert re.search("line 4.*JO SAMPLE.*line 2", by_kind(warnings)["repeated-row"])


def test_namesakes_and_near_namesakes_get_folders_of_their_own(tmp_path):
    students, warnings = read(tmp_path, "name,id\nJo,1\nJo,2\nZoë,3\nZoe,4\n?,5\n!,5\n")
    assert [s.name for s in students[:2]] == ["Jo (1)", "Jo (2)"]
    assert len({s.folder for s in students}) == 6
    assert [warning.kind for warning in warnings] == ["same-name", "same-id"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\n", "roster.csv"),
        ("Jo Sample\nAl Sample\n", "roster.csv"),
        ('name,id\n"Jo,1\nAl,2\n"Bo,3\nCy,4\n', "line 2"),
        pytest.param("name\n" + "Jo\n" * 2001, "2,000", id="too many"),
    ],
)
def test_a_roster_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("header", ["id,Pupil", "first name,Achternaam"])
def test_a_column_of_names_that_was_not_read_gets_a_warning(tmp_path, header):
    _, warnings = read(tmp_path, f"{header}\n1,Jo\n")
    assert repr(header.partition(",")[2]) in by_kind(warnings)["names-not-read"]


@pytest.mark.parametrize(
    ("roster", "new"),
    [
        ("name,id\nBo Li,1\nAnn Lee,2\nBo Li,3\n", ["Bo Li (3)"]),
        ("name,id\nAnn Lee,2\nCy Po,3\n", ["Cy Po"]),
        ("name,id\nBo Li,3\n", ["Bo Li (3)"]),
        ("name,id,email\nBo Li,1,b@x.org\nAnn Lee,2,a@x.org\nCy Po,3,c@x.org\n", ["Cy Po"]),
        ('Student,SIS User ID\n"Li, Bo",001\n"Married, Ann",002\n', []),
        ("name,id\nBo Li,1.0\nAnn Lee,2.0\n", []),
        ("name,id\nBo Li,501\nAnn Lee,502\n", []),
        ("name\nann lee\nBo Li\nBo-Li\n", ["Bo-Li"]),
    ],
)
def test_whoever_joins_or_drops_nobody_elses_homework_changes(course, roster, new):
    course.assign("name,id\nBo Li,1\nAnn Lee,2\n")
    course.solve("hw/bo-li/03_memory_wall.ipynb")
    first = course.key()["students"]
    files = {path: path.read_bytes() for path in course.folder.glob("hw/*/*")}
    for _ in range(2):
        assert course.assign(roster) == 0
        now = course.key()["students"]
        for kept in ("name", "folder", "numbers"):
            assert [each[kept] for each in now[:2]] == [each[kept] for each in first]
        assert [each["name"] for each in now[2:]] == new
        assert len(list(course.folder.glob("hw/*/*"))) == len(now)
        assert all(path.read_bytes() == content for path, content in files.items())


@pytest.mark.parametrize("rows", ["Ann Lee,1\n", "Cy Po,1\nAnn Lee,2\nBo Li,3\n"])
def test_ids_that_have_changed_hands_are_refused(course, capsys, rows):
    course.assign("name,id\nBo Li,1\nAnn Lee,2\n")
    assert course.assign(f"name,id\n{rows}") == 2
    assert "Bo Li" in capsys.readouterr().err


def test_an_id_that_a_spreadsheet_rounded_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2.*1\.23457E\+11"):
        read(tmp_path, "name,id\nAl,1.23457E+11\n")


def test_names_that_differ_only_in_an_accent_are_each_known_again(tmp_path):
    students, _ = read(tmp_path, "name\nZoë\nZoe\n")
    assert read(tmp_path, "name\nZoë\nZoe\n", earlier=students) == (students, [])


def test_a_cyrillic_roster_from_windows_keeps_its_names(tmp_path):
    text = "name;email\nИван Примеров;ip@example.org\nАнна Тестова;at@example.org\n"
    students, _ = read(tmp_path, text, "cp1251")
    assert [student.name for student in students] == ["Иван Примеров", "Анна Тестова"]


def test_one_who_dropped_has_a_row_only_if_they_hand_in(course):
    course.assign("name,id\nAl,1\nBo,2\nCy,3\n", "3.roofline")
    course.assign("name,id\nAl,1\n", "3.roofline")
    (course.folder / "hw/bo/03_memory_wall.ipynb").unlink()
    assert list(course.grade()) == ["Al", "Cy"]


@given(st.text() | st.sampled_from(["../..", "C:\\x", "/etc/x", "．．／x", "CON", "学" * 200]))
def test_any_name_makes_one_safe_folder(name):
    folder = safe_name(name)
    assert re.fullmatch(r"[-a-z0-9\x80-\U0010ffff]+", folder)
    assert len(folder.encode()) < 240
    assert folder != "con"
