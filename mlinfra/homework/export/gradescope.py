"""A Gradescope autograder: building its zip and, inside its container, marking one submission."""

import io
import json
import zipfile
from collections.abc import Mapping
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from mlinfra.course.exercises import Sealed, Written
from mlinfra.errors import InputError
from mlinfra.homework.grade.downloads import Unpacker
from mlinfra.homework.grade.marking import Marker
from mlinfra.homework.grade.marks import Marks
from mlinfra.homework.grade.running.runner import Runner
from mlinfra.homework.grade.running.sandbox import PACKAGE
from mlinfra.homework.grade.running.scratch import scratch_space
from mlinfra.homework.grade.senders import Upload, gradescope_user
from mlinfra.homework.grade.submissions import Submission, read_upload
from mlinfra.homework.key import Key, key_text, read_key
from mlinfra.homework.matching import Directory
from mlinfra.homework.notes import Note
from mlinfra.homework.people import Person, Student
from mlinfra.units import MB

MEMORY = 600 * MB  # for a notebook. The container has 768 MB unless it is given more.

_START = '#!/usr/bin/env bash\nset -euo pipefail\ncd "$(dirname "$0")"\n[ -d source ] || cd ..\n'
_SETUP = """\
# The image's own Python may be too old, and Gradescope needs it as it is.
python3 -m pip --version || { apt-get update && apt-get install -y python3-pip; }
python3 -m pip install --target uv uv
export UV_PYTHON_INSTALL_DIR="$PWD/python"
PATH=/usr/bin uv/bin/uv venv --python '>=3.11' env  # not one in a home folder, which is private
uv/bin/uv pip install --python env --compile-bytecode -r source/requirements.txt
cp -r source/mlinfra env/lib/python3*/site-packages/
env/bin/python -m compileall -q env/lib/python3*/site-packages/mlinfra
chmod -R a+rX env
"""
_RUN = """\
mkdir -p results
chmod 700 source results  # Students' code runs as nobody, who must not reach the key or the marks.
exec env/bin/python -P -c 'from mlinfra.homework.export.gradescope import main; main()'
"""
_NOT_IN_THE_KEY = (
    "No homework was assigned to this account, so the notebook was marked on the numbers inside "
    'it. That is expected with "Test Autograder". If you are a student, tell your instructor.'
)

# From the zip format: the system that made an entry, and the place of its permissions.
_MADE_ON_UNIX = 3
_EXECUTABLE_FILE = 0o100755 << 16


def autograder(key: Key) -> bytes:
    """Build the zip to upload. It holds the key, and this very package, which no index has."""
    for student in key.enrolled:
        if not student.ids:
            raise InputError(
                "Gradescope knows a student by their ID or email address, and the roster has "
                f"neither for {student.name}."
            )
    files = {
        "setup.sh": _START + _SETUP,
        "run_autograder": _START + _RUN,
        "key.json": key_text(key),
        "requirements.txt": "\n".join(_requirements()),
    }
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = _MADE_ON_UNIX
            entry.external_attr = _EXECUTABLE_FILE
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
        for path in sorted(PACKAGE.rglob("*.*")):
            inside = path.relative_to(PACKAGE.parent)
            if not {"__pycache__", "notebooks", "node_modules"} & set(inside.parts):
                archive.write(path, inside)
    return stream.getvalue()


def _requirements() -> list[str]:
    """List what the package and its labs need, apart from JupyterLab."""
    listed = [
        each.removesuffix("; extra == 'labs'") for each in requires("mlinfra-companion") or ()
    ]
    return [each for each in listed if "extra ==" not in each and "jupyterlab" not in each]


def results(root: Path, user: tuple[int, int] | None) -> dict[str, Any]:
    """Mark the submission in a container's /autograder, and return the content of results.json.

    The container is the sandbox here, and the notebook runs in it as `user`. Notes for the
    instructor are printed, because only staff see what is printed.
    """
    key = read_key(root / "source/key.json")
    metadata = json.loads((root / "submission_metadata.json").read_bytes())
    student = _find_student(key, metadata)
    submission = Submission(student or Student("This account"))
    if not student:
        submission.troubles.append(Note("not-in-key", _NOT_IN_THE_KEY))

    with scratch_space() as scratch:
        scratch.chmod(0o711)  # The other user must pass through it to reach its own folder.
        folder = Unpacker(scratch).open(root / "submission")
        submission.add(read_upload(Upload(Person(""), folder)), key)
        runner = Runner(scratch, sandbox=None, memory=MEMORY, user=user)
        marks = Marker(key, runner).mark_student(submission)

    print(*(note.text for note in marks.notes), sep="\n")
    remarks = submission.troubles if key.exam else marks.remarks
    return {
        "score": marks.earned,
        "output": "\n".join(remark.text for remark in remarks),
        "output_format": "text",
        "tests": _tests(marks, key),
    }


def _find_student(key: Key, metadata: Mapping[str, Any]) -> Student | None:
    """Find the first member of the submitting group who is in the key."""
    people = []
    for user in metadata.get("users") or ():
        # A student can edit the name of their account, so we go only by its ID and address.
        people.append(gradescope_user("", user.get("sid"), user.get("email"), "the account"))
    matches = Directory(key.students).match(people)
    return next((match.student for match in matches if match.student), None)


def _tests(marks: Marks, key: Key) -> list[dict[str, Any]]:
    tests = []
    for column, verdict in marks.verdicts.items():
        if not isinstance(key.columns[column], Written):
            # If students saw a sealed case's mark at once, they could submit each cause in turn.
            is_hidden = key.exam or isinstance(key.columns[column], Sealed)
            test = {
                "name": verdict.title,
                "score": verdict.earned,
                "max_score": verdict.points,
                "status": "passed" if verdict.passed else "failed",
                "output": "\n".join(verdict.explanation()),
                "output_format": "text",
                "visibility": "after_published" if is_hidden else "visible",
            }
            tests.append(test)
    return tests


def main() -> None:
    """Do the work of `run_autograder`. After an error, Gradescope reports a failure and not a 0."""
    import pwd  # Only Unix has this module, and only the container runs this function.

    nobody = pwd.getpwnam("nobody")
    outcome = results(Path.cwd(), (nobody.pw_uid, nobody.pw_gid))
    Path("results/results.json").write_text(json.dumps(outcome), "utf-8")
