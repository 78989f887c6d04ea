"""Runs a submission on one exercise or one test, in a child process with a timeout."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Event
from typing import Any, Final

from naivebayes.grading.exercises import LABEL_NAMES, Exercise
from naivebayes.grading.rubric import Rubric

# -B and -P: no bytecode among the student's files, and the harness not on their sys.path.
# -X utf8: open() without an encoding reads the same on every system.
COMMAND: Final = (sys.executable, "-B", "-P", "-X", "utf8", Path(__file__).with_name("child.py"))
# NumPy would start a thread for each core, and each reserves part of the memory limit.
ENVIRONMENT: Final = frozendict(PYTHONHASHSEED="0", OMP_NUM_THREADS="1", PYTEST_ADDOPTS="")
POLL_SECONDS: Final = 0.01


@dataclass(frozen=True, slots=True)
class Run:
    error: str = ""  # the first one
    key: str = ""  # equal for errors that have the same cause
    class_name: str = ""
    wrong_type: str = ""  # the type of a prediction that was not a bool
    stage: str = ""  # where it ended: "import", "interface" (no class was found) or "run"
    values: Sequence[Any] = ()  # the predictions, with None for an exception; [True] for a test
    labels: Sequence[bool] = ()  # the expected `values`

    def count_correct(self, label: bool) -> int:
        return list(zip(self.labels, self.values, strict=True)).count((label, label))


class Runner(AbstractContextManager["Runner"]):
    """All runs of one submission, which share the `total_timeout`."""

    def __init__(self, rubric: Rubric, cancelled: Event) -> None:
        self.rubric, self.cancelled = rubric, cancelled
        self.deadline = time.monotonic() + rubric.total_timeout
        self.directory = Path(mkdtemp()).resolve()
        self.source = self.root = Path(mkdtemp(dir=self.directory))  # the files, and their copy
        self.module = Path()  # relative to both
        self.root_state: object = None
        self.failed_import: Run | None = None

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)  # Windows cannot delete an open file

    def run_exercise(self, exercise: Exercise, use_crlf: bool, use_pickle: bool) -> Run:
        """With `use_pickle`, a second process predicts, after the training files are deleted."""
        if use_crlf:
            exercise = exercise.convert_messages(lambda raw: raw.replace(b"\n", b"\r\n"))
        # Neither a file's name nor its modification time may reveal its label.
        test = random.Random(0).sample(exercise.test, len(exercise.test))
        inbox, labels = {"inbox": [raw for raw, _ in test]}, [label for _, label in test]
        train = {n: [raw for raw, y in exercise.train if y == k] for k, n in LABEL_NAMES.items()}
        if not use_pickle:
            return self.run_child("predict", labels, train | inbox)
        run = self.run_child("dump", [], train)
        return run if run.error else self.run_child("load", labels, inbox)

    def run_child(
        self, action: str, labels: list[bool] | None, mail: dict[str, list[bytes]], test: str = ""
    ) -> Run:
        """Expect a value for each of `labels`. Each key of `mail` becomes a directory."""
        if self.failed_import:
            return self.failed_import  # every run would end in the same way
        if time.monotonic() >= self.deadline:
            return self._describe_timeout()
        # Copying is slow if the student handed in a corpus, and few runs change a file.
        if self.root_state != self._stat_files():
            self.root = Path(mkdtemp(dir=self.directory))
            shutil.copytree(self.source, self.root, dirs_exist_ok=True)
            self.root_state = self._stat_files()
        keys = "tests", "adapter", "interfaces", "smoothing", "timeout", "memory_limit"
        request = {key: getattr(self.rubric, key) for key in keys}
        request |= {"action": action, "test": test, "root": self.root, "module": self.module}
        request["pickle"] = self.directory / "classifier.pickle"
        with TemporaryDirectory(dir=self.directory, ignore_cleanup_errors=True) as directory:
            for name, messages in mail.items():
                Path(directory, name).mkdir()
                for index, raw in enumerate(messages):
                    Path(directory, name, f"{index:07}.eml").write_bytes(raw)
            status = self._run_process(request, directory)
            run = self._describe_timeout() if status is None else _read_reply(directory, labels)
            with suppress(OSError):
                run = replace(run, stage=Path(directory, "stage.txt").read_text(errors="replace"))
        if run.stage == "import":
            self.failed_import = run
        return run

    def _run_process(self, request: dict[str, Any], directory: str) -> int | None:
        """Return the exit status, or None after the timeout."""
        process = subprocess.Popen(
            [*COMMAND, json.dumps(request, default=str)],
            cwd=directory,
            env={**os.environ, **ENVIRONMENT},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = min(time.monotonic() + self.rubric.timeout, self.deadline)
        try:
            while process.poll() is None and time.monotonic() < deadline:
                if self.cancelled.wait(POLL_SECONDS):
                    raise CancelledError
            return process.returncode
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):  # the latter: macOS, a zombie
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()

    def _describe_timeout(self) -> Run:
        limit = f"time limit of {self.rubric.timeout:g} s"
        if time.monotonic() >= self.deadline:
            limit = f"total time limit of {self.rubric.total_timeout:g} s for all checks"
        advice = "Look for an infinite loop, and count words once rather than for every message."
        return Run(f"Stopped at the {limit}. {advice}", "timeout")

    def _stat_files(self) -> dict[Path, tuple[int, int]]:
        return {p: (s.st_size, s.st_mtime_ns) for p in self.root.rglob("*") if (s := p.lstat())}


def _read_reply(directory: str, labels: list[bool] | None) -> Run:
    """The submission runs in the process that writes the reply, so it may hold anything."""
    with suppress(OSError, ValueError, RecursionError):
        match json.loads(Path(directory, "reply.json").read_bytes()):
            case {"values": list(values), "error": str(error), **rest}:
                key, name, type_name = (str(rest.get(k, "")) for k in ("key", "class", "type"))
                if labels is None or len(values) == len(labels):
                    return Run(error, key, name, type_name, values=values, labels=labels or [])
                if error:
                    return Run(error, key, name)
    return Run("Python exited without a result. Look for os._exit, or a lack of memory.", "exit")
