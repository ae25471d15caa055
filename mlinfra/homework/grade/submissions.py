"""Gathering what each student handed in: whose each file is, and which section it answers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from mlinfra.errors import InputError
from mlinfra.homework.files import safe_name
from mlinfra.homework.grade.downloads import Unread, files_in
from mlinfra.homework.grade.notebooks import Notebook, read_notebook
from mlinfra.homework.grade.senders import Upload
from mlinfra.homework.key import Key
from mlinfra.homework.layouts import MOODLE
from mlinfra.homework.matching import Directory, Grounds, Match
from mlinfra.homework.notes import Note, first_few, flag
from mlinfra.homework.people import TEST_STUDENT, Person, Student, run_together
from mlinfra.homework.sections import Section

LATE_BY_UNKNOWN_TIME = "yes"


@dataclass(frozen=True)
class File:
    """One file that was handed in."""

    name: str  # as it is in the download
    notebook: Notebook | None = None
    trouble: str = ""  # why it could not be read, as the end of a sentence about it
    time: datetime | None = None
    late: str = ""  # by how much, if it was late
    own_name: str = ""  # the name that the student gave it

    @property
    def claimant(self) -> str:
        """The name of the student to whom it says that it was assigned, or ""."""
        if not self.notebook:
            return ""
        return str(self.notebook.claims.get("student") or "")


@dataclass
class Submission:
    """All that one person handed in."""

    student: Student
    files: dict[str, list[File]] = field(default_factory=dict)  # by section
    modules: list[File] = field(default_factory=list)  # their .py files
    troubles: list[Note] = field(default_factory=list)  # with their files, for them to read
    doubts: list[Note] = field(default_factory=list)  # about whose it is, for the instructor
    may_own_other_work: bool = False  # whether work that is not credited to them could be theirs

    def add(self, files: Iterable[File], key: Key) -> None:
        """File each notebook under its section."""
        checkers = tuple(f"{name}_checker" for name, own in key.sections.items() if own.source)
        not_set = []
        for file in files:
            if file.name.endswith(".py") and any(checker in file.name for checker in checkers):
                continue
            if re.fullmatch(r"\w{1,100}\.py", file.own_name):
                self.modules.append(file)

            section = section_of(file, key)
            if file.trouble:
                self.troubles.append(Note("unreadable", f"{file.name} {file.trouble}"))
            elif section and file.notebook:
                self.files.setdefault(section.name, []).append(file)
            else:
                not_set.append(file.name)
        if not_set:
            text = (
                "These files were not marked, because they are not .ipynb or .py notebooks of this "
                f"homework: {first_few(not_set, 3)}."
            )
            self.troubles.append(Note("not-set", text))

    def modules_beside(self, file: File) -> dict[str, str]:
        """Give the text of each module by name, for a notebook to import.

        If a module was handed in both on time and late, a notebook that was on time gets the first,
        and a late one gets the second.
        """
        on_time = [module for module in self.modules if not module.late]
        late = [module for module in self.modules if module.late]
        # Of two modules with the same name, the later one in this list is used.
        modules = on_time + late if file.late else late + on_time
        return {module.own_name: module.notebook.script for module in modules if module.notebook}


def read_upload(upload: Upload, deadline: datetime | None = None) -> list[File]:
    """Read each file of an upload."""
    late = lateness(upload.time, deadline)
    if upload.is_marked_late and not late:
        late = LATE_BY_UNKNOWN_TIME

    files = []
    for name, content in files_in(upload.sender.label, upload.entry):
        notebook = None
        trouble = ""
        if isinstance(content, Unread):
            trouble = content.why
        else:
            try:
                notebook = read_notebook(content)
            except InputError as error:
                trouble = f"was not run: {str(error).removeprefix(f'{content}: ')}"
        own_name = name.removeprefix(upload.prefix)
        files.append(File(name, notebook, trouble, upload.time, late, own_name))
    return files


def collect(
    uploads: Iterable[Upload], key: Key, deadline: datetime | None = None
) -> list[Submission]:
    """Make a submission for everyone in the key, and for anyone else who handed something in."""
    sent: dict[Person, list[File]] = defaultdict(list)
    for upload in uploads:
        sent[upload.sender] += read_upload(upload, deadline)

    submissions = _credit_senders(sent, key)
    return [
        submission
        for submission in submissions
        if submission.files or submission.troubles or not submission.student.dropped
    ]


def _credit_senders(sent: Mapping[Person, list[File]], key: Key) -> list[Submission]:
    """Give each sender's files to a student. If there is a doubt, give them a row of their own."""
    directory = Directory(key.students)
    submissions = {student: Submission(student) for student in key.students}
    by_name = {student.name: student for student in key.students}
    claims = {}
    for sender, files in sent.items():
        claims[sender] = {by_name[file.claimant] for file in files if file.claimant in by_name}

    for sender, match in zip(sent, directory.match(list(sent), claims), strict=True):
        is_test_student = sender.source and TEST_STUDENT.fullmatch(sender.name)
        if is_test_student and not match.student and not directory.knows(sender.name):
            continue
        has_work = any(file.notebook or file.trouble for file in sent[sender])
        may_be_a_group = match.grounds == Grounds.ID_BUT_OTHER_NAME
        if may_be_a_group:
            match = _as_a_group(sender, match, claims[sender])
        if has_work and (may_be_a_group or not (match.student or directory.knows(sender.name))):
            for anyone in key.students:  # It could be the work of any of them.
                submissions[anyone].may_own_other_work = True

        doubt = f"{sender.label} {match.doubt}."
        student = match.student
        if not student:
            student = _stranger(sender, submissions)
            submissions[student] = Submission(student)
            doubt += "".join(f" It was assigned to {each.name}." for each in claims[sender])
            doubt += " Nobody was credited. Put it in its owner's folder, and grade again."
            for candidate in match.candidates:
                submissions[candidate].may_own_other_work = True
                text = f"the row {student.name} may be theirs."
                submissions[candidate].doubts.append(flag("may-own-a-row", text))

        if match.doubt and key.students:
            kind = "uncertain-owner" if match.student else "no-owner"
            submissions[student].doubts.append(flag("group" if may_be_a_group else kind, doubt))
        submissions[student].add(sent[sender], key)
    return list(submissions.values())


