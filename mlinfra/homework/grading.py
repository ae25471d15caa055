"""Grading homework: from a download of submissions to a gradebook, feedback and an import file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from mlinfra.errors import InputError
from mlinfra.homework.export.platforms import PlatformFile
from mlinfra.homework.grade.downloads import Unpacker
from mlinfra.homework.grade.feedback import write_pages
from mlinfra.homework.grade.gradebook import gradebook_text, read_gradebook, read_headings
from mlinfra.homework.grade.marking import Marker, Progress
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.outputs import Outputs
from mlinfra.homework.grade.regrading import absentees, merge
from mlinfra.homework.grade.running.runner import DEFAULT_TIMEOUT, Runner, require_disk_space
from mlinfra.homework.grade.running.scratch import scratch_space
from mlinfra.homework.grade.running.self_test import working_sandbox
from mlinfra.homework.grade.senders import DownloadReader, Upload
from mlinfra.homework.grade.submissions import Submission, collect
from mlinfra.homework.grade.summary import summary
from mlinfra.homework.key import Key, read_key
from mlinfra.homework.key_places import autograder_path, find_key, markers_sheet_path, named_key
from mlinfra.homework.notes import Report
from mlinfra.homework.sections import Section, published_sections
from mlinfra.inputs.textfiles import write_whole
from mlinfra.migrations.homework import old_section_name

LONGEST_TIMEOUT = 3600  # seconds
PUBLISHED_SEED = "marking"  # of the unseen inputs, when there is no key


@dataclass
class GradingReport(Report):
    """What `grade` did, with everybody's marks."""

    marks: list[Marks] = field(default_factory=list)


def grade(
    *downloads: Path | str,
    key: Path | str | None = None,
    out: Path | str = "grades.csv",
    into: Path | str | None = None,
    column: str | None = None,
    maximum: float | None = None,
    deadline: datetime | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    sandbox: bool = True,
    progress: Progress | None = None,
) -> GradingReport:
    """Mark the submissions in some folders or zips, and write the gradebook `out`.

    The arguments are the options of `mlinfra grade`, and `sandbox=False` is `--no-sandbox`.
    `progress` is called with the number of students marked so far, and their total.
    """
    _check_options(downloads, maximum, timeout, jobs)
    report = GradingReport()
    folders = [Path(download) for download in downloads]
    outputs = Outputs.beside(Path(out))
    key_path = named_key(Path(key)) if key else _key_beside(folders[0], report)
    answer_key = read_key(key_path) if key_path else _published_key(outputs.gradebook)

    platform = None
    if into or column or maximum:
        if not into or not key_path:
            raise InputError("To fill in a platform's file, give both --into FILE and --key KEY.")
        if Path(into).resolve() in [path.resolve() for path in outputs]:
            raise InputError(f"{into} would be replaced. Rename it, or choose another --out.")
        platform = PlatformFile(Path(into), answer_key, column, maximum)
        answer_key = platform.key

    ours = list(outputs)
    if key_path:
        ours += [key_path, autograder_path(key_path), markers_sheet_path(key_path)]
    with scratch_space() as scratch:
        require_disk_space(scratch)
        unpacker = Unpacker(scratch, {path.resolve() for path in ours})
        reader = DownloadReader(answer_key)
        uploads: list[Upload] = []
        for folder in folders:
            uploads += reader.uploads(unpacker.open(folder))
        if platform:
            uploads = platform.with_times_and_groups(uploads)
        submissions = collect(uploads, answer_key, deadline)
        _check_submissions(submissions, folders[0], bool(key_path), deadline, report)
        if not key_path:
            answer_key = _only_sections_handed_in(answer_key, submissions, outputs.gradebook)

        read_gradebook(outputs.gradebook, answer_key)  # If it is refused, that should be now.
        outputs.try_writing()
        private = [*folders, *ours]
        runner = Runner(scratch, working_sandbox(scratch, private) if sandbox else None, timeout)
        report.marks = Marker(answer_key, runner).mark_class(submissions, jobs, progress)
    _write_results(answer_key, outputs, platform, deadline, report)
    return report


def _check_options(
    downloads: Sequence[object], maximum: float | None, timeout: float, jobs: int | None
) -> None:
    if not downloads:
        raise InputError("Name the folder or the zip that holds the submissions.")
    if maximum is not None and not 0 < maximum < math.inf:
        raise InputError("--maximum must be a number of points above 0.")
    if not 0 < timeout <= LONGEST_TIMEOUT:
        raise InputError(f"--timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds.")
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be 1 or more.")


