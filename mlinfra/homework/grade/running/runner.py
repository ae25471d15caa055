"""Running a notebook in a fresh process and folder, under limits.

If a step hangs, takes too much memory or kills the process, the notebook starts again without that
step. A fault of the grader's own machine raises an error, and is never held against a student.
"""

import json
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import psutil

from mlinfra.course.judging.attempts import Attempt
from mlinfra.errors import InputError
from mlinfra.homework.grade.running.job import (
    ANSWER_STEP,
    MOST_DISK,
    MOST_MEMORY,
    Job,
    broken_limit,
)
from mlinfra.homework.grade.running.sandbox import Sandbox, environment
from mlinfra.homework.grade.running.scratch import remove
from mlinfra.units import MB, show

DEFAULT_TIMEOUT = 10  # seconds of processor time for one step
WAITING_ALLOWANCE = 2  # A step may also wait, as in `time.sleep`, for this many times its timeout.
NOTEBOOK_ALLOWANCE = 30  # A whole notebook may take this many times the timeout of one step.
MOST_RESTARTS = 8
MOST_PROCESSES = 64
SECONDS_BETWEEN_LOOKS = 0.1
LONGEST_REPORT = int(50 * MB)  # one line
MOST_UNREAD_LINES = 16  # A notebook that floods the grader is made to wait.
LONGEST_MESSAGE = 300  # characters

_START_WORKER = "from mlinfra.homework.grade.running.worker import main; main()"
_KILLED = (-9, 128 + 9)  # the status after SIGKILL, as Python and as bubblewrap report it


class StartError(InputError):
    """A worker ended before it had run any of a notebook."""

    def __init__(self, output: str) -> None:
        self.output = output
        super().__init__(f"Nothing was graded, because Python could not be started: {output}")


@dataclass(frozen=True)
class Step:
    """A cell, a statement, or the trial of an answer."""

    name: str
    line: str = ""  # its first line, as the student typed it
    defines: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Failure:
    """A step that raised an error or had to be stopped."""

    step: Step
    error: str
    missing: str = ""  # the name that it needed, if it raised a NameError
    depends_on_machine: bool = False  # whether it might have worked on the student's computer
    was_stopped: bool = False  # If so, `error` says which limit it broke.


@dataclass
class Run:
    """What came of a notebook."""

    at_check: dict[str, Attempt] = field(default_factory=dict)  # each answer at its last check
    at_end: dict[str, Attempt] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)  # by the step's name
    needed_early: str = ""  # a name that a cell needed before a later cell defined it
    is_complete: bool = False


