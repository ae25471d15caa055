"""The answer key. It holds each student's numbers themselves, and not the way they were drawn."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mlinfra.course.exercises import Calculation, Design, Exercise, Numbers, Sealed, Written
from mlinfra.course.exercises.given import hashed
from mlinfra.course.judging.values import as_data
from mlinfra.errors import InputError
from mlinfra.homework.people import Student
from mlinfra.homework.sections import Section, Variant, published_sections
from mlinfra.inputs.textfiles import read_text
from mlinfra.migrations.homework import migrate_key
from mlinfra.units import MB

FORMAT = "mlinfra answer key"
VERSION = 3
LARGEST_KEY = 100 * MB


@dataclass(frozen=True)
class Key:
    """What was assigned, to whom, and with which numbers."""

    sections: Mapping[str, Section] = field(default_factory=dict)  # by name
    seed: str = ""  # of the inputs on which functions are marked
    numbers: Mapping[Student, Mapping[str, Variant]] = field(default_factory=dict)  # by section
    exam: bool = False
    strict: bool = False  # If so, there is no partial credit, and none on a classmate's numbers.

    @property
    def students(self) -> list[Student]:
        """Everybody who was ever given this homework."""
        return list(self.numbers)

    @property
    def enrolled(self) -> list[Student]:
        """The students who are on the latest roster."""
        return [student for student in self.numbers if not student.dropped]

    @cached_property
    def columns(self) -> dict[str, Exercise]:
        """Every exercise that was set, by its column in the gradebook."""
        columns: dict[str, Exercise] = {}
        for section in self.sections.values():
            columns |= section.columns
        return columns

    @cached_property
    def known_sections(self) -> list[Section]:
        """The sections that were set, and then the published ones that were not."""
        were_set = {section.present_name for section in self.sections.values()}
        others = [section for section in published_sections() if section.name not in were_set]
        return [*self.sections.values(), *others]


def marking_seed(secret: str) -> str:
    """Derive the seed of the unseen inputs. The instructor's secret cannot be read back from it."""
    return f"{hashed(secret, 'marking'):x}"


def key_text(key: Key) -> str:
    """Write a key as JSON, with an answer to each personal exercise for the instructor to read."""
    students = []
    for student, variants in key.numbers.items():
        answers = {name: _answers(key.sections[name], variants[name]) for name in key.sections}
        students.append(asdict(student) | {"numbers": variants, "answers": answers})

    sections = key.sections.values()
    data = {
        "format": FORMAT,
        "version": VERSION,
        "seed": key.seed,
        "exam": key.exam,
        "strict": key.strict,
        "exercises": {section.name: section.chosen for section in sections},
        "whole": [section.name for section in sections if section.is_whole],
        "sources": {section.name: section.source for section in sections if section.source},
        "students": students,
    }
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def _answers(section: Section, variant: Variant) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for name, exercise in section.exercises.items():
        numbers = Numbers(exercise.given, variant[name])
        if isinstance(exercise, Written) and exercise.working:
            answers[name] = list(exercise.working(numbers))
        elif variant[name] and isinstance(exercise, Calculation | Design | Sealed):
            answers[name] = as_data(exercise.answer(numbers))
    return answers


def read_key(path: Path) -> Key:
    """Read a key of any version, and check it before anybody's work is run."""
    text = read_text(path, limit=LARGEST_KEY)
    try:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise ValueError
        data = migrate_key(data)
        if data["version"] != VERSION:
            raise InputError(f"this key has version {data['version']!r:.20}. Upgrade mlinfra.")
        key = _from_data(data)
        _check_numbers(key)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is not an answer key, or is damaged. If it is damaged, move it away. "
            "`mlinfra assign` will then write it again, given the same roster and seed."
        ) from None
    return key


def _from_data(data: Mapping[str, Any]) -> Key:
    sections = {}
    for name, chosen in data["exercises"].items():
        source = data["sources"].get(name, "")
        sections[name] = Section(name, tuple(chosen), source, is_whole=name in data["whole"])

    numbers = {}
    for entry in data["students"]:
        student = Student(
            name=str(entry["name"]),
            folder=str(entry["folder"]),
            aliases=tuple(map(str, entry["aliases"] or [entry["name"]])),
            ids=dict(entry["ids"]),
            dropped=bool(entry["dropped"]),
        )
        numbers[student] = entry["numbers"]
    return Key(sections, str(data["seed"]), numbers, bool(data["exam"]), bool(data["strict"]))


def _check_numbers(key: Key) -> None:
    """Raise an error unless every student has usable numbers for every exercise."""
    for section in key.sections.values():
        for name, exercise in section.exercises.items():
            for variants in key.numbers.values():
                stored = variants[section.name][name]
                if exercise.given and not stored:
                    raise ValueError
                Numbers(exercise.given, stored)
