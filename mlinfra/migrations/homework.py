"""Answer keys, gradebooks and homework notebooks, as releases 0.1.0 and 0.2.0 wrote them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from mlinfra.migrations.lesson_numbers import RENAMED_NOTEBOOKS

STRICT_NOTEBOOK_VERSION = 1
"""In a notebook of this version, an exercise earns all its points or none."""

# How many exercises, and how many parts of self-checks, each lesson had in 0.2.0. A key of version
# 2 does not say whether a lesson was set whole, so we tell from these.
_COUNTS_IN_0_2_0 = {
    "00_start_here": (0, 1),
    "01_walls": (4, 3),
    "02_accelerator": (4, 5),
    "03_memory_wall": (4, 12),
    "04_precision": (4, 5),
    "05_node": (4, 7),
    "06_rack": (4, 10),
    "07_pod": (4, 7),
    "08_selection": (4, 10),
    "09_moving_walls": (4, 4),
    "10_fallacies": (3, 4),
    "11_gpu_architecture": (4, 14),
    "12_gpu_rooflines": (3, 4),
    "13_tensor_cores": (4, 5),
    "14_against_reality": (0, 4),
    "15_design_a_cluster": (0, 4),
    "16_transformer": (3, 2),
    "17_lab_serve": (3, 0),
    "18_lab_shrink": (5, 0),
    "19_lab_train": (5, 0),
    "20_lab_failures": (4, 0),
    "21_one_gpu": (3, 2),
}
_SELF_CHECKS = "_questions"
_MOODLE_ID = re.compile(r"(?i)(?:part[ie]cipant|teilnehm|deelnemer)\D*(\d+)")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+")


def old_section_name(name: str) -> str:
    """Return the name that a section had in 0.2.0.

    >>> old_section_name("02b_transformer_questions"), old_section_name("03_memory_wall")
    ('16_transformer_questions', '03_memory_wall')
    """
    for old, new in RENAMED_NOTEBOOKS.items():
        if name.removesuffix(_SELF_CHECKS) == new:
            return name.replace(new, old)
    return name


def migrate_key(key: dict[str, Any]) -> dict[str, Any]:
    """Convert the JSON of a key to version 3. Any version but 1 and 2 is returned as it is.

    Sections keep their names, because the handouts and the gradebook's columns have those names.
    """
    if key["version"] not in (1, 2):
        return key
    whole = []
    for section, chosen in key["exercises"].items():
        if key["version"] == 1 or len(chosen) == _count_in_0_2_0(section):
            whole.append(section)
    return key | {
        "version": 3,
        "strict": key["version"] == 1,
        "exam": key.get("exam", False),
        "sources": key.get("sources", {}),
        "whole": whole,
        "students": [_migrate_student(student) for student in key["students"]],
    }


def _count_in_0_2_0(section: str) -> int:
    exercises, self_checks = _COUNTS_IN_0_2_0.get(section.removesuffix(_SELF_CHECKS), (0, 0))
    return self_checks if section.endswith(_SELF_CHECKS) else exercises


def _migrate_student(student: dict[str, Any]) -> dict[str, Any]:
    aliases = list(student["aliases"] or [student["name"]])
    old_ids = student["ids"] if "ids" in student else _guess_kinds(aliases[1:])
    ids = {}
    for kind, value in old_ids.items():
        if participant := _MOODLE_ID.fullmatch(value):  # It was stored in the course's language.
            value = f"Participant {participant[1]}"
        if value not in aliases:
            aliases.append(value)
        if not _ROUNDED_ID.fullmatch(value):  # One that a spreadsheet rounded identifies nobody.
            ids[kind] = value
    return student | {"aliases": aliases, "ids": ids, "dropped": student.get("dropped", False)}


def _guess_kinds(values: Iterable[str]) -> dict[str, str]:
    """Name the IDs of a version 1 key, which did not say of what kind each one is."""
    kinds = iter(["id", "id_2", "id_3"])
    ids = {}
    for value in values:
        kind = "email" if "@" in value else next(kinds, "id_4")
        ids[kind] = value
    return ids


def exercise_columns_of_gradebook_1(headings: Iterable[str]) -> set[str]:
    """Find the exercises in a version 1 gradebook, which has no records to list them."""
    return {each for each in headings if re.fullmatch(r"\d\d[a-z]?_\w+(?<!_comment)", each)}


def migrate_gradebook_record(
    record: dict[str, Any], cells: Mapping[str, str], columns: Mapping[str, Iterable[str]]
) -> dict[str, Any]:
    """Convert the `computed` cell of a gradebook's row from version 2 to version 3.

    `cells` is the row, and `columns` lists the exercises' columns by section. Version 2 did not say
    which sections were handed in on time. We take those that earned something, in a row that has
    nothing under `late`.
    """
    if record.get("version") != 2:
        return record
    on_time = {}
    for section, its_columns in columns.items():
        earned_something = any(record["marks"].get(column) for column in its_columns)
        if earned_something and not cells.get("late"):
            on_time[section] = cells.get("handed_in", "")
    return record | {"version": 3, "on_time": on_time}
