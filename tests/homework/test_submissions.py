import io
import tempfile
import zipfile
from datetime import datetime
from pathlib import Path

import pytest

from mlinfra.errors import InputError
from mlinfra.homework.files import safe_name
from mlinfra.homework.grade.downloads import Unpacker
from mlinfra.homework.grade.notebooks import read_notebook
from mlinfra.homework.grade.senders import DownloadReader
from mlinfra.homework.grade.submissions import collect
from mlinfra.homework.key import Key
from mlinfra.homework.people import Student
from mlinfra.homework.sections import Section
from tests.homework.conftest import by_kind

SECTION = "03_memory_wall"
CODE = f"workbook = Workbook({SECTION!r})"


def student(label, **ids):
    return Student(label, safe_name(label), (label.partition(" (")[0], *ids.values()), ids)


ZOE = student("Zoë Example", id="77", email="zex@example.org")
JO = [student(f"Jo Sample ({n})", id=n) for n in "12"]


def hand_in(folder, name, student=""):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    code = f"# %%\nworkbook = Workbook({SECTION!r}, student={student!r})\n"
    (folder / name).write_text(code, "utf-8")


def gather(folder, roster=(ZOE, *JO), **options):
    key = Key({SECTION: Section(SECTION)}, "", {each: {} for each in roster})
    with tempfile.TemporaryDirectory() as scratch:
        uploads = DownloadReader(key).uploads(Unpacker(Path(scratch)).open(folder))
        submissions = collect(uploads, key, **options)
    return {each.student.name: each for each in submissions}


def owners(folder, roster=(ZOE, *JO)):
    return [name for name, each in gather(folder, roster).items() if each.files]


def zipped(files, **options):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, **options) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    "name",
    [
        "zoe-example/anything.py",
        "Zoe\u0308 Example/week 1/03_memory_wall.ipynb",
        "examplezoe_LATE_77_123456_03_memory_wall-2.ipynb",
        "submissions/examplezo_77_123456_Untitled.py",
        "Zoë Example_4012_assignsubmission_file_/03_memory_wall.py",
        "Zoë Example_4012_assignsubmission_file_hw.py",
        "Week 1_zex_attempt_2026-10-01-09-30-00_03_memory_wall.py",
        "5012-88 - Zoë Example - Oct 1, 2026 930 AM - 03_memory_wall.py",
        "03_memory_wall_zoe.example (1).py.txt",
        "77.py",
        "newname_77_123456_hw.py",
        "5012-88 - 77 Zoë Example - Oct 1, 2026 930 AM/03_memory_wall.py",
        "download/class/zoe-example/03_memory_wall.py",
    ],
)
def test_a_renamed_file_finds_its_owner_whoever_it_claims_to_be(tmp_path, name):
    hand_in(tmp_path, name, student=JO[0].name)
    assert owners(tmp_path) == [ZOE.name]


def test_the_name_inside_settles_only_what_the_file_name_leaves_open(tmp_path):
    hand_in(tmp_path, "hw1 zoe example final.py", ZOE.name)
    hand_in(tmp_path, "samplejo_999_123456_hw.py", JO[1].name)
    hand_in(tmp_path, "stranger.py", JO[0].name)
    assert owners(tmp_path) == [ZOE.name, JO[1].name, "stranger"]


def test_without_a_roster_nobody_is_merged_or_dropped(tmp_path):
    for name in ["jo_1_1000_a.py", "jo_2_1001_a.py", "al/hw_1_2026_a.py", "bo/hw_1_2026_a.py"]:
        hand_in(tmp_path, name)
    hand_in(tmp_path, "al/.ipynb_checkpoints/a.py")
    hand_in(tmp_path, "__MACOSX/al/a.py")
    (tmp_path / "empty").mkdir()
    (tmp_path / "cy.pdf").write_bytes(b"%PDF")
    found = gather(tmp_path, ())
    assert sorted(found) == ["al", "bo", "cy", "empty", "jo", "jo (2)"]
    assert len(found["al"].files[SECTION]) == 1
    assert "cy.pdf" in by_kind(found["cy"].troubles)["not-set"]


