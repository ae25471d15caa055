"""One homework is graded several times into one gradebook, from different downloads."""

import json
import re
from pathlib import Path

import nbformat
import pytest

from mlinfra.course.exercises.notebooks import worked_notebook

MANUAL = (Path(__file__).parents[2] / "docs/own-exercises.md").read_text("utf-8")
FILES = dict(re.findall(r"(?ms)^```python\n# (\w+\.py)\n(.*?)^```", MANUAL))
PLACEHOLDER = "*Double-click here, and write your answer.*"
NOTEBOOK = "03_memory_wall.ipynb"
QUESTIONS = "03_memory_wall_questions.ipynb"
CANVAS = "Student,ID,W (6)\nPoints Possible,,10\nAl,1,\nBo,2,\nCy,3,\n"
LOGINS = "name,login\nAl,al\nBo,bo\n"
DEADLINE = ("--deadline", "2026-10-01")
NO_ROUNDING = ("math.ceil(", "(")  # This mistake costs half a point.


def solved(course, folder, *changes):
    return course.solve(f"hw/{folder}/{NOTEBOOK}", *changes)


def attempt(download, login, day):
    """Name a file as Blackboard does. It is on time if the day is 1."""
    return f"{download}/HW_{login}_attempt_2026-10-{day:02}-09-00-00_a.ipynb"


@pytest.fixture
def two_downloads(course):
    """Al is in the first download, on time, and Bo is in the second, late."""
    course.assign(LOGINS)
    course.write(attempt("first", "al", 1), solved(course, "al", *NO_ROUNDING))
    course.write(attempt("second", "bo", 2), solved(course, "bo"))
    return course


def test_an_extension_that_is_typed_before_the_work_arrives_is_kept(two_downloads):
    course = two_downloads
    course.grade("first", *DEADLINE)
    course.change("Bo", late="extension agreed")
    course.grade("first", *DEADLINE)
    bo = course.grade("second", *DEADLINE)["Bo"]
    assert (bo["late"], bo.get("earlier_notes")) == ("9 h 1 min", "late: extension agreed")


def test_the_feedback_and_the_summary_show_lateness_from_an_earlier_download(two_downloads):
    course = two_downloads
    course.grade("second", *DEADLINE)
    assert course.grade("first", *DEADLINE)["Bo"]["late"] == "9 h 1 min"
    assert "9 h 1 min late" in course.page("grades-feedback/bo.html")
    assert "Bo (9 h 1 min)" in course.page("grades-summary.txt")


def test_work_that_earned_nothing_was_still_handed_in_on_time(course):
    course.assign(LOGINS)
    course.write(attempt("first", "al", 1), course.page(f"hw/al/{NOTEBOOK}"))
    course.write(attempt("second", "bo", 2), solved(course, "bo"))
    course.write(attempt("third", "al", 3), solved(course, "al"))
    course.grade("first", *DEADLINE)
    course.grade("second", *DEADLINE)
    assert "not handed in" not in course.page("grades-feedback/al.html")
    assert "of whom 2 handed in" in course.page("grades-summary.txt")
    assert course.grade("third", *DEADLINE)["Al"]["total"] == "0"


@pytest.mark.parametrize(("day", "later_day"), [(1, 1), (3, 2)])
def test_the_time_of_a_section_stands_with_its_marks(course, day, later_day):
    course.assign(LOGINS, "3,3.questions")
    course.write(attempt("first", "al", day).replace("-09-", "-11-"), solved(course, "al"))
    course.write(attempt("second", "al", later_day), course.page(f"hw/al/{QUESTIONS}"))
    course.grade("first", *DEADLINE)
    for _ in range(2):
        al = course.grade("second", *DEADLINE)["Al"]
        assert al["handed_in"].endswith(f"0{day} Oct 2026, 11:00")


