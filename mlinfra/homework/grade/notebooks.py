"""Reading a submitted notebook without running it."""

import ast
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mlinfra.course.exercises.sections import UNGRADED
from mlinfra.course.percent import MARKER, split_cells
from mlinfra.errors import InputError
from mlinfra.homework.grade.statements import defined_names, parse, split_at_syntax_errors
from mlinfra.homework.sections import CHECKER_SUFFIX
from mlinfra.inputs.textfiles import read_text
from mlinfra.migrations.imports import migrate_imports
from mlinfra.units import MB

LARGEST_FILE = 50 * MB  # with its saved pictures
MOST_CODE = 200_000  # characters
MOST_SCRIPT_LINES = 200_000
MOST_JSON_VALUES = 4_000_000
VALUES_PER_CONTAINER = 8  # A list or an object takes about as much memory as this many values.

_COMMENTED_MAGIC = re.compile(r"(?m)^([ \t]*)# (%{1,2}[a-zA-Z])")  # as Jupytext saves one
_POINTS = re.compile(r"(\d{1,6}(?:\.\d{1,2})?) of \d")
_CHECK_CALL = re.compile(r"""workbook\.check\(\s*["'](\w+)["']""")


class _Cell(NamedTuple):
    kind: str  # "code", UNGRADED, or anything else for text
    source: str
    output: str = ""  # the saved value of its last expression


@dataclass(frozen=True)
class Notebook:
    """A submission's code, and what it says about itself. No mark rests on what it says."""

    cells: Sequence[str]  # the code to run
    claims: Mapping[str, Any] = field(default_factory=dict)  # from its `Workbook(...)` line
    text: str = ""  # of all its cells
    text_not_run: str = ""
    script: str = ""  # the whole file, if it is Python, for another notebook to import
    saved_points: Mapping[str, float] = field(default_factory=dict)  # at each check, by exercise
    saved_score: float = 0

    @property
    def section(self) -> str:
        """The section that it claims to answer."""
        return Path(str(self.claims.get("section", "")).removesuffix(CHECKER_SUFFIX)).stem

    @property
    def code(self) -> str:
        """All the code that is run."""
        return "\n".join(self.cells)

    @property
    def defined_names(self) -> set[str]:
        """The functions and variables that it defines."""
        return defined_names(self.code)


def read_notebook(path: Path) -> Notebook:
    """Read an .ipynb file, a notebook in the percent format or a script, whatever its suffix."""
    text = read_text(path, limit=LARGEST_FILE)
    if not text.strip():
        raise InputError(f"{path}: the file is empty.")
    is_json = text.lstrip().startswith("{") or (path.suffix == ".ipynb" and not MARKER.search(text))
    cells = _json_cells(path, text) if is_json else _script_cells(path, text)

    code = []
    for cell in cells:
        if cell.kind == "code":
            code.append(cell.source)
        elif cell.kind == UNGRADED:
            code.append("pass")  # It keeps its place, so that `Out[7]` is the same as in Jupyter.
    if sum(map(len, code)) > MOST_CODE:
        raise InputError(f"{path}: the file is over the limit of {MOST_CODE:,} characters of code.")
    code = [migrate_imports(source.replace("\r\n", "\n")) for source in code]

    all_text = "\n".join(cell.source[:MOST_CODE] for cell in cells)
    text_not_run = "\n".join(cell.source[:MOST_CODE] for cell in cells if cell.kind != "code")
    saved_points, saved_score = _saved_marks(cells)
    return Notebook(
        cells=code,
        claims=_claims(code),
        text=all_text[: 2 * MOST_CODE],
        text_not_run=text_not_run[:MOST_CODE],
        script="" if is_json else migrate_imports(text[: 2 * MOST_CODE]),
        saved_points=saved_points,
        saved_score=saved_score,
    )


def _json_cells(path: Path, text: str) -> list[_Cell]:
    containers = text.count("{") + text.count("[")
    if VALUES_PER_CONTAINER * containers + text.count(",") > MOST_JSON_VALUES:
        raise InputError(f"{path}: there are too many cells or outputs to read. Clear the outputs.")
    try:
        cells = []
        for cell in json.loads(text, strict=False)["cells"]:
            kind = cell.get("cell_type")
            tags = (cell.get("metadata") or {}).get("tags") or ()
            if kind == "code" and UNGRADED in tags:
                kind = UNGRADED
            cells.append(_Cell(kind, "".join(cell.get("source", "")), _saved_value(cell)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: the notebook is corrupt. It may have been cut short.") from None
    return cells


def _saved_value(cell: Mapping[str, Any]) -> str:
    with suppress(LookupError, TypeError):
        return "".join(cell["outputs"][-1]["data"]["text/plain"])
    return ""


def _script_cells(path: Path, text: str) -> list[_Cell]:
    if text.count("\n") > MOST_SCRIPT_LINES:
        raise InputError(f"{path}: the file is over the limit of {MOST_SCRIPT_LINES:,} lines.")
    cells = []
    for cell in split_cells(text):
        source = cell.body if cell.is_markdown else _COMMENTED_MAGIC.sub(r"\1\2", cell.body)
        # Markdown is all comments, so code that was typed under a Markdown marker is run too.
        if not re.search(r"(?m)^[ \t]*[^#\s]", source):
            cells.append(_Cell("markdown", cell.markdown))
        else:
            cells.append(_Cell(UNGRADED if UNGRADED in cell.tags else "code", source))
    return cells


def _saved_marks(cells: Iterable[_Cell]) -> tuple[dict[str, float], float]:
    """Read the points that the saved outputs show at each check, and the score that they show."""
    at_checks = {}
    score = 0.0
    for cell in cells:
        points = [float(each) for each in _POINTS.findall(cell.output[:MOST_CODE])]
        if points and "workbook.score(" in cell.source:
            score = max(points)  # The total is the largest.
        elif points and (names := _CHECK_CALL.findall(cell.source)):
            headline = _POINTS.findall(cell.output.partition("\n")[0])
            at_checks[names[-1]] = float(headline[-1]) if headline else 0
    return at_checks, max(score, sum(at_checks.values()))


def _claims(cells: Iterable[str]) -> dict[str, Any]:
    """Read the arguments of the first `Workbook(...)` call, or of an exam's `dict(...)` call."""
    for cell in cells:
        if "Workbook(" not in cell and "student=" not in cell.replace(" ", ""):
            continue
        for piece in split_at_syntax_errors(cell, lambda code: parse(code) is not None):
            for statement in parse(piece) or ():
                value = statement.value if isinstance(statement, ast.Assign) else None
                if isinstance(value, ast.Call) and (claims := _arguments(value)):
                    return claims
    return {}


def _arguments(call: ast.Call) -> dict[str, Any]:
    expressions = dict(zip(["section", "numbers"], call.args, strict=False))
    expressions |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    function = getattr(call.func, "id", "")
    is_exam = function == "dict" and {"section", "student"} <= expressions.keys()
    if not is_exam and function != "Workbook":
        return {}

    arguments: dict[str, Any] = {}
    for name, expression in expressions.items():
        with suppress(ValueError, TypeError, RecursionError):
            arguments[name] = ast.literal_eval(expression)
    return arguments | {"exam": is_exam}
