import csv
import json
import re
from itertools import pairwise
from pathlib import Path

import jupytext
import nbformat
import pytest

from mlinfra import homework
from mlinfra.cli import main
from mlinfra.course.percent import split_cells
from mlinfra.homework.grade.running import self_test
from mlinfra.homework.grade.running.runner import Runner

RUNS = {}
ANSWERS = {
    cell.marker.removeprefix("# %% "): cell.body.strip()
    for cell in split_cells(Path(__file__).with_name("answers.txt").read_text("utf-8"))
}


def by_kind(notes):
    return {note.kind: note.text for note in notes}


class Course:
    """An instructor at work in one folder, and the students who answer."""

    def __init__(self, folder):
        self.folder = folder
        self.report = None  # of the latest command

    def run(self, command, *words):
        function = getattr(homework, command)

        def keep_report(*arguments, **options):
            self.report = function(*arguments, **options)
            return self.report

        self.report = None
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.setattr(homework, command, keep_report)
            return main([command, *map(str, words)])

    def warnings(self):
        """The text of the latest command's warnings, by kind."""
        return by_kind(self.report.warnings)

    def marks(self, student):
        return next(each for each in self.report.marks if each.student.name == student)

    def notes(self, student):
        """The text of all that the latest grading said about a student, by kind."""
        return by_kind(self.marks(student).notes + self.marks(student).remarks)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)

    def assign(self, roster="name,id\nAl,1\nBo,2\n", sections="3", *options):
        self.write("roster.csv", roster)
        usual = ["--sections", sections, "--seed", "secret", "--out", "hw"]
        return self.run("assign", "roster.csv", *usual, *options)

    def key(self):
        return json.loads((self.folder / "hw-key.json").read_bytes())

    def edit(self, path, *changes):
        """Replace text in a notebook's cells: old, new, old, new."""
        notebook = jupytext.read(self.folder / path)
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert any(old in cell.source for cell in notebook.cells), old
            for cell in notebook.cells:
                cell.source = cell.source.replace(old, new)
        jupytext.write(notebook, self.folder / path)

    def solve(self, path, *changes):
        """Answer a handout of lesson 3 correctly, and then make any changes to it."""
        notebook = nbformat.read(self.folder / path, 4)
        for cell, following in pairwise(notebook.cells):
            if check := re.match(r'workbook.check\("(\w+)"', following.source):
                cell.source = ANSWERS[check[1]]
        nbformat.write(notebook, self.folder / path)
        self.edit(path, *changes)
        return (self.folder / path).read_bytes()

    def rewrite(self, path, change):
        """Answer a handout of lesson 3 correctly, and let `change` edit the list of code cells."""
        self.solve(path)
        cells = nbformat.read(self.folder / path, 4).cells
        code = change([cell.source for cell in cells if cell.cell_type == "code"])
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, code)))
        nbformat.write(notebook, self.folder / path)

    def table(self, name="grades.csv", **dialect):
        with (self.folder / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, **dialect))

    def grade(self, *words):
        assert self.run("grade", *(words or ["hw"]), "--key", "hw-key.json") == 0
        return {row["student"]: row for row in self.table()}

    def change(self, student, /, **cells):
        """Type into the gradebook, sort it, and save it as a European spreadsheet would."""
        text = (self.folder / "grades.csv").read_text("utf-8-sig")
        rows = self.table(delimiter=";" if text.startswith("student;") else ",")
        next(row for row in rows if row["student"] == student).update(cells)
        with (self.folder / "grades.csv").open("w", encoding="cp1252", newline="") as file:
            writer = csv.DictWriter(file, dict.fromkeys([*rows[0], *cells]), delimiter=";")
            writer.writeheader()
            writer.writerows(reversed(rows))

    def page(self, name):
        return (self.folder / name).read_text("utf-8")


@pytest.fixture(scope="module")
def shared_course(tmp_path_factory):
    return Course(tmp_path_factory.mktemp("class"))


@pytest.fixture
def slow_course(tmp_path):
    """A course in which every grading tests the sandbox and runs every notebook."""
    return Course(tmp_path)


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A course for tests that are not about running. The same notebook is run only once in all."""
    run = Runner.run

    def run_once(runner, job):
        identity = repr(job)
        if identity not in RUNS:
            RUNS[identity] = run(runner, job)
        return RUNS[identity]

    monkeypatch.setattr(Runner, "run", run_once)
    monkeypatch.setattr(self_test, "find_leaks", lambda *_: [])
    return Course(tmp_path)