def test_emptying_a_typed_mark_brings_back_the_one_from_an_earlier_download(two_downloads):
    course = two_downloads
    course.grade("first")
    course.change("Al", **{"03_roofline": "1"})
    assert course.grade("second")["Al"]["total"] == "8.5"
    course.change("Al", **{"03_roofline": ""})
    assert course.grade("second")["Al"]["total"] == "9.5"


def test_emptying_a_section_accepts_the_late_file_with_its_written_answer(course):
    for name, text in FILES.items():
        course.write(name, text)
    course.assign(LOGINS, "week4.py")
    path = "hw/al/week4.ipynb"
    course.edit(path, PLACEHOLDER, "First thoughts.")
    course.write(attempt("first", "al", 1), course.page(path))
    course.edit(path, "First", "Second")
    course.write(attempt("second", "al", 2), course.page(path))
    al = course.grade("first", *DEADLINE)["Al"]
    course.change("Al", **{column: "" for column in al if column.startswith("week4_")})
    assert course.grade("second", *DEADLINE)["Al"]["late"] == "9 h 1 min"
    assert "Second thoughts." in course.page("grades-written/week4_why.html")


def test_a_lower_mark_is_reported_when_it_replaces_an_earlier_one(two_downloads):
    course = two_downloads
    course.write(attempt("third", "bo", 3), solved(course, "bo", *NO_ROUNDING))
    course.grade("first", "second")
    assert course.grade("third")["Bo"]["total"] == "9.5"
    assert re.match(r"Bo: .* from 10 to 9\.5", course.warnings()["mark-fell"])
    assert course.grade("second", "third")["Bo"]["total"] == "10"
    assert "mark-fell" not in course.warnings()


def test_an_unmarked_answer_is_reported_when_a_blank_replaces_it(course):
    for name, text in FILES.items():
        course.write(name, text)
    course.assign(LOGINS, "week4.py")
    course.write("second/al/a.ipynb", course.page("hw/al/week4.ipynb"))
    course.edit("hw/al/week4.ipynb", PLACEHOLDER, "More parts.")
    course.grade("hw")
    assert course.grade("second")["Al"]["week4_why"] == "0"
    assert "week4_why" in course.warnings()["answer-gone"]


def uploaded(course):
    return [row["W (6)"] for row in course.table("grades-upload.csv")[1:]]


@pytest.fixture
def unowned(course):
    """The first download has Al's work under an unknown name, and the second has Bo's."""
    course.assign(CANVAS)
    course.write("first/who/a.ipynb", solved(course, "al"))
    course.write("second/bo/a.ipynb", solved(course, "bo"))
    return course


def test_typed_and_earlier_marks_are_imported_while_other_work_has_no_owner(unowned):
    unowned.grade("second")
    unowned.change("Al", **{"03_roofline": "2", "03_service": "3"})
    unowned.grade("first", "--into", "roster.csv")
    assert uploaded(unowned) == ["5", "10", ""]


def test_work_that_was_graded_with_no_deadline_is_not_taken_to_be_on_time(two_downloads):
    course = two_downloads
    course.write(attempt("third", "bo", 3), course.page(attempt("second", "bo", 2)))
    course.grade("second")
    assert course.grade("first", *DEADLINE)["Bo"]["late"] == "9 h 1 min"
    (course.folder / "grades.csv").unlink()
    course.grade("second")
    assert course.grade("third", *DEADLINE)["Bo"]["late"] == "1 d 9 h 1 min"
    assert "on-time-stands" not in course.notes("Bo")


@pytest.mark.parametrize("names", [("Al", "who"), ("Josι", "José")])
def test_work_with_no_owner_keeps_its_row_when_a_later_download_is_graded(course, names):
    in_roster, in_download = names  # The second roster was read in the wrong encoding.
    course.assign(CANVAS.replace("Al", in_roster))
    work = solved(course, course.key()["students"][0]["folder"])
    course.write(f"first/{in_download}/a.ipynb", work)
    course.write("second/bo/a.ipynb", solved(course, "bo"))
    before = course.grade("first")[in_download]
    for _ in range(2):
        assert course.grade("second", "--into", "roster.csv")[in_download] == before
        assert in_download in course.warnings()["row-kept"]
        assert uploaded(course) == ["", "10", ""]

    course.write(f"extra/{in_roster}/a.ipynb", work)
    assert in_download not in course.grade("extra", "--into", "roster.csv")
    assert uploaded(course) == ["10", "10", "0"]


