"""Whatever the instructor types into the gradebook survives a regrade."""

import re
from pathlib import Path

import nbformat
import pytest

from mlinfra.course.contents import lesson
from mlinfra.course.exercises.notebooks import worked_notebook

AL, BO = (f"hw/{name}/03_memory_wall.ipynb" for name in ("al", "bo"))


@pytest.fixture
def graded(course):
    course.assign()
    course.solve(AL, "math.ceil(", "(")
    course.solve(BO)
    assert [row["total"] for row in course.grade().values()] == ["9.5", "10"]
    return course


def test_a_changed_mark_survives_and_is_reported_when_the_computed_one_moves(graded):
    graded.change("Al", **{"03_ridge_batch": "2,75", "comment": "Round <up>.", "seat": "=A1"})
    for _ in range(2):
        al = graded.grade()["Al"]
        assert (al["03_ridge_batch"], al["total"], al["seat"]) == ("2.75", "9.75", "=A1")
        assert list(graded.notes("Al")) == ["changed-by-hand", "comment"]
    assert "9.75 of 10" in (page := graded.page("grades-feedback/al.html"))
    assert "Round &lt;up&gt;." in page

    graded.solve(AL)
    al = graded.grade()["Al"]
    assert (al["03_ridge_batch"], "earlier_notes" in al) == ("2.75", False)
    assert "03_ridge_batch: 2.75" in graded.notes("Al")["computed-mark-moved"]
    graded.change("Al", **{"03_ridge_batch": ""})
    assert graded.grade()["Al"]["total"] == "10"


def test_a_mark_that_was_not_changed_follows_the_work(graded):
    graded.change("Al", **{"03_roofline": "1", "total": "8,5"})
    graded.solve(AL)
    assert graded.grade()["Al"]["total"] == "9"


def test_a_total_a_note_a_new_name_and_an_added_row_are_kept(graded):
    graded.change("Al", total="5", notes="late, agreed", student_id="x")
    graded.change("Bo", total="EX", student="Bob")
    graded.write("grades.csv", graded.page("grades.csv") + "Cy;;;;;7\n")
    for _ in range(2):
        rows = graded.grade()
        assert {name: row["total"] for name, row in rows.items()} == {
            "Al": "5",
            "Bo": "EX",
            "Cy": "7",
        }
        assert rows["Al"]["earlier_notes"] == "notes: late, agreed"


@pytest.mark.parametrize("recase", [str.upper, lambda text: text.replace("_", " ").title()])
def test_headings_may_be_recased(graded, recase):
    graded.change("Al", **{"03_roofline": "1", "comment": "See me."})
    before = graded.grade()
    header, _, rows = graded.page("grades.csv").partition("\n")
    graded.write("grades.csv", f"{recase(header)}\n{rows}")
    assert graded.grade() == before
    assert "See me." in graded.page("grades-feedback/al.html")


def test_titles_and_comments_survive_above_the_header(graded):
    graded.change("Al", **{"03_roofline": "1"})
    graded.grade()
    table = graded.page("grades.csv")
    graded.write("grades.csv", f'Autumn,"Week 2, rooflines"\n\n{table}# Ask Al about this\n')
    for _ in range(2):
        assert graded.run("grade", "hw", "--key", "hw-key.json") == 0
        titles = ['Autumn,"Week 2, rooflines"', "# Ask Al about this"]
        assert graded.page("grades.csv").splitlines() == [*titles, *table.splitlines()]


def test_a_column_that_is_only_named_like_one_of_ours_is_kept(graded):
    own = {"Total %": "95", "Late?": "agreed", "Comment": "private"}
    graded.change("Al", **own)
    assert graded.grade()["Al"].items() >= {**own, "total": "9.5", "comment": ""}.items()


def test_marks_survive_a_spreadsheet_that_cannot_spell_the_names(course):
    course.assign("name,id\n李学,1\n王明,2\n", "3.roofline")
    course.grade()
    text = course.page("grades.csv").replace("李学,0,", "李学,1,").replace("王明,0,", "王明,2,")
    course.write("grades.csv", text.lstrip("\ufeff").encode("cp1252", "replace"))
    assert {name: row["total"] for name, row in course.grade().items()} == {
        "李学": "1",
        "王明": "2",
    }


