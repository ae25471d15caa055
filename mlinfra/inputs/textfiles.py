"""Reading text, JSON and TOML files as people really save them, and writing files safely.

Every file that a user gives us is read here.
"""

import codecs
import errno
import gzip
import json
import os
import re
import shutil
import tomllib
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from mlinfra.errors import InputError, blaming
from mlinfra.units import show

DEEPEST = 32
"""How many levels of nesting a JSON or TOML file may have. Real files have up to six."""

# These are the encodings that editors and spreadsheets write. We leave out cp1250 and cp1254,
# because chardet then misreads short files in cp1252.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = ["cp1252", "cp1251", "cp1253", "gb18030", "cp932", "cp949"]

_GZIP_SIGNATURE = b"\x1f\x8b"
_WEB_PAGE = re.compile(r"(?is)\s*(<[!?][^>]*>\s*){0,5}<(!doctype html|html|head|body)\b")

# The JSON patterns also match strings, so that what is inside a string can be left alone.
_JSON_STRING = r"""(?P<string>"(?:[^"\\\n]|\\.)*+"?)"""
_JSON_COMMENT = re.compile(_JSON_STRING + r"|//.*|#.*|/\*(?s:.*?)(?:\*/|\Z)")
_JSON_TRAILING_COMMA = re.compile(_JSON_STRING + r"|,(?=\s*+[]}])")
_LONGEST_EDITED_JSON = 1_000_000  # Nobody edits more characters by hand, and repairs are slow.

_TOML_UNQUOTED_VALUE = re.compile(
    r"""(?m)^(?P<key>[ \t]*+[\w.-]++[ \t]*+=[ \t]*+)(?P<value>[^"'[{#\n][^"#\n]*)"""
)
_MOST_DOTS = 4 * DEEPEST  # In one line of TOML. A key like a.b.c... takes quadratic time to parse.

_TOO_DEEP = f"the file is nested deeper than the limit of {DEEPEST} levels."

_WRITE_ADVICE = {
    errno.ENOSPC: "Free some space on that disk, and try again.",
    errno.EDQUOT: "Free some space on that disk, and try again.",
    errno.EACCES: "Close any program that has it open, or choose a folder that you can write to.",
}


class WriteError(InputError, OSError):
    """A file could not be written. The message names the file and the cause."""


