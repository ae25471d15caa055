"""Upgrading the copies and the homework that releases 0.1.0 and 0.2.0 really wrote.

`python -m tools.old_copies` made the archive, by running those releases.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path

import jupytext
import pytest

from mlinfra import cli
from mlinfra.course.contents import lesson
from mlinfra.migrations.copies import migrate_contents, migrate_name
from mlinfra.migrations.lesson_numbers import RENAMED_NOTEBOOKS
from mlinfra.workspace import copies
from mlinfra.workspace.changes import BACKUPS, NOTES
from mlinfra.workspace.record import RECORD, fingerprint, read_record
from mlinfra.workspace.upgrade import upgrade_copy

ROOT = Path(__file__).parents[2]
RELEASES = ["0.1.0", "0.2.0"]
KINDS = ["py", "py-solutions", "ipynb", "ipynb-solutions"]

MY_CELL = "from mlinfra.viz.figures import node as mine  # año 1"
MY_CELL_TODAY = "from mlinfra.lessons.node import figures as mine  # año 1"

# Most tests use only these notebooks, in the old copy and in the course, which makes them quick.
SAMPLE = re.compile(r"chapters/(00|02|02b|16)_|exercises/(02b|16)_|solutions/(02|02b|16)_")


@pytest.fixture(scope="module")
def old_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    with tarfile.open(Path(__file__).with_name("old_copies.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def old_sample(old_files, tmp_path, monkeypatch):
    """`old_sample("0.2.0/py")` makes a folder with the sampled notebooks of that copy."""
    sampled_course = list(filter(SAMPLE.match, copies.course_files()))
    monkeypatch.setattr(copies, "course_files", lambda: sampled_course)

    def unpack(which, name="copy"):
        for file, data in snapshot(old_files / which).items():
            if SAMPLE.match(file) or file == RECORD:
                (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name / file).write_bytes(data)
        return tmp_path / name

    return unpack


def snapshot(folder):
    found = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def visible(folder):
    return {name: data for name, data in snapshot(folder).items() if not name.startswith(".")}


def add_cell(path, code=MY_CELL):
    if path.suffix == ".py":
        path.write_text(f"{path.read_text('utf-8')}\n# %%\n{code}\n", "utf-8")
        return
    notebook = json.loads(path.read_bytes())
    output = {"output_type": "stream", "name": "stdout", "text": ["mlinfra.viz.figures.node"]}
    cell = {"cell_type": "code", "id": "mine", "metadata": {}, "execution_count": 1}
    notebook["cells"].append(cell | {"source": [code], "outputs": [output]})
    path.write_text(json.dumps(notebook), "utf-8")


def code_of(path):
    return [cell.source for cell in jupytext.read(path).cells if cell.cell_type == "code"]


def test_the_new_names_are_those_of_the_lessons():
    assert {old: lesson(old).stem for old in RENAMED_NOTEBOOKS} == RENAMED_NOTEBOOKS


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("release", RELEASES)
def test_an_unedited_copy_becomes_a_new_copy(old_sample, tmp_path, release, kind):
    copy = old_sample(f"{release}/{kind}")
    changes = upgrade_copy(copy)
    assert not changes.beside and not changes.migrated

    new = tmp_path / "new"
    upgrade_copy(new, ipynb=kind.startswith("ipynb"), solutions=kind.endswith("solutions"))
    assert visible(copy).keys() - {NOTES} == visible(new).keys()
    for name in visible(new):
        assert code_of(copy / name) == code_of(new / name)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("release", RELEASES)
def test_an_edited_copy_keeps_its_work_and_has_a_backup(old_sample, capsys, release, kind):
    copy = old_sample(f"{release}/{kind}")
    for name in visible(copy):
        add_cell(copy / name)
    before = visible(copy)

    assert cli.main(["init", str(copy)]) == 0
    said = capsys.readouterr().out
    [backup] = (copy / BACKUPS).iterdir()
    for old_name, old_contents in before.items():
        name = migrate_name(old_name)
        beside = name.replace(".", ".new.")
        assert code_of(copy / name)[-1] == MY_CELL_TODAY
        assert len(code_of(copy / name)) == len(code_of(backup / name))
        assert code_of(copy / beside) == code_of((ROOT / name).with_suffix(".py"))
        assert (backup / name).read_bytes() == old_contents
        assert name in said and beside in said

    after = snapshot(copy)
    assert cli.main(["init", str(copy)]) == 0
    assert snapshot(copy) == after


@pytest.mark.parametrize("kind", ["py", "ipynb"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_tag_is_an_edit_in_an_old_copy_too(old_sample, release, kind):
    copy = old_sample(f"{release}/{kind}")
    name = f"chapters/02_accelerator.{kind}"
    notebook = jupytext.read(copy / name)
    notebook.cells[1].metadata["tags"] = ["ask"]
    jupytext.write(notebook, copy / name)
    assert list(upgrade_copy(copy).beside) == [name]


def test_an_ipynb_changes_only_in_its_cells_text(old_sample):
    copy = old_sample("0.1.0/ipynb")
    file = copy / "chapters/02_accelerator.ipynb"
    add_cell(file)
    before = json.loads(file.read_bytes())
    upgrade_copy(copy)
    after = json.loads(file.read_bytes())
    assert after != before
    for cell in before["cells"] + after["cells"]:
        del cell["source"]
    assert after == before


def test_a_name_that_is_taken_loses_neither_file(old_sample):
    copy = old_sample("0.2.0/py")
    add_cell(copy / "chapters/16_transformer.py", "from_the_old_name")
    (copy / "chapters/02b_transformer.py").write_text("under_the_new_name")
    (copy / "chapters/02b_transformer.old.py").write_text("also_taken")

    changes = upgrade_copy(copy)
    moved = changes.renamed["chapters/16_transformer.py"]
    assert code_of(copy / moved)[-1] == "from_the_old_name"
    assert (copy / "chapters/02b_transformer.py").read_text() == "under_the_new_name"
    assert (copy / "chapters/02b_transformer.old.py").read_text() == "also_taken"


def test_an_interruption_at_any_step_loses_nothing(old_sample, monkeypatch):
    """Stop before each rename in turn, which is how every file changes, and then run again."""
    few = ["chapters/02b_transformer.py", "exercises/02b_transformer.py"]
    monkeypatch.setattr(copies, "course_files", lambda: few)

    def edited_copy(name):
        copy = old_sample("0.2.0/py", name)
        for file in copy.glob("chapters/0*"):
            file.unlink()
        add_cell(copy / "exercises/16_transformer.py")
        return copy

    def interrupting(real, steps):
        def step(*arguments):
            if next(steps, None) is None:
                raise KeyboardInterrupt
            return real(*arguments)

        return step

    whole = edited_copy("whole")
    original = (whole / "exercises/16_transformer.py").read_bytes()
    upgrade_copy(whole)
    for allowed in itertools.count():
        copy = edited_copy(f"stopped-{allowed}")
        steps = iter(range(allowed))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", interrupting(Path.rename, steps))
            patch.setattr(Path, "replace", interrupting(Path.replace, steps))
            if cli.main(["init", str(copy)]) == 0:
                break
        upgrade_copy(copy)
        assert original in snapshot(copy / BACKUPS).values()
        assert visible(copy) | {NOTES: b""} == visible(whole) | {NOTES: b""}
    assert allowed == 7  # two renames, two new versions, one migration, the notes and the record


def test_a_students_own_files_are_migrated_but_installed_code_is_not(old_sample):
    copy = old_sample("0.2.0/py")
    mine = ["scratch.py", "notes/week [1]/try.py", "exercises/16_transformer-Copy1.py"]
    not_mine = [".venv/a.py", "env/lib/site-packages/a.py", "other/chapters/00_start_here.py"]
    for name in mine + not_mine:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text(MY_CELL, "utf-8")
    (copy / "notes.md").write_text("[a](chapters/16_transformer.py#Top)")

    upgrade_copy(copy)
    assert {(copy / migrate_name(name)).read_text("utf-8") for name in mine} == {MY_CELL_TODAY}
    assert {(copy / name).read_text("utf-8") for name in not_mine} == {MY_CELL}
    assert (copy / "notes.md").read_text() == "[a](chapters/02b_transformer.py#Top)"
    assert "(notes/week%20%5B1%5D/try.py)" in (copy / NOTES).read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("chapters/a.py", b"# [a](21_one_gpu.py).", b"# [a](08c_one_gpu.py)."),
        (
            "chapters/a.py",
            b"%run ../exercises/17_lab_serve.py",
            b"%run ../exercises/03b_lab_serve.py",
        ),
        ("docs/a.md", b"(../solutions/21_one_gpu.ipynb)", b"(../solutions/08c_one_gpu.ipynb)"),
        ("a.py", b"\xe9\r\nimport mlinfra.viz.figures\r\n", b"\xe9\r\nimport mlinfra.lessons\r\n"),
        ("exercises/a.py", b'Workbook("16_transformer")', None),
        ("week1/a.py", b"# [the next one](16_transformer.py)", None),
        ("chapters/a.py", b"# [a](https://example.org/chapters/21_one_gpu.py)", None),
        ("chapters/a.ipynb", b'{"cells": [{"source": "import mlinfra.viz.figures"', None),
    ],
)
def test_what_is_changed_in_a_file(name, before, after):
    assert migrate_contents(before, name) == (after or before)


@pytest.mark.parametrize("form", ["py", "ipynb"])
@pytest.mark.parametrize("release", RELEASES)
def test_homework_gets_its_imports_and_keeps_its_names(old_files, tmp_path, release, form):
    homework = shutil.copytree(old_files / release / f"homework-{form}", tmp_path / "week1")
    file = homework / f"student/03_memory_wall.{form}"
    add_cell(file)
    before = snapshot(homework)

    assert cli.main(["init", str(file.parent)]) == 0
    assert code_of(file)[-1] == MY_CELL_TODAY
    [backup] = file.parent.glob(f"{BACKUPS}/*/*")
    shutil.move(backup, file)
    assert snapshot(homework) == before


@pytest.mark.parametrize("release", RELEASES)
def test_every_old_notebook_imports_and_links_to_what_exists(old_files, release):
    copy = old_files / release / "py-solutions"
    for name, data in snapshot(copy).items():
        if not name.endswith(".py"):
            continue
        text = migrate_contents(data, name).decode()
        for module in set(re.findall(r"(?m)^from (mlinfra[\w.]*) import", text)):
            assert find_spec(module), f"{name} imports {module}"
        for link in re.findall(r"\]\(((?:\.\./\w+/)*\d\d\w+\.py)", text):
            if "lectures" not in link:
                assert ((ROOT / name).parent / link).is_file(), f"{name} links to {link}"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("release", RELEASES)
def test_every_file_of_an_old_copy_is_known_to_be_unedited(old_files, release, kind):
    copy = old_files / release / kind
    record = read_record(copy)
    for name, data in visible(copy).items():
        given = record[migrate_name(name).replace(".ipynb", ".py")]
        assert fingerprint(data, Path(name).suffix) in given.unedited, name


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_edited_lessons_run_after_the_upgrade(old_files, tmp_path, release):
    copy = shutil.copytree(old_files / release / "py", tmp_path / "copy")
    names = [name for name in visible(copy) if name.startswith(("chapters/05", "chapters/16"))]
    for name in names:
        add_cell(copy / name)
    upgrade_copy(copy)
    for name in names:
        command = [sys.executable, copy / migrate_name(name)]
        subprocess.run(command, env=os.environ | {"MPLBACKEND": "agg"}, cwd=copy, check=True)