def test_moodle_namesakes_go_by_their_numbers_whatever_they_hand_in(tmp_path):
    roster = [student(f"Jo Sample ({n})", id=f"Participant {n}") for n in (11, 12, 13)]
    hand_in(tmp_path, "Jo Sample_12_assignsubmission_file/a.py", roster[0].name)
    hand_in(tmp_path, "Participant_13_assignsubmission_file/a.py", roster[0].name)
    assert owners(tmp_path, roster) == ["Jo Sample (12)", "Jo Sample (13)"]


@pytest.mark.parametrize(
    "names",
    [
        ["Jo Sample_11_assignsubmission_file/a.py", "Jo Sample_12_assignsubmission_file/a.py"],
        ["anon_qq9Pz_5552_a.py", "LATE_anon_bb1Xy_5553_a.py"],
    ],
)
def test_two_accounts_that_only_the_file_tells_apart_credit_nobody(tmp_path, names):
    for name in names:
        hand_in(tmp_path, name, JO[0].name)
    found = gather(tmp_path)
    assert (found[JO[0].name].files, found[JO[0].name].may_own_other_work) == ({}, True)
    assert [each.doubts[0].kind for each in [*found.values()][3:]] == ["no-owner"] * 2


def test_a_number_that_only_looks_like_an_id_gives_nobody_anothers_work(tmp_path):
    hand_in(tmp_path, "Zoë Example_1_assignsubmission_file/a.py", JO[0].name)
    hand_in(tmp_path, "New Comer_2_assignsubmission_file/a.py", JO[1].name)
    assert owners(tmp_path) == [ZOE.name, "New Comer"]


def test_a_namesake_who_is_not_in_the_key_is_not_merged_with_one_who_is(tmp_path):
    hand_in(tmp_path, "examplezoe_77_1000_a.py", ZOE.name)
    hand_in(tmp_path, "examplezoe_78_1001_a.py", ZOE.name)
    found = gather(tmp_path)
    assert [file.name for file in found[ZOE.name].files[SECTION]] == ["examplezoe_77_1000_a.py"]
    assert found["examplezoe"].doubts[0].kind == "no-owner"


@pytest.mark.parametrize("title", ["Week 1", "hw_1_jo"])
@pytest.mark.parametrize("listed", [["jo_doe", "doe"], ["doe"]])
def test_a_blackboard_login_may_hold_an_underscore(tmp_path, title, listed):
    for login in ("jo_doe", "doe"):
        hand_in(tmp_path, f"{title}_{login}_attempt_2026-10-01-09-30-00_{login}.py")
    found = gather(tmp_path, [student(login, login=login) for login in listed])
    for login in ("jo_doe", "doe"):
        assert [f.name.endswith(f"00_{login}.py") for f in found[login].files[SECTION]] == [True]


@pytest.mark.parametrize(
    ("name", "deadline", "late"),
    [
        ("examplezoe_LATE_77_1000_a.py", None, "yes"),
        ("HW_zex_attempt_2026-10-01-23-59-59_a.py", "2026-10-01 23:59", ""),
        ("HW_zex_attempt_2026-10-03-00-04-00_a.py", "2026-10-01 23:59+02:00", "1 d 5 min"),
        ("1-2 - Zoë Example - Oct 1, 2026 105 PM - a.py", "2026-10-01 12:00", "1 h 5 min"),
        ("1-2 - Zoë Example - Oct 1, 2026 1205 AM - a.py", "2026-10-01 12:00", ""),
    ],
)
def test_lateness(tmp_path, name, deadline, late):
    hand_in(tmp_path, name)
    found = gather(tmp_path, deadline=deadline and datetime.fromisoformat(deadline))
    assert found[ZOE.name].files[SECTION][0].late == late


