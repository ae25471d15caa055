"""One homework is graded several times into one gradebook, from different downloads."""

import pytest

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