def test_a_row_whose_record_lists_no_files_is_kept_until_it_is_deleted(unowned):
    record = json.loads(unowned.grade("first")["who"]["computed"])
    record.pop("files", None)  # Earlier releases did not record them.
    unowned.change("who", computed=json.dumps(record))
    assert unowned.grade("second")["who"]["total"] == "10"


def test_moodles_worksheet_shows_as_late_a_file_that_was_graded_without_it(course):
    header = "Identifier,Full name,Grade,Last modified (submission)"
    course.assign(f'{header}\nParticipant 11,Al,,"Friday, 2 October 2026, 9:00 AM"\n')
    course.write("in/Al_11_assignsubmission_file/a.ipynb", solved(course, "al"))
    course.grade("in")
    assert course.grade("in", "--into", "roster.csv", *DEADLINE)["Al"]["late"] == "9 h 1 min"
    assert "on-time-stands" not in course.notes("Al")


def test_a_name_that_is_garbled_into_another_rows_name_takes_no_marks_from_it(course):
    course.assign("name\nJosι\nBo\n")
    course.write("in/José/a.ipynb", solved(course, "bo"))
    course.grade("in")
    text = course.page("grades.csv").replace("\nJosι,", "\nJos?,")  # as cp1252 saves it
    course.write("grades.csv", text.replace("\nJosé,", "\nJosι,"))  # as it is then misread
    rows = course.grade("in")
    assert {name: row["total"] for name, row in rows.items()} == {
        "Josι": "0",
        "Bo": "0",
        "José": "10",
    }


def test_one_who_dropped_keeps_their_feedback_and_their_total_follows_a_typed_mark(two_downloads):
    course = two_downloads
    course.grade("first")
    course.assign("name,login\nBo,bo\n")
    course.change("Al", **{"03_roofline": "1"})
    for _ in range(2):
        assert course.grade("second")["Al"]["total"] == "8.5"
        assert "8.5 of 10" in course.page("grades-feedback/al.html")


def hand_in_published(course, path, lesson):
    course.write(path, nbformat.writes(worked_notebook(lesson)))


def test_without_a_key_an_earlier_student_keeps_their_feedback_and_typed_marks_count(course):
    hand_in_published(course, "first/al/a.ipynb", "03_memory_wall")
    hand_in_published(course, "second/bo/a.ipynb", "03_memory_wall")
    course.run("grade", "first")
    course.change("al", **{"03_roofline": "1"})
    for _ in range(2):
        assert course.run("grade", "second") == 0
        assert {row["student"]: row["total"] for row in course.table()} == {"al": "9", "bo": "10"}
        assert "9 of 10" in course.page("grades-feedback/al.html")
        assert "of whom 2 handed in" in course.page("grades-summary.txt")


def test_without_a_key_a_later_download_may_lack_a_section(course):
    hand_in_published(course, "first/al/03_memory_wall.ipynb", "03_memory_wall")
    hand_in_published(course, "first/al/05_node.ipynb", "05_node")
    hand_in_published(course, "second/bo/a.ipynb", "03_memory_wall")
    hand_in_published(course, "other/bo/a.ipynb", "06_rack")
    course.run("grade", "first")
    possible = course.table()[0]["possible"]
    assert course.run("grade", "second") == 0
    sums = {row["student"]: (row["total"], row["possible"]) for row in course.table()}
    assert sums == {"al": (possible, possible), "bo": ("10", possible)}
    assert course.run("grade", "other") == 2
