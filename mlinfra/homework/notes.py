"""What the homework commands tell people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Note(NamedTuple):
    """One message. Programs and tests go by its `kind`, which stays when the text is reworded."""

    kind: str
    text: str
    section: str = ""  # the name of the section that a remark is about, if it is about one


def flag(kind: str, text: str) -> Note:
    """Make a note about something that the instructor must decide. It costs no marks."""
    return Note(kind, f"FLAG: {text}")


@dataclass
class Report:
    """What a command did: lines for standard output, and warnings for standard error."""

    lines: list[str] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)

    def warn(self, kind: str, text: str) -> None:
        """Add a warning."""
        self.warnings.append(Note(kind, text))


def counted(count: float, noun: str) -> str:
    """Write a count with its noun.

    >>> counted(1, "student"), counted(2.5, "point")
    ('1 student', '2.5 points')
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def first_few(names: Sequence[str], most: int) -> str:
    """Write the start of a list that may be long. Names may hold commas, so semicolons part them.

    >>> first_few(["a", "b", "c", "d"], 2)
    'a; b and 2 more'
    """
    text = "; ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most} more"
    return text
