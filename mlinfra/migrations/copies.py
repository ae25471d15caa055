"""Reading a copy of the course that release 0.1.0 or 0.2.0 wrote: its names, notebooks and record.

A file's name is always its path from the top of the copy, with forward slashes.
"""

import json
import posixpath
import re
from pathlib import Path
from typing import Any

from mlinfra.migrations.imports import migrate_imports
from mlinfra.migrations.lesson_numbers import RENAMED_NOTEBOOKS

RELEASED_RECORD = Path(__file__).with_name("released_record.json")
"""A record of format 2 that lists every file that 0.1.0 or 0.2.0 gave to a copy."""

_OLD_NOTEBOOK = re.compile(
    rf"(?P<folder>chapters|exercises|solutions)/(?P<stem>{'|'.join(RENAMED_NOTEBOOKS)})"
    r"(?P<rest>[^/]*\.(py|ipynb))"
)
_RELATIVE_PATH = re.compile(r"[\w./%-]+\w")


def migrate_record(record: dict[str, Any] | None) -> dict[str, Any]:
    """Return a copy's record in format 2. A copy with no record is given as None.

    Release 0.1.0 kept no record, and the fingerprints in a record of format 1 ignore cell tags, so
    neither can show that a notebook is unedited. We use what the two releases are known to have
    written. Any other file counts as edited, which is the safe mistake.
    """
    if record is None or record["format"] == 1:
        released: dict[str, Any] = json.loads(RELEASED_RECORD.read_bytes())
        return released
    return record


def migrate_name(name: str) -> str:
    """Return the present name of a file. A student's variant of a notebook follows the notebook.

    >>> migrate_name("exercises/17_lab_serve-Copy1.ipynb")
    'exercises/03b_lab_serve-Copy1.ipynb'
    >>> migrate_name("week1/16_transformer.py")
    'week1/16_transformer.py'
    """
    old = _OLD_NOTEBOOK.fullmatch(name)
    if not old:
        return name
    return f"{old['folder']}/{RENAMED_NOTEBOOKS[old['stem']]}{old['rest']}"


def migrate_contents(data: bytes, name: str) -> bytes:
    """Update the old imports and links in a .py, .ipynb or .md file, and change nothing else."""
    text = data.decode(errors="surrogateescape")  # Bytes that are not UTF-8 come back unchanged.
    if name.endswith(".ipynb"):
        text = _migrate_ipynb(text, name)
    elif name.endswith(".py"):
        text = _migrate_code(text, name)
    else:
        text = _migrate_links(text, name)
    return text.encode(errors="surrogateescape")


def _migrate_ipynb(text: str, name: str) -> str:
    try:
        notebook = json.loads(text.removeprefix("\ufeff"))
        old_sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return text  # The notebook is damaged, so it is left for the student to repair.

    new_sources = [_migrate_code(source, name) for source in old_sources]
    if new_sources == old_sources:
        return text
    for cell, source in zip(notebook["cells"], new_sources, strict=True):
        cell["source"] = source.splitlines(keepends=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"  # Jupyter's own layout


def _migrate_code(text: str, name: str) -> str:
    return _migrate_links(migrate_imports(text), name)


def _migrate_links(text: str, name: str) -> str:
    """Update each relative path to a renamed notebook, such as a link or the file of a `%run`."""

    def updated(path: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path[0]))
        old_file = posixpath.basename(target)
        new_file = posixpath.basename(migrate_name(target))
        return path[0].replace(old_file, new_file)

    if not any(stem in text for stem in RENAMED_NOTEBOOKS):
        return text
    return _RELATIVE_PATH.sub(updated, text)