@dataclass(frozen=True)
class Runner:
    """Runs notebooks, from any number of threads, until `cancelled` is set."""

    scratch: Path
    sandbox: Sandbox | None
    timeout: float = DEFAULT_TIMEOUT
    memory: float = MOST_MEMORY
    user: tuple[int, int] | None = None  # the user and group to run as, if not the grader's
    cancelled: threading.Event = field(default_factory=threading.Event)

    def run(self, job: Job) -> Run:
        """Run a notebook, and try each of its answers."""
        seconds = NOTEBOOK_ALLOWANCE * max(self.timeout, DEFAULT_TIMEOUT)
        job = replace(job, seconds=seconds, memory=self.memory)
        deadline = time.monotonic() + job.seconds
        run = Run()
        was_killed_before = False
        for _ in range(MOST_RESTARTS + 1):
            if self.cancelled.is_set() or time.monotonic() > deadline:
                break
            with self._folder() as folder, self._worker(job, folder) as (process, reports):
                watch = _Watch(self, job, run, process, folder)
                reason = watch.until_it_stops(reports, deadline)
                was_killed = process.poll() in _KILLED
            if not reason or not watch.step:
                run.is_complete = True
                break
            if was_killed and not was_killed_before:
                was_killed_before = True  # The system may have been short of memory, so try again.
                continue

            step = watch.step
            run.failures[step.name] = Failure(step, reason, was_stopped=True)
            if step.name.startswith(ANSWER_STEP):
                run.at_end.setdefault(step.name.removeprefix(ANSWER_STEP), Attempt()).error = reason
            job = replace(job, skipped=job.skipped | {step.name})
        return run

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        """Make a folder for one run. If the disk is full before or after it, the grading stops."""
        require_disk_space(self.scratch)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            for name in ("notebook", "tmp"):
                (folder / name).mkdir()
            if self.user:
                for path in [folder, *folder.iterdir()]:
                    shutil.chown(path, *self.user)
            yield folder
        finally:
            remove(folder)
        require_disk_space(self.scratch)

    @contextmanager
    def _worker(self, job: Job, folder: Path) -> Iterator[tuple[psutil.Popen, queue.Queue[bytes]]]:
        """Start a worker. Yield it with a queue of its lines, which ends with an empty one."""
        identity: dict[str, Any] = {}
        if self.user:
            identity = {"user": self.user[0], "group": self.user[1], "extra_groups": []}
        confinement = self.sandbox(folder) if self.sandbox else []
        process = psutil.Popen(
            [*confinement, sys.executable, "-P", "-c", _START_WORKER],
            cwd=folder / "notebook",
            env=environment(folder, is_confined=bool(self.sandbox or self.user)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **identity,
        )
        lines: queue.Queue[bytes] = queue.Queue(maxsize=MOST_UNREAD_LINES)
        is_done = threading.Event()
        arguments = (pickle.dumps(job), process.stdin, process.stdout, lines, is_done)
        threading.Thread(target=_talk, args=arguments, daemon=True).start()
        try:
            yield process, lines
        finally:
            is_done.set()
            _end(process)


def require_disk_space(scratch: Path) -> None:
    """Raise an error unless a notebook has room to write all that it may."""
    free = shutil.disk_usage(scratch).free
    if free < MOST_DISK:
        raise InputError(
            f"Nothing was graded, because there is no space in {scratch.parent}: it has "
            f"{show(free, 'B')} free, and a notebook may need {show(MOST_DISK, 'B')}. Free some "
            "space, or set TMPDIR to a folder on another disk."
        )


def _talk(
    job: bytes,
    stdin: IO[bytes],
    stdout: IO[bytes],
    lines: queue.Queue[bytes],
    done: threading.Event,
) -> None:
    """Send a worker its job, and pass on its lines. This may block, so it has its own thread."""
    with suppress(OSError), stdin:  # If the worker has died, its lines will say why.
        stdin.write(job)
    with stdout:
        line = None
        while line != b"" and not done.is_set():
            line = stdout.readline(LONGEST_REPORT)
            while not done.is_set():
                with suppress(queue.Full):
                    lines.put(line, timeout=SECONDS_BETWEEN_LOOKS)
                    break


class _Watch:
    """The watching of one worker. Its reports come from a student's code, so none is trusted."""

    def __init__(
        self, runner: Runner, job: Job, run: Run, process: psutil.Popen, folder: Path
    ) -> None:
        self.step: Step | None = None  # the latest to start
        self._runner = runner
        self._job = job
        self._run = run
        self._process = process
        self._folder = folder
        self._steps: dict[str, Step] = {}
        self._last_look = time.monotonic()
        self._processor_time = 0.0  # at the last look
        self._working = 0.0  # seconds of processor time since the last report
        self._waiting = 0.0  # seconds since the last report in which it used none

    def until_it_stops(self, lines: queue.Queue[bytes], deadline: float) -> str:
        """Record the worker's reports. Return why `step` had to be stopped, or "" if it ended."""
        last_output = "it printed nothing"
        while not self._runner.cancelled.is_set():
            try:
                line = lines.get(timeout=SECONDS_BETWEEN_LOOKS)
            except queue.Empty:
                line = None

            is_too_late = time.monotonic() > deadline
            if (line == b"" or is_too_late) and not self.step:
                raise StartError(last_output)
            if is_too_late:
                return f"the notebook ran for more than {self._job.seconds:g} s in all"
            if line == b"":
                with suppress(psutil.TimeoutExpired):
                    self._process.wait(timeout=1)
                return "it ended the Python process"

            if line and (report := _parse_report(line)):
                if "stop" in report:
                    return _short(report["stop"])
                self._record(report)
                self._working = 0
                self._waiting = 0
            elif line:
                last_output = _short(line.decode(errors="replace").strip())

            # Unread reports may be about later steps, and a limit must be blamed on the right one.
            is_time_to_look = time.monotonic() - self._last_look >= SECONDS_BETWEEN_LOOKS
            if self.step and is_time_to_look and (reason := self._look()) and lines.empty():
                return reason
        return ""

    def _look(self) -> str:
        """Measure the worker and all that it has started. Say which limit it has broken, if any.

        Time by the clock counts only while they use no processor time, so that a busy machine does
        not make a right answer too slow.
        """
        family = _family(self._process)
        processor_time = 0.0
        memory = 0
        for process in family:
            with suppress(psutil.Error):
                times = process.cpu_times()
                processor_time += times.user + times.system
                memory += process.memory_info().rss

        now = time.monotonic()
        if processor_time > self._processor_time:
            self._working += min(processor_time - self._processor_time, now - self._last_look)
        else:
            self._waiting += now - self._last_look
        self._processor_time = processor_time
        self._last_look = now

        timeout = self._runner.timeout
        if self._working > timeout or self._waiting > WAITING_ALLOWANCE * timeout:
            return f"it timed out after {timeout:g} s, perhaps in an endless loop"
        if len(family) > MOST_PROCESSES:
            return f"it started more than {MOST_PROCESSES} processes"
        return broken_limit(memory, self._job.memory, self._folder)

    def _record(self, report: dict[str, Any]) -> None:
        run = self._run
        if "start" in report:
            names = report.get("defines")
            defines = frozenset(map(_short, names if isinstance(names, list) else ()))
            self.step = Step(_short(report["start"]), _short(report.get("line")), defines)
            self._steps[self.step.name] = self.step
        elif "error" in report and (step := self._steps.get(_short(report.get("step")))):
            run.failures.pop(step.name, None)
            if error := _short(report["error"]):
                missing = _short(report.get("missing"))
                depends_on_machine = bool(report.get("depends_on_machine"))
                run.failures[step.name] = Failure(step, error, missing, depends_on_machine)
        elif "rerun" in report:
            run.needed_early = run.needed_early or _short(report["rerun"])
        elif "answer" in report and (made := _as_attempt(report.get("attempt"))):
            name = _short(report["answer"])
            if not report.get("at_check"):
                run.at_end[name] = made
            elif not made.blank or made.lacks_return:
                run.at_check[name] = made


def _parse_report(line: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        report = json.loads(line)
        if isinstance(report, dict):
            return report
    return {}


def _short(value: object) -> str:
    return value[:LONGEST_MESSAGE] if isinstance(value, str) else ""


def _as_attempt(fields: object) -> Attempt | None:
    """Make an Attempt from a report, if that has every field with the right type."""
    usual = vars(Attempt())
    if not isinstance(fields, dict) or fields.keys() != usual.keys():
        return None
    if any(type(fields[name]) is not type(value) for name, value in usual.items()):
        return None
    return Attempt(**fields)


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _end(worker: psutil.Popen) -> None:
    """Kill a worker and all that it has started."""
    for process in _family(worker):
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(worker.pid, signal.SIGKILL)  # This finds those whose parents have gone.
    worker.wait()
