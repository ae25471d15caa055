"""One student's results."""

from dataclasses import dataclass, field

from mlinfra.course.judging.verdict import Verdict, tidy
from mlinfra.homework.grade.submissions import File
from mlinfra.homework.notes import Note
from mlinfra.homework.people import Student


@dataclass
class Marks:
    """One student's verdicts, and what they and the instructor should be told."""

    student: Student
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by column of the gradebook
    remarks: list[Note] = field(default_factory=list)  # for the student and the instructor
    notes: list[Note] = field(default_factory=list)  # for the instructor alone
    files: dict[str, File] = field(default_factory=dict)  # the one that counts, by section
    earlier: set[str] = field(default_factory=set)  # the sections whose earlier marks stand
    earlier_delays: list[str] = field(default_factory=list)  # how late those sections were
    by_hand: dict[str, float | str] = field(default_factory=dict)  # a typed "total" or "possible"
    missing: set[str] = field(default_factory=set)  # the sections with no file and no other marks
    may_own_other_work: bool = False  # whether work that is not credited to them could be theirs

    @property
    def may_be_incomplete(self) -> bool:
        """Whether a section that they lack may be under another name."""
        return self.may_own_other_work and bool(self.missing)

    @property
    def earned(self) -> float:
        """The sum of the exercises' marks."""
        return tidy(sum(verdict.earned for verdict in self.verdicts.values()))

    @property
    def total(self) -> float | str:
        """That sum, or what the instructor typed in its place."""
        return self.by_hand.get("total", self.earned)

    @property
    def possible(self) -> float | str:
        """The points that could be earned, or what the instructor typed in their place."""
        points = tidy(sum(verdict.points for verdict in self.verdicts.values()))
        return self.by_hand.get("possible", points)

    @property
    def late(self) -> str:
        """How late the work that counts was, or "" if it was on time."""
        delays = [file.late for file in self.files.values() if file.late]
        return ", ".join(dict.fromkeys(self.earlier_delays + delays))
