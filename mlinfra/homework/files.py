"""Naming and writing files, so that a name cannot choose the place and nothing is overwritten."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlinfra.errors import InputError
from mlinfra.homework.people import words

BYTE_ORDER_MARK = "\ufeff"
LONGEST_FOLDER_NAME = 48  # characters, each of which may take four of a file system's 255 bytes

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def safe_name(name: str, longest: int = LONGEST_FOLDER_NAME) -> str:
    """Make a file name that is safe on every system, whatever the name holds.

    >>> safe_name("../Zoë Example"), safe_name("NUL"), safe_name("?")
    ('zoe-example', 'student-nul', 'student')
    """
    text = "-".join(words(name))[:longest].rstrip("-")
    if _WINDOWS_DEVICE.fullmatch(text):
        return f"student-{text}"
    return text or "student"


def refuse_to_overwrite(folder: Path, files: Mapping[Path, str]) -> None:
    """Raise an error if any of these files would land outside the folder, or on other content."""
    for path, text in files.items():
        try:
            os.fsencode(path)
        except UnicodeEncodeError:
            raise InputError(f"This locale cannot spell {path}. Set PYTHONUTF8=1.") from None
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path} is linked to a place outside {folder}. Choose another --out.")
        if path.exists() and path.read_bytes() != text.encode(errors="replace"):
            raise InputError(
                f"{path} exists and has other content, so nothing was written. If this homework "
                "was assigned before, name its key with --key. Otherwise choose another --out."
            )


def csv_text(rows: Iterable[Sequence[object]], **dialect: Any) -> str:
    """Write rows as CSV."""
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()