def test_grading_only_the_late_work_takes_nobodys_marks_away(graded):
    graded.write("late/al/a.ipynb", graded.solve(AL))
    graded.change("Bo", **{"03_roofline": "1"})
    graded.grade("late")
    assert "computed-mark-moved" not in graded.notes("Bo")
    graded.change("Bo", **{"03_roofline": "2"})
    rows = graded.grade("late")
    assert [row["total"] for row in rows.values()] == ["10", "10"]
    assert "earlier-stands" in graded.notes("Bo")
    graded.solve(BO, "math.ceil(", "(")
    assert graded.grade()["Bo"]["total"] == "9.5"


def test_a_strangers_row_goes_once_the_file_has_its_owner(graded):
    graded.write("hw/who/a.ipynb", graded.page(AL))
    assert list(graded.grade()) == ["Al", "Bo", "who"]
    (graded.folder / "hw/who").rename(graded.folder / "hw/al/who")
    assert list(graded.grade()) == ["Al", "Bo"]


@pytest.mark.parametrize(
    ("name", "text", "culprit"),
    [
        ("grades.csv", "name,id\nAl,1\n", "grades.csv"),
        ("grades.csv", 'student,total,possible\n"Al,1,1\n', "line 2"),
        ("grades.csv", "Student,ID,Total\nAl,1,3\n", "grades.csv"),
        ("grades.csv", "student,05_x,total,possible\nAl,1,1,1\n", "grades.csv"),
        ("grades.csv", "student,03_roofline,total,possible\nAl,two,1,1\n", "line 2: 03_roofline"),
        ("grades.csv", "student,03_roofline,total,possible\nAl,1\nAl,2\n", "line 3: Al"),
        ("grades.csv", "student,Q1,total,possible\nAl,1,1,1\n", "03_on_laptop"),
        ("grades.csv", "student,,03_roofline,total,possible\nAl,ill,1,1,1\n", "'ill'"),
        ("grades.csv", "student,03_roofline,total,possible,x,x\nAl,1,1,1,2,3\n", "'2'"),
        ("grades.csv", "student,03_roofline,total,possible,\nAl,1,1,1,ill\n", "line 2"),
        ("grades-feedback", "mine", "grades-feedback"),
    ],
)
def test_a_file_that_would_be_lost_is_refused_before_marking(course, capsys, name, text, culprit):
    course.assign()
    course.write(name, text)
    assert course.run("grade", "hw") == 2
    said = capsys.readouterr().err
    assert (culprit in said, "Marked" in said, course.page(name)) == (True, False, text)


def test_the_same_exercises_with_another_seed_are_other_homework(graded):
    graded.assign("name\nAl\n", "3", "--seed", "again", "--out", "retake")
    assert graded.run("grade", "retake") == 2


def test_the_report_gives_the_spread_the_slips_and_the_lesson(course):
    course.assign("name\nAl\nBo\nAbsent\n")
    course.solve(AL, "laptop.bits / 8", "laptop.bits")
    course.solve(BO)
    (course.folder / "hw/absent/03_memory_wall.ipynb").unlink()
    course.grade()
    lines = course.page("grades-summary.txt").splitlines()
    numbers = [re.findall(r"\d+(?:\.\d+)?", line) for line in lines]
    assert numbers[0] == ["3", "2"]  # students, and those who handed in
    assert numbers[1] == ["10", "9.0", "9.0", "8", "10"]  # possible, mean, median, lowest, highest
    assert numbers[2] == ["80", "100", "2"]
    hint = course.marks("Al").verdicts["03_on_laptop"].hint
    assert f"03_on_laptop 1 {hint[:20]}" in " ".join(" ".join(lines).split())
    assert [line for line in lines if lesson(3).title in line and "(03_on_laptop)" in line]