def _key_beside(folder: Path, report: Report) -> Path | None:
    """Find the key of a folder of handouts. Reading a key runs its code, so it must be ours."""
    path = find_key(folder) if folder.is_dir() else None
    if not path:
        return None
    has_loose_work = any(each.suffix in (".py", ".ipynb") for each in folder.iterdir())
    if path.parent == folder and has_loose_work:
        raise InputError(
            f"{path} lies among the students' files, so a student may have handed it in. "
            "If it is your key, name it with --key."
        )
    report.warn("key-found", f"Using the key {path}.")
    return path


def _published_key(gradebook: Path) -> Key:
    """Make a key to all the published exercises. Lessons keep the numbers that a gradebook has."""
    prefixes = {heading.partition("_")[0] for heading in read_headings(gradebook)}
    sections = {}
    for section in published_sections():
        old_name = old_section_name(section.name)
        name = old_name if old_name.partition("_")[0] in prefixes else section.name
        sections[name] = Section(name)
    return Key(sections, PUBLISHED_SEED)


def _only_sections_handed_in(key: Key, submissions: Sequence[Submission], gradebook: Path) -> Key:
    """Set each lesson that anyone handed in, now or in an earlier download of the same homework."""
    in_gradebook = _sections_in_gradebook(key, gradebook)
    handed_in = {name for submission in submissions for name in submission.files}
    is_same_homework = not handed_in.isdisjoint(in_gradebook)
    sections = {}
    for name, section in key.sections.items():
        files = [file for submission in submissions for file in submission.files.get(name, ())]
        if files or (is_same_homework and name in in_gradebook):
            code = "\n".join(file.notebook.code for file in files if file.notebook)
            sections[name] = section.as_in(code)
    return Key(sections, key.seed)


def _sections_in_gradebook(key: Key, gradebook: Path) -> set[str]:
    """Name the published sections for which a gradebook has every column."""
    headings = set(read_headings(gradebook))
    prefixes = {heading.partition("_")[0] for heading in headings}
    names = set()
    for name, section in key.sections.items():
        if name.partition("_")[0] not in prefixes:
            continue  # Loading the exercises of every lesson would be slow.
        columns = section.whole().columns
        if columns and headings.issuperset(columns):
            names.add(name)
    return names


def _check_submissions(
    submissions: Sequence[Submission],
    download: Path,
    has_key: bool,
    deadline: datetime | None,
    report: Report,
) -> None:
    """Refuse submissions that cannot be the ones that the instructor meant to grade in this way."""
    files = [file for each in submissions for versions in each.files.values() for file in versions]
    personal = [file for file in files if file.claimant]
    advice = ""
    if not has_key:
        nearby = sorted(str(path) for path in download.parent.glob("*-key.json"))
        advice = " Homework from `mlinfra assign` needs its --key"
        advice += f", such as {' or '.join(nearby[:3])}." if nearby else "."

    if not files:
        troubles = [trouble.text for each in submissions for trouble in each.troubles]
        message = " ".join(
            [f"No notebooks of this homework were found in {download}.", *troubles[:1]]
        )
        raise InputError(message + advice)
    if not has_key and len(personal) > len(files) / 2:
        raise InputError(f"The notebooks in {download} have personal numbers.{advice}")
    if deadline and not any(file.time for file in files):
        report.warn(
            "no-times",
            "These files do not say when they were handed in, so --deadline has no effect. "
            "For Moodle, give its grading worksheet, in English, to --into.",
        )


def _write_results(
    key: Key,
    outputs: Outputs,
    platform: PlatformFile | None,
    deadline: datetime | None,
    report: GradingReport,
) -> None:
    earlier = read_gradebook(outputs.gradebook, key)  # It may have been edited during the marking.
    report.marks += absentees(report.marks, key, earlier, report)
    rows = merge(report.marks, key, earlier, deadline, report)

    write_pages(report.marks, key, outputs)
    class_summary = summary(report.marks, key)
    write_whole(outputs.summary, f"{class_summary}\n")
    filled = 0
    if platform:
        filled = platform.fill(report.marks, report)
        write_whole(outputs.upload, platform.text())
    # The gradebook is written last, so if it is new, then so is everything else.
    write_whole(outputs.gradebook, gradebook_text(rows, key, earlier.asides))

    report.lines += [class_summary, ""]
    report.lines.append(
        f"Wrote {outputs.gradebook}, {outputs.summary}, and a page for each student in "
        f"{outputs.feedback}."
    )
    if outputs.written.is_dir():
        report.lines.append(
            f"The written answers are in {outputs.written}. Type their marks into "
            f"{outputs.gradebook}, and grade again."
        )
    if filled:
        report.lines.append(f"Import {outputs.upload} into the platform.")
    elif platform:
        report.warn("nothing-to-import", f"{outputs.upload} has no new marks for the platform.")
    elif outputs.upload.exists():
        text = f"{outputs.upload} is out of date. Grade again with --into before you import it."
        report.warn("stale-upload", text)
