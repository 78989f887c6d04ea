"""Time whole processes, taking turns, since a shared machine's speed drifts. Needs Linux."""

import compileall
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import naivebayes

type Command = Sequence[str | Path]

NAIVEBAYES = [sys.executable, "-m", "naivebayes"]

# As installing a wheel does. Without bytecode, every process would compile the package first.
compileall.compile_dir(Path(naivebayes.__file__).parent, quiet=1)


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the largest process
    output: bytes


def run_command(command: Command, stdin: Path | None = None) -> Run:
    start_time = perf_counter()
    with (
        Path(stdin or os.devnull).open("rb") as stream,
        subprocess.Popen(
            command, stdin=stream, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Run(perf_counter() - start_time, usage.ru_maxrss / 1024, output)


def run_in_turns(
    commands: Mapping[str, Command], round_count: int, stdin: Path | None = None
) -> dict[str, Run]:
    """Each command's first run, with the median time of all its runs."""
    rounds = [[run_command(each, stdin) for each in commands.values()] for _ in range(round_count)]
    return {
        name: runs[0]._replace(seconds=median(run.seconds for run in runs))
        for name, runs in zip(commands, zip(*rounds, strict=True), strict=True)
    }
