"""Reading who handed in each file, and when, from the names that each platform gives to files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from mlinfra.errors import InputError
from mlinfra.homework.grade.downloads import GRADESCOPE_METADATA, Entry, Folder, Unread
from mlinfra.homework.grade.notebooks import LARGEST_FILE
from mlinfra.homework.key import Key
from mlinfra.homework.layouts import BLACKBOARD, BRIGHTSPACE, CANVAS, GRADESCOPE, MOODLE
from mlinfra.homework.matching import Directory
from mlinfra.homework.people import Person, moodle_id
from mlinfra.inputs.textfiles import read_text

# What each platform puts before the name that the student gave to a file.
_PREFIXES = [
    (MOODLE, r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(file_?)?"),
    (BLACKBOARD, r"(?P<name>.+?_.+?)_attempt_(?P<time>\d{4}(-\d\d){1,5})_?"),
    (
        BRIGHTSPACE,
        r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<time>\w+\.? \d+, \d{4} \d+ ?[AP]M)( - )?",
    ),
    (BRIGHTSPACE, r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- "),  # The time is in another language.
    (CANVAS, r"(?P<late>LATE_)?anon_(?P<id>[^_]+)_\d+_"),
    (CANVAS, r"(?P<name>.+?)(?P<late>_(?i:late))?_(?P<id>\d+)_\d{3,}_"),
]
_TIME_FORMATS = [
    "%Y-%m-%d-%H-%M-%S",  # Blackboard
    "%b %d, %Y %I%M %p",  # Brightspace
    "%Y-%m-%d %H:%M:%S %z",  # Gradescope
    "%A, %d %B %Y, %I:%M %p",  # Moodle, in British and in American English
    "%A, %d %B %Y, %H:%M",
    "%A, %B %d, %Y, %I:%M %p",
    "%A, %B %d, %Y, %H:%M",
]


@dataclass(frozen=True)
class Upload:
    """A file or a folder that one person handed in."""

    sender: Person
    entry: Entry
    prefix: str = ""  # what the platform put before its name
    time: datetime | None = None
    is_marked_late: bool = False


def read_time(text: str) -> datetime | None:
    """Read a time as a platform writes it.

    >>> print(read_time("Oct 1, 2026 105 PM"), read_time("2026-04-26 17:34:00.861687000 Z"))
    2026-10-01 13:05:00 2026-04-26 17:34:00+00:00
    """
    text = re.sub(r" (\d{3}) ?(?=[AP]M)", r" 0\1 ", text)  # Brightspace writes 1:05 as 105.
    text = re.sub(r"(?<=:\d\d)\.\d+", "", text)  # Python does not read nanoseconds.
    for time_format in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, time_format)
    return None


class DownloadReader:
    """Divides a download among the people who sent it."""

    def __init__(self, key: Key) -> None:
        self.is_student = Directory(key.students).knows
        self._section_patterns = _section_patterns(key)

    def uploads(self, folder: Folder) -> Iterator[Upload]:
        """Yield everything that was handed in. Folders that only wrap the class are opened."""
        if _is_gradescope_export(folder):
            yield from _gradescope_uploads(folder)
            return

        uploads = []
        for label in sorted(folder):
            upload = self._upload(label, folder[label])
            is_an_index = upload.entry == Unread() and re.search(
                r"\.(html|csv|txt|json|yml)$", label
            )
            if self._is_known(upload.sender) or not is_an_index:
                uploads.append(upload)

        for upload in self._without_anonymous_names(self._with_blackboard_logins(uploads)):
            inner = upload.entry
            if isinstance(inner, dict) and self._holds_a_class(upload, len(uploads) == 1):
                yield from self.uploads(inner)
            else:
                yield upload

    def _upload(self, label: str, entry: Entry) -> Upload:
        for platform, pattern in _PREFIXES:
            if prefix := re.match(pattern, label):
                parts = prefix.groupdict("")
                sender = _sender(platform, parts.get("name", ""), parts.get("id", ""), label)
                time = read_time(parts.get("time", ""))
                return Upload(sender, entry, prefix[0], time, bool(parts.get("late")))

        is_folder = isinstance(entry, dict) and not label.lower().endswith(".zip")
        name = label if is_folder else _without_section(label, self._section_patterns)
        clues = () if name else (label,)  # Two files that name nobody are not from one sender.
        return Upload(Person(name, clues=clues, label=label), entry)

    def _is_known(self, sender: Person) -> bool:
        return bool(sender.source) or self.is_student(sender.name)

    def _holds_a_class(self, upload: Upload, is_alone: bool) -> bool:
        """Tell whether a folder only wraps the class. One that is alone needs less evidence."""
        folder = upload.entry
        sender = upload.sender
        if not isinstance(folder, dict) or self.is_student(sender.name):
            return False
        inside = [self._upload(name, entry) for name, entry in folder.items() if entry != Unread()]
        known = {each.sender for each in inside if self._is_known(each.sender)}

        if sender.source == CANVAS:  # A download's own name can look like that of a Canvas file.
            certain = [
                each for each in known if each.source != CANVAS or self.is_student(each.name)
            ]
            return len(certain) > 1
        if sender.source:
            return False
        if _is_gradescope_export(folder) or len(known) > 1:
            return True
        names = {each.sender.name for each in inside if each.sender.name}
        if is_alone and (known or len(names) > 1):
            return True
        return any(self._holds_a_class(each, is_alone and len(inside) == 1) for each in inside)

    def _with_blackboard_logins(self, uploads: list[Upload]) -> list[Upload]:
        """Blackboard writes TITLE_LOGIN, and either may hold a "_". Keep only the login."""
        by_first_word = defaultdict(list)
        for upload in uploads:
            if upload.sender.source == BLACKBOARD:
                by_first_word[upload.sender.name.partition("_")[0]].append(upload.sender.name)
        title_lengths = {word: self._title_length(names) for word, names in by_first_word.items()}

        result = []
        for upload in uploads:
            sender = upload.sender
            if sender.source == BLACKBOARD:
                login = sender.name[title_lengths[sender.name.partition("_")[0]] :]
                sender = replace(sender, name=login, ids=(("login", login),))
            result.append(replace(upload, sender=sender))
        return result

    def _title_length(self, names: list[str]) -> int:
        """Find the title that all the names start with, and that leaves the most known logins."""
        students_found = {}
        for underscore in re.finditer("_", names[0]):
            title = names[0][: underscore.end()]
            if all(name.startswith(title) for name in names):
                logins = [name.removeprefix(title) for name in names]
                students_found[len(title)] = sum(map(self.is_student, logins))
        if any(students_found.values()):
            return max(students_found, key=lambda length: students_found[length])
        return max(students_found)

    def _without_anonymous_names(self, uploads: list[Upload]) -> list[Upload]:
        """In anonymous marking, Moodle calls everyone "Participant", in the course's language."""
        senders = {upload.sender for upload in uploads if upload.sender.source == MOODLE}
        names = {sender.name for sender in senders}
        is_anonymous = names == {"Participant"} or (len(names) == 1 and len(senders) > 1)
        if not is_anonymous or self.is_student(min(names)):
            return uploads
        return [
            replace(each, sender=replace(each.sender, name="")) if each.sender in senders else each
            for each in uploads
        ]


