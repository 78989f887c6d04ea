"""Runs a submission on one exercise, in a child process with a timeout."""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Final

from naivebayes.grading.exercises import LABEL_NAMES, Exercise
from naivebayes.grading.rubric import Rubric

CHILD_SCRIPT: Final = Path(__file__).with_name("child.py")
POLL_SECONDS: Final = 0.005


@dataclass(frozen=True, slots=True)
class Failure:
    stage: str  # "import", "train", "predict", "timeout" or "exit"
    key: str  # equal for failures that have the same cause
    text: str


@dataclass(frozen=True, slots=True)
class Run:
    labels: Sequence[bool] = ()
    predictions: Sequence[bool | None] = ()  # None where the submission raised an exception
    failure: Failure | None = None  # the first one
    wrong_type: str | None = None  # the type of a prediction that was not a bool

    @property
    def is_correct(self) -> bool:
        return self.failure is None and self.predictions == self.labels

    def count_correct(self, label: bool) -> int:
        pairs = zip(self.labels, self.predictions, strict=True)
        return sum(expected == predicted == label for expected, predicted in pairs)


@dataclass(frozen=True, slots=True)
class Runner:
    path: Path  # the module that defines the class
    root: Path  # the directory of the student's files
    rubric: Rubric
    cancelled: Event

    def run_exercise(self, exercise: Exercise, *, use_pickle: bool = False) -> Run:
        """With `use_pickle`, a second process predicts, after the training files are deleted."""
        # Neither a file's name nor its modification time may reveal its label.
        test = random.Random(0).sample(exercise.test, len(exercise.test))
        with create_temporary_directory() as directory:
            if use_pickle:
                with create_temporary_directory() as training_directory:
                    _write_training_files(training_directory, exercise)
                    if (run := self._run_child("dump", training_directory, [])).failure:
                        return run
                    (training_directory / "classifier.pickle").move_into(directory)
            else:
                _write_training_files(directory, exercise)
            _write_messages(directory / "inbox", [raw for raw, _ in test])
            labels = [label for _, label in test]
            return self._run_child("load" if use_pickle else "predict", directory, labels)

    def _run_child(self, action: str, directory: Path, labels: list[bool]) -> Run:
        request = {
            "action": action,
            "path": str(self.path),
            "root": str(self.root),
            "interfaces": self.rubric.interfaces,
            "timeout": self.rubric.timeout,
            "smoothing": self.rubric.smoothing,
        }
        # -B and -P: no bytecode among the student's files, and the harness not on their sys.path.
        # -X utf8: open() without an encoding reads the same on every system.
        process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-X", "utf8", CHILD_SCRIPT, json.dumps(request)],
            cwd=directory,
            env=os.environ | {"PYTHONHASHSEED": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            status = self._wait_for_exit(process)
        finally:
            _kill_process_group(process)
        if status is None:
            text = (
                f"Stopped at the time limit of {self.rubric.timeout:g} s. Look for an infinite "
                "loop, and count words once, in __init__, rather than for every message."
            )
            return Run(failure=Failure("timeout", text, text))
        try:
            reply = json.loads((directory / "reply.json").read_bytes())
        except OSError, ValueError:
            text = (
                f"Python exited with status {status} before it had classified the messages. "
                "Look for os._exit, or for unbounded use of memory."
            )
            return Run(failure=Failure("exit", text, text))
        failure = Failure(**reply["error"]) if "error" in reply else None
        if not reply["predictions"]:
            return Run(failure=failure)
        return Run(labels, reply["predictions"], failure, reply.get("wrong_type"))

    def _wait_for_exit(self, process: subprocess.Popen[bytes]) -> int | None:
        """Return the exit status, or None after the timeout."""
        deadline = time.monotonic() + self.rubric.timeout
        while process.poll() is None and time.monotonic() < deadline:
            if self.cancelled.wait(POLL_SECONDS):
                raise CancelledError
        return process.returncode


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    # Windows cannot delete a file that a leftover process holds open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the latter for zombies
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _write_training_files(directory: Path, exercise: Exercise) -> None:
    for label, name in LABEL_NAMES.items():
        _write_messages(directory / name, [raw for raw, given in exercise.train if given == label])


def _write_messages(directory: Path, messages: Sequence[bytes]) -> None:
    directory.mkdir()
    for index, raw in enumerate(messages):
        (directory / f"{index:07}.eml").write_bytes(raw)