def read_text(path: str | PathLike[str], *, limit: float) -> str:
    """Read a text file of at most `limit` bytes, in Unicode or a common Windows encoding.

    A byte-order mark is dropped, and every line ends in a line feed. A gzip file, as traces often
    are, is decompressed, and the limit applies to the result.
    """
    with blaming(Path(path)):
        text = _decode(_read_bytes(Path(path), limit))
        if text.lstrip().startswith("version https://git-lfs"):
            raise InputError("this is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
        if _WEB_PAGE.match(text):
            raise InputError("this is a web page, not the file itself. Download the raw file.")
    return text


def read_json(path: str | PathLike[str], *, limit: float) -> Any:
    """Read a JSON file. It may have comments and trailing commas, but no key with two values."""
    return parse_json(read_text(path, limit=limit), path)


def parse_json(text: str, path: str | PathLike[str]) -> Any:
    """Parse text as `read_json` does. Any error message starts with `path`."""
    with blaming(path):
        return _parse_document(text, _parse_json)


def read_toml(path: str | PathLike[str], *, limit: float) -> dict[str, Any]:
    """Read a TOML file. A value that lacks its quotes, such as 80 GB, is read as text."""
    text = read_text(path, limit=limit)
    with blaming(path):
        tables: dict[str, Any] = _parse_document(text, _parse_toml)
    return tables


def without_fence(text: str) -> str:
    """Remove the Markdown fence around text that was copied from a chat or a README."""
    if text.lstrip().startswith("```"):
        return re.sub(r"(?m)^```\w*[ \t]*$", "", text)
    return text


def write_whole(path: Path, contents: str | bytes, *, private: bool = False) -> None:
    """Write all of a file, or else leave the old one as it was. Missing folders are created.

    A file that exists keeps its permissions, and a symbolic link is followed. With `private`, only
    the owner can read the file. A failure, such as a full disk, raises `WriteError`.
    """
    data = contents.encode(errors="replace") if isinstance(contents, str) else contents
    try:
        _replace_file(Path(os.path.realpath(path)), data, private)
    except OSError as error:
        advice = _WRITE_ADVICE.get(error.errno or 0, "Choose another folder or name.")
        raise WriteError(f"Cannot write {path}: {error.strerror}. {advice}") from None


def _replace_file(target: Path, data: bytes, private: bool) -> None:
    """Write a temporary file beside the target, and then rename it, which is atomic."""
    exists = target.exists()
    if exists and not target.is_file():
        raise OSError(errno.EINVAL, "it is a folder or a device")
    target.parent.mkdir(parents=True, exist_ok=True)

    # The name is always the same, so that the next run removes what a killed run left behind.
    partial = target.with_name(f".{target.name}.partial")
    partial.unlink(missing_ok=True)
    mode = 0o600 if private or exists else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(data)
            if exists:  # Syncing is slow, so we do it only if a power cut could lose old contents.
                stream.flush()
                os.fsync(stream.fileno())
        if exists and not private:
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _read_bytes(file: Path, limit: float) -> bytes:
    too_large = InputError(f"the file is larger than the limit of {show(limit, 'B')}.")
    try:
        if not file.exists():
            raise InputError("no such file.")
        if not file.is_file():
            raise InputError("this is not a file.")
        if file.stat().st_size > limit:
            raise too_large
        data = file.read_bytes()
        if data.startswith(_GZIP_SIGNATURE):
            with gzip.open(file) as stream:
                data = stream.read(int(limit) + 1)
    except EOFError:
        raise InputError("the compressed file is cut short. Copy or download it again.") from None
    except (gzip.BadGzipFile, zlib.error):
        raise InputError("the compressed file is damaged. Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}.") from None
    if len(data) > limit:
        raise too_large
    return data


def _decode(data: bytes) -> str:
    import chardet  # It is imported late, so that a lesson that reads no file does not need it.

    found = chardet.detect(data, include_encodings=_UNICODE + _WINDOWS, max_bytes=len(data) + 1)
    if found["encoding"] is None:
        raise InputError("this is a binary file, not text. Save or export it as plain text.")
    text = data.decode(found["encoding"], errors="replace")
    if codecs.lookup(found["encoding"]).name in ("cp1251", "cp1253") and _mixes_alphabets(text):
        text = data.decode("cp1252", errors="replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _mixes_alphabets(text: str) -> bool:
    """Say whether most words with a Cyrillic or Greek letter also have a Latin one.

    No language is written so. It shows that chardet, with few accents to go by, read José as Josι.
    """
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not word.isascii()]
    mixed = [word for word in words if re.search("[A-Za-z]", word)]
    return len(mixed) > len(words) / 2


def _parse_document(text: str, parse: Callable[[str], Any]) -> Any:
    """Parse JSON or TOML, with the checks that both formats share."""
    text = without_fence(text)
    if not text.strip():
        raise InputError("this is an empty file. Save or download it again.")
    try:
        value = parse(text)
    except InputError:
        raise
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError:  # Python refuses to convert a very long integer.
        raise InputError("the file has a number with thousands of digits. Remove it.") from None
    _check_depth(value, DEEPEST)
    return value


def _check_depth(value: Any, levels_left: int) -> None:
    if not isinstance(value, dict | list):
        return
    if levels_left == 0:
        raise InputError(_TOO_DEEP)
    for item in value.values() if isinstance(value, dict) else value:
        _check_depth(item, levels_left - 1)


def _parse_json(text: str) -> Any:
    if len(text) <= _LONGEST_EDITED_JSON:
        text = _JSON_COMMENT.sub(_keep_strings_and_line_breaks, text)
        text = _JSON_TRAILING_COMMA.sub(_keep_strings_and_line_breaks, text)
    try:
        return json.loads(text, object_pairs_hook=_table_without_conflicts)
    except json.JSONDecodeError as error:
        raise _json_error(text, error) from None


def _keep_strings_and_line_breaks(found: re.Match[str]) -> str:
    """Remove a match unless it is a string. Line breaks stay, so that line numbers stay right."""
    return found["string"] or "\n" * found[0].count("\n")


def _table_without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table and table[key] != value:
            raise InputError(f"{key!r:.60} is given twice, with two values. Keep one.")
        table[key] = value
    return table


def _json_error(text: str, error: json.JSONDecodeError) -> InputError:
    context = 30  # characters on each side of the error
    near = text[max(0, error.pos - context) : error.pos + context].strip()
    is_in_last_line = "\n" not in text[error.pos :].strip()
    is_unclosed = text.lstrip().startswith("{") and not text.rstrip().endswith("}")
    if is_in_last_line and is_unclosed:
        advice = "It is cut short, so copy it again."
    else:
        advice = "Check its quotes, commas and braces."
    return InputError(f"this is not JSON at line {error.lineno}, near {near!r}. {advice}")


def _parse_toml(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        raise InputError('this is JSON, not TOML. Write each line like key = "value".')
    for line in text.split("\n"):
        if line.count(".") > _MOST_DOTS and not line.lstrip().startswith("#"):
            raise InputError(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Text that is pasted from a web page or a PDF has no-break spaces, which TOML forbids.
        text = re.sub(r"[^\S\t\n]", " ", text)
    try:
        return tomllib.loads(_TOML_UNQUOTED_VALUE.sub(_add_missing_quotes, text))
    except tomllib.TOMLDecodeError as error:
        raise _toml_error(text, error) from None


def _add_missing_quotes(line: re.Match[str]) -> str:
    try:
        tomllib.loads(line[0])
    except tomllib.TOMLDecodeError:
        value = line["value"].strip(" \t“”‘’„")
        return line["key"] + json.dumps(value, ensure_ascii=False)
    return line[0]  # It is a number, a date or a boolean, which needs no quotes.


def _toml_error(text: str, error: tomllib.TOMLDecodeError) -> InputError:
    line = text.rstrip().split("\n")[-1]  # An error at the end of the file gives no line number.
    if position := re.search(r"line (\d+)", str(error)):
        line = text.split("\n")[int(position[1]) - 1]

    if "\\" in line:
        advice = "Write a path with / or in single quotes."
    elif re.search("overwrite|twice", str(error)):
        advice = "Give each key and table once."
    else:
        advice = 'Write each line like key = "value".'
    return InputError(f"this is not TOML at {line.strip()[:80]!r}: {error}. {advice}")