def _as_a_group(sender: Person, match: Match, claimed: Collection[Student]) -> Match:
    """Reconsider a sender who has a student's ID under another name, as group work has.

    Canvas gives the ID of one member. Moodle gives the number of the group, which may also be the
    number of a participant who is not in it.
    """
    if sender.source == MOODLE and match.student not in claimed:
        doubt = "may be the work of a group. Moodle's worksheet, given to --into, lists the members"
        return Match(None, doubt=doubt, candidates=claimed)
    doubt = (
        f"{match.doubt}, who was credited, but it has another name. If it is the work of a group, "
        "put a copy in the folder of each other member, and grade again"
    )
    return match._replace(doubt=doubt)


def _stranger(sender: Person, others: Iterable[Student]) -> Student:
    """Make a student for a sender who is not in the key, with a name that nobody else has."""
    taken = {student.name.casefold() for student in others}
    name = sender.name or sender.label
    distinction = [*sender.clues, *sender.id_values, sender.label][0]
    while name.casefold() in taken:
        name = f"{name} ({distinction})"
    return Student(name, safe_name(name))


def lateness(time: datetime | None, deadline: datetime | None) -> str:
    """Say how late a file was, in whole minutes. A time with no zone is in the deadline's zone."""
    if not time or not deadline:
        return ""
    if time.tzinfo and not deadline.tzinfo:
        deadline = deadline.astimezone()
    delay = time.replace(tzinfo=time.tzinfo or deadline.tzinfo) - deadline
    if delay < timedelta(0):
        return ""
    hours, minutes = divmod(delay.seconds // 60, 60)
    amounts = {"d": delay.days, "h": hours, "min": minutes}
    return " ".join(f"{amount} {unit}" for unit, amount in amounts.items() if amount)


def section_of(file: File, key: Key) -> Section | None:
    """Find the section that a file answers, or None if it answers none that was set."""
    section = _likeliest_section(file, key.known_sections)
    return section if section and section.name in key.sections else None


def _likeliest_section(file: File, sections: Sequence[Section]) -> Section | None:
    """Go by the `Workbook` line, then by the file's name, and then by the answers in the file."""
    notebook = file.notebook
    if not notebook:
        return None
    for section in sections:
        if notebook.section in section.names:
            return section

    for section in sorted(sections, key=lambda section: -len(section.name)):
        if any(run_together(name) in run_together(file.name) for name in section.names):
            return section

    def answers_defined(section: Section) -> int:
        return len(notebook.defined_names & section.available.keys())

    best = max(sections, key=answers_defined)
    return best if answers_defined(best) else None