def on_time_and_late(course):
    """Two downloads, in which Al's late notebook is better than the one that was on time."""
    course.assign("name,login\nAl,al\n")
    on_time = course.solve(AL, "math.ceil(", "(")
    course.write("first/HW_al_attempt_2026-10-01-09-00-00_a.ipynb", on_time)
    course.write("second/HW_al_attempt_2026-10-02-09-00-00_a.ipynb", course.solve(AL))


def test_a_late_download_graded_alone_leaves_the_on_time_mark(course):
    on_time_and_late(course)
    first = course.grade("first", "--deadline", "2026-10-01")["Al"]
    for _ in range(2):
        row = course.grade("second", "--deadline", "2026-10-01")["Al"]
        assert (row["total"], row["late"], row["handed_in"]) == ("9.5", "", first["handed_in"])
        assert "10" in course.notes("Al")["on-time-stands"]
    assert course.grade("second", "--deadline", "2026-10-02")["Al"]["total"] == "10"


def test_a_file_that_becomes_late_under_a_new_deadline_is_shown_as_late(course):
    on_time_and_late(course)
    course.grade("second")
    row = course.grade("second", "--deadline", "2026-10-01")["Al"]
    assert (row["total"], row["late"]) == ("10", "9 h 1 min")


def test_a_section_stays_late_when_another_one_is_graded_alone(course):
    course.assign("name,login\nAl,al\n", "3,3.questions")
    questions = course.page("hw/al/03_memory_wall_questions.ipynb")
    course.write("first/HW_al_attempt_2026-10-02-09-00-00_a.ipynb", course.solve(AL))
    course.write("second/HW_al_attempt_2026-10-01-09-00-00_b.ipynb", questions)
    for download in ("first", "second", "second"):
        row = course.grade(download, "--deadline", "2026-10-01")["Al"]
        assert (row["total"], row["late"]) == ("10", "9 h 1 min")


def test_an_id_that_a_spreadsheet_rounded_is_put_back(course):
    course.assign("name,id\nAl,123456789012\n", "3.roofline")
    before = course.grade()
    course.change("Al", id="1.23457E+11")
    assert course.grade() == before


def test_a_gradebook_that_another_program_holds_is_refused_before_marking(
    graded, capsys, monkeypatch
):
    def locked(path, mode="r", *arguments, **options):
        if path.name == "grades.csv" and mode == "r+b":
            raise PermissionError(13, "Permission denied")
        return open(path, mode, *arguments, **options)  # noqa: PTH123

    capsys.readouterr()
    monkeypatch.setattr(Path, "open", locked)
    assert graded.run("grade", "hw") == 2
    said = capsys.readouterr().err
    assert ("grades.csv" in said, "Marked" in said) == (True, False)


def test_without_a_key_grading_only_the_late_work_loses_no_row(course):
    nbformat.write(worked_notebook("03_memory_wall"), course.folder / "a.ipynb")
    course.write("first/al/a.ipynb", course.page("a.ipynb"))
    course.write("late/bo/a.ipynb", course.page("a.ipynb"))
    for download in ("first", "late", "late"):
        assert course.run("grade", download) == 0
    assert {row["student"]: row["total"] for row in course.table()} == {"al": "10", "bo": "10"}
    assert "al" in course.warnings()["row-kept"].split()


def test_one_who_dropped_keeps_the_marks_of_an_earlier_download(graded):
    graded.assign("name,id\nAl,1\n")
    graded.write("late/al/a.ipynb", graded.page(AL))
    assert graded.grade("late")["Bo"]["total"] == "10"


def test_marks_that_stand_for_a_lesson_leave_the_remarks_on_its_self_checks(course):
    course.assign("name\nAl\n", "3,3.questions")
    course.solve(AL)
    course.edit("hw/al/03_memory_wall_questions.ipynb", "import math", "1 / 0")
    course.grade()
    (course.folder / AL).unlink()
    course.grade()
    assert list(course.notes("Al")) == ["earlier-stands", "error", "not-attempted"]
    assert "ZeroDivisionError" in course.page("grades-feedback/al.html")
