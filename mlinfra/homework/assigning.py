"""Assigning homework: from a roster to a folder for each student, and a key."""

from collections.abc import Collection, Mapping
from pathlib import Path

from mlinfra.errors import InputError
from mlinfra.homework.assign.numbers import is_personal, make_key, practice_answer_works
from mlinfra.homework.assign.roster import read_roster
from mlinfra.homework.assign.selection import READY_FILES, select_sections
from mlinfra.homework.export.gradescope import autograder
from mlinfra.homework.files import refuse_to_overwrite
from mlinfra.homework.grade.running.trials import pack_trials
from mlinfra.homework.key import Key, key_text, read_key
from mlinfra.homework.key_places import (
    autograder_path,
    default_key_path,
    find_key,
    markers_sheet_path,
    named_key,
)
from mlinfra.homework.notes import Report, counted
from mlinfra.homework.people import Student
from mlinfra.homework.sections import Section
from mlinfra.inputs.textfiles import write_whole

PAPER = "html"
FORMATS = ("ipynb", "py", PAPER)
ALL_PAPERS = "all-papers.html"
SHORTEST_SAFE_SEED = 20  # characters


def assign(
    roster: Path | str | None,
    *,
    sections: str,
    seed: str,
    out: Path | str,
    key: Path | str | None = None,
    format: str = "ipynb",
    exam: bool = False,
    gradescope: bool = False,
    nbgrader: str | None = None,
) -> Report:
    """Write each student's homework into `out`, and the key beside it.

    The arguments are the options of `mlinfra assign`. If the key exists, the students who are in it
    keep their numbers and their notebooks.
    """
    chosen = select_sections(sections)
    if not seed.strip():
        raise InputError("--seed is empty. Give a phrase that students cannot guess.")
    _check_format(format, exam, chosen)
    if bool(roster) == bool(nbgrader):
        raise InputError("Give either a roster or --nbgrader NAME, which keeps its own class list.")

    report = Report()
    folder = Path(out)
    if nbgrader:
        if exam or gradescope:
            raise InputError("--nbgrader cannot be combined with --exam or --gradescope.")
        _export_to_nbgrader(chosen, folder, nbgrader, seed, report)
        _warn_of_public_solutions(chosen, report)
        return report

    key_path = named_key(Path(key)) if key else default_key_path(folder)
    earlier_path = key_path if key else find_key(folder)
    earlier = read_key(earlier_path) if earlier_path and earlier_path.exists() else None
    earlier_students = earlier.students if earlier else []
    students = read_roster(Path(roster or ""), earlier_students, report)
    new_key = make_key(chosen, students, seed, exam=exam, earlier=earlier)
    _check_place_of_key(key_path, folder, new_key, report)

    secrets: dict[Path, str | bytes] = {key_path: key_text(new_key)}
    if gradescope:
        secrets[autograder_path(key_path)] = autograder(new_key)
    if format == PAPER:
        handouts, secrets[markers_sheet_path(key_path)] = _papers(new_key, folder, earlier_students)
    else:
        handouts = _notebooks(new_key, folder, format, earlier_students)

    # The secrets come first, so no handout exists without its key.
    for path, contents in secrets.items():
        write_whole(path, contents, private=True)
    for path, text in handouts.items():
        write_whole(path, text)
    if earlier_path and earlier_path != key_path:
        _remove_exposed_key(earlier_path, key_path, report)

    _describe(new_key, folder, earlier_students, report)
    report.lines.append(f"The answer key is {key_path}. Keep it, and do not hand it out.")
    if gradescope:
        report.lines.append(f"Upload {autograder_path(key_path)} to Gradescope. It holds the key.")
    if format == PAPER:
        report.lines.append(f"To print every paper, open {folder / ALL_PAPERS} in a browser.")
        report.lines.append(f"The marker's sheet is {markers_sheet_path(key_path)}.")
        _warn_of_computer_work(new_key, report)
    else:
        _warn_of_public_solutions(chosen, report)
        _warn_of_shared_answers(new_key, report)
        _warn_of_a_short_seed(seed, chosen, report)
    return report


def _check_format(format: str, exam: bool, sections: Mapping[str, Section]) -> None:
    if format == "pdf":
        raise InputError(
            f"For paper, use --format {PAPER}. A browser prints it or saves it as PDF."
        )
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}.")
    if format != PAPER:
        return
    if not exam:
        raise InputError(f"--format {PAPER} writes an exam on paper, so it needs --exam.")
    for section in sections.values():
        if section.is_lab:
            raise InputError(f"{section.name} is a lab, which cannot be done on paper.")
        if section.sealed:
            raise InputError(
                f"The evidence of {section.name} needs a notebook. Leave out --format {PAPER}."
            )


def _check_place_of_key(key_path: Path, folder: Path, key: Key, report: Report) -> None:
    parents = set(key_path.resolve().parents)
    if any((folder / student.folder).resolve() in parents for student in key.students):
        raise InputError(f"{key_path} would be in a student's folder. Choose another --key.")
    if folder.resolve() in parents:
        text = f"{key_path} is inside {folder}, so do not share that folder as a whole."
        report.warn("key-among-handouts", text)


