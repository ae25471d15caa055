"""The keys and values that JSON and TOML files have in common."""

import re
from collections.abc import Mapping
from typing import Any

from mlinfra.errors import InputError

_NULL_WORDS = ("", "null", "none")


def is_null(value: object) -> bool:
    """Return whether a value is one of the ways to write "nothing"."""
    if isinstance(value, str):
        return value.strip().lower() in _NULL_WORDS
    return value is None


def is_set(value: object) -> bool:
    """Return whether a value is anything other than nothing, zero, false or empty."""
    if isinstance(value, str):
        return value.strip().lower() not in (*_NULL_WORDS, "0", "false")
    return bool(value)


def read_table(value: object) -> dict[str, Any]:
    """Read a JSON object or a TOML table. Its keys are put in lower case, with underscores."""
    if not isinstance(value, Mapping):
        raise InputError(f"must be an object in curly brackets, not {value!r:.60}.")
    table: dict[str, Any] = {}
    for typed, each in value.items():
        key = re.sub(r"[-\s]+", "_", str(typed).strip().lower())
        if key in table and table[key] != each:
            raise InputError(f"{key!r:.60} is given twice, with two values. Keep one.")
        table[key] = each
    return table
