"""Reading a whole number, or a yes or a no, from an option, an argument or a file."""

import re
from numbers import Real
from typing import cast

from mlinfra.errors import InputError
from mlinfra.inputs.quantities import readings

__all__ = ["read_count", "read_flag", "read_token_length"]

LARGEST = 10**21

_YES = ("true", "yes", "y", "1", "1.0")
_NO = ("false", "no", "n", "0", "0.0")


def read_count(value: object, *, least: int | None = None) -> int:
    """Read a whole number. Its multiplier is decimal, so "10k" GPUs is 10,000.

    A number below `least` is refused.

    >>> [read_count(value) for value in (4096, 4096.0, "4,096", "10k", "15T tokens")]
    [4096, 4096, 4096, 10000, 15000000000000]
    """
    return _whole_number(value, least, binary=False)


def read_token_length(value: object, *, least: int | None = None) -> int:
    """Read the length of a sequence, context, prompt or output. By custom, "8k" is 8,192 tokens.

    >>> [read_token_length(value) for value in (8000, "8k", "1M tokens")]
    [8000, 8192, 1048576]
    """
    return _whole_number(value, least, binary=True)


def read_flag(value: object) -> bool:
    """Read true or false, from such values as True, "yes" and 0."""
    word = str(value).strip().lower()
    if word not in _YES + _NO:
        raise InputError(f"must be true or false, not {value!r:.60}.")
    return word in _YES


def _whole_number(value: object, least: int | None, *, binary: bool) -> int:
    not_whole = InputError(f"must be a whole number, not {value!r:.60}.")
    if isinstance(value, str):
        if re.fullmatch(r"\s*[1-9]\d{0,2}\.000\s*", value):
            raise InputError(f"is {value!r} in ones or in thousands? Write it with no point.")
        if not re.search(r"\d", value):
            raise not_whole
        digits = re.sub(r"(?i)\s*(tokens?|gpus?)\s*$", "", value)
        # In a count, the comma of "2,500" marks thousands, which is the first reading.
        value = readings(digits, like="", bare="", binary=binary)[0]
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0:
        raise not_whole
    count = int(cast(float, value))
    if abs(count) > LARGEST:
        raise InputError("is too large for a count.")
    if least is not None and count < least:
        raise InputError(f"must be {least} or more, not {count}.")
    return count