def _section_patterns(key: Key) -> list[str]:
    """List a pattern for each way to write a section in a file's name, with the longest first."""
    names = {name for section in key.known_sections for name in section.names}
    patterns = []
    for name in sorted(names, key=lambda name: (-len(name), name)):
        patterns.append(name.replace("_", "[ _-]?"))
    without_numbers = [re.sub(r"^\d\d[a-z]?\[ _-\]\?", "", pattern) for pattern in patterns]
    return patterns + without_numbers


def _without_section(file_name: str, patterns: Iterable[str]) -> str:
    """Remove the suffix and the section from a file's name. What is left may name a person."""
    name = re.sub(r"(?i)( ?\(\d+\)|-Copy\d+| - Copy)?(\.py|\.ipynb)?\.\w+$", "", file_name)
    for pattern in patterns:
        name = re.sub(rf"(?i)(?<![^\W_]){pattern}(-\d$)?(?![^\W_])", "", name)
    return name.strip(" _-.")


def _sender(platform: str, name: str, number: str, label: str) -> Person:
    ids: tuple[tuple[str, str], ...] = ()
    clues = [number]
    if platform == CANVAS:
        ids = (("id", number),)
    elif platform == MOODLE:
        ids = (("id", moodle_id(number)),)
    elif platform == BRIGHTSPACE:
        clues += re.findall(r"[\w.@-]+", name)  # The name may come with a login or a number.
    return Person(name, platform, ids, tuple(clues), label)


def _is_gradescope_export(folder: Folder) -> bool:
    has_submissions = any(re.fullmatch(r"submission_\d+", name) for name in folder)
    return has_submissions and GRADESCOPE_METADATA in folder


def _gradescope_uploads(folder: Folder) -> list[Upload]:
    """Give each submission of an export to every member of the group that sent it."""
    import yaml  # It is imported late, because the process that runs a notebook does not need it.

    uploads = []
    try:
        text = read_text(str(folder[GRADESCOPE_METADATA]), limit=LARGEST_FILE)
        listed = yaml.load(text, yaml.CBaseLoader)  # All stays text, so an ID keeps its zeros.
        for label in sorted(folder):
            if not re.fullmatch(r"submission_\d+", label):
                continue
            about = listed.get(label) or {}
            time = read_time(about.get(":created_at", ""))
            for member in about.get(":submitters") or [{}]:
                sender = gradescope_user(
                    member.get(":name"), member.get(":sid"), member.get(":email"), label
                )
                uploads.append(Upload(sender, folder[label], time=time))
    except (InputError, yaml.YAMLError, AttributeError, TypeError):
        raise InputError(
            f"{GRADESCOPE_METADATA} cannot be read. Export the submissions again."
        ) from None
    return uploads


def gradescope_user(name: object, sid: object, email: object, label: str) -> Person:
    """Describe a user of Gradescope, any of whose details may be missing."""
    ids = [(kind, str(value)) for kind, value in [("student_id", sid), ("email", email)] if value]
    clues = () if ids or name else (label,)
    return Person(str(name or ""), GRADESCOPE, tuple(ids), clues, label)