def _notebooks(
    key: Key, folder: Path, suffix: str, earlier: Collection[Student]
) -> dict[Path, str]:
    """Make the notebooks, and the files that go beside them."""
    # This takes a second to import, which bad input and the grader's workers need not wait for.
    from mlinfra.homework.assign.handouts import notebook_files

    for section in key.sections.values():
        if section.source:
            pack_trials(section, key.seed, key.exam)  # If the grader could not, we say so now.

    files = notebook_files(key, folder, suffix, earlier)
    refuse_to_overwrite(folder, files)
    for student in key.enrolled:  # Attachments are renewed, so that a correction reaches everybody.
        for section in key.sections.values():
            for name, text in section.attachments(key.exam).items():
                files[folder / student.folder / name] = text
    return files


def _papers(key: Key, folder: Path, earlier: Collection[Student]) -> tuple[dict[Path, str], str]:
    """Make the papers of an exam, and the marker's sheet. They are renewed each time."""
    from mlinfra.homework.assign.paper import PaperExam  # It is slow to import, as handouts is.

    exam = PaperExam(key)
    files = {folder / each.folder / "exam.html": exam.papers([each]) for each in key.enrolled}
    files[folder / ALL_PAPERS] = exam.papers(key.enrolled)
    if not earlier:
        refuse_to_overwrite(folder, files)
    return files, exam.markers_sheet(key.enrolled)


def _warn_of_public_solutions(sections: Mapping[str, Section], report: Report) -> None:
    public = []
    for name, section in sections.items():
        is_ours = not section.source or _is_ready_exam(section)
        if is_ours and len(section.sealed) < len(section.chosen):
            public.append(name)
    if public:
        report.warn(
            "public-solutions",
            f"The solutions to {', '.join(public)} are public, and pasting them earns full marks. "
            "For marks that matter, use paper or your own exercises (see docs/exams.md).",
        )


def _warn_of_a_short_seed(seed: str, sections: Mapping[str, Section], report: Report) -> None:
    sealed = [name for name, section in sections.items() if section.sealed]
    if sealed and len(seed) < SHORTEST_SAFE_SEED:
        report.warn(
            "short-seed",
            f"A student who guesses the seed can compute the answers to {', '.join(sealed)}. For "
            "marks that matter, assign it again with a seed of four or more unrelated words.",
        )


def _is_ready_exam(section: Section) -> bool:
    return section.source == READY_FILES["exam"].read_text("utf-8")


def _warn_of_shared_answers(key: Key, report: Report) -> None:
    """Name any of the instructor's exercises whose numbers vary too little to change its answer."""
    for section in key.sections.values():
        for name, exercise in section.exercises.items():
            if not section.source or not is_personal(exercise):
                continue
            variants = [key.numbers[student][section.name][name] for student in key.enrolled]
            if count := sum(practice_answer_works(exercise, numbers) for numbers in variants):
                report.warn(
                    "shared-answer",
                    f"{section.name}.py: the answer to the published numbers of {name} also works "
                    f"for {counted(count, 'student')}. Widen its `vary`, or tighten its limits.",
                )


def _warn_of_computer_work(key: Key, report: Report) -> None:
    if lessons := [name for name, each in key.sections.items() if each.has_solutions_notebook]:
        report.warn(
            "written-for-a-notebook",
            f"The exercises of {', '.join(lessons)} were written for a notebook. Some need a "
            "search, or figures from the catalog. Work through one paper before you print them.",
        )


def _describe(key: Key, folder: Path, earlier: Collection[Student], report: Report) -> None:
    enrolled = key.enrolled
    students = counted(len(enrolled), "student")
    report.lines.append(f"Wrote {', '.join(key.sections)} for {students} in {folder}.")
    if earlier:
        newcomers = "; ".join(student.name for student in enrolled if student not in earlier)
        report.lines.append(f"New students: {newcomers or 'none'}. No notebook was changed.")
    if any(section.source for section in key.sections.values()):
        report.lines.append("Each exercise's own answer earns full marks on everybody's numbers.")


def _remove_exposed_key(exposed: Path, key_path: Path, report: Report) -> None:
    """Take the key, and its autograder, out of a folder in which an older release left them."""
    exposed.unlink()
    old_zip = autograder_path(exposed)
    if old_zip.is_file():
        if not autograder_path(key_path).exists():
            write_whole(autograder_path(key_path), old_zip.read_bytes(), private=True)
        old_zip.unlink()
    report.warn("key-moved", f"{exposed} was moved to {key_path}, so that it is not handed out.")


def _export_to_nbgrader(
    sections: Mapping[str, Section], course: Path, name: str, seed: str, report: Report
) -> None:
    from mlinfra.homework.export.nbgrader import export  # It is slow to import, as handouts is.

    for section in sections.values():
        if not section.has_solutions_notebook or section.is_selection:
            raise InputError(f"--nbgrader takes only whole lessons, and {section.name} is not one.")
        if section.sealed:
            raise InputError(
                f"--nbgrader would give everybody the published cases of {section.name}, whose "
                "answers are public. Assign it with a roster instead."
            )
    folder = export(sections.values(), course, name, seed)
    report.lines.append(f"Wrote {folder}.")
    report.lines.append(f"In {course}, now run: nbgrader generate_assignment {folder.name}")