def test_a_zip_cannot_write_outside_its_folder_and_a_bad_one_costs_only_its_owner(tmp_path):
    deep = zipped({"a.zip": zipped({"a.zip": zipped({"a.py": CODE})})})
    files = {
        "zoe-example.zip": zipped({"../../../up.py": CODE, f"{tmp_path}/abs.py": CODE}),
        "jo-sample-1/cut.zip": zipped({"a.py": CODE})[:60],
        "jo-sample-1/big.py": b" " * 50_000_001,
        "jo-sample-2\\deep.zip": deep,
    }
    (tmp_path / "all.zip").write_bytes(zipped(files))
    found = gather(tmp_path / "all.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["all.zip"]
    assert len(found[ZOE.name].files[SECTION]) == 2
    unreadable = [each.text.split()[0] for jo in JO for each in found[jo.name].troubles]
    assert unreadable == ["big.py", "cut.zip", "a.zip"]


def test_a_download_is_opened_though_its_name_looks_like_a_students_file(tmp_path):
    for login in ("zex", "other"):
        hand_in(tmp_path, f"gradebook_CS_101_2026_HW/HW_{login}_attempt_2026-10-01-09-30-00_a.py")
    assert owners(tmp_path) == [ZOE.name, "other"]


def test_a_download_of_too_many_files_is_refused(tmp_path):
    (tmp_path / "all.zip").write_bytes(zipped({f"{n}.py": "" for n in range(20_001)}))
    with pytest.raises(InputError, match="20,000"):
        gather(tmp_path / "all.zip")


def test_a_copy_of_the_course_beside_the_homework_is_one_remark(tmp_path):
    hand_in(tmp_path, f"zoe-example/{SECTION}.py", ZOE.name)
    for name in ["chapters/a.py", f"solutions/{SECTION}.py", *(f"{n}.md" for n in range(40))]:
        hand_in(tmp_path, f"zoe-example/{name}")
    zoe = gather(tmp_path)[ZOE.name]
    assert (len(zoe.files[SECTION]), len(zoe.troubles)) == (1, 1)


def cells(folder, text, name="work.py"):
    (folder / name).write_text(text, "utf-8")
    return [cell.strip() for cell in read_notebook(folder / name).cells]


def test_a_script_gets_its_magics_back_and_markdown_is_not_run(tmp_path):
    script = "# %%\n# %%time\na = 1\n# %% [markdown]\n# %b = 2\n# %%\n# %run c.py\n"
    assert cells(tmp_path, script) == ["%%time\na = 1", "%run c.py"]


def test_imports_from_an_older_release_are_migrated(tmp_path):
    (cell,) = cells(tmp_path, "from mlinfra.viz.figures import node as figures")
    assert cell == "from mlinfra.lessons.node import figures"


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"cells": [',
        '{"cells": 3}',
        "prose",
        pytest.param("# %%\n" + "x" * 300_000, id="long"),
        pytest.param('{"cells": [' + "{},\n" * 500_000 + "{}]}", id="countless cells"),
        pytest.param("# %%\n" + "#\n" * 500_000, id="countless lines"),
    ],
)
def test_an_unreadable_notebook_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"work\.ipynb"):
        cells(tmp_path, text, "work.ipynb")


def test_a_link_to_a_classmates_file_is_not_followed(tmp_path):
    hand_in(tmp_path, "jo-sample-1/a.py")
    (tmp_path / "zoe-example").mkdir()
    (tmp_path / "zoe-example/a.py").symlink_to(tmp_path / "jo-sample-1/a.py")
    assert owners(tmp_path) == [JO[0].name]


def test_a_brightspace_name_may_hold_a_dash(tmp_path):
    roster = [student("Mary Smith - Jones"), student("Mary Smith")]
    hand_in(tmp_path, "1-2 - Mary Smith - Jones - Oct 2, 2026 1205 PM - my - work.py")
    assert owners(tmp_path, roster) == ["Mary Smith - Jones"]


def test_the_test_student_casts_no_doubt_on_the_owner_of_the_handout_that_was_tried(tmp_path):
    hand_in(tmp_path, "studenttest_999_1000_a.py", ZOE.name)
    found = gather(tmp_path)
    assert (len(found), found[ZOE.name].doubts) == (3, [])
